//! Paths as `dfs` reads and prints them, and Hadoop's globs.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::{fmt, fs};

use skep_error::{Error, Result};
use skep_warehouse::{Storage, location};

use super::Operand;
use super::files::Details;

/// Each pair of braces multiplies the patterns.
const MAX_ALTERNATIVES: usize = 100_000;

/// A path that prints the way it was written: relative or absolute, with or without its file system.
#[derive(Clone)]
pub(in crate::commands) struct Place {
    scheme: &'static str,
    /// The start of the path that was not written.
    implied: String,
    pub path: PathBuf,
    /// What a remote listing said of it, which would take another request to ask.
    pub(super) listed: Option<Details>,
}

impl Place {
    pub fn parse(text: &str) -> Result<Self> {
        let (scheme, path) = match text.strip_prefix("file:") {
            Some(rest) if rest.starts_with("///") || !rest.starts_with("//") => ("file://", rest),
            _ => ("", text),
        };
        let path = match path.split_once(":/") {
            Some((other, _)) if other.chars().all(|c| c.is_ascii_alphanumeric()) => location::to_path(text)?,
            _ if path.is_empty() => return Err(Error::execution("Can not create a Path from an empty string")),
            _ => std::path::Path::new(path).components().collect(),
        };
        Ok(Self { scheme, implied: String::new(), path, listed: None })
    }

    pub(super) fn of(operand: &Operand) -> Result<Self> {
        Ok(Self { implied: operand.text[..operand.implied].into(), ..Self::parse(&operand.text)? })
    }

    /// The existing paths that `pattern` matches, in order. It may hold `*`, `?`, `[a-z]`, `[^a]` and `{a,b}`.
    pub(super) fn expand(operand: &Operand, storage: &Storage) -> Result<Vec<Self>> {
        let (whole, pattern) = (Self::of(operand)?, operand.written());
        let path = &whole.path;
        let illegal = |cause: &dyn fmt::Display| Error::execution(format!("Illegal file pattern {pattern}: {cause}"));
        let mut paths = Vec::new();
        for alternative in alternatives(&path.to_string_lossy()).map_err(|cause| illegal(&cause))? {
            if location::is_remote(path) {
                paths.extend(storage.glob(&in_glob_syntax(&alternative))?);
            } else if alternative.contains(['*', '?', '[']) {
                for found in glob::glob(&in_glob_syntax(&alternative)).map_err(|cause| illegal(&cause.msg))? {
                    paths.push(found.map_err(|cause| Error::io("list", cause.path().display(), cause.error()))?);
                }
            } else if fs::symlink_metadata(&alternative).is_ok() {
                paths.push(alternative.into());
            }
        }
        // The glob crate lets `.*` match `.` and `..`, which would make `-rm -r dir/.*` take the parent.
        if pattern.contains(['*', '?', '[']) {
            paths.retain(|path| !path.as_os_str().to_string_lossy().rsplit('/').next().is_some_and(is_dots));
        }
        paths.sort();
        paths.dedup();
        Ok(paths.into_iter().map(|path| whole.at(path, None)).collect())
    }

    pub fn child(&self, name: impl AsRef<OsStr>) -> Self {
        let parent = self.path.strip_prefix(".").unwrap_or(&self.path);
        self.at(parent.join(name.as_ref()), None)
    }

    /// Another path, which prints in the same way.
    pub(super) fn at(&self, path: PathBuf, listed: Option<Details>) -> Self {
        Self { scheme: self.scheme, implied: self.implied.clone(), path, listed }
    }

    pub fn is_remote(&self) -> bool {
        location::is_remote(&self.path)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.to_string_lossy();
        match path.strip_prefix(self.implied.trim_end_matches('/')) {
            Some("") => f.write_str(if self.implied.ends_with('/') { "." } else { "/" }),
            _ => write!(f, "{}{}", self.scheme, path.strip_prefix(&self.implied).unwrap_or(&path)),
        }
    }
}

fn is_dots(name: &str) -> bool {
    matches!(name, "." | "..")
}

/// The patterns without braces that `pattern` stands for.
fn alternatives(pattern: &str) -> Result<Vec<String>, &'static str> {
    let (mut pending, mut finished) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = pending.pop() {
        // The last opening brace starts an innermost group.
        let Some((before, rest)) = pattern.rsplit_once('{') else {
            finished.push(pattern);
            continue;
        };
        // Without this, `-rm -r ${unset}` would quietly look for `$unset`.
        if before.ends_with('$') {
            return Err("a variable has no value");
        }
        let (choices, after) = rest.split_once('}').ok_or("unclosed group")?;
        pending.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
        if pending.len() + finished.len() > MAX_ALTERNATIVES {
            return Err("too many alternatives");
        }
    }
    Ok(finished)
}

/// Hadoop negates a class with `^`, and its `**` is no more than `*`.
fn in_glob_syntax(pattern: &str) -> String {
    let mut characters: Vec<char> = pattern.replace("[^", "[!").chars().collect();
    characters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    characters.into_iter().collect()
}
