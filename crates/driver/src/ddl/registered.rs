//! The parts of DDL that the metastore service shares, whose clients send objects in the place of statements.

use skep_analyzer::PartitionOrder;
use skep_error::Result;
use skep_metastore::Table;

use super::{partition_rules, partitions};
use crate::{Session, acid, schema_file};

impl Session {
    /// Makes the settings' rules for new partitions hold in the warehouse's commits.
    pub fn apply_partition_rules(&mut self) -> Result<()> {
        let rules = partition_rules(self.settings())?;
        self.warehouse_mut().set_partition_rules(rules);
        Ok(())
    }

    /// Refuses a change that the table's partitions do not allow.
    pub async fn check_alteration(&self, old: &Table, new: &Table) -> Result<()> {
        partitions::check_key_types(old, new, self).await?;
        acid::check_conversion(old, new, self).await
    }

    /// With the columns that its schema gives it now, if it has a schema of its own.
    pub fn with_present_columns(&self, mut table: Table) -> Result<Table> {
        if skep_analyzer::has_own_schema(&table) {
            schema_file::follow(&mut table, self.storage())?;
        }
        Ok(table)
    }

    pub fn sort_partitions(
        &self,
        table: &Table,
        values: Vec<Vec<String>>,
        order: &[PartitionOrder],
    ) -> Result<Vec<Vec<String>>> {
        partitions::sorted(table, values, order, self.settings())
    }
}
