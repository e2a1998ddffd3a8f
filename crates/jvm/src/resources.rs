//! Jars and files, put where a JVM finds them.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_config::ResourceKind;
use skep_error::{Error, Result};

use crate::Host;
use crate::process::Process;

/// With more than this many, those that a statement does not use are removed.
const MOST_KEPT: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resource {
    pub path: PathBuf,
    /// What is not a jar goes in the working directory.
    #[serde(with = "Kind")]
    pub kind: ResourceKind,
    /// Equal only for the same contents under the same name.
    pub version: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ResourceKind")]
enum Kind {
    Jar,
    File,
    Archive,
}

/// What one JVM has been given. Each version gets a path of its own, since Java remembers a jar by its path.
#[derive(Default)]
pub(crate) struct Placed {
    by_version: HashMap<String, PathBuf>,
    count: usize,
}

impl Placed {
    /// Makes the working directory hold the files and nothing else, and gives the paths of the jars.
    pub fn place(&mut self, resources: &[Resource], directory: &Path, host: &dyn Host) -> Result<Vec<PathBuf>> {
        let (working, mut jars) = (directory.join(Process::WORKING_DIRECTORY), Vec::new());
        for entry in fs::read_dir(&working).into_iter().flatten().flatten() {
            _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
        if self.by_version.len() > MOST_KEPT {
            let is_unused = |version: &String| resources.iter().all(|resource| resource.version != *version);
            for (_, path) in self.by_version.extract_if(|version, _| is_unused(version)) {
                _ = path.parent().map(fs::remove_dir_all);
            }
        }
        for resource in resources {
            let path = self.fetched(resource, directory, host)?;
            if resource.kind == ResourceKind::Jar {
                jars.push(path);
            } else {
                // Of two files with one name, the later is taken.
                let link = working.join(path.file_name().unwrap_or_default());
                _ = fs::remove_file(&link);
                symlink(&path, &link).map_err(|cause| Error::io("create", link.display(), cause))?;
            }
        }
        Ok(jars)
    }

    fn fetched(&mut self, resource: &Resource, directory: &Path, host: &dyn Host) -> Result<PathBuf> {
        if let Some(path) = self.by_version.get(&resource.version) {
            return Ok(path.clone());
        }
        self.count += 1;
        let own = directory.join(format!("resource-{}", self.count));
        fs::create_dir(&own).map_err(|cause| Error::io("create", own.display(), cause))?;
        let path = own.join(resource.path.file_name().unwrap_or("root".as_ref()));
        host.fetch(resource, &path)?;
        self.by_version.insert(resource.version.clone(), path.clone());
        Ok(path)
    }
}
