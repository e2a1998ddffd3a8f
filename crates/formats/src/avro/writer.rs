//! Writes a file's header, and its rows in blocks.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::{RecordBatch, new_null_array};
use skep_error::{Error, Result};

use super::compression::Compression;
use super::encode::Encoder;
use super::wire::{put_long, put_string};
use super::{CODEC, MAGIC, SCHEMA, Table, WRITER_PROLEPTIC};
use crate::clock::{Clock, WRITER_LEGACY_ZONES, WRITER_ZONE};
use crate::container::Output;
use crate::{FileWriter, write_failed};

const BLOCK_BYTES: usize = 64_000;

pub(super) struct Writer {
    table: Arc<Table>,
    encoder: Encoder,
    compression: Compression,
    deflate_level: flate2::Compression,
    rows: usize,
    block: Vec<u8>,
    output: Output,
}

impl Writer {
    pub fn new(table: Arc<Table>, sink: Box<dyn Write + Send>) -> Result<Self> {
        let spec = &table.spec;
        let codec = match spec.flag("hive.exec.compress.output", false) {
            true => spec.property("avro.output.codec").unwrap_or("deflate"),
            false => "null",
        };
        let level = spec.property("avro.mapred.deflate.level").and_then(|level| level.parse().ok());
        let proleptic = spec.flag("hive.avro.proleptic.gregorian", true);
        // Hive 2 does not read the note of the zone, and takes it to be its own.
        let is_legacy = spec.release() == skep_types::Release::Hive2;
        let zone = if is_legacy { spec.zone } else { chrono_tz::UTC };
        let notes = [
            (SCHEMA, table.schema.as_str()),
            (CODEC, codec),
            (WRITER_ZONE, zone.name()),
            (WRITER_PROLEPTIC, if proleptic { "true" } else { "false" }),
            (WRITER_LEGACY_ZONES, if is_legacy { "true" } else { "false" }),
        ];
        let mut output = Output::new(sink);
        output.buffer.extend(MAGIC);
        put_long(notes.len() as i64, &mut output.buffer);
        notes
            .iter()
            .flat_map(|(key, value)| [key, value])
            .for_each(|text| put_string(text.as_bytes(), &mut output.buffer));
        put_long(0, &mut output.buffer);
        output.put_marker();
        Ok(Self {
            encoder: Encoder { hybrid: !proleptic, clock: Clock::new(zone.into(), is_legacy) },
            compression: Compression::named(codec).map_err(write_failed)?,
            deflate_level: level.filter(|level| *level <= 9).map(flate2::Compression::new).unwrap_or_default(),
            rows: 0,
            block: Vec::new(),
            output,
            table,
        })
    }

    fn end_block(&mut self) -> io::Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let mut compressed = Vec::new();
        self.compression.compress(&self.block, self.deflate_level, &mut compressed)?;
        put_long(std::mem::take(&mut self.rows) as i64, &mut self.output.buffer);
        put_string(&compressed, &mut self.output.buffer);
        self.output.put_marker();
        self.block.clear();
        self.output.drain_if_full()
    }
}

impl FileWriter for Writer {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let table = self.table.clone();
        let spec = &table.spec;
        crate::check_layout(batch, &spec.columns)?;
        let arrays = table.fields.iter().enumerate().map(|(position, field)| {
            let ty = &field.schema.ty;
            match table.positions.iter().position(|at| *at == Some(position)) {
                Some(column) => skep_types::cast(batch.column(column), &spec.columns[column].ty, ty, spec.zone),
                None => Ok(new_null_array(&ty.to_arrow(), batch.num_rows())),
            }
        });
        let arrays = arrays.collect::<Result<Vec<_>, Error>>()?;
        let encode = self.encoder.record(&arrays, &table.fields);
        for row in 0..batch.num_rows() {
            encode(row, &mut self.block).map_err(write_failed)?;
            self.rows += 1;
            if self.block.len() >= BLOCK_BYTES {
                self.end_block().map_err(write_failed)?;
            }
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.block.capacity() + self.output.buffer.capacity()
    }

    fn flush(&mut self) -> Result<()> {
        self.end_block().map_err(write_failed)?;
        self.block = Vec::new();
        self.output.flush()
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()
    }
}
