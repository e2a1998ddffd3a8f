//! Writes to transactional tables. Each adds directories, and leaves it to the cleaner to take others away.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use skep_error::{Error, Result};
use skep_metastore::{Change, PartitionWrite, Remote, Table, TableEvent, Version, WriteIds, partition_name};

use super::Planner;
use super::conflicts::write_conflict;
use super::directories::DirectoryWrite;
use super::writes::Writes;
use crate::acid::{AcidOperation, BASE_MARKER, Compacted, Entry, EntryKind, Layout};
use crate::location::{self, file_name};
use crate::statistics::{Totals, Written};
use crate::step::Step;
use crate::storage::Status;
use crate::transaction::NewFile;

/// The name and the content of the file that marks a directory of events.
const VERSION_FILE: (&str, &str) = ("_orc_acid_version", "2");
/// Likewise of a base that has no rows. An object store would not keep an empty directory.
const EMPTY_BASE_FILE: (&str, &str) = (BASE_MARKER, r#"{"thisFileVersion":"0","dataFormat":"truncated"}"#);

type Listed = Layout<(PathBuf, Status)>;

/// What one statement adds to a transactional table or to one of its partitions.
#[derive(Default)]
pub(super) struct Versions {
    /// Those without a version get one now.
    pub writes: Vec<(Option<Version>, Vec<NewFile>)>,
    compacted: Option<Compacted>,
}

pub(super) struct Target {
    pub values: Vec<String>,
    pub location: String,
    pub overwrite: bool,
    pub versions: Versions,
}

impl Target {
    fn lacks_write_id(&self) -> bool {
        let Versions { writes, compacted } = &self.versions;
        compacted.is_none() && (writes.is_empty() || writes.iter().any(|(version, _)| version.is_none()))
    }
}

/// The directories that are added to one target.
struct Additions {
    entries: Vec<Entry<NewFile>>,
    /// The names of those that they take the place of.
    replaced: Vec<String>,
    compaction: Option<i64>,
}

impl Planner<'_> {
    pub(super) async fn add_acid(&mut self, writes: &mut Writes, operation: AcidOperation) -> Result<()> {
        match operation {
            AcidOperation::Within(transaction) => {
                writes.transaction = Some(transaction);
                self.check_still_open(transaction).await
            }
            AcidOperation::Token { table, token } => {
                let table = self.current(&table).await?;
                if self.catalog.has_token(&table, &token).await? {
                    return Err(Error::conflict(format!("{} has had a batch with the token {token}", table.name)));
                }
                self.record_events(&table, vec![TableEvent::Token(token)]).await
            }
            AcidOperation::Compacted(compacted) => {
                let table = self.current(&compacted.table).await?;
                let versions = writes.versions(&table, compacted.partition.clone());
                versions.compacted = Some(*compacted);
                Ok(())
            }
            AcidOperation::Clean { table, location, names } => self.clean(&table, &location, names).await,
        }
    }

    /// Gives the real path of each target, and what its statistics need to know.
    pub(super) async fn write_versions(
        &mut self,
        table: &Table,
        targets: Vec<Target>,
        transaction: Option<i64>,
        directories: &mut BTreeMap<PathBuf, DirectoryWrite>,
    ) -> Result<Vec<(PathBuf, Written)>> {
        let ids = self.catalog.write_ids(table).await?;
        let paths = targets.iter().map(|target| self.path(&target.location)).collect::<Result<Vec<_>>>()?;
        let layouts = paths.iter().map(|path| self.layout(path, &ids)).collect::<Result<Vec<_>>>()?;
        let mut highest = layouts.iter().map(|layout| layout.highest).fold(ids.high_watermark, i64::max);
        let mut late = Version::default();
        if targets.iter().any(Target::lacks_write_id) {
            late.write_id = self.catalog.late_write_id(table, highest).await?;
        }
        let read: HashSet<_> = self.reads.listings.iter().map(|(location, _)| location).collect();

        let (mut events, mut writes, mut written) = (Vec::new(), Vec::new(), Vec::new());
        for ((mut target, path), layout) in targets.into_iter().zip(paths).zip(layouts) {
            let partition = partition_name(&table.partition_keys, &target.values);
            let additions = match target.versions.compacted.take() {
                Some(compacted) => compacted_entries(compacted, &layout, &mut events),
                None if deletes(&target) && !read.contains(&target.location) => None,
                None => Some(written_entries(table, target, late, &layout, self.has_old_readers())),
            };
            let additions = additions.ok_or_else(|| write_conflict(table, &partition))?;
            if let Some(write) = additions.as_write(&partition) {
                highest = highest.max(write.write_id);
                writes
                    .push((write, layout.current.iter().map(|entry| (entry.kind, entry.first, entry.last)).collect()));
            }
            if !additions.replaced.is_empty() {
                let names = [&additions.replaced[..], &layout.unwanted[..]].concat();
                events.push(TableEvent::Obsolete { partition, names, compaction: additions.compaction });
            }
            written.push((path.clone(), self.account(&additions, &layout)?));
            self.create_directory(&path)?;
            for entry in additions.entries {
                let files = self.with_marker(table, entry.files, &path)?;
                directories.entry(path.join(entry.name)).or_default().files.extend(files);
            }
        }
        writes.sort_by(|a, b| a.0.partition.cmp(&b.0.partition));
        let (writes, present): (Vec<_>, Vec<Vec<_>>) = writes.into_iter().unzip();
        if let Some(transaction) = transaction {
            self.check_conflicts(table, transaction, &writes).await?;
        }
        writes.iter().zip(present).try_for_each(|(write, present)| check_unused(table, write, &present, &ids))?;
        events.extend([TableEvent::RaiseWatermark(highest), TableEvent::Written(writes)]);
        self.record_events(table, events).await?;
        Ok(written)
    }

    /// The files that count in a directory of the table, in the order of their paths.
    pub(super) async fn current_files(&mut self, table: &Table, path: &Path) -> Result<Vec<(PathBuf, Status)>> {
        if !table.is_transactional() {
            return self.storage.data_files(path);
        }
        let ids = self.catalog.write_ids(table).await?;
        let mut files: Vec<_> = self.layout(path, &ids)?.current.into_iter().flat_map(|entry| entry.files).collect();
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    fn layout(&self, path: &Path, ids: &WriteIds) -> Result<Listed> {
        Layout::read(self.storage, path, self.storage.data_files(path)?, |(path, _)| path, ids)
    }

    pub(super) async fn record_events(&mut self, table: &Table, events: Vec<TableEvent>) -> Result<()> {
        self.change(events.into_iter().map(|event| Change::RecordEvent { table: table.name.clone(), event }).collect())
            .await
    }

    fn account(&self, additions: &Additions, layout: &Listed) -> Result<Written> {
        let sizes = |replaced: bool| {
            let entries = layout.current.iter().filter(|entry| !replaced || additions.replaced.contains(&entry.name));
            entries.flat_map(|entry| &entry.files).map(|(_, status)| status.size).collect::<Totals>()
        };
        let files = |deletes: bool| {
            let entries =
                additions.entries.iter().filter(move |entry| (entry.kind == EntryKind::DeleteDelta) == deletes);
            entries.flat_map(|entry| &entry.files)
        };
        let added = files(false).chain(files(true)).map(|file| Ok(self.storage.existing(&file.path)?.size));
        let added = added.collect::<Result<_>>()?;
        if additions.compaction.is_some() {
            return Ok(Written { kept: Some(sizes(false)), added, removed: sizes(true), rows: Some(0), deleted: 0 });
        }
        let starts_anew = additions.entries.iter().any(|entry| entry.kind == EntryKind::Base);
        Ok(Written {
            kept: Some(if starts_anew { Totals::default() } else { sizes(false) }),
            added,
            removed: Totals::default(),
            rows: files(false).map(|file| file.rows).sum(),
            deleted: files(true).filter_map(|file| file.rows).sum(),
        })
    }

    /// Hive 3 fails on a whole table if a file's name has a task's attempt, or a base is marked as truncated.
    fn has_old_readers(&self) -> bool {
        self.warehouse.metastore.remote().is_some_and(Remote::is_old)
    }

    fn with_marker(&mut self, table: &Table, mut files: Vec<NewFile>, target: &Path) -> Result<Vec<NewFile>> {
        let (name, content) = match files.first().and_then(|file| file.name.as_deref()) {
            _ if files.is_empty() && self.has_old_readers() => VERSION_FILE,
            _ if files.is_empty() => EMPTY_BASE_FILE,
            Some(name) if table.is_full_acid() && name.starts_with("bucket_") => VERSION_FILE,
            _ => return Ok(files),
        };
        let path = self.staging.new_path("new", target)?;
        self.storage.write(&path, content.as_bytes())?;
        self.flush_staged(&path);
        files.push(NewFile { path, name: Some(name.into()), rows: None, original: None });
        Ok(files)
    }

    /// They are retired like the files that an overwrite replaces.
    async fn clean(&mut self, table: &Table, location: &str, mut names: Vec<String>) -> Result<()> {
        let (table, root) = (self.current(table).await?, self.path(location)?);
        let ids = self.catalog.write_ids(&table).await?;
        let unwanted: HashSet<_> = self.layout(&root, &ids)?.unwanted.into_iter().collect();
        names.retain(|name| !name.is_empty() && unwanted.contains(name));
        for from in names.into_iter().map(|name| root.join(name)) {
            let is_taken = |step: &Step| matches!(step, Step::Move { from: taken, .. } if *taken == from);
            // What looks like original data may be the directory of another table.
            let is_original = Entry::<()>::named(file_name(&from)).kind == EntryKind::Original;
            if self.record.steps.iter().any(is_taken)
                || (is_original && self.check_overwrite(&from, false).await.is_err())
            {
                continue;
            }
            self.storage.check_removable(&from)?;
            let to = self.staging.new_path("old", &root)?;
            self.retires = true;
            self.record.steps.push(Step::Move { from, to, inode: None });
        }
        Ok(())
    }
}

impl Additions {
    /// `None` if it changes no row.
    fn as_write(&self, partition: &str) -> Option<PartitionWrite> {
        let kind = |entry: &Entry<NewFile>| entry.kind.as_write();
        let entry = self.entries.iter().max_by_key(|entry| kind(entry)).filter(|_| self.compaction.is_none())?;
        Some(PartitionWrite { partition: partition.into(), write_id: entry.last, kind: kind(entry) })
    }
}

fn deletes(target: &Target) -> bool {
    target.versions.writes.iter().any(|(version, files)| !files.is_empty() && version.is_some_and(|own| own.deletes))
}

/// All the writes to a target that is overwritten share its base.
fn written_entries(table: &Table, target: Target, late: Version, layout: &Listed, is_old: bool) -> Additions {
    let mut entries: Vec<Entry<NewFile>> = Vec::new();
    for (version, mut files) in target.versions.writes {
        if table.is_full_acid() {
            let keeps_buckets = version.is_some() || table.storage.num_buckets > 0;
            for file in &mut files {
                let bucket = file.name.take().and_then(|name| location::bucket_of(Path::new(&name)));
                file.name = bucket.filter(|_| keeps_buckets).map(|bucket| match version {
                    Some(_) if is_old => format!("bucket_{bucket:05}"),
                    Some(_) => format!("bucket_{bucket:05}_0"),
                    None => format!("{bucket:06}_0"),
                });
            }
        }
        let entry = Entry::of_write(version.unwrap_or(late), target.overwrite);
        match entries.iter_mut().find(|other| other.name == entry.name) {
            Some(other) => other.files.extend(files),
            None if target.overwrite || !files.is_empty() => entries.push(Entry { files, ..entry }),
            None => {}
        }
    }
    if target.overwrite && entries.is_empty() {
        entries.push(Entry::of_write(late, true));
    }
    let base = entries.first().filter(|_| target.overwrite).map(|base| base.last);
    let hidden = layout.current.iter().filter(|entry| base.is_some_and(|base| entry.last < base));
    Additions { entries, replaced: hidden.map(|entry| entry.name.clone()).collect(), compaction: None }
}

/// `None` if what was compacted no longer counts.
fn compacted_entries(compacted: Compacted, layout: &Listed, events: &mut Vec<TableEvent>) -> Option<Additions> {
    let Compacted { id, table, replaced, entries, .. } = compacted;
    let current: HashSet<_> = layout.current.iter().map(|entry| &entry.name).collect();
    if !replaced.iter().all(|name| current.contains(name)) {
        return None;
    }
    let mut entries: Vec<_> = entries.into_iter().map(Entry::into_new_files).collect();
    for file in entries.iter_mut().flat_map(|entry| &mut entry.files).filter(|_| table.is_full_acid()) {
        file.name = location::bucket_of(Path::new(file.name.as_ref()?)).map(|bucket| format!("bucket_{bucket:05}"));
    }
    let highest_write_id = entries.iter().map(|entry| entry.last).max()?;
    events.push(TableEvent::Compacted { compaction: id, highest_write_id });
    Some(Additions { entries, replaced, compaction: Some(id) })
}

/// Directories that were brought from another warehouse may have write ids that this catalog has not given out.
fn check_unused(
    table: &Table,
    write: &PartitionWrite,
    present: &[(EntryKind, i64, i64)],
    ids: &WriteIds,
) -> Result<()> {
    let clashes = |&(kind, first, last): &(EntryKind, i64, i64)| {
        last >= write.write_id && (kind == EntryKind::Base || first <= write.write_id || last > ids.high_watermark)
    };
    if !present.iter().any(clashes) {
        return Ok(());
    }
    Err(Error::execution(format!("{} has directories with write ids that its catalog does not know", table.name))
        .with_hint("run MSCK REPAIR TABLE, and then the statement again"))
}
