//! THBaseService, which version 2 of HBase's Thrift gateway speaks. Fields that skep has no use for are left out.

use std::io::Result;
use std::ops::Range;

use crate::{Field, Reader, Type, Value, enums, structs};

enums! {
    ServerType { ONE = 1, TWO = 2 }
    Durability { SKIP_WAL = 1 }
}

structs! {
    TableName { 1 namespace: Option<Vec<u8>>, 2 qualifier: Vec<u8> }
    Family { 1 name: Vec<u8> }
    TableDescriptor { 1 name: TableName, 2 families: Option<Vec<Family>> }
    Region { 3 start: Option<Vec<u8>> }
    RegionLocation { 2 region: Region }
    /// Without a qualifier, the whole family.
    Column { 1 family: Vec<u8>, 2 qualifier: Option<Vec<u8>> }
    Get { 1 row: Vec<u8>, 2 columns: Option<Vec<Column>>, 6 filter: Option<String> }
    Scan {
        1 start: Vec<u8>, 2 stop: Option<Vec<u8>>, 3 columns: Option<Vec<Column>>, 4 caching: Option<i32>,
        7 filter: Option<String>, 11 reversed: Option<bool>, 12 cache_blocks: bool, 15 limit: Option<i32>,
    }
}

/// A list of results, with each part as its place in `bytes`. Those of gets that found no row are left out.
#[derive(Default)]
pub struct Rows {
    pub bytes: Vec<u8>,
    pub rows: Vec<Row>,
    /// Those of one row are in the order of their families and qualifiers.
    pub cells: Vec<Cell>,
}

pub struct Row {
    pub key: Range<usize>,
    /// Its place in [`Rows::cells`].
    pub cells: Range<usize>,
}

#[derive(Default)]
pub struct Cell {
    pub family: Range<usize>,
    pub qualifier: Range<usize>,
    pub value: Range<usize>,
    /// In milliseconds.
    pub timestamp: i64,
}

impl Value for Rows {
    const TYPE: Type = Type::LIST;

    fn read(input: &mut Reader) -> Result<Self> {
        let (all, mut found) = (input.0, Self::default());
        let place = |input: &mut Reader| -> Result<Range<usize>> {
            let length = input.length()?;
            let start = all.len() - input.0.len();
            input.take(length).map(|_| start..start + length)
        };
        for _ in 0..input.collection(&[Type::STRUCT])? {
            let (mut key, first) = (0..0, found.cells.len());
            while let Some(field) = input.next_field()? {
                match field {
                    (1, Type::STRING) => key = place(input)?,
                    (2, Type::LIST) => {
                        for _ in 0..input.collection(&[Type::STRUCT])? {
                            found.cells.push(read_cell(input, place)?);
                        }
                    }
                    (_, ty) => pass_over(input, ty)?,
                }
            }
            if found.cells.len() > first {
                found.rows.push(Row { key, cells: first..found.cells.len() });
            }
        }
        found.bytes = all[..all.len() - input.0.len()].to_vec();
        Ok(found)
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.bytes);
    }
}

fn read_cell(input: &mut Reader, place: impl Fn(&mut Reader) -> Result<Range<usize>>) -> Result<Cell> {
    let mut cell = Cell::default();
    while let Some(field) = input.next_field()? {
        match field {
            (1, Type::STRING) => cell.family = place(input)?,
            (2, Type::STRING) => cell.qualifier = place(input)?,
            (3, Type::STRING) => cell.value = place(input)?,
            (4, Type::I64) => cell.timestamp = i64::read(input)?,
            (_, ty) => pass_over(input, ty)?,
        }
    }
    Ok(cell)
}

/// Every cell and row has fields of one byte, and measuring a value allocates.
fn pass_over(input: &mut Reader, ty: Type) -> Result<()> {
    if matches!(ty, Type::BOOL | Type::BYTE) { input.take(1) } else { input.skip(ty) }.map(drop)
}

/// A list of puts, encoded as it grows. Each is a `start`, its cells and an `end`.
#[derive(Default)]
pub struct Puts {
    bytes: Vec<u8>,
    count: i32,
    /// Where the count of the last put's cells goes.
    cells_at: usize,
    cells: i32,
}

impl Puts {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn start(&mut self, key: &[u8]) {
        self.binary(1, |out| out.extend_from_slice(key));
        self.bytes.extend([Type::LIST.0, 0, 2, Type::STRUCT.0]);
        (self.cells_at, self.cells) = (self.bytes.len(), 0);
        self.cells.write(&mut self.bytes);
    }

    /// The functions append the bytes.
    pub fn cell(&mut self, family: &[u8], qualifier: impl FnOnce(&mut Vec<u8>), value: impl FnOnce(&mut Vec<u8>)) {
        self.binary(1, |out| out.extend_from_slice(family));
        self.binary(2, qualifier);
        self.binary(3, value);
        self.bytes.push(Type::STOP.0);
        self.cells += 1;
    }

    /// Gives how many cells the put has.
    pub fn end(&mut self, timestamp: Option<i64>, durability: Option<Durability>) -> i32 {
        self.fill_in(self.cells_at, self.cells);
        timestamp.write_field(3, &mut self.bytes);
        durability.write_field(6, &mut self.bytes);
        self.bytes.push(Type::STOP.0);
        self.count += 1;
        self.cells
    }

    fn binary(&mut self, id: u8, write: impl FnOnce(&mut Vec<u8>)) {
        self.bytes.extend([Type::STRING.0, 0, id, 0, 0, 0, 0]);
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.fill_in(start - size_of::<i32>(), (self.bytes.len() - start) as i32);
    }

    fn fill_in(&mut self, at: usize, number: i32) {
        self.bytes[at..][..size_of::<i32>()].copy_from_slice(&number.to_be_bytes());
    }
}

impl From<Puts> for crate::EncodedList {
    fn from(puts: Puts) -> Self {
        Self { item: Type::STRUCT, count: puts.count as usize, bytes: puts.bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EncodedList;

    /// A put and a result give their key and cells the same numbers.
    #[test]
    fn puts_read_back_as_rows_and_every_truncation_is_an_error() {
        let (mut puts, mut bytes) = (Puts::default(), Vec::new());
        puts.start(b"absent");
        puts.end(None, None);
        puts.start(b"key");
        puts.cell(b"f", |out| out.push(b'q'), |out| out.extend(b"value"));
        puts.end(Some(7), Some(Durability::SKIP_WAL));
        EncodedList::from(puts).write(&mut bytes);

        let Rows { bytes: text, rows, cells } = Rows::read(&mut Reader(&bytes)).unwrap();
        let ([row], [cell]) = (&rows[..], &cells[..]) else { panic!("one row has a cell") };
        let parts = [&row.key, &cell.family, &cell.qualifier, &cell.value].map(|part| &text[part.clone()]);
        assert_eq!(parts.join(&b' '), b"key f q value");
        assert!((0..bytes.len()).all(|end| Rows::read(&mut Reader(&bytes[..end])).is_err()));
    }
}
