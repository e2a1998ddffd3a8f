//! Plans stages: turns a compiled statement into the tasks that carry it out.

use std::path::PathBuf;
use std::sync::Arc;

use skep_analyzer::{Analyzed, Command, Destination, TableDestination, Write, WriteStatement};
use skep_config::keys;
use skep_error::{Error, Result};
use skep_exec::WriteSpec;
use skep_metastore::Partition;
use skep_warehouse::{Transaction, location};

use crate::cluster::Placement;
use crate::format::storage_format;
use crate::merge::Merge;
use crate::shared::spool;
use crate::stages::{StagePlan, Task};
use crate::stores::{self, StoreInsert};
use crate::{Session, ddl, format_spec, schema_file, statistics};

/// Without a transaction to stage files in, the plan can be explained but not run.
pub(crate) async fn plan_stages(
    mut statement: Analyzed,
    session: &Session,
    transaction: Option<&mut Transaction>,
) -> Result<StagePlan> {
    let placement = Placement::choose(&mut statement, session).await?;
    plan_stages_in(&placement, statement, session, transaction).await
}

pub(crate) async fn plan_stages_in(
    placement: &Placement,
    statement: Analyzed,
    session: &Session,
    transaction: Option<&mut Transaction>,
) -> Result<StagePlan> {
    let mut plan = StagePlan::default();
    match statement {
        Analyzed::Query(query) => {
            let stage = plan.push(Task::Query(placement.engine().plan(&query.plan).await?), None);
            plan.push(Task::Fetch { columns: query.columns }, [stage]);
        }
        Analyzed::Write(statement) => plan_writes(&mut plan, statement, placement, session, transaction).await?,
        Analyzed::Survey(survey) => statistics::plan(&mut plan, survey, placement.engine(), session).await?,
        Analyzed::Command(command) => _ = plan.push(Task::Ddl(Box::new(command)), None),
        Analyzed::Explain { .. } | Analyzed::SyntaxTree(_) => {
            return Err(Error::semantic("EXPLAIN cannot explain itself"));
        }
    }
    for stage in &mut plan.stages {
        if let Task::Query(operators) | Task::Write(operators) = &mut stage.task {
            *operators = placement.ready(operators.clone())?;
        }
    }
    Ok(plan)
}

async fn plan_writes(
    plan: &mut StagePlan,
    mut statement: WriteStatement,
    placement: &Placement,
    session: &Session,
    mut transaction: Option<&mut Transaction>,
) -> Result<()> {
    let engine = placement.engine();
    let mut source = None;
    if let Some(shared) = statement.shared {
        let near = target_location(&statement.writes[0].destination, session).await?;
        let staging = transaction.as_mut().map(|transaction| transaction.stage(&near)).transpose()?;
        source = Some(
            plan.push(Task::Shared(spool(shared, &mut statement.writes, staging, placement, session).await?), None),
        );
    }
    let waits = stores::reads_its_target(&statement.writes, session.settings());
    for mut write in statement.writes {
        let mut create = None;
        match &mut write.destination {
            Destination::Directory { path, .. } => *path = location::normalize(path)?,
            Destination::Table(TableDestination { table, .. }) if statement.creates_table => {
                ddl::locate(Arc::make_mut(table), session.warehouse()).await?;
                create = Some(Command::CreateTable { table: Box::new(table.as_ref().clone()), if_not_exists: false });
            }
            Destination::Table(target)
                if target.if_not_exists && static_partition(target, session).await?.is_some() =>
            {
                continue;
            }
            Destination::Table(_) => {}
        }
        if let Destination::Table(TableDestination { table, .. }) = &write.destination
            && let Some(store) = stores::store_of(table, session.settings())?
        {
            let insert = StoreInsert { table: table.clone(), store, creates_table: create.is_some(), waits };
            stores::plan_insert(plan, insert, write, source, placement, session, transaction.as_deref_mut()).await?;
            continue;
        }
        let spec = write_spec(&write.destination, write.numbered, session)?;
        let mut spec = crate::acid::with_events(spec, &write.destination, session.settings());
        if let Some(transaction) = &mut transaction {
            spec.staging = transaction.stage(&target_location(&write.destination, session).await?)?;
        }
        let mut operators = engine.plan_write(&write.query, spec.clone()).await?;
        let merge = Merge::after(&write, &mut operators, spec, session.settings())?;
        let Write { destination, .. } = write;
        let write = plan.push(Task::Write(operators), source);
        let write = merge.map_or(write, |merge| plan.push(Task::Merge(Box::new(merge)), [write]));
        let create = create.map(|command| plan.push(Task::Ddl(Box::new(command)), [write]));
        let is_table = matches!(destination, Destination::Table(_));
        let moved = plan.push(Task::Move(Box::new(destination)), [write].into_iter().chain(create));
        if is_table {
            plan.push(Task::Statistics, [moved]);
        }
    }
    Ok(())
}

fn write_spec(destination: &Destination, numbered: bool, session: &Session) -> Result<WriteSpec> {
    let settings = session.settings();
    let (target, format, dynamic_keys) = match destination {
        Destination::Table(target) => (
            target.table.name.to_string(),
            format_spec(&target.table, &target.table.storage, settings),
            target.dynamic_keys(),
        ),
        Destination::Directory { path, storage, .. } => (path.clone(), storage_format(storage, settings), &[][..]),
    };
    let format = schema_file::embedded(format, session)?;
    // A format that cannot be written is refused before any row is computed.
    format.open()?;
    Ok(WriteSpec {
        staging: PathBuf::new(),
        target,
        format,
        partition_types: dynamic_keys.iter().map(|key| key.ty.clone()).collect(),
        numbered,
        max_files: settings.integer(keys::EXEC_MAX_CREATED_FILES).try_into().unwrap_or(0),
        max_partitions: settings.integer(keys::EXEC_MAX_DYNAMIC_PARTITIONS).try_into().unwrap_or(0),
        default_partition: settings.text(keys::EXEC_DEFAULT_PARTITION_NAME).to_owned(),
        joins_below: 0,
        events: None,
        store: None,
        profiles: matches!(destination, Destination::Table(target) if statistics::are_gathered(&target.table, settings)),
    })
}

/// Where the files will end up, which decides the file system that they are staged on.
async fn target_location(destination: &Destination, session: &Session) -> Result<String> {
    match destination {
        Destination::Directory { path, .. } => Ok(path.clone()),
        Destination::Table(target) => {
            match static_partition(target, session).await?.and_then(|found| found.storage.location) {
                Some(location) => Ok(location),
                None => location::of_table(&target.table).map(str::to_owned),
            }
        }
    }
}

/// The partition that the statement names in full, if it exists.
async fn static_partition(target: &TableDestination, session: &Session) -> Result<Option<Partition>> {
    match target.partition.iter().cloned().collect::<Option<Vec<_>>>() {
        Some(values) if !values.is_empty() => session.warehouse().metastore().partition(&target.table, &values).await,
        _ => Ok(None),
    }
}
