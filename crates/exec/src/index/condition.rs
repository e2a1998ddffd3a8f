//! What a scan's filters ask of its columns, as ranges of keys. Every row that passes the filters meets the condition.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow::datatypes::Schema;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, lit};
use itertools::{Itertools, iproduct};

use super::key::{LONGEST_KEY, for_each_key};

/// Above every key.
const END: [u8; LONGEST_KEY + 1] = [u8::MAX; LONGEST_KEY + 1];
/// The most pairs of ranges that are intersected. Beyond that, one side will do.
const MOST_PAIRS: usize = 1 << 16;

/// Ascending, and apart from one another.
pub(super) type KeyRanges = Vec<Range<Vec<u8>>>;

pub(super) enum Condition {
    Within {
        column: usize,
        keys: KeyRanges,
    },
    /// With no terms, it says nothing.
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn all_of<'a>(filters: impl IntoIterator<Item = &'a Expr>, schema: &Schema) -> Self {
        Self::joined(filters.into_iter().flat_map(|filter| split_binary(filter, Operator::And)), true, schema)
    }

    /// Terms on one column become one, so that the two ends of a range are looked up together.
    fn joined<'a>(terms: impl Iterator<Item = &'a Expr>, is_all: bool, schema: &Schema) -> Self {
        let (mut by_column, mut others) = (BTreeMap::<usize, Vec<KeyRanges>>::new(), Vec::new());
        for term in terms {
            match Self::of(term, schema) {
                Self::Within { column, keys } => by_column.entry(column).or_default().push(keys),
                other => others.push(other),
            }
        }
        others.extend(by_column.into_iter().map(|(column, each)| Self::Within {
            column,
            keys: if is_all { each.into_iter().reduce(intersection).unwrap_or_default() } else { union(each.concat()) },
        }));
        match others.into_iter().exactly_one() {
            Ok(only) => only,
            Err(several) if is_all => Self::All(several.collect()),
            Err(several) => Self::Any(several.collect()),
        }
    }

    fn of(expr: &Expr, schema: &Schema) -> Self {
        match expr {
            Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
                Self::joined(split_binary(expr, *op).into_iter(), *op == Operator::And, schema)
            }
            _ => Self::test(expr, schema).unwrap_or(Self::All(Vec::new())),
        }
    }

    fn test(expr: &Expr, schema: &Schema) -> Option<Self> {
        let within = |value: &Expr, keys: &dyn Fn(usize) -> Option<KeyRanges>| {
            let column = schema.index_of(&value.try_as_col()?.name).ok()?;
            Some(Self::Within { column, keys: union(keys(column)?) })
        };
        let compared = |value, op, bounds: &[Expr]| {
            within(value, &|column| {
                let keys = bounds.iter().map(|bound| passing(op, key_of(bound, column, schema)?));
                Some(keys.collect::<Option<Vec<_>>>()?.concat())
            })
        };
        match expr {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => compared(left, *op, std::slice::from_ref(right)),
            Expr::InList(test) if !test.negated => compared(unnormalized(&test.expr), Operator::Eq, &test.list),
            Expr::Column(_) => compared(expr, Operator::Eq, &[lit(true)]),
            Expr::Not(value) => compared(value, Operator::Eq, &[lit(false)]),
            Expr::IsNull(value) => within(value, &|_| Some(vec![Vec::new()..vec![0]])),
            Expr::IsNotNull(value) => within(value, &|_| Some(vec![vec![0]..END.into()])),
            _ => None,
        }
    }
}

/// A list of floating-point numbers is searched for the column with its zeros made one, as a key has them too.
pub(crate) fn unnormalized(value: &Expr) -> &Expr {
    match value {
        Expr::ScalarFunction(call) if call.name() == "ordering_key" && call.args.len() == 1 => &call.args[0],
        _ => value,
    }
}

fn key_of(bound: &Expr, column: usize, schema: &Schema) -> Option<Vec<u8>> {
    let value = bound.as_literal().filter(|value| value.data_type() == *schema.field(column).data_type())?;
    // A NaN has many keys.
    let is_nan = value.data_type().is_floating() && value.to_string().contains("NaN");
    let mut key = Vec::new();
    for_each_key(&value.to_array().ok().filter(|_| !is_nan)?, |bytes| key.extend(bytes)).ok()?;
    Some(key)
}

/// The keys of the values that may stand in this relation to the one with this key.
fn passing(op: Operator, key: Vec<u8>) -> Option<KeyRanges> {
    let (least, next) = (vec![0], [&key[..], &[0]].concat());
    // Of the strings that share a key which was cut, some may be less and some greater.
    let (below, above) = if key.len() < LONGEST_KEY { (&key, &next) } else { (&next, &key) };
    let (below, above) = (least.clone()..below.clone(), above.clone()..END.into());
    Some(match op {
        Operator::IsNotDistinctFrom => vec![key..next],
        Operator::Eq | Operator::NotEq | Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq
            if key.is_empty() =>
        {
            Vec::new()
        }
        Operator::Eq => vec![key..next],
        Operator::NotEq => vec![below, above],
        Operator::Lt => vec![below],
        Operator::LtEq => vec![least..next],
        Operator::Gt => vec![above],
        Operator::GtEq => vec![key..END.into()],
        _ => return None,
    })
}

fn union(mut ranges: KeyRanges) -> KeyRanges {
    ranges.retain(|range| range.start < range.end);
    ranges.sort_unstable_by(|a, b| a.start.cmp(&b.start));
    let join = |a: Range<Vec<u8>>, b: Range<Vec<u8>>| match b.start <= a.end {
        true => Ok(a.start..a.end.max(b.end)),
        false => Err((a, b)),
    };
    ranges.into_iter().coalesce(join).collect()
}

fn intersection(a: KeyRanges, b: KeyRanges) -> KeyRanges {
    if a.len().saturating_mul(b.len()) > MOST_PAIRS {
        return a;
    }
    union(iproduct!(&a, &b).map(|(a, b)| (&a.start).max(&b.start).clone()..(&a.end).min(&b.end).clone()).collect())
}
