//! The files that a job names: its script and its status directory. The server opens them with its own rights, so both
//! obey the rules on places.

use std::path::{Path, PathBuf};

use skep_config::keys;
use skep_driver::Session;
use skep_error::{Error, Result};
use skep_metastore::Claimant;
use skep_warehouse::{Sink, Storage, location};
use tokio::task::block_in_place;

use crate::webhcat::console::Destination;

const SCRIPT_BYTES: u64 = 64 << 20;
const STDOUT: &str = "stdout";
const STDERR: &str = "stderr";
/// Written last, so that a client may wait for it.
const EXIT: &str = "exit";

pub(super) struct StatusDirectory {
    storage: Storage,
    path: PathBuf,
    stdout: Sink,
}

pub(super) async fn read_script(written: &str, session: &Session) -> Result<String> {
    let (path, storage) = (session.require_place("QUERY", written).await?, session.warehouse().storage());
    block_in_place(|| {
        if storage.existing(&path)?.size > SCRIPT_BYTES {
            return Err(Error::io("read", written, format_args!("a script may have {SCRIPT_BYTES} bytes at most")));
        }
        let script = storage.read(&path)?.ok_or_else(|| Error::io("read", written, "it does not exist"))?;
        Ok(script.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    })
}

impl StatusDirectory {
    /// Removes what an earlier job left there, and no other file.
    pub async fn create(written: &str, session: &Session) -> Result<Self> {
        session.settings().require(keys::SERVER_ALLOW_STATUSDIR, "statusdir")?;
        session.warehouse().metastore().check_writable()?;
        let (path, storage) = (session.require_place("QUERY", written).await?, session.warehouse().storage().clone());
        let claims = session.warehouse().metastore().read().await?.outermost_claims().await?;
        block_in_place(|| {
            let real = |place: &str| storage.resolve(&location::to_path(place).ok()?).ok();
            let path = storage.resolve(&path)?;
            let mut tables = claims.iter().filter(|claim| !matches!(claim.claimant, Claimant::Database(_)));
            if let Some(claim) = tables.find(|claim| real(&claim.location).is_some_and(|data| path.starts_with(data))) {
                return Err(Error::denied(format!("The statusdir {written} lies in {}", claim.claimant)));
            }
            storage.create_directory(&path)?;
            [EXIT, STDERR, STDOUT].iter().try_for_each(|name| remove_file(&storage, &path.join(name)))?;
            Ok(Self { stdout: storage.create(&path.join(STDOUT))?, storage: storage.clone(), path })
        })
    }

    pub fn destination(&self) -> Destination {
        Destination::File(self.stdout.clone())
    }

    pub fn finish(self, stderr: &str, status: u8) -> Result<()> {
        self.stdout.finish()?;
        self.storage.write(&self.path.join(STDERR), stderr.as_bytes())?;
        self.storage.write(&self.path.join(EXIT), format!("{status}\n").as_bytes())
    }
}

fn remove_file(storage: &Storage, path: &Path) -> Result<()> {
    match storage.entry(path)? {
        Some(entry) if entry.is_directory => Err(Error::io("write", path.display(), "it is a directory")),
        Some(_) => storage.remove(path),
        None => Ok(()),
    }
}
