//! `CREATE` for databases, tables, views and macros, with column definitions and constraints.

use skep_error::{Result, Span};

use super::Parser;
use crate::ast::{
    ColumnDef, Constraint, ConstraintKind, CreateDatabase, CreateMacro, CreateTable, CreateView, Ident, ModelFile,
    Resource, ResourceKind, Statement, ViewColumn,
};
use crate::keyword::Keyword::*;
use crate::lexer::TokenKind;

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Statement> {
        Ok(if self.eat_database() {
            Statement::CreateDatabase(Box::new(self.create_database()?))
        } else if self.check(VIEW) || self.check(OR) {
            Statement::CreateView(Box::new(self.create_view()?))
        } else if let Some(temporary) = self.eat_function() {
            let name = self.function_name()?;
            self.expect(AS)?;
            let class = self.text()?;
            let resources = self.list_clause([USING], |parser| parser.list(Self::resource))?;
            Statement::CreateFunction { temporary, name, class, resources }
        } else if self.eat([TEMPORARY, MACRO]) {
            let (name, parameters) = (self.name()?, self.parenthesized_items(Self::column)?);
            Statement::CreateMacro(Box::new(CreateMacro { name, parameters, body: self.expr()? }))
        } else {
            Statement::CreateTable(Box::new(self.create_table()?))
        })
    }

    /// Whether the function is temporary, if the statement is about one.
    pub(super) fn eat_function(&mut self) -> Option<bool> {
        if self.eat([TEMPORARY, FUNCTION]) { Some(true) } else { self.eat(FUNCTION).then_some(false) }
    }

    fn resource(&mut self) -> Result<Resource> {
        let kinds = [(JAR, ResourceKind::Jar), (FILE, ResourceKind::File), (ARCHIVE, ResourceKind::Archive)];
        Ok(Resource { kind: self.expect_one_of(&kinds)?, uri: self.text()? })
    }

    fn create_database(&mut self) -> Result<CreateDatabase> {
        Ok(CreateDatabase {
            if_not_exists: self.if_not_exists()?,
            name: self.name()?,
            comment: self.comment()?,
            location: self.clause([LOCATION], Self::text)?,
            managed_location: self.clause([MANAGEDLOCATION], Self::text)?,
            properties: self.list_clause([WITH, DBPROPERTIES], Self::properties)?,
        })
    }

    fn create_view(&mut self) -> Result<CreateView> {
        let or_replace = self.eat_phrase([OR, REPLACE])?;
        self.expect(VIEW)?;
        let column = |parser: &mut Self| Ok(ViewColumn { name: parser.name()?, comment: parser.comment()? });
        Ok(CreateView {
            or_replace,
            if_not_exists: self.if_not_exists()?,
            name: self.table_name()?,
            columns: if self.check("(") { self.parenthesized_list(column)? } else { Vec::new() },
            comment: self.comment()?,
            partitioned_on: self.list_clause([PARTITIONED, ON], Self::names)?,
            properties: self.list_clause([TBLPROPERTIES], Self::properties)?,
            query: self.expect(AS).and_then(|()| self.query())?,
        })
    }

    fn create_table(&mut self) -> Result<CreateTable> {
        let (temporary, transactional) = (self.eat(TEMPORARY), self.eat(TRANSACTIONAL));
        let external = self.eat(EXTERNAL);
        let managed = !external && self.eat(MANAGED);
        self.expect(TABLE)?;
        let (if_not_exists, name) = (self.if_not_exists()?, self.table_name()?);
        // A table may be called `file`.
        let names_file = self.at([LIKE, FILE]) && self.at_name(2) && !self.at_offset(2, LOCATION);
        let like_file = match names_file && self.token(3).kind == TokenKind::String {
            true => {
                self.clause([LIKE, FILE], |parser| Ok(ModelFile { format: parser.name()?, path: parser.text()? }))?
            }
            false => None,
        };
        let like = if like_file.is_none() { self.clause([LIKE], Self::table_name)? } else { None };
        let has_model = like.is_some() || like_file.is_some();
        let mut constraints = Vec::new();
        let has_columns = !has_model && self.check("(");
        let columns = if has_columns { self.columns(&mut constraints)? } else { Vec::new() };
        let comment = self.comment()?;
        let (mut partitioned_by, mut partitioned_by_names) = (Vec::new(), Vec::new());
        self.refuse(&["PARTITIONED BY SPEC"])?;
        if self.eat_phrase([PARTITIONED, BY])? {
            if self.at_offset(2, ",") || self.at_offset(2, ")") {
                partitioned_by_names = self.names()?;
            } else {
                partitioned_by = self.columns(&mut constraints)?;
            }
        }
        Ok(CreateTable {
            buckets: self.clause([CLUSTERED, BY], Self::buckets)?,
            skew: self.clause([SKEWED, BY], Self::skew)?,
            row_format: self.row_format()?,
            stored_by: self.eat([STORED, BY]).then(|| self.stored_by()).transpose()?,
            file_format: self.stored_as()?,
            location: self.clause([LOCATION], Self::text)?,
            properties: self.list_clause([TBLPROPERTIES], Self::properties)?,
            query: if has_model { None } else { self.clause([AS], Self::query)? },
            name,
            temporary,
            transactional,
            external,
            managed,
            if_not_exists,
            like,
            like_file,
            columns,
            constraints,
            comment,
            partitioned_by,
            partitioned_by_names,
        })
    }

    /// Columns in parentheses, with constraints on them and among them.
    fn columns(&mut self, constraints: &mut Vec<Constraint>) -> Result<Vec<ColumnDef>> {
        let items = self.parenthesized_list(|parser| {
            if !parser.at_table_constraint() {
                return parser.constrained_column(constraints).map(Some);
            }
            constraints.push(parser.table_constraint()?);
            Ok(None)
        })?;
        Ok(items.into_iter().flatten().collect())
    }

    pub(super) fn column(&mut self) -> Result<ColumnDef> {
        Ok(ColumnDef { name: self.name()?, ty: self.data_type()?, comment: self.comment()? })
    }

    pub(super) fn constrained_column(&mut self, constraints: &mut Vec<Constraint>) -> Result<ColumnDef> {
        let mut column = self.column()?;
        while matches!(self.keyword(0), Some(CONSTRAINT | NOT | DEFAULT | CHECK | PRIMARY | UNIQUE | REFERENCES)) {
            constraints.push(self.column_constraint(&column.name)?);
        }
        if column.comment.is_none() {
            column.comment = self.comment()?;
        }
        Ok(column)
    }

    /// None of these words is reserved, so each can also name a column.
    fn at_table_constraint(&self) -> bool {
        match self.keyword(0) {
            Some(CONSTRAINT) => matches!(self.keyword(2), Some(PRIMARY | FOREIGN | UNIQUE | CHECK)),
            Some(PRIMARY | FOREIGN) => self.at_offset(1, KEY),
            Some(UNIQUE | CHECK) => self.at_offset(1, "("),
            _ => false,
        }
    }

    pub(super) fn table_constraint(&mut self) -> Result<Constraint> {
        let start = self.span();
        let name = self.clause([CONSTRAINT], Self::name)?;
        let (columns, kind) = if self.eat_phrase([PRIMARY, KEY])? {
            (self.names()?, ConstraintKind::PrimaryKey)
        } else if self.eat(UNIQUE) {
            (self.names()?, ConstraintKind::Unique)
        } else if self.eat_phrase([FOREIGN, KEY])? {
            (self.names()?, self.references()?)
        } else {
            self.expect(CHECK)?;
            (Vec::new(), ConstraintKind::Check(self.parenthesized(Self::expr)?))
        };
        Ok(self.finish_constraint(name, kind, columns, start))
    }

    fn column_constraint(&mut self, column: &Ident) -> Result<Constraint> {
        let start = self.span();
        let name = self.clause([CONSTRAINT], Self::name)?;
        let kind = if self.eat_phrase([NOT, NULL])? {
            ConstraintKind::NotNull
        } else if self.eat(DEFAULT) {
            ConstraintKind::Default(self.expr()?)
        } else if self.eat(CHECK) {
            ConstraintKind::Check(self.parenthesized(Self::expr)?)
        } else if self.eat_phrase([PRIMARY, KEY])? {
            ConstraintKind::PrimaryKey
        } else if self.eat(UNIQUE) {
            ConstraintKind::Unique
        } else {
            self.references()?
        };
        Ok(self.finish_constraint(name, kind, vec![column.clone()], start))
    }

    fn references(&mut self) -> Result<ConstraintKind> {
        self.expect(REFERENCES)?;
        Ok(ConstraintKind::ForeignKey { table: self.table_name()?, columns: self.names()? })
    }

    fn finish_constraint(
        &mut self,
        name: Option<Ident>,
        kind: ConstraintKind,
        columns: Vec<Ident>,
        start: Span,
    ) -> Constraint {
        let enable = self.eat_one_of(&[(ENABLE, true), (DISABLE, false), (ENFORCED, true)]);
        Constraint {
            name,
            kind,
            columns,
            enable: enable.or_else(|| self.eat([NOT, ENFORCED]).then_some(false)),
            validate: self.eat_one_of(&[(VALIDATE, true), (NOVALIDATE, false)]),
            rely: self.eat_one_of(&[(RELY, true), (NORELY, false)]),
            span: self.span_from(start),
        }
    }
}
