//! Joins small files: those that a write has just staged, and those of `ALTER TABLE ... CONCATENATE`.
//!
//! Only neighbours are joined, so the rows keep their order. Nothing is visible until
//! the statement commits.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::ExecutionPlanProperties;
use futures::StreamExt;
use itertools::Itertools;
use skep_analyzer::{Bucketing, Destination, Write};
use skep_config::{Settings, keys};
use skep_error::{Code, Error, Result};
use skep_exec::{Engine, HiveScan, Plan, ScanSpec, WriteExec, WriteSpec, WrittenFile};
use skep_formats::FormatSpec;
use skep_functions::from_engine;
use skep_metastore::{FieldSchema, Table, partition_name};
use skep_plan::Reduce;
use skep_warehouse::{DataFile, Rewrite, location};

use crate::scan::spec_of_files;
use crate::{Session, format_spec, statistics};

/// What to do if a write leaves small files.
pub struct Merge {
    /// How the files were written, and where.
    pub spec: WriteSpec,
    /// A directory's files are merged if they are smaller than this on average.
    pub average_bytes: u64,
    /// Files are joined as long as together they are no larger.
    pub merged_bytes: u64,
}

impl Merge {
    /// The settings decide, if they are set. Otherwise the files are merged that only the number of threads divides.
    /// The writers are told, so that they need not write twice what they can join beforehand.
    pub(crate) fn after(
        write: &Write,
        operators: &mut Plan,
        spec: WriteSpec,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let is_bucketed = matches!(&write.destination, Destination::Table(target)
            if Bucketing::of(&target.table, &target.table.storage).is_some());
        // Each file has its own header and footer.
        let skips_lines = spec.format.properties.keys().any(|key| key.starts_with("skip."));
        let shuffles = |node: &LogicalPlan| {
            use LogicalPlan::{Aggregate, Join, Sort, Window};
            Ok(matches!(node, Aggregate(_) | Join(_) | Sort(_) | Window(_)) || Reduce::ending(node).is_some())
        };
        let older_key = match write.query.exists(shuffles).map_err(from_engine)? {
            true => keys::MERGE_MAPREDFILES,
            false => keys::MERGE_MAPFILES,
        };
        let is_arranged = settings.reducers().is_some() || Reduce::ending(&write.query).is_some();
        let writers = operators.output_partitioning().partition_count() as u64;
        let chosen = [keys::MERGE_TEZFILES, older_key].into_iter().find_map(|key| settings.chosen_flag(key));
        if !chosen.unwrap_or(!is_arranged && writers > 1) || is_bucketed || skips_lines || spec.events.is_some() {
            return Ok(None);
        }
        let average_bytes = bytes(settings, keys::MERGE_SMALLFILES_AVGSIZE);
        let merged_bytes = bytes(settings, keys::MERGE_SIZE_PER_TASK);
        if let Some(write) = operators.downcast_ref::<WriteExec>() {
            *operators = write.joining_below(average_bytes.min(merged_bytes / writers.max(1)));
        }
        Ok(Some(Self { spec, average_bytes, merged_bytes }))
    }

    /// The files come, and are given back, in the order of their partitions.
    pub(crate) async fn run(&self, files: Vec<WrittenFile>, session: &Session) -> Result<Vec<WrittenFile>> {
        let mut runs = Vec::new();
        for directory in files.chunk_by(|a, b| a.partition == b.partition) {
            let average = directory.iter().map(|file| file.bytes).sum::<u64>() / directory.len() as u64;
            let limit = if average < self.average_bytes { self.merged_bytes } else { 0 };
            runs.extend(runs_within(directory, limit, |file| file.bytes));
        }
        let to_join = runs.iter().filter(|run| run.len() > 1);
        let to_join: Vec<Vec<_>> = to_join.map(|run| run.iter().map(|file| file.path.clone()).collect()).collect();
        let mut joined = self.join(to_join, session).await?.into_iter();
        let merged = runs.into_iter().map(|run| {
            let [first, _, ..] = run else { return Ok(run[0].clone()) };
            let path = joined.next().ok_or_else(|| Error::internal("a merge lost its rows"))?;
            let (rows, bytes) = (run.iter().map(|file| file.rows).sum(), session.storage().file(&path)?.size);
            let (profiles, is_exact) = (statistics::merged_profiles(run), run.iter().all(|file| file.is_exact));
            Ok(WrittenFile { path, rows, bytes, profiles, is_exact, ..first.clone() })
        });
        merged.collect()
    }

    /// Text is joined as bytes, for a value that holds a delimiter would not survive being parsed. Of its codecs, only
    /// lzop has streams that cannot follow one another.
    async fn join(&self, runs: Vec<Vec<PathBuf>>, session: &Session) -> Result<Vec<PathBuf>> {
        let format = &self.spec.format;
        if format.input_format.ends_with("TextInputFormat")
            && !format.properties.contains_key("serialization.encoding")
            && format.open()?.extension()? != ".lzo"
        {
            let storage = session.storage().clone();
            let append = move |run: &Vec<PathBuf>| storage.concatenate(&run[0], &run[1..]);
            let appended = tokio::task::spawn_blocking(move || runs.iter().map(append).collect());
            return appended.await.map_err(Error::internal)?;
        }
        let runs = runs.into_iter().map(|run| run.into_iter().map(|path| session.storage().file(path)).collect());
        rewrite(runs.try_collect()?, format.clone(), &self.spec.staging, session).await
    }
}

/// `ALTER TABLE ... CONCATENATE`. It retires only the files that it has read, so rows added meanwhile stay.
pub(crate) async fn concatenate(table: &Table, values: &[String], session: &Session) -> Result<()> {
    let (warehouse, settings) = (session.warehouse(), session.settings());
    let snapshot = warehouse.snapshot(std::slice::from_ref(&table.name)).await?;
    let storage = match table.is_partitioned() {
        false => table.storage.clone(),
        true => {
            let missing = || Error::coded(Code::PartitionNotFound, partition_name(&table.partition_keys, values));
            warehouse.metastore().partition(table, values).await?.ok_or_else(missing)?.storage
        }
    };
    if !["OrcInputFormat", "RCFileInputFormat"].iter().any(|class| storage.input_format.ends_with(class)) {
        return Err(Error::coded(Code::ConcatenateFormat, "").with_hint("rewrite the files with INSERT OVERWRITE"));
    }
    if storage.num_buckets > 0 {
        return Err(Error::coded(Code::ConcatenateBuckets, ""));
    }
    let place = storage.location.as_deref().map_or_else(|| location::of_table(table), Ok)?;
    let files = snapshot.list(place).await?;
    drop(snapshot);

    let mut runs = runs_within(&files, bytes(settings, keys::MERGE_SIZE_PER_TASK), |file| file.size);
    runs.retain(|run| run.len() > 1);
    if runs.is_empty() {
        return Ok(());
    }
    let mut format = skep_analyzer::JavaCode::with_jvm(session, format_spec(table, &storage, settings))?;
    // Files may hold columns that were added without CASCADE, which the partition will see once it is given them.
    format.columns.extend(table.storage.columns.iter().skip(storage.columns.len()).map(FieldSchema::to_column));
    let mut transaction = warehouse.begin();
    let staging = transaction.stage(place)?;
    let new = rewrite(runs.iter().map(|run| run.to_vec()).collect(), format, &staging, session).await?;
    let (table, partition) = (table.clone(), values.to_vec());
    transaction.rewrite(Rewrite { table, partition, old: runs.concat(), new });
    transaction.commit().await
}

fn bytes(settings: &Settings, key: keys::Integer) -> u64 {
    settings.integer(key).try_into().unwrap_or(0)
}

/// Divides files into runs of neighbours, each of one file or of at most `limit` bytes.
pub(crate) fn runs_within<T>(mut files: &[T], limit: u64, size: impl Fn(&T) -> u64) -> Vec<&[T]> {
    let mut runs = Vec::new();
    while !files.is_empty() {
        let mut total = 0;
        let fitting = files.iter().take_while(|file| {
            total += size(file);
            total <= limit
        });
        let run;
        (run, files) = files.split_at(fitting.count().max(1));
        runs.push(run);
    }
    runs
}

/// A new file for each run that has rows. A thread takes one run at a time.
async fn rewrite(
    runs: Vec<Vec<DataFile>>,
    format: FormatSpec,
    staging: &Path,
    session: &Session,
) -> Result<Vec<PathBuf>> {
    let spec = WriteSpec::plain(staging.to_owned(), location::from_path(staging), format);
    let scans = runs.into_iter().map(|files| scan_of(spec_of_files(&spec.target, files, spec.format.clone())));
    let written = write_each(scans.try_collect()?, &spec, session).await?;
    Ok(written.into_iter().flatten().map(|file| file.path).collect())
}

pub(crate) fn scan_of(spec: ScanSpec) -> Result<LogicalPlan> {
    let source = provider_as_source(Arc::new(HiveScan::new(spec)));
    LogicalPlanBuilder::scan("files", source, None).and_then(LogicalPlanBuilder::build).map_err(from_engine)
}

/// Gives each query one thread, so that it has one file with its rows in order, or none if it has no rows.
pub(crate) async fn write_each(
    queries: Vec<LogicalPlan>,
    spec: &WriteSpec,
    session: &Session,
) -> Result<Vec<Vec<WrittenFile>>> {
    let mut one_thread = session.settings().clone();
    one_thread.set_threads(1);
    let (engine, control) = (&Engine::new(&one_thread), &session.control());
    let writes = futures::stream::iter(queries)
        .map(|query| async move { engine.run_write(engine.plan_write(&query, spec.clone()).await?, control).await });
    // Each write is awaited even if one fails, so that none outlives the staging directory.
    let written: Vec<_> = writes.buffered(session.settings().threads()).collect().await;
    written.into_iter().collect()
}
