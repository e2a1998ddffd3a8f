//! Puts nested arrays together from their members, once those are decoded.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int8Array, ListArray, MapArray, StructArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::error::Result;
use arrow::row::{RowConverter, SortField};
use skep_types::{Column, HiveType};

pub(crate) fn arrays(
    element: &HiveType,
    lengths: Vec<usize>,
    elements: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let offsets = OffsetBuffer::from_lengths(lengths);
    Ok(Arc::new(ListArray::try_new(HiveType::element_field(element), offsets, elements, nulls)?))
}

/// Which value a map keeps for a key that it is given twice. The key stays where it came first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeated {
    First,
    Last,
}

/// Leaves out entries with a NULL key, and all but the first with a repeated one.
pub fn maps(
    key: &HiveType,
    value: &HiveType,
    lengths: Vec<usize>,
    members: [ArrayRef; 2],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    maps_keeping(Repeated::First, key, value, lengths, members, nulls)
}

pub(crate) fn maps_keeping(
    repeated: Repeated,
    key: &HiveType,
    value: &HiveType,
    mut lengths: Vec<usize>,
    [keys, values]: [ArrayRef; 2],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let members = match one_of_each_key(repeated, &keys, &mut lengths)? {
        kept if kept.len() == keys.len() => vec![keys, values],
        kept => vec![take(&keys, &kept, None)?, take(&values, &kept, None)?],
    };
    let entries = StructArray::try_new(HiveType::entry_fields(key, value), members, None)?;
    let offsets = OffsetBuffer::from_lengths(lengths);
    Ok(Arc::new(MapArray::try_new(HiveType::entries_field(key, value), offsets, entries, nulls, false)?))
}

/// Which entries stay. Shortens `lengths` to match.
fn one_of_each_key(repeated: Repeated, keys: &ArrayRef, lengths: &mut [usize]) -> Result<UInt32Array> {
    let converter = RowConverter::new(vec![SortField::new(keys.data_type().clone())])?;
    let comparable = converter.convert_columns(std::slice::from_ref(keys))?;
    let nulls = keys.logical_nulls();
    let is_valid = |entry: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*entry));
    let (mut kept, mut places, mut entries) = (Vec::with_capacity(keys.len()), HashMap::new(), 0..keys.len());
    for length in lengths {
        places.clear();
        for entry in entries.by_ref().take(*length).filter(is_valid) {
            match places.entry(comparable.row(entry)) {
                Entry::Occupied(place) if repeated == Repeated::Last => kept[*place.get()] = entry as u32,
                Entry::Occupied(_) => {}
                Entry::Vacant(place) => {
                    place.insert(kept.len());
                    kept.push(entry as u32);
                }
            }
        }
        *length = places.len();
    }
    Ok(kept.into())
}

pub(crate) fn structs(
    fields: &[Column],
    rows: usize,
    members: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    Ok(Arc::new(StructArray::try_new_with_length(HiveType::struct_fields(fields), members, nulls, rows)?))
}

/// A union is NULL where its tag is.
pub(crate) fn unions(alternatives: &[HiveType], tags: Int8Array, mut values: Vec<ArrayRef>) -> Result<ArrayRef> {
    let nulls = tags.nulls().cloned();
    values.insert(0, Arc::new(tags));
    Ok(Arc::new(StructArray::try_new(HiveType::union_fields(alternatives), values, nulls)?))
}
