//! Reads and checks a file's footer, and presents its schema as the decoders should see it.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};

use super::damage::invalid;
use super::members::Members;
use super::time::INT96_BYTES;
use crate::ReadAt;
use crate::source::remembered;

const MAGIC: [u8; 4] = *b"PAR1";
/// The footer's length, then the magic word.
const TAIL_BYTES: u64 = 8;

pub(super) struct Footer {
    /// The schema as it was written.
    pub stored: SchemaDescPtr,
    /// Decodes every byte array to `BinaryView`, and INT96 to `FixedSizeBinary`.
    pub decoding: ArrowReaderMetadata,
    pub members: Members,
}

impl Footer {
    pub fn read(file: &dyn ReadAt, size: u64) -> Result<Arc<Self>> {
        remembered(file, || Self::parse(file, size))
    }

    fn parse(file: &dyn ReadAt, size: u64) -> Result<Self> {
        let bytes = footer_bytes(file, size)?;
        let stored = ParquetMetaDataReader::decode_schema(&bytes)?;
        let raw = Arc::new(SchemaDescriptor::new(as_raw_bytes(&stored.root_schema_ptr())?));
        let fields: Vec<_> = parquet_to_arrow_schema(&raw, None)?.fields().iter().map(with_views).collect();

        let options = ParquetMetaDataOptions::new()
            .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_schema(raw);
        let metadata = ParquetMetaDataReader::decode_metadata_with_options(&bytes, Some(&options))?;
        check_extents(&metadata, size)?;
        let schema = Schema::new(fields);
        let members = Members::of(schema.fields());
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        Ok(Self { stored, members, decoding: ArrowReaderMetadata::try_new(Arc::new(metadata), options)? })
    }

    pub fn metadata(&self) -> &ParquetMetaData {
        self.decoding.metadata()
    }
}

pub(super) fn count_rows(file: &dyn ReadAt, size: u64) -> Result<u64> {
    Ok(Footer::read(file, size)?.metadata().file_metadata().num_rows().try_into()?)
}

fn footer_bytes(file: &dyn ReadAt, size: u64) -> Result<Vec<u8>> {
    let read = |offset| {
        let mut word = [0; 4];
        file.read_exact_at(&mut word, offset).map(|()| word)
    };
    let not_parquet = || invalid("the table is stored as Parquet, but this is not a Parquet file");
    let end = size.checked_sub(TAIL_BYTES).ok_or_else(not_parquet)?;
    match read(end + 4)? {
        MAGIC => {}
        [b'P', b'A', b'R', b'E'] => return Err(invalid("encrypted Parquet files are not supported")),
        _ if read(0)? == MAGIC => return Err(invalid("the Parquet file has no footer, so it was probably cut short")),
        _ => return Err(not_parquet()),
    }
    let length = u32::from_le_bytes(read(end)?);
    let start = end.checked_sub(length.into()).ok_or_else(|| invalid("the Parquet footer is longer than the file"))?;
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(bytes)
}

/// A row group that started outside the file would belong to no byte range, and go missing without an error.
fn check_extents(metadata: &ParquetMetaData, size: u64) -> Result<()> {
    let mut rows = 0_i128;
    for group in metadata.row_groups().iter().filter(|group| group.num_rows() != 0) {
        let within_file = group.columns().iter().all(|chunk| {
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            start >= 0 && chunk.compressed_size() > 0 && start as u64 + chunk.compressed_size() as u64 <= size
        });
        if group.num_rows() < 0 || !within_file {
            return Err(invalid("the Parquet footer describes a row group that is not in the file"));
        }
        rows += i128::from(group.num_rows());
    }
    match rows == i128::from(metadata.file_metadata().num_rows()) {
        true => Ok(()),
        false => Err(invalid("the Parquet footer's row counts do not add up")),
    }
}

/// The same tree, with INT96 as fixed bytes and text without its annotation. Small unsigned integers take all of their
/// 32 bits, since the decoders would wrap a value that is wider than its writer declared.
fn as_raw_bytes(node: &TypePtr) -> Result<TypePtr> {
    map_leaves(node, &|leaf| {
        let info = leaf.get_basic_info();
        let is_text = matches!(info.logical_type_ref(), Some(LogicalType::String | LogicalType::Json))
            || matches!(info.converted_type(), ConvertedType::UTF8 | ConvertedType::JSON);
        match leaf.get_physical_type() {
            Physical::BYTE_ARRAY if is_text => {
                let bytes = Type::primitive_type_builder(leaf.name(), Physical::BYTE_ARRAY);
                bytes.with_repetition(info.repetition()).build().map(Arc::new)
            }
            Physical::INT32 if matches!(info.converted_type(), ConvertedType::UINT_8 | ConvertedType::UINT_16) => {
                let wide = Type::primitive_type_builder(leaf.name(), Physical::INT32);
                wide.with_converted_type(ConvertedType::UINT_32)
                    .with_repetition(info.repetition())
                    .build()
                    .map(Arc::new)
            }
            _ => int96_as_bytes(leaf),
        }
    })
}

pub(super) fn int96_as_bytes(leaf: &TypePtr) -> Result<TypePtr> {
    if leaf.get_physical_type() != Physical::INT96 {
        return Ok(leaf.clone());
    }
    let bytes = Type::primitive_type_builder(leaf.name(), Physical::FIXED_LEN_BYTE_ARRAY);
    bytes.with_length(INT96_BYTES as i32).with_repetition(leaf.get_basic_info().repetition()).build().map(Arc::new)
}

pub(super) fn map_leaves(node: &TypePtr, map: &dyn Fn(&TypePtr) -> Result<TypePtr>) -> Result<TypePtr> {
    match node.as_ref() {
        Type::PrimitiveType { .. } => map(node),
        Type::GroupType { basic_info, fields } => {
            let fields = fields.iter().map(|field| map_leaves(field, map)).collect::<Result<_>>()?;
            Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }))
        }
    }
}

fn with_views(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Binary => DataType::BinaryView,
        DataType::List(element) => DataType::List(with_views(element)),
        DataType::Map(entries, sorted) => DataType::Map(with_views(entries), *sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(with_views).collect()),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
