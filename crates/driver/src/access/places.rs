//! The paths that a remote user may point to.
//!
//! The server reads and writes with its own rights, so a path is a way round every privilege. It must lie under an
//! allowed root, away from skep's own files and, where authorization is on, away from what others own.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use skep_analyzer::PlaceUse;
use skep_config::{Home, keys};
use skep_error::{Error, Result};
use skep_metastore::{Claim, Claimant};
use skep_warehouse::{Storage, location};

use super::rights::Rights;
use crate::Session;

/// How the names of the directories start in which files are staged and trashed, away from the home.
const PRIVATE_PREFIX: &str = ".skep-";
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
/// A glob can spell `..` only with one of these.
const WAYS_UP: [&str; 9] = ["/.", "{.", ",.", "{,", ",}", ",,", "{}", "/,", "/}"];

/// `named` are the places in the statement, and `defaults` those that its new tables and databases get unasked.
/// `rights` are absent where authorization is off.
pub(super) async fn check(
    session: &Session,
    rights: Option<&Rights>,
    named: Vec<(String, PlaceUse)>,
    defaults: Vec<String>,
) -> Result<()> {
    let metastore = session.warehouse().metastore();
    let claims = match rights {
        Some(_) => metastore.read().await?.outermost_claims().await?,
        None => Vec::new(),
    };
    let (mut bounds, is_admin) = (Bounds::of(session), rights.is_some_and(|rights| rights.is_admin));
    let find_neighbours = move || {
        bounds.resolve();
        let mut paths = Vec::new();
        for (written, usage) in &named {
            paths.extend(bounds.reached(written, usage)?.into_iter().filter(|_| !is_admin).map(|path| (path, true)));
        }
        for place in &defaults {
            paths.push((real(&bounds.storage, place)?, false));
        }
        Ok::<_, Error>(neighbours(&bounds.storage, &paths, claims))
    };
    let neighbours = tokio::task::spawn_blocking(find_neighbours).await.map_err(Error::internal)??;
    let Some(rights) = rights else { return Ok(()) };
    for (claimant, path) in neighbours {
        let owner = match &claimant {
            Claimant::Database(name) => metastore.database(name).await?.map(|found| (found.owner, found.owner_type)),
            Claimant::Table(name) | Claimant::Partition(name) => {
                metastore.read().await?.table(name).await?.map(|found| (found.owner, found.owner_type))
            }
        };
        if owner.is_some_and(|(owner, kind)| !rights.is(owner.as_deref(), kind)) {
            let message = format!(
                "Permission denied: {} overlaps {claimant}, which {} does not own",
                path.display(),
                rights.user.name
            );
            return Err(Error::denied(message));
        }
    }
    Ok(())
}

/// Whatever has a location within one of the paths or around it. Of the databases around a path only the nearest
/// counts, and only if the statement named the path.
fn neighbours(storage: &Storage, paths: &[(PathBuf, bool)], claims: Vec<Claim>) -> Vec<(Claimant, PathBuf)> {
    let claims: Vec<_> =
        claims.into_iter().filter_map(|claim| Some((real(storage, &claim.location).ok()?, claim.claimant))).collect();
    let mut found = Vec::new();
    for (path, is_named) in paths {
        let is_database = |claimant: &Claimant| matches!(claimant, Claimant::Database(_));
        let around =
            claims.iter().filter(|(place, claimant)| *is_named && is_database(claimant) && path.starts_with(place));
        let nearest = around.map(|(place, _)| place).max();
        for (place, claimant) in &claims {
            let is_around = if is_database(claimant) { Some(place) == nearest } else { path.starts_with(place) };
            if (is_around || place.starts_with(path)) && found.iter().all(|(known, _)| known != claimant) {
                found.push((claimant.clone(), path.clone()));
            }
        }
    }
    found
}

/// With `..` and symbolic links resolved.
fn real(storage: &Storage, place: &str) -> Result<PathBuf> {
    storage.resolve(&location::to_path(place)?)
}

struct Bounds {
    storage: Storage,
    roots: Vec<PathBuf>,
    home: PathBuf,
    /// The server's keys, configuration and log.
    private: Vec<PathBuf>,
}

impl Bounds {
    fn of(session: &Session) -> Self {
        let (warehouse, settings) = (session.warehouse(), session.settings());
        let home = Home::new(warehouse.home());
        let allowed = settings
            .list(keys::SERVER_ALLOWED_LOCATIONS)
            .filter_map(|root| location::to_path(&settings.qualify_path(root).ok()?).ok());
        let keys = [keys::KERBEROS_KEYTAB, keys::SPNEGO_KEYTAB, keys::SERVER_TLS_KEY, keys::SKEP_SCHEDULER_TLS_KEY];
        let keys = keys.map(|key| settings.get(key.name));
        let named = keys.into_iter().chain(["env:HIVE_CONF_DIR", "env:HADOOP_CONF_DIR"].map(|name| settings.get(name)));
        let named = named.flatten().filter_map(|path| location::to_path(path).ok());
        Self {
            storage: warehouse.storage().clone(),
            roots: allowed.chain([warehouse.root().into()]).collect(),
            private: named.chain([home.password_file(settings), home.audit_log(settings)]).collect(),
            home: home.root().into(),
        }
    }

    fn resolve(&mut self) {
        for path in self.roots.iter_mut().chain(&mut self.private) {
            *path = self.storage.resolve(path).unwrap_or_else(|_| path.clone());
        }
    }

    /// The real paths that the statement can reach through this one, if all of them are within bounds.
    fn reached(&self, written: &str, usage: &PlaceUse) -> Result<Vec<PathBuf>> {
        let is_local = matches!(usage, PlaceUse::LocalFiles | PlaceUse::Pattern { local: true });
        let spelled = location::from_path(&location::to_path(written)?);
        let wildcard = spelled.find(WILDCARDS).filter(|_| matches!(usage, PlaceUse::Pattern { .. }));
        let (fixed, glob) = spelled.split_at(wildcard.and_then(|at| spelled[..at].rfind('/')).unwrap_or(spelled.len()));
        // The system resolves a schema's `..` after links, and we resolve it before.
        if WAYS_UP.iter().any(|way| glob.contains(way)) || (*usage == PlaceUse::Schema && written.contains("..")) {
            return Err(Error::denied(format!(
                "{written} may lead up out of its directory, which is not allowed to remote users"
            )));
        }
        let (mut open, mut reached) = (vec![real(&self.storage, &format!("{fixed}/"))?], HashSet::new());
        while let Some(path) = open.pop() {
            self.check(&path, is_local)?;
            if reached.insert(path.clone()) && !location::is_remote(&path) {
                open.extend(link_targets(path));
            }
        }
        if !glob.is_empty() {
            // A wildcard matches private directories too.
            for file in self.storage.files_to_load(written)? {
                self.check(&self.storage.resolve(&file.path)?, is_local)?;
            }
        }
        Ok(reached.into_iter().collect())
    }

    fn check(&self, path: &Path, is_local: bool) -> Result<()> {
        let root = self.roots.iter().filter(|root| path.starts_with(root)).max();
        let opens_home = root.is_some_and(|root| root.starts_with(&self.home) && *root != self.home);
        let overlaps = |other: &Path| path.starts_with(other) || other.starts_with(path);
        if root.is_none() && (!is_local || location::is_remote(path)) {
            let roots = keys::SERVER_ALLOWED_LOCATIONS.name;
            Err(Error::denied(format!(
                "{} is not allowed to remote users, unless it lies under one of {roots}",
                path.display()
            )))
        } else if (overlaps(&self.home) && !opens_home)
            || self.private.iter().any(|private| overlaps(private))
            || path.iter().any(|name| name.as_encoded_bytes().starts_with(PRIVATE_PREFIX.as_bytes()))
            // Through these, a process can read its own environment and open files.
            || ["/proc", "/dev/fd"].iter().any(|system| overlaps(Path::new(system)))
        {
            Err(Error::denied(format!(
                "{} overlaps the server's own files, which no remote user may touch",
                path.display()
            )))
        } else {
            Ok(())
        }
    }
}

/// Where the symbolic links under a directory lead.
fn link_targets(directory: PathBuf) -> Vec<PathBuf> {
    let (mut open, mut targets) = (vec![directory], Vec::new());
    while let Some(directory) = open.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => targets.extend(fs::canonicalize(entry.path())),
                Ok(kind) if kind.is_dir() => open.push(entry.path()),
                _ => {}
            }
        }
    }
    targets
}
