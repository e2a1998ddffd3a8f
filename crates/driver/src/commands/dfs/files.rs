//! What `dfs` asks of a path. A local one has an owner, a mode and links, and its failures are in the system's words.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;

use skep_error::Result;
use skep_warehouse::{Attributes, Status, location};

use super::{Invocation, Place};

#[derive(Clone)]
pub(super) struct Details {
    pub status: Status,
    pub mode: u32,
    pub owners: Owners,
    pub replicas: u32,
}

/// The user and the group.
#[derive(Clone)]
pub(super) enum Owners {
    Ids(u32, u32),
    Names(String, String),
    /// An object has neither.
    Unknown,
}

impl Details {
    fn of_object(status: Status) -> Self {
        Self { status, mode: if status.is_directory { 0o777 } else { 0o666 }, owners: Owners::Unknown, replicas: 1 }
    }

    fn on_hdfs((status, Attributes { mode, owner, group, replicas }): (Status, Attributes)) -> Self {
        Self { status, mode, owners: Owners::Names(owner, group), replicas }
    }
}

impl Invocation<'_> {
    pub(super) fn status(&self, place: &Place) -> Result<Option<Status>> {
        match &place.listed {
            None if place.is_remote() => self.storage.status(&place.path),
            None => Ok(fs::metadata(&place.path).ok().map(Status::from)),
            Some(listed) => Ok(Some(listed.status)),
        }
    }

    pub(super) fn exists(&self, place: &Place) -> Result<bool> {
        Ok(self.status(place)?.is_some())
    }

    pub(super) fn is_directory(&self, place: &Place) -> Result<bool> {
        Ok(self.status(place)?.is_some_and(|status| status.is_directory))
    }

    /// A broken link is described as itself.
    pub(super) fn details(&self, place: &Place) -> Result<Details> {
        if place.is_remote() {
            let details = match (&place.listed, self.storage.hdfs(&place.path)?) {
                (Some(listed), _) => Some(listed.clone()),
                (None, Some(hdfs)) => hdfs.describe(&place.path)?.map(Details::on_hdfs),
                (None, None) => self.status(place)?.map(Details::of_object),
            };
            return details.ok_or_else(|| self.complaint(place, "No such file or directory"));
        }
        let metadata = self.check(place, fs::metadata(&place.path).or_else(|_| fs::symlink_metadata(&place.path)))?;
        let owners = Owners::Ids(metadata.uid(), metadata.gid());
        Ok(Details { mode: metadata.mode(), owners, replicas: 1, status: metadata.into() })
    }

    pub(super) fn children(&self, place: &Place) -> Result<Vec<Place>> {
        if let Some(hdfs) = self.storage.hdfs(&place.path)? {
            let children = hdfs.describe_entries(&place.path)?.into_iter();
            return Ok(children.map(|(path, found)| place.at(path, Some(Details::on_hdfs(found)))).collect());
        }
        if place.is_remote() {
            let children = self.storage.children(&place.path)?.into_iter();
            return Ok(children.map(|(path, status)| place.at(path, Some(Details::of_object(status)))).collect());
        }
        let names = fs::read_dir(&place.path).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = self.check(place, names)?;
        names.sort();
        Ok(names.into_iter().map(|name| place.child(name)).collect())
    }

    pub(super) fn read(&self, place: &Place, bytes: &mut Vec<u8>) -> Result<()> {
        if self.is_directory(place)? {
            return Err(self.complaint(place, "Is a directory"));
        }
        let read = match place.is_remote() {
            true => io::copy(&mut self.storage.file(&place.path)?.open()?, bytes),
            false => fs::File::open(&place.path).and_then(|mut file| io::copy(&mut file, bytes)),
        };
        self.check(place, read).map(drop)
    }

    pub(super) fn create_directory(&self, place: &Place, with_parents: bool) -> Result<()> {
        if !place.is_remote() {
            return self.check(place, fs::DirBuilder::new().recursive(with_parents).create(&place.path));
        }
        match self.status(place)? {
            None if with_parents => self.storage.create_directory(&place.path),
            None => self.check_parent(place).and_then(|()| self.storage.create_directory(&place.path)),
            Some(status) if status.is_directory && with_parents => Ok(()),
            Some(_) => Err(self.complaint(place, "File exists")),
        }
    }

    /// The client of HDFS would make a missing directory, where Hadoop's shell complains.
    pub(super) fn check_parent(&self, place: &Place) -> Result<()> {
        match place.path.parent().filter(|parent| location::is_on_hdfs(parent)) {
            Some(parent) if !self.storage.exists(parent)? => Err(self.complaint(place, "No such file or directory")),
            _ => Ok(()),
        }
    }

    /// Replaces a file that is there.
    pub(super) fn copy_file(&self, source: &Place, target: &Place) -> Result<()> {
        if !source.is_remote() && !target.is_remote() {
            return self.check(target, fs::copy(&source.path, &target.path)).map(drop);
        }
        if self.is_directory(target)? {
            return Err(self.complaint(target, "Is a directory"));
        }
        if self.storage.is_flat(&target.path)? {
            return self.storage.copy(&source.path, &target.path);
        }
        self.check_parent(target)?;
        // What is there stays until all has arrived.
        let mut draft = target.path.clone().into_os_string();
        draft.push("._COPYING_");
        self.storage.remove(draft.as_ref())?;
        self.storage.copy(&source.path, draft.as_ref())?;
        if !target.is_remote() {
            return self.check(target, fs::rename(draft, &target.path));
        }
        self.storage.remove(&target.path)?;
        self.storage.rename(draft.as_ref(), &target.path)
    }

    /// Removes a file, a link or a whole directory.
    pub(super) fn remove(&self, place: &Place) -> Result<()> {
        if place.is_remote() {
            return self.storage.remove(&place.path);
        }
        let is_directory = place.path.is_dir() && !place.path.is_symlink();
        self.check(place, if is_directory { fs::remove_dir_all(&place.path) } else { fs::remove_file(&place.path) })
    }
}
