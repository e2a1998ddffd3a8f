//! What a FROM clause reads: tables, views, common table expressions and subqueries.

use std::sync::Arc;

use skep_error::Result;
use skep_syntax::ast::{self, TableRef};

use crate::Portion;
use crate::planner::Planner;
use crate::scope::Relation;
use crate::view::quoted;

impl Planner<'_> {
    pub(crate) fn relation(&mut self, relation: &ast::Relation) -> Result<Relation> {
        match relation {
            ast::Relation::Table(table) => self.named_relation(table),
            ast::Relation::Derived { query, alias, columns } => {
                let Relation { plan, scope } = self.subquery(query)?;
                self.quote(alias);
                Ok(Relation { plan, scope: scope.aliased(alias.as_ref().map(ast::Ident::lower), columns)? })
            }
            ast::Relation::Join(join) => self.join(join),
            ast::Relation::UniqueJoin(sources) => self.unique_join(sources),
            ast::Relation::Partitioned(call) => self.partitioned(call),
            ast::Relation::LateralView { input, view } => {
                let input = self.relation(input)?;
                self.lateral_view(input, view)
            }
        }
    }

    /// As in Hive, TABLESAMPLE does nothing to a view or a common table expression.
    pub(super) fn named_relation(&mut self, reference: &TableRef) -> Result<Relation> {
        let alias = reference.alias.as_ref().unwrap_or(&reference.name.name).lower();
        self.quote(&reference.alias);
        let (Relation { plan, scope }, names) = match self.cte(&reference.name)? {
            Some(cte) => cte,
            None => (self.stored_relation(reference, &alias)?, Vec::new()),
        };
        Ok(Relation { plan, scope: scope.aliased(Some(alias), &names)? })
    }

    fn stored_relation(&mut self, reference: &TableRef, alias: &str) -> Result<Relation> {
        let mut table = Arc::clone(self.context.table(&reference.name)?);
        let span = reference.name.span();
        self.expand(span, || format!("{}.{}", quoted(&table.name.database), quoted(&table.name.name)));
        if let Some(rows) = self.context.catalog.system_rows.get(&table.name) {
            return self.system_view(&table, rows);
        }
        if table.is_view() {
            return self.view(&table, span);
        }
        for property in &reference.properties {
            self.note_property(&table, property);
            Arc::make_mut(&mut table).parameters.insert(property.key.clone(), property.value.clone());
        }
        match &reference.sample {
            Some(sample) => self.sample(table, alias, sample).map_err(|error| error.at(span)),
            None => self.scan(table, alias, Portion::All),
        }
    }
}
