//! The expressions by which Hive itself chooses partitions, which are Java objects.
//!
//! Those that compare keys with constants of their own types are understood, which covers `DROP PARTITION`. For any
//! other, Hive is told that the call is unknown, and then evaluates the expression itself on the partitions' names.

mod kryo;

use skep_metastore::{DEFAULT_PARTITION, Table};
use skep_types::HiveType;

use super::filter::{Filter, Key, find_key};
use kryo::Value;

pub(super) fn filter(table: &Table, bytes: &[u8]) -> Option<Filter> {
    match kryo::expression(bytes) {
        Some(call) => condition(table, &call),
        // MSCK sends the text of a filter.
        None => Filter::on_keys(table, str::from_utf8(bytes).ok().filter(|text| !text.trim().is_empty())?).ok(),
    }
}

fn condition(table: &Table, call: &Value) -> Option<Filter> {
    let [Value::List(arguments), Value::Object(function, _), ..] = call.fields_of(kryo::CALL)? else { return None };
    let each = || arguments.iter().map(|argument| condition(table, argument)).collect::<Option<_>>();
    let symbol = match (function.strip_prefix("GenericUDF")?, &arguments[..]) {
        ("OPAnd", _) => return each().map(Filter::All),
        ("OPOr", _) => return each().map(Filter::Any),
        ("In", [column, values @ ..]) => {
            return values
                .iter()
                .map(|value| comparison(table, column, "=", value))
                .collect::<Option<_>>()
                .map(Filter::Any);
        }
        ("OPNull", [column]) => return Filter::comparison(key(table, column)?, "=", DEFAULT_PARTITION).ok(),
        ("OPNotNull", [column]) => return Filter::comparison(key(table, column)?, "!=", DEFAULT_PARTITION).ok(),
        ("OPEqual", _) => "=",
        ("OPNotEqual", _) => "!=",
        ("OPLessThan", _) => "<",
        ("OPEqualOrLessThan", _) => "<=",
        ("OPGreaterThan", _) => ">",
        ("OPEqualOrGreaterThan", _) => ">=",
        _ => return None,
    };
    let [column, value] = &arguments[..] else { return None };
    comparison(table, column, symbol, value)
}

fn comparison(table: &Table, column: &Value, symbol: &str, constant: &Value) -> Option<Filter> {
    let (key, value) = (key(table, column)?, constant.fields_of(kryo::CONSTANT)?.last()?);
    let text = match (&key.1, value.fields_of(kryo::VARCHAR).and_then(<[_]>::first).unwrap_or(value)) {
        (HiveType::String | HiveType::Varchar(_), Value::Text(text)) => text.to_string(),
        (ty, Value::Integer(number)) if ty.is_integer() => number.to_string(),
        (HiveType::Date, Value::Date { year, month, day }) => format!("{year:04}-{month:02}-{day:02}"),
        (HiveType::Boolean, Value::Flag(flag)) => flag.to_string(),
        _ => return None,
    };
    Filter::comparison(key, symbol, &text).ok()
}

fn key(table: &Table, column: &Value) -> Option<Key> {
    let [Value::Text(name), ..] = column.fields_of(kryo::COLUMN)? else { return None };
    find_key(table, name).ok()
}

#[cfg(test)]
mod tests {
    use skep_metastore::FieldSchema;

    use super::*;

    /// `ds = 'é' AND n < 300 AND d >= DATE '2024-01-02' AND t IN (7, 9) AND ds = 'é'`, as Hive 4.0.1 and 3.1.3 send it.
    const SENT: [&[u8]; 2] = [include_bytes!("hive4.kryo"), include_bytes!("hive3.kryo")];

    fn table() -> Table {
        let keys = [("ds", HiveType::String), ("n", HiveType::Int), ("d", HiveType::Date), ("t", HiveType::SmallInt)];
        Table { partition_keys: keys.map(|(name, ty)| FieldSchema::new(name, ty)).into(), ..Table::default() }
    }

    #[test]
    fn each_release_is_understood() {
        for filter in SENT.map(|bytes| filter(&table(), bytes).unwrap()) {
            let passing = ["é", "299", "2024-01-02", "9"];
            assert!(filter.holds(&|key| Some(passing[key])));
            for (changed, value) in ["e", "300", "2024-01-01", "8"].into_iter().enumerate() {
                assert!(!filter.holds(&|key| Some(if key == changed { value } else { passing[key] })), "{value}");
            }
        }
    }

    #[test]
    fn damage_to_any_byte_never_panics() {
        for bytes in SENT {
            let damaged = |(at, byte)| filter(&table(), &[&bytes[..at], &[byte], &bytes[at + 1..]].concat());
            let refused = itertools::iproduct!(0..bytes.len(), [0, 1, 2, 0x7f, 0x80, 0xff]).map(damaged);
            assert!(refused.filter(Option::is_none).count() > bytes.len());
        }
    }

    #[test]
    fn one_that_is_cut_short_or_has_more_is_not_understood() {
        for bytes in SENT {
            assert!((0..bytes.len()).all(|end| filter(&table(), &bytes[..end]).is_none()));
            assert!(filter(&table(), &[bytes, &[0]].concat()).is_none());
        }
    }
}
