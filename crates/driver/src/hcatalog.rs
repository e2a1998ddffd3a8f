//! HCatalog's ways: only DDL runs, and a new table's or database's directory may be given a group and a mode.
//!
//! As in HCatalog, settings turn both on.

use std::ffi::CString;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::PathBuf;

use skep_analyzer::Command;
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_syntax::ast::{AlterAction, ExplainMode, IndexAction, MaterializedViewStatement, Statement};
use skep_warehouse::{Storage, location};

use crate::{Session, ddl};

const HOOK: &str = "org.apache.hive.hcatalog.cli.SemanticAnalysis.HCatSemanticAnalyzer";
/// Room for a group's list of members.
const GROUP_ENTRY_BYTES: usize = 1 << 20;

/// The settings that make a session HCatalog's. `permissions` are like `rwxr-x---` or `750`.
pub fn hcatalog_settings(group: Option<&str>, permissions: Option<&str>) -> Result<Vec<(String, String)>> {
    permissions.map(mode).transpose()?;
    let chosen =
        [(keys::SEMANTIC_ANALYZER_HOOK, Some(HOOK)), (keys::HCAT_GROUP, group), (keys::HCAT_PERMISSIONS, permissions)];
    Ok(chosen.into_iter().filter_map(|(key, value)| Some((key.name.into(), value?.into()))).collect())
}

pub(crate) fn check_statement(statement: &Statement, settings: &Settings) -> Result<()> {
    if settings.list(keys::SEMANTIC_ANALYZER_HOOK).any(|hook| hook == HOOK) && processes_data(statement) {
        return Err(Error::semantic("Operation not supported.").with_hint(
            "HCatalog runs only DDL: run a statement that reads or writes rows with skep, or as a Hive job",
        ));
    }
    Ok(())
}

fn processes_data(statement: &Statement) -> bool {
    use AlterAction::{Archive, Compact, Concatenate, Unarchive};
    use MaterializedViewStatement::{Create, Rebuild};
    match statement {
        Statement::Query(_) | Statement::Insert(_) | Statement::Change(_) | Statement::Analyze(_) => true,
        Statement::Load(_) | Statement::Export(_) | Statement::Import(_) | Statement::Truncate { .. } => true,
        Statement::Explain { mode, statement } => *mode == ExplainMode::Analyze && processes_data(statement),
        Statement::CreateTable(create) => create.query.is_some(),
        Statement::AlterTable(alter) => matches!(alter.action, Archive | Unarchive | Concatenate | Compact(_)),
        Statement::MaterializedView(view) => matches!(**view, Create(_) | Rebuild(_)),
        Statement::Index(index) => match &index.action {
            IndexAction::Create(create) => !create.deferred,
            action => matches!(action, IndexAction::Rebuild { .. }),
        },
        _ => false,
    }
}

/// What `hcat.group` and `hcat.perms` ask for the directory that a command creates.
pub(crate) struct Ownership {
    directory: PathBuf,
    group: Option<String>,
    mode: Option<u32>,
}

impl Ownership {
    pub async fn wanted(command: &Command, session: &Session) -> Result<Option<Self>> {
        let (settings, warehouse) = (session.settings(), session.warehouse());
        let chosen = |key| Some(settings.text(key).trim()).filter(|value| !value.is_empty());
        let (group, permissions) = (chosen(keys::HCAT_GROUP), chosen(keys::HCAT_PERMISSIONS));
        let place = match command {
            _ if group.is_none() && permissions.is_none() => return Ok(None),
            Command::CreateDatabase { database, .. } if database.location.is_empty() => {
                warehouse.default_database_location(&database.name)
            }
            Command::CreateDatabase { database, .. } => database.location.clone(),
            Command::CreateTable { table, .. } if !table.is_view() => match &table.storage.location {
                Some(place) => place.clone(),
                None => ddl::default_location(table, warehouse).await?,
            },
            _ => return Ok(None),
        };
        settings.require(keys::SERVER_ALLOW_DFS, "Giving a directory a group or permissions")?;
        let directory = location::to_path(&place)?;
        match (location::is_remote(&directory), group) {
            (true, _) if session.storage().hdfs(&directory)?.is_none() => {
                return Err(Error::unsupported(format_args!("A group or permissions for {place}")));
            }
            (false, Some(group)) => _ = group_id(group)?,
            _ => {}
        }
        Ok(Some(Self { directory, group: group.map(String::from), mode: permissions.map(mode).transpose()? }))
    }

    pub fn apply(self, storage: &Storage) -> Result<()> {
        let Self { directory, group, mode } = self;
        let apply = || {
            if let Some(hdfs) = storage.hdfs(&directory)? {
                mode.map(|mode| hdfs.set_mode(&directory, mode)).transpose()?;
                return group.map_or(Ok(()), |group| hdfs.set_owner(&directory, None, Some(&group)));
            }
            let group = group.as_deref().map(group_id).transpose()?;
            let applied = mode.map_or(Ok(()), |mode| fs::set_permissions(&directory, Permissions::from_mode(mode)));
            let applied = applied.and_then(|()| chown(&directory, None, group));
            applied.map_err(|cause| Error::io("set the group and permissions of", directory.display(), cause))
        };
        apply().map_err(|error| error.with_hint("it has been created all the same"))
    }
}

fn mode(permissions: &str) -> Result<u32> {
    let invalid = |why: &str| Error::execution(format!("Invalid permission specification: {permissions}{why}"));
    let text = permissions.trim();
    let letters = text.strip_prefix('d').unwrap_or(text);
    let bit = |mode: u32, (given, letter): (char, char)| match given {
        '-' => Some(mode << 1),
        _ => (given == letter).then_some(mode << 1 | 1),
    };
    let mode = match letters.len() {
        3 if text.bytes().all(|digit| digit.is_ascii_digit()) => u32::from_str_radix(text, 8).ok(),
        9 => letters.chars().zip("rwxrwxrwx".chars()).try_fold(0, bit),
        _ => None,
    };
    let mode = mode.ok_or_else(|| invalid(""))?;
    let [user, group, others] = [6, 3, 0].map(|shift| (mode >> shift) & 7);
    if group & !user != 0 || others & !group != 0 {
        Err(invalid(" : the group may have no more than the user, and others no more than the group"))
    } else if [user, group, others].iter().any(|rights| *rights != 0 && rights & 1 == 0) {
        Err(invalid(" : whoever may read or write a directory must be allowed to execute it"))
    } else {
        Ok(mode)
    }
}

fn group_id(name: &str) -> Result<u32> {
    let unknown = || Error::execution(format!("There is no group {name}"));
    let spelled = CString::new(name).map_err(|_| unknown())?;
    let (mut entry, mut found) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut());
    let mut strings = vec![0; GROUP_ENTRY_BYTES];
    // SAFETY: The buffers outlive the call and have the size given. `found` stays null or points to `entry`, filled in.
    let group = unsafe {
        libc::getgrnam_r(spelled.as_ptr(), entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &raw mut found);
        found.as_ref().map(|group: &libc::group| group.gr_gid)
    };
    group.ok_or_else(unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permissions_are_letters_or_digits_that_narrow_from_user_to_others() {
        assert_eq!(["rwxr-x---", "drwxr-x---", "750"].map(|text| mode(text).ok()), [Some(0o750); 3]);
        for text in ["", "75", "758", "+75", "d750", "rwxrwxrwz", "xwr------", "570", "705", "740", "rw-------"] {
            assert!(mode(text).is_err(), "{text}");
        }
    }
}
