//! Writes the rows that count in some of a partition's directories to new files, for compaction and `EXPORT`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use skep_config::keys;
use skep_error::Result;
use skep_exec::{Events, ScanSpec, Versions, WriteSpec};
use skep_formats::{EventField, FormatSpec};
use skep_functions::from_engine;
use skep_metastore::{FieldSchema, StorageDescriptor, Table};
use skep_plan::VirtualColumn;
use skep_warehouse::{DataFile, Layout, StagedFile, Transaction, location};

use super::listing::listing;
use crate::merge::{runs_within, scan_of, write_each};
use crate::scan::spec_of_files;
use crate::{Session, format_spec, schema_file};

pub(super) struct Copier<'a> {
    table: &'a Table,
    storage: &'a StorageDescriptor,
    spec: WriteSpec,
    session: &'a Session,
}

/// The files whose rows go to one new file, and the number of that.
type Run = (Option<u32>, Vec<DataFile>);

impl<'a> Copier<'a> {
    /// `storage` is the table's own, or that of the partition.
    pub fn new(table: &'a Table, storage: &'a StorageDescriptor, staging: &Path, session: &'a Session) -> Result<Self> {
        let mut format = schema_file::embedded(format_spec(table, storage, session.settings()), session)?;
        // Files may hold columns that were added without CASCADE, which the partition will see once it is given them.
        format.columns.extend(table.storage.columns.iter().skip(format.columns.len()).map(FieldSchema::to_column));
        let spec = WriteSpec::plain(staging.to_owned(), table.name.to_string(), format);
        Ok(Self { table, storage, spec, session })
    }

    /// In a full ACID table the rows keep their ids if `keeps_ids`, and are otherwise written bare.
    pub async fn rows(&self, layout: Layout, keeps_ids: bool) -> Result<Vec<StagedFile>> {
        let (versions, files) = listing(self.table, layout)?;
        let mut spec = self.spec.clone();
        let (runs, keeps_ids) = (self.runs(files), keeps_ids && versions.is_some());
        if keeps_ids {
            spec.format.columns.push(VirtualColumn::RowId.to_column());
            spec.events = Some(Events::Kept);
        }
        self.write(runs, &spec, |files| scan_of(self.scan(files, versions.clone(), keeps_ids))).await
    }

    /// The events of delete deltas, merged into the order of their ids.
    pub async fn deletes(&self, files: Vec<DataFile>, write_id: i64) -> Result<Vec<StagedFile>> {
        let columns = [EventField::WriteId, EventField::Bucket, EventField::RowId].map(EventField::column).into();
        let format = FormatSpec { columns, ..self.spec.format.clone() };
        let in_order = |files| {
            let scan = scan_of(spec_of_files(&self.spec.target, files, format.clone()))?;
            let ids: Vec<_> = scan.schema().columns().into_iter().map(Expr::Column).collect();
            let sorted = LogicalPlanBuilder::new(scan).sort(ids.iter().map(|id| id.clone().sort(true, true)));
            sorted.and_then(|plan| plan.project(ids.into_iter().chain([lit(true)]))?.build()).map_err(from_engine)
        };
        self.write(self.runs(files), &super::deleting(self.spec.clone(), write_id, false), in_order).await
    }

    /// A bucket of a full ACID table must be one file. Sorted files of another would not stay so if they were joined.
    fn runs(&self, files: Vec<DataFile>) -> Vec<Run> {
        let is_numbered = self.table.is_full_acid() || self.storage.num_buckets > 0;
        let mut buckets: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in files {
            buckets.entry(is_numbered.then(|| location::bucket_of(&file.path).unwrap_or(0))).or_default().push(file);
        }
        let limit = match is_numbered {
            true if self.storage.sort_columns.is_empty() => u64::MAX,
            true => 0,
            false => self.session.settings().integer(keys::MERGE_SIZE_PER_TASK).try_into().unwrap_or(0),
        };
        let runs = buckets.iter().flat_map(|(number, files)| {
            runs_within(files, limit, |file| file.size).into_iter().map(|run| (*number, run.to_vec()))
        });
        runs.collect()
    }

    fn scan(&self, files: Vec<DataFile>, versions: Option<Arc<Versions>>, with_ids: bool) -> ScanSpec {
        let mut scan = spec_of_files(&self.spec.target, files, self.spec.format.clone());
        scan.parts[0].versions = versions;
        if with_ids {
            let row_id = VirtualColumn::RowId.to_column();
            let fields = scan.schema.fields().iter().cloned().chain([row_id.to_arrow().into()]);
            scan.schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
            scan.types.push(row_id.ty);
            scan.virtual_columns.push(VirtualColumn::RowId);
        }
        scan
    }

    async fn write(
        &self,
        runs: Vec<Run>,
        spec: &WriteSpec,
        query: impl Fn(Vec<DataFile>) -> Result<LogicalPlan>,
    ) -> Result<Vec<StagedFile>> {
        let (numbers, runs): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        let written = write_each(runs.into_iter().map(query).collect::<Result<_>>()?, spec, self.session).await?;
        let files = written.into_iter().zip(numbers).flat_map(|(files, number)| {
            files.into_iter().map(move |file| StagedFile { path: file.path, rows: file.rows, number })
        });
        Ok(files.collect())
    }
}

/// Plain files with the rows of each layout, which is what Hive's exports hold, each with its bucket if its name does not tell.
pub(crate) async fn files_to_export(
    table: &Table,
    layouts: Vec<Layout>,
    target: &str,
    transaction: &mut Transaction,
    session: &Session,
) -> Result<Vec<Vec<(DataFile, Option<u32>)>>> {
    let mut exported = Vec::new();
    for layout in layouts {
        if !table.is_full_acid() {
            exported.push(layout.files().map(|file| (file.clone(), None)).collect());
            continue;
        }
        let staging = transaction.stage(target)?;
        let mut files = Vec::new();
        for StagedFile { path, number, .. } in
            Copier::new(table, &table.storage, &staging, session)?.rows(layout, false).await?
        {
            files.push((session.storage().file(&path)?, number));
        }
        exported.push(files);
    }
    Ok(exported)
}
