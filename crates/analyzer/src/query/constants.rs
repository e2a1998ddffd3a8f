//! Before Hive 4, a decimal that is worked out while the query is compiled loses its trailing zeros:
//! `SELECT CAST(1 AS decimal(5,2))` prints `1`. One that passes through a job keeps the declared type.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, Filter, Limit, LogicalPlan};
use skep_error::Result;
use skep_types::HiveType;

use crate::build;
use crate::planner::Planner;
use crate::scope::Relation;

impl Planner<'_> {
    pub(crate) fn shorten_constants(&mut self, Relation { plan, mut scope }: Relation) -> Result<Relation> {
        let (mut exprs, mut changed) = (Vec::new(), false);
        for (position, column) in scope.columns.iter_mut().enumerate() {
            let shorter = column.value.ty.is_decimal().then(|| shorter_type(constant(&plan, position)?)).flatten();
            let Some(ty) = shorter else {
                exprs.push(column.value.expr.clone());
                continue;
            };
            let value = self.cast(column.value.clone(), &ty)?;
            let (expr, value) = self.name_value(&column.name, value);
            exprs.push(expr);
            (column.value, changed) = (value, true);
        }
        Ok(Relation { plan: if changed { build::project(plan, exprs)? } else { plan }, scope })
    }
}

fn constant(plan: &LogicalPlan, position: usize) -> Option<&ScalarValue> {
    match plan {
        LogicalPlan::Projection(projection) if !matches!(*projection.input, LogicalPlan::Aggregate(_)) => {
            match projection.expr.get(position)? {
                Expr::Alias(alias) => constant_in(&alias.expr, &projection.input),
                expr => constant_in(expr, &projection.input),
            }
        }
        LogicalPlan::Limit(Limit { input, .. }) | LogicalPlan::Filter(Filter { input, .. }) => {
            constant(input, position)
        }
        _ => None,
    }
}

fn constant_in<'a>(expr: &'a Expr, input: &'a LogicalPlan) -> Option<&'a ScalarValue> {
    match expr {
        Expr::Column(column) => constant(input, input.schema().maybe_index_of_column(column)?),
        _ => expr.as_literal(),
    }
}

fn shorter_type(value: &ScalarValue) -> Option<HiveType> {
    let ScalarValue::Decimal128(Some(digits), precision, scale) = *value else { return None };
    let zeros = (1..=u8::try_from(scale).ok()?).take_while(|&zeros| digits % 10i128.pow(zeros.into()) == 0).last()?;
    Some(HiveType::decimal((precision - zeros).max(1), scale.cast_unsigned() - zeros))
}
