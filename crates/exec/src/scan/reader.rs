//! Reading splits.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::Result as EngineResult;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileOpenFuture, FileOpener};
use datafusion::physical_plan::metrics::Count;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use skep_error::{Error, Result};
use skep_formats::{Anomalies, Batches, Format, FormatSpec, ReadAt, ReadRequest};
use skep_functions::to_engine;

use super::ahead::Ahead;
use super::coalesce::coalesced;
use super::columns::{Binding, Place};
use super::filter::{Conditions, Verdict};
use super::footers::Footers;
use super::{Bundle, ScanSpec, Split};

/// Opens the splits of one partition of a scan, one after another.
pub(super) struct SplitReader {
    pub spec: Arc<ScanSpec>,
    /// The table's columns to give, and what they are called.
    pub columns: Vec<usize>,
    pub schema: SchemaRef,
    pub conditions: Conditions,
    pub batch_size: usize,
    pub bytes_scanned: Count,
    pub footers: Footers,
    pub anomalies: Anomalies,
    pub last_format: LastFormat,
}

/// The next file usually has the format of the one before, which may have kept what it learnt from that one.
#[derive(Default)]
pub(super) struct LastFormat(Mutex<Option<Opened>>);

type Opened = (Arc<FormatSpec>, Arc<dyn Format>);

impl LastFormat {
    fn open(&self, spec: &Arc<FormatSpec>, scanned: impl FnOnce() -> u64) -> Result<Arc<dyn Format>> {
        let mut last = self.0.lock();
        match &*last {
            Some((known, format)) if Arc::ptr_eq(known, spec) => Ok(format.clone()),
            _ => Ok(last.insert((spec.clone(), crate::cache::open_format(spec, scanned)?)).1.clone()),
        }
    }
}

impl SplitReader {
    pub fn read(&self, split: &Split) -> Result<Batches> {
        self.read_from(split, None)
    }

    /// The split's file may be open already.
    fn read_from(&self, split: &Split, file: Option<Arc<dyn ReadAt>>) -> Result<Batches> {
        let part = self.spec.parts.get(split.part).ok_or_else(|| Error::internal("A split has no partition"))?;
        let place = Place { spec: &self.spec, part, path: &split.file.path };
        let filter = match self.conditions.bind(place)? {
            Verdict::NonePass => return Ok(Box::new(std::iter::empty())),
            Verdict::AllPass => None,
            Verdict::Test(filter) => Some(crate::index::restricted(filter, split)),
        };
        let binding = Binding::new(place, &self.columns, self.schema.clone());
        let scanned = || self.spec.bytes() / self.spec.types.len().max(1) as u64 * self.columns.len() as u64;
        let (format, path) =
            (self.last_format.open(&part.format, scanned)?, split.file.path.to_string_lossy().into_owned());
        let mut predicates = filter.iter().flat_map(|filter| filter.predicates());
        let has_offsets = |columns: &[usize]| columns.contains(&part.format.columns.len());
        let reads_offsets = has_offsets(binding.file_columns()) || predicates.any(|test| has_offsets(test.columns()));
        if reads_offsets && !format.gives_offsets(&path) {
            return Err(Error::unsupported("BLOCK__OFFSET__INSIDE__FILE in a file that is not plain text"));
        }
        let request = ReadRequest {
            file: file.map_or_else(|| self.footers.open(&split.file), Ok)?,
            path,
            size: split.file.size,
            range: split.range.clone(),
            columns: binding.file_columns().to_vec(),
            batch_size: self.batch_size,
            filter,
            anomalies: self.anomalies.clone(),
        };
        let batches = match &part.versions {
            Some(versions) => {
                versions.read(&split.file, &part.format, &*format, request, self.conditions.may_fail())?
            }
            None => format.read(request)?,
        };
        Ok(Box::new(batches.map(move |batch| binding.convert(&batch?))))
    }
}

pub(super) struct BundleOpener {
    pub reader: Arc<SplitReader>,
    pub coalesces: bool,
}

impl FileOpener for BundleOpener {
    fn open(&self, file: PartitionedFile) -> EngineResult<FileOpenFuture> {
        let (reader, Bundle(splits)) = (self.reader.clone(), Bundle::of(&file)?.clone());
        reader.conditions.start_afresh();
        // One small table, read whole, has nothing to gain.
        let coalesces = self.coalesces && (splits.len() > 1 || !reader.conditions.is_empty());
        let (schema, batch_size) = (reader.schema.clone(), reader.batch_size);
        let mut ahead = Ahead::default();
        let read = move |index: usize| {
            let (bytes_scanned, bytes) = (reader.bytes_scanned.clone(), splits[index].bytes() as usize);
            let count_when_done = std::iter::from_fn(move || {
                bytes_scanned.add(bytes);
                None
            });
            let file = ahead.take(&splits[index..], &reader.footers);
            reader.read_from(&splits[index], file).map(|batches| stream::iter(batches.chain(count_when_done)))
        };
        // Splits that give no rows would otherwise follow one another with no chance to cancel.
        let indexes = stream::iter(0..Bundle::of(&file)?.0.len());
        let indexes = indexes.then(|index| tokio::task::coop::consume_budget().map(move |()| index));
        let batches = indexes.map(read).try_flatten().map_err(to_engine).boxed();
        Ok(async move {
            tokio::task::yield_now().await;
            Ok(if coalesces { coalesced(batches, schema, batch_size) } else { batches })
        }
        .boxed())
    }
}
