//! The steps that put a statement's files in their directories, under Hive's names.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use skep_error::{Error, Result};

use super::Planner;
use super::reads::check_same_file;
use crate::DataFile;
use crate::location::{file_name, is_hidden, is_remote, parent, task_file_name};
use crate::scratch::is_scratch;
use crate::statistics::{Totals, Written};
use crate::step::{Step, copy_names};
use crate::transaction::{NewFile, Original};

#[derive(Default)]
pub(super) struct DirectoryWrite {
    pub files: Vec<NewFile>,
    /// Those whose rows the new files hold.
    pub superseded: Vec<DataFile>,
    pub overwrite: bool,
    /// Hive leaves the hidden files of a table that it overwrites, and none of a bare directory's.
    pub is_table: bool,
}

impl Planner<'_> {
    pub(super) fn write_directories(
        &mut self,
        directories: BTreeMap<PathBuf, DirectoryWrite>,
    ) -> Result<HashMap<PathBuf, Written>> {
        let overwritten_around = |path: &Path| {
            let mut around = path.ancestors().skip(1).filter_map(|above| directories.get_key_value(above));
            around.find(|(_, write)| write.overwrite).map(|(above, _)| above)
        };
        let files = || directories.values().flat_map(|write| &write.files);
        let staged = files().filter(|file| is_remote(&file.path)).map(|file| parent(&file.path));
        let loaded = files().filter_map(|file| Some(file.original.as_ref()?.path.as_path()));
        self.storage.preload(staged.chain(loaded.filter(|path| is_remote(path))).map(PathBuf::from).collect())?;
        let mut written = HashMap::new();
        for (path, write) in &directories {
            if let Some(above) = overwritten_around(path) {
                let cause = format!("the statement also overwrites {}", above.display());
                return Err(Error::io("write to", path.display(), cause));
            }
            written.insert(path.clone(), self.write_directory(path, write)?);
        }
        let departed: HashSet<PathBuf> = self.departures.iter().flat_map(Step::footprint).map(PathBuf::from).collect();
        for original in files().filter_map(|file| file.original.as_ref()) {
            self.check_unchanged(original)?;
            if overwritten_around(&original.path).is_none() && !departed.contains(&original.path) {
                self.retire(original)?;
            }
        }
        Ok(written)
    }

    fn write_directory(&mut self, path: &Path, write: &DirectoryWrite) -> Result<Written> {
        let storage = self.storage;
        let is_remote = is_remote(path);
        if !is_remote {
            self.create_directory(path)?;
        } else if storage.status(path)?.is_some_and(|status| !status.is_directory && status.size > 0) {
            return Err(Error::io("write to", path.display(), "Not a directory"));
        }
        storage.check_writable(path)?;
        let entries = storage.entries(path)?;
        let replaces = write.overwrite && !entries.is_empty();
        let mut taken: HashSet<_> = entries.iter().filter(|_| !replaces).map(|entry| file_name(entry)).collect();
        for file in &write.superseded {
            let freed = self.retire_listed(file)?;
            if parent(&freed) == path {
                taken.remove(&file_name(&freed));
            }
        }
        let (mut files, mut sizes) = (Vec::new(), Vec::new());
        for (number, file) in write.files.iter().enumerate() {
            sizes.push(storage.existing(&file.path)?.size);
            let wanted = file.name.clone().unwrap_or_else(|| task_file_name(number, &file.path));
            let name = copy_names(&wanted).find(|name| !taken.contains(name)).unwrap_or_default();
            storage.check_name(&path.join(&name))?;
            self.placed.insert(path.join(&name));
            files.push((self.bring_near(file, path)?, name.clone()));
            taken.insert(name);
        }
        let add = |(staged, name)| Step::Add { staged, target: path.join::<String>(name) };
        if is_remote {
            if replaces {
                self.retire_objects(path, |entry| write.is_table && outlives_overwrite(entry))?;
            }
            // Files bring their directory with them.
            let marker = Step::CreateDirectory { path: path.into(), within: path.into() };
            self.arrivals.extend((files.is_empty() && write.superseded.is_empty()).then_some(marker));
            self.arrivals.extend(files.into_iter().map(add));
        } else if replaces {
            self.replace(path, &entries, files, write.is_table)?;
        } else {
            self.record.steps.extend(files.into_iter().map(add));
        }
        Ok(Written {
            kept: if write.overwrite { Some(Totals::default()) } else { self.measure(path) },
            added: sizes.into_iter().collect(),
            removed: write.superseded.iter().map(|file| file.size).collect(),
            rows: write.files.iter().map(|file| file.rows).sum(),
            deleted: 0,
        })
    }

    /// A partition may be on another file system than its table, for which the file was staged.
    fn bring_near(&mut self, file: &NewFile, target: &Path) -> Result<PathBuf> {
        let staged = file.path.as_path();
        if self.on_one_mount(parent(staged), target)? {
            let Some(original) = file.original.as_ref().filter(|original| original.path == staged) else {
                return Ok(staged.into());
            };
            let to = self.staging.new_path("new", target)?;
            self.departures.push(Step::Move {
                from: staged.into(),
                to: to.clone(),
                inode: Some(original.identity.inode),
            });
            return Ok(to);
        }
        let copy = self.staging.new_path("new", target)?;
        self.storage.copy(staged, &copy)?;
        // An overwrite renames it before the rest is flushed.
        self.storage.sync([&copy])?;
        self.flush_staged(parent(&copy));
        Ok(copy)
    }

    fn replace(&mut self, target: &Path, old: &[PathBuf], files: Vec<(PathBuf, String)>, is_table: bool) -> Result<()> {
        let storage = self.storage;
        old.iter().filter(|entry| !is_scratch(entry)).try_for_each(|entry| storage.check_removable(entry))?;
        let staged = self.staging.new_directory(target)?;
        for (file, name) in files {
            storage.rename(&file, &staged.join(name))?;
        }
        // Staging directories inside the target must stay where their owners put them.
        let can_swap = !old.iter().any(|entry| is_scratch(entry))
            && !staged.starts_with(target)
            && storage.try_copy_permissions(target, &staged)?;
        let swap = if can_swap { Some(storage.existing(&staged)?.identity.inode) } else { None };
        self.flush_staged(&staged);
        let retired = self.staging.new_path("old", target)?;
        self.retires = true;
        self.record.steps.push(Step::Replace { staged, target: target.into(), retired: retired.clone(), swap });
        for entry in old.iter().filter(|entry| is_table && outlives_overwrite(entry)) {
            let staged = retired.join(entry.file_name().unwrap_or_default());
            self.record.steps.push(Step::Add { staged, target: entry.clone() });
        }
        Ok(())
    }

    /// Takes Hadoop's checksum of the file with it. Gives the real path that is freed.
    fn retire_listed(&mut self, file: &DataFile) -> Result<PathBuf> {
        let original = Original { path: self.storage.resolve_entry(&file.path)?, identity: file.identity };
        self.check_unchanged(&original)?;
        self.retire(&original)?;
        let checksum = original.path.with_file_name(format!(".{}.crc", file_name(&file.path)));
        if let Some(entry) = self.storage.entry(&checksum)? {
            self.retire(&Original { path: checksum, identity: entry.identity })?;
        }
        Ok(original.path)
    }

    /// Two loads of one file must not both take it.
    fn check_unchanged(&self, Original { path, identity }: &Original) -> Result<()> {
        check_same_file(path, Some(*identity), self.storage.entry(path)?.map(|entry| entry.identity))
    }

    fn retire(&mut self, Original { path, identity }: &Original) -> Result<()> {
        self.storage.check_removable(path)?;
        let to = self.staging.new_path("old", parent(path))?;
        self.retires = true;
        self.record.steps.push(Step::Move { from: path.clone(), to, inode: Some(identity.inode) });
        Ok(())
    }

    pub(super) fn flush_staged(&mut self, path: &Path) {
        self.unflushed.extend(self.staging.leading_to(path).chain(self.staging.directories()).map(PathBuf::from));
    }
}

/// Hadoop's checksum of an old file would make it reject the new file of the same name.
fn outlives_overwrite(entry: &Path) -> bool {
    let name = file_name(entry);
    is_hidden(&name) && !is_scratch(entry) && !name.ends_with(".crc")
}
