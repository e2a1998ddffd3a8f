//! A scan's filters, as much of them as a storage handler can be told.

use arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use skep_functions::accessed;
use skep_handlers::{Comparison, Condition, Constant, Test};

use crate::index::unnormalized;

pub(super) fn of_filters(filters: &[Expr], schema: &Schema) -> Condition {
    Condition::All(filters.iter().map(|filter| of(filter, schema)).collect())
}

fn of(expr: &Expr, schema: &Schema) -> Condition {
    let terms = |op| split_binary(expr, op).into_iter().map(|term| of(term, schema)).collect();
    let known = match expr {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => Some(Condition::All(terms(Operator::And))),
        Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => Some(Condition::Any(terms(Operator::Or))),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            compared(left, *op, right, schema).or_else(|| compared(right, op.swap()?, left, schema))
        }
        Expr::InList(test) if !test.negated => {
            let each = test.list.iter().map(|item| compared(&test.expr, Operator::Eq, item, schema));
            each.collect::<Option<_>>().map(Condition::Any)
        }
        Expr::ScalarFunction(call) if call.name() == "like" => like(&call.args, schema),
        _ => None,
    };
    known.unwrap_or(Condition::All(Vec::new()))
}

fn compared(value: &Expr, op: Operator, bound: &Expr, schema: &Schema) -> Option<Condition> {
    let bound = bound.as_literal()?;
    let comparison = match op {
        Operator::Lt => Comparison::Less,
        Operator::LtEq => Comparison::AtMost,
        Operator::Eq => Comparison::Equal,
        Operator::IsNotDistinctFrom if !bound.is_null() => Comparison::Equal,
        Operator::GtEq => Comparison::AtLeast,
        Operator::Gt => Comparison::Greater,
        _ => return None,
    };
    let constant = match bound {
        _ if bound.is_null() => return Some(Condition::Any(Vec::new())),
        ScalarValue::Int8(number) => Constant::Integer((*number)?.into()),
        ScalarValue::Int16(number) => Constant::Integer((*number)?.into()),
        ScalarValue::Int32(number) => Constant::Integer((*number)?.into()),
        ScalarValue::Int64(number) => Constant::Integer((*number)?),
        ScalarValue::Float32(number) => Constant::Real((*number)?.into()),
        ScalarValue::Float64(number) => Constant::Real((*number)?),
        ScalarValue::BinaryView(bytes) => Constant::Bytes(bytes.clone()?),
        _ => return None,
    };
    tested(unnormalized(value), Test::Compare(comparison, constant), schema)
}

/// What the pattern has before its first special character.
fn like(arguments: &[Expr], schema: &Schema) -> Option<Condition> {
    let [value, Expr::Literal(ScalarValue::BinaryView(Some(pattern)), _)] = arguments else { return None };
    let prefix = pattern.split(|byte| br"%_\".contains(byte)).next()?;
    tested(value, Test::StartsWith(prefix.into()), schema)
}

/// If the value is a column, or a field of one.
fn tested(value: &Expr, test: Test, schema: &Schema) -> Option<Condition> {
    let position = |value: &Expr| schema.index_of(&value.try_as_col()?.name).ok();
    let Some((whole, _, name)) = accessed(value) else {
        return Some(Condition::Test { column: position(value)?, field: None, test });
    };
    let (column, name) = (position(whole)?, name?);
    let DataType::Struct(fields) = schema.field(column).data_type() else { return None };
    let field = fields.iter().position(|field| field.name().eq_ignore_ascii_case(&name))?;
    Some(Condition::Test { column, field: Some(field), test })
}
