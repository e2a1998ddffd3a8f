//! The clauses that say how rows are stored: formats, buckets and skew.

use skep_error::Result;

use super::Parser;
use crate::ast::{Buckets, Delimiters, Expr, FileFormat, RowFormat, Skew, SortColumn, StoredBy, Text};
use crate::keyword::Keyword::*;
use crate::precedence::Precedence;

impl Parser<'_> {
    pub(super) fn row_format(&mut self) -> Result<Option<RowFormat>> {
        self.clause([ROW, FORMAT], |parser| {
            if parser.eat(SERDE) {
                let class = parser.text()?;
                let properties = parser.list_clause([WITH, SERDEPROPERTIES], Self::properties)?;
                return Ok(RowFormat::Serde { class, properties });
            }
            parser.expect(DELIMITED)?;
            Ok(RowFormat::Delimited(Box::new(parser.delimiters()?)))
        })
    }

    fn delimiters(&mut self) -> Result<Delimiters> {
        Ok(Delimiters {
            fields: self.clause([FIELDS, TERMINATED, BY], Self::text)?,
            escape: self.clause([ESCAPED, BY], Self::text)?,
            collection_items: self.clause([COLLECTION, ITEMS, TERMINATED, BY], Self::text)?,
            map_keys: self.clause([MAP, KEYS, TERMINATED, BY], Self::text)?,
            lines: self.clause([LINES, TERMINATED, BY], Self::text)?,
            null: self.clause([NULL, DEFINED, AS], Self::text)?,
        })
    }

    /// What follows `STORED BY`.
    pub(super) fn stored_by(&mut self) -> Result<StoredBy> {
        self.refuse(&["ICEBERG"])?;
        Ok(StoredBy { class: self.text()?, properties: self.list_clause([WITH, SERDEPROPERTIES], Self::properties)? })
    }

    pub(super) fn stored_as(&mut self) -> Result<Option<FileFormat>> {
        self.refuse(&["STORED BY"])?;
        self.clause([STORED, AS], |parser| parser.file_format(false))
    }

    pub(super) fn file_format(&mut self, names_serde: bool) -> Result<FileFormat> {
        if !self.eat(INPUTFORMAT) {
            return self.name().map(FileFormat::Named);
        }
        let input = self.text()?;
        self.expect(OUTPUTFORMAT)?;
        let output = self.text()?;
        let serde = if names_serde { Some(self.expect(SERDE).and_then(|()| self.text())?) } else { None };
        self.refuse(&["INPUTDRIVER"])?;
        Ok(FileFormat::Classes { input, output, serde })
    }

    /// What follows `CLUSTERED BY`.
    pub(super) fn buckets(&mut self) -> Result<Buckets> {
        let columns = self.names()?;
        let sorted_by = self.list_clause([SORTED, BY], |parser| parser.parenthesized_list(Self::sort_column))?;
        Ok(Buckets { columns, sorted_by, count: self.bucket_count()? })
    }

    /// Buckets always sort NULL lowest, so that is the only place that it may be given.
    fn sort_column(&mut self) -> Result<SortColumn> {
        let (name, descending) = (self.name()?, self.descending());
        self.eat_phrase([NULLS, if descending { LAST } else { FIRST }])?;
        Ok(SortColumn { name, descending })
    }

    pub(super) fn bucket_count(&mut self) -> Result<u32> {
        self.expect(INTO)?;
        let count = self.integer()?;
        self.expect(BUCKETS)?;
        Ok(count)
    }

    /// What follows `SKEWED BY`.
    pub(super) fn skew(&mut self) -> Result<Skew> {
        let columns = self.names()?;
        self.expect(ON)?;
        let values = self.parenthesized_list(Self::skewed_key)?;
        Ok(Skew { columns, values, stored_as_directories: self.eat([STORED, AS, DIRECTORIES]) })
    }

    fn skewed_key(&mut self) -> Result<Vec<Expr>> {
        if self.at("(") { self.parenthesized(Self::exprs) } else { Ok(vec![self.operand(Precedence::Comparison)?]) }
    }

    pub(super) fn skewed_location(&mut self) -> Result<(Vec<Expr>, Text)> {
        Ok((self.skewed_key()?, self.expect("=").and_then(|()| self.text())?))
    }
}
