//! What the clients of the metastore service ask for. They write files themselves, and their objects are kept as given.

use skep_metastore::Table;

use crate::transaction::Operation;
use crate::{Transaction, Warehouse};

pub(crate) enum ClientOperation {
    /// Marks the transaction as a client's.
    Begin,
    Expect(Box<Table>),
    CreateDirectories(Vec<String>),
    Forget(Vec<Table>),
    DropStatistics {
        table: Box<Table>,
        values: Vec<String>,
        column: Option<String>,
    },
    Commit(i64),
}

impl Warehouse {
    /// Clients' locks do not stop it, since as in Hive a client takes them to keep others out while it makes its changes.
    pub fn begin_for_client(&self) -> Transaction {
        let mut transaction = self.begin();
        transaction.push_for_client(ClientOperation::Begin);
        transaction
    }
}

impl Transaction {
    /// Makes the commit fail if the table is no longer this one.
    pub fn expect(&mut self, table: Table) {
        self.push_for_client(ClientOperation::Expect(table.into()));
    }

    pub fn create_directories(&mut self, locations: Vec<String>) {
        self.push_for_client(ClientOperation::CreateDirectories(locations));
    }

    /// Drops tables, and leaves their files.
    pub fn forget_tables(&mut self, tables: Vec<Table>) {
        self.push_for_client(ClientOperation::Forget(tables));
    }

    /// Those of one column or of all, in the partition that has `values` or else in the table itself.
    pub fn drop_statistics(&mut self, table: Table, values: Vec<String>, column: Option<String>) {
        self.push_for_client(ClientOperation::DropStatistics { table: table.into(), values, column });
    }

    /// Makes the files of a client's transaction count. The commit fails if it is aborted, or has lost to another.
    pub fn commit_for_client(&mut self, transaction: i64) {
        self.push_for_client(ClientOperation::Commit(transaction));
    }

    fn push_for_client(&mut self, operation: ClientOperation) {
        self.operations.push(Operation::Client(operation));
    }
}
