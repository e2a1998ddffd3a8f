//! Whether two answers to one query are the same, as far as SQL says what the answer is.

use std::cmp::Ordering;
use std::fmt::Write;

use skep_types::{HiveType, parse, print};

/// The last digits of a sum of doubles depend on the order of its terms.
const TOLERANCE: f64 = 1e-9;
/// Up to this many leftover rows are each tried against all of the other side's.
const MAX_SEARCHED: usize = 1000;
const SHOWN_ROWS: usize = 3;
const SHOWN_CHARACTERS: usize = 300;

pub(super) type Row = Vec<Cell>;

#[derive(Debug)]
pub(super) enum Cell {
    /// `None` is NULL.
    Exact(Option<Vec<u8>>),
    Real(f64),
}

/// A printed value, less what depends on the release or the way that it came.
pub(super) fn cell(text: Option<Vec<u8>>, ty: Option<&HiveType>) -> Cell {
    let (Some(bytes), Some(ty)) = (&text, ty) else { return Cell::Exact(text) };
    let lossy = String::from_utf8_lossy(bytes);
    let plain = match ty {
        HiveType::Binary => return Cell::Exact(text),
        HiveType::Float | HiveType::Double => {
            return parse::double(bytes).map_or(Cell::Exact(text.clone()), Cell::Real);
        }
        HiveType::Char(_) => lossy.trim_end_matches(' '),
        HiveType::Decimal { .. } | HiveType::Timestamp if lossy.contains('.') => {
            lossy.trim_end_matches('0').trim_end_matches('.')
        }
        _ => &lossy,
    };
    Cell::Exact(Some(plain.into()))
}

/// Our own answer, in the form of a [`Trial`](skep_driver::Trial).
pub(super) struct Expected<'a> {
    pub rows: Vec<Row>,
    /// How many columns are the query's own.
    pub width: usize,
    pub keys: &'a [usize],
    pub leading_rows: usize,
    pub limit: Option<u64>,
}

impl Expected<'_> {
    pub fn difference(&self, theirs: Vec<Row>) -> Option<String> {
        let start = self.leading_rows.min(self.rows.len());
        let limit = self.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));
        let end = self.rows.len().min(start.saturating_add(limit));
        let own: Vec<&[Cell]> = self.rows[start..end].iter().map(|row| &row[..self.width]).collect();
        let theirs: Vec<&[Cell]> = theirs.iter().map(Vec::as_slice).collect();
        if own.len() != theirs.len() {
            let counts = format!("skep gives {} rows, and Hive {}", own.len(), theirs.len());
            return Some(counts + &shown(&unmatched(&own, &theirs)));
        }

        // The runs of rows that tie, but for one that the LIMIT cuts, of which any rows may have been kept.
        let (mut runs, mut at) = (Vec::new(), 0);
        for run in self.rows.chunk_by(|a, b| self.keys.iter().all(|&key| is_close(&a[key], &b[key]))) {
            if at >= start && at + run.len() <= end {
                runs.push(at - start..at - start + run.len());
            }
            at += run.len();
        }
        let whole = runs.first()?.start..runs.last()?.end;
        let apart = unmatched(&own[whole.clone()], &theirs[whole]);
        if !apart[0].is_empty() {
            return Some(format!("in {} of {} rows{}", apart[0].len(), own.len(), shown(&apart)));
        }
        runs.into_iter().find_map(|run| {
            let apart = unmatched(&own[run.clone()], &theirs[run.clone()]);
            (!apart[0].is_empty()).then(|| format!("in the order, from row {}{}", run.start + 1, shown(&apart)))
        })
    }
}

fn is_close(a: &Cell, b: &Cell) -> bool {
    match (a, b) {
        (Cell::Exact(a), Cell::Exact(b)) => a == b,
        (Cell::Real(a), Cell::Real(b)) => {
            a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= TOLERANCE * a.abs().min(b.abs())
        }
        _ => false,
    }
}

fn are_close(a: &[Cell], b: &[Cell]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b))
}

/// By the exact cells first, so that rows that are close lie together.
fn order(a: &[Cell], b: &[Cell]) -> Ordering {
    fn exact(cell: &Cell) -> Option<&Option<Vec<u8>>> {
        if let Cell::Exact(text) = cell { Some(text) } else { None }
    }
    let mut reals = a.iter().zip(b).map(|pair| match pair {
        (Cell::Real(a), Cell::Real(b)) => a.total_cmp(b),
        _ => Ordering::Equal,
    });
    let by_reals = || reals.find(|order| order.is_ne()).unwrap_or(Ordering::Equal);
    a.iter().map(exact).cmp(b.iter().map(exact)).then_with(by_reals)
}

/// The rows of each side that the other lacks.
fn unmatched<'a>(own: &[&'a [Cell]], theirs: &[&'a [Cell]]) -> [Vec<&'a [Cell]>; 2] {
    let [mut own, mut theirs] = [own, theirs].map(|rows| {
        let mut rows = rows.to_vec();
        rows.sort_by(|a, b| order(a, b));
        rows.into_iter().peekable()
    });
    let (mut only_own, mut only_theirs) = (Vec::new(), Vec::new());
    while let (Some(&a), Some(&b)) = (own.peek(), theirs.peek()) {
        if are_close(a, b) {
            _ = (own.next(), theirs.next());
        } else if order(a, b).is_lt() {
            only_own.extend(own.next());
        } else {
            only_theirs.extend(theirs.next());
        }
    }
    only_own.extend(own);
    only_theirs.extend(theirs);
    // With several columns of doubles, sorting may have put close rows apart.
    if only_own.len().max(only_theirs.len()) <= MAX_SEARCHED {
        only_own
            .retain(|a| only_theirs.iter().position(|b| are_close(a, b)).map(|at| only_theirs.remove(at)).is_none());
    }
    [only_own, only_theirs]
}

fn shown(sides: &[Vec<&[Cell]>; 2]) -> String {
    let mut text = String::new();
    for (engine, rows) in ["skep", "Hive"].into_iter().zip(sides) {
        for row in rows.iter().take(SHOWN_ROWS) {
            let line = row.iter().map(printed).collect::<Vec<_>>().join("\t");
            let _ = write!(text, "\n  {engine}: {line:.SHOWN_CHARACTERS$}");
        }
    }
    text
}

fn printed(cell: &Cell) -> String {
    let mut text = Vec::new();
    match cell {
        Cell::Exact(exact) => text.extend(exact.as_deref().unwrap_or(b"NULL")),
        Cell::Real(value) => print::double(*value, &mut text),
    }
    let text = String::from_utf8_lossy(&text);
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows of a key and a double, such as `a:1 b:2`.
    fn rows(text: &str) -> Vec<Row> {
        let types = [HiveType::String, HiveType::Double];
        let row = |row: &str| row.split(':').zip(&types).map(|(text, ty)| cell(Some(text.into()), Some(ty))).collect();
        text.split_whitespace().map(row).collect()
    }

    fn difference(own: &str, keys: &[usize], leading_rows: usize, limit: Option<u64>, theirs: &str) -> Option<String> {
        Expected { rows: rows(own), width: 2, keys, leading_rows, limit }.difference(rows(theirs))
    }

    #[test]
    fn order_counts_only_between_different_keys() {
        assert_eq!(difference("a:1 b:2", &[], 0, None, "b:2 a:1.00000000001"), None);
        assert_eq!(difference("a:1 a:2 b:3", &[0], 0, None, "a:2 a:1 b:3"), None);
        let report = difference("a:1 b:2 c:3", &[0], 0, None, "a:1 c:3 b:2").unwrap();
        assert_eq!(report, "in the order, from row 2\n  skep: b\t2.0\n  Hive: c\t3.0");
    }

    #[test]
    fn repeats_and_small_errors_count() {
        assert!(difference("a:1 a:1 b:1", &[], 0, None, "a:1 b:1 b:1").unwrap().starts_with("in 1 of 3 rows"));
        assert!(difference("a:1", &[], 0, None, "a:1.000001").is_some());
        assert!(difference("a:Infinity", &[], 0, None, "a:1").is_some());
        assert!(difference("", &[], 0, None, "a:1").unwrap().starts_with("skep gives 0 rows, and Hive 1"));
    }

    #[test]
    fn a_limit_may_keep_any_of_the_rows_that_tie_across_it() {
        assert_eq!(difference("a:1 b:2 b:3", &[0], 0, Some(2), "a:1 b:9"), None);
        assert!(difference("a:1 b:2 c:3", &[0], 0, Some(2), "a:1 b:9").is_some());
        assert_eq!(difference("a:1 a:2 b:3", &[0], 1, Some(2), "a:1 b:3"), None);
        assert_eq!(difference("a:1 b:2", &[], 0, Some(1), "z:9"), None);
        assert!(difference("a:1", &[], 0, Some(1), "z:9").is_some());
    }
}
