//! Finding and staging the files of `LOAD DATA`, `IMPORT` and `EXPORT`.
//!
//! A file to be moved is staged as a second link to it, and the commit retires the original. So a load commits like
//! any insert, and its source is untouched until then.

use std::path::{Path, PathBuf};

use skep_error::{Code, Error, Result};

use crate::location::{self, file_name, is_hidden, is_on_hdfs, is_remote, on_one_file_system};
use crate::scratch::Staging;
use crate::storage::{Storage, side_by_side};
use crate::transaction::{Exported, NewFile, Operation, Original, Source, TableWrite};
use crate::{DataFile, Warehouse};

/// More alternatives than any real pattern has, and few enough to try.
const MAX_ALTERNATIVES: usize = 10_000;

impl Storage {
    /// The files that `LOAD DATA INPATH source` takes: those that the path or glob matches, and those under the
    /// directories that it matches, without hidden names.
    pub fn files_to_load(&self, source: &str) -> Result<Vec<DataFile>> {
        Ok(find(self, source)?.0)
    }
}

pub(crate) fn stage_sources(warehouse: &Warehouse, staging: &mut Staging, operations: &mut [Operation]) -> Result<()> {
    let storage = &warehouse.storage;
    let mut stage_for = |target: &Path| staging.new_directory(&storage.resolve(target)?);
    for operation in operations {
        match operation {
            Operation::Write(TableWrite { table, files, source: Some(source), .. }) => {
                let target = table.storage.location.as_deref().map(location::to_path).transpose()?;
                let directory = stage_for(target.as_deref().unwrap_or(&warehouse.root))?;
                let (paths, keeps) = match source {
                    // Hive reads subdirectories with a query, and so leaves their files where they are.
                    Source::Pattern { pattern, local } => {
                        let (found, is_nested) = find(storage, pattern)?;
                        (Vec::from_iter(found.into_iter().map(|file| file.path)), *local || is_nested)
                    }
                    Source::Tree(root) => {
                        let found = storage.data_files(&location::to_path(root)?)?;
                        (found.into_iter().map(|(path, _)| path).collect(), true)
                    }
                };
                let stage = |source: &PathBuf, path| stage_file(storage, source, path, keeps);
                files.extend(stage_each(&paths, PathBuf::as_path, &directory, stage)?);
            }
            Operation::Export { location, sources, files } if !sources.is_empty() => {
                let directory = stage_for(&location::to_path(location)?)?;
                let stage = |source: &Exported, path| stage_listed_file(storage, source, path);
                files.extend(stage_each(sources, |(source, _)| &source.path, &directory, stage)?);
            }
            _ => {}
        }
    }
    Ok(())
}

/// Gives each source a path in `directory`. Copies over the network are made side by side.
fn stage_each<S: Sync>(
    sources: &[S],
    path_of: fn(&S) -> &Path,
    directory: &Path,
    stage: impl Fn(&S, PathBuf) -> Result<NewFile> + Sync,
) -> Result<Vec<NewFile>> {
    let numbered: Vec<_> = sources.iter().zip(0_u64..).collect();
    let stage = |(source, number): &(&S, u64)| stage(source, directory.join(number.to_string()));
    match is_remote(directory) || sources.iter().map(path_of).any(is_remote) {
        true => side_by_side(&numbered, stage),
        false => numbered.iter().map(stage).collect(),
    }
}

/// Unless the statement `keeps` the source, the commit retires it.
fn stage_file(storage: &Storage, source: &Path, path: PathBuf, keeps: bool) -> Result<NewFile> {
    let source = storage.resolve_entry(source)?;
    let entry = storage.entry(&source)?.filter(|_| !keeps);
    // HDFS has no links, so there the commit moves the file itself.
    let is_moved = entry.is_some() && is_on_hdfs(&source) && on_one_file_system(&source, &path);
    let path = if is_moved { source.clone() } else { path };
    match &entry {
        _ if is_moved => {}
        Some(entry) if !entry.is_link => storage.link_or_copy(&source, &path)?,
        _ => storage.copy(&source, &path)?,
    }
    let name = Some(file_name(&source));
    let original = entry.map(|entry| Original { path: source, identity: entry.identity });
    Ok(NewFile { path, name, rows: None, original })
}

fn stage_listed_file(storage: &Storage, (source, bucket): &Exported, path: PathBuf) -> Result<NewFile> {
    storage.copy_open([source.open()], &path)?;
    let name =
        bucket.map_or_else(|| file_name(&source.path), |bucket| location::task_file_name(bucket as usize, &path));
    Ok(NewFile { path, name: Some(name), rows: None, original: None })
}

/// Also gives whether a directory that matches has subdirectories.
fn find(storage: &Storage, source: &str) -> Result<(Vec<DataFile>, bool)> {
    let path = location::to_path(source)?;
    let is_visible = |path: &PathBuf| !is_hidden(&file_name(path));
    let mut files = Vec::new();
    let matches = matches(storage, &path)?;
    let storage = &storage.preloaded(matches.clone())?;
    for matched in matches {
        if storage.existing(&matched)?.is_directory {
            if matched == path || is_visible(&matched) {
                files.extend(storage.entries(&matched)?);
            }
        } else {
            files.push(matched);
        }
    }
    files.retain(is_visible);
    files.sort_unstable();
    files.dedup();
    let (mut found, mut is_nested) = (Vec::new(), false);
    for entry in files {
        is_nested |= storage.existing(&entry)?.is_directory;
        let files = storage.data_files(&entry)?.into_iter();
        found.extend(files.map(|(path, status)| DataFile::unlisted(path, &status, storage)));
    }
    if found.is_empty() {
        let detail = format_args!("''{source}'': No files matching path {}", location::from_path(&path));
        return Err(Error::coded(Code::InvalidPath, detail));
    }
    Ok((found, is_nested))
}

fn matches(storage: &Storage, path: &Path) -> Result<Vec<PathBuf>> {
    // A name that exists means itself, whatever characters it has.
    if storage.exists(path)? {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    for pattern in expand_braces(&path.to_string_lossy())? {
        found.extend(storage.glob(&pattern.replace("[^", "[!"))?);
    }
    Ok(found)
}

/// Spells out Hadoop's `{a,b}`, innermost first.
fn expand_braces(source: &str) -> Result<Vec<String>> {
    let (mut open, mut done) = (vec![source.to_owned()], Vec::new());
    while let Some(pattern) = open.pop() {
        let braces = pattern.split_once('}').and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail)));
        match braces {
            Some(((head, choices), tail)) => {
                open.extend(choices.split(',').map(|choice| [head, choice, tail].concat()))
            }
            None => done.push(pattern),
        }
        if open.len() + done.len() > MAX_ALTERNATIVES {
            return Err(Error::io("match", source, format!("it has more than {MAX_ALTERNATIVES} alternatives")));
        }
    }
    Ok(done)
}
