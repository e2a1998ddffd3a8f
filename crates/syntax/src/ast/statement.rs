//! Statements, and those that read and write rows.

use skep_error::Span;

use super::{
    AlterDatabase, AlterTable, Analyze, BinaryOp, CreateDatabase, CreateMacro, CreateTable, CreateView, Cte, Describe,
    Expr, FileFormat, Ident, LateralView, Msck, Query, Relation, RowFormat, Show, TableName, Text,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Statement {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Change(Box<super::Change>),
    Transactions(Box<super::TransactionCommand>),
    Load(Box<Load>),
    Export(Box<Export>),
    Import(Box<Import>),
    Explain {
        mode: ExplainMode,
        statement: Box<Statement>,
    },
    Use(Ident),
    CreateDatabase(Box<CreateDatabase>),
    AlterDatabase {
        name: Ident,
        action: AlterDatabase,
    },
    DropDatabase {
        name: Ident,
        if_exists: bool,
        cascade: bool,
    },
    CreateTable(Box<CreateTable>),
    /// `ALTER TABLE` and `ALTER VIEW`
    AlterTable(Box<AlterTable>),
    DropTable {
        name: TableName,
        if_exists: bool,
        purge: bool,
    },
    /// `force` allows an external table.
    Truncate {
        table: TableName,
        partition: Option<PartitionSpec>,
        columns: Vec<Ident>,
        force: bool,
    },
    CreateView(Box<CreateView>),
    DropView {
        name: TableName,
        if_exists: bool,
    },
    MaterializedView(Box<super::MaterializedViewStatement>),
    Index(Box<super::IndexStatement>),
    CreateFunction {
        temporary: bool,
        /// A function of a database has one name, `db.f`.
        name: Ident,
        class: super::Text,
        resources: Vec<Resource>,
    },
    DropFunction {
        temporary: bool,
        name: Ident,
        if_exists: bool,
    },
    CreateMacro(Box<CreateMacro>),
    DropMacro {
        name: Ident,
        if_exists: bool,
    },
    Msck(Box<Msck>),
    Analyze(Box<Analyze>),
    Show(Box<Show>),
    Describe(Box<Describe>),
    Access(Box<super::Access>),
}

/// The first option after `EXPLAIN`. The options of `CBO` and `VECTORIZATION` are read and dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExplainMode {
    Plain,
    Extended,
    Ast,
    Formatted,
    Dependency,
    Logical,
    Authorization,
    Analyze,
    Cbo,
    Vectorization,
    Locks,
    Ddl,
    Reoptimization,
    Debug,
}

impl ExplainMode {
    /// The word after `EXPLAIN`.
    pub fn word(self) -> Option<&'static str> {
        Some(match self {
            Self::Plain => return None,
            Self::Extended => "EXTENDED",
            Self::Ast => "AST",
            Self::Formatted => "FORMATTED",
            Self::Dependency => "DEPENDENCY",
            Self::Logical => "LOGICAL",
            Self::Authorization => "AUTHORIZATION",
            Self::Analyze => "ANALYZE",
            Self::Cbo => "CBO",
            Self::Vectorization => "VECTORIZATION",
            Self::Locks => "LOCKS",
            Self::Ddl => "DDL",
            Self::Reoptimization => "REOPTIMIZATION",
            Self::Debug => "DEBUG",
        })
    }
}

/// Every form of `INSERT`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Insert {
    pub with: Vec<Cte>,
    /// The source of `FROM source INSERT ... INSERT ...`. With it, the body of each branch's query is a `Select`
    /// that has no `from` of its own. Without it, there is one branch.
    pub from: Option<Relation>,
    pub branches: Vec<InsertBranch>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InsertBranch {
    pub destination: Destination,
    /// Applied to the shared source, for this branch alone.
    pub lateral_views: Vec<LateralView>,
    /// `INSERT ... VALUES` has a `Values` body.
    pub query: Query,
    /// From `INSERT` to the end of the destination.
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Destination {
    Table(TableDestination),
    /// Always overwritten.
    Directory(DirectoryDestination),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableDestination {
    pub name: TableName,
    pub overwrite: bool,
    pub partition: Option<PartitionSpec>,
    pub if_not_exists: bool,
    pub columns: Vec<Ident>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DirectoryDestination {
    pub local: bool,
    pub path: Text,
    pub row_format: Option<RowFormat>,
    pub file_format: Option<FileFormat>,
}

/// `PARTITION (ds = '2024-01-01', hr)`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionSpec {
    pub columns: Vec<PartitionColumn>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionColumn {
    pub name: Ident,
    /// `Equal`, except that `DROP PARTITION` and `MSCK` allow any comparison and `Like`.
    pub op: BinaryOp,
    /// `None` for a dynamic column.
    pub value: Option<Expr>,
}

/// `LOAD DATA [LOCAL] INPATH ... [OVERWRITE] INTO TABLE ...`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Load {
    pub local: bool,
    pub path: Text,
    pub overwrite: bool,
    pub table: TableName,
    pub partition: Option<PartitionSpec>,
    /// `INPUTFORMAT '...' SERDE '...'`, for files that are not in the table's format.
    pub format: Option<(Text, Text)>,
}

/// `EXPORT TABLE t [PARTITION (...)] TO '...'`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Export {
    pub table: TableName,
    pub partition: Option<PartitionSpec>,
    pub path: Text,
}

/// `IMPORT [[EXTERNAL] TABLE t [PARTITION (...)]] FROM '...' [LOCATION '...']`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    pub external: bool,
    pub table: Option<TableName>,
    pub partition: Option<PartitionSpec>,
    pub path: Text,
    pub location: Option<Text>,
}

/// What follows `USING` in `CREATE FUNCTION`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resource {
    pub kind: ResourceKind,
    pub uri: super::Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResourceKind {
    Jar,
    File,
    Archive,
}

impl ResourceKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Jar => "JAR",
            Self::File => "FILE",
            Self::Archive => "ARCHIVE",
        }
    }
}
