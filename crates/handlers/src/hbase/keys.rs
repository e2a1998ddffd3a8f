//! The row keys that can meet a condition, for each way in which a key is spelled.
//!
//! A range must hold every key that is *read as* a passing value, and not only the one that an insert would write.

use itertools::Itertools;
use skep_types::{Column, HiveType};

use super::mapping::{Encoding, Mapped, Mapping, Source};
use super::ranges::{KeyRange, intersection, past, successor, union};
use crate::Comparison::{self, AtLeast, AtMost, Equal, Greater, Less};
use crate::{Condition, Constant, Test};

/// The most values of a composite key's leading fields that are each followed up.
const MOST_PREFIXES: usize = 1024;
/// The most ranges that one bound on a field of a composite key may add.
const MOST_DETOURS: usize = 64;

pub(super) struct Keys {
    /// They ascend, and are apart.
    pub ranges: Vec<KeyRange>,
    /// Whether each range stands for one value, and so for about one row.
    pub are_lookups: bool,
}

impl Keys {
    pub fn meeting(condition: &Condition, mapping: &Mapping) -> Self {
        let Mapped { column, source } = &mapping.columns[mapping.key];
        let search = Search { condition, column: mapping.key };
        let keys = match (&column.ty, source) {
            (ty, Source::Key(Encoding::Binary)) => search.keys(None, &|test| in_binary(test, ty)),
            // Any byte may have been escaped, needlessly or not.
            (ty, _) if mapping.values.escapes() && !ty.is_integer() => Self::all(),
            (HiveType::Struct(fields), _) => {
                let ranges = search.composite(fields, 0, mapping.values.separator(), MOST_PREFIXES);
                Self { ranges, are_lookups: false }
            }
            (ty, _) => search.keys(None, &|test| in_text(test, ty)),
        };
        Self { ranges: keys.ranges.into_iter().filter_map(KeyRange::within_limits).collect(), ..keys }
    }

    fn all() -> Self {
        Self { ranges: vec![KeyRange::default()], are_lookups: false }
    }
}

/// The keys that can pass a test, unless they may lie anywhere.
type Passing = Option<Vec<KeyRange>>;

#[derive(Clone, Copy)]
struct Search<'a> {
    condition: &'a Condition,
    /// The key's.
    column: usize,
}

impl Search<'_> {
    /// What the condition asks of the key, or of one field of it.
    fn keys(self, wanted: Option<usize>, passing: &dyn Fn(&Test) -> Passing) -> Keys {
        let of = |condition| Search { condition, ..self }.keys(wanted, passing);
        match self.condition {
            Condition::All(terms) => terms.iter().map(of).fold(Keys::all(), |a, b| Keys {
                ranges: intersection(&a.ranges, &b.ranges),
                are_lookups: a.are_lookups || b.are_lookups,
            }),
            Condition::Any(terms) => {
                let each = terms.iter().map(of).collect_vec();
                let are_lookups = each.iter().all(|keys| keys.are_lookups);
                Keys { ranges: union(each.into_iter().flat_map(|keys| keys.ranges)), are_lookups }
            }
            Condition::Test { column, field, test } if (*column, *field) == (self.column, wanted) => {
                let are_lookups = matches!(test, Test::Compare(Equal, _));
                passing(test).map_or_else(Keys::all, |ranges| Keys { ranges: union(ranges), are_lookups })
            }
            Condition::Test { .. } => Keys::all(),
        }
    }

    /// Ranges of what is left of a key from the field at `position` on. The next field narrows them only where this one
    /// is a string with a few known values.
    fn composite(self, fields: &[Column], position: usize, separator: u8, most: usize) -> Vec<KeyRange> {
        let Some(field) = fields.get(position) else { return Keys::all().ranges };
        let values = self.keys(Some(position), &|test| in_text(test, &field.ty)).ranges;
        if position + 1 == fields.len() || values.len() > most || !values.iter().all(KeyRange::is_one_key) {
            return union(values.into_iter().flat_map(|range| followed_by(range, separator)));
        }
        let rest = self.composite(fields, position + 1, separator, most / values.len().max(1));
        union(values.into_iter().flat_map(|value| {
            let prefix = [&value.start[..], &[separator]].concat();
            rest.iter().map(move |range| range.after(&prefix)).chain([value])
        }))
    }
}

/// The keys whose first field is in the range. A value that the range's end starts with is below that end, but may be
/// above it once the separator follows.
fn followed_by(range: KeyRange, separator: u8) -> Vec<KeyRange> {
    let Some(end) = &range.end else { return vec![range] };
    let values = (0..end.len()).filter(|&length| end[length] <= separator).map(|length| &end[..length]);
    let values = values.filter(|value| **value >= *range.start).take(MOST_DETOURS + 1).collect_vec();
    if values.len() > MOST_DETOURS {
        return vec![KeyRange { start: range.start.clone(), end: past(values[0]) }];
    }
    let detours = values.into_iter().map(|value| KeyRange::starting_with(&[value, &[separator]].concat()));
    detours.chain([range.clone()]).collect()
}

/// Text sorts as its values do only for strings. Dates, decimals and the like have too many spellings to look for.
fn in_text(test: &Test, ty: &HiveType) -> Passing {
    match (ty, test) {
        (HiveType::String, _) => of_bytes(test),
        // A longer key is cut as it is read, and a `char` loses its last spaces.
        (
            HiveType::Varchar(_) | HiveType::Char(_),
            Test::Compare(Equal, Constant::Bytes(value)) | Test::StartsWith(value),
        ) => {
            let is_whole =
                matches!((ty, test), (HiveType::Varchar(most), Test::Compare(..)) if value.len() < *most as usize);
            Some(vec![if is_whole { KeyRange::only(value) } else { KeyRange::starting_with(value.trim_ascii_end()) }])
        }
        (_, Test::Compare(Equal, Constant::Integer(value))) if ty.is_integer() => Some(spellings(*value)),
        _ => None,
    }
}

fn of_bytes(test: &Test) -> Passing {
    let (start, end) = match test {
        Test::StartsWith(prefix) => (prefix.clone(), past(prefix)),
        Test::Compare(Less, Constant::Bytes(value)) => (Vec::new(), Some(value.clone())),
        Test::Compare(AtMost, Constant::Bytes(value)) => (Vec::new(), Some(successor(value))),
        Test::Compare(Equal, Constant::Bytes(value)) => (value.clone(), Some(successor(value))),
        Test::Compare(AtLeast, Constant::Bytes(value)) => (value.clone(), None),
        Test::Compare(Greater, Constant::Bytes(value)) => (successor(value), None),
        Test::Compare(..) => return None,
    };
    Some(vec![KeyRange { start, end }])
}

/// `5` may also be `5.0`, `05` or `+5`. Where keys are written plainly, all but the first range are empty.
fn spellings(value: i64) -> Vec<KeyRange> {
    let from_to = |start: &str, end: &str| KeyRange { start: start.into(), end: Some(end.into()) };
    let others: &[_] = match value.signum() {
        1 => &[("+", ","), ("00", "0:")],
        0 => &[("+", ","), ("-.", "-1"), (".", "1")],
        _ => &[("-0", "-1")],
    };
    let plain = from_to(&value.to_string(), &format!("{value}/"));
    others.iter().map(|(start, end)| from_to(start, end)).chain([plain]).collect()
}

fn in_binary(test: &Test, ty: &HiveType) -> Passing {
    let width = ty.to_arrow().primitive_width();
    let spans = match test {
        _ if *ty == HiveType::Binary => return of_bytes(test),
        Test::Compare(comparison, Constant::Integer(value)) if ty.is_integer() => integers(*comparison, *value, width?),
        Test::Compare(comparison, Constant::Real(value)) if !value.is_nan() => reals(*comparison, *value, ty),
        _ => return None,
    };
    // A number is read from the start of a longer key.
    let bytes = |bits: u64| Some(bits.to_be_bytes()[size_of::<u64>() - width?..].to_vec());
    spans.into_iter().map(|(low, high)| Some(KeyRange { start: bytes(low)?, end: past(&bytes(high)?) })).collect()
}

/// The first and last bits of each run. In two's complement, the negative numbers come after the others.
fn integers(comparison: Comparison, value: i64, width: usize) -> Vec<(u64, u64)> {
    let (value, most) = (i128::from(value), (1_i128 << (8 * width - 1)) - 1);
    let (low, high) = match comparison {
        Less => (i128::MIN, value - 1),
        AtMost => (i128::MIN, value),
        Equal => (value, value),
        AtLeast => (value, i128::MAX),
        Greater => (value + 1, i128::MAX),
    };
    let halves = [(low.max(0), high.min(most)), (low.max(-most - 1), high.min(-1))];
    halves.into_iter().filter(|(low, high)| low <= high).map(|(low, high)| (low as u64, high as u64)).collect()
}

/// Negative numbers come after the others and descend. Each half ends in its NaNs, which every range is given.
fn reals(comparison: Comparison, value: f64, ty: &HiveType) -> Vec<(u64, u64)> {
    let bits = |value: f64| if *ty == HiveType::Float { (value as f32).to_bits().into() } else { value.to_bits() };
    let (sign, size, first_nan) = (bits(-0.0), bits(value.abs()), bits(f64::INFINITY) + 1);
    let (last_positive, last) = (sign - 1, sign | (sign - 1));
    match comparison {
        Equal if value == 0.0 => vec![(0, 0), (sign, sign)],
        Equal => vec![(bits(value), bits(value))],
        Less | AtMost if value < 0.0 => vec![(first_nan, last_positive), (sign + size, last)],
        Less | AtMost => vec![(0, size), (first_nan, last)],
        AtLeast | Greater if value > 0.0 => vec![(size, last_positive), (sign + first_nan, last)],
        AtLeast | Greater => vec![(0, sign + size), (sign + first_nan, last)],
    }
}

#[cfg(test)]
mod tests;
