//! What else lives in a directory that a statement would replace or delete.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use skep_error::{Error, Result};
use skep_metastore::Claimant;

use super::Planner;
use crate::location;

impl Planner<'_> {
    /// The databases, tables and partitions at or under `path`, each with its real path.
    ///
    /// Symbolic links give one place many spellings, and the catalog is searched by spelling. So it is asked for
    /// `path` as given, as it really is, and by way of the warehouse; and the locations that it holds are resolved.
    pub(super) async fn claims(&mut self, path: &Path) -> Result<Vec<(PathBuf, Claimant)>> {
        let root = &*self.warehouse.root;
        let real = self.storage.resolve(path)?;
        let by_warehouse = location::rebase(&real, &self.storage.resolve(root)?, root);
        let (mut claims, is_own) = (Vec::new(), real.starts_with(self.warehouse.journal.home()));
        let spellings = [path.into(), real.clone()].into_iter().chain(by_warehouse).chain(location::spellings(&real));
        for spelling in &BTreeSet::from_iter(spellings) {
            let place = location::from_path(spelling);
            let mut found = self.catalog.claims_within(&place).await?;
            // No table of Hive's is among a session's own files, and to ask its metastore is slow.
            if let Some(shared) = self.warehouse.shared.as_ref().filter(|shared| !(is_own && shared.is_remote())) {
                found.extend(shared.read().await?.claims_within(&place).await?);
            }
            for claim in found {
                let path = location::rebase(&location::to_path(&claim.location)?, spelling, &real);
                claims.extend(path.map(|path| (path, claim.claimant)));
            }
        }
        // Nobody makes a link to a session's own files.
        if !(location::is_remote(&real) || (is_own && self.warehouse.shared.is_some())) {
            claims.extend(self.linked_claims().await?.iter().filter(|(path, _)| path.starts_with(&real)).cloned());
        }
        Ok(claims)
    }

    /// Those whose locations lead through a symbolic link.
    async fn linked_claims(&mut self) -> Result<&[(PathBuf, Claimant)]> {
        if self.linked.is_none() {
            let root = location::from_path(&self.warehouse.root);
            let mut claims = self.catalog.claims_to_resolve(&root).await?;
            if let Some(shared) = &self.warehouse.shared {
                claims.extend(shared.read().await?.claims_to_resolve(&root).await?);
            }
            let linked = claims.into_iter().filter_map(|claim| {
                let spelled = location::to_path(&claim.location).ok()?;
                Some((self.storage.resolve(&spelled).ok().filter(|real| *real != spelled)?, claim.claimant))
            });
            self.linked = Some(linked.collect());
        }
        Ok(self.linked.as_deref().unwrap_or_default())
    }

    /// Which of the warehouse and the home is at or under the real path `path`.
    pub(super) fn protected_within(&self, path: &Path) -> Result<Option<&'static str>> {
        let root = &self.warehouse.root;
        Ok(if root.starts_with(path) || self.storage.resolve(root)?.starts_with(path) {
            Some("the warehouse")
        } else {
            self.warehouse.journal.home().starts_with(path).then_some("skep's home")
        })
    }

    pub(super) fn check_not_reserved(&self, path: &Path) -> Result<()> {
        match self.warehouse.journal.reserved().iter().find(|reserved| path.starts_with(reserved)) {
            Some(reserved) => {
                Err(Error::io("write to", path.display(), format!("{} is skep's own", reserved.display())))
            }
            None => Ok(()),
        }
    }

    /// Fails if emptying the directory would take more than was asked. A table may be overwritten although another
    /// has the very same location, since they are two names for one set of files. A bare directory may be
    /// the very location of external data, which is a usual way to publish it, but not of managed data.
    pub(super) async fn check_overwrite(&mut self, spelled: &Path, is_table: bool) -> Result<()> {
        let path = self.storage.resolve(spelled)?;
        let refusal = |held: &str| Err(Error::io("overwrite", path.display(), format!("it holds {held}")));
        if let Some(protected) = self.protected_within(&path)? {
            return refusal(protected);
        }
        if self.storage.entries(&path)?.is_empty() {
            return Ok(());
        }
        if is_table && self.has_nothing_below(&path)? {
            return Ok(());
        }
        for (place, claimant) in self.claims(spelled).await? {
            let is_meant = place == path && (is_table || self.is_external(&claimant).await?);
            if !is_meant && self.measure(&place).is_none_or(|data| data.files > 0) {
                return refusal(&format!("the data of {claimant}"));
            }
        }
        Ok(())
    }

    /// Another table's data could only be in a directory below. It is asked where that is quicker than the claims.
    fn has_nothing_below(&self, path: &Path) -> Result<bool> {
        Ok(if self.warehouse.metastore.is_remote() {
            self.storage.data_files(path)?.iter().all(|(file, _)| location::parent(file) == path)
        } else {
            !location::is_remote(path)
                && self.storage.children(path)?.iter().all(|(_, child)| !child.is_directory && !child.is_link)
        })
    }

    async fn is_external(&mut self, claimant: &Claimant) -> Result<bool> {
        let (Claimant::Table(name) | Claimant::Partition(name)) = claimant else { return Ok(false) };
        Ok(self.catalog.table(name).await?.is_some_and(|table| table.is_external()))
    }
}
