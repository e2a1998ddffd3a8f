//! Finding the files of a local directory with few system calls, since a query may list thousands.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use moka::sync::Cache;
use skep_error::{Error, Result};

use super::{MAX_DEPTH, Status, found};
use crate::journal;
use crate::location::is_hidden;

/// The coarsest tick of a file system's clock, in nanoseconds.
const TICK: u64 = 2_000_000_000;

/// The entries of directories, by when each directory last changed. Each entry is still looked at every time, since a
/// file can change while its directory does not.
static REMEMBERED: OnceLock<Cache<Generation, Arc<[PathBuf]>>> = OnceLock::new();

/// A directory, its inode, and when it changed.
type Generation = (PathBuf, u64, i64);

/// Has this process keep the entries of the directories that it lists, in up to so many bytes.
pub fn remember_listings(bytes: u64) {
    let weight = |(directory, ..): &Generation, entries: &Arc<[PathBuf]>| {
        entries.iter().chain([directory]).map(|path| path.capacity() + 64).sum::<usize>().try_into().unwrap_or(u32::MAX)
    };
    REMEMBERED.get_or_init(|| Cache::builder().max_capacity(bytes).weigher(weight).build());
}

/// Drops what is kept of directories that have changed or are gone.
pub fn forget_changed_listings() {
    let Some(remembered) = REMEMBERED.get() else { return };
    for (known, _) in remembered.iter().filter(|(known, _)| !generation(&known.0).is_ok_and(|now| now == **known)) {
        remembered.invalidate(&*known);
    }
    remembered.run_pending_tasks();
}

fn generation(directory: &Path) -> io::Result<Generation> {
    let status = Status::from(fs::metadata(directory)?);
    Ok((directory.to_owned(), status.identity.inode, status.changed))
}

/// Whether a change after `now` is sure to give another time than `changed`.
pub(crate) fn is_settled(changed: i64, now: u64) -> bool {
    now.saturating_add_signed(-changed) > TICK
}

/// The files that Hive reads at `path`, in order.
pub(super) fn data_files(path: &Path) -> Result<Vec<(PathBuf, Status)>> {
    let mut files = Vec::new();
    if !add_directory(path, 0, &mut files)? {
        files.extend(
            found(fs::metadata(path), path)?.filter(|file| !file.is_dir()).map(|file| (path.into(), file.into())),
        );
    }
    Ok(files)
}

/// False if there is no such directory.
fn add_directory(directory: &Path, depth: usize, files: &mut Vec<(PathBuf, Status)>) -> Result<bool> {
    if depth == MAX_DEPTH {
        return Err(Error::io("list", directory.display(), "its directories are nested too deeply"));
    }
    let Some(entries) = found(recall(directory), directory)? else { return Ok(false) };
    for (path, status) in entries {
        let status = Status::from(status.map_err(|cause| Error::io("read", path.display(), cause))?);
        match status.is_directory {
            true => _ = add_directory(&path, depth + 1, files)?,
            false => files.push((path, status)),
        }
    }
    Ok(true)
}

type Entries = Vec<(PathBuf, io::Result<Metadata>)>;

fn recall(directory: &Path) -> io::Result<Entries> {
    let Some(remembered) = REMEMBERED.get() else { return read(directory) };
    let (now, key @ (.., changed)) = (journal::now(), generation(directory)?);
    if let Some(paths) = remembered.get(&key) {
        return Ok(paths.iter().map(|path| (path.clone(), fs::metadata(path))).collect());
    }
    let entries = read(directory)?;
    if is_settled(changed, now) {
        remembered.insert(key, entries.iter().map(|(path, _)| path.clone()).collect());
    }
    Ok(entries)
}

/// Those that are not hidden, in order.
fn read(directory: &Path) -> io::Result<Entries> {
    let entries = fs::read_dir(directory)?.map(|entry| entry.map(|entry| (entry.file_name(), entry)));
    let mut named = entries.collect::<io::Result<Vec<_>>>()?;
    named.retain(|(name, _)| !is_hidden(&name.to_string_lossy()));
    named.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let with_status = |(_, entry): (_, fs::DirEntry)| {
        let path = entry.path();
        // Asking the open directory spares the walk along the whole path.
        let status = entry.metadata().and_then(|own| if own.is_symlink() { fs::metadata(&path) } else { Ok(own) });
        (path, status)
    };
    Ok(named.into_iter().map(with_status).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_listing_of_a_directory_as_it_is_now_is_kept() {
        remember_listings(1 << 20);
        let (remembered, directory) = (REMEMBERED.get().unwrap(), tempfile::tempdir().unwrap());
        let (path, inode, changed) = generation(directory.path()).unwrap();
        let keys = [(path.join("gone"), inode, changed), (path.clone(), inode, changed - 1), (path, inode, changed)];
        keys.iter().for_each(|key| remembered.insert(key.clone(), Arc::default()));
        forget_changed_listings();
        assert_eq!(keys.map(|key| remembered.contains_key(&key)), [false, false, true]);
    }
}
