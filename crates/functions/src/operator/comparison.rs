//! Comparisons. Once the operands have one type, DataFusion's own operators give Hive's answers, so joins find their
//! keys and scans can prune.
//!
//! Where it changes no answer, a constant takes the type of the other operand instead of both being widened. That
//! leaves `column = literal` without a cast on the column.

use std::sync::Arc;

use arrow::compute::and_kleene;
use arrow::compute::kernels::cmp::{gt_eq, lt_eq};
use datafusion::logical_expr::{Operator, binary_expr};
use skep_error::{Code, Error, Result};
use skep_types::{HiveType, Release, common_type, comparison_type};

use super::logic::{all, any};
use crate::cast::convert;
use crate::collection::access::members;
use crate::engine_error::EngineResult;
use crate::{Call, CallContext, Function, Typed, cast, ordering_key};

pub static FUNCTIONS: &[Function] = &[
    Function::scalar("=(a, b) -> boolean", |call| comparison(call, Operator::Eq))
        .aliases(&["=="])
        .docs(
            "Whether a equals b, or NULL if either is NULL. A string and a number compare as doubles. NaN equals \
             itself, and the two zeros are equal. While `hive.strict.checks.type.safety` is on, a bigint or a decimal \
             may not be compared with a string, nor a bigint with a double.",
        )
        .examples(&[
            ("1 = 1.0", "true"),
            ("'1.0' = 1", "true"),
            ("1 = NULL", "NULL"),
            ("date('2020-01-02') = '2020-01-02'", "true"),
            ("array(1, 2) = array(1, 2)", "true"),
        ]),
    Function::scalar("<>(a, b) -> boolean", |call| comparison(call, Operator::NotEq))
        .aliases(&["!="])
        .docs("Whether a differs from b.")
        .examples(&[("'a' <> 'A'", "true"), ("1Y <> 257", "true")]),
    Function::scalar("<(a, b) -> boolean", |call| comparison(call, Operator::Lt))
        .docs("Whether a is less than b. Strings compare by their bytes, and NaN is greater than any number.")
        .examples(&[("'Z' < 'a'", "true"), ("1 < 1.5", "true")]),
    Function::scalar("<=(a, b) -> boolean", |call| comparison(call, Operator::LtEq))
        .docs("Whether a is at most b.")
        .examples(&[("date('2020-01-02') <= timestamp('2020-01-02 00:00:00')", "true")]),
    Function::scalar(">(a, b) -> boolean", |call| comparison(call, Operator::Gt))
        .docs("Whether a is greater than b.")
        .examples(&[("'10' > 9", "true"), ("'10' > '9'", "false")]),
    Function::scalar(">=(a, b) -> boolean", |call| comparison(call, Operator::GtEq))
        .docs("Whether a is at least b.")
        .examples(&[("0.05 >= 0.055", "false")]),
    Function::scalar("<=>(a, b) -> boolean", |call| comparison(call, Operator::IsNotDistinctFrom))
        .aliases(&["is_not_distinct_from"])
        .docs("`a IS NOT DISTINCT FROM b`: like `=`, but NULL equals NULL and nothing else.")
        .examples(&[("NULL <=> NULL", "true"), ("1 <=> NULL", "false")]),
    Function::scalar("between(value, low, high) -> boolean", between)
        .docs("`value BETWEEN low AND high`, both ends included.")
        .examples(&[("2 BETWEEN 1 AND 2", "true"), ("2 BETWEEN 2.5 AND 3", "false")]),
    Function::scalar("in(value, item, ...) -> boolean", in_list)
        .docs("`value IN (item, ...)`: true if the value equals an item, or else NULL if any of them is NULL.")
        .examples(&[
            ("2 IN (1, 2)", "true"),
            ("3 IN (1, NULL)", "NULL"),
            ("2 IN (1.5, '2')", "true"),
            ("(1, 'b') IN ((1, 'a'), (1, 'b'))", "true"),
        ]),
];

fn comparison(mut call: Call, operator: Operator) -> Result<Typed> {
    let (a, b) = (call.take(0), call.take(1));
    let context = call.context;
    let is_no_number = |constant: &Typed, other: &Typed| {
        let is_plain = other.constant().is_none() && (other.ty.is_integer() || other.ty.is_floating());
        is_plain && is_text_of_no_number(constant, context)
    };
    // Before Hive 4, `n = 'x'` is false and not NULL.
    if context.release < Release::Hive4 && operator == Operator::Eq && (is_no_number(&a, &b) || is_no_number(&b, &a)) {
        let unknown = compare(a, operator, b, context)?;
        return context.call("coalesce", [unknown, Typed::boolean(false)]);
    }
    if context.strict_comparisons && (loses_digits(&a, &b, context.release) || loses_digits(&b, &a, context.release)) {
        let error = call.wrong_arguments(format_args!("comparing {} with {} may lose digits", a.ty, b.ty));
        return Err(error.with_hint("cast one side, or set hive.strict.checks.type.safety=false"));
    }
    let is_equality = matches!(operator, Operator::Eq | Operator::NotEq | Operator::IsNotDistinctFrom);
    if !is_equality && matches!(a.ty, HiveType::Map(..) | HiveType::Union(_)) {
        return Err(call.wrong_arguments(format_args!("values of {} have no order", a.ty)));
    }
    compare(a, operator, b, call.context)
}

fn is_text_of_no_number(constant: &Typed, context: &CallContext) -> bool {
    let as_number = || convert(constant.clone(), &HiveType::Double, context).ok();
    constant.constant_bytes().is_some() && as_number() == Some(Typed::null(HiveType::Double))
}

/// Whether the release's check of type safety refuses the comparison.
fn loses_digits(exact: &Typed, other: &Typed, release: Release) -> bool {
    let (is_text, is_double) = (other.ty.is_text(), other.ty == HiveType::Double);
    let is_column_of_text = other.ty == HiveType::String && other.constant().is_none();
    match (&exact.ty, release) {
        (HiveType::BigInt, Release::Hive2) => is_column_of_text || is_double,
        (HiveType::BigInt, Release::Hive3) => is_column_of_text,
        (HiveType::BigInt, Release::Hive4) => is_text || is_double,
        (ty, _) => release == Release::Hive4 && ty.is_decimal() && is_text,
    }
}

pub(crate) fn compare(a: Typed, operator: Operator, b: Typed, context: &CallContext) -> Result<Typed> {
    // A constant goes on the right, because DataFusion 55 takes `x = 5 AND 5 = x` for a contradiction.
    let (a, operator, b) = match operator.swap() {
        Some(mirrored) if a.constant().is_some() && b.constant().is_none() => (b, mirrored, a),
        _ => (a, operator, b),
    };
    let (a, [b]) = unify(a, [b], context)?;
    Ok(Typed::predicate(binary_expr(a.expr, operator, b.expr)))
}

/// Brings a value, and the others that it will be compared with, to one type.
pub(crate) fn unify<Others: AsMut<[Typed]>>(
    value: Typed,
    mut others: Others,
    context: &CallContext,
) -> Result<(Typed, Others)> {
    let mut ty = value.ty.clone();
    for other in others.as_mut() {
        adapt(other, &value.ty, context);
        ty = type_for(&ty, &other.ty)?;
    }
    for other in others.as_mut() {
        *other = comparable(std::mem::replace(other, Typed::boolean(false)), &ty, context)?;
    }
    Ok((comparable(value, &ty, context)?, others))
}

fn type_for(a: &HiveType, b: &HiveType) -> Result<HiveType> {
    comparison_type(a, b)
        .ok_or_else(|| Error::coded(Code::ArgumentType, format_args!("'{b}': cannot compare with {a}")))
}

fn comparable(operand: Typed, ty: &HiveType, context: &CallContext) -> Result<Typed> {
    match ty {
        HiveType::Void => convert(operand, &HiveType::Boolean, context),
        // DataFusion equates the two zeros itself, but not inside nested values.
        _ if ty.is_primitive() => cast(operand, ty, context),
        _ => ordering_key(cast(operand, ty, context)?),
    }
}

/// Gives a constant the type of what it is compared with, if it fits.
fn adapt(operand: &mut Typed, to: &HiveType, context: &CallContext) {
    if operand.constant().is_some()
        && operand.ty != *to
        && let Some(adapted) = fitted(operand, to, context)
    {
        *operand = adapted;
    }
}

fn fitted(constant: &Typed, to: &HiveType, context: &CallContext) -> Option<Typed> {
    let as_type = |value: &Typed, ty: &HiveType| convert(value.clone(), ty, context).ok();
    let from = &constant.ty;
    // The type in which to check that the conversion lost nothing.
    let witness = match (to, to.as_decimal()) {
        // Against a char, a constant's trailing spaces do not count either.
        (HiveType::Char(_), _) if *from == HiveType::String => {
            return as_type(constant, &HiveType::Char(HiveType::MAX_VARCHAR_LENGTH));
        }
        // Hive rounds the constant here, so that a float that prints as 1.1 equals 1.1D.
        (HiveType::Float, _) if from.is_numeric() || from.is_text() => return as_type(constant, to),
        (HiveType::Date, _) if *from == HiveType::Timestamp => from,
        (_, Some(_)) if from.as_decimal().is_some() => from,
        (_, Some(_)) if from.is_text() => &HiveType::Double,
        // Beyond 15 digits, several values of the column may equal one double.
        (_, Some((..=15, _))) if *from == HiveType::Double => from,
        _ => return None,
    };
    let adapted = as_type(constant, to)?;
    (as_type(&adapted, witness)? == as_type(constant, witness)?).then_some(adapted)
}

fn between(mut call: Call) -> Result<Typed> {
    let (value, [low, high]) = unify(call.take(0), [call.take(1), call.take(2)], call.context)?;
    if !value.expr.is_volatile() {
        let above = Typed::predicate(value.expr.clone().gt_eq(low.expr));
        return Ok(all(vec![above, Typed::predicate(value.expr.lt_eq(high.expr))]));
    }
    WITHIN.bind(vec![ordering_key(value)?, ordering_key(low)?, ordering_key(high)?], false, call.context)
}

/// BETWEEN for a value that must not be evaluated twice, as in `rand() BETWEEN 0.1 AND 0.2`.
pub(crate) static WITHIN: Function = Function::scalar("within(value, low, high)", |call| {
    call.accepting_nulls().returns(HiveType::Boolean, |batch| {
        let value = batch.array(0)?;
        let (above, below) = (gt_eq(&value, batch.operand(1)).ours()?, lt_eq(&value, batch.operand(2)).ours()?);
        Ok(Arc::new(and_kleene(&above, &below).ours()?))
    })
});

/// Each item is compared in the type that it alone calls for, so there is one list for each such type.
fn in_list(call: Call) -> Result<Typed> {
    let (context, mut items) = (call.context, call.args);
    let value = items.remove(0);
    if let Some(row) = members(&value) {
        return row_in_list(row, items, context);
    }
    // Hive 4 leaves such items out, so that `n NOT IN ('', '1')` is not NULL.
    if context.release == Release::Hive4 && value.ty.is_numeric() && value.expr.try_as_col().is_some() {
        items.retain(|item| !is_text_of_no_number(item, context));
    }
    let value = if is_listed_as_text(&value, &items, context.release) {
        let as_text = |operand| convert(operand, &HiveType::String, context);
        items = items.into_iter().map(as_text).collect::<Result<_>>()?;
        as_text(value)?
    } else {
        value
    };
    let mut lists: Vec<(HiveType, Vec<_>)> = Vec::new();
    for mut item in items {
        let types = [&value.ty, &item.ty];
        if types.contains(&&HiveType::Boolean) && types.iter().any(|ty| ty.is_numeric() || ty.is_text()) {
            let why = format_args!("'in': cannot look for {} among values of {}", value.ty, item.ty);
            return Err(Error::coded(Code::WrongArguments, why));
        }
        adapt(&mut item, &value.ty, context);
        let ty = type_for(&value.ty, &item.ty)?;
        // A list is searched by hash, which tells the two zeros apart.
        let item = ordering_key(comparable(item, &ty, context)?)?.expr;
        match lists.iter_mut().find(|(list_type, _)| *list_type == ty) {
            Some((_, list)) => list.push(item),
            None => lists.push((ty, vec![item])),
        }
    }
    let tests = lists.into_iter().map(|(ty, list)| {
        let value = comparable(value.clone(), &ty, context)?;
        let value = if ty.is_floating() { ordering_key(value)? } else { value };
        Ok(Typed::predicate(value.expr.in_list(list, false)))
    });
    Ok(any(tests.collect::<Result<_>>()?))
}

/// In Hive 2, one string makes `IN` compare them all as strings. So does a `char` until Hive 4.
fn is_listed_as_text(value: &Typed, items: &[Typed], release: Release) -> bool {
    let common = || items.iter().try_fold(value.ty.clone(), |ty, item| common_type(&ty, &item.ty));
    match release {
        Release::Hive2 => common().is_some_and(|ty| ty.is_text()),
        Release::Hive3 => matches!(value.ty, HiveType::Char(_)) && items.iter().all(|item| item.ty.is_text()),
        Release::Hive4 => false,
    }
}

/// `(a, b) IN ((1, 2), (3, 4))` is `a = 1 AND b = 2 OR a = 3 AND b = 4`, which can prune partitions.
fn row_in_list(row: Vec<Typed>, items: Vec<Typed>, context: &CallContext) -> Result<Typed> {
    let tests = items.into_iter().map(|item| match members(&item) {
        Some(fields) if fields.len() == row.len() => {
            let equalities = row.iter().zip(fields).map(|(a, b)| compare(a.clone(), Operator::Eq, b, context));
            Ok(all(equalities.collect::<Result<_>>()?))
        }
        _ => compare(context.call("struct", row.clone())?, Operator::Eq, item, context),
    });
    Ok(any(tests.collect::<Result<_>>()?))
}
