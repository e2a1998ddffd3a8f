//! A table function that may give rows after its last input, as Java's do from `close`.
//!
//! The node adds a column to its input, with the array of the rows that each row generates. Those given at the end come
//! with a copy of the last row, as in Hive, or with NULLs if there was none.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::Field;
use datafusion::common::{DFSchema, DFSchemaRef, Result, internal_err};
use datafusion::logical_expr::{Expr, ExprSchemable, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Generate {
    pub input: Arc<LogicalPlan>,
    pub rows: Expr,
    pub column: String,
    schema: DFSchemaRef,
}

impl Generate {
    pub fn new(input: LogicalPlan, rows: Expr, column: String) -> Result<Self> {
        let added = Arc::new(Field::new(&column, rows.get_type(input.schema())?, true));
        let kept = input
            .schema()
            .iter()
            .map(|(table, field)| (table.cloned(), Arc::new(Field::clone(field).with_nullable(true))));
        let schema = DFSchema::new_with_metadata(kept.chain([(None, added)]).collect(), Default::default())?;
        Ok(Self { input: Arc::new(input), rows, column, schema: Arc::new(schema) })
    }

    pub fn into_plan(self) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(self) })
    }
}

impl UserDefinedLogicalNodeCore for Generate {
    fn name(&self) -> &str {
        "Generate"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        vec![self.rows.clone()]
    }

    fn prevent_predicate_push_down_columns(&self) -> HashSet<String> {
        [self.column.clone()].into()
    }

    fn necessary_children_exprs(&self, wanted: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![wanted.iter().copied().filter(|position| *position < self.input.schema().fields().len()).collect()])
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Generate(rows=[{}])", self.column)
    }

    fn with_exprs_and_inputs(&self, exprs: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        match (<[_; 1]>::try_from(inputs), <[_; 1]>::try_from(exprs)) {
            (Ok([input]), Ok([rows])) => Self::new(input, rows.unalias(), self.column.clone()),
            _ => internal_err!("A table function takes one input"),
        }
    }
}

impl PartialOrd for Generate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (&self.input, &self.rows, &self.column).partial_cmp(&(&other.input, &other.rows, &other.column))
    }
}
