//! Binds each table scan of a plan to the files that it is to read.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Fields, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, TableScan, TableSource};
use skep_analyzer::{CatalogSnapshot, HiveTable, Portion};
use skep_error::{Error, Result};
use skep_exec::{HiveScan, ScanPart, ScanSpec};
use skep_formats::FormatSpec;
use skep_functions::from_engine;
use skep_metastore::Table;
use skep_plan::VirtualColumn;
use skep_types::Column;
use skep_warehouse::{DataFile, Snapshot};

use crate::parts::Parts;
use crate::reads::Reads;
use crate::shared::is_shared;
use crate::used_fields::{self, Usage};
use crate::{Session, buckets};

pub(crate) struct Scans<'a> {
    session: &'a Session,
    snapshot: Snapshot,
    parts: Parts,
    transactional: crate::acid::Listings,
    /// The materialized views and indexes of the statement's tables, each with the ids of all that it is made from.
    dependents: Vec<(Table, Vec<i64>)>,
    reads: Reads,
}

impl<'a> Scans<'a> {
    pub fn new(session: &'a Session, snapshot: Snapshot) -> Self {
        Self {
            session,
            snapshot,
            parts: Parts::default(),
            transactional: Default::default(),
            dependents: Vec::new(),
            reads: Reads::default(),
        }
    }

    /// One look at the catalog, which is all that a statement pays if its tables have no views and no indexes.
    pub async fn find_dependents(&mut self, catalog: &CatalogSnapshot) -> Result<()> {
        let ids = Vec::from_iter(catalog.tables.values().filter(|table| !table.temporary).map(|table| table.id));
        if !ids.is_empty() {
            self.dependents = self.session.warehouse().metastore().dependents(&ids).await?;
        }
        Ok(())
    }

    pub fn dependents(&self) -> &[(Table, Vec<i64>)] {
        &self.dependents
    }

    pub fn session(&self) -> &'a Session {
        self.session
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Lets commits go on.
    pub fn finish(mut self) -> Reads {
        self.reads.partitions = self.parts.take_values();
        self.reads.listings.extend(self.parts.into_listings().chain(self.transactional.into_listings()));
        self.reads
    }

    /// The plan's filters must be in its scans already, for they decide which partitions are listed.
    pub async fn bind(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let has_joins = plan.exists(|node| Ok(matches!(node, LogicalPlan::Join(_)))).map_err(from_engine)?;
        let mut bound = Vec::new();
        for (scan, usages) in used_fields::scans(&plan) {
            bound.push(self.bind_scan(scan, &usages, has_joins).await?);
        }
        let mut bound = bound.into_iter();
        let replace = |node| match node {
            LogicalPlan::TableScan(_) => Ok(Transformed::yes(bound.next().unwrap_or(node))),
            _ => Ok(Transformed::no(node)),
        };
        plan.transform_up(replace).data().map_err(from_engine)
    }

    async fn bind_scan(&mut self, mut scan: TableScan, usages: &[Usage], has_joins: bool) -> Result<LogicalPlan> {
        if is_shared(&scan) {
            return Ok(LogicalPlan::TableScan(scan));
        }
        let source = Arc::clone(&scan.source);
        let source = source.downcast_ref::<HiveTable>().ok_or_else(|| Error::internal("a scan of no table"))?;
        let (table, settings) = (&source.table, self.session.settings());
        let unpruned = scan.clone();
        self.snapshot.fix_moment(table).await?;
        let parts = self.parts.of(&mut scan, source, usages, self.session).await?;
        let (mut parts, bucketings): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let store = crate::stores::bind(&scan, source, settings)?;
        if let (Some(store), [part]) = (&store, &mut parts[..]) {
            part.format = Arc::new(store.spec.format.clone());
        }
        let listings = match &source.portion {
            _ if store.is_some() => Vec::new(),
            Portion::Loaded(path) => vec![self.session.storage().files_to_load(path)?],
            _ if table.is_transactional() => {
                self.transactional.list(table, &mut parts, &self.snapshot, self.session.warehouse()).await?
            }
            _ => {
                self.reads.scans.push(unpruned);
                self.parts.list(&parts, &self.snapshot).await?
            }
        };
        for ((part, bucketing), files) in parts.iter_mut().zip(bucketings).zip(listings) {
            part.files = files;
            if let Some(bucketing) = bucketing {
                buckets::prune(&mut part.files, &bucketing, source, &scan.filters, self.session);
            }
        }
        let mut spec = ScanSpec {
            table: table.name.to_string(),
            alias: scan.table_name.table().to_owned(),
            schema: scan.source.schema(),
            types: HiveTable::columns(table).map(|column| column.ty).collect(),
            partition_columns: table.partition_keys.len(),
            virtual_columns: VirtualColumn::ALL.into(),
            properties: table.parameters.clone().into_iter().filter(|(key, _)| !settings.is_secret(key)).collect(),
            parts,
            byte_limit: None,
            facts: Default::default(),
            store,
        };
        spec.facts = crate::statistics::facts(source, &spec, has_joins, self.session).await?;
        spec.byte_limit = match source.portion {
            Portion::Bytes(bytes) => Some(bytes),
            Portion::Percent(percent) => Some((spec.bytes() as f64 * percent / 100.0).ceil() as u64),
            _ => None,
        };
        let indexes = match settings.flag(skep_config::keys::OPTIMIZE_INDEX_FILTER) {
            true => crate::indexes::for_scan(table, &scan, &self.dependents, &self.snapshot).await?,
            false => Vec::new(),
        };
        scan.source = provider_as_source(Arc::new(HiveScan::new(spec).with_indexes(indexes)));
        let plan = LogicalPlan::TableScan(scan);
        let Portion::Rows(rows) = source.portion else { return Ok(plan) };
        let rows = rows.min(i64::MAX as u64 / 2) as usize;
        LogicalPlanBuilder::new(plan).limit(0, Some(rows)).and_then(LogicalPlanBuilder::build).map_err(from_engine)
    }
}

/// The files that a scan has been bound to.
pub(crate) fn bound_scan(scan: &TableScan) -> Option<Arc<ScanSpec>> {
    Some(source_as_provider(&scan.source).ok()?.downcast_ref::<HiveScan>()?.spec().clone())
}

/// [`bound_scan`] of each of a plan's scans, from left to right.
pub(crate) fn bound_scans(plan: &LogicalPlan) -> Vec<Arc<ScanSpec>> {
    match plan {
        LogicalPlan::TableScan(scan) => bound_scan(scan).into_iter().collect(),
        _ => plan.inputs().into_iter().flat_map(bound_scans).collect(),
    }
}

/// Files that are no table's.
pub(crate) fn source_of_files(name: &str, files: Vec<DataFile>, format: FormatSpec) -> Arc<dyn TableSource> {
    provider_as_source(Arc::new(HiveScan::new(spec_of_files(name, files, format))))
}

pub(crate) fn spec_of_files(name: &str, files: Vec<DataFile>, format: FormatSpec) -> ScanSpec {
    ScanSpec {
        table: name.into(),
        alias: name.into(),
        schema: Arc::new(Schema::new(format.columns.iter().map(Column::to_arrow).collect::<Fields>())),
        types: format.columns.iter().map(|column| column.ty.clone()).collect(),
        partition_columns: 0,
        virtual_columns: Vec::new(),
        properties: Default::default(),
        parts: vec![ScanPart {
            location: name.into(),
            format: format.into(),
            partition_values: Vec::new(),
            files,
            versions: None,
        }],
        byte_limit: None,
        facts: Default::default(),
        store: None,
    }
}
