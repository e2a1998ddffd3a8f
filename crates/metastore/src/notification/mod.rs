//! The events of the notification log: what happened, and to which object.

mod message;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Database, Function, Parameters, Partition, StorageDescriptor, Table};

#[derive(Debug, Clone)]
pub struct Notification {
    /// Ids have no gaps, and are in the order of commits.
    pub id: i64,
    /// In seconds.
    pub time: i64,
    /// As the event left it, or as it was before it was dropped.
    pub subject: Arc<Subject>,
    pub(crate) action: Action,
    /// The storage of the action's partitions, without their locations.
    pub(crate) layouts: Arc<[StorageDescriptor]>,
    /// Whether the alteration is `TRUNCATE`'s.
    pub(crate) truncates: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Subject {
    Database(Box<Database>),
    Function(Box<Function>),
    Table(Box<Table>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Action {
    Create,
    Alter { before: Subject },
    Drop,
    AddPartitions(Vec<LoggedPartition>),
    AlterPartition { before: LoggedPartition, after: LoggedPartition },
    DropPartitions(Vec<Vec<String>>),
    Insert { partition: Option<LoggedPartition>, replaces: bool, files: Vec<String> },
}

/// A partition, with a number in the place of the layout that it shares with others. A tuple is the shortest JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LoggedPartition(Vec<String>, Option<String>, usize, Parameters, i64, i64);

/// Rows that a statement has written to a table, or to one partition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Insertion {
    /// None for a table that has no partitions.
    pub values: Vec<String>,
    pub replaces: bool,
    /// The locations of the new files.
    pub files: Vec<String>,
}

/// The ids that the log holds. Those before `first` have been pruned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LogExtent {
    pub first: i64,
    /// 0 before the first event.
    pub last: i64,
    /// The last that a broker has confirmed. Later ones are never pruned.
    pub published: Option<i64>,
}

impl Notification {
    /// Hive's name for it.
    pub fn event_type(&self) -> &'static str {
        match (&self.action, &*self.subject) {
            (Action::Create, Subject::Database(_)) => "CREATE_DATABASE",
            (Action::Create, Subject::Function(_)) => "CREATE_FUNCTION",
            (Action::Create, Subject::Table(_)) => "CREATE_TABLE",
            (Action::Alter { .. }, Subject::Database(_)) => "ALTER_DATABASE",
            (Action::Alter { .. }, _) => "ALTER_TABLE",
            (Action::Drop, Subject::Database(_)) => "DROP_DATABASE",
            (Action::Drop, Subject::Function(_)) => "DROP_FUNCTION",
            (Action::Drop, Subject::Table(_)) => "DROP_TABLE",
            (Action::AddPartitions(_), _) => "ADD_PARTITION",
            (Action::AlterPartition { .. }, _) => "ALTER_PARTITION",
            (Action::DropPartitions(_), _) => "DROP_PARTITION",
            (Action::Insert { .. }, _) => "INSERT",
        }
    }

    pub fn database(&self) -> &str {
        match &*self.subject {
            Subject::Database(database) => &database.name,
            Subject::Function(function) => &function.database,
            Subject::Table(table) => &table.name.database,
        }
    }

    pub fn table(&self) -> Option<&Table> {
        match &*self.subject {
            Subject::Table(table) => Some(table),
            Subject::Database(_) | Subject::Function(_) => None,
        }
    }

    /// Whether it is about the partitions or rows of a table, and not about a whole object.
    pub fn is_within_table(&self) -> bool {
        !matches!(self.action, Action::Create | Action::Alter { .. } | Action::Drop)
    }
}

impl From<&Database> for Subject {
    fn from(database: &Database) -> Self {
        Self::Database(database.clone().into())
    }
}

impl From<&Function> for Subject {
    fn from(function: &Function) -> Self {
        Self::Function(function.clone().into())
    }
}

impl From<&Table> for Subject {
    fn from(table: &Table) -> Self {
        Self::Table(table.clone().into())
    }
}

impl LoggedPartition {
    pub fn of(partition: &Partition, layouts: &mut Vec<StorageDescriptor>) -> Self {
        let Partition { values, storage, parameters, create_time, last_access_time } = partition;
        let layout = layouts.iter().position(|known| known.same_layout(storage)).unwrap_or_else(|| {
            layouts.push(StorageDescriptor { location: None, ..storage.clone() });
            layouts.len() - 1
        });
        Self(values.clone(), storage.location.clone(), layout, parameters.clone(), *create_time, *last_access_time)
    }

    fn values(&self) -> &[String] {
        &self.0
    }

    fn whole(&self, layouts: &[StorageDescriptor]) -> Partition {
        let Self(values, location, layout, parameters, create_time, last_access_time) = self.clone();
        let storage = StorageDescriptor { location, ..layouts.get(layout).cloned().unwrap_or_default() };
        Partition { values, storage, parameters, create_time, last_access_time }
    }
}
