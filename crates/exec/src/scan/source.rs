//! Our one `FileSource`: what a scan reads, as DataFusion's optimizer sees and changes it.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileOpener, FileScanConfig, FileScanConfigBuilder, FileSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::object_store::ObjectStore;
use datafusion::physical_expr::expressions::{Column, DynamicFilterPhysicalExpr};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder};
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan, apply_expression_roots};
use itertools::Itertools;
use skep_formats::Anomalies;

use super::ScanSpec;
use super::filter::Conditions;
use super::footers::Footers;
use super::reader::{BundleOpener, SplitReader};
use super::store::PieceOpener;
use crate::{Control, Expression};

/// The physical scan of a table. All its expressions are over the columns of [`ScanSpec::schema`].
#[derive(Clone)]
pub struct HiveSource {
    spec: Arc<ScanSpec>,
    table_schema: TableSchema,
    /// Only columns, perhaps renamed.
    projection: ProjectionExprs,
    filters: Vec<Expression>,
    hints: Vec<Expression>,
    takes_hints: bool,
    indexes: Vec<String>,
    batch_size: usize,
    metrics: ExecutionPlanMetricsSet,
    bytes_scanned: Count,
    footers: Footers,
    anomalies: Anomalies,
}

impl HiveSource {
    pub(crate) fn new(spec: Arc<ScanSpec>, projection: ProjectionExprs, filters: Vec<Expression>) -> Self {
        let metrics = ExecutionPlanMetricsSet::new();
        Self {
            // We fill in the partition columns ourselves, so to DataFusion they are like the others.
            table_schema: spec.schema.clone().into(),
            spec,
            projection,
            filters,
            hints: Vec::new(),
            takes_hints: true,
            indexes: Vec::new(),
            batch_size: 1,
            footers: Footers::default(),
            bytes_scanned: MetricBuilder::new(&metrics).global_counter("bytes_scanned"),
            metrics,
            anomalies: Anomalies::default(),
        }
    }

    /// The scan that an operator is, if it is one.
    pub fn of(plan: &dyn ExecutionPlan) -> Option<(&FileScanConfig, &Self)> {
        plan.downcast_ref::<DataSourceExec>()?.downcast_to_file_source()
    }

    pub fn spec(&self) -> &ScanSpec {
        &self.spec
    }

    /// The rows of the files, from the scan's estimate of those that its filters keep.
    pub fn unfiltered(&self, kept: usize) -> usize {
        kept.saturating_mul(if self.filters.is_empty() { 1 } else { super::ROWS_PER_MATCH as usize })
    }

    pub fn columns(&self) -> &ProjectionExprs {
        &self.projection
    }

    /// Conditions that every row given meets.
    pub fn filters(&self) -> &[Expression] {
        &self.filters
    }

    /// Conditions that joins and top-N sorts above fill in as they run. A row that fails one is of no use to them, so
    /// the scan drops such rows where that is cheap.
    pub fn hints(&self) -> &[Expression] {
        &self.hints
    }

    /// The names of the indexes that chose its splits.
    pub fn indexes(&self) -> &[String] {
        &self.indexes
    }

    pub(crate) fn narrowed_by(self, indexes: Vec<String>) -> Self {
        Self { indexes, ..self }
    }

    pub(crate) fn with_hints(mut self, hints: impl IntoIterator<Item = Expression>) -> Self {
        self.hints.extend(hints);
        self
    }

    pub(super) fn sharing(self, footers: Footers) -> Self {
        Self { footers, ..self }
    }

    pub(crate) fn refusing_hints(&self) -> Self {
        Self { takes_hints: false, ..self.clone() }
    }

    /// A scan with a partition for each group.
    pub(crate) fn over(self, groups: Vec<FileGroup>) -> FileScanConfigBuilder {
        FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(self)).with_file_groups(groups)
    }

    pub(crate) fn report_to(&self, config: &FileScanConfig, control: &Control) {
        let total = config.file_groups.iter().flat_map(|group| group.iter()).map(|file| file.effective_size()).sum();
        control.watch_scan(self.bytes_scanned.clone(), total, &self.spec.table, self.anomalies.clone());
    }
}

pub(crate) fn file_groups(groups: Vec<Vec<impl Into<PartitionedFile>>>) -> Vec<FileGroup> {
    groups.into_iter().map(|group| group.into_iter().map(Into::into).collect()).collect()
}

impl FileSource for HiveSource {
    fn create_file_opener(
        &self,
        _: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        _: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        let columns = self.projection.expr_iter().filter_map(|column| column.downcast_ref().map(Column::index));
        let reader = Arc::new(SplitReader {
            spec: self.spec.clone(),
            columns: columns.collect(),
            schema: config.projected_schema()?,
            conditions: Conditions::new(&self.filters, &self.hints, &self.spec)?,
            batch_size: config
                .limit
                .filter(|_| self.filters.is_empty())
                .map_or(self.batch_size, |limit| limit.clamp(1, self.batch_size)),
            bytes_scanned: self.bytes_scanned.clone(),
            footers: self.footers.clone(),
            anomalies: self.anomalies.clone(),
            last_format: Default::default(),
        });
        if let Some(store) = self.spec.store.clone() {
            return Ok(Arc::new(PieceOpener { reader, store, limit: config.limit }));
        }
        // Rows that waited for others might be all that a limit wants.
        Ok(Arc::new(BundleOpener { reader, coalesces: config.limit.is_none() }))
    }

    fn table_schema(&self) -> &TableSchema {
        &self.table_schema
    }

    fn with_batch_size(&self, batch_size: usize) -> Arc<dyn FileSource> {
        Arc::new(Self { batch_size, ..self.clone() })
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        Some(&self.projection)
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn file_type(&self) -> &str {
        "hive"
    }

    fn fmt_extra(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let (filters, hints) = (self.filters.iter().format(", "), self.hints.iter().format(", "));
        write!(f, ", table={}, filters=[{filters}], hints=[{hints}]", self.spec.table)
    }

    fn supports_repartitioning(&self) -> bool {
        false
    }

    /// Takes dynamic filters, and promises nothing. The logical optimizer has already placed all others.
    fn try_pushdown_filters(
        &self,
        filters: Vec<Expression>,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn FileSource>>> {
        let answer = FilterPushdownPropagation::with_parent_pushdown_result(vec![PushedDown::No; filters.len()]);
        let hints = filters
            .into_iter()
            .filter(|filter| self.takes_hints && filter.is::<DynamicFilterPhysicalExpr>())
            .collect_vec();
        Ok(if hints.is_empty() {
            answer
        } else {
            answer.with_updated_node(Arc::new(self.clone().with_hints(hints)) as _)
        })
    }

    fn try_pushdown_projection(&self, projection: &ProjectionExprs) -> Result<Option<Arc<dyn FileSource>>> {
        if !projection.expr_iter().all(|expr| expr.is::<Column>()) {
            return Ok(None);
        }
        Ok(Some(Arc::new(Self { projection: self.projection.try_merge(projection)?, ..self.clone() })))
    }

    fn apply_expressions(
        &self,
        f: &mut dyn FnMut(&Expression) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        apply_expression_roots(self.filters.iter().chain(&self.hints), f)
    }
}
