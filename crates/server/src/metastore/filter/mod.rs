//! The filters by which clients choose partitions and tables.

mod parse;
#[cfg(test)]
mod tests;
mod tokens;

use std::cmp::Ordering;

use skep_metastore::{DEFAULT_PARTITION, KeyFilter, Table};
use skep_patterns::regex::JavaRegex;
use skep_statistics::Bound;
use skep_thrift::metastore::Fault;
use skep_types::HiveType;

use super::{Failure, Result};

/// A key's position among the values that a filter is given, and the type that it is compared in.
pub(super) type Key = (usize, HiveType);

/// A value that is absent, or is not of its key's type, fails every test. So a negation is in the tests themselves.
pub(super) enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    /// The key stands to the constant in one of these ways.
    Compare(Key, &'static [Ordering], Constant),
    Like(usize, Box<JavaRegex>),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Constant {
    Text(String),
    /// A number, a date or a timestamp.
    Ordered(Bound),
}

const EQUAL: &[Ordering] = &[Ordering::Equal];
const UNEQUAL: &[Ordering] = &[Ordering::Less, Ordering::Greater];

impl Filter {
    pub fn on_keys(table: &Table, text: &str) -> Result<Self> {
        Self::parse(text, &mut |name| find_key(table, name))
    }

    /// The leading keys are spelled just as these values. An empty one stands for any.
    pub fn of_values(table: &Table, values: &[String]) -> Result<Self> {
        if values.len() > table.partition_keys.len() {
            return Err(invalid(format!("Incorrect number of partition values: {} has fewer keys", table.name)));
        }
        let given = values.iter().enumerate().filter(|(_, value)| !value.is_empty());
        let equal =
            |(key, value): (_, &String)| Self::Compare((key, HiveType::String), EQUAL, Constant::Text(value.clone()));
        Ok(Self::All(given.map(equal).collect()))
    }

    /// `symbol` is as in SQL, and `text` is read as a value of the key's type.
    pub fn comparison(key: Key, symbol: &str, text: &str) -> Result<Self> {
        use Ordering::{Equal, Greater, Less};
        let ways: &[_] = match symbol {
            "=" | "==" => EQUAL,
            "!=" | "<>" => UNEQUAL,
            "<" => &[Less],
            "<=" => &[Less, Equal],
            ">" => &[Greater],
            ">=" => &[Greater, Equal],
            _ => return Err(invalid(format!("Error parsing partition filter: {symbol} is no comparison"))),
        };
        if !is_ordered(&key.1) || (text == DEFAULT_PARTITION && [EQUAL, UNEQUAL].contains(&ways)) {
            return Ok(Self::Compare((key.0, HiveType::String), ways, Constant::Text(text.into())));
        }
        let bound =
            Bound::parse(text, &key.1).ok_or_else(|| invalid(format!("'{text}' in a filter is no {}", key.1)))?;
        Ok(Self::Compare(key, ways, Constant::Ordered(bound)))
    }

    pub fn holds_for(&self, values: &[String]) -> bool {
        self.holds(&|key| values.get(key).map(String::as_str))
    }

    pub fn holds<'a>(&self, value: &impl Fn(usize) -> Option<&'a str>) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.holds(value)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(value)),
            Self::Compare((key, ty), ways, constant) => {
                let way = value(*key).and_then(|value| match constant {
                    Constant::Text(text) => Some(value.cmp(text.as_str())),
                    Constant::Ordered(bound) => Some(Bound::parse(value, ty)?.cmp(bound)),
                });
                way.is_some_and(|way| ways.contains(&way))
            }
            Self::Like(key, pattern) => value(*key).is_some_and(|value| pattern.is_match(value.as_bytes()) == Ok(true)),
        }
    }

    /// What the catalog can look up of it, for each of the leading keys.
    pub fn key_filters(&self, table: &Table) -> Vec<KeyFilter> {
        (0..table.partition_keys.len()).map_while(|key| self.key_filter(key)).collect()
    }

    fn key_filter(&self, key: usize) -> Option<KeyFilter> {
        match self {
            Self::Compare((own, _), ways, Constant::Text(text)) if *own == key && *ways != UNEQUAL => {
                let bound = |open| if ways.contains(&open) { String::new() } else { text.clone() };
                let between = || KeyFilter::Between { low: bound(Ordering::Less), high: bound(Ordering::Greater) };
                Some(if *ways == EQUAL { KeyFilter::Texts(vec![text.clone()]) } else { between() })
            }
            Self::Compare((own, ty), ways, Constant::Ordered(bound))
                if *own == key && ty.is_integer() && *ways == EQUAL =>
            {
                Some(KeyFilter::Integers(vec![bound.number().try_into().ok()?]))
            }
            Self::All(parts) => parts.iter().filter_map(|part| part.key_filter(key)).reduce(narrower),
            Self::Any(parts) => parts.iter().map(|part| part.key_filter(key)).reduce(|a, b| either(a?, b?))?,
            Self::Compare(..) | Self::Like(..) => None,
        }
    }
}

/// One that passes whatever passes both.
fn narrower(a: KeyFilter, b: KeyFilter) -> KeyFilter {
    match (a, b) {
        (KeyFilter::Between { low, high }, KeyFilter::Between { low: other_low, high: other_high }) => {
            let high = [high, other_high].into_iter().filter(|high| !high.is_empty()).min().unwrap_or_default();
            KeyFilter::Between { low: low.max(other_low), high }
        }
        (KeyFilter::Between { .. }, listed) | (listed, _) => listed,
    }
}

fn either(a: KeyFilter, b: KeyFilter) -> Option<KeyFilter> {
    match (a, b) {
        (KeyFilter::Texts(mut a), KeyFilter::Texts(b)) => {
            a.extend(b);
            Some(KeyFilter::Texts(a))
        }
        (KeyFilter::Integers(mut a), KeyFilter::Integers(b)) => {
            a.extend(b);
            Some(KeyFilter::Integers(a))
        }
        _ => None,
    }
}

pub(super) fn find_key(table: &Table, name: &str) -> Result<Key> {
    let found = table.partition_keys.iter().enumerate().find(|(_, key)| key.name == name.to_lowercase());
    let (position, key) = found.ok_or_else(|| invalid(format!("{name} is not a partitioning key for the table")))?;
    Ok((position, key.ty.clone()))
}

fn is_ordered(ty: &HiveType) -> bool {
    ty.is_numeric() || matches!(ty, HiveType::Date | HiveType::Timestamp)
}

fn invalid(message: String) -> Failure {
    Failure::new(Fault::Meta, message)
}
