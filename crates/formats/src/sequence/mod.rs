//! Hadoop's SequenceFile: records of a key and a value. Hive ignores the key, and gives the value to the table's SerDe.
//!
//! Values are stored as they are, or compressed one by one, or compressed in blocks.

mod reader;
mod writer;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use skep_error::Result;
use skep_types::Column;

use crate::container::{Container, Input, Parts};
use crate::serde::{self, SerDe};
use crate::{Anomalies, FileWriter, FormatSpec, lazy_binary};

const VERSION: u8 = 6;

pub(crate) struct SequenceFile(Arc<Table>);

struct Table {
    spec: FormatSpec,
    serde: Arc<dyn SerDe>,
    /// What new files hold. A file that is read may hold either.
    values: Writable,
}

/// The Java class of a value, which decides how its length is spelled.
#[derive(Clone, Copy, PartialEq)]
enum Writable {
    Text,
    Bytes,
}

impl Writable {
    fn class(self) -> &'static str {
        match self {
            Self::Text => "org.apache.hadoop.io.Text",
            Self::Bytes => "org.apache.hadoop.io.BytesWritable",
        }
    }
}

impl SequenceFile {
    /// `None` if the spec's SerDe does not work on records.
    pub(crate) fn new(spec: &FormatSpec) -> Result<Option<Self>> {
        let is_lazy_binary = spec.serde == lazy_binary::CLASS;
        let serde = if is_lazy_binary { serde::open_for_utf8(spec)? } else { serde::open(spec)? };
        Ok(serde.map(|serde| {
            let values = if is_lazy_binary || serde.holds_bytes() { Writable::Bytes } else { Writable::Text };
            Self(Arc::new(Table { spec: spec.clone(), serde, values }))
        }))
    }
}

impl Container for SequenceFile {
    fn columns(&self) -> &[Column] {
        &self.0.spec.columns
    }

    fn open<'a>(
        &self,
        input: Input<'a>,
        wanted: &BTreeSet<usize>,
        anomalies: Anomalies,
    ) -> io::Result<Box<dyn Parts + 'a>> {
        Ok(Box::new(reader::Reader::new(self.0.clone(), input, wanted, anomalies)?))
    }

    fn create(&self, sink: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        Ok(Box::new(writer::Writer::new(self.0.clone(), sink)?))
    }
}
