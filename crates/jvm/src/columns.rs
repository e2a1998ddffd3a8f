//! Arrays in messages: the bitmap of valid rows, which is empty if all are, then Arrow's other buffers, then the
//! children.
//!
//! Both sides know the types and the number of rows already. Strings go as offsets and bytes, not as views.

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BinaryArray, BinaryViewArray, make_array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::DataType;
use skep_error::Result;
use skep_types::HiveType;

use crate::wire::{Reply, Request, damaged};

impl Request {
    /// The number of rows, and then each array.
    pub fn batch(&mut self, rows: usize, columns: &[ArrayRef]) -> &mut Self {
        columns.iter().fold(self.count(rows), |request, column| request.column(column))
    }

    pub fn column(&mut self, array: &dyn Array) -> &mut Self {
        match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => self.buffer(&nulls.inner().sliced()),
            None => self.buffer(&[]),
        };
        match array.data_type() {
            DataType::Null => self.buffer(&[]),
            DataType::Boolean => self.buffer(&array.as_boolean().values().sliced()),
            DataType::BinaryView => self.strings(array.len(), array.as_binary_view().bytes_iter()),
            DataType::List(_) => self.spans(array.as_list().offsets(), &[array.as_list::<i32>().values()]),
            DataType::Map(..) => {
                self.spans(array.as_map().offsets(), &[array.as_map().keys(), array.as_map().values()])
            }
            DataType::Struct(_) => {
                array.as_struct().columns().iter().fold(self, |request, field| request.column(field))
            }
            fixed => {
                let (data, width) = (array.to_data(), fixed.primitive_width().unwrap_or_default());
                self.buffer(&data.buffers()[0][data.offset() * width..][..data.len() * width])
            }
        }
    }

    /// The offsets and the bytes of so many strings.
    pub fn strings<'a>(&mut self, count: usize, strings: impl Iterator<Item = &'a [u8]>) -> &mut Self {
        let offsets = self.count((count + 1) * 4).bytes.len();
        let start = offsets + (count + 2) * 4;
        self.bytes.resize(start, 0);
        for (slot, string) in (offsets + 4..).step_by(4).zip(strings) {
            self.bytes.extend_from_slice(string);
            let end = (self.bytes.len() - start) as u32;
            self.bytes[slot..slot + 4].copy_from_slice(&end.to_le_bytes());
        }
        // The last offset is also the length of the bytes.
        self.bytes.copy_within(start - 8..start - 4, start - 4);
        self
    }

    fn spans(&mut self, offsets: &OffsetBuffer<i32>, children: &[&ArrayRef]) -> &mut Self {
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        self.counts(offsets.iter().map(|offset| *offset as usize - start));
        children.iter().fold(self, |request, child| request.column(&child.slice(start, end - start)))
    }
}

impl Reply {
    pub fn column(&mut self, ty: &HiveType, rows: usize) -> Result<ArrayRef> {
        self.data(&ty.to_arrow(), rows).map(make_array)
    }

    fn data(&mut self, ty: &DataType, rows: usize) -> Result<ArrayData> {
        let valid = Some(self.buffer()?).filter(|bitmap| !bitmap.is_empty());
        let build = |ty: &DataType, buffers, children| {
            ArrayData::try_new(ty.clone(), rows, valid, 0, buffers, children).map_err(damaged)
        };
        match ty {
            DataType::Null => self.buffer().map(|_| ArrayData::new_null(ty, rows)),
            DataType::BinaryView => {
                let strings = build(&DataType::Binary, vec![self.buffer()?, self.buffer()?], Vec::new())?;
                Ok(BinaryViewArray::from(&BinaryArray::from(strings)).into_data())
            }
            DataType::List(member) | DataType::Map(member, _) => {
                let offsets = self.buffer()?;
                let members = offsets.last_chunk().map_or(0, |last| u32::from_le_bytes(*last)) as usize;
                let child = match (ty, member.data_type()) {
                    // A map's entries have no bitmap of their own.
                    (DataType::Map(..), entry) => {
                        let fields = self.fields(entry, members)?;
                        ArrayData::try_new(entry.clone(), members, None, 0, Vec::new(), fields).map_err(damaged)?
                    }
                    (_, element) => self.data(element, members)?,
                };
                build(ty, vec![offsets], vec![child])
            }
            DataType::Struct(_) => build(ty, Vec::new(), self.fields(ty, rows)?),
            _ => build(ty, vec![self.buffer()?], Vec::new()),
        }
    }

    fn fields(&mut self, of: &DataType, rows: usize) -> Result<Vec<ArrayData>> {
        let DataType::Struct(fields) = of else { return Ok(Vec::new()) };
        fields.iter().map(|field| self.data(field.data_type(), rows)).collect()
    }
}
