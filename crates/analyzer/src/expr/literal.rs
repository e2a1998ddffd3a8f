//! Literals, with the types that Hive gives them.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, lit};
use skep_error::{Error, Result};
use skep_functions::Typed;
use skep_syntax::ast::{self, IntervalUnit, Literal, NumberSuffix};
use skep_types::{HiveType, parse};

use super::Binder;

const MAX_PRECISION: usize = 38;

impl Binder<'_, '_> {
    pub(super) fn literal(&self, literal: &Literal, negative: bool) -> Result<Typed> {
        match literal {
            Literal::Null => Ok(Typed::null(HiveType::Void)),
            Literal::Boolean(value) => Ok(Typed::boolean(*value)),
            Literal::String(text) => Ok(Typed::string(text.as_bytes())),
            Literal::Number { text, suffix } => {
                let text = if negative { &format!("-{text}") } else { text };
                number(text, *suffix).ok_or_else(|| Error::semantic(format!("Invalid numerical constant '{text}'")))
            }
            Literal::Date(text) => self.parsed(Typed::string(text.as_bytes()), HiveType::Date),
            // A cast would pass over a zone, or a time that it cannot read.
            Literal::Timestamp(text) if !is_timestamp(text.trim().as_bytes(), self.planner.context.call.release) => {
                Err(Error::semantic("Unable to convert the literal to timestamp"))
            }
            Literal::Timestamp(text) => self.parsed(Typed::string(text.as_bytes()), HiveType::Timestamp),
            Literal::TimestampLocalTz(text) => self.parsed(Typed::string(text.as_bytes()), HiveType::TimestampLocalTz),
        }
    }

    pub(super) fn interval(&mut self, amount: &ast::Expr, unit: IntervalUnit) -> Result<Typed> {
        let amount = self.bind(amount)?;
        let seconds = HiveType::Decimal { precision: 38, scale: 9 };
        // An interval is held as its months or its seconds, so a number of those is one already.
        let (factor, held_as, ty) = match unit {
            IntervalUnit::YearToMonth => return self.parsed(amount, HiveType::IntervalYearMonth),
            IntervalUnit::DayToSecond => return self.parsed(amount, HiveType::IntervalDayTime),
            IntervalUnit::Second => {
                return Ok(Typed::new(self.parsed(amount, seconds)?.expr, HiveType::IntervalDayTime));
            }
            IntervalUnit::Year => (12, HiveType::Int, HiveType::IntervalYearMonth),
            IntervalUnit::Month => (1, HiveType::Int, HiveType::IntervalYearMonth),
            IntervalUnit::Day => (86_400, seconds, HiveType::IntervalDayTime),
            IntervalUnit::Hour => (3_600, seconds, HiveType::IntervalDayTime),
            IntervalUnit::Minute => (60, seconds, HiveType::IntervalDayTime),
        };
        let total = self.planner.call("*", vec![self.parsed(amount, HiveType::BigInt)?, Typed::int(factor)])?;
        Ok(Typed::new(self.planner.cast(total, &held_as)?.expr, ty))
    }

    /// Converts as CAST does, but a constant that does not convert is an error, not NULL.
    fn parsed(&self, value: Typed, ty: HiveType) -> Result<Typed> {
        let was_null = value.constant().is_some_and(ScalarValue::is_null);
        let converted = self.planner.cast(value, &ty)?;
        if !was_null && converted.constant().is_some_and(ScalarValue::is_null) {
            return Err(Error::semantic(format!("Unable to convert the literal to {ty}")));
        }
        Ok(converted)
    }
}

fn number(text: &str, suffix: Option<NumberSuffix>) -> Option<Typed> {
    let typed = |expr: Expr, ty| Typed::new(expr, ty);
    let bigint = || text.parse::<i64>().ok().map(|value| typed(lit(value), HiveType::BigInt));
    let double = || text.parse::<f64>().ok().map(|value| typed(lit(value), HiveType::Double));
    match suffix {
        Some(NumberSuffix::TinyInt) => text.parse::<i8>().ok().map(|value| typed(lit(value), HiveType::TinyInt)),
        Some(NumberSuffix::SmallInt) => text.parse::<i16>().ok().map(|value| typed(lit(value), HiveType::SmallInt)),
        Some(NumberSuffix::BigInt) => bigint(),
        Some(NumberSuffix::Float) => text.parse::<f32>().ok().map(|value| typed(lit(value), HiveType::Float)),
        Some(NumberSuffix::Double) => double(),
        Some(NumberSuffix::Decimal) => decimal(text),
        None if text.contains(['e', 'E']) => double(),
        None => text.parse().ok().map(Typed::int).or_else(bigint).or_else(|| decimal(text)).or_else(double),
    }
}

/// The narrowest decimal that holds the number: `1.50` is `decimal(2,1)`. Digits past the 38th are rounded away.
fn decimal(text: &str) -> Option<Typed> {
    let widest = |scale| Some((parse::decimal(text.as_bytes(), MAX_PRECISION as u8, scale)?, scale));
    let written_scale =
        if text.contains(['e', 'E']) { MAX_PRECISION } else { text.split_once('.').map_or(0, |parts| parts.1.len()) };
    let (mut value, mut scale) = (0..=written_scale.min(MAX_PRECISION) as u8).rev().find_map(widest)?;
    while scale > 0 && value % 10 == 0 {
        (value, scale) = (value / 10, scale - 1);
    }
    let precision = value.unsigned_abs().checked_ilog10().map_or(1, |log| log as u8 + 1).max(scale);
    Some(Typed::new(
        lit(ScalarValue::Decimal128(Some(value), precision, scale as i8)),
        HiveType::Decimal { precision, scale },
    ))
}

fn is_timestamp(text: &[u8], release: skep_types::Release) -> bool {
    parse::timestamp(text).is_some()
        || release < skep_types::Release::Hive4 && parse::hive3::date_time(text, 9).is_some()
}
