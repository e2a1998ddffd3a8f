//! The values of the catalog's views, before they have their columns' types.

use datafusion::common::ScalarValue;
use skep_error::{Error, Result};
use skep_functions::from_engine;
use skep_metastore::FieldSchema;
use skep_types::HiveType;

pub(super) type Row = Vec<Cell>;

pub(super) enum Cell {
    Null,
    Flag(bool),
    Whole(i64),
    Real(f64),
    Text(String),
}

macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$(super::cells::Cell::from($value)),*] };
}
pub(super) use row;

macro_rules! cell_from {
    ($($ty:ty => $cell:expr),*) => {$(
        impl From<$ty> for Cell {
            fn from(value: $ty) -> Self {
                $cell(value)
            }
        }
    )*};
}

cell_from!(
    () => |()| Cell::Null,
    bool => Cell::Flag,
    i64 => Cell::Whole,
    i32 => |number| Cell::Whole(i64::from(number)),
    usize => |number| Cell::Whole(number as i64),
    f64 => Cell::Real,
    String => Cell::Text,
    &str => |text: &str| Cell::Text(text.into()),
    &String => |text: &String| Cell::Text(text.clone()),
    &Option<String> => |text: &Option<String>| Cell::from(text.clone()),
    &HiveType => |ty: &HiveType| Cell::Text(ty.to_string())
);

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The columns that a [`View`](super::View) declares, each with its constant.
pub(super) fn columns(declared: &str) -> Result<Vec<(FieldSchema, Option<ScalarValue>)>> {
    let column = |word: &str| {
        let (word, constant) = word.split_once('=').map_or((word, None), |(word, text)| (word, Some(text)));
        let (name, ty) = word.split_once(':').unwrap_or((word, "string"));
        let ty: HiveType = ty.parse()?;
        let constant =
            constant.map(|text| scalar(Some(text).filter(|text| !text.is_empty()).into(), &ty)).transpose()?;
        Ok((FieldSchema::new(name, ty), constant))
    };
    declared.split_whitespace().map(column).collect()
}

pub(super) fn typed(row: Row, types: &[&HiveType]) -> Result<Vec<ScalarValue>> {
    if row.len() != types.len() {
        return Err(Error::internal("a row does not fit its view of the catalog"));
    }
    row.into_iter().zip(types).map(|(cell, ty)| scalar(cell, ty)).collect()
}

fn scalar(cell: Cell, ty: &HiveType) -> Result<ScalarValue> {
    Ok(match (cell, ty) {
        (Cell::Null, _) => ScalarValue::try_new_null(&ty.to_arrow()).map_err(from_engine)?,
        (Cell::Flag(flag), HiveType::Boolean) => flag.into(),
        (Cell::Flag(flag), HiveType::Int) => i32::from(flag).into(),
        (Cell::Whole(number), HiveType::Int) => i32::try_from(number).ok().into(),
        (Cell::Whole(number), HiveType::BigInt) => number.into(),
        (Cell::Whole(number), HiveType::String) => return scalar(number.to_string().into(), ty),
        (Cell::Real(number), HiveType::Double) => number.into(),
        (Cell::Text(text), HiveType::String) => ScalarValue::BinaryView(Some(text.into_bytes())),
        _ => return Err(Error::internal(format_args!("a value of the catalog is no {ty}"))),
    })
}
