//! Lists of ids that are open or aborted, which travel as one list and a bit for each.

use skep_thrift::metastore::ValidWriteIds;

use crate::{TableName, WriteIds};

/// Gives all the ids in order, and the bits that mark the aborted ones.
pub fn join_aborted(open: &[i64], aborted: &[i64]) -> (Vec<i64>, Vec<u8>) {
    let mut all: Vec<_> = open.iter().map(|id| (*id, false)).chain(aborted.iter().map(|id| (*id, true))).collect();
    all.sort_unstable();
    let byte = |ids: &[(i64, bool)]| ids.iter().rev().fold(0, |byte, (_, aborted)| byte << 1 | u8::from(*aborted));
    (all.iter().map(|(id, _)| *id).collect(), all.chunks(8).map(byte).collect())
}

/// Gives the open ids and the aborted ones.
pub fn split_aborted(ids: &[i64], bits: &[u8]) -> (Vec<i64>, Vec<i64>) {
    let (mut open, mut aborted) = (Vec::new(), Vec::new());
    for (position, id) in ids.iter().enumerate() {
        let is_aborted = bits.get(position / 8).is_some_and(|byte| byte >> (position % 8) & 1 == 1);
        if is_aborted { &mut aborted } else { &mut open }.push(*id);
    }
    (open, aborted)
}

pub fn write_write_ids(table: &TableName, ids: &WriteIds) -> ValidWriteIds {
    let (invalid, aborted_bits) = join_aborted(&ids.open, &ids.aborted);
    let (high_watermark, min_open) = (ids.high_watermark, ids.open.first().copied());
    ValidWriteIds { table: table.to_string(), high_watermark, invalid, min_open, aborted_bits }
}

pub fn read_write_ids(ids: &ValidWriteIds) -> WriteIds {
    let (open, aborted) = split_aborted(&ids.invalid, &ids.aborted_bits);
    WriteIds { high_watermark: ids.high_watermark, open, aborted, moment: None }
}
