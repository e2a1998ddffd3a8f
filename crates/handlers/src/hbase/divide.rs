//! Sharing the key ranges of a scan among splits.
//!
//! The splits always tile the ranges. What HBase says of regions and keys only chooses where they meet, so a region that
//! splits or a row that arrives meanwhile can neither lose nor repeat a row.

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_thrift::hbase::RegionLocation;

use super::fetch::Cells;
use super::gateway::Connection;
use super::keys::Keys;
use super::ranges::{KeyRange, intersection};
use crate::{Division, Piece};

/// The gateway does not tell a region's size. So a scan that is small is found out by reading its keys, and any other
/// is taken to be large.
const PROBED_ROWS: usize = 1024;
const PROBED_RANGES: usize = 8;
const ROWS_PER_REGION: u64 = 4 << 20;
const LOOKUPS_PER_SPLIT: usize = 1024;
/// One scanner keeps only one of HBase's threads busy, so a few regions are cut into about this many splits.
const LEAST_SPLITS: usize = 16;
const SHOWN_RANGES: usize = 8;

type Split = Vec<KeyRange>;

pub(super) async fn divide(connection: &mut Connection, Keys { ranges, are_lookups }: Keys) -> Result<Division> {
    let mut description = vec![("hbase table", connection.gateway.table().to_owned()), ("row keys", describe(&ranges))];
    let (splits, rows): (Vec<Split>, _) = if are_lookups {
        (ranges.chunks(LOOKUPS_PER_SPLIT).map(Vec::from).collect(), ranges.len() as u64)
    } else if let Some(rows) = count_if_few(connection, &ranges).await? {
        (vec![ranges], rows)
    } else {
        let (regions, mut splits) = (by_region(connection, &ranges).await?, Vec::new());
        for region in &regions {
            splits.extend(in_parts(connection, region, LEAST_SPLITS / regions.len()).await?);
        }
        description.push(("regions", regions.len().to_string()));
        (splits, regions.len() as u64 * ROWS_PER_REGION)
    };
    description.push(("splits", splits.len().to_string()));
    let pieces = splits.into_iter().map(|ranges| serde_json::to_value(ranges).map(Piece).map_err(Error::internal));
    let description = description.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Ok(Division { pieces: pieces.try_collect()?, rows, description })
}

async fn count_if_few(connection: &mut Connection, ranges: &[KeyRange]) -> Result<Option<u64>> {
    let (keys, spans): (Vec<_>, Vec<_>) = ranges.iter().partition(|range| range.is_one_key());
    let mut rows = keys.len();
    for range in &spans {
        if rows >= PROBED_ROWS || spans.len() > PROBED_RANGES {
            return Ok(None);
        }
        rows += Cells::KEYS.first_rows(connection, range, PROBED_ROWS - rows).await?.rows.len();
    }
    Ok((rows < PROBED_ROWS).then_some(rows as u64))
}

async fn by_region(connection: &mut Connection, ranges: &[KeyRange]) -> Result<Vec<Split>> {
    let table = connection.gateway.table().to_owned();
    let regions: Vec<RegionLocation> = connection.call("read", "getAllRegionLocations", &[&table]).await?;
    Ok(cut(ranges, regions.into_iter().filter_map(|location| location.region.start)))
}

/// Up to `count` parts, which are as even as the keys are between the first and the last.
async fn in_parts(connection: &mut Connection, ranges: &[KeyRange], count: usize) -> Result<Vec<Split>> {
    let mut starts = Vec::new();
    if let (Some(first), Some(last), 2..) = (ranges.first(), ranges.last(), count) {
        let span = KeyRange { start: first.start.clone(), end: last.end.clone() };
        starts.extend(
            Cells::outermost_keys(connection, &span).await?.iter().flat_map(|[low, high]| between(low, high, count)),
        );
    }
    Ok(cut(ranges, starts))
}

/// Takes the bytes from where the keys first differ for a number.
fn between(low: &[u8], high: &[u8], parts: usize) -> Vec<Vec<u8>> {
    let shared = low.iter().zip(high).take_while(|(a, b)| a == b).count();
    let number = |key: &[u8]| u64::from_be_bytes(std::array::from_fn(|at| key.get(shared + at).copied().unwrap_or(0)));
    let step = number(high).saturating_sub(number(low)) / parts as u64;
    (1..parts as u64).map(|part| [&low[..shared], &(number(low) + part * step).to_be_bytes()].concat()).collect()
}

fn cut(ranges: &[KeyRange], starts: impl IntoIterator<Item = Vec<u8>>) -> Vec<Split> {
    let starts = starts.into_iter().chain([Vec::new()]).filter(|start| start.len() <= super::LONGEST_KEY);
    let starts = starts.sorted().dedup().collect_vec();
    let tiles = (0..starts.len()).map(|at| KeyRange { start: starts[at].clone(), end: starts.get(at + 1).cloned() });
    tiles.map(|tile| intersection(ranges, &[tile])).filter(|ranges| !ranges.is_empty()).collect()
}

fn describe(ranges: &[KeyRange]) -> String {
    let shown = ranges.iter().take(SHOWN_RANGES).join(", ");
    match ranges {
        [] => "none".into(),
        [all] if *all == KeyRange::default() => "all".into(),
        _ if ranges.len() > SHOWN_RANGES => format!("{shown} and {} more", ranges.len() - SHOWN_RANGES),
        _ => shown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hbase::ranges::union;

    #[test]
    fn splits_tile_the_ranges_wherever_the_keys_lie() {
        let ranges = [KeyRange::starting_with(b"a"), KeyRange::only(b"c"), KeyRange { start: "x".into(), end: None }];
        for (low, high, count) in [("a0", "a8", 4), ("a", "z", 4), ("a", "a", 2), ("z", "a", 2)] {
            let splits = cut(&ranges, between(low.as_bytes(), high.as_bytes(), 4));
            assert!(splits.len() <= count && splits.concat().is_sorted_by(|a, b| a.end.as_ref() <= Some(&b.start)));
            assert_eq!(union(splits.concat()), ranges);
        }
        assert_eq!(between(b"a0", b"a8", 4).iter().map(|key| &key[..2]).collect_vec(), [b"a2", b"a4", b"a6"]);
    }
}
