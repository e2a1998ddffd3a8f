//! The pages of one column of one row group. The `parquet` crate finds them, and expands all but those in Snappy, for
//! which ours is the quicker decoder.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use skep_bytes::{Scratch, snappy};

use crate::parquet::damage::invalid;
use crate::parquet::reader::FileBytes;

pub(in crate::parquet) struct Pages {
    source: SerializedPageReader<FileBytes>,
    /// If so, `source` takes the pages to be uncompressed.
    is_snappy: bool,
    is_optional: bool,
}

impl Pages {
    pub fn new(file: &FileBytes, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        let is_snappy = chunk.compression() == Compression::SNAPPY;
        let as_stored = || chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build();
        let as_stored = is_snappy.then(as_stored).transpose()?;
        let source =
            SerializedPageReader::new(Arc::new(file.clone()), as_stored.as_ref().unwrap_or(chunk), rows, None)?;
        Ok(Self { source, is_snappy, is_optional: chunk.column_descr().max_def_level() > 0 })
    }

    pub fn peek(&mut self) -> Result<Option<PageMetadata>> {
        self.source.peek_next_page()
    }

    pub fn skip(&mut self) -> Result<()> {
        self.source.skip_next_page()
    }

    /// A page of plain values of one `width` may be cut short after `most_rows`.
    pub fn read(&mut self, most_rows: usize, width: Option<usize>) -> Result<Option<Page>> {
        let mut page = self.source.get_next_page()?;
        match page.as_mut().filter(|_| self.is_snappy) {
            Some(Page::DataPage { buf, num_values, encoding: Encoding::PLAIN, .. })
                if width.is_some() && most_rows < *num_values as usize =>
            {
                *num_values = most_rows as u32;
                *buf = expanded_start(buf, self.is_optional, most_rows * width.unwrap_or(0))?;
            }
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => *buf = expanded(buf, 0)?,
            Some(Page::DataPageV2 { buf, is_compressed: true, rep_levels_byte_len, def_levels_byte_len, .. }) => {
                *buf = expanded(buf, *rep_levels_byte_len as usize + *def_levels_byte_len as usize)?;
            }
            _ => {}
        }
        Ok(page)
    }
}

/// The levels of a page of version 1, which start with their length, and so many bytes of its values.
fn expanded_start(page: &[u8], has_levels: bool, values: usize) -> Result<Bytes> {
    let mut bytes = Scratch::new(snappy::expanded_len(page)?);
    snappy::expand_start(page, &mut bytes, size_of::<u32>())?;
    let levels =
        bytes.first_chunk().filter(|_| has_levels).map_or(0, |word| word.len() + u32::from_le_bytes(*word) as usize);
    let filled = snappy::expand_start(page, &mut bytes, levels + values)?;
    Ok(Bytes::from_owner(bytes).slice(..filled))
}

/// The first `plain` bytes are not compressed. A page that has no values may have no others.
fn expanded(page: &Bytes, plain: usize) -> Result<Bytes> {
    let (levels, block) = page.split_at_checked(plain).ok_or_else(|| invalid("a Parquet page's header is damaged"))?;
    if block.is_empty() {
        return Ok(page.clone());
    }
    let mut bytes = Scratch::new(plain + snappy::expanded_len(block)?);
    bytes[..plain].copy_from_slice(levels);
    snappy::expand(block, &mut bytes[plain..])?;
    Ok(Bytes::from_owner(bytes))
}
