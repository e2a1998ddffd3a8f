//! `INSERT`, `LOAD DATA`, `EXPORT` and `IMPORT`, and the partition specifications that other statements share.

use skep_error::{Result, Span};

use super::Parser;
use crate::ast::{
    BinaryOp, Destination, DirectoryDestination, Export, Import, Insert, InsertBranch, Load, PartitionColumn,
    PartitionSpec, Statement, TableDestination,
};
use crate::keyword::Keyword::*;
use crate::lexer::TokenKind;
use crate::precedence::Precedence;

impl Parser<'_> {
    /// A query or an insert. Both can start with `WITH` and then `FROM`.
    pub(super) fn query_or_insert(&mut self) -> Result<Statement> {
        let start = self.span();
        let with = self.with()?;
        if self.at_change() {
            return self.change(with);
        }
        let inserts_later =
            || self.tokens[self.position..].iter().any(|token| token.kind == TokenKind::Keyword(INSERT));
        if !(self.at(INSERT) || self.at(FROM) && inserts_later()) {
            return Ok(Statement::Query(Box::new(self.query_after(with, start)?)));
        }
        let from = self.clause([FROM], Self::relation)?;
        let mut branches = vec![self.insert_branch(from.is_some())?];
        while from.is_some() && self.check(INSERT) {
            branches.push(self.insert_branch(true)?);
        }
        Ok(Statement::Insert(Box::new(Insert { with, from, branches })))
    }

    fn insert_branch(&mut self, shares_source: bool) -> Result<InsertBranch> {
        let start = self.span();
        let destination = self.destination()?;
        let span = self.span_from(start);
        if !shares_source {
            return Ok(InsertBranch { destination, lateral_views: Vec::new(), query: self.query()?, span });
        }
        self.subtree(|parser| {
            let start = parser.span();
            let select = parser.select_clause()?;
            let lateral_views = parser.lateral_views()?;
            let body = parser.finish_select(select)?;
            Ok(InsertBranch { destination, lateral_views, query: parser.arranged(body, start)?, span })
        })
    }

    fn destination(&mut self) -> Result<Destination> {
        self.expect(INSERT)?;
        let overwrite = self.expect_one_of(&[(INTO, false), (OVERWRITE, true)])?;
        let local = overwrite && self.eat([LOCAL, DIRECTORY]);
        if local || overwrite && self.eat(DIRECTORY) {
            let (path, row_format, file_format) = (self.text()?, self.row_format()?, self.stored_as()?);
            return Ok(Destination::Directory(DirectoryDestination { local, path, row_format, file_format }));
        }
        self.eat(TABLE);
        Ok(Destination::Table(TableDestination {
            name: self.table_name()?,
            overwrite,
            partition: self.optional_partition()?,
            if_not_exists: overwrite && self.if_not_exists()?,
            columns: if self.at_subquery() { Vec::new() } else { self.optional_names()? },
        }))
    }

    pub(super) fn load(&mut self) -> Result<Statement> {
        self.expect(DATA)?;
        let local = self.eat(LOCAL);
        self.expect(INPATH)?;
        let path = self.text()?;
        let overwrite = self.eat(OVERWRITE);
        self.expect([INTO, TABLE])?;
        let (table, partition) = (self.table_name()?, self.optional_partition()?);
        let format = self
            .clause([INPUTFORMAT], |parser| Ok((parser.text()?, parser.expect(SERDE).and_then(|()| parser.text())?)))?;
        Ok(Statement::Load(Box::new(Load { local, path, overwrite, table, partition, format })))
    }

    pub(super) fn export(&mut self) -> Result<Statement> {
        self.expect(TABLE)?;
        let (table, partition) = (self.table_name()?, self.optional_partition()?);
        self.expect(TO)?;
        let path = self.text()?;
        self.refuse(&["FOR REPLICATION", "FOR METADATA REPLICATION"])?;
        Ok(Statement::Export(Box::new(Export { table, partition, path })))
    }

    pub(super) fn import(&mut self) -> Result<Statement> {
        let external = self.eat_phrase([EXTERNAL, TABLE])?;
        let (table, partition) = match external || self.eat(TABLE) {
            true => (Some(self.table_name()?), self.optional_partition()?),
            false => (None, None),
        };
        self.expect(FROM)?;
        let (path, location) = (self.text()?, self.clause([LOCATION], Self::text)?);
        Ok(Statement::Import(Box::new(Import { external, table, partition, path, location })))
    }

    pub(super) fn optional_partition(&mut self) -> Result<Option<PartitionSpec>> {
        if self.check(PARTITION) { self.partition().map(Some) } else { Ok(None) }
    }

    /// `PARTITION (ds = '2024-01-01', hr)`
    pub(crate) fn partition(&mut self) -> Result<PartitionSpec> {
        let start = self.span();
        self.expect(PARTITION)?;
        self.partition_columns(start, |op| op == BinaryOp::Equal)
    }

    /// `PARTITION (ds < '2024-01-01')`
    pub(super) fn partition_filter(&mut self) -> Result<PartitionSpec> {
        let start = self.span();
        self.expect(PARTITION)?;
        self.partition_conditions(start)
    }

    pub(super) fn partition_conditions(&mut self, start: Span) -> Result<PartitionSpec> {
        self.partition_columns(start, |op| {
            op.is_comparison() && !matches!(op, BinaryOp::Rlike | BinaryOp::NullSafeEqual)
        })
    }

    fn partition_columns(&mut self, start: Span, allows: fn(BinaryOp) -> bool) -> Result<PartitionSpec> {
        let columns = self.parenthesized_list(|parser| {
            let name = parser.name()?;
            parser.check("=");
            let Some(op) = parser.binary_op(0).filter(|&op| allows(op)) else {
                return Ok(PartitionColumn { name, op: BinaryOp::Equal, value: None });
            };
            parser.advance();
            Ok(PartitionColumn { name, op, value: Some(parser.operand(Precedence::Comparison)?) })
        })?;
        Ok(PartitionSpec { columns, span: self.span_from(start) })
    }
}
