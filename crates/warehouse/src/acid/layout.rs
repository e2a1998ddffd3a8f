//! The names of a transactional table's directories, and Hive's rule for which of them a reader takes.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use skep_error::Result;
use skep_metastore::{Version, WriteIds, WriteKind};

use crate::location::{file_name, is_hidden};
use crate::{DataFile, Storage};

/// The file in a base that says what made it.
pub(crate) const BASE_MARKER: &str = "_metadata_acid";

/// A delta that Hive streams to spans a batch of writes, which is far fewer. A name could claim any number.
const MOST_LATER_WRITES: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    /// Whatever is not named like the others: data from before the table was transactional.
    Original,
    Base,
    Delta,
    DeleteDelta,
}

impl EntryKind {
    pub(crate) fn as_write(self) -> WriteKind {
        match self {
            Self::Original | Self::Base => WriteKind::Overwrite,
            Self::Delta => WriteKind::Insert,
            Self::DeleteDelta => WriteKind::Delete,
        }
    }
}

/// A directory or file directly in that of a table or partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry<F = DataFile> {
    pub name: String,
    pub kind: EntryKind,
    /// The write ids that it is named after. A base has one, and an original 0.
    pub first: i64,
    pub last: i64,
    pub statement: Option<u16>,
    /// The transaction of the compaction that made it.
    pub compaction: Option<i64>,
    pub files: Vec<F>,
}

/// What a reader makes of the directory of a table or partition.
#[derive(Debug, Clone)]
pub struct Layout<F = DataFile> {
    /// The base or else the originals, and then the deltas in the order of their writes.
    pub current: Vec<Entry<F>>,
    /// The names of the entries that others have taken the place of, and of those that only aborted writes made.
    pub unwanted: Vec<String>,
    /// Open and aborted writes, which a streamed delta may hold among committed ones. In order.
    pub invalid: Vec<i64>,
    /// The greatest write id in any name.
    pub highest: i64,
}

impl<F> Entry<F> {
    /// An empty one, under the name that Hive gives it.
    pub fn new(kind: EntryKind, first: i64, last: i64, statement: Option<u16>, compaction: Option<i64>) -> Self {
        let mut name = match kind {
            EntryKind::Original | EntryKind::Base => format!("base_{last:07}"),
            EntryKind::Delta => format!("delta_{first:07}_{last:07}"),
            EntryKind::DeleteDelta => format!("delete_delta_{first:07}_{last:07}"),
        };
        name.extend(statement.map(|statement| format!("_{statement:04}")));
        name.extend(compaction.map(|transaction| format!("_v{transaction:07}")));
        Self { name, kind, first, last, statement, compaction, files: Vec::new() }
    }

    pub(crate) fn of_write(Version { write_id, statement, deletes, .. }: Version, overwrites: bool) -> Self {
        let kind = if deletes { EntryKind::DeleteDelta } else { EntryKind::Delta };
        match overwrites {
            true => Self::new(EntryKind::Base, write_id, write_id, None, None),
            false => Self::new(kind, write_id, write_id, Some(statement), None),
        }
    }

    pub(crate) fn named(name: String) -> Self {
        let original = || Self::new(EntryKind::Original, 0, 0, None, None);
        let parsed = Self::parse(&name).unwrap_or_else(original);
        Self { name, ..parsed }
    }

    fn parse(name: &str) -> Option<Self> {
        let (name, compaction) = match name.rsplit_once("_v") {
            Some((name, transaction)) => (name, Some(transaction.parse().ok()?)),
            None => (name, None),
        };
        let prefixes =
            [("base_", EntryKind::Base), ("delta_", EntryKind::Delta), ("delete_delta_", EntryKind::DeleteDelta)];
        let (numbers, kind) =
            prefixes.into_iter().find_map(|(prefix, kind)| Some((name.strip_prefix(prefix)?, kind)))?;
        let numbers: Vec<i64> = numbers.split('_').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let (first, last, statement) = match (kind, &numbers[..]) {
            (EntryKind::Base, &[only]) => (only, only, None),
            (EntryKind::Base, _) => return None,
            (_, &[first, last]) => (first, last, None),
            (_, &[first, last, statement]) => (first, last, Some(statement.try_into().ok()?)),
            _ => return None,
        };
        Some(Self::new(kind, first, last, statement, compaction))
    }

    pub fn is_delta(&self) -> bool {
        matches!(self.kind, EntryKind::Delta | EntryKind::DeleteDelta)
    }

    /// Whether the name says that it may hold this write.
    pub fn spans(&self, write_id: i64) -> bool {
        (self.first..=self.last).contains(&write_id)
    }

    /// `ids` has each id once.
    fn is_within(&self, ids: &[i64]) -> bool {
        ids.iter().filter(|id| self.spans(**id)).count() as i128 > i128::from(self.last) - i128::from(self.first)
    }

    /// Entries that one write, or one compaction, made together.
    fn is_beside(&self, other: &Self) -> bool {
        (self.first, self.last, self.statement.is_some()) == (other.first, other.last, other.statement.is_some())
    }
}

impl<F> Layout<F> {
    /// `files` are all the data files under `root`. It is listed all the same, since they would miss an empty base.
    pub(crate) fn read(
        storage: &Storage,
        root: &Path,
        files: Vec<F>,
        path: fn(&F) -> &PathBuf,
        ids: &WriteIds,
    ) -> Result<Self> {
        let names: Vec<_> = storage.entries(root)?.iter().map(|entry| file_name(entry)).collect();
        let mut ids = Cow::Borrowed(ids);
        // Hive 3 names a compaction's base like an overwrite's, and the last write in it may be an aborted one.
        for name in names.iter().filter(|name| name.starts_with("base_")) {
            let Entry { last, compaction, .. } = Entry::<()>::named(name.clone());
            if compaction.is_none()
                && ids.aborted.contains(&last)
                && storage.read(&root.join(name).join(BASE_MARKER))?.is_some_and(|text| text.contains("compacted"))
            {
                ids.to_mut().aborted.retain(|aborted| *aborted != last);
            }
        }
        Ok(Self::of(root, names, files, path, &ids))
    }

    /// `names` are those of all that is directly in `root`, and `files` are all the data files under it.
    ///
    /// In skep's own catalog, a write id above the table's watermark counts as committed: its directory was brought
    /// from another warehouse.
    fn of(root: &Path, names: Vec<String>, files: Vec<F>, path: fn(&F) -> &PathBuf, ids: &WriteIds) -> Self {
        let mut entries = group(root, names, files, path);
        let highest = entries.iter().map(|entry| entry.last).max().unwrap_or(0);
        let mut invalid = [&ids.open[..], &ids.aborted[..]].concat();
        if let Some(moment) = &ids.moment {
            let has_begun = |entry: &Entry<F>| entry.first <= ids.high_watermark;
            entries.retain(|entry| has_begun(entry) && entry.compaction.is_none_or(|own| moment.has_committed(own)));
            let last = entries.iter().map(|entry| entry.last).max().unwrap_or(0);
            invalid.extend((ids.high_watermark..last).map(|id| id + 1).take(MOST_LATER_WRITES));
        }
        invalid.sort_unstable();

        let is_aborted = |entry: &mut Entry<F>| {
            entry.kind != EntryKind::Original && entry.compaction.is_none() && entry.is_within(&ids.aborted)
        };
        let mut unwanted: Vec<_> = entries.extract_if(.., is_aborted).map(|entry| entry.name).collect();
        entries.retain(|entry| match (entry.kind, entry.compaction) {
            (EntryKind::Original, _) => true,
            (EntryKind::Base, Some(_)) => ids.open.first().is_none_or(|open| entry.last < *open),
            _ => !entry.is_within(&invalid),
        });

        // The newest base comes first, and of the deltas that start together the widest.
        entries.sort_by_key(|entry| match entry.kind {
            EntryKind::Base => (0, 0, Reverse(entry.last), None, Reverse(entry.compaction)),
            _ => (1, entry.first, Reverse(entry.last), entry.statement, Reverse(entry.compaction)),
        });
        let mut current: Vec<Entry<F>> = Vec::new();
        for entry in entries {
            if counts_after(&current, &entry) { current.push(entry) } else { unwanted.push(entry.name) }
        }
        Self { current, unwanted, invalid, highest }
    }

    pub fn files(&self) -> impl Iterator<Item = &F> {
        self.current.iter().flat_map(|entry| &entry.files)
    }
}

fn group<F>(root: &Path, names: Vec<String>, files: Vec<F>, path: fn(&F) -> &PathBuf) -> Vec<Entry<F>> {
    let mut entries: BTreeMap<_, Vec<F>> =
        names.into_iter().filter(|name| !is_hidden(name)).map(|name| (name, Vec::new())).collect();
    for file in files {
        let top = path(&file).strip_prefix(root).ok().and_then(|below| below.iter().next()).unwrap_or_default();
        entries.entry(top.to_string_lossy().into_owned()).or_default().push(file);
    }
    entries.into_iter().map(|(name, files)| Entry { files, ..Entry::named(name) }).collect()
}

fn counts_after<F>(taken: &[Entry<F>], entry: &Entry<F>) -> bool {
    let Some(previous) = taken.last() else { return true };
    match entry.kind {
        EntryKind::Base => false,
        EntryKind::Original => taken[0].kind != EntryKind::Base,
        _ if entry.last > previous.last => true,
        _ => {
            let mut together =
                taken.iter().rev().take_while(|other| other.is_delta() && other.is_beside(entry)).peekable();
            together.peek().is_some()
                && together.all(|other| (other.kind, other.statement) != (entry.kind, entry.statement))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the names that count and those that are unwanted.
    fn choose(names: &str, open: &[i64], aborted: &[i64]) -> [String; 2] {
        let ids = WriteIds { high_watermark: 100, open: open.into(), aborted: aborted.into(), moment: None };
        let names = names.split(' ').map(String::from).collect();
        let mut layout = Layout::of(Path::new("/t"), names, Vec::<PathBuf>::new(), |file| file, &ids);
        layout.unwanted.sort();
        [Vec::from_iter(layout.current.into_iter().map(|entry| entry.name)).join(" "), layout.unwanted.join(" ")]
    }

    #[test]
    fn takes_the_newest_base_and_the_widest_deltas_above_it() {
        let names = "000000_0 _tmp base_2 base_4_v9 delta_3_3_0 delta_5_5_0 delta_5_7_v11 delete_delta_5_7_v11 \
                     delete_delta_7_7_1 delta_8_8_1 delete_delta_8_8_0 delta_8_8_2";
        assert_eq!(
            choose(names, &[], &[]),
            [
                "base_4_v9 delete_delta_5_7_v11 delta_5_7_v11 delete_delta_8_8_0 delta_8_8_1 delta_8_8_2",
                "000000_0 base_2 delete_delta_7_7_1 delta_3_3_0 delta_5_5_0",
            ]
        );
    }

    #[test]
    fn a_later_compaction_of_the_same_writes_wins() {
        let names = "base_1 base_1_v3 delta_2_2_0 delta_2_2_1 delta_2_2_v4 delta_2_2_v5";
        assert_eq!(choose(names, &[], &[]), ["base_1_v3 delta_2_2_v5", "base_1 delta_2_2_0 delta_2_2_1 delta_2_2_v4"]);
    }

    #[test]
    fn open_writes_are_passed_over_and_aborted_ones_are_unwanted() {
        let names = "000000_0 delta_1_1_0 delta_2_2_0 base_3 delta_4_5 base_5_v20 base_6";
        assert_eq!(choose(names, &[2, 6], &[3, 4]), ["000000_0 delta_1_1_0 delta_4_5", "base_3"]);
    }

    #[test]
    fn in_hives_metastore_later_writes_and_unfinished_compactions_do_not_count() {
        let moment = skep_metastore::Moment { high_watermark: 20, open: vec![15], aborted: vec![12] };
        let ids = WriteIds { high_watermark: 4, moment: Some(moment.into()), ..WriteIds::default() };
        let names = "base_1_v9 base_2_v12 base_3_v15 base_3_v21 delta_2_2_0 delta_3_6 delta_7_7_0 base_8";
        let names = names.split(' ').map(String::from).collect();
        let layout = Layout::of(Path::new("/t"), names, Vec::<PathBuf>::new(), |file| file, &ids);
        let current = Vec::from_iter(layout.current.into_iter().map(|entry| entry.name));
        assert_eq!(current, ["base_1_v9", "delta_2_2_0", "delta_3_6"]);
        assert_eq!((layout.invalid, layout.unwanted), (vec![5, 6], Vec::new()));
    }

    #[test]
    fn names_are_hives() {
        let version = Version { write_id: 12, statement: 1, deletes: true, updates: false };
        assert_eq!(Entry::<()>::of_write(version, false).name, "delete_delta_0000012_0000012_0001");
        assert_eq!(Entry::<()>::new(EntryKind::Base, 3, 3, None, Some(10_000_001)).name, "base_0000003_v10000001");
    }
}
