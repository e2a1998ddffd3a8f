//! Encodes values by the table's schema, and refuses those that it does not allow.

use std::io;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int32Type, Int64Type};
use skep_types::{HiveType, calendar};

use super::schema::{Field, Kind, Schema};
use super::wire::{put_long, put_string};
use crate::clock::Clock;
use crate::container::cells::{Encode, infallible, primitive, significant_bytes};

const NANOS_PER_MILLI: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub(super) struct Encoder {
    pub hybrid: bool,
    /// Timestamps are written as the instants that they are on this clock.
    pub clock: Clock,
}

impl Encoder {
    pub fn record<'a>(self, arrays: &'a [ArrayRef], fields: &'a [Field]) -> Encode<'a> {
        let members: Vec<_> =
            arrays.iter().zip(fields).map(|(array, f)| (self.any(array, &f.schema), &f.name)).collect();
        Box::new(move |row, out| {
            members.iter().try_for_each(|(encode, name)| {
                encode(row, out).map_err(|cause| io::Error::other(format!("Avro field {name}: {cause}")))
            })
        })
    }

    /// Chooses a union's branch, and sees to NULL.
    fn any<'a>(self, array: &'a ArrayRef, schema: &'a Schema) -> Encode<'a> {
        let (tags, arrays) = match schema.ty {
            HiveType::Union(_) => {
                let members = array.as_struct().columns();
                (Some(members[0].as_primitive::<Int8Type>()), &members[1..])
            }
            _ => (None, std::slice::from_ref(array)),
        };
        let alternatives = schema.alternatives().zip(arrays);
        let alternatives: Vec<_> =
            alternatives.map(|((at, branch), array)| (at, array.logical_nulls(), self.value(array, branch))).collect();
        let (null, is_union) =
            (schema.branches().iter().position(Schema::is_null), matches!(schema.kind, Kind::Union(_)));
        Box::new(move |row, out| {
            let tag = tags.map_or(Some(0), |tags| array.is_valid(row).then(|| tags.value(row) as usize));
            let chosen = tag.and_then(|tag| alternatives.get(tag));
            let chosen = chosen.filter(|(_, nulls, _)| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
            let position = chosen.map(|(position, ..)| *position).or(null);
            let position = position.ok_or_else(|| io::Error::other("its schema does not allow NULL"))?;
            if is_union {
                put_long(position as i64, out);
            }
            chosen.map_or(Ok(()), |(.., encode)| encode(row, out))
        })
    }

    fn value<'a>(self, array: &'a ArrayRef, schema: &'a Schema) -> Encode<'a> {
        let day = move |day: i32| i64::from(if self.hybrid { calendar::to_hybrid(day) } else { day });
        match (&schema.kind, &schema.ty) {
            (Kind::Null | Kind::Union(_), _) => self.any(array, schema),
            (Kind::Boolean, _) => {
                let values = array.as_boolean();
                infallible(|row, out| out.push(values.value(row).into()))
            }
            (_, HiveType::Date) => primitive::<Date32Type>(array, move |days, out| put_long(day(days), out)),
            (_, HiveType::Timestamp) => primitive::<Decimal128Type>(array, move |value, out| {
                let (days, nanos) = calendar::split_days(self.clock.instant(value));
                put_long(day(days) * calendar::SECONDS_PER_DAY * 1000 + (nanos / NANOS_PER_MILLI) as i64, out);
            }),
            (_, HiveType::Decimal { .. }) => primitive::<Decimal128Type>(array, |value, out| {
                put_string(significant_bytes(value, &value.to_be_bytes()), out);
            }),
            (Kind::Int, _) => primitive::<Int32Type>(array, |value, out| put_long(value.into(), out)),
            (Kind::Long, _) => primitive::<Int64Type>(array, put_long),
            (Kind::Float, _) => primitive::<Float32Type>(array, |value, out| out.extend(value.to_le_bytes())),
            (Kind::Double, _) => primitive::<Float64Type>(array, |value, out| out.extend(value.to_le_bytes())),
            (Kind::Bytes | Kind::String, _) => {
                let values = array.as_binary_view();
                infallible(|row, out| put_string(values.value(row), out))
            }
            (Kind::Fixed(size), _) => Box::new(move |row, out| {
                let value = array.as_binary_view().value(row);
                out.extend_from_slice(value);
                let wrong = || io::Error::other(format!("a value has {} bytes instead of {size}", value.len()));
                (value.len() == *size).then_some(()).ok_or_else(wrong)
            }),
            (Kind::Enum { symbols, .. }, _) => Box::new(|row, out| {
                let value = array.as_binary_view().value(row);
                let unknown = || io::Error::other(format!("its enum has no symbol {}", String::from_utf8_lossy(value)));
                let position = symbols.iter().position(|symbol| symbol.as_bytes() == value).ok_or_else(unknown);
                position.map(|position| put_long(position as i64, out))
            }),
            (Kind::Array(element), _) => {
                let list = array.as_list();
                items(list.value_offsets(), self.any(list.values(), element))
            }
            (Kind::Map(element), _) => {
                let map = array.as_map();
                let (keys, value) = (map.keys().as_binary_view(), self.any(map.values(), element));
                items(map.value_offsets(), move |item, out: &mut Vec<u8>| {
                    put_string(keys.value(item), out);
                    value(item, out)
                })
            }
            (Kind::Record(fields), _) => self.record(array.as_struct().columns(), fields),
        }
    }
}

fn items<'a>(offsets: &'a [i32], encode: impl Fn(usize, &mut Vec<u8>) -> io::Result<()> + 'a) -> Encode<'a> {
    Box::new(move |row, out| {
        let mut items = offsets[row] as usize..offsets[row + 1] as usize;
        if !items.is_empty() {
            put_long(items.len() as i64, out);
        }
        items.try_for_each(|item| encode(item, out)).map(|()| put_long(0, out))
    })
}
