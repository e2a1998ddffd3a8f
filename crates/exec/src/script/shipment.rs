//! Added files, archives and jars, on their way to another machine.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use prost::Message;
use skep_error::{Error, Result};
use tempfile::TempDir;

use super::TransformExec;
use crate::Plan;
use crate::engine::operators;

/// They go with every task that runs a script or Java.
const MOST_BYTES: u64 = 256 << 20;

#[derive(Message)]
pub(crate) struct Shipment {
    #[prost(message, repeated, tag = "1")]
    entries: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    /// It starts with the position of the added file or directory, and then that one's name.
    #[prost(bytes, tag = "1")]
    path: Vec<u8>,
    /// A directory has none.
    #[prost(bytes, optional, tag = "2")]
    contents: Option<Vec<u8>>,
}

/// Copies of the added files, which a task's scripts take in place of those that they name.
pub(crate) struct Delivery {
    pub files: Vec<PathBuf>,
    _directory: TempDir,
}

impl Shipment {
    /// All scripts of a statement have the same files.
    pub fn pack(plan: &Plan) -> Result<Self> {
        let transform = operators(plan).find_map(|operator| operator.downcast_ref::<TransformExec>());
        Self::of(transform.iter().flat_map(|transform| &transform.script().files))
    }

    pub fn of<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        let (mut shipment, mut room) = (Self::default(), MOST_BYTES);
        for (position, file) in files.enumerate() {
            let name = Path::new(&position.to_string()).join(file.file_name().unwrap_or_default());
            shipment
                .add(file, &name, &mut room)
                .map_err(|cause| Error::io("send the added file", file.display(), cause))?;
        }
        Ok(shipment)
    }

    fn add(&mut self, source: &Path, name: &Path, room: &mut u64) -> io::Result<()> {
        let path = name.as_os_str().as_bytes().to_vec();
        if source.is_dir() {
            self.entries.push(Entry { path, contents: None });
            return fs::read_dir(source)?.try_for_each(|entry| {
                let child = entry?.file_name();
                self.add(&source.join(&child), &name.join(child), room)
            });
        }
        let mut contents = Vec::new();
        let length = fs::File::open(source)?.take(*room + 1).read_to_end(&mut contents)? as u64;
        let too_large = || io::Error::other(format!("the added files are over {} MiB in all", MOST_BYTES >> 20));
        *room = room.checked_sub(length).ok_or_else(too_large)?;
        self.entries.push(Entry { path, contents: Some(contents) });
        Ok(())
    }

    pub fn unpack(self) -> Result<Option<Delivery>> {
        let unpack = || -> io::Result<Delivery> {
            let (directory, mut files) = (TempDir::with_prefix("skep-files-")?, Vec::new());
            for Entry { path, contents } in &self.entries {
                let name = Path::new(OsStr::from_bytes(path));
                if !name.components().all(|part| matches!(part, Component::Normal(_))) {
                    return Err(ErrorKind::InvalidFilename.into());
                }
                let path = directory.path().join(name);
                fs::create_dir_all(path.parent().filter(|_| contents.is_some()).unwrap_or(&path))?;
                if let Some(contents) = contents {
                    OpenOptions::new().write(true).create_new(true).mode(0o700).open(&path)?.write_all(contents)?;
                }
                files.extend((name.components().count() == 2).then_some(path));
            }
            Ok(Delivery { files, _directory: directory })
        };
        let delivery = (!self.entries.is_empty()).then(unpack).transpose();
        delivery.map_err(|cause| Error::io("unpack", "the added files", cause))
    }
}
