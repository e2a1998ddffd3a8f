//! Parquet as Hive reads and writes it, on the `parquet` crate's encoders and decoders, and for flat columns on its
//! pages ([`flat`], [`encode`]).
//!
//! That crate's Arrow layer checks strings for UTF-8, narrows INT96 timestamps to 64 bits and cannot write them. But an
//! INT96 is encoded exactly as twelve fixed bytes are, and a string as plain bytes. So the crate is shown a schema that
//! says so ([`footer`], [`writer`]), and the meaning is put back on our side ([`convert`], [`time`]).

mod convert;
mod damage;
mod encode;
mod flat;
mod footer;
mod group;
mod infer;
mod members;
mod reader;
mod schema;
mod statistics;
mod time;
mod writer;

use std::io::Write;
use std::sync::Arc;

use skep_error::Result;

use self::damage::guarded;
pub(crate) use self::infer::columns_of;
use crate::{Batches, FileWriter, Format, FormatSpec, ReadAt, ReadRequest};

pub(crate) struct Parquet {
    spec: Arc<FormatSpec>,
}

impl Parquet {
    pub(crate) fn new(spec: &FormatSpec) -> Self {
        Self { spec: Arc::new(spec.clone()) }
    }
}

impl Format for Parquet {
    fn read_nonempty(&self, request: ReadRequest) -> Result<Batches> {
        let (batch_size, mut reader) = (request.batch_size, reader::Reader::new(&self.spec, request)?);
        Ok(crate::scan::batches_of(batch_size, move || reader.next_window()))
    }

    fn numbers_rows(&self) -> bool {
        true
    }

    fn splittable(&self, _path: &str) -> bool {
        true
    }

    fn estimate_nonempty(&self, file: &dyn ReadAt, path: &str, size: u64) -> Result<u64> {
        guarded(path, || footer::count_rows(file, size))
    }

    fn writer(&self, sink: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        Ok(Box::new(writer::Writer::new(self.spec.clone(), sink)?))
    }
}
