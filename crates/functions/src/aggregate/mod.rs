//! Aggregates. `count`, `min`, `max` and the sum of integers are DataFusion's. Of the others, the numeric ones are each
//! a [`Fold`](fold::Fold), those with a richer state are a [`Summary`], and the rest [`gather`] their rows.

mod bound;
mod count;
mod distinct;
pub mod flajolet_martin;
mod fold;
mod gather;
pub mod histogram;
pub mod hypothetical;
pub mod java;
pub mod ngrams;
mod numeric;
mod over;
pub mod packed;
pub mod percentile;
pub mod sketches;
mod summary;
mod sums;

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::max;
use arrow::datatypes::Int64Type;
pub(crate) use bound::BoundAggregate;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::{min_max, sum};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{AggregateUDF, Expr};
use numeric::{Comoment, DecimalSum, DoubleSum, Extreme, IntegerSum, Variance};
pub(crate) use over::over_frames;
use skep_error::{Error, Result};
use skep_types::{HiveType, decimal};
pub use summary::Summary;

use crate::cast::convert;
use crate::collection::list;
use crate::engine_error::EngineResult;
use crate::{Call, Function, Typed};

pub static FUNCTIONS: &[Function] = &[
    Function::aggregate("count([x, ...]) -> bigint", count)
        .docs("The number of rows in which no argument is NULL. `count(*)` counts every row.")
        .examples(&[("count(*)", "4"), ("count(n)", "3"), ("count(DISTINCT n)", "2"), ("count(DISTINCT n, s)", "3")]),
    Function::aggregate("sum(x) -> bigint, decimal or double", sum)
        .docs("The sum. Integers wrap around. A sum of decimals has ten more digits, and is NULL if it overflows.")
        .examples(&[
            ("sum(n)", "9"),
            ("sum(d)", "5.00"),
            ("sum(DISTINCT d)", "3.75"),
            ("sum(n * 19999999999999999999999999999999999999BD)", "NULL"),
            ("sum(x) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)", "1.0; 4.0; 11.0; 8.0"),
        ]),
    Function::aggregate("$sum0(x) -> bigint, decimal or double", |call| {
        let sum = call.context.aggregate("sum", call.args, call.distinct)?;
        let zero = convert(Typed::int(0), &sum.ty, call.context)?;
        call.context.call("coalesce", [sum, zero])
    })
    .docs("As `sum`, but zero in place of NULL.")
    .examples(&[("`$sum0`(int(NULL))", "0")]),
    Function::aggregate("avg(x) -> decimal or double", average)
        .docs("The mean. That of decimals has four more places.")
        .examples(&[("avg(n)", "3.0"), ("avg(d)", "1.666667"), ("avg(DISTINCT n)", "3.5")]),
    Function::aggregate("min(x) -> the type of x", |call| extreme(call, Extreme::Least))
        .docs("The least value.")
        .examples(&[
            ("min(s)", "a"),
            ("min(x) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)", "1.0; 1.0; 3.0; 8.0"),
        ]),
    Function::aggregate("max(x) -> the type of x", |call| extreme(call, Extreme::Greatest))
        .docs("The greatest value.")
        .examples(&[("max(d)", "2.50"), ("max(float(x))", "8.0"), ("max(struct(s, id))", r#"{"col1":"b","col2":3}"#)]),
    Function::aggregate("var_pop(x) -> double", |call| moment(call, Variance::POPULATION))
        .aliases(&["variance"])
        .docs("The variance of a population.")
        .examples(&[("var_pop(n)", "2.0")]),
    Function::aggregate("var_samp(x) -> double", |call| of_sample(call, |variance| variance))
        .docs("The variance of a sample, or NULL for one value.")
        .examples(&[("var_samp(x)", "13.0")]),
    Function::aggregate("stddev_pop(x) -> double", |call| moment(call, Variance::POPULATION.root()))
        .aliases(&["std", "stddev"])
        .docs("The standard deviation of a population.")
        .examples(&[("stddev_pop(DISTINCT n)", "1.5")]),
    Function::aggregate("stddev_samp(x) -> double", |call| of_sample(call, Variance::root))
        .docs("The standard deviation of a sample, or NULL for one value.")
        .examples(&[("stddev_samp(n)", "1.7320508075688772")]),
    Function::aggregate("covar_pop(x, y) -> double", |call| moment(call, Comoment::PopulationCovariance))
        .docs("The covariance of a population of pairs.")
        .examples(&[("covar_pop(n, x)", "4.0")]),
    Function::aggregate("covar_samp(x, y) -> double", |call| moment(call, Comoment::SampleCovariance))
        .docs("The covariance of a sample of pairs, or NULL for one pair.")
        .examples(&[("covar_samp(n, x)", "6.0")]),
    Function::aggregate("corr(x, y) -> double", |call| moment(call, Comoment::Correlation))
        .docs("Pearson's correlation coefficient, or NULL if x or y does not vary.")
        .examples(&[("round(corr(n, x), 4)", "0.9608")]),
    Function::aggregate("regr_count(y, x) -> bigint", |call| call.context.aggregate("count", call.args, call.distinct))
        .docs("The number of pairs without a NULL, which are those that the other `regr_` functions use.")
        .examples(&[("regr_count(x, id)", "3")]),
    Function::aggregate("regr_slope(y, x) -> double", |call| moment(call, Comoment::Slope))
        .docs("The slope of the least-squares line, or NULL if x does not vary.")
        .examples(&[("regr_slope(id * id, id)", "5.0")]),
    Function::aggregate("regr_intercept(y, x) -> double", |call| moment(call, Comoment::Intercept))
        .docs("The value of the least-squares line where x is 0, or NULL if x does not vary.")
        .examples(&[("regr_intercept(id * id, id)", "-5.0")]),
    Function::aggregate("regr_r2(y, x) -> double", |call| moment(call, Comoment::Determination))
        .docs("The share of y's variance that the least-squares line explains, or NULL if x does not vary.")
        .examples(&[("round(regr_r2(id * id, id), 4)", "0.969")]),
    Function::aggregate("regr_sxx(y, x) -> double", |call| moment(call, Comoment::SecondSquares))
        .docs("The sum of the squares of x's deviations from its mean.")
        .examples(&[("regr_sxx(x, id)", "2.0")]),
    Function::aggregate("regr_syy(y, x) -> double", |call| moment(call, Comoment::FirstSquares))
        .docs("The sum of the squares of y's deviations from its mean.")
        .examples(&[("regr_syy(x, id)", "26.0")]),
    Function::aggregate("regr_sxy(y, x) -> double", |call| moment(call, Comoment::Products))
        .docs("The sum of the products of the two deviations.")
        .examples(&[("regr_sxy(x, id)", "7.0")]),
    Function::aggregate("regr_avgx(y, x) -> decimal or double", |call| paired_average(call, 1))
        .docs("The mean of x over the pairs.")
        .examples(&[("regr_avgx(x, id)", "2.0")]),
    Function::aggregate("regr_avgy(y, x) -> decimal or double", |call| paired_average(call, 0))
        .docs("The mean of y over the pairs.")
        .examples(&[("regr_avgy(id, x)", "2.0")]),
    Function::aggregate("collect_list(x) -> array", collect)
        .docs("An array of the values in the order in which they come, which is empty if there are none.")
        .examples(&[
            ("sort_array(collect_list(n))", "[2,2,5]"),
            ("collect_list(n) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)", "[2]; [2,2]; [2,5]; [5]"),
        ]),
    Function::aggregate("collect_set(x) -> array", |call| call.context.aggregate("collect_list", call.args, true))
        .docs("An array of the distinct values.")
        .examples(&[("sort_array(collect_set(s))", r#"["a","b"]"#)]),
    Function::aggregate("single_value(x) -> the type of x", single_value)
        .docs("The value of a scalar subquery: that of the only row, or NULL if there is none. A second row fails.")
        .hidden(),
];

fn native(function: Arc<AggregateUDF>, args: Vec<Expr>, distinct: bool, ty: HiveType) -> Typed {
    Typed::new(Expr::AggregateFunction(AggregateFunction::new_udf(function, args, distinct, None, vec![], None)), ty)
}

fn count(mut call: Call) -> Result<Typed> {
    if call.distinct {
        return if call.args.is_empty() {
            Err(call.wrong_count())
        } else {
            bound::accumulating(call, HiveType::BigInt, count::Counts::default())
        };
    }
    let counted = match &call.args[..] {
        [] => Typed::bigint(1),
        [only] if only.ty != HiveType::Void => call.take(0),
        _ => packed::pack(call.args, true, call.context)?,
    };
    Ok(native(count_udaf(), vec![counted.expr], false, HiveType::BigInt))
}

fn collect(call: Call) -> Result<Typed> {
    let ty = HiveType::array(call.ty(0).clone());
    bound::gathering(call, ty, |groups| list(groups.offsets.clone(), Arc::clone(&groups.columns[0]), None))
}

/// Ends the binding of an aggregate whose arguments have been converted to the fold's type.
fn fold<const N: usize>(call: Call, ty: HiveType, fold: impl fold::Fold<N>) -> Result<Typed> {
    let folding = fold::Folding::new(fold, ty.to_arrow());
    bound::accumulating(call, ty, folding)
}

/// The value of an argument that must be a constant integer, and no less than `least`.
fn constant_count(call: &Call, index: usize, least: usize) -> Result<usize> {
    let count = call.args[index].constant_integer().and_then(|count| usize::try_from(i32::try_from(count).ok()?).ok());
    count.filter(|count| *count >= least).ok_or_else(|| call.not_constant(index, &format!("int of at least {least}")))
}

fn one_array(elements: impl Array + 'static) -> Result<ScalarValue> {
    ScalarValue::try_from_array(&list(OffsetBuffer::from_lengths([elements.len()]), Arc::new(elements), None)?, 0)
        .ours()
}

/// Aggregates take strings and timestamps as doubles too.
fn doubles(call: Call) -> Result<Call> {
    let is_quantity = |ty: &HiveType| ty.is_numeric() || ty.is_text() || *ty == HiveType::Timestamp;
    let mut call = call.positions().try_fold(call, |call, index| call.require(index, "a number", is_quantity))?;
    // Unlike a cast in Hive 4, they read a timestamp as UTC whatever the zone, which is how it is held.
    let is_utc = call.context.release == skep_types::Release::Hive4;
    for arg in call.args.iter_mut().filter(|arg| is_utc && arg.ty == HiveType::Timestamp) {
        arg.ty = HiveType::decimal(38, 9);
    }
    call.convert_all(&HiveType::Double)
}

fn sum(call: Call) -> Result<Typed> {
    match *call.ty(0) {
        HiveType::Decimal { precision, scale } => {
            let result = decimal::sum_type((precision, scale));
            // An `i128` holds the sum of 2^63 values of up to 19 digits.
            if precision <= 19 {
                fold(call, result.into(), DecimalSum::<false> { precision: result.0 })
            } else {
                fold(call, result.into(), DecimalSum::<true> { precision: result.0 })
            }
        }
        ref ty if ty.is_integer() && call.distinct => {
            fold(call.convert(0, &HiveType::BigInt)?, HiveType::BigInt, IntegerSum)
        }
        ref ty if ty.is_integer() => {
            Ok(native(sum::sum_udaf(), call.convert(0, &HiveType::BigInt)?.into_exprs(), false, HiveType::BigInt))
        }
        // A string that is no number adds nothing, yet counts as a value: `sum('a')` is 0.0 where `avg('a')` is NULL.
        ref ty if ty.is_text() => {
            let (context, text) = (call.context, call.args[0].clone());
            let zero = context.call("when", [context.call("isnotnull", [text.clone()])?, Typed::double(0.0)])?;
            let number = context.call("coalesce", [convert(text, &HiveType::Double, context)?, zero])?;
            context.aggregate("sum", vec![number], call.distinct)
        }
        _ => fold(doubles(call)?, HiveType::Double, DoubleSum),
    }
}

/// The very `sum` and `count` that a query may also ask for, so that each is computed once.
fn average(call: Call) -> Result<Typed> {
    let mut call = if call.ty(0).as_decimal().is_some() { call } else { doubles(call)? };
    let operand = call.ty(0).clone();
    let of_operand = |name| call.context.aggregate(name, call.args.clone(), call.distinct);
    call.args = vec![of_operand("sum")?, of_operand("count")?];
    let HiveType::Decimal { precision, scale } = operand else { return call.context.call("/", call.args) };
    let result = match call.context.release {
        // Hive 3 rewrites it as a quotient, and casts that back only if the operand has fewer than two places.
        skep_types::Release::Hive3 if scale >= 2 => {
            decimal::divide_type(decimal::sum_type((precision, scale)), (19, 0))
        }
        _ => decimal::average_type((precision, scale)),
    };
    call.returns(result.into(), move |batch| {
        let (sums, counts) = (batch.values::<i128>(0), batch.values::<i64>(1));
        batch.collect(|row| decimal::divide((sums.get(row), scale), (counts.get(row).into(), 0), result))
    })
}

/// The mean of one of two arguments, over the rows in which the other is not NULL.
fn paired_average(mut call: Call, index: usize) -> Result<Typed> {
    let (context, value) = (call.context, call.take(index));
    let paired = context.call("when", [context.call("isnotnull", [call.take(1 - index)])?, value])?;
    context.aggregate("avg", vec![paired], call.distinct)
}

fn extreme(call: Call, which: Extreme) -> Result<Typed> {
    let has_order = |ty: &HiveType| !matches!(ty, HiveType::Map(..) | HiveType::Union(_));
    let mut call = call.require(0, "a value that has an order", has_order)?;
    // Duplicates cannot change the answer.
    call.distinct = false;
    let (context, ty) = (call.context, call.ty(0).clone());
    let function = if which == Extreme::Least { min_max::min_udaf() } else { min_max::max_udaf() };
    if ty.is_floating() {
        // DataFusion's answer for a NaN depends on the order of the rows.
        convert(fold(doubles(call)?, HiveType::Double, which)?, &ty, context)
    } else if ty.is_primitive() && ty != HiveType::Void {
        Ok(native(function, call.into_exprs(), false, ty))
    } else {
        // A NULL member loses to any value, in either direction.
        let nulls_first = which == Extreme::Greatest;
        let candidate = packed::pack(vec![call.take(0)], nulls_first, context)?;
        call.args[0] = native(function, vec![candidate.expr], false, HiveType::Binary);
        packed::unpack(call, ty, nulls_first)
    }
}

fn moment<const N: usize>(call: Call, moment: impl fold::Fold<N>) -> Result<Typed> {
    fold(doubles(call)?, HiveType::Double, moment)
}

fn of_sample(call: Call, kind: fn(Variance) -> Variance) -> Result<Typed> {
    let variance = kind(Variance::sample(call.context.release));
    moment(call, variance)
}

fn single_value(mut call: Call) -> Result<Typed> {
    let (context, ty) = (call.context, call.ty(0).clone());
    let value = if ty.is_primitive() {
        context.aggregate("min", call.args.clone(), false)?
    } else {
        context.call("index", [context.aggregate("collect_list", call.args.clone(), false)?, Typed::int(0)])?
    };
    call.args = vec![value, context.aggregate("count", vec![], false)?];
    call.accepting_nulls().returns(ty, |batch| {
        if max(batch.operand(1).array.as_primitive::<Int64Type>()) > Some(1) {
            return Err(Error::execution("Scalar subquery expression returns more than one row."));
        }
        batch.array(0)
    })
}
