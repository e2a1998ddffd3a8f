//! Writes rows as batches of puts. A NULL has no cell, so it leaves whatever the row had there.

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::datatypes::{Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use async_trait::async_trait;
use skep_error::{Error, Result};
use skep_formats::FieldSerDe;
use skep_thrift::EncodedList;
use skep_thrift::hbase::{Durability, Puts};
use skep_types::HiveType;

use super::gateway::{Connection, Gateway};
use super::mapping::{Encoding, Entries, Mapped, Mapping, Source};
use super::{LONGEST_KEY, NANOS_PER_MILLI};
use crate::RowWriter;

/// By default, a framed gateway hangs up on a call of twice this size.
const BATCH_BYTES: usize = 1 << 20;

/// Appends the value of a row that is not NULL.
type Speller<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;
/// Adds the cells that one column gives a row.
type CellMaker<'a> = Box<dyn Fn(usize, &mut Puts) + 'a>;

pub(super) struct Writer {
    pub mapping: Mapping,
    pub gateway: Gateway,
    /// For all cells, whatever a `:timestamp` column says.
    pub timestamp: Option<i64>,
    pub durability: Option<Durability>,
    /// Made for the first batch, which may be long in coming.
    pub connection: Option<Connection>,
    pub puts: Puts,
}

#[async_trait]
impl RowWriter for Writer {
    async fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let mut row = 0;
        while row < columns[self.mapping.key].len() {
            row = self.fill(columns, row)?;
            if self.puts.size() >= BATCH_BYTES {
                self.send().await?;
            }
        }
        Ok(())
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        if self.puts.is_empty() { Ok(()) } else { self.send().await }
    }
}

impl Writer {
    /// Adds puts from the row `first` on, until the batch is full. Gives the row after the last.
    fn fill(&mut self, columns: &[ArrayRef], first: usize) -> Result<usize> {
        let (mapping, mut key) = (&self.mapping, Vec::new());
        let (mut makers, mut stamps, mut spell_key) = (Vec::new(), None, None);
        for (Mapped { column, source }, array) in mapping.columns.iter().zip(columns) {
            match source {
                Source::Key(encoding) => spell_key = Some(speller(array, &column.ty, *encoding, &mapping.values)?),
                Source::Timestamp => stamps = Some(array),
                Source::Cell { family, qualifier, encoding } => {
                    makers.push(cell(
                        array,
                        family,
                        qualifier,
                        speller(array, &column.ty, *encoding, &mapping.values)?,
                    ));
                }
                Source::Map(entries) => makers.push(cells(array, entries, &mapping.entries)?),
            }
        }
        let (keys, spell_key) = (&columns[mapping.key], spell_key.ok_or_else(|| Error::internal("a row has no key"))?);
        for row in first..keys.len() {
            if keys.is_null(row) {
                return Err(Error::execution("HBase row key cannot be NULL"));
            }
            key.clear();
            spell_key(row, &mut key);
            if !(1..=LONGEST_KEY).contains(&key.len()) {
                return Err(Error::execution(format!(
                    "An HBase row key has 1 to {LONGEST_KEY} bytes, not {}",
                    key.len()
                )));
            }
            self.puts.start(&key);
            makers.iter().for_each(|make| make(row, &mut self.puts));
            let timestamp = self.timestamp.or_else(|| millis(stamps?, row));
            if self.puts.end(timestamp, self.durability) == 0 {
                let message =
                    format!("HBase cannot store the row '{}', which has nothing but its key", key.escape_ascii());
                return Err(Error::execution(message).with_hint("leave out the rows whose other columns are all NULL"));
            }
            if self.puts.size() >= BATCH_BYTES {
                return Ok(row + 1);
            }
        }
        Ok(keys.len())
    }

    async fn send(&mut self) -> Result<()> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            None => self.connection.insert(self.gateway.connect().await?),
        };
        connection.revive().await?;
        let puts = EncodedList::from(std::mem::take(&mut self.puts));
        connection.run("write to", "putMultiple", &[&self.gateway.table(), &puts]).await
    }
}

/// Without one, the region server takes the time of the write.
fn millis(stamps: &ArrayRef, row: usize) -> Option<i64> {
    let millis = match stamps.as_primitive_opt::<Decimal128Type>() {
        Some(nanos) => nanos.value(row).div_euclid(NANOS_PER_MILLI) as i64,
        None => stamps.as_primitive::<Int64Type>().value(row),
    };
    Some(millis).filter(|millis| stamps.is_valid(row) && *millis >= 0)
}

fn cell<'a>(array: &'a ArrayRef, family: &'a [u8], qualifier: &'a [u8], value: Speller<'a>) -> CellMaker<'a> {
    Box::new(move |row, puts| {
        if array.is_valid(row) {
            puts.cell(family, |out| out.extend_from_slice(qualifier), |out| value(row, out));
        }
    })
}

fn cells<'a>(array: &'a ArrayRef, entries: &'a Entries, text: &'a FieldSerDe) -> Result<CellMaker<'a>> {
    let (maps, Entries { family, prefix, hides_prefix, key, value }) = (array.as_map(), entries);
    let (key, value) = (speller(maps.keys(), &key.0, key.1, text)?, speller(maps.values(), &value.0, value.1, text)?);
    let hidden = if *hides_prefix { &prefix[..] } else { &[] };
    Ok(Box::new(move |row, puts| {
        let [first, end] = [row, row + 1].map(|row| maps.value_offsets()[row] as usize);
        for entry in (first..end).filter(|entry| maps.is_valid(row) && maps.values().is_valid(*entry)) {
            let qualifier = |out: &mut Vec<u8>| {
                out.extend_from_slice(hidden);
                key(entry, out);
            };
            puts.cell(family, qualifier, |out| value(entry, out));
        }
    }))
}

fn speller<'a>(array: &'a ArrayRef, ty: &'a HiveType, encoding: Encoding, text: &'a FieldSerDe) -> Result<Speller<'a>> {
    Ok(match ty {
        _ if encoding == Encoding::Text => Box::new(text.encoder(array, ty)?),
        HiveType::Boolean => Box::new(|row, out| out.push(array.as_boolean().value(row).into())),
        HiveType::TinyInt => number::<Int8Type, 1>(array, i8::to_be_bytes),
        HiveType::SmallInt => number::<Int16Type, 2>(array, i16::to_be_bytes),
        HiveType::Int => number::<Int32Type, 4>(array, i32::to_be_bytes),
        HiveType::BigInt => number::<Int64Type, 8>(array, i64::to_be_bytes),
        HiveType::Float => number::<Float32Type, 4>(array, f32::to_be_bytes),
        HiveType::Double => number::<Float64Type, 8>(array, f64::to_be_bytes),
        _ => Box::new(|row, out| out.extend_from_slice(array.as_binary_view().value(row))),
    })
}

fn number<T: ArrowPrimitiveType, const N: usize>(array: &ArrayRef, bytes: fn(T::Native) -> [u8; N]) -> Speller<'_> {
    let numbers = array.as_primitive::<T>();
    Box::new(move |row, out| out.extend_from_slice(&bytes(numbers.value(row))))
}
