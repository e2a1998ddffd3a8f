//! Long lists of partitions. What they share is encoded once and copied, which Thrift allows by taking fields in any order.

use std::collections::BTreeMap;

use skep_thrift::{EncodedList, Field, Type, Value};

use super::objects::seconds;
use super::{catalog, write_storage};
use crate::{PartitionList, TableName};

/// Enough for most partitions' location, values and parameters. Growing a list of megabytes would copy it.
const USUAL_OWN_BYTES: usize = 512;

/// The same list as [`write_partition`](super::write_partition) makes of each.
pub fn write_partition_list(table: &TableName, list: &PartitionList) -> EncodedList {
    let shared = |storage| {
        let mut bytes = Vec::new();
        table.database.write_field(2, &mut bytes);
        table.name.write_field(3, &mut bytes);
        catalog().write_field(9, &mut bytes);
        write_storage(storage).write_field(6, &mut bytes);
        // The descriptor is left open for its location.
        bytes.pop();
        bytes
    };
    let shared: BTreeMap<_, _> = list.descriptors.iter().map(|(number, storage)| (number, shared(storage))).collect();
    let room = list.partitions.iter().map(|partition| shared[&partition.descriptor].len() + USUAL_OWN_BYTES).sum();
    let mut bytes = Vec::with_capacity(room);
    for partition in &list.partitions {
        bytes.extend_from_slice(&shared[&partition.descriptor]);
        partition.location.write_field(2, &mut bytes);
        bytes.push(Type::STOP.0);
        partition.values.write_field(1, &mut bytes);
        seconds(partition.create_time).write_field(4, &mut bytes);
        seconds(partition.last_access_time).write_field(5, &mut bytes);
        partition.parameters.write_field(7, &mut bytes);
        bytes.push(Type::STOP.0);
    }
    EncodedList { item: skep_thrift::metastore::Partition::TYPE, count: list.partitions.len(), bytes }
}
