//! Reading tables.
//!
//! A [`HiveScan`] is a table's listed files in a logical plan. Planning cuts them into splits, and puts a
//! [`HiveSource`] under DataFusion's `DataSourceExec`. For each split that opens the file, binds the table's columns
//! and the query's filters to that partition, and has its format read the rows.

mod ahead;
mod coalesce;
mod columns;
mod conversion;
mod filter;
mod footers;
mod predicate;
mod pruning;
mod reader;
mod sample;
mod source;
mod splits;
mod store;
mod store_condition;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{DFSchema, Result as EngineResult, ScalarValue, Statistics};
use datafusion::datasource::source::DataSourceExec;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::create_physical_expr;
use datafusion::physical_expr::projection::ProjectionExprs;
use skep_error::Result;
use skep_formats::FormatSpec;
use skep_functions::to_engine;
use skep_plan::{ScanFacts, VirtualColumn};
use skep_types::HiveType;
use skep_warehouse::DataFile;

use self::footers::Footers;
use crate::Plan;
use crate::index::{Candidates, Index};
pub use source::HiveSource;
pub(crate) use source::file_groups;
pub(crate) use splits::{Bundle, Layout, Split};
pub(crate) use store::Share;
pub use store::StoreScan;

/// How many files are opened to estimate a table's rows.
const SAMPLED_FILES: usize = 3;
/// In bytes.
const LARGE_TABLE: u64 = 256 << 20;
/// A limit up to this is met sooner by one thread than by many that each read as far.
const SERIAL_LIMIT: usize = 1 << 20;
/// A guess at how many rows a scan reads for each that its filters keep.
const ROWS_PER_MATCH: u64 = 5;

/// The files of a table that one query reads.
#[derive(Debug, Clone)]
pub struct ScanSpec {
    /// As `database.table`.
    pub table: String,
    pub alias: String,
    /// The data columns, the partition columns and the virtual columns, with unique names.
    pub schema: SchemaRef,
    /// One for each column of `schema`.
    pub types: Vec<HiveType>,
    pub partition_columns: usize,
    pub virtual_columns: Vec<VirtualColumn>,
    /// Shown by EXPLAIN EXTENDED.
    pub properties: BTreeMap<String, String>,
    pub parts: Vec<ScanPart>,
    /// For a sample: only about this many bytes are read, from the start of the first file on.
    pub byte_limit: Option<u64>,
    pub facts: ScanFacts,
    /// For a table that has a storage handler. Its one part has no files.
    pub store: Option<Arc<StoreScan>>,
}

/// One partition, or the whole of a table that has none.
#[derive(Debug, Clone, PartialEq)]
pub struct ScanPart {
    pub location: String,
    /// Its columns are matched to the table's by position and converted. Those that it lacks are NULL. Parts that
    /// share this one value also share the work of setting up to read it.
    pub format: Arc<FormatSpec>,
    /// Of the partition columns' types.
    pub partition_values: Vec<ScalarValue>,
    pub files: Vec<DataFile>,
    /// For a full ACID table.
    pub versions: Option<Arc<crate::Versions>>,
}

impl ScanSpec {
    pub fn data_columns(&self) -> usize {
        self.types.len().saturating_sub(self.partition_columns + self.virtual_columns.len())
    }

    /// How much is read of all the files.
    pub fn bytes(&self) -> u64 {
        if let Some(store) = &self.store {
            return store.bytes();
        }
        self.files().map(|(_, file)| file.size).sum::<u64>().min(self.byte_limit.unwrap_or(u64::MAX))
    }

    fn files(&self) -> impl Iterator<Item = (&ScanPart, &DataFile)> {
        self.parts.iter().flat_map(|part| part.files.iter().map(move |file| (part, file)))
    }
}

/// A table in a logical plan. It applies every filter that it is given, exactly.
#[derive(Debug)]
pub struct HiveScan {
    spec: Arc<ScanSpec>,
    estimated_rows: OnceLock<Result<u64>>,
    footers: Footers,
    indexes: Vec<Index>,
}

impl HiveScan {
    pub fn new(spec: ScanSpec) -> Self {
        Self { spec: Arc::new(spec), estimated_rows: OnceLock::new(), footers: Footers::default(), indexes: Vec::new() }
    }

    pub fn with_indexes(self, indexes: Vec<Index>) -> Self {
        Self { indexes, ..self }
    }

    pub fn spec(&self) -> &Arc<ScanSpec> {
        &self.spec
    }

    pub fn shared_spec(&self) -> Arc<ScanSpec> {
        self.spec.clone()
    }

    /// About how many rows the files hold, scaled up from a few of them. Only the first call reads anything.
    pub fn estimated_rows(&self) -> Result<u64> {
        self.estimated_rows.get_or_init(|| self.spec.facts.rows.map_or_else(|| self.sample_rows(), Ok)).clone()
    }

    fn sample_rows(&self) -> Result<u64> {
        if let Some(store) = &self.spec.store {
            return Ok(store.division()?.rows);
        }
        let mut files: Vec<_> = self.spec.files().filter(|(_, file)| file.size > 0).collect();
        // The largest files hold most of the rows, and are the least skewed by their footers.
        files.sort_by_key(|(_, file)| std::cmp::Reverse(file.size));
        let (mut rows, mut bytes) = (0_u128, 0_u128);
        for (part, file) in files.into_iter().take(SAMPLED_FILES) {
            let format = part.format.open()?;
            rows += u128::from(format.estimate_rows(
                self.footers.open(file)?.as_ref(),
                &file.path.to_string_lossy(),
                file.size,
            )?);
            bytes += u128::from(file.size);
        }
        let total = rows.saturating_mul(self.spec.bytes().into()).checked_div(bytes).unwrap_or(0);
        // A damaged footer can claim anything, and estimates get multiplied.
        Ok(total.min(1 << 48) as u64)
    }

    /// The work of reading all the files, in bytes.
    pub(crate) fn weight(&self) -> u64 {
        splits::weight(&self.spec)
    }

    /// Never exact, or DataFusion would answer `count(*)` from them.
    fn estimate(&self, filtered: bool) -> Result<Statistics> {
        let share = |total: u64| Precision::Inexact(total.div_ceil(if filtered { ROWS_PER_MATCH } else { 1 }) as usize);
        let statistics = Statistics::new_unknown(&self.spec.schema);
        Ok(statistics.with_num_rows(share(self.estimated_rows()?)).with_total_byte_size(share(self.spec.bytes())))
    }
}

#[async_trait]
impl TableProvider for HiveScan {
    fn schema(&self) -> SchemaRef {
        self.spec.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> EngineResult<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Exact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> EngineResult<Plan> {
        let schema = &self.spec.schema;
        let columns = projection.cloned().unwrap_or_else(|| (0..schema.fields().len()).collect());
        let candidates = std::thread::scope(|scope| {
            // The estimate parses a footer, which in a large file takes as long as the lookup. It can also wait.
            if !self.indexes.is_empty() && !filters.is_empty() && self.spec.bytes() > LARGE_TABLE {
                _ = std::thread::Builder::new().spawn_scoped(scope, || self.estimated_rows());
            }
            Candidates::find(&self.spec, &self.indexes, filters)
        });
        let logical_schema = DFSchema::try_from(schema.clone())?;
        let context = PhysicalPlanningContext::default();
        let filters = filters
            .iter()
            .flat_map(split_conjunction)
            .map(|filter| create_physical_expr(filter, &logical_schema, state.execution_props(), &context))
            .collect::<EngineResult<Vec<_>>>()?;

        let layout = match state.config().get_extension::<Layout>() {
            Some(layout) if !filters.is_empty() || limit.is_none_or(|limit| limit > SERIAL_LIMIT) => *layout,
            _ => Layout::Shared { partitions: 1 },
        };
        let groups = match &self.spec.store {
            Some(store) => file_groups(store.groups(layout).map_err(to_engine)?),
            None => file_groups(layout.apply(&self.spec, &candidates).map_err(to_engine)?),
        };
        let statistics = self.estimate(!filters.is_empty()).map_err(to_engine)?;
        let source = HiveSource::new(self.spec.clone(), ProjectionExprs::from_indices(&columns, schema), filters);
        let source = source.narrowed_by(candidates.indexes.into_iter().collect());
        let config = source.sharing(self.footers.clone()).over(groups).with_statistics(statistics).with_limit(limit);
        Ok(DataSourceExec::from_data_source(config.build()))
    }
}
