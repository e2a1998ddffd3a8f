use std::cmp::Ordering;

use itertools::iproduct;

use super::*;
use crate::hbase::mapping::tests::mapping;

const COMPARISONS: [Comparison; 5] = [Less, AtMost, Equal, AtLeast, Greater];

fn ranges(ty: &str, entry: &str, condition: &Condition) -> Vec<KeyRange> {
    let properties = [("hbase.columns.mapping", &*format!("{entry},f:a")), ("collection.delim", "b")];
    Keys::meeting(condition, &mapping(&[ty, "int"], &properties).unwrap()).ranges
}

fn compare(field: Option<usize>, comparison: Comparison, value: Constant) -> Condition {
    Condition::Test { column: 0, field, test: Test::Compare(comparison, value) }
}

fn holds(ranges: &[KeyRange], key: &[u8]) -> bool {
    !intersection(ranges, &[KeyRange::only(key)]).is_empty()
}

fn passes(comparison: Comparison, order: Ordering) -> bool {
    match comparison {
        Less => order.is_lt(),
        AtMost => order.is_le(),
        Equal => order.is_eq(),
        AtLeast => order.is_ge(),
        Greater => order.is_gt(),
    }
}

/// Every string of up to `length` of these bytes.
fn words(letters: &[u8], length: usize) -> Vec<Vec<u8>> {
    (0..=length).flat_map(|length| vec![letters.to_vec(); length].into_iter().multi_cartesian_product()).collect()
}

#[test]
fn binary_integers_give_just_the_passing_keys() {
    let values = [i64::MIN, i64::MIN + 1, -256, -2, -1, 0, 1, 255, 256, i64::MAX];
    for (comparison, bound, value) in iproduct!(COMPARISONS, values, values) {
        let found = ranges("bigint", ":key#b", &compare(None, comparison, Constant::Integer(bound)));
        assert_eq!(holds(&found, &value.to_be_bytes()), passes(comparison, value.cmp(&bound)));
    }
    for (comparison, bound) in iproduct!(COMPARISONS, [i8::MIN, -1, 0, 1, i8::MAX]) {
        let found = ranges("tinyint", ":key#b", &compare(None, comparison, Constant::Integer(bound.into())));
        let is_right = |value: i8| holds(&found, &[value as u8, 7]) == passes(comparison, value.cmp(&bound));
        assert!((i8::MIN..=i8::MAX).all(is_right), "{comparison:?} {bound}");
    }
}

#[test]
fn binary_reals_give_the_passing_keys_and_at_most_the_bound() {
    let values = [f64::NEG_INFINITY, -2.5, -1.0, -0.0, 0.0, 0.5, 3.0, f64::INFINITY];
    for (comparison, bound, value) in iproduct!(COMPARISONS, values, values) {
        let (test, order) = (compare(None, comparison, Constant::Real(bound)), value.partial_cmp(&bound).unwrap());
        let expected = passes(comparison, order) || order.is_eq();
        assert_eq!(holds(&ranges("double", ":key#b", &test), &value.to_be_bytes()), expected);
        assert_eq!(holds(&ranges("float", ":key#b", &test), &(value as f32).to_be_bytes()), expected);
    }
}

#[test]
fn strings_give_just_the_passing_keys() {
    let all = words(&[0, b'a', 255], 2);
    for (comparison, bound) in iproduct!(COMPARISONS, &all) {
        let found = ranges("string", ":key", &compare(None, comparison, Constant::Bytes(bound.clone())));
        assert!(all[1..].iter().all(|key| holds(&found, key) == passes(comparison, key.cmp(bound))));
    }
}

#[test]
fn an_integer_in_text_is_found_in_every_spelling() {
    for key in words(b"+-.015", 4) {
        let Some(value) = skep_types::parse::integer(&key) else { continue };
        let found = ranges("int", ":key", &compare(None, Equal, Constant::Integer(value)));
        assert!(holds(&found, &key), "{}", key.escape_ascii());
        let is_alone = |other: i64| other == value || !holds(&found, other.to_string().as_bytes());
        assert!([-15, -5, -1, 0, 1, 5, 15, 51].into_iter().all(is_alone));
    }
}

/// The separator, `b`, sorts between the letters of the values.
#[test]
fn no_passing_composite_key_is_lost() {
    let (values, keys) = (words(b"ac", 2), words(b"abc", 4));
    for (first, second, a, b) in iproduct!(COMPARISONS, [Less, Equal], &values, &values) {
        let test =
            |field, comparison, bound: &Vec<u8>| compare(Some(field), comparison, Constant::Bytes(bound.clone()));
        let both = Condition::All(vec![test(0, first, a), test(1, second, b)]);
        let found = ranges("struct<x:string,y:string>", ":key", &both);
        for key in &keys {
            let Some([x, y]) = key.split(|byte| *byte == b'b').next_array() else { continue };
            assert!(holds(&found, key) || !(passes(first, x.cmp(a)) && passes(second, y.cmp(b))));
        }
    }
}

#[test]
fn leading_fields_narrow_a_composite_key() {
    let equal = |field, value: &str| compare(Some(field), Equal, Constant::Bytes(value.into()));
    let found = |condition| ranges("struct<x:string,y:string>", ":key", &condition).iter().join(" ");
    assert_eq!(found(equal(0, "x")), "'x' ['xb', 'xc')");
    assert_eq!(found(Condition::All(vec![equal(0, "x"), equal(1, "y")])), "'x' 'xby' ['xbyb', 'xbyc')");
    assert_eq!(found(equal(1, "y")), "['', end)");
}

#[test]
fn another_column_in_an_alternative_leaves_all_keys_and_no_bound_is_too_long() {
    let equal = |length| compare(None, Equal, Constant::Bytes(vec![b'a'; length]));
    let other = Condition::Test { column: 1, field: None, test: Test::StartsWith(Vec::new()) };
    assert_eq!(ranges("string", ":key", &Condition::Any(vec![equal(1), other])), [KeyRange::default()]);
    assert_eq!(
        ranges("string", ":key", &Condition::Any(vec![equal(0), equal(1), equal(40_000)])),
        [KeyRange::only(b"a")]
    );
    let below = ranges("string", ":key", &compare(None, Less, Constant::Bytes(vec![b'a'; 40_000])));
    assert_eq!(below[0].end.as_ref().map(Vec::len), Some(32_767));
}
