//! Single fields as delimited text, for a format that knows by itself where each one is.

use std::ops::Range;

use arrow::array::ArrayRef;
use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

use super::decode::{Parser, decode};
use super::dialect::Dialect;
use super::encode::Style;
use super::index::{FieldList, Span};
use super::walker::Walker;
use crate::{Anomalies, FormatSpec};

/// Reads and writes values as `LazySimpleSerDe` spells the fields of a row.
pub struct FieldSerDe {
    dialect: Dialect,
    /// Of the first separator that a value may use.
    level: usize,
}

impl FieldSerDe {
    pub fn new(spec: &FormatSpec) -> Result<Self> {
        Ok(Self { dialect: Dialect::new(spec)?, level: 1 })
    }

    /// For the keys and values of those of the spec's columns that are maps.
    pub fn for_entries(spec: &FormatSpec) -> Result<Self> {
        Ok(Self { level: 3, ..Self::new(spec)? })
    }

    /// What lies between the fields of a struct.
    pub fn separator(&self) -> u8 {
        self.dialect.separators[self.level]
    }

    pub fn escapes(&self) -> bool {
        self.dialect.escape.is_some()
    }

    /// A field that has no span is NULL.
    pub fn decode(
        &self,
        text: &[u8],
        spans: impl Iterator<Item = impl Into<Option<Range<usize>>>>,
        column: &Column,
        anomalies: &Anomalies,
    ) -> Result<ArrayRef> {
        let (mut fields, parser) = (FieldList::default(), Parser::new(&self.dialect));
        for span in spans {
            fields.push(span.into().map_or(Span::MISSING, |span| Span { start: span.start, length: span.len() }));
        }
        let values = decode(fields.fields(text), &column.ty, self.level, &parser).map_err(Error::internal)?;
        parser.report(column, anomalies);
        Ok(values)
    }

    pub fn encoder<'a>(&'a self, array: &'a ArrayRef, ty: &'a HiveType) -> Result<impl Fn(usize, &mut Vec<u8>) + 'a> {
        let (walker, style) = (Walker::new(array, ty, self.dialect.zone)?, Style::new(&self.dialect));
        Ok(move |row, out: &mut Vec<u8>| style.value(&walker, row, self.level, out))
    }
}
