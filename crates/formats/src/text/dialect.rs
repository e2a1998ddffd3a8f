//! The properties of a text table, checked and turned into bytes.

use chrono_tz::Tz;
use skep_error::{Error, Result};
use skep_types::{HiveType, Release};

use super::grammar::Grammar;
use super::timestamps::Timestamps;
use crate::FormatSpec;

const EXTEND_NESTING: &str = "hive.serialization.extend.nesting.levels";
const EXTEND_NESTING_FURTHER: &str = "hive.serialization.extend.additional.nesting.levels";

pub(crate) struct Dialect {
    /// One for each level of nesting, the row's first. There are enough for every column.
    pub separators: Vec<u8>,
    pub null: Option<Vec<u8>>,
    pub escape: Option<u8>,
    pub escape_line_ends: bool,
    pub last_column_takes_rest: bool,
    pub base64_binary: bool,
    pub grammar: Grammar,
    pub(super) timestamps: Timestamps,
    pub zone: Tz,
    pub release: Release,
}

impl Dialect {
    /// That of `LazySimpleSerDe`.
    pub fn new(spec: &FormatSpec) -> Result<Self> {
        let short_booleans = spec.flag("hive.lazysimple.extended_boolean_literal", false);
        Ok(Self {
            separators: separators(spec)?,
            null: Some(spec.property("serialization.null.format").unwrap_or("\\N").into()),
            escape: spec.property("escape.delim").map(|escape| byte(Some(escape), b'\\')),
            escape_line_ends: spec.flag("serialization.escape.crlf", false),
            last_column_takes_rest: spec.flag("serialization.last.column.takes.rest", false),
            base64_binary: spec.flag("hive.serialization.decode.binary.as.base64", true),
            ..Self::of_values(spec, Grammar::Lazy { short_booleans })?
        })
    }

    /// For primitive values that a SerDe has already found and unescaped. No text means NULL.
    pub fn of_values(spec: &FormatSpec, grammar: Grammar) -> Result<Self> {
        Ok(Self {
            separators: Vec::new(),
            null: None,
            escape: None,
            escape_line_ends: false,
            last_column_takes_rest: false,
            base64_binary: false,
            grammar,
            timestamps: Timestamps::new(spec, grammar)?,
            zone: spec.zone,
            release: spec.release(),
        })
    }
}

/// Those of the first three levels, which a table may set.
pub(super) fn chosen_separators(spec: &FormatSpec) -> [u8; 3] {
    [
        byte(spec.property("field.delim").or(spec.property("serialization.format")), 1),
        // Hive 2 misspelled the key, and its tables live on.
        byte(spec.property("collection.delim").or(spec.property("colelction.delim")), 2),
        byte(spec.property("mapkey.delim"), 3),
    ]
}

fn separators(spec: &FormatSpec) -> Result<Vec<u8>> {
    let (levels, way_out) = match (spec.flag(EXTEND_NESTING_FURTHER, false), spec.flag(EXTEND_NESTING, false)) {
        (true, _) => (usize::MAX, None),
        (false, true) => (24, Some(EXTEND_NESTING_FURTHER)),
        (false, false) => (8, Some(EXTEND_NESTING)),
    };
    let fixed = (4..=8).chain([11]).chain(14..=26).chain(28..=31).chain(128..=255);
    let separators: Vec<u8> = chosen_separators(spec).into_iter().chain(fixed).take(levels).collect();

    let most = separators.len() - 1;
    let Some(column) = spec.columns.iter().find(|column| depth(&column.ty) > most) else {
        return Ok(separators);
    };
    let error = Error::execution(format!(
        "Number of levels of nesting supported for LazySimpleSerde is {most}, and column {} has {}",
        column.name,
        depth(&column.ty)
    ));
    Err(match way_out {
        Some(property) => error.with_hint(format!("set the SerDe property {property} to true")),
        None => error,
    })
}

/// How many separators a value of this type uses.
fn depth(ty: &HiveType) -> usize {
    match ty {
        HiveType::Array(element) => 1 + depth(element),
        HiveType::Map(key, value) => 2 + depth(key).max(depth(value)),
        HiveType::Struct(fields) => 1 + fields.iter().map(|field| depth(&field.ty)).max().unwrap_or(0),
        HiveType::Union(variants) => 1 + variants.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A number that fits a signed byte is a code, so `9` is a tab and `-2` is 0xFE. Otherwise Hive takes the low byte of
/// the first UTF-16 unit.
pub(super) fn byte(property: Option<&str>, default: u8) -> u8 {
    let text = property.unwrap_or_default();
    text.parse::<i8>().map(|code| code as u8).unwrap_or(text.encode_utf16().next().map_or(default, |unit| unit as u8))
}
