//! What a statement about the catalog asks for, with every name resolved and every clause checked.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use skep_metastore::{Database, FieldSchema, Function, Parameters, Table, TableKind};
use skep_syntax::ast::{BinaryOp, DescribeDetail};

use super::{Macro, NamePattern, StatisticsUpdate, StorageEdit};

/// One value for each partition key, in key order. `None` stands for any value.
pub type PartialValues = Vec<Option<String>>;

/// A statement that runs no query. Each `Arc<Table>` is the table as it was when the statement was analyzed.
///
/// Locations are still as they were written. A new table or database without one gets Hive's default.
#[derive(Debug, Clone)]
pub enum Command {
    /// `IF EXISTS` or `IF NOT EXISTS` left nothing to do.
    Nothing,
    Use(String),
    CreateDatabase {
        database: Database,
        if_not_exists: bool,
    },
    AlterDatabase(Database),
    DropDatabase {
        name: String,
        cascade: bool,
    },
    /// Creates a table or a view.
    CreateTable {
        table: Box<Table>,
        if_not_exists: bool,
    },
    /// With `cascade`, every partition takes the new columns.
    AlterTable {
        old: Arc<Table>,
        new: Box<Table>,
        cascade: bool,
    },
    DropTable {
        table: Arc<Table>,
        purge: bool,
    },
    /// `partition` is empty for a table that has none.
    Concatenate {
        table: Arc<Table>,
        partition: Vec<String>,
    },
    /// Moves the partitions that have these leading values into one archive, or out of it.
    Archive {
        table: Arc<Table>,
        partitions: PartialValues,
        packs: bool,
    },
    Truncate {
        table: Arc<Table>,
        partitions: Option<PartialValues>,
    },
    /// Each partition is its values and its location.
    AddPartitions {
        table: Arc<Table>,
        partitions: Vec<(Vec<String>, Option<String>)>,
        if_not_exists: bool,
    },
    /// With no `edit`, only the partitions' time of change is renewed.
    AlterPartitions {
        table: Arc<Table>,
        partitions: Vec<PartialValues>,
        edit: Option<StorageEdit>,
    },
    RenamePartition {
        table: Arc<Table>,
        from: Vec<String>,
        to: Vec<String>,
    },
    /// With `must_exist`, each filter has to match a partition.
    DropPartitions {
        table: Arc<Table>,
        filters: Vec<PartitionFilter>,
        must_exist: bool,
        purge: bool,
    },
    /// Moves the partitions that have these leading values from `source` to `table`.
    ExchangePartitions {
        table: Arc<Table>,
        source: Arc<Table>,
        partitions: PartialValues,
    },
    /// A temporary function lasts for the session, whatever its database.
    CreateFunction {
        function: Function,
        temporary: bool,
    },
    DropFunction {
        function: Function,
        temporary: bool,
    },
    CreateMacro {
        name: String,
        definition: Arc<Macro>,
    },
    DropMacro(String),
    UpdateStatistics(StatisticsUpdate),
    Index(super::IndexCommand),
    Repair(Repair),
    Load(Load),
    /// With no values, every partition is exported.
    Export {
        table: Arc<Table>,
        partitions: PartialValues,
        target: String,
    },
    Import(Import),
    Inspect(Inspection),
    Acid(crate::AcidCommand),
    Access(crate::AccessCommand),
}

/// `MSCK`: compares the partitions in the catalog with the directories.
#[derive(Debug, Clone)]
pub struct Repair {
    pub table: Arc<Table>,
    pub filter: PartitionFilter,
    /// Adds the directories that the catalog lacks.
    pub add: bool,
    /// Drops the partitions whose directory is gone.
    pub drop: bool,
}

/// `LOAD DATA`
#[derive(Debug, Clone)]
pub struct Load {
    pub table: Arc<Table>,
    /// The values of the leading keys. The files hold those of any others.
    pub partition: Vec<String>,
    pub source: String,
    /// The input format and SerDe of the files, if the statement names them.
    pub format: Option<(String, String)>,
    pub local: bool,
    pub overwrite: bool,
}

/// `IMPORT`. The table is not known until the export is read, so `partition` pairs names with values as written.
#[derive(Debug, Clone)]
pub struct Import {
    pub source: String,
    pub database: String,
    /// Without one, the table keeps the name that it was exported under.
    pub name: Option<String>,
    pub external: bool,
    pub partition: Option<Parameters>,
    pub location: Option<String>,
}

/// `SHOW` and `DESCRIBE`, which change nothing.
#[derive(Debug, Clone)]
pub enum Inspection {
    Databases(NamePattern),
    /// `with_kinds` prints each table's kind beside its name.
    Tables {
        database: String,
        pattern: NamePattern,
        kind: Option<TableKind>,
        with_kinds: bool,
    },
    /// `SHOW TABLE EXTENDED`. The tables are not yet known, so `partition` pairs names with values as written.
    TableStatus {
        database: String,
        pattern: NamePattern,
        partition: Option<Parameters>,
    },
    MaterializedViews {
        database: String,
        pattern: NamePattern,
    },
    Indexes {
        table: Arc<Table>,
        formatted: bool,
    },
    Columns(Vec<FieldSchema>),
    Partitions {
        table: Arc<Table>,
        filter: PartitionFilter,
        order: Vec<PartitionOrder>,
        limit: Option<u64>,
    },
    Functions(NamePattern),
    /// `SHOW CONF`
    Setting(String),
    CreateDatabase(Database),
    /// `qualified` if the statement named the database.
    CreateTable {
        table: Arc<Table>,
        qualified: bool,
    },
    Properties {
        table: Arc<Table>,
        key: Option<String>,
    },
    Database {
        database: Database,
        extended: bool,
    },
    Function {
        name: String,
        extended: bool,
    },
    Table {
        table: Arc<Table>,
        partition: Option<Vec<String>>,
        detail: DescribeDetail,
    },
    /// `column` may be a field within one of the table's columns.
    Column {
        table: Arc<Table>,
        partition: Option<Vec<String>>,
        column: FieldSchema,
        detail: DescribeDetail,
    },
}

/// A condition on the values of a partition.
#[derive(Debug, Clone)]
pub enum PartitionFilter {
    /// Compares the key at this position with `value`, in the key's type. `op` is a comparison or `Like`.
    Compare {
        key: usize,
        op: BinaryOp,
        value: String,
    },
    /// With no terms, this matches every partition.
    And(Vec<PartitionFilter>),
    Or(Vec<PartitionFilter>),
    Not(Box<PartitionFilter>),
    /// Any other condition, over columns that have the names and types of the keys.
    Condition(Expr),
}

impl PartitionFilter {
    /// Matches the partitions that have the values given.
    pub fn matching(values: &[Option<String>]) -> Self {
        let equal = |(key, value): (usize, &Option<String>)| {
            Some(Self::Compare { key, op: BinaryOp::Equal, value: value.clone()? })
        };
        Self::And(values.iter().enumerate().filter_map(equal).collect())
    }
}

#[derive(Debug, Clone, Copy)]
pub struct PartitionOrder {
    /// The position of a partition key.
    pub key: usize,
    pub descending: bool,
}
