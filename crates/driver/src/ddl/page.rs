//! The rows of `DESCRIBE`, laid out to the byte as Hive's command line prints them, since scripts parse them.
//!
//! Hive writes lines of tab-separated cells, each padded to twenty characters, and reads them back as a table of a
//! fixed number of columns. A cell that a line lacks prints as one space. Over a connection that cell is NULL, and the
//! rows that list columns or tables are not padded, while the labelled details still are.

use std::fmt::{Display, Write};

use itertools::Itertools;
use skep_config::Settings;
use skep_metastore::{FieldSchema, Parameters};
use skep_types::Release;

use crate::Output;

const CELL_WIDTH: usize = 20;

pub(super) struct Page {
    text: String,
    is_remote: bool,
    pub release: Release,
}

impl Page {
    pub fn new(settings: &Settings) -> Self {
        Self { text: String::new(), is_remote: settings.is_remote(), release: crate::format::release(settings) }
    }

    /// Adds a row of a list: a [`row`](Self::row) on the command line, and bare cells on one line over a connection.
    pub fn item(&mut self, labels: &[&str], last: &str) {
        match self.is_remote {
            true => self.line(labels.iter().chain([&last]).map(|cell| escape_short(cell)).format("\t")),
            false => self.row(labels, last),
        }
    }

    /// Adds text as it is. It may hold tabs and line breaks.
    pub fn line(&mut self, text: impl Display) {
        let _ = writeln!(self.text, "{text}");
    }

    pub fn heading(&mut self, title: &str) {
        self.line(format_args!("\n# {title}"));
    }

    /// Adds padded cells. Further lines of the last cell go on rows of their own, beneath it.
    pub fn row(&mut self, labels: &[&str], last: &str) {
        let indent: String = labels.iter().map(|label| padded("", label) + "\t").collect();
        self.wrapped(labels.iter().map(|label| padded(label, "") + "\t").collect(), &indent, last);
    }

    pub fn field(&mut self, label: &str, value: impl Display) {
        self.wrapped(padded(label, "") + "\t", &format!("\t{}\t", padded("", label)), &value.to_string());
    }

    pub fn column_header(&mut self) {
        self.text += "# ";
        self.item(&["col_name", "data_type"], "comment");
        if self.release == Release::Hive2 {
            self.line("");
        }
    }

    pub fn columns<'a>(&mut self, columns: impl IntoIterator<Item = &'a FieldSchema>) {
        for column in columns {
            self.item(&[&column.name, &column.ty.to_string()], column.comment.as_deref().unwrap_or_default());
        }
    }

    pub fn parameters(&mut self, title: &str, parameters: &Parameters, escape: fn(&str) -> String) {
        if !parameters.is_empty() {
            self.line(title);
        }
        for (key, value) in parameters {
            self.text.push('\t');
            self.field(key, escape(value));
        }
    }

    fn wrapped(&mut self, start: String, indent: &str, value: &str) {
        let mut lines = value.trim_end_matches(['\n', '\r']).split(['\n', '\r']);
        self.line(start + &padded(lines.next().unwrap_or_default(), ""));
        lines.for_each(|line| self.line(format_args!("{indent}{}", padded(line, ""))));
    }

    pub fn into_output(self, columns: &[&str]) -> Output {
        let blanks = std::iter::repeat_n(" ", if self.is_remote { 0 } else { columns.len() });
        let cells = |line: &str| line.split('\t').chain(blanks.clone()).take(columns.len()).map(String::from).collect();
        Output::text(columns, self.text.split_terminator('\n').map(cells).collect())
    }
}

/// Pads `text` to the width of a cell, or of `above` if that is wider.
fn padded(text: &str, above: &str) -> String {
    format!("{text:width$}", width = above.chars().count().max(CELL_WIDTH))
}

/// Escapes as a Java string literal does, but keeps the characters that have no short escape.
pub(super) fn escape_short(text: &str) -> String {
    escape(text, |_| false)
}

/// [`escape_short`], but line breaks stay, to be laid out as rows.
pub(super) fn escape_within_lines(text: &str) -> String {
    text.split(['\n', '\r']).map(escape_short).collect::<Vec<_>>().join("\n")
}

/// Escapes as a Java string literal does, leaving only printable ASCII.
pub(super) fn escape_all(text: &str) -> String {
    escape(text, |c| !(' '..='\x7f').contains(&c))
}

fn escape(text: &str, as_code: fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => escaped.extend(c.escape_default()),
            '\x08' => escaped += "\\b",
            '\x0c' => escaped += "\\f",
            _ if as_code(c) => push_code(c, &mut escaped),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Writes `\uXXXX`, twice for a character beyond sixteen bits.
pub(super) fn push_code(c: char, out: &mut String) {
    for unit in c.encode_utf16(&mut [0; 2]) {
        let _ = write!(out, "\\u{unit:04X}");
    }
}
