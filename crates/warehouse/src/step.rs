//! The changes that a commit makes to files.
//!
//! A list of steps may be run again from its start after stopping anywhere: each step reads from the disk how far it
//! got. Only a purge deletes data. Steps are stored in commit records, so a change to them needs a new record version.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use crate::location::{file_name, is_on_hdfs, is_remote, parent, rebase};
use crate::scratch::is_scratch;
use crate::storage::{Storage, side_by_side};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    /// Creates `path`, and its ancestors below `within`.
    CreateDirectory { path: PathBuf, within: PathBuf },
    /// Puts a staged file in its place.
    Add { staged: PathBuf, target: PathBuf },
    /// Gives the directory `target` the contents of the directory `staged`, and `retired` those that it had.
    Replace {
        staged: PathBuf,
        target: PathBuf,
        retired: PathBuf,
        /// The inode of `staged`, if the directories themselves may be swapped.
        swap: Option<u64>,
    },
    /// Moves a file or directory. With an `inode`, anything else that has since taken the name is left alone.
    Move { from: PathBuf, to: PathBuf, inode: Option<u64> },
    /// Removes the directories from `path` up to, but not including, `within`, as long as they are empty.
    Prune { path: PathBuf, within: PathBuf },
    /// Deletes a directory that is purged, where moving it out of the way would copy it.
    Purge { path: PathBuf },
    /// Fails unless the statement's own directory is there. One bucket's name may mean another store to the next
    /// session, which would take every staged file for moved already.
    Require { path: PathBuf },
    /// Creates the file `mark`, after which the steps before are never run again.
    Checkpoint { mark: PathBuf },
}

/// Names that a deletion may still be on its way to.
type Unsafe<'a> = HashSet<&'a Path>;

/// Runs the steps and makes their effects durable. `is_repeat` if some may have been tried before.
///
/// A request that got no answer can take effect at any later time, even after it has been repeated. So where a
/// deletion may have had none, no new file takes a name that was retired.
pub(crate) fn run(storage: &Storage, steps: &[Step], is_repeat: bool) -> Result<()> {
    let mut unsafe_names = Unsafe::new();
    for stage in steps.split_inclusive(|step| matches!(step, Step::Checkpoint { .. })) {
        let Some((Step::Checkpoint { mark }, before)) = stage.split_last() else {
            return run_stage(storage, stage, &unsafe_names);
        };
        // It is on the disk so that every run chooses the same names.
        let doubt = mark.with_extension("doubt");
        if !storage.exists(mark)? {
            let unanswered = unanswered_deletions(storage, before)?;
            run_stage(storage, before, &unsafe_names)?;
            if is_repeat || unanswered_deletions(storage, before)? != unanswered {
                storage.write(&doubt, b"")?;
                storage.sync([&doubt, parent(mark)])?;
            }
            storage.write(mark, b"")?;
        }
        storage.sync([mark, parent(mark)])?;
        if storage.exists(&doubt)? {
            // A late rename does no harm, since it finds its new name taken.
            let retired = before.iter().flat_map(Step::moves).map(|(from, _)| from);
            unsafe_names.extend(retired.filter(|from| is_remote(from) && !is_on_hdfs(from)));
        }
    }
    Ok(())
}

fn unanswered_deletions(storage: &Storage, steps: &[Step]) -> Result<u64> {
    let stores = steps.iter().filter_map(|step| if let Step::Require { path } = step { Some(path) } else { None });
    stores.map(|path| storage.unanswered_deletions(path)).sum()
}

fn run_stage(storage: &Storage, steps: &[Step], unsafe_names: &Unsafe) -> Result<()> {
    for group in steps.chunk_by(Step::can_run_beside) {
        let beside = |step: &Step| step.run_beside(storage, unsafe_names);
        let done = if group.len() > 1 { side_by_side(group, beside)? } else { vec![false] };
        group.iter().zip(done).filter(|(_, done)| !done).try_for_each(|(step, _)| step.run(storage, unsafe_names))?;
    }
    let changed = steps.iter().flat_map(Step::changed_directories);
    storage.sync(changed.map(|directory| storage.nearest_existing(directory)))
}

impl Step {
    /// Remote steps of one kind that follow one another name different files, and each waits on the network.
    fn can_run_beside(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Add { target: a, .. }, Self::Add { target: b, .. })
            | (Self::Move { from: a, inode: Some(_), .. }, Self::Move { from: b, inode: Some(_), .. })
            | (Self::CreateDirectory { path: a, .. }, Self::CreateDirectory { path: b, .. })
            | (Self::Purge { path: a }, Self::Purge { path: b }) => is_remote(a) && is_remote(b),
            _ => false,
        }
    }

    /// Returns false for a file whose name was taken. It must look for another alone, or two could find the same.
    fn run_beside(&self, storage: &Storage, unsafe_names: &Unsafe) -> Result<bool> {
        match self {
            Self::Add { staged, target } => add_as(storage, staged, target, [file_name(target)], unsafe_names),
            _ => self.run(storage, unsafe_names).map(|()| true),
        }
    }

    fn run(&self, storage: &Storage, unsafe_names: &Unsafe) -> Result<()> {
        match self {
            Self::CreateDirectory { path, .. } => storage.create_directory(path),
            Self::Add { staged, target } => add(storage, staged, target, unsafe_names),
            Self::Replace { staged, target, retired, swap } => replace(storage, staged, target, retired, *swap),
            Self::Move { from, to, inode } => match storage.entry(from)? {
                Some(status) if inode.is_none_or(|inode| inode == status.identity.inode) => {
                    match storage.is_flat(from)? {
                        true if status.is_directory => storage.move_objects(from, to),
                        true => storage.rename(from, to),
                        // A directory there has no inode to tell it by, but it has moved whole or not at all.
                        false if inode.is_some() && is_on_hdfs(from) && storage.exists(to)? => Ok(()),
                        false => move_path(storage, from, to),
                    }
                }
                _ => Ok(()),
            },
            Self::Prune { path, within } => {
                path.ancestors().take_while(|path| path != within).try_for_each(|path| storage.remove_if_empty(path))
            }
            Self::Purge { path } => storage.remove(path),
            Self::Require { path } if !storage.exists(path)? => {
                Err(Error::io("find", path.display(), "these settings lead to another store, or it was deleted"))
            }
            Self::Require { .. } | Self::Checkpoint { .. } => Ok(()),
        }
    }

    pub fn takes_away(&self) -> bool {
        matches!(self, Self::Purge { .. }) || !self.moves().is_empty()
    }

    /// Each `(from, to)` by which the step may take away a file that a reader has listed, in order.
    pub fn moves(&self) -> Vec<(&Path, &Path)> {
        match self {
            Self::Replace { staged, target, retired, .. } => vec![(target, staged), (staged, retired)],
            Self::Move { from, to, .. } => vec![(from, to)],
            _ => Vec::new(),
        }
    }

    /// The paths at and under which the step changes what is seen.
    pub fn footprint(&self) -> Vec<&Path> {
        match self {
            Self::CreateDirectory { path, .. } | Self::Prune { path, .. } | Self::Purge { path } => vec![path],
            Self::Add { target, .. } | Self::Replace { target, .. } => vec![target],
            Self::Move { from, to, .. } => vec![from, to],
            Self::Require { .. } | Self::Checkpoint { .. } => Vec::new(),
        }
    }

    fn changed_directories(&self) -> Vec<&Path> {
        match self {
            Self::CreateDirectory { path, within } => {
                path.ancestors().skip(1).take_while(|ancestor| ancestor.starts_with(within)).collect()
            }
            Self::Add { target, .. } => vec![parent(target)],
            Self::Replace { target, .. } => vec![target, parent(target)],
            Self::Move { from, to, .. } => vec![parent(from), parent(to)],
            Self::Prune { .. } | Self::Purge { .. } | Self::Require { .. } | Self::Checkpoint { .. } => Vec::new(),
        }
    }
}

/// `name`, then Hive's names for copies of it: `kv1_copy_1.txt`, `kv1_copy_2.txt` and so on.
pub(crate) fn copy_names(name: &str) -> impl Iterator<Item = String> {
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    std::iter::once(name.to_owned()).chain((1_u64..).map(move |copy| format!("{stem}_copy_{copy}{extension}")))
}

fn add(storage: &Storage, staged: &Path, target: &Path, unsafe_names: &Unsafe) -> Result<()> {
    add_as(storage, staged, target, copy_names(&file_name(target)), unsafe_names).map(drop)
}

/// Tries each of `names` in the directory of `target`. Returns false if none can be had.
fn add_as(
    storage: &Storage,
    staged: &Path,
    target: &Path,
    names: impl IntoIterator<Item = String>,
    unsafe_names: &Unsafe,
) -> Result<bool> {
    if !storage.exists(staged)? {
        return Ok(true);
    }
    // While a commit lay interrupted, another program may have removed the directory or taken the name.
    storage.prepare_directory(parent(target))?;
    for target in names.into_iter().map(|name| target.with_file_name(name)) {
        if !unsafe_names.contains(target.as_path()) && storage.try_rename(staged, &target)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn replace(storage: &Storage, staged: &Path, target: &Path, retired: &Path, swap: Option<u64>) -> Result<()> {
    // Where the directories cannot be swapped, the old entries leave one by one and then the new ones enter. `staged`
    // takes this name between the two, which tells a second run whose entries `target` holds.
    let entering = staged.with_extension("entering");
    if storage.exists(staged)? {
        storage.prepare_directory(target)?;
        let swapped = swap == Some(storage.existing(target)?.identity.inode)
            || swap.is_some() && !storage.exists(retired)? && storage.try_exchange(staged, target)?;
        if swapped {
            return storage.rename(staged, retired);
        }
        move_entries(storage, target, retired)?;
        storage.sync([target])?;
        storage.rename(staged, &entering)?;
        storage.sync([parent(staged)])?;
    }
    storage
        .entries(&entering)?
        .iter()
        .try_for_each(|file| add(storage, file, &target.join(file_name(file)), &Unsafe::new()))
}

fn move_path(storage: &Storage, from: &Path, to: &Path) -> Result<()> {
    storage.prepare_directory(parent(to))?;
    if !storage.entry(from)?.is_some_and(|status| status.is_directory) {
        return storage.rename(from, to);
    }
    if !storage.exists(to)? && storage.try_rename_directory(from, to)? {
        return Ok(());
    }
    move_entries(storage, from, to)?;
    storage.remove_if_empty(from)
}

fn move_entries(storage: &Storage, from: &Path, to: &Path) -> Result<()> {
    storage.prepare_directory(to)?;
    for entry in storage.entries(from)?.iter().filter(|entry| !is_scratch(entry)) {
        rebase(entry, from, to).iter().try_for_each(|to| move_path(storage, entry, to))?;
    }
    Ok(())
}
