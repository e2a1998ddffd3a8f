//! The tables, views and columns that a statement reads, recorded as its names are resolved.
//!
//! What a view reads is left out: its maker had to be able to grant that.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use parking_lot::Mutex;
use skep_config::keys;
use skep_error::{Error, Result};
use skep_functions::Typed;
use skep_metastore::{Privilege, Table, TableName};
use skep_syntax::ast;

use super::{Columns, Need, Needs};
use crate::planner::Planner;
use crate::scope::Scope;

/// It is kept only for remote users.
#[derive(Debug, Default)]
pub struct Usage(Mutex<Record>);

#[derive(Debug, Default)]
struct Record {
    /// The table and the column behind each name in the plan that comes straight from one.
    origins: HashMap<String, (TableName, String)>,
    columns: BTreeMap<TableName, BTreeSet<String>>,
    others: Vec<Need>,
}

impl Usage {
    /// The needs of what has been read, in a statement whose other needs are `stated`.
    pub fn needs(&self, stated: &Needs) -> Vec<Need> {
        let Record { mut columns, others, .. } = std::mem::take(&mut *self.0.lock());
        columns.retain(|table, names| !names.is_empty() || stated.changed.as_ref() != Some(table));
        let reads = columns.into_iter().map(|(table, names)| (table, Columns::These(names)));
        let (privilege, grantable) = (Privilege::Select, stated.passes_on_reads);
        let mut needs: Vec<_> =
            reads.map(|(table, columns)| Need::Privilege { table, privilege, columns, grantable }).collect();
        needs.extend(others.into_iter().map(|need| match need {
            Need::Privilege { table, columns, .. } => Need::Privilege { table, privilege, columns, grantable },
            other => other,
        }));
        needs
    }
}

impl Planner<'_> {
    /// Notes that the statement reads a table or a view, whose columns are in `scope`.
    pub(crate) fn note_relation(&self, table: &Table, scope: &Scope) -> Result<()> {
        let settings = self.context.settings;
        if let Some(view) = self.views.last().filter(|_| table.temporary && settings.is_remote())
            && settings.flag(keys::AUTHORIZATION_ENABLED)
        {
            // The hidden table may be the one that says which rows each user sees.
            return Err(Error::denied(format!("The temporary table {} hides one that view {view} reads", table.name)));
        }
        self.note(|record| {
            record.columns.entry(table.name.clone()).or_default();
            for column in &scope.columns {
                let origin = || (table.name.clone(), column.name.clone());
                record.origins.extend(column.value.expr.column_refs().iter().map(|own| (own.name.clone(), origin())));
            }
        });
        Ok(())
    }

    /// Notes that the statement uses a column of a scope. Whatever takes values from a scope must call this.
    pub(crate) fn note_use(&self, value: &Typed) {
        self.note(|record| {
            for (table, column) in value.expr.column_refs().iter().filter_map(|own| record.origins.get(&own.name)) {
                record.columns.entry(table.clone()).or_default().insert(column.clone());
            }
        });
    }

    /// Notes the properties in `FROM t ('key' = 'value')`. Another delimiter can make one column of a whole row.
    pub(crate) fn note_property(&self, table: &Table, ast::Property { key, value }: &ast::Property) {
        let whole = Need::privilege(Privilege::Select, &table.name);
        self.note(|record| record.others.extend([whole].into_iter().chain(Need::of_property(key, value))));
    }

    fn note(&self, change: impl FnOnce(&mut Record)) {
        if self.views.is_empty() && self.context.settings.is_remote() {
            change(&mut self.context.catalog.usage.0.lock());
        }
    }
}
