//! A bucket of S3 as a file system, laid out as Hadoop's S3A does it.
//!
//! A key is the path as it is, with nothing escaped. A directory exists while a key starts with its name and a slash.
//! An empty object of just that name, a marker, keeps an empty one in being.

mod client;
mod multipart;
mod object;
mod settings;
mod xml;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use chrono::DateTime;
use parking_lot::Mutex;
use skep_error::{Error, Result};

use self::client::{Client, Request};
use self::multipart::Upload;
use self::object::{Head, Listed};
use self::settings::BucketSettings;
pub(crate) use self::settings::Configuration;
use super::file_system::{FileSystem, Output, Renamed, Source};
use super::{Identity, Status, Tree, side_by_side};
use crate::location::Remote;

/// Leaves room under S3's 1024 for a move into a staging directory.
const MAX_KEY_BYTES: usize = 920;
const MAX_CLIENTS: usize = 256;
/// Deleting this, which is never there, tells whether the keys may change a directory.
const PROBE: &str = ".skep-probe";

pub(super) struct Bucket(Arc<Client>);

impl Bucket {
    /// Sessions share connections only if all their settings for the bucket, keys included, are the same.
    pub fn connect(settings: BucketSettings) -> Result<Arc<Self>> {
        static CONNECTED: LazyLock<Mutex<HashMap<BucketSettings, Arc<Bucket>>>> = LazyLock::new(Mutex::default);
        let mut connected = CONNECTED.lock();
        if let Some(bucket) = connected.get(&settings) {
            return Ok(bucket.clone());
        }
        let client = Client::new(settings.clone()).map_err(|cause| Error::io("reach", &settings.name, cause))?;
        if connected.len() == MAX_CLIENTS {
            connected.clear();
        }
        Ok(connected.entry(settings).or_insert(Arc::new(Self(Arc::new(client)))).clone())
    }

    /// The names under a directory, from it on and in no order. The directory's own marker has the empty name.
    fn list(&self, directory: &Path, extent: Extent) -> io::Result<Vec<(String, Status)>> {
        let prefix = prefix_of(directory);
        let request = Request::new("GET", "").query("list-type", "2").query("prefix", &prefix);
        let request = match extent {
            Extent::First => request.query("max-keys", "1"),
            Extent::Entries => request.query("delimiter", "/"),
            Extent::All => request,
        };
        let (mut found, mut page) = (Vec::new(), request.clone());
        loop {
            let next = self.read_page(page, |root| {
                for object in xml::children(root, "Contents") {
                    found.push((xml::text(object, "Key")?.strip_prefix(&prefix)?.to_owned(), listed_status(object)?));
                }
                for common in xml::children(root, "CommonPrefixes") {
                    found.push((xml::text(common, "Prefix")?.strip_prefix(&prefix)?.to_owned(), Status::DIRECTORY));
                }
                match xml::text(root, "IsTruncated") {
                    Some("true") => Some(Some(xml::text(root, "NextContinuationToken")?.to_owned())),
                    _ => Some(None),
                }
            })?;
            match next.filter(|_| extent != Extent::First || found.is_empty()) {
                Some(token) => page = request.clone().query("continuation-token", &token),
                None => return Ok(found),
            }
        }
    }

    /// A bucket that has nothing under a prefix says so in a page. Whatever else answers 404 is no such bucket.
    fn read_page<T>(&self, request: Request, read: impl FnOnce(roxmltree::Node) -> Option<T>) -> io::Result<T> {
        let response = self.0.send(request).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => io::Error::other("the endpoint has no such bucket"),
            _ => cause,
        });
        xml::read(&response?.body, "ListBucketResult", read)
    }

    fn head(&self, path: &Path) -> io::Result<Option<Head>> {
        if key_of(path).is_empty() { Ok(None) } else { Head::request(&self.0, key_of(path)).wait() }
    }

    /// With a `tag`, leaves an object that has another, if the store can tell.
    fn delete(&self, key: &str, tag: Option<&str>) -> io::Result<()> {
        let request = tag.into_iter().fold(Request::new("DELETE", key), |request, tag| request.header("if-match", tag));
        match self.0.send(request) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle) => Ok(()),
            Err(cause) if cause.kind() == ErrorKind::Unsupported && tag.is_some() => self.delete(key, None),
            outcome => outcome.map(drop),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    First,
    Entries,
    All,
}

fn key_of(path: &Path) -> &str {
    Remote::of(path).map_or("", |remote| remote.key)
}

fn prefix_of(directory: &Path) -> String {
    match key_of(directory) {
        "" => String::new(),
        key => format!("{key}/"),
    }
}

fn listed_status(object: roxmltree::Node) -> Option<Status> {
    let modified = xml::text(object, "LastModified").and_then(|time| DateTime::parse_from_rfc3339(time).ok());
    let modified = modified.map_or(0, |time| time.timestamp());
    if xml::text(object, "Key")?.ends_with('/') {
        return Some(Status { modified, ..Status::DIRECTORY });
    }
    let (tag, size) = (xml::text(object, "ETag")?, xml::text(object, "Size")?.parse().ok()?);
    Some(object::status(tag, size, modified, xml::text(object, "StorageClass")))
}

/// Fails for a key that is no path, which must neither be passed over nor taken for another.
fn path_of(directory: &Path, name: &str) -> io::Result<PathBuf> {
    if name.is_empty() {
        return Ok(directory.into());
    }
    let relative = name.strip_suffix('/').unwrap_or(name);
    if relative.split('/').any(|name| matches!(name, "" | "." | "..")) {
        return Err(io::Error::other(format!("it has the key '{}{name}', which is not a path", prefix_of(directory))));
    }
    Ok(directory.join(relative))
}

fn absent() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "No such file or directory")
}

impl FileSystem for Bucket {
    fn is_flat(&self) -> bool {
        true
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        // A HEAD that is refused does not say why, and a listing does.
        let file = self.head(path).and_then(|head| head.map(|head| head.status()).transpose());
        match file {
            Ok(Some(file)) if file.size > 0 => Ok(file),
            Err(cause) if cause.kind() != ErrorKind::PermissionDenied => Err(cause),
            // Some tools mark a directory with an empty object of its very name.
            _ if !self.list(path, Extent::First)?.is_empty() || key_of(path).is_empty() => Ok(Status::DIRECTORY),
            file => file?.ok_or_else(absent),
        }
    }

    fn entries(&self, directory: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(self.children(directory)?.into_keys().collect())
    }

    fn children(&self, directory: &Path) -> io::Result<Tree> {
        let mut found = self.list(directory, Extent::Entries)?;
        found.sort_by_key(|(_, status)| status.is_directory);
        found.retain(|(name, _)| !name.is_empty());
        // Some stores go on naming a prefix after its last key has gone.
        let is_real = |(name, status): &(String, Status)| {
            let holds_key = || Ok(!self.list(&path_of(directory, name)?, Extent::First)?.is_empty());
            Ok(if status.is_directory { holds_key() } else { io::Result::Ok(true) })
        };
        let are_real = side_by_side(&found, is_real).map_err(io::Error::other)?;
        let mut children = Tree::new();
        for ((name, status), is_real) in found.into_iter().zip(are_real) {
            if !is_real? {
                continue;
            }
            if children.insert(path_of(directory, &name)?, status).is_some_and(|file| file.size > 0) {
                return Err(io::Error::other(format!("{name} is both a directory and a file")));
            }
        }
        Ok(children)
    }

    fn tree(&self, path: &Path) -> io::Result<Tree> {
        let mut found = self.list(path, Extent::All)?;
        if found.is_empty() {
            return self.head(path)?.map(|head| Ok((path.to_owned(), head.status()?))).into_iter().collect();
        }
        // Of a file and a marker that share a name, the later is kept.
        found.sort_by_key(|(_, status)| !status.is_directory);
        found.into_iter().map(|(name, status)| Ok((path_of(path, &name)?, status))).collect()
    }

    fn open(&self, path: &Path, identity: Identity, _size: u64) -> io::Result<Option<Source>> {
        Ok(Some(Source::Remote(Box::new(Listed { client: self.0.clone(), key: key_of(path).into(), identity }))))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn Output>> {
        // To put the empty key would make a bucket.
        if key_of(path).is_empty() {
            return Err(ErrorKind::IsADirectory.into());
        }
        Ok(Box::new(Upload::new(self.0.clone(), key_of(path))))
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        if key_of(path).is_empty() {
            return self.status(path).map(drop);
        }
        self.0
            .send(self.0.creating("PUT", &prefix_of(path)).header("content-type", "application/x-directory"))
            .map(drop)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.head(from)?.ok_or_else(absent)?.copy(&self.0, key_of(from), key_of(to))
    }

    /// Looking first is enough among our own writers, who hold the commit lock.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<Renamed> {
        let taken = Head::request(&self.0, key_of(to));
        let original = self.head(from)?.ok_or_else(absent)?;
        match taken.wait()? {
            None => original.copy(&self.0, key_of(from), key_of(to))?,
            Some(taken) if taken.was_moved_from(key_of(from), &original)? => {}
            Some(_) => return Err(io::Error::new(ErrorKind::AlreadyExists, format!("{} exists", to.display()))),
        }
        Ok(Renamed::Halfway { tag: original.tag()?.into() })
    }

    fn remove_file(&self, path: &Path, tag: Option<&str>) -> io::Result<()> {
        // To delete the empty key would delete the bucket.
        if key_of(path).is_empty() { Err(ErrorKind::IsADirectory.into()) } else { self.delete(key_of(path), tag) }
    }

    fn unanswered_deletions(&self) -> u64 {
        self.0.unanswered_deletions.load(Ordering::SeqCst)
    }

    fn remove_if_empty(&self, path: &Path) -> io::Result<()> {
        // A marker is listed before all that it holds, so one more name tells.
        let request = Request::new("GET", "").query("list-type", "2").query("max-keys", "2");
        let prefix = prefix_of(path);
        let is_empty = self.read_page(request.query("prefix", &prefix), |root| {
            Some(xml::children(root, "Contents").all(|object| xml::text(object, "Key") == Some(&prefix)))
        })?;
        if is_empty && !prefix.is_empty() { self.delete(&prefix, None) } else { Ok(()) }
    }

    fn check_writable(&self, directory: &Path) -> io::Result<()> {
        self.delete(&(prefix_of(directory) + PROBE), None)
    }

    fn check_name(&self, path: &Path) -> io::Result<()> {
        if key_of(path).len() > MAX_KEY_BYTES { Err(io::Error::other("the key is too long")) } else { Ok(()) }
    }

    fn discard_unfinished(&self, directory: &Path) -> io::Result<()> {
        multipart::abort_all(&self.0, &prefix_of(directory))
    }
}
