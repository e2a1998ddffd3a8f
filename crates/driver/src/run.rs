//! Runs a statement's stages. Whatever they write is declared on one transaction, and committed after the last.

use std::collections::{BTreeMap, HashMap};

use skep_analyzer::{Command, Destination, TableDestination};
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_exec::WrittenFile;
use skep_warehouse::{Insert, StagedFile, Transaction};

use crate::reads::Reads;
use crate::stages::{StagePlan, Task};
use crate::stores::OpenInserts;
use crate::writes::{run_puts, run_writes};
use crate::{Output, Session, acid, ddl, statistics, watch};

pub(crate) async fn run(
    mut plan: StagePlan,
    reads: Reads,
    transaction: Transaction,
    session: &mut Session,
) -> Result<Output> {
    let inserts = OpenInserts::begin(std::mem::take(&mut plan.store_inserts), session).await?;
    match run_stages(plan, reads, transaction, session).await {
        Err(error) => Err(inserts.fail(error, session).await),
        output => output,
    }
}

async fn run_stages(
    plan: StagePlan,
    mut reads: Reads,
    mut transaction: Transaction,
    session: &mut Session,
) -> Result<Output> {
    let control = session.control();
    let mut output = Output::none();
    let mut queries = HashMap::new();
    let mut has_changes = false;
    watch::announce(&plan, session);
    let mut written: HashMap<_, _> =
        run_writes(&plan, session).await?.into_iter().map(|(position, files)| (Some(position), files)).collect();
    output.modified_rows = run_puts(&plan, session).await?;
    let log_start = watch::stage_logger(&plan, session);
    for (position, stage) in plan.stages.into_iter().enumerate() {
        if !matches!(stage.task, Task::Write(_)) {
            log_start(position, &stage.task);
        }
        let parent = stage.parents.first().copied();
        let orphan = || Error::internal("a stage has no input");
        match stage.task {
            Task::Query(query) => _ = queries.insert(Some(position), session.engine().run(query, &control)?),
            Task::Fetch { columns } => output = Output::new(columns, queries.remove(&parent).ok_or_else(orphan)?),
            // These have run.
            Task::Write(_) | Task::Shared(_) => {}
            Task::Merge(merge) => {
                let files = written.remove(&parent).ok_or_else(orphan)?;
                written.insert(Some(position), merge.run(files, session).await?);
                watch::finish_stage(position, session);
            }
            Task::Ddl(command) => match *command {
                // The table of a CTAS comes into being with its rows, or not at all.
                Command::CreateTable { table, .. } if parent.is_some() => {
                    transaction.create_table(*table);
                    has_changes = true;
                }
                command => output = ddl::run(&command, transaction.beside(), session).await?,
            },
            Task::Move(destination) => {
                let files = written.remove(&parent).ok_or_else(orphan)?;
                check_partitions_made(&destination, &files, session.settings())?;
                reads.build.iter_mut().for_each(|build| build.note_files(&files));
                // An updated row has been counted among the deleted.
                let counts = !matches!(&*destination, Destination::Table(target) if target.version.updates);
                *output.modified_rows.get_or_insert(0) +=
                    files.iter().filter(|_| counts).map(|file| file.rows).sum::<u64>();
                output.notices.push(declare_move(*destination, files, &reads, &mut transaction, session.settings())?);
                has_changes = true;
            }
            // The files carry their statistics, and the commit adds them to the catalog with the move.
            Task::Statistics => {}
            Task::Analyze(recording) => {
                recording.declare(queries.remove(&parent), &mut transaction).await?;
                has_changes = true;
            }
        }
    }
    if has_changes {
        if control.is_cancelled() {
            return Err(Error::cancelled());
        }
        reads.declare_listings(&mut transaction)?;
        transaction.commit().await?;
    }
    Ok(output)
}

fn check_partitions_made(destination: &Destination, files: &[WrittenFile], settings: &Settings) -> Result<()> {
    let is_dynamic = matches!(destination, Destination::Table(target) if !target.dynamic_keys().is_empty());
    if is_dynamic && files.is_empty() && settings.flag(keys::ERROR_ON_EMPTY_PARTITION) {
        let hint = format!("set {}=false to allow this", keys::ERROR_ON_EMPTY_PARTITION.name);
        return Err(Error::execution("This query creates no partitions.").with_hint(hint));
    }
    Ok(())
}

/// Gives the line that tells the user of it.
fn declare_move(
    destination: Destination,
    files: Vec<WrittenFile>,
    reads: &Reads,
    transaction: &mut Transaction,
    settings: &Settings,
) -> Result<String> {
    let staged = |file: WrittenFile| StagedFile { path: file.path, rows: file.rows, number: file.number };
    Ok(match destination {
        Destination::Directory { path, local, .. } => {
            transaction.overwrite_directory(&path, files.into_iter().map(staged).collect());
            format!("Moving data to {}directory {path}", if local { "local " } else { "" })
        }
        Destination::Table(target) => {
            let mut by_partition: BTreeMap<Vec<String>, Vec<WrittenFile>> = BTreeMap::new();
            // With no rows, a static target is still emptied or created. No dynamic partition is touched.
            if target.dynamic_keys().is_empty() {
                by_partition.insert(Vec::new(), Vec::new());
            }
            for mut file in files.into_iter().filter(|file| file.rows > 0) {
                by_partition.entry(std::mem::take(&mut file.partition)).or_default().push(file);
            }
            let TableDestination { table, partition, overwrite, version, .. } = target;
            let in_full = |dynamic: &Vec<String>| partition.iter().flatten().chain(dynamic).cloned().collect();
            let mut partitions: Vec<Vec<String>> = by_partition.keys().map(in_full).collect();
            if table.is_full_acid()
                && !overwrite
                && partition.iter().all(Option::is_none)
                && let Some(read) = reads.partitions.get(&table.name)
            {
                acid::respell(&mut partitions, read, &table, version, settings)?;
            }
            if overwrite && table.is_partitioned() {
                reads.declare_partitions(&table.name, &partitions, transaction, settings);
            }
            for (partition, files) in partitions.into_iter().zip(by_partition.into_values()) {
                let mut profiles = statistics::merged_profiles(&files);
                if statistics::are_gathered(&table, settings) && !version.deletes {
                    profiles.resize(table.storage.columns.len(), Default::default());
                }
                let files = files.into_iter().map(staged).collect();
                let insert = Insert { table: table.as_ref().clone(), partition, files, overwrite, profiles };
                transaction.insert_version(insert, version);
            }
            format!("Loading data to table {}", table.name)
        }
    })
}
