//! What a statement's scans listed, so that its overwrites cannot destroy rows that were committed since.

use std::collections::BTreeMap;

use datafusion::logical_expr::TableScan;
use skep_analyzer::HiveTable;
use skep_config::Settings;
use skep_error::Result;
use skep_metastore::TableName;
use skep_warehouse::{DataFile, Transaction};

use crate::materialized::Build;
use crate::pruning::prune;

#[derive(Default)]
pub(crate) struct Reads {
    /// Each location with all its files, before any bucket is pruned.
    pub listings: Vec<(String, Vec<DataFile>)>,
    /// The scans of tables, with the filters that choose their partitions.
    pub scans: Vec<TableScan>,
    /// The values of the partitions that were read, and maybe of others, as the catalog spells them.
    pub partitions: BTreeMap<TableName, Vec<Vec<String>>>,
    /// Present if the statement fills a materialized view, which keeps a record of what was read.
    pub build: Option<Build>,
}

impl Reads {
    /// Declares those of the partitions that a scan asks for, whether or not they existed when it listed its files.
    pub fn declare_partitions(
        &self,
        table: &TableName,
        partitions: &[Vec<String>],
        transaction: &mut Transaction,
        settings: &Settings,
    ) {
        self.build.iter().for_each(|build| build.drop_partitions_but(partitions, transaction));
        for scan in &self.scans {
            let source = scan.source.downcast_ref::<HiveTable>();
            let Some(source) = source.filter(|source| source.table.name == *table) else { continue };
            let asked_for = match prune(&mut scan.clone(), source, partitions.to_vec(), settings) {
                Ok(survivors) => survivors.into_iter().map(|survivor| survivor.values).collect(),
                // A filter may fail on values that the table did not have, which must not fail the write.
                Err(_) => partitions.to_vec(),
            };
            asked_for.into_iter().for_each(|values| transaction.read_partition(table.clone(), values));
        }
    }

    pub fn declare_listings(self, transaction: &mut Transaction) -> Result<()> {
        self.listings.into_iter().for_each(|(location, files)| transaction.read(location, files));
        self.build.map_or(Ok(()), |build| build.declare(transaction))
    }
}
