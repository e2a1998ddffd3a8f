//! Makes each edit, unless it has been made. An alteration changes only what the statement changed, in the message
//! that the server has now, so that what others have set and what skep does not understand both survive.

use std::collections::HashMap;

use skep_error::{Code, Error};
use skep_thrift::Fields;
use skep_thrift::metastore::calls::*;
use skep_thrift::metastore::{
    self as thrift, AddPartitionsRequest, DropPartitionsRequest, EnvironmentContext, Fault, PartitionChoice, Wrapped,
};

use super::connection::{Answer, Retyped, found};
use super::objects::{create_request, id_of};
use super::script::{Edit, Identity, Put};
use super::statistics::unmark;
use super::{Release, Remote, Setback};
use crate::parameter::{LAST_DDL_TIME, NUM_FILES, STATS_ACCURATE, TOTAL_SIZE, TRANSLATED_TO_EXTERNAL};
use crate::{Database, Parameters, Table, TableName, partition_name, wire};

/// Hive 4 measures a directory for itself, and doubts the count of rows, unless it is given this figure too.
const ERASURE_CODED_FILES: &str = "numFilesErasureCoded";

pub(super) struct Editor<'a> {
    pub remote: &'a Remote,
    pub is_repeat: bool,
    pub transaction: i64,
    /// The columns of each table or partition whose statistics are still to come.
    pub measured: HashMap<(TableName, Option<String>), Vec<String>>,
}

pub(super) fn keep_statistics() -> Option<EnvironmentContext> {
    Some(Wrapped([("DO_NOT_UPDATE_STATS".into(), "true".into())].into()))
}

fn overtaken(what: impl std::fmt::Display) -> Setback {
    Setback::Overtaken(Error::conflict(format!("{what} was dropped or renamed while the statement ran")))
}

impl Editor<'_> {
    pub async fn make(&self, edit: &Edit) -> Answer<()> {
        let (remote, server) = (self.remote, &self.remote.connections);
        match edit {
            Edit::CreateDatabase(database) => {
                self.unless_made(server.tell::<CreateDatabase>((wire::write_database(database),)).await)
            }
            Edit::AlterDatabase(pair) => self.alter_database(&pair[0], &pair[1]).await,
            Edit::DropDatabase(Database { name, create_time, .. }) => match remote.database(name).await? {
                Some(present) if present.create_time == *create_time => {
                    server.tell::<DropDatabase>((name.clone(), false, false)).await
                }
                _ => Ok(()),
            },
            Edit::CreateFunction(function) => {
                let function = thrift::Function { owner: Some(remote.user.clone()), ..wire::write_function(function) };
                self.unless_made(server.tell::<CreateFunction>((function,)).await)
            }
            Edit::DropFunction(function) => {
                found(server.tell::<DropFunction>((function.database.clone(), function.name.clone())).await).map(drop)
            }
            Edit::CreateTable(table) => self.create_table(table).await,
            Edit::AlterTable(pair) => self.alter_table(&pair[0], &pair[1]).await,
            Edit::DropTable(Identity { name, id, .. }) => match self.table(name, *id).await? {
                Some(_) => server.tell::<DropTable>((name.database.clone(), name.name.clone(), false)).await,
                None if self.is_repeat => Ok(()),
                None => Err(overtaken(name)),
            },
            Edit::AddConstraints(table, constraints) => remote.add_constraints(table, constraints).await,
            Edit::DropConstraints(table, constraints) => remote.drop_constraints(table, constraints).await,
            Edit::PutPartitions { table, puts } => self.put_partitions(table, puts).await,
            Edit::DropPartitions { table, partitions } => self.drop_partitions(table, partitions).await,
            Edit::Announce { table, writes } => remote.announce(self.transaction, table, writes).await,
            Edit::SeedWriteId { table, write_id } => remote.seed_write_id(table, *write_id).await,
            Edit::Compacting { compaction, highest_write_id } => {
                remote.note_compacting(*compaction, self.transaction, *highest_write_id).await
            }
            Edit::Compacted(compaction) => remote.note_compacted(*compaction, self.transaction).await,
            Edit::Cleaned(compaction) => remote.note_cleaned(*compaction).await,
        }
    }

    fn unless_made(&self, answer: Answer<()>) -> Answer<()> {
        answer.or_else(|setback| if self.is_repeat && setback.is(Fault::AlreadyExists) { Ok(()) } else { Err(setback) })
    }

    /// `None` if the name is free, or another table has taken it.
    async fn table(&self, name: &TableName, id: i64) -> Answer<Option<(Fields, thrift::Table)>> {
        Ok(self.remote.whole_table(name).await?.filter(|(_, table)| id == 0 || id_of(table) == id))
    }

    async fn alter_database(&self, old: &Database, new: &Database) -> Answer<()> {
        let mut whole = self.remote.whole_database(&old.name).await?.ok_or_else(|| overtaken(&old.name))?;
        whole.patch(&wire::write_database(old), &wire::write_database(new))?;
        self.remote.connections.tell::<Retyped<AlterDatabase, _, ()>>((old.name.clone(), whole)).await
    }

    async fn create_table(&self, table: &Table) -> Answer<()> {
        if self.is_repeat
            && let Some((_, present)) = self.remote.whole_table(&table.name).await?
        {
            let is_ours = present.owner == table.owner
                && present.parameters.get(LAST_DDL_TIME) == table.parameters.get(LAST_DDL_TIME);
            return if is_ours { Ok(()) } else { Err(Error::coded(Code::TableExists, &table.name).into()) };
        }
        let (server, mut request) = (&self.remote.connections, create_request(table));
        self.settle(&mut request.table.parameters, table.is_transactional(), &table.name, None);
        match self.remote.release {
            Release::Four => server.tell::<CreateTableReq>((request,)).await,
            _ if table.constraints.is_empty() => {
                server.tell::<CreateTableWithContext>((request.table, request.context)).await
            }
            _ => {
                let thrift::CreateTableRequest {
                    table,
                    primary_keys,
                    foreign_keys,
                    unique,
                    not_null,
                    defaults,
                    checks,
                    ..
                } = request;
                let arguments = (table, primary_keys, foreign_keys, unique, not_null, defaults, checks);
                server.tell::<CreateTableWithConstraints>(arguments).await
            }
        }
    }

    async fn alter_table(&self, old: &Table, new: &Table) -> Answer<()> {
        let (before, mut after) = (wire::write_table(old), wire::write_table(new));
        let present = self.table(&old.name, old.id).await?;
        if old.name == new.name {
            let (whole, stored) = present.ok_or_else(|| overtaken(&old.name))?;
            return self.send_table(whole, stored, &before, &after).await;
        }
        // Hive 4 moves the directory of a table that has this parameter both before and after its rename.
        let translated = after.parameters.remove_entry(TRANSLATED_TO_EXTERNAL);
        match present {
            Some((whole, stored)) => {
                self.check_stays(old, new).await?;
                self.remote.drop_partition_statistics(old).await?;
                self.send_table(whole, stored, &before, &after).await?;
            }
            None if self.is_repeat => {}
            None => return Err(overtaken(&old.name)),
        }
        let (whole, stored) = self.table(&new.name, old.id).await?.ok_or_else(|| overtaken(&old.name))?;
        if translated.is_none() {
            return Ok(());
        }
        let mut restored = stored.clone();
        restored.parameters.extend(translated);
        // The rename stands, so this must be tried again, however it fails.
        let outcome = self.send_table(whole, stored.clone(), &stored, &restored).await;
        outcome.map_err(|cause| Setback::Unanswered(cause.into()))
    }

    /// The server moves a managed table that is renamed without a new location, if it is in its default place.
    async fn check_stays(&self, old: &Table, new: &Table) -> Answer<()> {
        let (Some(location), false) = (&old.storage.location, old.is_external()) else { return Ok(()) };
        let database = self.remote.database(&old.name.database).await?.unwrap_or_default();
        let directories = [self.remote.tables_directory(&database, old), database.location];
        let is_default = |directory: &String| location.eq_ignore_ascii_case(&format!("{directory}/{}", old.name.name));
        if new.storage.location == old.storage.location && directories.iter().any(is_default) {
            let what = format!("With a remote metastore, renaming {}, whose directory cannot move with it,", old.name);
            return Err(Error::unsupported(what).into());
        }
        Ok(())
    }

    async fn send_table(
        &self,
        mut whole: Fields,
        stored: thrift::Table,
        old: &thrift::Table,
        new: &thrift::Table,
    ) -> Answer<()> {
        whole.patch(old, new)?;
        let patched: thrift::Table = whole.decode()?;
        let (mut settled, name) = (patched.clone(), TableName::new(&new.database, &new.name));
        forget_if_raced(&mut settled.parameters, &stored.parameters, [&old.parameters, &new.parameters]);
        self.settle(&mut settled.parameters, is_transactional(&patched), &name, None);
        whole.patch(&patched, &settled)?;
        let arguments = (stored.database, stored.name, whole, keep_statistics());
        self.remote.connections.tell::<Retyped<AlterTableWithContext, _, ()>>(arguments).await
    }

    async fn put_partitions(&self, table: &Identity, puts: &[Put]) -> Answer<()> {
        let Identity { name, id, keys } = table;
        let (_, stored_table) = self.table(name, *id).await?.ok_or_else(|| overtaken(name))?;
        let all = puts.iter().flat_map(|put| put.old.iter().chain([&put.new]));
        let mut names: Vec<_> = all.map(|partition| partition_name(keys, &partition.values)).collect();
        names.dedup();
        let mut present = HashMap::new();
        for whole in self.remote.partitions_named::<Fields>(name, &names).await? {
            let stored: thrift::Partition = whole.decode()?;
            present.insert(stored.values.clone(), (whole, stored));
        }

        let (mut added, mut altered, mut gone) = (Vec::new(), Vec::new(), None);
        for Put { old, new } in puts {
            let (label, mut after) = (partition_name(keys, &new.values), wire::write_partition(name, new));
            let is_in_place = old.as_ref().is_some_and(|old| old.values == new.values);
            let (mut whole, stored) = match present.remove(&new.values) {
                Some(found) => found,
                None if is_in_place => {
                    gone = Some(overtaken(format_args!("Partition {label} of {name}")));
                    continue;
                }
                None => {
                    self.settle(&mut after.parameters, is_transactional(&stored_table), name, Some(label));
                    added.push(after);
                    continue;
                }
            };
            // One that was to be added is there already: from an earlier run, or from another who wrote to it.
            let before = old
                .as_ref()
                .filter(|_| is_in_place)
                .map_or_else(|| after.clone(), |old| wire::write_partition(name, old));
            if !is_in_place && !is_same_place(&stored, &after) {
                return Err(Error::execution(format!("Partition already exists: {label} of {name}")).into());
            }
            whole.patch(&before, &after)?;
            let patched: thrift::Partition = whole.decode()?;
            let mut settled = patched.clone();
            forget_if_raced(&mut settled.parameters, &stored.parameters, [&before.parameters, &after.parameters]);
            self.settle(&mut settled.parameters, is_transactional(&stored_table), name, Some(label));
            whole.patch(&patched, &settled)?;
            altered.push(whole);
        }
        self.send_partitions(name, added, altered).await?;
        gone.map_or(Ok(()), Err)
    }

    async fn send_partitions(
        &self,
        name: &TableName,
        partitions: Vec<thrift::Partition>,
        altered: Vec<Fields>,
    ) -> Answer<()> {
        let (server, database, table) = (&self.remote.connections, name.database.clone(), name.name.clone());
        if !altered.is_empty() {
            let arguments = (database.clone(), table.clone(), altered, keep_statistics());
            server.tell::<Retyped<AlterPartitionsWithContext, _, ()>>(arguments).await?;
        }
        if !partitions.is_empty() {
            let (if_not_exists, need_result) = (true, Some(false));
            let request =
                AddPartitionsRequest { database, table, partitions, if_not_exists, need_result, ..Default::default() };
            server.tell::<AddPartitionsReq>((request,)).await?;
        }
        Ok(())
    }

    async fn drop_partitions(
        &self,
        Identity { name, id, keys }: &Identity,
        partitions: &[(Vec<String>, i64)],
    ) -> Answer<()> {
        self.table(name, *id).await?.ok_or_else(|| overtaken(name))?;
        let mut names: Vec<_> = partitions.iter().map(|(values, _)| partition_name(keys, values)).collect();
        if self.is_repeat {
            // Someone may have added one of the same name since it was dropped.
            let mut present: Vec<thrift::Partition> = self.remote.partitions_named(name, &names).await?;
            present.retain(|one| partitions.contains(&(one.values.clone(), one.create_time.into())));
            names = present.iter().map(|one| partition_name(keys, &one.values)).collect();
        }
        if names.is_empty() {
            return Ok(());
        }
        let request = DropPartitionsRequest {
            database: name.database.clone(),
            table: name.name.clone(),
            partitions: PartitionChoice { names: Some(names), expressions: None },
            delete_data: false,
            if_exists: Some(true),
            need_result: Some(false),
            ..DropPartitionsRequest::default()
        };
        self.remote.connections.tell::<DropPartitionsReq>((request,)).await.map(drop)
    }

    /// Leaves marked as current only the statistics that Hive may answer queries from. Those of a transactional table
    /// are stored before it is known whether the transaction commits.
    fn settle(
        &self,
        parameters: &mut Parameters,
        is_transactional: bool,
        table: &TableName,
        partition: Option<String>,
    ) {
        if is_transactional {
            parameters.remove(STATS_ACCURATE);
        } else if let Some(columns) = self.measured.get(&(table.clone(), partition)) {
            unmark(parameters, columns);
        }
        if self.remote.release == Release::Four && parameters.contains_key(NUM_FILES) {
            parameters.entry(ERASURE_CODED_FILES.into()).or_insert_with(|| "0".into());
        }
    }
}

/// If another has written files since the statement read the figures, neither's are those of all the files.
fn forget_if_raced(parameters: &mut Parameters, stored: &Parameters, own: [&Parameters; 2]) {
    if own.iter().all(|own| [NUM_FILES, TOTAL_SIZE].iter().any(|key| own.get(*key) != stored.get(*key))) {
        parameters.remove(STATS_ACCURATE);
    }
}

fn is_transactional(table: &thrift::Table) -> bool {
    table.parameters.get(crate::TRANSACTIONAL).is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
}

fn is_same_place(a: &thrift::Partition, b: &thrift::Partition) -> bool {
    let [a, b] = [a, b].map(|partition| partition.storage.as_ref().and_then(|storage| storage.location.as_deref()));
    a.map(super::claims::plain) == b.map(super::claims::plain)
}
