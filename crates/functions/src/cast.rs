//! Casts as expressions. What a cast does to a value is [`skep_types::cast`].

use datafusion::logical_expr;
use skep_error::{Code, Error, Result};
use skep_types::{HiveType, can_cast};

use crate::{Call, CallContext, Function, Typed};

/// `CAST(value AS to)`.
pub fn cast(value: Typed, to: &HiveType, context: &CallContext) -> Result<Typed> {
    let mixes = |a: &HiveType, b: &HiveType| a.is_temporal() && b.is_numeric();
    if context.strict_timestamps && (mixes(&value.ty, to) || mixes(to, &value.ty)) {
        let why = format_args!("'cast': converting between {} and {to} is prohibited", value.ty);
        return Err(Error::coded(Code::WrongArguments, why).with_hint("set hive.strict.timestamp.conversion=false"));
    }
    if context.integers_are_seconds
        && *to == HiveType::Timestamp
        && (value.ty.is_integer() || value.ty == HiveType::Boolean)
    {
        // A decimal always counts seconds.
        return convert(convert(value, &HiveType::decimal(19, 0), context)?, to, context);
    }
    convert(value, to, context)
}

/// A cast that a function applies to its argument, which no setting forbids.
pub(crate) fn convert(value: Typed, to: &HiveType, context: &CallContext) -> Result<Typed> {
    if keeps_every_value(&value.ty, to) {
        Ok(Typed::new(value.expr, to.clone()))
    } else if !can_cast(&value.ty, to) {
        Err(Error::coded(Code::WrongArguments, format_args!("'cast': cannot convert {} to {to}", value.ty)))
    } else if value.constant().is_some_and(|constant| constant.is_null()) {
        Ok(Typed::null(to.clone()))
    } else if value.constant().is_none() && is_native(&value.ty, to) {
        Ok(Typed::new(logical_expr::cast(value.expr, to.to_arrow()), to.clone()))
    } else {
        CAST.bind(vec![value, Typed::null(to.clone())], false, context)
    }
}

/// The second argument is there for its type alone.
pub(crate) static CAST: Function = Function::scalar("cast(value, target)", |mut call| {
    let (from, to, zone) = (call.ty(0).clone(), call.ty(1).clone(), call.context.zone);
    call.args.truncate(1);
    let (name, ty, release) = (to.to_string(), to.clone(), call.context.release);
    Ok(call.returns_as(name, ty, Box::new(move |batch| release.cast(&batch.array(0)?, &from, &to, zone))))
});

/// Whether the arrays of `from` are already what the cast would make of them.
fn keeps_every_value(from: &HiveType, to: &HiveType) -> bool {
    use HiveType::*;
    match (from, to) {
        (String | Char(_) | Varchar(_) | Binary, String) | (String | Varchar(_), Binary) => true,
        (Char(from), Char(to) | Varchar(to)) | (Varchar(from), Varchar(to)) => from <= to,
        _ => from == to,
    }
}

/// Whether Arrow's cast never fails and gives Hive's answer. DataFusion can move such a cast onto a literal.
fn is_native(from: &HiveType, to: &HiveType) -> bool {
    match (from.as_decimal(), to.as_decimal()) {
        (Some((p1, s1)), Some((p2, s2))) => (from.is_integer() || to.is_decimal()) && s1 <= s2 && p1 - s1 <= p2 - s2,
        _ => (from.is_integer() || *from == HiveType::Float) && to.is_floating(),
    }
}

fn to(mut call: Call, ty: HiveType) -> Result<Typed> {
    cast(call.take(0), &ty, call.context)
}

pub static FUNCTIONS: &[Function] = &[
    Function::scalar("boolean(x) -> boolean", |call| to(call, HiveType::Boolean))
        .aliases(&["udftoboolean"])
        .docs("`CAST(x AS boolean)`.")
        .examples(&[("boolean(2)", "true"), ("boolean('off')", "false")]),
    Function::scalar("tinyint(x) -> tinyint", |call| to(call, HiveType::TinyInt))
        .aliases(&["udftobyte"])
        .docs("`CAST(x AS tinyint)`.")
        .examples(&[("tinyint(129)", "-127")]),
    Function::scalar("smallint(x) -> smallint", |call| to(call, HiveType::SmallInt))
        .aliases(&["udftoshort"])
        .docs("`CAST(x AS smallint)`.")
        .examples(&[("smallint('12')", "12")]),
    Function::scalar("int(x) -> int", |call| to(call, HiveType::Int))
        .aliases(&["udftointeger"])
        .docs("`CAST(x AS int)`.")
        .examples(&[("int('1.9')", "1"), ("int('one')", "NULL")]),
    Function::scalar("bigint(x) -> bigint", |call| to(call, HiveType::BigInt))
        .aliases(&["udftolong"])
        .docs("`CAST(x AS bigint)`.")
        .examples(&[("bigint(7)", "7")]),
    Function::scalar("float(x) -> float", |call| to(call, HiveType::Float))
        .aliases(&["udftofloat"])
        .docs("`CAST(x AS float)`.")
        .examples(&[("float(16777217)", "1.6777216E7")]),
    Function::scalar("double(x) -> double", |call| to(call, HiveType::Double))
        .aliases(&["udftodouble"])
        .docs("`CAST(x AS double)`.")
        .examples(&[("double('1e3')", "1000.0")]),
    Function::scalar("decimal(x) -> decimal(10,0)", |call| to(call, HiveType::DEFAULT_DECIMAL))
        .docs("`CAST(x AS decimal)`.")
        .examples(&[("`decimal`(2.5)", "3")]),
    Function::scalar("string(x) -> string", |call| to(call, HiveType::String))
        .docs("`CAST(x AS string)`.")
        .examples(&[("string(1.5D)", "1.5")]),
    Function::scalar("binary(x) -> binary", |call| to(call, HiveType::Binary))
        .docs("`CAST(x AS binary)`.")
        .examples(&[("string(binary('ab'))", "ab")]),
    Function::scalar("date(x) -> date", |call| to(call, HiveType::Date))
        .docs("`CAST(x AS date)`.")
        .examples(&[("date('2020-02-29 10:00:00')", "2020-02-29")]),
    Function::scalar("timestamp(x) -> timestamp", |call| to(call, HiveType::Timestamp))
        .docs("`CAST(x AS timestamp)`.")
        .examples(&[("timestamp('2020-02-29')", "2020-02-29 00:00:00")]),
    Function::scalar("interval_year_month(x) -> interval_year_month", |call| to(call, HiveType::IntervalYearMonth))
        .docs("Reads an interval of years and months from a string.")
        .examples(&[("interval_year_month('1-2')", "1-2")]),
    Function::scalar("interval_day_time(x) -> interval_day_time", |call| to(call, HiveType::IntervalDayTime))
        .docs("Reads an interval of days and time from a string.")
        .examples(&[("interval_day_time('1 2:3:4')", "1 02:03:04.000000000")]),
];
