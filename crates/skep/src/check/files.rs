//! Which files are scripts.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use skep_config::Settings;
use skep_error::{Error, Result};

use crate::runner::Local;
use crate::script;

const EXTENSIONS: [&str; 4] = ["hql", "sql", "q", "hive"];

/// The files that are named, and the scripts in the directories by name. One that another of those sources is left
/// out, since it may need what that one has set up.
pub(super) fn scripts(paths: &[PathBuf], settings: &Settings) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        let before = found.len();
        match fs::metadata(path).map_err(|cause| Error::io("read", path.display(), cause))?.is_dir() {
            true => search(path, &mut found)?,
            false => found.push(path.clone()),
        }
        if found.len() == before {
            let error = Error::io("check", path.display(), "it holds no script");
            return Err(error.with_hint(format!("a script's name ends in .{}", EXTENSIONS.join(", ."))));
        }
    }
    let sourced: HashSet<_> = found.iter().flat_map(|script| sourced_by(script, settings)).collect();
    let is_part = |script: &PathBuf| fs::canonicalize(script).is_ok_and(|script| sourced.contains(&script));
    // Files that only source each other must still be checked.
    if !found.iter().all(is_part) {
        found.retain(|script| paths.contains(script) || !is_part(script));
    }
    Ok(found)
}

/// Links to directories are not followed, so the search ends.
fn search(directory: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let entries = fs::read_dir(directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|cause| Error::io("list", directory.display(), cause))?;
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    for path in paths {
        let is_script = path.extension().is_some_and(|found| EXTENSIONS.iter().any(|e| found.eq_ignore_ascii_case(e)));
        if path.is_dir() && !path.is_symlink() {
            search(&path, found)?;
        } else if is_script && path.is_file() {
            found.push(path);
        }
    }
    Ok(())
}

fn sourced_by(script: &Path, settings: &Settings) -> Vec<PathBuf> {
    let sourced = |statement: &String| match Local::recognize(statement)? {
        Local::Source(written) => fs::canonicalize(locate(&settings.substitute(written).ok()?, script)).ok(),
        _ => None,
    };
    // Reading a pipe here would leave nothing to check.
    let text = script.is_file().then(|| script::read(script).ok()).flatten().unwrap_or_default();
    skep_syntax::split_script(&text).iter().filter_map(sourced).collect()
}

/// The file of a `SOURCE`. It is not known where the script will be run from, so beside it will do too.
pub(super) fn locate(written: &str, script: &Path) -> PathBuf {
    let (path, beside) = (PathBuf::from(written.trim()), script.with_file_name(written.trim()));
    if !path.exists() && beside.exists() { beside } else { path }
}
