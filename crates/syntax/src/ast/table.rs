//! `CREATE TABLE`, `ALTER TABLE` and the clauses that they share.

use skep_error::Span;

use super::{DataType, Expr, Ident, PartitionSpec, Property, Query, TableName, Text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CreateTable {
    pub name: TableName,
    pub temporary: bool,
    pub transactional: bool,
    pub external: bool,
    /// `CREATE MANAGED TABLE`
    pub managed: bool,
    pub if_not_exists: bool,
    pub like: Option<TableName>,
    pub like_file: Option<ModelFile>,
    pub columns: Vec<ColumnDef>,
    /// Those written on a column too.
    pub constraints: Vec<Constraint>,
    pub comment: Option<String>,
    pub partitioned_by: Vec<ColumnDef>,
    /// `PARTITIONED BY (a, b)` without types, which names columns of the `query`.
    pub partitioned_by_names: Vec<Ident>,
    pub buckets: Option<Buckets>,
    pub skew: Option<Skew>,
    pub row_format: Option<RowFormat>,
    pub stored_by: Option<StoredBy>,
    pub file_format: Option<FileFormat>,
    pub location: Option<Text>,
    pub properties: Vec<Property>,
    /// `AS SELECT ...`
    pub query: Option<Query>,
}

impl CreateTable {
    /// The constraints that are not part of any column's definition.
    pub(crate) fn table_constraints(&self) -> impl Iterator<Item = &Constraint> {
        let columns = || self.columns.iter().chain(&self.partitioned_by);
        self.constraints.iter().filter(move |constraint| !columns().any(|column| constraint.is_written_on(column)))
    }
}

/// `LIKE FILE PARQUET '...'`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelFile {
    pub format: Ident,
    pub path: Text,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnDef {
    pub name: Ident,
    pub ty: DataType,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Constraint {
    pub name: Option<Ident>,
    pub kind: ConstraintKind,
    /// Empty only for a `CHECK` on the whole table.
    pub columns: Vec<Ident>,
    /// `ENABLE` and `ENFORCED`, or `DISABLE` and `NOT ENFORCED`
    pub enable: Option<bool>,
    pub validate: Option<bool>,
    pub rely: Option<bool>,
    pub span: Span,
}

impl Constraint {
    /// Whether it was written as part of this column's definition, and so shares the very name with it.
    pub fn is_written_on(&self, column: &ColumnDef) -> bool {
        self.columns == std::slice::from_ref(&column.name)
    }

    /// The words for the options that were given.
    pub(crate) fn options(&self) -> impl Iterator<Item = &'static str> {
        [(self.enable, "ENABLE", "DISABLE"), (self.validate, "VALIDATE", "NOVALIDATE"), (self.rely, "RELY", "NORELY")]
            .into_iter()
            .filter_map(|(option, on, off)| Some(if option? { on } else { off }))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ConstraintKind {
    PrimaryKey,
    Unique,
    NotNull,
    Default(Expr),
    Check(Expr),
    ForeignKey { table: TableName, columns: Vec<Ident> },
}

/// `CLUSTERED BY (...) [SORTED BY (...)] INTO n BUCKETS`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Buckets {
    pub columns: Vec<Ident>,
    pub sorted_by: Vec<SortColumn>,
    pub count: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SortColumn {
    pub name: Ident,
    pub descending: bool,
}

/// `SKEWED BY (...) ON (...) [STORED AS DIRECTORIES]`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skew {
    pub columns: Vec<Ident>,
    /// One list of constants for each skewed key.
    pub values: Vec<Vec<Expr>>,
    pub stored_as_directories: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RowFormat {
    Delimited(Box<Delimiters>),
    Serde { class: Text, properties: Vec<Property> },
}

/// The clauses of `ROW FORMAT DELIMITED`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Delimiters {
    pub fields: Option<Text>,
    pub escape: Option<Text>,
    pub collection_items: Option<Text>,
    pub map_keys: Option<Text>,
    pub lines: Option<Text>,
    pub null: Option<Text>,
}

/// `STORED BY 'class' WITH SERDEPROPERTIES (...)`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredBy {
    pub class: Text,
    pub properties: Vec<Property>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileFormat {
    /// `STORED AS PARQUET`
    Named(Ident),
    /// `STORED AS INPUTFORMAT '...' OUTPUTFORMAT '...'`. Only `SET FILEFORMAT` gives a `serde`.
    Classes { input: Text, output: Text, serde: Option<Text> },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AlterTable {
    pub name: TableName,
    /// `ALTER VIEW`
    pub view: bool,
    /// `ALTER TABLE t PARTITION (...) action`
    pub partition: Option<PartitionSpec>,
    pub action: AlterAction,
    /// Of the action.
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AlterAction {
    Rename(TableName),
    SetProperties(Vec<Property>),
    UnsetProperties {
        keys: Vec<String>,
        if_exists: bool,
    },
    SetSerde {
        class: Text,
        properties: Vec<Property>,
    },
    SetSerdeProperties(Vec<Property>),
    UnsetSerdeProperties(Vec<String>),
    SetFileFormat(FileFormat),
    SetLocation(Text),
    SetOwner(Principal),
    AddColumns {
        columns: Vec<ColumnDef>,
        cascade: bool,
    },
    ReplaceColumns {
        columns: Vec<ColumnDef>,
        cascade: bool,
    },
    ChangeColumn {
        old_name: Ident,
        column: ColumnDef,
        constraints: Vec<Constraint>,
        position: Option<ColumnPosition>,
        cascade: bool,
    },
    /// `UPDATE COLUMNS`, which takes them from the SerDe's own schema.
    UpdateColumns {
        cascade: bool,
    },
    /// `PARTITION COLUMN (ds DATE)`
    ChangePartitionColumn(ColumnDef),
    AddConstraint(Constraint),
    DropConstraint(Ident),
    AddPartitions {
        partitions: Vec<NewPartition>,
        if_not_exists: bool,
    },
    DropPartitions {
        partitions: Vec<PartitionSpec>,
        if_exists: bool,
        purge: bool,
    },
    RenamePartition(PartitionSpec),
    ExchangePartition {
        partition: PartitionSpec,
        source: TableName,
    },
    SetBuckets(Buckets),
    /// `INTO n BUCKETS`
    SetBucketCount(u32),
    NotClustered,
    NotSorted,
    SetSkew(Skew),
    /// `SET SKEWED LOCATION ((1, 2) = '...')`
    SetSkewedLocations(Vec<(Vec<Expr>, Text)>),
    NotSkewed,
    NotStoredAsDirectories,
    /// `UPDATE STATISTICS [FOR COLUMN c] SET (...)`
    UpdateStatistics {
        column: Option<Ident>,
        figures: Vec<Property>,
    },
    /// `TOUCH PARTITION (...)` sets the statement's `partition`. These are the clauses after that one.
    Touch(Vec<PartitionSpec>),
    /// Each of these two takes its partition as `TOUCH` does.
    Archive,
    Unarchive,
    Concatenate,
    Compact(super::Compact),
    /// `ALTER VIEW v AS ...`
    SetQuery(Box<Query>),
}

impl AlterAction {
    /// Whether the `PARTITION` clause is written after the action.
    pub(crate) fn precedes_partition(&self) -> bool {
        matches!(self, Self::Touch(_) | Self::Archive | Self::Unarchive)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ColumnPosition {
    First,
    After(Ident),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewPartition {
    pub spec: PartitionSpec,
    pub location: Option<Text>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Principal {
    pub kind: PrincipalKind,
    pub name: Ident,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PrincipalKind {
    User,
    Group,
    Role,
}
