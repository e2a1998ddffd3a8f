//! SerDes: what turns the records of a file into rows, and rows into records.
//!
//! The file format decides what a record is, such as a line of text or a value of a SequenceFile. The SerDe decides what
//! is in it. A plan carries only a SerDe's class name and properties, so each process looks the class up for itself.

mod cells;
mod chunk;
mod csv;
mod delimited;
mod java;
mod json;
mod quoting;
mod records;
mod regex;
mod scan;
mod transcoded;

use std::sync::Arc;

use arrow::array::RecordBatch;
use parking_lot::RwLock;
use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

pub(crate) use self::java::JavaSerDe;
pub use self::quoting::Quoting;
pub(crate) use self::quoting::unclosed;
pub use self::records::{Columns, RecordBuffer, Records};
pub(crate) use self::scan::{RecordScan, checked};
use crate::{Anomalies, FormatSpec};

/// Decodes and encodes the records of one table or partition. [`register_serde`] makes one known to HiveQL.
pub trait SerDe: Send + Sync + 'static {
    /// Checks the properties and columns. It is called for `CREATE TABLE`, which an error fails, and for each file.
    fn new(spec: &FormatSpec) -> Result<Self>
    where
        Self: Sized;

    /// The table's columns, if the SerDe decides them. They replace any that `CREATE TABLE` lists.
    fn columns(&self) -> Option<Vec<Column>> {
        None
    }

    /// Gives a row for each record. `wanted` holds the positions of the columns to give, ascending, and may be empty.
    /// The caller adds the file's path to an error.
    fn decode<'a>(&'a self, records: Records<'a>, wanted: &[usize], anomalies: &'a Anomalies) -> Result<Columns<'a>>;

    /// Adds a record for each row. The batch has all of the spec's columns, in order.
    fn encode(&self, _batch: &RecordBatch, _out: &mut RecordBuffer) -> Result<()> {
        Err(Error::execution("The table's SerDe can only read"))
    }

    /// Whether a new SequenceFile holds its records as `BytesWritable` and not as `Text`.
    fn holds_bytes(&self) -> bool {
        false
    }

    /// How the lines of a text file make records.
    fn framing(&self) -> Framing {
        Framing::default()
    }
}

/// By default each line is a record.
#[derive(Debug, Clone, Default)]
pub struct Framing {
    /// Leaves out lines that hold nothing but spaces.
    pub skips_blank_lines: bool,
    /// Lets a record go on past a line end that is in quotes.
    pub quoting: Option<Quoting>,
    /// What lies between fields, so that the user can be told of a file that has something else there.
    pub separator: Option<Vec<u8>>,
}

type Constructor = fn(&FormatSpec) -> Result<Arc<dyn SerDe>>;

const BUILT_IN: &[(&str, Constructor)] = &[
    (crate::classes::TEXT.serde, construct::<delimited::Delimited>),
    (delimited::COLUMNSET, construct::<delimited::Delimited>),
    ("org.apache.hadoop.hive.serde2.MultiDelimitSerDe", construct::<delimited::Delimited>),
    ("org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe", construct::<delimited::Delimited>),
    ("org.apache.hadoop.hive.serde2.OpenCSVSerde", construct::<csv::Csv>),
    ("org.apache.hadoop.hive.serde2.JsonSerDe", construct::<json::Json>),
    ("org.apache.hive.hcatalog.data.JsonSerDe", construct::<json::Json>),
    (json::OPENX, construct::<json::Json>),
    ("org.apache.hadoop.hive.serde2.RegexSerDe", construct::<regex::Regex>),
    (regex::CONTRIB, construct::<regex::Regex>),
    (crate::lazy_binary::CLASS, construct::<crate::lazy_binary::LazyBinary>),
];

static REGISTERED: RwLock<Vec<(&str, Constructor)>> = RwLock::new(Vec::new());

/// Makes `ROW FORMAT SERDE 'class'` mean `S` in all sessions of this process. Every process that runs a part of a query
/// must do the same.
pub fn register_serde<S: SerDe>(class: &'static str) -> Result<()> {
    let mut registered = REGISTERED.write();
    if BUILT_IN.iter().chain(registered.iter()).any(|(known, _)| *known == class) {
        return Err(Error::execution(format!("The SerDe {class} exists already")));
    }
    registered.push((class, construct::<S>));
    Ok(())
}

/// The classes of the SerDes that work on records, built in or registered.
pub fn serde_classes() -> impl Iterator<Item = &'static str> {
    all().into_iter().map(|(class, _)| class)
}

/// The SerDe that a spec names, for records that are in the table's own encoding. `None` if it names none.
pub(crate) fn open(spec: &FormatSpec) -> Result<Option<Arc<dyn SerDe>>> {
    open_for_utf8(spec)?.map(|serde| transcoded::wrap(serde, spec)).transpose()
}

/// Like [`open`], for a file format that sees to `serialization.encoding` itself.
pub(crate) fn open_for_utf8(spec: &FormatSpec) -> Result<Option<Arc<dyn SerDe>>> {
    if spec.java.is_some() {
        return construct::<JavaSerDe>(spec).map(Some);
    }
    all().into_iter().find(|(class, _)| *class == spec.serde).map(|(_, construct)| construct(spec)).transpose()
}

fn all() -> Vec<(&'static str, Constructor)> {
    [BUILT_IN, &REGISTERED.read()].concat()
}

fn construct<S: SerDe>(spec: &FormatSpec) -> Result<Arc<dyn SerDe>> {
    Ok(Arc::new(S::new(spec)?))
}

pub(crate) fn as_strings(columns: &[Column]) -> Vec<Column> {
    columns.iter().map(|column| Column::new(&column.name, HiveType::String)).collect()
}

fn missing_property(key: &str) -> Error {
    Error::execution(format!("This table does not have serde property \"{key}\"!"))
}
