//! Column statistics, whose bounds are typed in a message and text in the catalog.

use skep_error::{Error, Result};
use skep_thrift::metastore::{
    BinaryStatistics, BooleanStatistics, ColumnStatisticsObject, Decimal, DecimalStatistics, DoubleStatistics,
    LongStatistics, StatisticsData, StringStatistics, TimeStatistics, Wrapped,
};
use skep_types::calendar::{from_seconds, split_seconds};
use skep_types::{HiveType, decimal, parse, print};

use crate::ColumnStatistics;

/// The seconds of the years 1 to 9999.
const SECONDS: std::ops::Range<i64> = -62_135_596_800..253_402_300_800;
const SECONDS_A_DAY: i64 = 24 * 60 * 60;

/// `None` for a type that has no statistics. A timestamp's bounds lose their fractions.
pub fn write_statistics(column: &ColumnStatistics) -> Option<ColumnStatisticsObject> {
    let (nulls, distinct) = (column.nulls, column.distinct.unwrap_or(0));
    let (max_length, average_length) = (column.max_length.unwrap_or(0), column.average_length.unwrap_or(0.0));
    let (bit_vector, histogram) = (column.bit_vector.clone(), column.histogram.clone());
    macro_rules! range {
        ($statistics:ident, $parse:expr) => {{
            let [low, high] =
                [&column.low, &column.high].map(|bound| bound.as_deref().map(str::as_bytes).and_then($parse));
            Some($statistics { low, high, nulls, distinct, bit_vector, histogram })
        }};
    }
    let mut data = StatisticsData::default();
    match column.ty {
        HiveType::Boolean => {
            let (trues, falses) = (column.trues.unwrap_or(0), column.falses.unwrap_or(0));
            data.boolean = Some(BooleanStatistics { trues, falses, nulls });
        }
        HiveType::Binary => data.binary = Some(BinaryStatistics { max_length, average_length, nulls }),
        HiveType::Decimal { scale, .. } => data.decimal = range!(DecimalStatistics, |text| write_decimal(text, scale)),
        HiveType::Date => data.date = range!(TimeStatistics, |text| Some(Wrapped(parse::date(text)?.into()))),
        HiveType::Timestamp => {
            data.timestamp = range!(TimeStatistics, |text| Some(Wrapped(split_seconds(parse::timestamp(text)?).0)));
        }
        ref ty if ty.is_integer() => data.long = range!(LongStatistics, parse::integer),
        ref ty if ty.is_floating() => data.double = range!(DoubleStatistics, parse::double),
        ref ty if ty.is_text() => {
            data.string = Some(StringStatistics { max_length, average_length, nulls, distinct, bit_vector });
        }
        _ => return None,
    }
    Some(ColumnStatisticsObject { column: column.column.clone(), ty: column.ty.to_string(), data })
}

/// A bound that its type cannot hold is left out.
pub fn read_statistics(object: ColumnStatisticsObject, last_analyzed: i64) -> Result<ColumnStatistics> {
    let mut column = ColumnStatistics {
        column: object.column.to_lowercase(),
        ty: object.ty.parse()?,
        nulls: 0,
        distinct: None,
        low: None,
        high: None,
        average_length: None,
        max_length: None,
        trues: None,
        falses: None,
        bit_vector: None,
        histogram: None,
        last_analyzed,
    };
    // Hive sends an empty sketch for none.
    let sketch = |bytes: Option<Vec<u8>>| bytes.filter(|bytes| !bytes.is_empty());
    macro_rules! range {
        ($data:ident, $print:expr) => {{
            (column.low, column.high) = ($data.low.and_then($print), $data.high.and_then($print));
            (column.nulls, column.distinct) = ($data.nulls, Some($data.distinct));
            (column.bit_vector, column.histogram) = (sketch($data.bit_vector), sketch($data.histogram));
        }};
    }
    match (object.data, &column.ty) {
        (StatisticsData { boolean: Some(data), .. }, _) => {
            (column.trues, column.falses, column.nulls) = (Some(data.trues), Some(data.falses), data.nulls);
        }
        (StatisticsData { binary: Some(data), .. }, _) => {
            (column.max_length, column.average_length) = (Some(data.max_length), Some(data.average_length));
            column.nulls = data.nulls;
        }
        (StatisticsData { string: Some(data), .. }, _) => {
            (column.max_length, column.average_length) = (Some(data.max_length), Some(data.average_length));
            (column.nulls, column.distinct) = (data.nulls, Some(data.distinct));
            column.bit_vector = sketch(data.bit_vector);
        }
        (StatisticsData { long: Some(data), .. }, HiveType::Timestamp) => range!(data, read_timestamp),
        (StatisticsData { long: Some(data), .. }, HiveType::Date) => range!(data, read_date),
        (StatisticsData { long: Some(data), .. }, _) => range!(data, |value| Some(value.to_string())),
        (StatisticsData { double: Some(data), .. }, _) => range!(data, |value| text(|out| print::double(value, out))),
        (StatisticsData { decimal: Some(data), .. }, &HiveType::Decimal { scale, .. }) => {
            range!(data, |value| read_decimal(&value, scale));
        }
        (StatisticsData { date: Some(data), .. }, _) => range!(data, |days| read_date(days.0)),
        (StatisticsData { timestamp: Some(data), .. }, _) => range!(data, |seconds| read_timestamp(seconds.0)),
        (_, ty) => return Err(Error::semantic(format!("The statistics of {} are not those of {ty}", column.column))),
    }
    Ok(column)
}

fn write_decimal(text: &[u8], scale: u8) -> Option<Decimal> {
    let value = parse::decimal(text, decimal::MAX_PRECISION, scale)?;
    let sign_bits = if value < 0 { value.leading_ones() } else { value.leading_zeros() } as usize;
    Some(Decimal { unscaled: value.to_be_bytes()[(sign_bits - 1) / 8..].to_vec(), scale: scale.into() })
}

fn read_decimal(Decimal { unscaled, scale: from }: &Decimal, scale: u8) -> Option<String> {
    let mut bytes = [if unscaled.first()?.cast_signed() < 0 { u8::MAX } else { 0 }; 16];
    bytes[16_usize.checked_sub(unscaled.len())?..].copy_from_slice(unscaled);
    let value = decimal::fit(i128::from_be_bytes(bytes), decimal::MAX_PRECISION)?;
    let from = u8::try_from(*from).ok().filter(|from| *from <= decimal::MAX_PRECISION)?;
    let value = decimal::rescale(value, from, (decimal::MAX_PRECISION, scale))?;
    text(|out| print::decimal(value, scale, out))
}

fn read_date(days: i64) -> Option<String> {
    SECONDS.contains(&days.checked_mul(SECONDS_A_DAY)?).then(|| text(|out| print::date(days as i32, out)))?
}

fn read_timestamp(seconds: i64) -> Option<String> {
    SECONDS.contains(&seconds).then(|| text(|out| print::timestamp(from_seconds(seconds), out)))?
}

fn text(print: impl FnOnce(&mut Vec<u8>)) -> Option<String> {
    let mut bytes = Vec::new();
    print(&mut bytes);
    String::from_utf8(bytes).ok()
}
