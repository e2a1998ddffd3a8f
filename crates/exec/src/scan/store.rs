//! Reading a table whose rows a storage handler has. Each of its pieces is what DataFusion takes for a file.

use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use datafusion::common::{Result as EngineResult, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileOpenFuture, FileOpener};
use datafusion::logical_expr::Expr;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt, future, stream};
use indexmap::IndexSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_formats::RowPredicate;
use skep_functions::to_engine;
use skep_handlers::{Condition, Division, Piece, Request, StoreSpec};
use skep_warehouse::location;

use super::columns::{Binding, Place};
use super::filter::Verdict;
use super::reader::SplitReader;
use super::{Layout, store_condition};

/// A guess, by which a store's rows are weighed against files.
const BYTES_PER_ROW: u64 = 64;

/// What a scan reads in place of files.
#[derive(Debug)]
pub struct StoreScan {
    pub spec: StoreSpec,
    condition: Condition,
    division: OnceLock<Division>,
}

/// A piece of a scan, with its share of the scan's bytes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Share {
    piece: Piece,
    bytes: u64,
}

impl StoreScan {
    /// `schema` has the names that the filters use.
    pub fn new(spec: StoreSpec, filters: &[Expr], schema: &SchemaRef) -> Self {
        Self { spec, condition: store_condition::of_filters(filters, schema), division: OnceLock::new() }
    }

    pub(crate) fn divided(spec: StoreSpec, division: Division) -> Self {
        Self { spec, condition: Condition::All(Vec::new()), division: division.into() }
    }

    /// Asks the store where the rows are that may pass the filters. The scan cannot be planned until then.
    pub async fn divide(&self) -> Result<()> {
        if self.division.get().is_none() {
            _ = self.division.set(self.spec.open()?.divide(&self.condition).await?);
        }
        Ok(())
    }

    pub fn division(&self) -> Result<&Division> {
        self.division.get().ok_or_else(|| Error::internal("A store's scan has not been divided"))
    }

    pub(super) fn bytes(&self) -> u64 {
        self.division.get().map_or(0, |division| division.rows.saturating_mul(BYTES_PER_ROW))
    }

    /// The pieces of each partition, in order. There is at least one partition.
    pub(super) fn groups(&self, layout: Layout) -> Result<Vec<Vec<Share>>> {
        let (Layout::Shared { partitions: most } | Layout::Runs { most, .. }) = layout;
        let pieces = &self.division()?.pieces;
        let (count, bytes) = (most.min(pieces.len()).max(1), self.bytes() / pieces.len().max(1) as u64);
        let group = |at: usize| &pieces[pieces.len() * at / count..pieces.len() * (at + 1) / count];
        let share = |piece: &Piece| Share { piece: piece.clone(), bytes };
        Ok((0..count).map(|at| group(at).iter().map(share).collect()).collect())
    }
}

impl Share {
    pub fn of(file: &PartitionedFile) -> EngineResult<&Self> {
        file.extension().ok_or_else(|| internal_datafusion_err!("{} is not a piece of a store", file.path()))
    }
}

impl From<Share> for PartitionedFile {
    fn from(share: Share) -> Self {
        Self::new("piece", share.bytes).with_extension(share)
    }
}

pub(super) struct PieceOpener {
    pub reader: Arc<SplitReader>,
    pub store: Arc<StoreScan>,
    pub limit: Option<usize>,
}

impl FileOpener for PieceOpener {
    fn open(&self, file: PartitionedFile) -> EngineResult<FileOpenFuture> {
        let Share { piece, bytes } = Share::of(&file)?;
        let (batches, scanned, bytes) =
            (self.read(piece).map_err(to_engine)?, self.reader.bytes_scanned.clone(), *bytes);
        let count_when_done = std::iter::from_fn(move || {
            scanned.add(bytes as usize);
            None
        });
        Ok(future::ok(batches.chain(stream::iter(count_when_done)).map_err(to_engine).boxed()).boxed())
    }
}

impl PieceOpener {
    fn read(&self, piece: &Piece) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let SplitReader { spec, columns, schema, conditions, batch_size, anomalies, .. } = self.reader.as_ref();
        let part = spec.parts.first().ok_or_else(|| Error::internal("A store's scan has no part"))?;
        let place = Place { spec, part, path: &location::to_path(&part.location).unwrap_or_default() };
        let predicates = match conditions.bind(place)? {
            Verdict::NonePass => return Ok(stream::empty().boxed()),
            Verdict::AllPass => Vec::new(),
            Verdict::Test(filter) => filter.predicates(),
        };
        let binding = Binding::new(place, columns, schema.clone());
        let tested = predicates.iter().flat_map(|predicate| predicate.columns());
        let read: IndexSet<usize> = binding.file_columns().iter().chain(tested).copied().collect();
        if read.contains(&part.format.columns.len()) {
            return Err(Error::unsupported(format_args!("BLOCK__OFFSET__INSIDE__FILE in {}", self.store.spec)));
        }
        let request = Request {
            columns: read.iter().copied().collect(),
            batch_size: *batch_size,
            limit: self.limit.filter(|_| predicates.is_empty()),
            anomalies: anomalies.clone(),
        };
        let batches = self.store.spec.open()?.read(piece, request)?;
        let batches = batches.map(move |batch| binding.convert(&passing(batch?, &read, &predicates)?));
        Ok(batches.try_filter(|batch| future::ready(batch.num_rows() > 0)).boxed())
    }
}

/// `read` has the table's position of each of the batch's columns.
fn passing(
    mut batch: RecordBatch,
    read: &IndexSet<usize>,
    predicates: &[Arc<dyn RowPredicate>],
) -> Result<RecordBatch> {
    for predicate in predicates.iter().filter(|predicate| predicate.is_needed()) {
        let places = predicate.columns().iter().filter_map(|column| read.get_index_of(column)).collect_vec();
        let passes = predicate.evaluate(&batch.project(&places).map_err(Error::internal)?)?;
        predicate.record(batch.num_rows(), passes.true_count());
        batch = filter_record_batch(&batch, &passes).map_err(Error::internal)?;
    }
    Ok(batch)
}
