//! The tables that clients have lately asked for. Nearly every call starts from one.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_error::Result;
use skep_metastore::{Metastore, Table, TableName};

const CAPACITY: usize = 1024;

/// It is never stale: each use asks the catalog whether any process has changed it, which is one query in place of six.
#[derive(Default)]
pub(crate) struct TableCache(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    generation: i64,
    known: HashMap<TableName, Arc<Table>>,
}

impl TableCache {
    pub(super) async fn table(&self, catalog: &Metastore, name: &TableName) -> Result<Option<Arc<Table>>> {
        let generation = catalog.generation().await?;
        if let Some(table) = self.known(generation, name) {
            return Ok(Some(table));
        }
        let Some(table) = catalog.table(name).await?.map(Arc::new) else { return Ok(None) };
        let mut tables = self.0.lock();
        if tables.generation != generation || tables.known.len() >= CAPACITY {
            *tables = Tables { generation, known: HashMap::new() };
        }
        tables.known.insert(name.clone(), table.clone());
        Ok(Some(table))
    }

    fn known(&self, generation: i64, name: &TableName) -> Option<Arc<Table>> {
        let tables = self.0.lock();
        tables.known.get(name).filter(|_| tables.generation == generation).cloned()
    }
}
