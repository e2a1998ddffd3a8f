//! What the notification log is told of a statement's writes.

use std::ops::Bound;
use std::path::PathBuf;

use skep_metastore::{Change, Insertion, TableName};

use super::Planner;
use crate::location::{self, file_name, is_hidden};

/// Why a table or partition is written.
#[derive(Clone, Copy, Default)]
pub(super) enum Purpose {
    /// Its rows stay the same.
    #[default]
    Rewrite,
    Insert,
    Truncate,
}

pub(super) struct WrittenTarget {
    pub table: TableName,
    pub values: Vec<String>,
    pub path: PathBuf,
    pub purpose: Purpose,
    pub replaces: bool,
}

impl Planner<'_> {
    /// Call it once the files have been placed. A table's targets are next to one another.
    pub(super) fn announce(&self, targets: Vec<WrittenTarget>) -> Vec<Change> {
        let mut changes = Vec::new();
        for WrittenTarget { table, values, path, purpose, replaces } in targets {
            let placed = self.placed.range::<PathBuf, _>((Bound::Excluded(&path), Bound::Unbounded));
            let files = placed.take_while(|file| file.starts_with(&path)).filter(|file| !is_hidden(&file_name(file)));
            let insertion =
                Insertion { values, replaces, files: files.map(|file| location::from_path(file)).collect() };
            match (purpose, changes.last_mut()) {
                (Purpose::Rewrite, _) => {}
                (Purpose::Truncate, Some(Change::Truncated(last))) if *last == table => {}
                (Purpose::Truncate, _) => changes.push(Change::Truncated(table)),
                (Purpose::Insert, Some(Change::Inserted { table: last, insertions })) if *last == table => {
                    insertions.push(insertion);
                }
                (Purpose::Insert, _) => changes.push(Change::Inserted { table, insertions: vec![insertion] }),
            }
        }
        changes
    }
}
