//! Leads changed rows back to their partition, which the catalog may have as `p=01` where a writer would say `p=1`.

use datafusion::common::ScalarValue;
use itertools::Itertools;
use skep_config::Settings;
use skep_error::{Error, Result};
use skep_functions::from_engine;
use skep_metastore::{Table, Version, partition_name};

use crate::pruning::key_column;

/// Spells each of the `written` partitions like the one with equal values that was `read`, if there is one.
pub(crate) fn respell(
    written: &mut [Vec<String>],
    read: &[Vec<String>],
    table: &Table,
    version: Version,
    settings: &Settings,
) -> Result<()> {
    let spellings = typed(read, table, settings)?.into_iter().zip(read).into_group_map();
    for (key, values) in typed(written, table, settings)?.into_iter().zip(written) {
        match spellings.get(&key).map_or(&[][..], Vec::as_slice) {
            [only] => values.clone_from(only),
            // A row's id is unique only within its partition, so a guess could delete another row.
            several @ [_, _, ..] if version.deletes => {
                let names = several.iter().map(|values| partition_name(&table.partition_keys, values)).sorted();
                let names = names.format(" and ");
                return Err(Error::execution(format!("The partitions {names} of {} have equal values", table.name))
                    .with_hint(
                        "move their rows into one, or rename one: hive.typecheck.on.insert=false lets you name it",
                    ));
            }
            _ => {}
        }
    }
    Ok(())
}

fn typed(partitions: &[Vec<String>], table: &Table, settings: &Settings) -> Result<Vec<Vec<ScalarValue>>> {
    let keys = table.partition_keys.iter().enumerate();
    let columns: Vec<_> = keys.map(|(at, key)| key_column(partitions, at, &key.ty, settings)).try_collect()?;
    let row = |row| columns.iter().map(|column| ScalarValue::try_from_array(column, row)).try_collect();
    (0..partitions.len()).map(row).try_collect().map_err(from_engine)
}
