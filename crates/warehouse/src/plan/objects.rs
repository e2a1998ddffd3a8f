//! The steps for HDFS and object stores, where directories cannot be swapped.
//!
//! All the old files leave before any new one enters, so that other engines never see the two generations mixed.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use skep_error::Result;

use super::Planner;
use crate::location::{self, is_on_hdfs, is_remote, parent};
use crate::step::Step;
use crate::storage::side_by_side;

impl Planner<'_> {
    /// Retires by name all that is under `target`, but for the entries that are to stay.
    pub(super) fn retire_objects(&mut self, target: &Path, stays: impl Fn(&Path) -> bool) -> Result<()> {
        let mut old = self.storage.objects(target)?;
        let leaves = |path: &Path| {
            path.ancestors().find(|above| above.parent() == Some(target)).is_some_and(|entry| !stays(entry))
        };
        old.files.retain(|(path, _)| leaves(path));
        old.check_movable()?;
        let retired = self.staging.new_path("old", target)?;
        for (from, status) in old.files {
            let moved = location::rebase(&from, target, &retired);
            self.record.steps.extend(moved.map(|to| Step::Move { from, to, inode: Some(status.identity.inode) }));
            self.retires = true;
        }
        let emptied = old.markers.into_iter().filter(|marker| leaves(marker));
        self.record.steps.extend(emptied.map(|path| Step::Prune { path, within: target.into() }));
        Ok(())
    }

    /// Adds the steps that were left for last, and the guards that remote steps need.
    pub(super) fn finish_remote_steps(&mut self) -> Result<()> {
        self.prepare_renames()?;
        let steps = self.record.steps.iter().chain(&self.arrivals);
        let moving = steps.filter(|step| !matches!(step, Step::CreateDirectory { .. }));
        let mut places = BTreeMap::new();
        // Another home may be the one to finish the commit, and must find its own way to the staged files.
        let is_shared = self.warehouse.metastore.is_shared();
        for path in moving.flat_map(Step::footprint).filter(|path| is_shared || is_remote(path)) {
            places.entry(self.storage.mount(path)?).or_insert_with(|| PathBuf::from(path));
        }
        let (mut guards, mut marks) = (Vec::new(), None);
        if places.values().any(|place| !is_remote(place)) {
            guards.push(Step::Require { path: self.staging.root()?.into() });
            self.unflushed.extend(self.staging.directories().map(PathBuf::from));
        }
        for place in places.values().filter(|place| is_remote(place)) {
            let path = self.staging.branch(place)?;
            marks = is_shared.then(|| path.clone());
            guards.push(Step::Require { path });
            self.unflushed.extend(self.staging.directories().map(PathBuf::from));
        }
        let steps = &mut self.record.steps;
        if !self.departures.is_empty() {
            // The guards keep them from running beside a move of the directory that they leave.
            steps.splice(..0, self.departures.drain(..).chain(guards.iter().cloned()));
        }
        // A new file can have both the name and the ETag of an old one, so a second run could not tell them apart.
        if !self.arrivals.is_empty() && steps.iter().any(Step::takes_away) {
            let marks = marks.map_or_else(|| self.staging.root().map(PathBuf::from), Ok)?;
            steps.push(Step::Checkpoint { mark: marks.join("retired") });
            steps.extend(guards.iter().cloned());
        }
        steps.splice(..0, guards);
        steps.append(&mut self.arrivals);
        Ok(())
    }

    /// Has the NameNode refuse now what it would refuse after the commit point, and readies the files that arrive.
    fn prepare_renames(&self) -> Result<()> {
        let (mut moves, mut arriving) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let (mut origins, mut created) = (HashMap::new(), Vec::new());
        for step in self.departures.iter().chain(&self.record.steps).chain(&self.arrivals) {
            match step {
                Step::Move { from, to, .. } if is_on_hdfs(from) => {
                    moves.push((from.as_path(), parent(to)));
                    origins.insert(to.as_path(), from.as_path());
                }
                Step::Add { staged, target } if is_on_hdfs(target) => {
                    arriving.entry(parent(target)).or_default().push(staged.as_path());
                }
                Step::CreateDirectory { path, .. } if is_on_hdfs(path) => created.push(path),
                _ => {}
            }
        }
        let first = |files: &[&Path]| origins.get(files[0]).map_or_else(|| files[0].to_owned(), PathBuf::from);
        side_by_side(&created, |path| self.storage.check_writable(path))?;
        side_by_side(&moves, |(from, directory)| self.storage.rehearse_move(from, directory))?;
        side_by_side(&Vec::from_iter(arriving), |(directory, files)| {
            self.storage.rehearse_move(&first(files), directory)?;
            self.storage.bequeath(directory, files)
        })?;
        Ok(())
    }
}
