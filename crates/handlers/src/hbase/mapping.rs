//! `hbase.columns.mapping`: the cells that each column stands for, and how their values are spelled.

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_formats::{FieldSerDe, FormatSpec};
use skep_types::{Column, HiveType};

const MAPPING: &str = "hbase.columns.mapping";
const DEFAULT_ENCODING: &str = "hbase.table.default.storage.type";
const KEY: &str = ":key";
/// How the names end of the properties that ask for Java's classes, or for Avro within cells.
const UNSUPPORTED: [&str; 5] = [
    "hbase.composite.key.class",
    "hbase.composite.key.factory",
    "hbase.struct.autogenerate",
    "hbase.struct.serialization.class",
    ".serialization.type",
];

pub(super) struct Mapping {
    pub columns: Vec<Mapped>,
    /// The position of the row key's column.
    pub key: usize,
    /// For whole values in text.
    pub values: FieldSerDe,
    /// For the qualifiers and values of a family, in text.
    pub entries: FieldSerDe,
}

pub(super) struct Mapped {
    pub column: Column,
    pub source: Source,
}

#[derive(Debug, PartialEq)]
pub(super) enum Source {
    Key(Encoding),
    Timestamp,
    Cell { family: Vec<u8>, qualifier: Vec<u8>, encoding: Encoding },
    Map(Entries),
}

/// The cells of a family whose qualifiers start with a prefix.
#[derive(Debug, PartialEq)]
pub(super) struct Entries {
    pub family: Vec<u8>,
    pub prefix: Vec<u8>,
    /// Whether the map's keys leave the prefix out.
    pub hides_prefix: bool,
    pub key: (HiveType, Encoding),
    pub value: (HiveType, Encoding),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    /// As a field of a text table.
    Text,
    /// As HBase's `Bytes.toBytes` has it.
    Binary,
}

impl Mapping {
    pub fn new(format: &FormatSpec) -> Result<Self> {
        let is_unsupported = |key: &str| UNSUPPORTED.iter().any(|end| key.ends_with(end));
        if let Some((key, _)) = format.properties.iter().find(|(key, value)| is_unsupported(key) && *value != "false") {
            return Err(Error::unsupported(format_args!("The property {key} of an HBase table")));
        }
        let written = format.property(MAPPING).ok_or_else(|| {
            let hint = format!("add WITH SERDEPROPERTIES ('{MAPPING}' = ':key,family:qualifier,...')");
            Error::semantic(format!("An HBase table needs the property {MAPPING}")).with_hint(hint)
        })?;
        let mut entries = written.trim_end_matches(',').split(',').map(str::trim).collect_vec();
        if !entries.iter().any(|entry| entry.split('#').next() == Some(KEY)) {
            entries.insert(0, KEY);
        }
        if entries.len() != format.columns.len() {
            return Err(Error::semantic(format!(
                "The table has {} columns, while {MAPPING} has {} entries (counting the key if implicit)",
                format.columns.len(),
                entries.len()
            )));
        }
        let default = match format.property(DEFAULT_ENCODING) {
            None | Some("" | "string") => Encoding::Text,
            Some("binary") => Encoding::Binary,
            Some(other) => {
                return Err(Error::semantic(format!("{DEFAULT_ENCODING} must be 'string' or 'binary', not '{other}'")));
            }
        };
        let map = |(entry, column): (&&str, &Column)| match source(entry, &column.ty, default, format) {
            Ok(source) => Ok(Mapped { column: column.clone(), source }),
            Err(fault) => Err(Error::semantic(format!("{MAPPING} cannot map {} to '{entry}': {fault}", column.name))),
        };
        let columns: Vec<_> = entries.iter().zip(&format.columns).map(map).try_collect()?;
        let key = columns.iter().positions(|mapped| matches!(mapped.source, Source::Key(_))).exactly_one();
        let key = key.map_err(|_| Error::semantic(format!("{MAPPING} has {KEY} more than once")))?;
        let mapping =
            Self { columns, key, values: FieldSerDe::new(format)?, entries: FieldSerDe::for_entries(format)? };
        if mapping.families().is_empty() {
            return Err(Error::semantic(format!("{MAPPING} must name a column or a family besides the row key")));
        }
        Ok(mapping)
    }

    pub fn families(&self) -> Vec<&[u8]> {
        self.columns.iter().filter_map(|mapped| mapped.source.family()).unique().collect()
    }
}

impl Source {
    pub fn family(&self) -> Option<&[u8]> {
        match self {
            Self::Cell { family, .. } | Self::Map(Entries { family, .. }) => Some(family),
            Self::Key(_) | Self::Timestamp => None,
        }
    }
}

/// The error says what is wrong with the entry.
fn source(entry: &str, ty: &HiveType, default: Encoding, format: &FormatSpec) -> Result<Source, String> {
    let (place, encodings) = entry.split_once('#').unwrap_or((entry, ""));
    let encodings = encodings.split_terminator(':').collect_vec();
    let [first, second] = match (ty, &encodings[..]) {
        (_, []) => ["-"; 2],
        (HiveType::Map(..), &[key, value]) => [key, value],
        (HiveType::Map(..), _) => {
            return Err("a map takes an encoding for its keys and one for its values, as in #s:b".into());
        }
        (_, &[only]) => [only; 2],
        _ => return Err("only a map takes two encodings".into()),
    };
    let whole = || encoding(first, ty, default);
    let (family, qualifier) = match place.split(':').collect_array() {
        Some(["", "key"]) => return whole().map(Source::Key),
        Some(["", "timestamp"]) if matches!(ty, HiveType::BigInt | HiveType::Timestamp) => {
            return Ok(Source::Timestamp);
        }
        Some(["", "timestamp"]) => return Err(format!("it must be a timestamp or a bigint, not {ty}")),
        Some([family, qualifier]) if !family.is_empty() => (family.into(), qualifier),
        _ => return Err("an entry is :key, :timestamp, family:qualifier, family:prefix.* or family:".into()),
    };
    let prefix = qualifier.strip_suffix(".*").filter(|_| format.flag("hbase.columns.mapping.regex.matching", true));
    match (prefix.or(qualifier.is_empty().then_some("")), ty) {
        (None, _) => Ok(Source::Cell { family, qualifier: qualifier.into(), encoding: whole()? }),
        (Some(prefix), HiveType::Map(key, value)) => Ok(Source::Map(Entries {
            family,
            prefix: prefix.into(),
            hides_prefix: format.flag("hbase.columns.mapping.prefix.hide", false),
            key: (HiveType::clone(key), encoding(first, key, default)?),
            value: (HiveType::clone(value), encoding(second, value, default)?),
        })),
        (Some(_), _) => Err(format!("a family or a prefix needs a map, not {ty}")),
    }
}

/// Strings and nested values are text whatever is asked for.
fn encoding(written: &str, ty: &HiveType, default: Encoding) -> Result<Encoding, String> {
    let asked = match written {
        "-" => default,
        _ if "binary".starts_with(written) => Encoding::Binary,
        _ if "string".starts_with(written) => Encoding::Text,
        _ => return Err(format!("an encoding is s, b or -, not '{written}'")),
    };
    if asked == Encoding::Text || *ty == HiveType::String || !ty.is_primitive() {
        Ok(Encoding::Text)
    } else if ty.is_integer() || ty.is_floating() || matches!(ty, HiveType::Boolean | HiveType::Binary) {
        Ok(Encoding::Binary)
    } else {
        Err(format!("{ty} has no binary encoding, so it needs #s"))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::StorageHandler;

    pub fn mapping(types: &[&str], properties: &[(&str, &str)]) -> Result<Mapping> {
        let columns = types.iter().enumerate().map(|(at, ty)| Column::new(format!("c{at}"), ty.parse().unwrap()));
        let mut format = FormatSpec::new(crate::hbase::HBase.classes(), columns.collect(), Default::default());
        format.properties.extend(properties.iter().map(|(key, value)| (key.to_string(), value.to_string())));
        Mapping::new(&format)
    }

    #[test]
    fn the_key_is_implied_and_the_default_encoding_spares_strings() {
        let properties = [(MAPPING, "f:a, f:b#s ,g:p.*#s:-,:timestamp"), (DEFAULT_ENCODING, "binary")];
        let found = mapping(&["int", "string", "date", "map<int,double>", "timestamp"], &properties).unwrap();
        let cell = |name: &str| Source::Cell { family: "f".into(), qualifier: name.into(), encoding: Encoding::Text };
        let (key, value) = ((HiveType::Int, Encoding::Text), (HiveType::Double, Encoding::Binary));
        let entries = Entries { family: "g".into(), prefix: "p".into(), hides_prefix: false, key, value };
        let sources = found.columns.into_iter().map(|mapped| mapped.source).collect_vec();
        assert_eq!(
            sources,
            [Source::Key(Encoding::Binary), cell("a"), cell("b"), Source::Map(entries), Source::Timestamp]
        );
    }

    #[test]
    fn says_what_is_wrong() {
        for (ty, written, complaint) in [
            ("int", ":key,f:a,f:b", "2 columns, while hbase.columns.mapping has 3"),
            ("int", ":key,:key", "more than once"),
            ("bigint", ":key,:timestamp", "besides the row key"),
            ("int", ":timestamp", "a timestamp or a bigint"),
            ("int", "a", "an entry is"),
            ("int", "f:a:b", "an entry is"),
            ("int", "", "an entry is"),
            ("int", "f:", "needs a map"),
            ("int", "f:a#x", "not 'x'"),
            ("int", "f:a#b:b", "only a map"),
            ("map<int,int>", "f:#b", "as in #s:b"),
            ("date", "f:a#b", "no binary encoding"),
        ] {
            let error = mapping(&["string", ty], &[(MAPPING, written)]).err().unwrap();
            assert!(error.message().contains(complaint), "{written}: {error}");
        }
    }
}
