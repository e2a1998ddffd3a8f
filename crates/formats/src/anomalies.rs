//! What a scan made NULL or took for a row where a person might not expect it. None of it fails a query, so it is
//! counted and told afterwards.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use skep_types::Column;

/// How much of a field or a line a message shows.
const EXCERPT_CHARS: usize = 60;

/// The tallies of one scan. Clones share them, and a clean file never touches them.
#[derive(Debug, Clone, Default)]
pub struct Anomalies {
    tallies: Arc<Mutex<BTreeMap<Kind, Tally>>>,
    path: Arc<str>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Kind {
    NotUtf8,
    OtherSeparator,
    Unreadable,
    Unparsable { column: String, ty: String },
    Blank,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Tally {
    count: u64,
    example: String,
    path: Arc<str>,
}

impl Anomalies {
    /// Counts fields that hold something other than a value of the column's type, and were read as NULL.
    pub fn unparsable(&self, column: &Column, count: u64, example: &[u8]) {
        self.add(Kind::Unparsable { column: column.name.clone(), ty: column.ty.to_string() }, count, example);
    }

    /// Counts a record that does not have the table's form, and was read as a row of NULLs.
    pub fn unreadable(&self, record: &[u8]) {
        self.add(Kind::Unreadable, 1, record);
    }

    pub(crate) fn blank_rows(&self, count: usize) {
        self.add(Kind::Blank, count as u64, b"");
    }

    pub(crate) fn not_utf8(&self) {
        self.add(Kind::NotUtf8, 1, b"");
    }

    pub(crate) fn other_separator(&self, separator: u8) {
        self.add(Kind::OtherSeparator, 1, &[separator]);
    }

    /// The same tallies, with this file named as the place of what is added.
    pub(crate) fn in_file(&self, path: &str) -> Self {
        Self { tallies: self.tallies.clone(), path: path.into() }
    }

    /// Takes in another scan of the same table. Both may have met the same rows, so the higher count stands.
    pub fn merge(&self, other: &Self) {
        self.combine(other, u64::max);
    }

    /// Takes in another part of the same scan.
    pub fn add_part(&self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    fn combine(&self, other: &Self, total: fn(u64, u64) -> u64) {
        let others = other.tallies.lock().clone();
        let mut tallies = self.tallies.lock();
        for (kind, other) in others {
            let count = other.count;
            tallies.entry(kind).and_modify(|tally| tally.count = total(tally.count, count)).or_insert(other);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tallies.lock().is_empty()
    }

    /// A sentence for each kind of anomaly.
    pub fn describe(&self, table: &str) -> Vec<String> {
        let describe = |(kind, Tally { count, example, path }): (&Kind, &Tally)| {
            let (s, was, such_as) = if *count == 1 { ("", "was", ":") } else { ("s", "were", ", such as") };
            match kind {
                Kind::NotUtf8 => format!(
                    "{count} file{s} of {table} {was} not in UTF-8{such_as} {path}. \
                     Set serialization.encoding, for example to windows-1252"
                ),
                Kind::OtherSeparator => {
                    format!(
                        "{count} file{s} of {table} {was} not separated as the table says{such_as} {path}, which uses {example}"
                    )
                }
                Kind::Unreadable => format!(
                    "{count} line{s} of {table} did not fit its format and {was} read as NULLs{such_as} {example} in {path}"
                ),
                Kind::Unparsable { column, ty } => format!(
                    "{count} field{s} of {table}.{column} did not parse as {ty} and {was} read as NULL{such_as} \
                     {example} in {path}"
                ),
                Kind::Blank if *count == 1 => format!("1 row of {table} was a blank line, in {path}"),
                Kind::Blank => format!("{count} rows of {table} were blank lines, such as in {path}"),
            }
        };
        self.tallies.lock().iter().map(describe).collect()
    }

    fn add(&self, kind: Kind, count: u64, example: &[u8]) {
        if count > 0 {
            let first = || Tally { count: 0, example: excerpt(example), path: self.path.clone() };
            self.tallies.lock().entry(kind).or_insert_with(first).count += count;
        }
    }
}

impl Serialize for Anomalies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.tallies.lock().iter())
    }
}

impl<'de> Deserialize<'de> for Anomalies {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tallies = Vec::deserialize(deserializer)?.into_iter().collect();
        Ok(Self { tallies: Arc::new(Mutex::new(tallies)), ..Self::default() })
    }
}

/// The start of some bytes of a file, in quotes, and safe to print on one line of a terminal.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    let start = skep_types::text::first_characters(&bytes[..bytes.len().min(4 * EXCERPT_CHARS)], EXCERPT_CHARS);
    let mut shown = String::from("'");
    for character in String::from_utf8_lossy(start).chars() {
        match character.is_control() {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown + if start.len() < bytes.len() { "...'" } else { "'" }
}
