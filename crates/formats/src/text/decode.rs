//! Parses the fields of one column into an array.
//!
//! The type is looked at once, and then one loop made for it runs over the rows. A field that is missing, spells NULL
//! or does not parse is NULL; no field is an error.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, BooleanArray, BooleanBufferBuilder, NullArray, PrimitiveArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use arrow::error::Result;
use skep_error::Error;
use skep_types::text::trim;
use skep_types::{Column, HiveType, Release, parse};

use super::dialect::Dialect;
use super::index::{Fields, Span};
use super::swar::{self, POWERS_OF_TEN, Window};
use super::{nested, strings};
use crate::Anomalies;

const DATE_BYTES: usize = "yyyy-mm-dd".len();

/// Parses one column's values, and counts those that did not parse.
pub(crate) struct Parser<'a> {
    pub dialect: &'a Dialect,
    misses: Cell<u64>,
    first_miss: OnceCell<Vec<u8>>,
}

impl<'a> Parser<'a> {
    pub fn new(dialect: &'a Dialect) -> Self {
        Self { dialect, misses: Cell::new(0), first_miss: OnceCell::new() }
    }

    pub fn column(
        fields: Fields,
        column: &Column,
        dialect: &'a Dialect,
        anomalies: &Anomalies,
    ) -> skep_error::Result<ArrayRef> {
        let parser = Self::new(dialect);
        parser.values(fields, &column.ty).inspect(|_| parser.report(column, anomalies))
    }

    pub fn values(&self, fields: Fields, ty: &HiveType) -> skep_error::Result<ArrayRef> {
        decode(fields, ty, 1, self).map_err(Error::internal)
    }

    /// An empty field is how people write NULL, so it does not count.
    #[cold]
    pub fn miss(&self, field: &[u8]) {
        if !field.is_empty() {
            self.misses.update(|misses| misses + 1);
            self.first_miss.get_or_init(|| field.into());
        }
    }

    pub fn report(&self, column: &Column, anomalies: &Anomalies) {
        if let Some(example) = self.first_miss.get() {
            anomalies.unparsable(column, self.misses.get(), example);
        }
    }

    #[inline(always)]
    fn parse<N>(&self, fields: Fields, span: Span, parse: impl Fn(&[u8]) -> Option<N>) -> Option<N> {
        let field = fields.value(span, &self.dialect.null)?;
        let value = parse(field);
        if value.is_none() {
            self.miss(field);
        }
        value
    }
}

/// `level` is the index of the first separator that a value of this type may use.
pub(super) fn decode(fields: Fields, ty: &HiveType, level: usize, parser: &Parser) -> Result<ArrayRef> {
    let (column, dialect) = (Primitives { fields, ty, parser }, parser.dialect);
    Ok(match ty {
        HiveType::Void => Arc::new(NullArray::new(fields.len())),
        HiveType::Boolean => booleans(fields, parser),
        HiveType::TinyInt => column.integers::<Int8Type>(),
        HiveType::SmallInt => column.integers::<Int16Type>(),
        HiveType::Int => column.integers::<Int32Type>(),
        HiveType::BigInt => column.integers::<Int64Type>(),
        HiveType::Float => column.parse::<Float32Type>(|text| dialect.grammar.float(text)),
        HiveType::Double => column.parse_quickly::<Float64Type>(
            // Both operands are exact, so the quotient is rounded correctly.
            |window, length| {
                swar::decimal(window, length).map(|(digits, scale)| digits as i64 as f64 / POWERS_OF_TEN[scale] as f64)
            },
            |text| dialect.grammar.double(text),
        ),
        HiveType::Decimal { precision, scale } => column.decimals(*precision, *scale),
        HiveType::Date => column.parse_quickly::<Date32Type>(
            |window, length| if length == DATE_BYTES { parse::date(&window[..DATE_BYTES]) } else { None },
            |text| date(text, dialect.release),
        ),
        HiveType::Timestamp => column.parse::<Decimal128Type>(|text| dialect.timestamps.parse(text)),
        HiveType::TimestampLocalTz => {
            column.parse::<Decimal128Type>(|text| parse::timestamp_local_tz(trim(text), dialect.zone))
        }
        HiveType::IntervalYearMonth => column.parse::<Int32Type>(parse::interval_year_month),
        HiveType::IntervalDayTime => column.parse::<Decimal128Type>(parse::interval_day_time),
        HiveType::String | HiveType::Char(_) | HiveType::Varchar(_) => strings::text(fields, ty, dialect),
        HiveType::Binary => strings::binary(fields, dialect),
        HiveType::Array(element) => nested::arrays(fields, element, level, parser)?,
        HiveType::Map(key, value) => nested::maps(fields, key, value, level, parser)?,
        HiveType::Struct(members) => nested::structs(fields, members, level, parser)?,
        HiveType::Union(alternatives) => nested::unions(fields, alternatives, level, parser)?,
    })
}

#[derive(Clone, Copy)]
struct Primitives<'a> {
    fields: Fields<'a>,
    ty: &'a HiveType,
    parser: &'a Parser<'a>,
}

impl Primitives<'_> {
    /// Unlike a cast, this allows no spaces around the number, and one that does not fit is NULL.
    fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(self) -> ArrayRef {
        self.parse_quickly::<T>(
            |window, length| (swar::integer(window, length)? as i64).try_into().ok(),
            |text| self.parser.dialect.grammar.integer(text)?.try_into().ok(),
        )
    }

    fn decimals(self, precision: u8, scale: u8) -> ArrayRef {
        // By how many digits follow the point: the factor that gives the column's scale, and the bound on the digits.
        // A bound of zero leaves the field to the general parser, which rounds.
        let scalings: [(u64, u64); 8] = std::array::from_fn(|written| {
            let factor = u32::from(scale).checked_sub(written as u32).and_then(|missing| 10_u64.checked_pow(missing));
            let digits = usize::from(precision.saturating_sub(scale)) + written;
            factor.map_or((0, 0), |factor| (factor, POWERS_OF_TEN[digits.min(8)]))
        });
        self.parse_quickly::<Decimal128Type>(
            |window, length| {
                let (digits, written) = swar::decimal(window, length)?;
                let (factor, bound) = scalings[written];
                (digits < bound).then_some((u128::from(digits) * u128::from(factor)) as i128)
            },
            |text| parse::decimal(trim(text), precision, scale),
        )
    }

    fn parse<T: ArrowPrimitiveType>(self, general: impl Fn(&[u8]) -> Option<T::Native>) -> ArrayRef {
        self.collect::<T>(|_, _| None, &general)
    }

    fn parse_quickly<T: ArrowPrimitiveType>(
        self,
        quick: impl Fn(&Window, usize) -> Option<T::Native> + Copy,
        general: impl Fn(&[u8]) -> Option<T::Native>,
    ) -> ArrayRef {
        // The quick path does not look for NULL, so it is off if NULL is spelled like a value, such as `0`.
        let null = self.parser.dialect.null.as_deref().unwrap_or_default();
        match quick(&std::array::from_fn(|at| null.get(at).copied().unwrap_or(0)), null.len()) {
            Some(_) => self.parse::<T>(general),
            None => self.collect::<T>(quick, &general),
        }
    }

    fn collect<T: ArrowPrimitiveType>(
        self,
        quick: impl Fn(&Window, usize) -> Option<T::Native>,
        general: &dyn Fn(&[u8]) -> Option<T::Native>,
    ) -> ArrayRef {
        let fields = self.fields;
        let mut validity = Validity::new(fields.len());
        let values = fields.spans().enumerate().map(|(row, span)| {
            let value = fields.window(span).and_then(|window| quick(window, span.length));
            value.unwrap_or_else(|| self.parse_slowly(span, general, row, &mut validity))
        });
        let values: Vec<T::Native> = values.collect();
        Arc::new(PrimitiveArray::<T>::new(values.into(), validity.finish()).with_data_type(self.ty.to_arrow()))
    }

    /// Out of line, so that the loop around the quick path stays small.
    #[inline(never)]
    fn parse_slowly<N: Default>(
        &self,
        span: Span,
        general: &dyn Fn(&[u8]) -> Option<N>,
        row: usize,
        validity: &mut Validity,
    ) -> N {
        self.parser.parse(self.fields, span, general).unwrap_or_else(|| {
            validity.set_null(row);
            N::default()
        })
    }
}

fn booleans(fields: Fields, parser: &Parser) -> ArrayRef {
    let parse = |span| parser.parse(fields, span, |text| parser.dialect.grammar.boolean(text));
    Arc::new(fields.spans().map(parse).collect::<BooleanArray>())
}

/// Stricter than a cast, which takes `1-1-1`.
fn date(text: &[u8], release: Release) -> Option<i32> {
    let days = match release {
        Release::Hive2 => parse::hive2::date(text),
        Release::Hive3 => parse::hive3::date(trim(text)),
        Release::Hive4 => parse::date(trim(text)),
    };
    days.filter(|_| text.len() >= "yyyy-m-d".len())
}

/// A null bitmap that costs nothing for the rows that are not NULL.
pub(super) struct Validity {
    rows: usize,
    bits: Option<BooleanBufferBuilder>,
}

impl Validity {
    pub fn new(rows: usize) -> Self {
        Self { rows, bits: None }
    }

    pub fn set_null(&mut self, row: usize) {
        let bits = self.bits.get_or_insert_with(|| {
            let mut bits = BooleanBufferBuilder::new(self.rows);
            bits.append_n(self.rows, true);
            bits
        });
        bits.set_bit(row, false);
    }

    pub fn finish(self) -> Option<NullBuffer> {
        self.bits.map(|mut bits| bits.finish().into())
    }
}
