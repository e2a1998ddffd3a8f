//! The calls of one commit, as they are kept in its record.
//!
//! What the server may refuse comes before any file is touched, and what makes new files count comes after they have
//! arrived. Each edit first looks at what the server has, so a script can be run again after stopping anywhere.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::connection::Answer;
use super::edits::Editor;
use super::statistics::Measured;
use super::{Remote, Setback};
use crate::{Constraint, Database, FieldSchema, Function, Partition, PartitionWrite, Table, TableName};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub(super) before: Vec<Edit>,
    pub(super) after: Vec<Edit>,
    /// The transaction that has written, and commits when the edits are made.
    pub(super) transaction: Option<i64>,
    /// These come last. One that is refused is left out, since no statistics are worth a failed write.
    pub(super) statistics: Vec<Measured>,
    /// Whether its first edit leaves something without its files until all the rest is done.
    pub(super) must_finish: bool,
}

/// A pair is what was read, and what it is to become.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Edit {
    CreateDatabase(Database),
    AlterDatabase(Box<[Database; 2]>),
    DropDatabase(Database),
    CreateFunction(Function),
    DropFunction(Function),
    CreateTable(Box<Table>),
    AlterTable(Box<[Table; 2]>),
    DropTable(Identity),
    AddConstraints(TableName, Vec<Constraint>),
    DropConstraints(TableName, Vec<Constraint>),
    PutPartitions {
        table: Identity,
        puts: Vec<Put>,
    },
    /// Each has its values, and the time of its creation.
    DropPartitions {
        table: Identity,
        partitions: Vec<(Vec<String>, i64)>,
    },
    /// Says where the transaction is about to put files.
    Announce {
        table: Identity,
        writes: Vec<PartitionWrite>,
    },
    SeedWriteId {
        table: TableName,
        write_id: i64,
    },
    Compacting {
        compaction: i64,
        highest_write_id: i64,
    },
    Compacted(i64),
    Cleaned(i64),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub name: TableName,
    /// 0 for a table that the script creates.
    pub id: i64,
    pub keys: Vec<FieldSchema>,
}

impl Identity {
    pub fn of(table: &Table) -> Self {
        Self { name: table.name.clone(), id: table.id, keys: table.partition_keys.clone() }
    }
}

/// A partition that is added, altered, or made from one of another name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Put {
    pub old: Option<Partition>,
    pub new: Partition,
}

impl Script {
    pub fn transaction(&self) -> Option<i64> {
        self.transaction
    }

    /// Whether a refusal after the first edit must leave the commit to be finished later, and not given up.
    pub fn must_finish(&self) -> bool {
        self.must_finish
    }

    /// Makes the edits that precede the files. `is_repeat` if some may have been made. With a failure comes the
    /// number of those that have been.
    pub async fn run_before(&self, remote: &Remote, is_repeat: bool) -> Result<(), (Setback, usize)> {
        let editor = self.editor(remote, is_repeat);
        for (made, edit) in self.before.iter().enumerate() {
            editor.make(edit).await.map_err(|setback| (setback, made))?;
        }
        Ok(())
    }

    /// Makes the edits that follow the files, and commits the transaction.
    pub async fn run_after(&self, remote: &Remote, is_repeat: bool) -> Answer<()> {
        let editor = self.editor(remote, is_repeat);
        for edit in &self.after {
            match editor.make(edit).await {
                // It is as if that had been dropped just after this commit.
                Err(Setback::Overtaken(_)) => {}
                outcome => outcome?,
            }
        }
        if let Some(transaction) = self.transaction {
            remote.commit_writes(transaction, is_repeat).await?;
        }
        // Figures that waited for a repeat may be older than those that someone has stored since.
        for of_table in self.statistics.chunk_by(|a, b| a.table == b.table).filter(|_| !is_repeat) {
            for batch in of_table.chunks(remote.batch) {
                let _ = remote.set_statistics(batch).await;
            }
        }
        Ok(())
    }

    fn editor<'a>(&'a self, remote: &'a Remote, is_repeat: bool) -> Editor<'a> {
        let mut measured: HashMap<_, Vec<_>> = HashMap::new();
        for Measured { table, partition, columns } in &self.statistics {
            let names = columns.iter().map(|column| column.column.clone());
            measured.entry((table.clone(), partition.clone())).or_default().extend(names);
        }
        Editor { remote, is_repeat, transaction: self.transaction.unwrap_or(0), measured }
    }
}
