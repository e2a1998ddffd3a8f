//! Writes Parquet files that Hive reads back.
//!
//! What a [`FlatEncoder`] does not take, the `parquet` crate encodes, under a schema in which each INT96 is twelve fixed
//! bytes. Those chunks are relabelled as they go into the file, whose own schema says INT96.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, FixedSizeBinaryArray, ListArray, MapArray, RecordBatch, StructArray, new_empty_array,
};
use arrow::datatypes::{Date32Type, Decimal128Type, Field, Int64Type, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use skep_error::{Error, Result};
use skep_types::{HiveType, calendar};

use super::damage::bare_message;
use super::encode::FlatEncoder;
use super::footer::{int96_as_bytes, map_leaves};
use super::schema;
use super::time::{self, Encoding, INT96_BYTES, WRITER_INT96_PROLEPTIC, WRITER_PROLEPTIC};
use crate::clock::{WRITER_LEGACY_ZONES, WRITER_ZONE};
use crate::losses::Losses;
use crate::{FileWriter, FormatSpec};

type ParquetResult<T> = parquet::errors::Result<T>;

const DEFAULT_GROUP_BYTES: u64 = 128 << 20;
/// Row groups are what cores share out and what statistics skip, so narrow tables must have several too.
const MAX_GROUP_ROWS: usize = 1 << 19;
/// The crate hands over a few kilobytes at a time.
const SINK_BYTES: usize = 256 << 10;

pub(super) struct Writer {
    spec: Arc<FormatSpec>,
    times: Encoding,
    group_bytes: usize,
    file: SerializedFileWriter<BufWriter<Box<dyn Write + Send>>>,
    factory: ArrowRowGroupWriterFactory,
    /// One for each leaf column, or none between row groups.
    encoders: Vec<Encoder>,
    group_rows: usize,
    is_exact: bool,
}

enum Encoder {
    Flat(Box<FlatEncoder>),
    General(Box<ArrowColumnWriter>),
}

impl Encoder {
    fn bytes(&self, of_general: fn(&ArrowColumnWriter) -> usize) -> usize {
        match self {
            Self::Flat(flat) => flat.bytes(),
            Self::General(general) => of_general(general),
        }
    }
}

impl Writer {
    pub fn new(spec: Arc<FormatSpec>, sink: Box<dyn Write + Send>) -> Result<Self> {
        let times = Encoding::of(&spec)?;
        let message = schema::message(&spec.columns, times.unit)?;
        let group_bytes = spec.count("parquet.block.size")?.unwrap_or(DEFAULT_GROUP_BYTES) as usize;
        let properties = Arc::new(properties(&spec, &SchemaDescriptor::new(message.clone()), times)?);

        let open = || {
            let fields = spec.columns.iter().map(|column| {
                let empty = new_empty_array(&column.ty.to_arrow());
                Ok(field_of(&column.name, &storable(&empty, &column.ty, times)?))
            });
            let layout = Arc::new(Schema::new(fields.collect::<ParquetResult<Vec<_>>>()?));
            let encoding =
                SerializedFileWriter::new(io::sink(), map_leaves(&message, &int96_as_bytes)?, properties.clone())?;
            let factory = ArrowRowGroupWriterFactory::new(&encoding, layout);
            let sink = BufWriter::with_capacity(SINK_BYTES, sink);
            ParquetResult::Ok((SerializedFileWriter::new(sink, message, properties)?, factory))
        };
        let (file, factory) = open().map_err(write_failed)?;
        Ok(Self { spec, times, group_bytes, file, factory, encoders: Vec::new(), group_rows: 0, is_exact: true })
    }

    fn start_group(&mut self) -> ParquetResult<()> {
        let flat = |leaf| FlatEncoder::new(leaf, self.file.properties()).map(|flat| Encoder::Flat(flat.into()));
        let flat: Vec<_> = self.file.schema_descr().columns().iter().map(flat).collect();
        self.encoders = if flat.iter().all(Option::is_some) {
            flat.into_iter().flatten().collect()
        } else {
            let general = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
            flat.into_iter()
                .zip(general)
                .map(|(flat, own)| flat.unwrap_or_else(|| Encoder::General(own.into())))
                .collect()
        };
        Ok(())
    }

    fn encode(&mut self, batch: &RecordBatch) -> ParquetResult<()> {
        if self.group_rows == 0 {
            self.start_group()?;
        }
        let mut encoders = self.encoders.iter_mut().peekable();
        for (array, column) in batch.columns().iter().zip(&self.spec.columns) {
            let array = storable(array, &column.ty, self.times)?;
            if let Some(Encoder::Flat(flat)) = encoders.next_if(|encoder| matches!(encoder, Encoder::Flat(_))) {
                flat.write(&array)?;
                continue;
            }
            for (leaf, encoder) in compute_leaves(&field_of(&column.name, &array), &array)?.iter().zip(&mut encoders) {
                if let Encoder::General(general) = encoder {
                    general.write(leaf)?;
                }
            }
        }
        self.group_rows += batch.num_rows();
        let bytes: usize =
            self.encoders.iter().map(|own| own.bytes(ArrowColumnWriter::get_estimated_total_bytes)).sum();
        if bytes >= self.group_bytes || self.group_rows >= MAX_GROUP_ROWS { self.end_group() } else { Ok(()) }
    }

    fn end_group(&mut self) -> ParquetResult<()> {
        if std::mem::take(&mut self.group_rows) == 0 {
            return Ok(());
        }
        let leaves = self.file.schema_descr().columns().to_vec();
        let mut group = self.file.next_row_group()?;
        for (encoder, leaf) in self.encoders.drain(..).zip(leaves) {
            let mut chunk = match encoder {
                Encoder::Flat(flat) => {
                    flat.finish(&mut group)?;
                    continue;
                }
                Encoder::General(general) => general.close()?,
            };
            if leaf.physical_type() == Physical::INT96 {
                chunk.close_mut().metadata = relabelled(&chunk.close().metadata, leaf)?;
            }
            chunk.append_to_row_group(&mut group)?;
        }
        group.close().map(drop)
    }
}

impl FileWriter for Writer {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        crate::check_layout(batch, &self.spec.columns)?;
        let losses =
            Losses { hybrid_dates: self.times.hybrid_dates, changes_timestamp: |nanos| self.times.changes(nanos) };
        self.is_exact = self.is_exact && !losses.touch(batch.columns(), &self.spec.columns);
        self.encode(batch).map_err(write_failed)
    }

    fn is_exact(&self) -> bool {
        self.is_exact
    }

    fn buffered_bytes(&self) -> usize {
        self.encoders.iter().map(|encoder| encoder.bytes(ArrowColumnWriter::memory_size)).sum()
    }

    fn flush(&mut self) -> Result<()> {
        self.end_group().map_err(write_failed)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()?;
        self.file.into_inner().map_err(write_failed)?.flush().map_err(write_failed)
    }
}

fn write_failed(cause: impl std::fmt::Display) -> Error {
    crate::write_failed(bare_message(cause))
}

fn properties(spec: &FormatSpec, schema: &SchemaDescriptor, times: Encoding) -> Result<WriterProperties> {
    let compression = match spec.property("parquet.compression").unwrap_or("snappy").to_ascii_lowercase().as_str() {
        "uncompressed" | "none" => Compression::UNCOMPRESSED,
        "snappy" => Compression::SNAPPY,
        "gzip" => Compression::GZIP(Default::default()),
        "zstd" => Compression::ZSTD(Default::default()),
        "lz4" => Compression::LZ4,
        "lz4_raw" => Compression::LZ4_RAW,
        "brotli" => Compression::BROTLI(Default::default()),
        other => return Err(Error::unsupported(format_args!("Writing with parquet.compression={other}"))),
    };
    // Timestamps are written as they read, with no shift: from a zone with summer time, an hour a year would be lost.
    let proleptic = if times.hybrid_dates { "false" } else { "true" };
    let notes = [(WRITER_ZONE, "UTC"), (WRITER_LEGACY_ZONES, "false"), (WRITER_PROLEPTIC, proleptic)];
    let notes = notes.into_iter().chain((!times.hybrid_int96).then_some((WRITER_INT96_PROLEPTIC, "true")));
    let mut properties = WriterProperties::builder()
        .set_compression(compression)
        .set_dictionary_enabled(spec.flag("parquet.enable.dictionary", true))
        .set_key_value_metadata(Some(notes.map(|(key, value)| KeyValue::new(key.into(), value.to_owned())).collect()));
    if let Some(bytes) = spec.count("parquet.page.size")? {
        properties = properties.set_data_page_size_limit(bytes.max(1) as usize);
    }
    if let Some(bytes) = spec.count("parquet.dictionary.page.size")? {
        properties = properties.set_dictionary_page_size_limit(bytes.max(1) as usize);
    }
    for leaf in schema.columns().iter().filter(|leaf| leaf.physical_type() == Physical::INT96) {
        properties = properties.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
    }
    Ok(properties.build())
}

fn relabelled(chunk: &ColumnChunkMetaData, leaf: ColumnDescPtr) -> ParquetResult<ColumnChunkMetaData> {
    ColumnChunkMetaData::builder(leaf)
        .set_compression_codec(chunk.compression_codec())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_num_values(chunk.num_values())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset())
        .build()
}

fn field_of(name: &str, array: &ArrayRef) -> Field {
    Field::new(name, array.data_type().clone(), true)
}

/// The array as the encoders take it: timestamps as twelve bytes or eight, and dates in the file's calendar.
fn storable(array: &ArrayRef, ty: &HiveType, times: Encoding) -> ParquetResult<ArrayRef> {
    let nulls = array.nulls().cloned();
    Ok(match ty {
        HiveType::Timestamp => {
            if let Some(unit) = times.unit {
                let nanos = array.as_primitive::<Decimal128Type>();
                return Ok(Arc::new(nanos.unary_opt::<_, Int64Type>(|nanos| time::to_int64(nanos, unit))));
            }
            let nanos = array.as_primitive::<Decimal128Type>().values();
            let bytes: Vec<_> = nanos.iter().map(|nanos| time::to_int96(*nanos, times.hybrid_int96)).collect();
            Arc::new(FixedSizeBinaryArray::try_new(INT96_BYTES as i32, bytes.into_flattened().into(), nulls)?)
        }
        HiveType::Date if times.hybrid_dates => {
            Arc::new(array.as_primitive::<Date32Type>().unary::<_, Date32Type>(calendar::to_hybrid))
        }
        HiveType::Array(element) => {
            let list = array.as_list();
            let values = storable(list.values(), element, times)?;
            Arc::new(ListArray::try_new(field_of("element", &values).into(), list.offsets().clone(), values, nulls)?)
        }
        HiveType::Map(key, value) => {
            let map = array.as_map();
            let (keys, values) = (storable(map.keys(), key, times)?, storable(map.values(), value, times)?);
            let fields = vec![field_of("key", &keys).with_nullable(false), field_of("value", &values)];
            let entries = StructArray::try_new(fields.into(), vec![keys, values], None)?;
            let field = Field::new("key_value", entries.data_type().clone(), false);
            Arc::new(MapArray::try_new(field.into(), map.offsets().clone(), entries, nulls, false)?)
        }
        HiveType::Struct(members) => {
            let arrays = array.as_struct().columns().iter().zip(members);
            let arrays = arrays.map(|(array, member)| storable(array, &member.ty, times));
            let arrays = arrays.collect::<ParquetResult<Vec<_>>>()?;
            let fields = members.iter().zip(&arrays).map(|(member, array)| field_of(&member.name, array)).collect();
            Arc::new(StructArray::try_new_with_length(fields, arrays, nulls, array.len())?)
        }
        _ => array.clone(),
    })
}
