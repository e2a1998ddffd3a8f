//! The Hive types that a file's own schema suggests.

use arrow::datatypes::{DataType, Fields};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;
use skep_types::{Column, HiveType};

use super::convert::natural_type;
use super::damage::{guarded, invalid};
use super::footer::Footer;
use super::members::Members;
use crate::ReadAt;

pub(crate) fn columns_of(
    file: &dyn ReadAt,
    path: &str,
    size: u64,
    binary_as_string: bool,
) -> skep_error::Result<Vec<Column>> {
    let bytes = if binary_as_string { HiveType::String } else { HiveType::Binary };
    guarded(path, || {
        let footer = Footer::read(file, size)?;
        members(footer.decoding.schema().fields(), footer.stored.columns(), &bytes)
    })
}

/// `leaves` starts at the first leaf column under `fields`. `bytes` is the type for bytes that are not marked as text.
fn members(fields: &Fields, leaves: &[ColumnDescPtr], bytes: &HiveType) -> Result<Vec<Column>> {
    let stored = Members::of(fields);
    let member = |position: usize| {
        let ty = hive_type(fields[position].data_type(), &leaves[stored.leaves_before(position)..], bytes)?;
        Ok(Column::new(fields[position].name(), ty))
    };
    (0..fields.len()).map(member).collect()
}

fn hive_type(stored: &DataType, leaves: &[ColumnDescPtr], bytes: &HiveType) -> Result<HiveType> {
    let is_text =
        || matches!(leaves[0].converted_type(), ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON);
    Ok(match stored {
        DataType::Struct(fields) => HiveType::Struct(members(fields, leaves, bytes)?),
        DataType::List(element) => HiveType::array(hive_type(element.data_type(), leaves, bytes)?),
        DataType::Map(entries, _) => match hive_type(entries.data_type(), leaves, bytes)? {
            HiveType::Struct(pair) if pair.len() == 2 => HiveType::map(pair[0].ty.clone(), pair[1].ty.clone()),
            _ => return Err(invalid("a Parquet map does not have a key and a value")),
        },
        DataType::Timestamp(..) => HiveType::Timestamp,
        _ if leaves[0].physical_type() == Physical::INT96 => HiveType::Timestamp,
        _ if is_text() => HiveType::String,
        _ => natural_type(stored, bytes).ok_or_else(|| {
            invalid(format!("column {} holds {stored}, which Hive has no type for", leaves[0].path()))
        })?,
    })
}
