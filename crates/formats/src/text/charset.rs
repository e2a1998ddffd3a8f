//! `serialization.encoding`: text in another encoding than UTF-8.

use std::io::Read;

use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use skep_error::{Error, Result};

use crate::FormatSpec;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Charset(&'static Encoding);

impl Charset {
    /// `None` for UTF-8, whose bytes are taken as they are.
    pub fn of(spec: &FormatSpec) -> Result<Option<Self>> {
        // A SerDe in Java sees to it itself.
        let Some(name) = spec.property("serialization.encoding").filter(|_| spec.java.is_none()) else {
            return Ok(None);
        };
        let label = name.trim().to_ascii_lowercase();
        // Java's names that are not the web's, or mean something else there.
        let label = match label.as_str() {
            "utf-16" | "utf16" | "utf_16" => "utf-16be",
            "cp932" => "shift_jis",
            "cp936" | "ms936" => "gbk",
            "cp949" | "ms949" => "euc-kr",
            "cp950" | "ms950" => "big5",
            "macroman" => "macintosh",
            label => label,
        };
        let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        let encoding = find(label).or_else(|| find(&label.replace('_', "-")));
        let encoding = encoding.ok_or_else(|| Error::unsupported(format_args!("The serialization.encoding {name}")))?;
        Ok((encoding != UTF_8).then_some(Self(encoding)))
    }

    /// The text as UTF-8, without a byte-order mark. If there is one, it decides the encoding.
    pub(super) fn reader(charset: Option<Self>, source: impl Read + Send + 'static) -> Box<dyn Read + Send> {
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(charset.map(|charset| charset.0)).utf8_passthru(charset.is_none());
        Box::new(builder.bom_override(true).strip_bom(true).build(source))
    }

    pub(super) fn is_utf16(self) -> bool {
        [UTF_16BE, UTF_16LE].contains(&self.0)
    }

    pub fn decode(self, text: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(self.0.decode_without_bom_handling(text).0.as_bytes());
    }

    /// As in Java, a character that the encoding lacks becomes `?`.
    pub fn encode(self, utf8: &[u8], out: &mut Vec<u8>) {
        let text = String::from_utf8_lossy(utf8);
        if self.is_utf16() {
            let bytes = if self.0 == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
            return out.extend(text.encode_utf16().flat_map(bytes));
        }
        let (mut encoder, mut rest) = (self.0.new_encoder(), &*text);
        loop {
            out.reserve(rest.len() + 16);
            let (result, read) = encoder.encode_from_utf8_to_vec_without_replacement(rest, out, true);
            rest = &rest[read..];
            match result {
                EncoderResult::InputEmpty => return,
                EncoderResult::OutputFull => {}
                EncoderResult::Unmappable(_) => out.push(b'?'),
            }
        }
    }
}
