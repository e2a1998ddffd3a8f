//! The views of the catalog itself, whose rows are fetched with the tables that a statement names.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{EmptyRelation, LogicalPlan, Values, lit};
use skep_error::Result;
use skep_functions::{Typed, from_engine};
use skep_metastore::Table;

use crate::build;
use crate::planner::Planner;
use crate::scope::{Relation, Scope, ScopeColumn};

#[derive(Debug, Default)]
pub struct SystemRows {
    /// For each column, the value that it has in all rows, if it has one by definition.
    pub constants: Vec<Option<ScalarValue>>,
    /// The other columns.
    pub rows: Vec<Vec<ScalarValue>>,
}

impl Planner<'_> {
    pub(crate) fn system_view(
        &mut self,
        view: &Table,
        SystemRows { constants, rows }: &SystemRows,
    ) -> Result<Relation> {
        let (mut scope, mut fields, mut added) = (Scope::default(), Vec::new(), Vec::new());
        for (column, constant) in view.all_columns().zip(constants) {
            let name = self.fresh_name(&column.name);
            match constant {
                Some(value) => added.push(lit(value.clone()).alias(&name)),
                None => fields.push(Field::new(&name, column.ty.to_arrow(), true)),
            }
            let value = Typed::new(build::column(&name), column.ty.clone());
            scope.columns.push(ScopeColumn::new(None, column.name.clone(), value));
        }
        let schema = Arc::new(DFSchema::try_from(Schema::new(fields)).map_err(from_engine)?);
        let values = Vec::from_iter(rows.iter().map(|row| row.iter().cloned().map(lit).collect()));
        let plan = match values.is_empty() {
            true => LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema }),
            false => LogicalPlan::Values(Values { schema, values }),
        };
        Ok(Relation { plan: build::extend(plan, added)?, scope })
    }
}
