//! Text files: Hadoop's `TextInputFormat`, under any SerDe.
//!
//! [`layout`] decides which bytes belong to a range, and [`lines`] reads them in cache-sized blocks of whole lines. For
//! most SerDes, [`framed`] cuts a block into records and hands them over. `LazySimpleSerDe` has a shorter way, in
//! [`delimited`], of passes that each do one thing:
//!
//! 1. [`marks`] finds every delimiter and line end in the block with SIMD.
//! 2. [`index`] groups those offsets into rows.
//! 3. [`decode`] and [`nested`] parse one column at a time, and only the columns and rows that are asked for.

mod boundary;
mod charset;
mod decode;
mod delimited;
mod dialect;
mod encode;
mod field;
mod framed;
mod grammar;
mod index;
mod layout;
mod lines;
mod marks;
mod nested;
mod reader;
mod sniff;
mod strings;
mod swar;
mod timestamps;
mod walker;
mod writer;

use std::io::{Read, Write};
use std::sync::Arc;

use skep_error::{Error, Result};

pub(crate) use self::charset::Charset;
pub(crate) use self::decode::Parser;
pub(crate) use self::dialect::Dialect;
pub(crate) use self::encode::encode;
pub use self::field::FieldSerDe;
pub(crate) use self::grammar::Grammar;
pub(crate) use self::index::{Fields, ends_in_escape};
use self::layout::Layout;
pub use self::sniff::require_text;
pub(crate) use self::walker::{Shape, Walker};
use crate::classes::TEXT;
use crate::codec::Codec;
use crate::serde::SerDe;
use crate::{Batches, FileWriter, Format, FormatSpec, ReadAt, ReadRequest};

/// How much of a file is read to learn the length of its lines.
const SAMPLE_BYTES: u64 = 64 << 10;
/// A guess at the bytes of a compressed row, for a sample that holds no whole block.
const COMPRESSED_ROW_BYTES: u64 = 25;

pub(crate) struct Text {
    spec: FormatSpec,
    serde: Arc<dyn SerDe>,
    layout: Layout,
    /// Present if the files can be read by the shorter way.
    delimited: Option<Arc<Dialect>>,
}

impl Text {
    pub(crate) fn reads(spec: &FormatSpec) -> bool {
        [TEXT.input_format, "com.hadoop.mapred.DeprecatedLzoTextInputFormat"].contains(&&*spec.input_format)
    }

    /// `None` if the spec names other files, or a SerDe that does not work on records.
    pub(crate) fn open(spec: &FormatSpec) -> Result<Option<Self>> {
        let Some(serde) = Self::reads(spec).then(|| crate::serde::open_for_utf8(spec)).transpose()?.flatten() else {
            return Ok(None);
        };
        let layout = Layout::new(spec, serde.framing())?;
        let is_delimited = spec.serde == TEXT.serde && layout.terminator.is_none();
        let delimited = is_delimited.then(|| Dialect::new(spec).map(Arc::new)).transpose()?;
        Ok(Some(Self { spec: spec.clone(), serde, layout, delimited }))
    }
}

impl Format for Text {
    fn read_nonempty(&self, request: ReadRequest) -> Result<Batches> {
        let lines = self.layout.lines(&request).map_err(|cause| Error::io("read", &request.path, cause))?;
        Ok(match &self.delimited {
            Some(dialect) => reader::batches(lines, delimited::Rows::new(self, dialect, &request)?, &request),
            None => reader::batches(lines, framed::Rows::new(self, &request)?, &request),
        })
    }

    fn splittable(&self, path: &str) -> bool {
        !self.layout.is_stream(path)
    }

    fn gives_offsets(&self, path: &str) -> bool {
        Codec::of_path(path).is_none()
    }

    fn estimate_nonempty(&self, file: &dyn ReadAt, path: &str, size: u64) -> Result<u64> {
        let mut sample = vec![0; size.min(SAMPLE_BYTES) as usize];
        file.read_exact_at(&mut sample, 0).map_err(|cause| Error::io("read", path, cause))?;
        let mut plain = Vec::new();
        let text = Codec::of_path(path).map_or(&sample, |codec| {
            // The sample is cut short, so this fails once it has given all that it can.
            _ = codec.reader(&sample[..]).take(64 * SAMPLE_BYTES).read_to_end(&mut plain);
            &plain
        });
        if text.is_empty() {
            return Ok(size.div_ceil(COMPRESSED_ROW_BYTES));
        }
        let lines = memchr::memchr_iter(b'\n', text).count().max(1) as u64;
        Ok(size.saturating_mul(lines) / sample.len() as u64)
    }

    fn extension(&self) -> Result<&'static str> {
        Ok(Codec::for_output(&self.spec)?.map_or("", Codec::extension))
    }

    fn writer(&self, sink: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        Ok(Box::new(writer::Writer::new(self, sink)?))
    }
}
