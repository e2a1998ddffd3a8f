//! Owners, modes, access lists and replication.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hdfs_native::acl::{AclEntry, AclEntryScope, AclEntryType, FsAction};
use hdfs_native::client::FileStatus;
use skep_error::{Error, Result};

use super::{Hdfs, status_of};
use crate::storage::{Status, found};

/// What HDFS knows of a file or directory beyond its [`Status`].
#[derive(Debug, Clone)]
pub struct Attributes {
    pub mode: u32,
    pub owner: String,
    pub group: String,
    pub replicas: u32,
}

fn described(found: FileStatus) -> (Status, Attributes) {
    let (status, FileStatus { permission, owner, group, replication, .. }) = (status_of(&found), found);
    // Higher bits tell of access lists and encryption.
    (status, Attributes { mode: u32::from(permission) & 0o1777, owner, group, replicas: replication.unwrap_or(0) })
}

/// For `dfs`.
impl Hdfs {
    pub fn describe(&self, path: &Path) -> Result<Option<(Status, Attributes)>> {
        found(self.look(path).map(described), path)
    }

    pub fn describe_entries(&self, directory: &Path) -> Result<Vec<(PathBuf, (Status, Attributes))>> {
        let entries = found(self.list(directory), directory)?.unwrap_or_default();
        Ok(entries.into_iter().map(|(path, entry)| (path, described(entry))).collect())
    }

    pub fn set_mode(&self, path: &Path, mode: u32) -> Result<()> {
        self.call_repeatable(path, move |client, path| async move { client.set_permission(&path, mode).await })
            .map_err(|cause| Error::io("set the permissions of", path.display(), cause))
    }

    pub fn set_owner(&self, path: &Path, owner: Option<&str>, group: Option<&str>) -> Result<()> {
        let names = [owner, group].map(|name| name.map(String::from));
        let set = self.call_repeatable(path, move |client, path| {
            let [owner, group] = names.clone();
            async move { client.set_owner(&path, owner.as_deref(), group.as_deref()).await }
        });
        set.map_err(|cause| Error::io("set the owner of", path.display(), cause))
    }

    pub fn set_replicas(&self, path: &Path, replicas: u32) -> Result<()> {
        self.call_repeatable(path, move |client, path| async move { client.set_replication(&path, replicas).await })
            .map_err(|cause| Error::io("set the replication of", path.display(), cause))
    }
}

/// Access lists may be turned off, and then there are none.
fn unless_turned_off<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|cause| if cause.to_string().contains("disabled") { Ok(T::default()) } else { Err(cause) })
}

impl Hdfs {
    /// What is made in it gets no access list from the directories around it.
    pub(in crate::storage) fn create_private_directory(&self, path: &Path) -> io::Result<()> {
        self.make_directory(path, 0o700)?;
        if self.inherited_entries(path)?.is_empty() {
            return Ok(());
        }
        self.call_repeatable(path, |client, path| async move { client.remove_acl(&path).await })?;
        self.call_repeatable(path, |client, path| async move { client.set_permission(&path, 0o700).await })
    }

    /// Gives staged files the group and the access list that they would have, had they been made in `directory`.
    pub(in crate::storage) fn bequeath(&self, directory: &Path, files: &[&Path]) -> io::Result<()> {
        let (nearest, FileStatus { group, .. }) = self.nearest_directory(directory)?;
        let entries = self.inherited_entries(nearest)?;
        for file in files {
            // One that `LOAD DATA` moves is not staged yet. As in Hive, it keeps what it has.
            let Some(staged) = self.find(file)? else { continue };
            if staged.group != group {
                // Only a member may give a file to a group.
                let _ = self.set_owner(file, None, Some(&group));
            } else if entries.is_empty() {
                break;
            }
            if !entries.is_empty() {
                let entries = entries.clone();
                self.call_repeatable(file, move |client, path| {
                    let entries = entries.clone();
                    async move { client.set_acl(&path, entries).await }
                })?;
            }
        }
        Ok(())
    }

    /// The access list of a new file in the directory: its default entries, less the right to execute.
    fn inherited_entries(&self, directory: &Path) -> io::Result<Vec<AclEntry>> {
        let list = self.call(directory, |client, path| async move { Ok(client.get_acl_status(&path).await?.entries) });
        let mut entries = match list {
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Vec::new(),
            list => unless_turned_off(list)?,
        };
        entries.retain(|entry| entry.scope == AclEntryScope::Default);
        let has_mask = entries.iter().any(|entry| entry.r#type == AclEntryType::Mask);
        for entry in &mut entries {
            entry.scope = AclEntryScope::Access;
            if entry.name.is_none() && !(has_mask && entry.r#type == AclEntryType::Group) {
                entry.permissions = match entry.permissions {
                    FsAction::None | FsAction::Execute => FsAction::None,
                    FsAction::Write | FsAction::WriteExecute => FsAction::Write,
                    FsAction::Read | FsAction::ReadExecute => FsAction::Read,
                    FsAction::ReadWrite | FsAction::PermAll => FsAction::ReadWrite,
                };
            }
        }
        Ok(entries)
    }
}
