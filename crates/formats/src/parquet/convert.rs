//! Turns the arrays that a file decodes to into the table's types.
//!
//! A [`Conversion`] is worked out once for each column of a file, and refuses a pair of types that has no sensible
//! meaning. A value that does not fit the table's type becomes NULL.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array, ListArray, StructArray, new_null_array};
use arrow::compute::{cast as arrow_cast, nullif};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Fields, Float32Type, Float64Type, Int64Type, TimeUnit};
use chrono_tz::Tz;
use parquet::basic::Type as Physical;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescPtr;
use skep_types::HiveType;
use skep_types::calendar::{FIRST_GREGORIAN_DAY, from_hybrid};
use skep_types::decimal::POWERS_OF_TEN;

use super::damage::invalid;
use super::members::Members;
use super::time::{self, Conventions};
use crate::clock::Clock;
use crate::nested::{self, Repeated};

pub(super) struct Conversion {
    to: HiveType,
    how: How,
}

enum How {
    AllNull,
    /// The file's values are first given the layout of a Hive type, and then cast if the table has another.
    Primitive {
        reading: Reading,
        from: HiveType,
        zone: Tz,
    },
    Array(Box<Conversion>),
    Map(Box<[Conversion; 2]>),
    /// For each of the table's fields, the file's field of that name.
    Struct(Vec<Option<(usize, Conversion)>>),
    /// Two-level and three-level lists look alike when the element is a struct of one field. These settle the matter
    /// by the table's type, as Hive does.
    OnlyField(Box<Conversion>),
    IntoStruct(Box<Conversion>),
}

enum Reading {
    /// Arrow's own cast, which is free when the layouts are the same.
    Layout,
    HybridDate,
    Int96 {
        zone: Clock,
        hybrid: bool,
    },
    Int64Timestamp {
        nanos_per_unit: i64,
        zone: Clock,
    },
}

pub(super) struct Planner<'a> {
    pub conventions: &'a Conventions,
    pub zone: Tz,
    pub column: &'a str,
}

impl Planner<'_> {
    /// `leaves` starts at the first of the file's leaf columns under `stored`.
    pub fn plan(&self, stored: &DataType, leaves: &[ColumnDescPtr], to: &HiveType) -> Result<Conversion> {
        let member = |fields: &Fields, stored: &Members, position: usize, to| {
            self.plan(fields[position].data_type(), &leaves[stored.leaves_before(position)..], to)
        };
        let how = match (stored, to) {
            (DataType::Null, _) | (_, HiveType::Void) => How::AllNull,
            (DataType::List(stored), HiveType::Array(to)) => {
                How::Array(Box::new(self.plan_element(stored.data_type(), leaves, to)?))
            }
            // A list of structs is read as a map from the first field to the second.
            (DataType::Map(entries, _) | DataType::List(entries), HiveType::Map(key, value)) => {
                match entries.data_type() {
                    DataType::Struct(fields) if fields.len() >= 2 => {
                        let stored = Members::of(fields);
                        How::Map(Box::new([member(fields, &stored, 0, key)?, member(fields, &stored, 1, value)?]))
                    }
                    _ => return Err(self.mismatch("a list", to)),
                }
            }
            (DataType::Struct(fields), HiveType::Struct(members)) => {
                let stored = Members::of(fields);
                let matched = members.iter().map(|to| {
                    let position = stored.find(&to.name);
                    position.map(|position| Ok((position, member(fields, &stored, position, &to.ty)?))).transpose()
                });
                How::Struct(matched.collect::<Result<_>>()?)
            }
            (DataType::List(_), _) => return Err(self.mismatch("a list", to)),
            (DataType::Map(..), _) => return Err(self.mismatch("a map", to)),
            (DataType::Struct(_), _) => return Err(self.mismatch("a struct", to)),
            _ => self.plan_primitive(stored, leaves[0].physical_type(), to)?,
        };
        Ok(Conversion { to: to.clone(), how })
    }

    fn plan_element(&self, stored: &DataType, leaves: &[ColumnDescPtr], to: &HiveType) -> Result<Conversion> {
        let how = match (stored, to) {
            (DataType::Struct(_), HiveType::Struct(_)) => return self.plan(stored, leaves, to),
            (DataType::Struct(fields), _) if fields.len() == 1 => {
                How::OnlyField(Box::new(self.plan(fields[0].data_type(), leaves, to)?))
            }
            (_, HiveType::Struct(members)) if members.len() == 1 => {
                How::IntoStruct(Box::new(self.plan(stored, leaves, &members[0].ty)?))
            }
            _ => return self.plan(stored, leaves, to),
        };
        Ok(Conversion { to: to.clone(), how })
    }

    fn plan_primitive(&self, stored: &DataType, physical: Physical, to: &HiveType) -> Result<How> {
        let (reading, from) = match stored {
            _ if physical == Physical::INT96 => {
                let (zone, hybrid) = (self.conventions.int96_zone()?, self.conventions.hybrid_int96);
                (Reading::Int96 { zone, hybrid }, HiveType::Timestamp)
            }
            DataType::Timestamp(unit, instant) => {
                let nanos_per_unit = match unit {
                    TimeUnit::Second => 1_000_000_000,
                    TimeUnit::Millisecond => 1_000_000,
                    TimeUnit::Microsecond => 1_000,
                    TimeUnit::Nanosecond => 1,
                };
                let (zone, from) = match (instant, to) {
                    (_, HiveType::BigInt) => return Ok(self.primitive(Reading::Layout, HiveType::BigInt)),
                    (Some(_), HiveType::TimestampLocalTz) => (Clock::UTC, HiveType::TimestampLocalTz),
                    (Some(_), _) => (self.conventions.session_zone, HiveType::Timestamp),
                    (None, _) => (Clock::UTC, HiveType::Timestamp),
                };
                (Reading::Int64Timestamp { nanos_per_unit, zone }, from)
            }
            DataType::Date32 if self.conventions.hybrid_dates => (Reading::HybridDate, HiveType::Date),
            _ => (Reading::Layout, natural_type(stored, to).ok_or_else(|| self.mismatch(stored, to))?),
        };
        let converts = from == *to
            || (from.is_numeric() && to.is_numeric())
            || (from.is_temporal() && to.is_temporal())
            || to.is_text();
        if converts { Ok(self.primitive(reading, from)) } else { Err(self.mismatch(from, to)) }
    }

    fn primitive(&self, reading: Reading, from: HiveType) -> How {
        How::Primitive { reading, from, zone: self.zone }
    }

    fn mismatch(&self, stored: impl std::fmt::Display, to: &HiveType) -> ParquetError {
        invalid(format!("column {} holds {stored}, which cannot be read as {to}", self.column))
    }
}

/// The Hive type that holds every value of a stored type.
pub(super) fn natural_type(stored: &DataType, to: &HiveType) -> Option<HiveType> {
    Some(match stored {
        DataType::Boolean => HiveType::Boolean,
        DataType::Int8 => HiveType::TinyInt,
        DataType::Int16 => HiveType::SmallInt,
        DataType::Int32 | DataType::Time32(_) => HiveType::Int,
        DataType::Int64 | DataType::UInt32 | DataType::Time64(_) => HiveType::BigInt,
        DataType::UInt64 => HiveType::decimal(20, 0),
        DataType::Float16 | DataType::Float32 => HiveType::Float,
        DataType::Float64 => HiveType::Double,
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision @ ..=38, scale) => {
            HiveType::decimal(*precision, u8::try_from(*scale).ok()?)
        }
        DataType::Date32 => HiveType::Date,
        DataType::BinaryView | DataType::FixedSizeBinary(_) if *to == HiveType::Binary => HiveType::Binary,
        DataType::BinaryView | DataType::FixedSizeBinary(_) => HiveType::String,
        _ => return None,
    })
}

impl Conversion {
    pub fn apply(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let nulls = array.nulls().cloned();
        Ok(match (&self.how, self.to.to_arrow()) {
            (How::Primitive { reading, from, zone }, layout) => match reading.apply(array, from)? {
                array if *from == self.to => array,
                // Hive's cast would wrap, saturate or drop a fraction, but its Parquet reader gives NULL.
                array if self.to.is_integer() => arrow_cast(&whole_numbers(&array, from)?, &layout)?,
                array if *from == HiveType::Double && self.to == HiveType::Float => narrowed(&array),
                array if *from == HiveType::Float && self.to == HiveType::Double => arrow_cast(&array, &layout)?,
                // A cast takes a float's shortest digits, and Hive's Parquet reader those of the double that it equals.
                array if *from == HiveType::Float && self.to.is_decimal() => {
                    skep_types::cast(&arrow_cast(&array, &DataType::Float64)?, &HiveType::Double, &self.to, *zone)
                        .map_err(|error| invalid(error.message()))?
                }
                array if from.is_decimal() && self.to.is_text() => {
                    shortest_texts(&array, &self.to, *zone).map_err(|error| invalid(error.message()))?
                }
                array => skep_types::cast(&array, from, &self.to, *zone).map_err(|error| invalid(error.message()))?,
            },
            (How::Array(element), DataType::List(field)) => {
                let list = array.as_list();
                Arc::new(ListArray::try_new(field, list.offsets().clone(), element.apply(list.values())?, nulls)?)
            }
            (How::Map(members), _) => {
                let [key, value] = members.as_ref();
                if let Some(map) = array.as_map_opt() {
                    let entries = vec![key.apply(map.keys())?, value.apply(map.values())?];
                    let map = skep_types::map_array(&key.to, &value.to, map.offsets().clone(), entries, nulls);
                    return map.map_err(|error| invalid(error.message()));
                }
                let list = array.as_list::<i32>();
                let (start, end) = (list.offsets()[0] as usize, list.offsets()[list.len()] as usize);
                let structs = list.values().as_struct().slice(start, end - start);
                let entries = [key.apply(structs.column(0))?, value.apply(structs.column(1))?];
                nested::maps_keeping(
                    Repeated::Last,
                    &key.to,
                    &value.to,
                    list.offsets().lengths().collect(),
                    entries,
                    nulls,
                )?
            }
            (How::Struct(members), DataType::Struct(fields)) => {
                let arrays = members.iter().zip(&fields).map(|(member, field)| match member {
                    Some((position, conversion)) => conversion.apply(array.as_struct().column(*position)),
                    None => Ok(new_null_array(field.data_type(), array.len())),
                });
                let arrays = arrays.collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(fields, arrays, nulls, array.len())?)
            }
            (How::OnlyField(inner), _) => inner.apply(array.as_struct().column(0))?,
            (How::IntoStruct(inner), DataType::Struct(fields)) => {
                Arc::new(StructArray::try_new(fields, vec![inner.apply(array)?], None)?)
            }
            (_, layout) => new_null_array(&layout, array.len()),
        })
    }

    /// Whether converted bounds still bound the converted values, and no value becomes NULL.
    pub fn keeps_bounds(&self) -> bool {
        let How::Primitive { reading, from, .. } = &self.how else { return false };
        match reading {
            // Parquet defines no order for INT96.
            Reading::Int96 { .. } => false,
            Reading::Int64Timestamp { zone, .. } if zone.ever_goes_back() => false,
            // Statistics leave out NaN, which in Hive is the greatest value.
            _ if from.is_floating() => false,
            _ if *from == self.to => true,
            _ => match (from.as_decimal(), self.to.as_decimal()) {
                (Some(_), Some(_)) if from.is_decimal() && self.to.is_integer() => false,
                (Some((p1, s1)), Some((p2, s2))) => s2 >= s1 && p2.saturating_sub(s2) >= p1.saturating_sub(s1),
                _ => false,
            },
        }
    }
}

/// Doubles as floats, and NULL for those that are too large or too small for one.
fn narrowed(doubles: &ArrayRef) -> ArrayRef {
    let narrow =
        |value: f64| Some(value as f32).filter(|float| float.is_normal() || value == 0.0 || !value.is_finite());
    Arc::new(doubles.as_primitive::<Float64Type>().unary_opt::<_, Float32Type>(narrow))
}

/// Makes NULL of the numbers that have a fraction.
fn whole_numbers(array: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
    let has_fraction = match ty {
        HiveType::Decimal { scale, .. } => {
            let one = POWERS_OF_TEN[usize::from(*scale)];
            BooleanArray::from_unary(array.as_primitive::<Decimal128Type>(), |value| value % one != 0)
        }
        HiveType::Float | HiveType::Double => {
            let doubles = arrow_cast(array, &DataType::Float64)?;
            BooleanArray::from_unary(doubles.as_primitive::<Float64Type>(), |value| value.fract() != 0.0)
        }
        _ => return Ok(array.clone()),
    };
    Ok(nullif(array, &has_fraction)?)
}

impl Reading {
    fn apply(&self, array: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
        let timestamps = |nanos: Decimal128Array| Arc::new(nanos.with_data_type(ty.to_arrow()));
        Ok(match *self {
            Self::Layout => arrow_cast(array, &ty.to_arrow())?,
            Self::HybridDate => {
                let days = array.as_primitive::<Date32Type>();
                match days.values().iter().fold(i32::MAX, |least, day| least.min(*day)) {
                    FIRST_GREGORIAN_DAY.. => array.clone(),
                    _ => Arc::new(days.unary::<_, Date32Type>(from_hybrid)),
                }
            }
            Self::Int96 { zone, hybrid } => {
                let values = array.as_fixed_size_binary().value_data().as_chunks().0.iter().take(array.len());
                timestamps(Decimal128Array::try_new(
                    zone.readings(values.map(|bytes| time::from_int96(bytes, hybrid))).into(),
                    array.nulls().cloned(),
                )?)
            }
            Self::Int64Timestamp { nanos_per_unit, zone } => {
                let units = arrow_cast(array, &DataType::Int64)?;
                let per_unit = i128::from(nanos_per_unit);
                let instants =
                    units.as_primitive::<Int64Type>().values().iter().map(|units| i128::from(*units) * per_unit);
                timestamps(Decimal128Array::try_new(zone.readings(instants).into(), array.nulls().cloned())?)
            }
        })
    }
}

/// Unlike a cast, Hive's Parquet reader drops the zeros that end a decimal's fraction.
fn shortest_texts(array: &ArrayRef, to: &HiveType, zone: Tz) -> skep_error::Result<ArrayRef> {
    let decimals = array.as_primitive::<Decimal128Type>();
    let texts = skep_types::views::written(array.len(), |row, out| {
        skep_types::print::shortest_decimal(decimals.value(row), decimals.scale() as u8, out);
        Ok(decimals.is_valid(row))
    })?;
    skep_types::cast(&(Arc::new(texts) as ArrayRef), &HiveType::String, to, zone)
}
