//! `ADD`, `LIST` and `DELETE` of jars, files and archives. A remote file or archive is copied here for scripts, and a
//! jar is fetched when Java code needs it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use skep_config::{ResourceKind, Resources, Settings};
use skep_error::{Error, Result};
use skep_warehouse::{Storage, location};
use tempfile::TempDir;

use super::dfs::Place;

pub(super) fn kind(word: &str) -> Option<ResourceKind> {
    match word.to_ascii_lowercase().as_str() {
        "jar" | "jars" => Some(ResourceKind::Jar),
        "file" | "files" => Some(ResourceKind::File),
        "archive" | "archives" => Some(ResourceKind::Archive),
        _ => None,
    }
}

/// Gives the notices to print.
///
/// A jar need not exist. Scripts add the jars of SerDes that are built in here, from where Hive was installed.
pub(super) fn add(kind: ResourceKind, locations: &[String], settings: &mut Settings) -> Result<Vec<String>> {
    if locations.is_empty() {
        return Err(Error::execution("Usage: add [FILE|JAR|ARCHIVE] <value> [<value>]*"));
    }
    let is_missing =
        |location: &&String| Place::parse(location).is_ok_and(|place| !place.is_remote() && !place.path.exists());
    if let Some(location) = locations.iter().find(is_missing).filter(|_| kind != ResourceKind::Jar) {
        return Err(Error::execution(format!("{location} does not exist")));
    }
    let storage = Storage::new(settings);
    for location in locations {
        if kind != ResourceKind::Jar && location::is_remote(location.as_ref()) {
            let source = storage.locate(location)?;
            let directory = TempDir::with_prefix("skep-added-").map_err(|cause| Error::io("copy", location, cause))?;
            download(&storage, &source, directory.path())?;
            settings.resources_mut().keep_copy(location, directory);
        }
        settings.resources_mut().add(kind, location);
    }
    Ok(vec![format!("Added resources: [{}]", locations.join(", "))])
}

/// Copies a file or a whole directory into `directory`. As in Hive, any of its files can be run.
fn download(storage: &Storage, source: &Path, directory: &Path) -> Result<()> {
    let target = directory.join(source.file_name().unwrap_or_default());
    if storage.existing(source)?.is_directory {
        storage.create_directory(&target)?;
        return storage.entries(source)?.iter().try_for_each(|entry| download(storage, entry, &target));
    }
    storage.copy(source, &target)?;
    fs::set_permissions(&target, Permissions::from_mode(0o700))
        .map_err(|cause| Error::io("copy", source.display(), cause))
}

pub(super) fn list(kind: ResourceKind, locations: &[String], resources: &Resources) -> Vec<String> {
    resources.list(kind).filter(|location| is_chosen(location, locations)).map(str::to_owned).collect()
}

pub(super) fn delete(kind: ResourceKind, locations: &[String], resources: &mut Resources) {
    resources.remove(kind, |location| is_chosen(location, locations));
}

/// Naming none chooses all.
fn is_chosen(location: &str, named: &[String]) -> bool {
    named.is_empty() || named.iter().any(|name| name == location)
}
