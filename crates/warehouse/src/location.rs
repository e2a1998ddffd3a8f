//! Hive's location strings, such as `file:/a/b`, and the paths that they name.
//!
//! Like Hadoop's paths, locations are not percent-encoded: what follows the scheme is the path as it is on disk. A
//! path on another file system than the local one keeps its scheme and host, as in `hdfs://prod/a/b`.

use std::path::{Component, Path, PathBuf};

use skep_error::{Error, Result};
use skep_metastore::{FieldSchema, Table, partition_name};

/// Three names for one file system. The first is the one that real paths have.
const S3_SCHEMES: [&str; 3] = ["s3a", "s3", "s3n"];
const HDFS: &str = "hdfs";
/// What a NameNode's host is taken to be followed by.
pub(crate) const NAME_NODE_PORT: &str = ":8020";

/// The parts of a path that is not local.
#[derive(Clone, Copy)]
pub(crate) struct Remote<'a> {
    scheme: &'a str,
    pub authority: &'a str,
    /// With no slash at either end.
    pub key: &'a str,
}

impl<'a> Remote<'a> {
    pub fn of(path: &'a Path) -> Option<Self> {
        if path.as_os_str().as_encoded_bytes().starts_with(b"/") {
            return None;
        }
        // A path that is put together from its components has only one slash here.
        let (scheme, rest) = path.to_str()?.split_once(":/").filter(|(scheme, _)| is_known(scheme))?;
        let rest = rest.trim_matches('/');
        let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
        Some(Self { scheme, authority, key })
    }

    pub fn is_hdfs(self) -> bool {
        self.scheme == HDFS
    }

    /// The same for all paths in one bucket, or under one NameNode.
    pub fn file_system(self) -> (bool, &'a str) {
        (self.is_hdfs(), self.authority.trim_end_matches(NAME_NODE_PORT))
    }

    pub fn root(self) -> PathBuf {
        Self { key: "", ..self }.location().into()
    }

    fn location(self) -> String {
        format!("{}://{}{}{}", self.scheme, self.authority, if self.key.is_empty() { "" } else { "/" }, self.key)
    }
}

fn is_known(scheme: &str) -> bool {
    scheme == HDFS || S3_SCHEMES.contains(&scheme)
}

pub fn is_on_hdfs(path: &Path) -> bool {
    Remote::of(path).is_some_and(Remote::is_hdfs)
}

/// Whether a path is on another file system than the local one, and so out of the reach of `std::fs`.
pub fn is_remote(path: &Path) -> bool {
    Remote::of(path).is_some()
}

/// One spelling for a remote path that has several.
pub fn canonical(path: &Path) -> PathBuf {
    spellings(path).into_iter().next().unwrap_or_else(|| path.into())
}

/// A remote path under each of its schemes, or without and with the port that goes without saying.
pub(crate) fn spellings(path: &Path) -> Vec<PathBuf> {
    let Some(remote) = Remote::of(path) else { return Vec::new() };
    if !remote.is_hdfs() {
        return S3_SCHEMES.map(|scheme| Remote { scheme, ..remote }.location().into()).into();
    }
    let (_, host) = remote.file_system();
    let with_port = (!host.contains(':')).then(|| format!("{host}{NAME_NODE_PORT}"));
    let authorities = with_port.as_deref().into_iter().chain([host]).rev();
    authorities.map(|authority| Remote { authority, ..remote }.location().into()).collect()
}

/// Whether both paths are local, in one bucket, or under one NameNode.
pub fn on_one_file_system(a: &Path, b: &Path) -> bool {
    Remote::of(a).map(Remote::file_system) == Remote::of(b).map(Remote::file_system)
}

/// The absolute path that a location names, with `.` and `..` taken out. Accepts `file:/a`, `file:///a`, `/a`, and
/// paths relative to the working directory, `hdfs://host/a` and `s3a://bucket/a`.
pub fn to_path(location: &str) -> Result<PathBuf> {
    let path = match split_scheme(location) {
        None => location,
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => without_authority(rest).ok_or_else(|| {
            Error::semantic(format!("Invalid path '{location}': a file: location cannot name a host"))
        })?,
        Some(("har", _)) => {
            let error = Error::execution(format!("{location} is in a Hadoop archive, which can only be queried"));
            return Err(error.with_hint("use ALTER TABLE ... UNARCHIVE first"));
        }
        Some((scheme, rest)) => return remote_path(&scheme.to_ascii_lowercase(), rest),
    };
    if path.is_empty() || path.contains('\0') {
        return Err(Error::semantic(format!("Invalid path '{}'", location.escape_debug())));
    }
    absolute(Path::new(path))
}

fn remote_path(scheme: &str, rest: &str) -> Result<PathBuf> {
    let place = rest.strip_prefix("//").unwrap_or_default();
    let (authority, key) = place.split_once('/').unwrap_or((place, ""));
    if !is_known(scheme) {
        return Err(Error::unsupported(format!("The file system {scheme}: of {scheme}:{rest}")));
    }
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    if scheme == HDFS {
        let host = authority.split_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map(|(host, _)| host);
        if !is_name(host.unwrap_or(authority)) {
            return Err(Error::semantic(format!("Invalid path '{scheme}:{rest}': it names no NameNode"))
                .with_hint("write hdfs://HOST:PORT/ or hdfs://NAMESERVICE/, or set fs.defaultFS to one"));
        }
    } else if !is_name(authority) {
        // The location is not repeated, since it may start with keys, and a secret one may have a slash in it.
        return Err(Error::semantic(format!("Invalid path: {scheme}:// must be followed by the name of a bucket"))
            .with_hint("keys go in fs.s3a.access.key and fs.s3a.secret.key, and a host in fs.s3a.endpoint"));
    }
    if authority.starts_with('.') || key.contains(|c: char| c.is_ascii_control()) {
        return Err(Error::semantic(format!("Invalid path '{scheme}:{}'", rest.escape_debug())));
    }
    let key = absolute(&Path::new("/").join(key))?;
    Ok(Remote { scheme, authority, key: key.to_string_lossy().trim_matches('/') }.location().into())
}

/// The location of an absolute path.
pub fn from_path(path: &Path) -> String {
    Remote::of(path).map_or_else(|| format!("file:{}", path.display()), Remote::location)
}

/// The one spelling of a location that the catalog stores.
pub fn normalize(location: &str) -> Result<String> {
    Ok(from_path(&to_path(location)?))
}

/// The stored spelling of `location`, taken from `base` if it is relative.
pub fn resolve_against(base: &str, location: &str) -> Result<String> {
    let is_relative = !location.is_empty() && !location.starts_with('/') && split_scheme(location).is_none();
    if is_relative { normalize(&join(base, location)) } else { normalize(location) }
}

/// The location of `child`, a relative path, under `location`.
pub fn join(location: &str, child: &str) -> String {
    format!("{}/{child}", location.trim_end_matches('/'))
}

/// Where a table keeps its data. A view has no such place.
pub fn of_table(table: &Table) -> Result<&str> {
    table.storage.location.as_deref().ok_or_else(|| Error::semantic(format!("{} has no location", table.name)))
}

/// Where a partition goes unless it is given a location.
pub fn of_partition(table_location: &str, keys: &[FieldSchema], values: &[String]) -> String {
    join(table_location, &partition_name(keys, values))
}

/// Whether Hive passes over a file or directory of this name.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).map_err(|cause| Error::io("resolve", path.display(), cause))?;
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = clean.pop(),
            component => clean.push(component),
        }
    }
    Ok(clean)
}

/// The last component of a path, as text.
pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The directory that holds `path`. The root holds itself.
pub(crate) fn parent(path: &Path) -> &Path {
    ancestors(path).nth(1).unwrap_or(path)
}

/// `path` and the directories above it, up to the root of its file system.
pub(crate) fn ancestors(path: &Path) -> impl Iterator<Item = &Path> {
    let is_local = !is_remote(path);
    path.ancestors().take_while(move |above| is_local || is_remote(above))
}

/// Where `path` is once `from`, which is it or holds it, has moved to `to`.
pub(crate) fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix(from).ok()?;
    Some(if rest.as_os_str().is_empty() { to.into() } else { to.join(rest) })
}

fn split_scheme(location: &str) -> Option<(&str, &str)> {
    location.split_once(':').filter(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

fn without_authority(rest: &str) -> Option<&str> {
    let Some(rest) = rest.strip_prefix("//") else { return Some(rest) };
    let path = rest.strip_prefix("localhost").unwrap_or(rest);
    path.starts_with('/').then_some(path)
}

/// The name that Hive's task `number` gives its file.
pub(crate) fn task_file_name(number: usize, staged: &Path) -> String {
    let name = staged.file_name().unwrap_or_default().to_string_lossy();
    format!("{number:06}_0{}", name.find('.').map_or("", |dot| &name[dot..]))
}

/// The bucket that a file's name tells: 3 for `000003_0`, `000003_0_copy_1`, `000003_0.gz` and `bucket_00003`.
pub fn bucket_of(file: &Path) -> Option<u32> {
    let (number, rest) = file.file_name()?.to_str()?.split_once('_')?;
    if number == "bucket" {
        return rest.split('_').next()?.parse().ok();
    }
    number.parse().ok().filter(|_| rest.starts_with(|first: char| first.is_ascii_digit()))
}
