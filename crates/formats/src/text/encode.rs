//! Writes rows as delimited text, byte for byte as Hive does.
//!
//! There is no quoting. Without an escape character, a separator inside a value is written as it is, and the row will
//! not read back.

use arrow::array::RecordBatch;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use skep_error::Result;
use skep_types::{Column, Release};

use super::dialect::Dialect;
use super::strings::BASE64;
use super::walker::{Shape, Walker};
use crate::serde::RecordBuffer;

pub(crate) fn encode(
    batch: &RecordBatch,
    columns: &[Column],
    separator: &[u8],
    dialect: &Dialect,
    out: &mut RecordBuffer,
) -> Result<()> {
    let columns = Walker::each(batch.columns(), columns.iter().map(|column| &column.ty), dialect.zone)?;
    let style = Style::new(dialect);
    for row in 0..batch.num_rows() {
        out.push(|out| {
            for (position, column) in columns.iter().enumerate() {
                match separator {
                    _ if position == 0 => {}
                    [byte] => out.push(*byte),
                    bytes => out.extend_from_slice(bytes),
                }
                style.value(column, row, 1, out);
            }
        });
    }
    Ok(())
}

pub(super) struct Style<'a> {
    dialect: &'a Dialect,
    null: &'a [u8],
    needs_escape: [bool; 256],
}

impl<'a> Style<'a> {
    pub fn new(dialect: &'a Dialect) -> Self {
        let mut needs_escape = [false; 256];
        let line_ends = b"\n\r".iter().filter(|_| dialect.escape_line_ends);
        for &byte in dialect.separators.iter().chain(&dialect.escape).chain(line_ends) {
            needs_escape[usize::from(byte)] = true;
        }
        Self { dialect, null: dialect.null.as_deref().unwrap_or_default(), needs_escape }
    }

    pub fn value(&self, walker: &Walker, row: usize, level: usize, out: &mut Vec<u8>) {
        if walker.is_null(row) {
            return out.extend_from_slice(self.null);
        }
        let start = out.len();
        let items = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match &walker.shape {
            Shape::Plain(printer) => printer.write(row, out),
            Shape::Text(printer) => {
                printer.write(row, out);
                if let Some(escape) = self.dialect.escape {
                    self.escape_from(start, escape, out);
                }
            }
            Shape::Binary(values) if self.dialect.release < Release::Hive4 => {
                out.extend_from_slice(BASE64_STANDARD.encode(values.value(row)).as_bytes());
            }
            Shape::Binary(values) => out.extend_from_slice(BASE64.encode(values.value(row)).as_bytes()),
            Shape::Array(offsets, elements) => {
                self.join(items(offsets), level, out, |item, out| self.value(elements, item, level + 1, out));
            }
            Shape::Map(offsets, entries) => {
                self.join(items(offsets), level, out, |item, out| self.members(entries, item, level + 1, out));
            }
            Shape::Struct(members) => self.members(members, row, level, out),
            Shape::Union(tags, alternatives) => {
                let tag = tags.value(row);
                out.extend_from_slice(tag.to_string().as_bytes());
                out.push(self.dialect.separators[level]);
                match alternatives.get(tag as usize) {
                    Some(alternative) => self.value(alternative, row, level + 1, out),
                    None => out.extend_from_slice(self.null),
                }
            }
        }
    }

    /// The fields of a struct, or a key and its value.
    fn members(&self, members: &[Walker], row: usize, level: usize, out: &mut Vec<u8>) {
        self.join(members.iter(), level, out, |member, out| self.value(member, row, level + 1, out));
    }

    fn join<T>(
        &self,
        items: impl Iterator<Item = T>,
        level: usize,
        out: &mut Vec<u8>,
        write: impl Fn(T, &mut Vec<u8>),
    ) {
        for (position, item) in items.enumerate() {
            if position > 0 {
                out.push(self.dialect.separators[level]);
            }
            write(item, out);
        }
    }

    /// Escapes the value that `out` ends with. Most have nothing to escape, and stay where they are.
    fn escape_from(&self, start: usize, escape: u8, out: &mut Vec<u8>) {
        let Some(first) = out[start..].iter().position(|&byte| self.needs_escape[usize::from(byte)]) else { return };
        for byte in out.split_off(start + first) {
            match byte {
                _ if !self.needs_escape[usize::from(byte)] => out.push(byte),
                b'\n' => out.extend([escape, b'n']),
                b'\r' => out.extend([escape, b'r']),
                _ => out.extend([escape, byte]),
            }
        }
    }
}
