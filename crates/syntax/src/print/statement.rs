//! Statements, other than those that define a table.

use std::fmt::{self, Display, Formatter};

use super::expr::above;
use super::query::with;
use super::{flag, joined, optional, optional_list, optional_string, optional_tuple, spaced, tuple};
use crate::Quoted;
use crate::ast::{
    AlterDatabase, Analyze, CreateDatabase, CreateView, Describe, DescribeDetail, Destination, Insert, InsertBranch,
    Load, Msck, MsckAction, PartitionColumn, PartitionSpec, QueryBody, Show, Statement, ViewColumn,
};
use crate::precedence::Precedence;

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let guard = |if_exists: &bool| flag(*if_exists, " IF EXISTS");
        match self {
            Self::Query(query) => query.fmt(f),
            Self::Insert(insert) => insert.fmt(f),
            Self::Change(change) => change.fmt(f),
            Self::Transactions(command) => command.fmt(f),
            Self::Access(access) => access.fmt(f),
            Self::Load(load) => load.fmt(f),
            Self::Export(export) => {
                write!(f, "EXPORT TABLE {}{} TO {}", export.table, spaced(&export.partition), export.path)
            }
            Self::Import(import) => {
                write!(
                    f,
                    "IMPORT{}{}",
                    flag(import.external, " EXTERNAL"),
                    optional(" TABLE ", import.table.as_ref())
                )?;
                let location = optional(" LOCATION ", import.location.as_ref());
                write!(f, "{} FROM {}{location}", spaced(&import.partition), import.path)
            }
            Self::Explain { mode, statement } => write!(f, "EXPLAIN{} {statement}", spaced(mode.word())),
            Self::Use(database) => write!(f, "USE {database}"),
            Self::CreateDatabase(create) => create.fmt(f),
            Self::AlterDatabase { name, action } => write!(f, "ALTER DATABASE {name} {action}"),
            Self::DropDatabase { name, if_exists, cascade } => {
                write!(f, "DROP DATABASE{} {name}{}", guard(if_exists), flag(*cascade, " CASCADE"))
            }
            Self::CreateTable(create) => create.fmt(f),
            Self::AlterTable(alter) => alter.fmt(f),
            Self::DropTable { name, if_exists, purge } => {
                write!(f, "DROP TABLE{} {name}{}", guard(if_exists), flag(*purge, " PURGE"))
            }
            Self::Truncate { table, partition, columns, force } => {
                let columns = optional_tuple(" COLUMNS ", columns);
                write!(f, "TRUNCATE TABLE {table}{}{columns}{}", spaced(partition), flag(*force, " FORCE"))
            }
            Self::CreateView(create) => create.fmt(f),
            Self::DropView { name, if_exists } => write!(f, "DROP VIEW{} {name}", guard(if_exists)),
            Self::MaterializedView(statement) => statement.fmt(f),
            Self::Index(statement) => statement.fmt(f),
            Self::CreateFunction { temporary, name, class, resources } => {
                let used: Vec<_> = resources.iter().map(|it| format!("{} {}", it.kind.keyword(), it.uri)).collect();
                let using = optional_list(" USING ", &used);
                write!(f, "CREATE{} FUNCTION {name} AS {class}{using}", flag(*temporary, " TEMPORARY"))
            }
            Self::DropFunction { temporary, name, if_exists } => {
                write!(f, "DROP{} FUNCTION{} {name}", flag(*temporary, " TEMPORARY"), guard(if_exists))
            }
            Self::CreateMacro(create) => {
                write!(f, "CREATE TEMPORARY MACRO {}{} {}", create.name, tuple(&create.parameters), create.body)
            }
            Self::DropMacro { name, if_exists } => write!(f, "DROP TEMPORARY MACRO{} {name}", guard(if_exists)),
            Self::Msck(msck) => msck.fmt(f),
            Self::Analyze(analyze) => analyze.fmt(f),
            Self::Show(show) => write!(f, "SHOW {show}"),
            Self::Describe(describe) => write!(f, "DESCRIBE {describe}"),
        }
    }
}

impl Display for Insert {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        with(&self.with).fmt(f)?;
        if let Some(source) = &self.from {
            write!(f, "FROM {source} ")?;
        }
        joined(&self.branches, " ").fmt(f)
    }
}

impl Display for InsertBranch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "INSERT {} ", self.destination)?;
        match &self.query.body {
            QueryBody::Select(select) if !self.lateral_views.is_empty() => {
                select.write(f, &self.lateral_views)?;
                self.query.write_arrangement(f)
            }
            _ => self.query.fmt(f),
        }
    }
}

impl Display for Destination {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(table) => {
                let verb = if table.overwrite { "OVERWRITE" } else { "INTO" };
                write!(f, "{verb} TABLE {}{}", table.name, spaced(&table.partition))?;
                write!(f, "{}{}", flag(table.if_not_exists, " IF NOT EXISTS"), optional_tuple(" ", &table.columns))
            }
            Self::Directory(directory) => {
                write!(f, "OVERWRITE{} DIRECTORY {}", flag(directory.local, " LOCAL"), directory.path)?;
                write!(
                    f,
                    "{}{}",
                    spaced(&directory.row_format),
                    optional(" STORED AS ", directory.file_format.as_ref())
                )
            }
        }
    }
}

impl Display for PartitionSpec {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "PARTITION {}", tuple(&self.columns))
    }
}

impl Display for PartitionColumn {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "{} {} {}", self.name, self.op, above(Precedence::Comparison, value)),
            None => self.name.fmt(f),
        }
    }
}

impl Display for Load {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "LOAD DATA{} INPATH {}", flag(self.local, " LOCAL"), self.path)?;
        write!(f, "{} INTO TABLE {}{}", flag(self.overwrite, " OVERWRITE"), self.table, spaced(&self.partition))?;
        self.format.iter().try_for_each(|(input, serde)| write!(f, " INPUTFORMAT {input} SERDE {serde}"))
    }
}

impl Display for CreateDatabase {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "CREATE DATABASE{} {}", flag(self.if_not_exists, " IF NOT EXISTS"), self.name)?;
        optional_string(" COMMENT ", &self.comment).fmt(f)?;
        optional(" LOCATION ", self.location.as_ref()).fmt(f)?;
        optional(" MANAGEDLOCATION ", self.managed_location.as_ref()).fmt(f)?;
        optional_tuple(" WITH DBPROPERTIES ", &self.properties).fmt(f)
    }
}

impl Display for AlterDatabase {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetProperties(properties) => write!(f, "SET DBPROPERTIES {}", tuple(properties)),
            Self::SetOwner(owner) => write!(f, "SET OWNER {owner}"),
            Self::SetLocation(location) => write!(f, "SET LOCATION {location}"),
            Self::SetManagedLocation(location) => write!(f, "SET MANAGEDLOCATION {location}"),
        }
    }
}

impl Display for CreateView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "CREATE{} VIEW{}", flag(self.or_replace, " OR REPLACE"), flag(self.if_not_exists, " IF NOT EXISTS"))?;
        write!(f, " {}{}", self.name, optional_tuple(" ", &self.columns))?;
        optional_string(" COMMENT ", &self.comment).fmt(f)?;
        optional_tuple(" PARTITIONED ON ", &self.partitioned_on).fmt(f)?;
        write!(f, "{} AS {}", optional_tuple(" TBLPROPERTIES ", &self.properties), self.query)
    }
}

impl Display for ViewColumn {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, optional_string(" COMMENT ", &self.comment))
    }
}

impl Display for Msck {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let action = match self.action {
            MsckAction::Add => "ADD",
            MsckAction::Drop => "DROP",
            MsckAction::Sync => "SYNC",
        };
        let filter = spaced(self.partition.iter().map(|spec| tuple(&spec.columns)));
        write!(f, "MSCK{} TABLE {} {action} PARTITIONS{filter}", flag(self.repair, " REPAIR"), self.table)
    }
}

impl Display for Analyze {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "ANALYZE TABLE {}{} COMPUTE STATISTICS", self.table, spaced(&self.partition))?;
        let columns = self.columns.as_deref().map(|columns| optional_list(" ", columns));
        write!(f, "{}{}", optional(" FOR COLUMNS", columns), flag(self.no_scan, " NOSCAN"))
    }
}

/// What follows `SHOW`.
impl Display for Show {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let like = |pattern| optional_string(" LIKE ", pattern);
        let within = |database| optional(" IN ", Option::as_ref(database));
        match self {
            Self::Databases { pattern } => write!(f, "DATABASES{}", like(pattern)),
            Self::Tables { database, pattern, extended, table_type } => {
                let filter = optional_string(" WHERE table_type = ", table_type);
                write!(f, "{}TABLES{}{filter}{}", flag(*extended, "EXTENDED "), within(database), like(pattern))
            }
            Self::Views { database, pattern } => write!(f, "VIEWS{}{}", within(database), like(pattern)),
            Self::Columns { table, pattern, sorted } => {
                write!(f, "{}COLUMNS IN {table}{}", flag(*sorted, "SORTED "), like(pattern))
            }
            Self::Partitions { table, partition, filter, order_by, limit } => {
                write!(f, "PARTITIONS {table}{}{}", spaced(partition), optional(" WHERE ", filter.as_ref()))?;
                write!(f, "{}{}", optional_list(" ORDER BY ", order_by), optional(" LIMIT ", *limit))
            }
            Self::Functions { pattern } => write!(f, "FUNCTIONS{}", like(pattern)),
            Self::CreateDatabase(name) => write!(f, "CREATE DATABASE {name}"),
            Self::CreateTable(name) => write!(f, "CREATE TABLE {name}"),
            Self::TableProperties { table, key: None } => write!(f, "TBLPROPERTIES {table}"),
            Self::TableProperties { table, key: Some(key) } => write!(f, "TBLPROPERTIES {table} ({})", Quoted(key)),
            Self::TableExtended { database, pattern, partition } => {
                write!(f, "TABLE EXTENDED{} LIKE {}{}", within(database), Quoted(pattern), spaced(partition))
            }
            Self::Conf(key) => write!(f, "CONF {key}"),
        }
    }
}

/// What follows `DESCRIBE`.
impl Display for Describe {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Database { name, extended } => write!(f, "DATABASE{} {name}", flag(*extended, " EXTENDED")),
            Self::Function { name, extended } => write!(f, "FUNCTION{} {name}", flag(*extended, " EXTENDED")),
            Self::Table { name, partition, column, detail } => {
                let detail = match detail {
                    DescribeDetail::Plain => "",
                    DescribeDetail::Extended => "EXTENDED ",
                    DescribeDetail::Formatted => "FORMATTED ",
                };
                write!(f, "{detail}{name}{}{}{}", spaced(partition), flag(!column.is_empty(), " "), joined(column, "."))
            }
        }
    }
}
