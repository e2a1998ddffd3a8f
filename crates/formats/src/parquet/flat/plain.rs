//! Values in Parquet's PLAIN encoding, as dictionaries and some data pages hold them.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, FixedSizeBinaryArray, MAX_INLINE_VIEW_LEN, PrimitiveArray, make_view};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
};
use bytes::Bytes;
use parquet::basic::Type as Physical;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescriptor;

use crate::parquet::damage::invalid;
use crate::parquet::time::INT96_BYTES;

/// How a column's stored values become the array that the `parquet` crate would give for them.
#[derive(Clone)]
pub(super) struct Layout {
    ty: DataType,
    decode: fn(&Plain, &[u32]) -> Result<ArrayRef>,
    /// `None` for byte arrays, where each value has its length before it.
    pub width: Option<usize>,
}

pub(super) struct Plain {
    layout: Layout,
    bytes: Bytes,
    /// Where each byte array's length is, and last where they end.
    offsets: Vec<u32>,
}

impl Layout {
    /// `None` for the types that are rare in large tables.
    pub fn of(column: &ColumnDescriptor, ty: &DataType) -> Option<Self> {
        let (width, decode): (_, fn(&Plain, &[u32]) -> _) = match (column.physical_type(), ty) {
            (Physical::INT32, DataType::Int32) => {
                (Some(4), |page, at| page.fixed::<Int32Type, 4>(at, i32::from_le_bytes))
            }
            (Physical::INT32, DataType::Date32) => {
                (Some(4), |page, at| page.fixed::<Date32Type, 4>(at, i32::from_le_bytes))
            }
            (Physical::INT64, DataType::Int64) => {
                (Some(8), |page, at| page.fixed::<Int64Type, 8>(at, i64::from_le_bytes))
            }
            (Physical::FLOAT, DataType::Float32) => {
                (Some(4), |page, at| page.fixed::<Float32Type, 4>(at, f32::from_le_bytes))
            }
            (Physical::DOUBLE, DataType::Float64) => {
                (Some(8), |page, at| page.fixed::<Float64Type, 8>(at, f64::from_le_bytes))
            }
            (Physical::INT32, DataType::Decimal128(..)) => {
                (Some(4), |page, at| page.fixed::<Decimal128Type, 4>(at, |bytes| i32::from_le_bytes(bytes).into()))
            }
            (Physical::INT64, DataType::Decimal128(..)) => {
                (Some(8), |page, at| page.fixed::<Decimal128Type, 8>(at, |bytes| i64::from_le_bytes(bytes).into()))
            }
            (Physical::FIXED_LEN_BYTE_ARRAY, DataType::Decimal128(..)) if (1..=16).contains(&column.type_length()) => {
                (Some(column.type_length() as usize), Plain::big_endian_decimals)
            }
            (Physical::FIXED_LEN_BYTE_ARRAY, DataType::FixedSizeBinary(width)) if *width as usize == INT96_BYTES => {
                (Some(INT96_BYTES), Plain::int96s)
            }
            (Physical::BYTE_ARRAY, DataType::BinaryView) => (None, Plain::byte_arrays),
            _ => return None,
        };
        Some(Self { ty: ty.clone(), decode, width })
    }
}

impl Plain {
    pub fn new(layout: &Layout, bytes: Bytes, count: usize) -> Result<Self> {
        let damaged = || invalid("a Parquet page is shorter than its values");
        let mut offsets = Vec::new();
        let mut end = count * layout.width.unwrap_or(0);
        if layout.width.is_none() {
            offsets.reserve(count.min(bytes.len() / 4) + 1);
            for _ in 0..count {
                let length = bytes.get(end..).and_then(<[u8]>::first_chunk).ok_or_else(damaged)?;
                offsets.push(end as u32);
                end += 4 + u32::from_le_bytes(*length) as usize;
            }
            offsets.push(end as u32);
        }
        if end > bytes.len() { Err(damaged()) } else { Ok(Self { layout: layout.clone(), bytes, offsets }) }
    }

    /// The values at these positions, which must be below the count.
    pub fn values(&self, positions: &[u32]) -> Result<ArrayRef> {
        (self.layout.decode)(self, positions)
    }

    fn fixed<T: ArrowPrimitiveType, const WIDTH: usize>(
        &self,
        positions: &[u32],
        decode: impl Fn([u8; WIDTH]) -> T::Native,
    ) -> Result<ArrayRef> {
        let stored = self.bytes.as_chunks().0;
        let first = positions.first().copied().unwrap_or(0);
        // With no gaps, the loop is a vectorized copy.
        if positions.iter().enumerate().fold(0, |odd, (at, position)| odd | (position ^ (first + at as u32))) == 0 {
            return self
                .array::<T>(stored[first as usize..][..positions.len()].iter().map(|value| decode(*value)).collect());
        }
        self.array::<T>(positions.iter().map(|position| decode(stored[*position as usize])).collect())
    }

    fn big_endian_decimals(&self, positions: &[u32]) -> Result<ArrayRef> {
        let width = self.layout.width.unwrap_or(16);
        let decode = |position: &u32| {
            let from_value = &self.bytes[*position as usize * width..];
            // Loading sixteen bytes and shifting the excess out also extends the sign.
            let wide = from_value
                .first_chunk()
                .copied()
                .unwrap_or_else(|| std::array::from_fn(|i| from_value.get(i).copied().unwrap_or(0)));
            i128::from_be_bytes(wide) >> (128 - 8 * width)
        };
        self.array::<Decimal128Type>(positions.iter().map(decode).collect())
    }

    fn array<T: ArrowPrimitiveType>(&self, values: Vec<T::Native>) -> Result<ArrayRef> {
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), None).with_data_type(self.layout.ty.clone())))
    }

    fn int96s(&self, positions: &[u32]) -> Result<ArrayRef> {
        let stored = self.bytes.as_chunks::<INT96_BYTES>().0;
        let values: Vec<_> = positions.iter().map(|position| stored[*position as usize]).collect();
        Ok(Arc::new(FixedSizeBinaryArray::try_new(INT96_BYTES as i32, values.into_flattened().into(), None)?))
    }

    fn byte_arrays(&self, positions: &[u32]) -> Result<ArrayRef> {
        let (bytes, mut has_long) = (&self.bytes[..], false);
        let view = |&position: &u32| {
            let start = self.offsets[position as usize] + 4;
            let length = self.offsets[position as usize + 1] - start;
            let is_long = length > MAX_INLINE_VIEW_LEN;
            has_long |= is_long;
            // The length comes just before the value, as it does in a view.
            let Some(head) = bytes[start as usize - 4..].first_chunk().map(|head| u128::from_le_bytes(*head)) else {
                return make_view(&bytes[start as usize..][..length as usize], 0, start);
            };
            let inline = head & u128::MAX >> (96 - 8 * length.min(MAX_INLINE_VIEW_LEN));
            std::hint::select_unpredictable(is_long, u128::from(head as u64) | u128::from(start) << 96, inline)
        };
        let views = positions.iter().map(view).collect();
        let buffers = Vec::from_iter(has_long.then(|| self.bytes.clone().into()));
        // SAFETY: `new` found each value within the page. A view is inline and padded with zeros, or has its prefix.
        Ok(Arc::new(unsafe { BinaryViewArray::new_unchecked(views, buffers, None) }))
    }
}
