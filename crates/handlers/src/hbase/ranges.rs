//! Sets of row keys, which HBase orders by their bytes.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::LONGEST_KEY;

/// The keys from `start` up to, but not including, `end`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KeyRange {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

/// The least key that is greater.
pub(super) fn successor(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}

/// The least key after all that start with the prefix.
pub(super) fn past(prefix: &[u8]) -> Option<Vec<u8>> {
    let last = prefix.iter().rposition(|byte| *byte < u8::MAX)?;
    Some([&prefix[..last], &[prefix[last] + 1]].concat())
}

impl KeyRange {
    pub fn only(key: &[u8]) -> Self {
        Self { start: key.into(), end: Some(successor(key)) }
    }

    pub fn starting_with(prefix: &[u8]) -> Self {
        Self { start: prefix.into(), end: past(prefix) }
    }

    pub fn is_one_key(&self) -> bool {
        self.end.as_ref().and_then(|end| end.strip_suffix(&[0])) == Some(&self.start)
    }

    /// The same range among the keys that start with the prefix.
    pub fn after(&self, prefix: &[u8]) -> Self {
        let end = self.end.as_ref().map_or_else(|| past(prefix), |end| Some([prefix, end].concat()));
        Self { start: [prefix, &self.start].concat(), end }
    }

    /// The same keys, in bounds that HBase takes: no row has an empty key or a longer one than it allows.
    pub fn within_limits(self) -> Option<Self> {
        let cut = |key: Vec<u8>| if key.len() > LONGEST_KEY { past(&key[..LONGEST_KEY]) } else { Some(key) };
        if self.is_one_key() {
            return (1..=LONGEST_KEY).contains(&self.start.len()).then_some(self);
        }
        Some(Self { start: cut(self.start)?, end: self.end.and_then(cut) }).filter(|range| !range.is_empty())
    }

    fn is_empty(&self) -> bool {
        self.end.as_ref().is_some_and(|end| *end <= self.start)
    }

    fn ends_before(&self, other: &Self) -> bool {
        self.end.as_ref().is_some_and(|end| other.end.as_ref().is_none_or(|other| end < other))
    }
}

impl fmt::Display for KeyRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let start = self.start.escape_ascii();
        match &self.end {
            _ if self.is_one_key() => write!(f, "'{start}'"),
            Some(end) => write!(f, "['{start}', '{}')", end.escape_ascii()),
            None => write!(f, "['{start}', end)"),
        }
    }
}

/// Gives ranges that ascend and are apart.
pub(super) fn union(ranges: impl IntoIterator<Item = KeyRange>) -> Vec<KeyRange> {
    let sorted = ranges.into_iter().filter(|range| !range.is_empty()).sorted_by(|a, b| a.start.cmp(&b.start));
    let join = |a: KeyRange, b: KeyRange| match &a.end {
        Some(end) if *end < b.start => Err((a, b)),
        _ if a.ends_before(&b) => Ok(KeyRange { start: a.start, end: b.end }),
        _ => Ok(a),
    };
    sorted.coalesce(join).collect()
}

/// Of ranges that ascend and are apart.
pub(super) fn intersection<'a>(mut left: &'a [KeyRange], mut right: &'a [KeyRange]) -> Vec<KeyRange> {
    let mut shared = Vec::new();
    while let ([a, ..], [b, ..]) = (left, right) {
        let start = (&a.start).max(&b.start).clone();
        let sooner = if a.ends_before(b) { &mut left } else { &mut right };
        shared.extend(Some(KeyRange { start, end: sooner[0].end.clone() }).filter(|range| !range.is_empty()));
        *sooner = &sooner[1..];
    }
    shared
}
