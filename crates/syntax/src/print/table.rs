//! `CREATE TABLE`, `ALTER TABLE` and the clauses that they share.

use std::fmt::{self, Display, Formatter};

use super::{flag, list, optional, optional_string, optional_tuple, spaced, tuple};
use crate::Quoted;
use crate::ast::{
    AlterAction, AlterTable, Buckets, ColumnDef, ColumnPosition, Constraint, ConstraintKind, CreateTable, FileFormat,
    NewPartition, Principal, PrincipalKind, RowFormat, Skew, SortColumn, StoredBy,
};

impl Display for CreateTable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "CREATE{}{}", flag(self.temporary, " TEMPORARY"), flag(self.transactional, " TRANSACTIONAL"))?;
        write!(f, "{}{} TABLE", flag(self.external, " EXTERNAL"), flag(self.managed, " MANAGED"))?;
        write!(f, "{} {}", flag(self.if_not_exists, " IF NOT EXISTS"), self.name)?;
        optional(" LIKE ", self.like.as_ref()).fmt(f)?;
        if let Some(file) = &self.like_file {
            write!(f, " LIKE FILE {} {}", file.format, file.path)?;
        }
        let define = |column| constrained(column, &self.constraints).to_string();
        let constraints = self.table_constraints().map(Constraint::to_string);
        optional_tuple(" ", &Vec::from_iter(self.columns.iter().map(define).chain(constraints))).fmt(f)?;
        optional_string(" COMMENT ", &self.comment).fmt(f)?;
        optional_tuple(" PARTITIONED BY ", &Vec::from_iter(self.partitioned_by.iter().map(define))).fmt(f)?;
        optional_tuple(" PARTITIONED BY ", &self.partitioned_by_names).fmt(f)?;
        write!(f, "{}{}{}", spaced(&self.buckets), spaced(&self.skew), spaced(&self.row_format))?;
        write!(f, "{}{}", spaced(&self.stored_by), optional(" STORED AS ", self.file_format.as_ref()))?;
        optional(" LOCATION ", self.location.as_ref()).fmt(f)?;
        optional_tuple(" TBLPROPERTIES ", &self.properties).fmt(f)?;
        optional(" AS ", self.query.as_ref()).fmt(f)
    }
}

/// A column with those of the constraints that were written on it.
fn constrained(column: &ColumnDef, constraints: &[Constraint]) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "{} {}", column.name, column.ty)?;
        for constraint in constraints.iter().filter(|constraint| constraint.is_written_on(column)) {
            f.write_str(" ")?;
            constraint.write(f, true)?;
        }
        optional_string(" COMMENT ", &column.comment).fmt(f)
    })
}

impl Display for ColumnDef {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        constrained(self, &[]).fmt(f)
    }
}

impl Display for Constraint {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, false)
    }
}

impl Constraint {
    fn write(&self, f: &mut Formatter<'_>, is_on_column: bool) -> fmt::Result {
        if let Some(name) = &self.name {
            write!(f, "CONSTRAINT {name} ")?;
        }
        let own_columns = optional_tuple(" ", if is_on_column { &[] } else { self.columns.as_slice() });
        match &self.kind {
            ConstraintKind::PrimaryKey => write!(f, "PRIMARY KEY{own_columns}")?,
            ConstraintKind::Unique => write!(f, "UNIQUE{own_columns}")?,
            ConstraintKind::NotNull => f.write_str("NOT NULL")?,
            ConstraintKind::Default(value) => write!(f, "DEFAULT {value}")?,
            ConstraintKind::Check(condition) => write!(f, "CHECK ({condition})")?,
            ConstraintKind::ForeignKey { table, columns } => {
                if !is_on_column {
                    write!(f, "FOREIGN KEY{own_columns} ")?;
                }
                write!(f, "REFERENCES {table} {}", tuple(columns))?;
            }
        }
        self.options().try_for_each(|option| write!(f, " {option}"))
    }
}

impl Display for Buckets {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let sorted_by = optional_tuple(" SORTED BY ", &self.sorted_by);
        write!(f, "CLUSTERED BY {}{sorted_by} INTO {} BUCKETS", tuple(&self.columns), self.count)
    }
}

impl Display for SortColumn {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, flag(self.descending, " DESC"))
    }
}

impl Display for Skew {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let values = self.values.iter().map(|key| {
            fmt::from_fn(move |f| if let [value] = key.as_slice() { value.fmt(f) } else { tuple(key).fmt(f) })
        });
        let directories = flag(self.stored_as_directories, " STORED AS DIRECTORIES");
        write!(f, "SKEWED BY {} ON ({}){directories}", tuple(&self.columns), list(values))
    }
}

impl Display for RowFormat {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Serde { class, properties } => {
                write!(f, "ROW FORMAT SERDE {class}{}", optional_tuple(" WITH SERDEPROPERTIES ", properties))
            }
            Self::Delimited(delimiters) => {
                f.write_str("ROW FORMAT DELIMITED")?;
                optional(" FIELDS TERMINATED BY ", delimiters.fields.as_ref()).fmt(f)?;
                optional(" ESCAPED BY ", delimiters.escape.as_ref()).fmt(f)?;
                optional(" COLLECTION ITEMS TERMINATED BY ", delimiters.collection_items.as_ref()).fmt(f)?;
                optional(" MAP KEYS TERMINATED BY ", delimiters.map_keys.as_ref()).fmt(f)?;
                optional(" LINES TERMINATED BY ", delimiters.lines.as_ref()).fmt(f)?;
                optional(" NULL DEFINED AS ", delimiters.null.as_ref()).fmt(f)
            }
        }
    }
}

impl Display for StoredBy {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "STORED BY {}{}", self.class, optional_tuple(" WITH SERDEPROPERTIES ", &self.properties))
    }
}

impl Display for FileFormat {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => name.fmt(f),
            Self::Classes { input, output, serde } => {
                write!(f, "INPUTFORMAT {input} OUTPUTFORMAT {output}{}", optional(" SERDE ", serde.as_ref()))
            }
        }
    }
}

impl Display for AlterTable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "ALTER {} {}", if self.view { "VIEW" } else { "TABLE" }, self.name)?;
        match &self.action {
            AlterAction::Touch(others) => {
                f.write_str(" TOUCH")?;
                self.partition.iter().chain(others).try_for_each(|partition| write!(f, " {partition}"))
            }
            action if action.precedes_partition() => write!(f, " {action}{}", spaced(&self.partition)),
            action => write!(f, "{} {action}", spaced(&self.partition)),
        }
    }
}

impl Display for AlterAction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let cascades = |cascade: &bool| flag(*cascade, " CASCADE");
        match self {
            Self::Rename(name) => write!(f, "RENAME TO {name}"),
            Self::SetProperties(properties) => write!(f, "SET TBLPROPERTIES {}", tuple(properties)),
            Self::UnsetProperties { keys, if_exists } => {
                write!(f, "UNSET TBLPROPERTIES{} ({})", flag(*if_exists, " IF EXISTS"), strings(keys))
            }
            Self::SetSerde { class, properties } => {
                write!(f, "SET SERDE {class}{}", optional_tuple(" WITH SERDEPROPERTIES ", properties))
            }
            Self::SetSerdeProperties(properties) => write!(f, "SET SERDEPROPERTIES {}", tuple(properties)),
            Self::UnsetSerdeProperties(keys) => write!(f, "UNSET SERDEPROPERTIES ({})", strings(keys)),
            Self::SetFileFormat(format) => write!(f, "SET FILEFORMAT {format}"),
            Self::SetLocation(location) => write!(f, "SET LOCATION {location}"),
            Self::SetOwner(owner) => write!(f, "SET OWNER {owner}"),
            Self::AddColumns { columns, cascade } => write!(f, "ADD COLUMNS {}{}", tuple(columns), cascades(cascade)),
            Self::ReplaceColumns { columns, cascade } => {
                write!(f, "REPLACE COLUMNS {}{}", tuple(columns), cascades(cascade))
            }
            Self::ChangeColumn { old_name, column, constraints, position, cascade } => {
                let column = constrained(column, constraints);
                write!(f, "CHANGE COLUMN {old_name} {column}{}{}", spaced(position), cascades(cascade))
            }
            Self::ChangePartitionColumn(column) => write!(f, "PARTITION COLUMN ({column})"),
            Self::AddConstraint(constraint) => write!(f, "ADD {constraint}"),
            Self::DropConstraint(name) => write!(f, "DROP CONSTRAINT {name}"),
            Self::AddPartitions { partitions, if_not_exists } => {
                write!(f, "ADD{}{}", flag(*if_not_exists, " IF NOT EXISTS"), spaced(partitions))
            }
            Self::DropPartitions { partitions, if_exists, purge } => {
                write!(f, "DROP{} {}{}", flag(*if_exists, " IF EXISTS"), list(partitions), flag(*purge, " PURGE"))
            }
            Self::RenamePartition(partition) => write!(f, "RENAME TO {partition}"),
            Self::ExchangePartition { partition, source } => write!(f, "EXCHANGE {partition} WITH TABLE {source}"),
            Self::SetBuckets(buckets) => buckets.fmt(f),
            Self::SetBucketCount(count) => write!(f, "INTO {count} BUCKETS"),
            Self::NotClustered => f.write_str("NOT CLUSTERED"),
            Self::NotSorted => f.write_str("NOT SORTED"),
            Self::SetSkew(skew) => skew.fmt(f),
            Self::SetSkewedLocations(locations) => {
                let entries = locations.iter().map(|(key, location)| format!("{} = {location}", tuple(key)));
                write!(f, "SET SKEWED LOCATION ({})", list(entries))
            }
            Self::UpdateColumns { cascade } => write!(f, "UPDATE COLUMNS{}", cascades(cascade)),
            Self::NotSkewed => f.write_str("NOT SKEWED"),
            Self::NotStoredAsDirectories => f.write_str("NOT STORED AS DIRECTORIES"),
            Self::Concatenate => f.write_str("CONCATENATE"),
            Self::Compact(compact) => compact.fmt(f),
            Self::UpdateStatistics { column: None, figures } => write!(f, "UPDATE STATISTICS SET {}", tuple(figures)),
            Self::UpdateStatistics { column: Some(column), figures } => {
                write!(f, "UPDATE STATISTICS FOR COLUMN {column} SET {}", tuple(figures))
            }
            Self::Touch(_) => f.write_str("TOUCH"),
            Self::Archive => f.write_str("ARCHIVE"),
            Self::Unarchive => f.write_str("UNARCHIVE"),
            Self::SetQuery(query) => write!(f, "AS {query}"),
        }
    }
}

fn strings(values: &[String]) -> impl Display {
    list(values.iter().map(|value| Quoted(value)))
}

impl Display for ColumnPosition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::First => f.write_str("FIRST"),
            Self::After(column) => write!(f, "AFTER {column}"),
        }
    }
}

impl Display for NewPartition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.spec, optional(" LOCATION ", self.location.as_ref()))
    }
}

impl Display for Principal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

impl Display for PrincipalKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::User => "USER",
            Self::Group => "GROUP",
            Self::Role => "ROLE",
        })
    }
}
