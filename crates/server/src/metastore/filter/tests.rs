use skep_metastore::FieldSchema;

use super::*;

const PARTITIONS: [[&str; 3]; 4] = [
    ["ab", "9", "2024-01-09"],
    ["b", "10", "2024-01-10"],
    ["b c", "-1", "2023-12-31"],
    ["c", DEFAULT_PARTITION, "2024-02-01"],
];

fn table() -> Table {
    let keys = [("s", HiveType::String), ("n", HiveType::Int), ("date", HiveType::Date)];
    Table { partition_keys: keys.map(|(name, ty)| FieldSchema::new(name, ty)).into(), ..Table::default() }
}

/// The first values of the partitions that pass, or the error.
fn passing(text: &str) -> String {
    match Filter::on_keys(&table(), text) {
        Ok(filter) => {
            let passing = PARTITIONS.iter().filter(|values| filter.holds(&|key| Some(values[key])));
            itertools::join(passing.map(|values| values[0]), ",")
        }
        Err(failure) => failure.error().unwrap().to_string(),
    }
}

#[test]
fn keys_are_compared_in_their_types() {
    for (filter, expected) in [
        ("", "ab,b,b c,c"),
        ("n > 9", "b"),
        ("9 >= N", "ab,b c"),
        ("n <> 9", "b,b c"),
        ("n = '__HIVE_DEFAULT_PARTITION__'", "c"),
        ("s = \"b c\" or s > 'b' and n=-1 OR s = 'ab'", "ab,b c"),
        ("((s = 'b' or s = 'c') and (`n` != 5))", "b"),
        ("date < 2024-01-10 and date'2024-01-01' < date", "ab"),
        ("n not between 0 and 9", "b,b c"),
        ("(n) IN (9, 10) and s not in ('ab')", "b"),
        ("(struct(s,n)) IN (const struct('b',10), const struct('ab',10))", "b"),
        ("(struct(s,n) IN (const struct('b',10)))", "b"),
        ("s like \".*b\"", "ab,b"),
        ("s like 'b_%'", "b c"),
    ] {
        assert_eq!(passing(filter), expected, "{filter}");
    }
}

#[test]
fn a_bad_filter_is_an_error() {
    assert!(passing("x = 1").contains("not a partitioning key"));
    assert!(passing("n = 'a'").contains("is no int"));
    assert!(passing(&"(".repeat(50)).contains("the end"));
    for filter in ["s = 'a", "s = ", "s = 'a' s", "s ) 'a'", "s in ()", "é € 1", "struct(s,n) in (struct(1))"] {
        assert!(Filter::on_keys(&table(), filter).is_err(), "{filter}");
    }
}

#[test]
fn the_catalog_is_asked_only_for_what_can_pass() {
    let lookup = |text| Filter::on_keys(&table(), text).ok().unwrap().key_filters(&table());
    let texts = KeyFilter::Texts(vec!["a".into(), "b".into()]);
    assert_eq!(lookup("(s = 'a' or s = 'b') and n = 3"), [texts, KeyFilter::Integers(vec![3])]);
    assert_eq!(lookup("s between 'a' and 'c'"), [KeyFilter::Between { low: "a".into(), high: "c".into() }]);
    assert_eq!(lookup("s = 'a' or n = 3"), []);
}
