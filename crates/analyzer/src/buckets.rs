//! Which bucket a row belongs in, and the plan that writes a bucketed table.
//!
//! The bucket is an ordinary column, computed from the row. Nothing derives it from where the row is processed.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use skep_config::keys;
use skep_error::Result;
use skep_functions::{CallContext, Registry, Typed, ordering_key};
use skep_metastore::{StorageDescriptor, Table};
use skep_plan::Reduce;
use skep_types::HiveType;

use crate::planner::Planner;
use crate::{TableDestination, build};

/// The function for `bucketing_version` 2, which also shares rows among reducers.
pub(crate) const MURMUR_HASH: &str = "murmur_hash";
/// The function for `bucketing_version` 1, and for everything in Hive 2.
pub(crate) const JAVA_HASH: &str = "hash";

/// How the files of a table or partition are divided.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bucketing {
    /// The positions of the keys among the table's columns.
    pub columns: Vec<usize>,
    pub count: u32,
    /// The name of the function.
    pub hash: &'static str,
}

impl Bucketing {
    /// `storage` is the table's own, or that of one of its partitions.
    pub fn of(table: &Table, storage: &StorageDescriptor) -> Option<Self> {
        let count = u32::try_from(storage.num_buckets).ok().filter(|count| *count > 0)?;
        // A key whose type has been changed no longer hashes as it did.
        let key = |name: &String| {
            position(storage, name)
                .filter(|&at| table.storage.columns.get(at).is_some_and(|now| now.ty == storage.columns[at].ty))
        };
        let columns: Vec<_> = storage.bucket_columns.iter().map(key).collect::<Option<_>>()?;
        (!columns.is_empty()).then(|| Self { columns, count, hash: Self::hash_of(table) })
    }

    pub(crate) fn hash_of(table: &Table) -> &'static str {
        if table.parameters.get("bucketing_version").is_some_and(|version| version == "2") {
            MURMUR_HASH
        } else {
            JAVA_HASH
        }
    }

    /// The bucket of a row with these keys.
    pub fn bucket(&self, keys: Vec<Typed>, functions: &Registry, context: &CallContext) -> Result<Typed> {
        bucket_number(self.hash, keys, self.count.cast_signed(), functions, context)
    }
}

pub(crate) fn bucket_number(
    hash: &str,
    keys: Vec<Typed>,
    count: i32,
    functions: &Registry,
    context: &CallContext,
) -> Result<Typed> {
    let code = functions.call(hash, keys, context)?;
    let unsigned = functions.call("&", vec![code, Typed::int(i32::MAX)], context)?;
    functions.call("%", vec![unsigned, Typed::int(count)], context)
}

fn position(storage: &StorageDescriptor, name: &str) -> Option<usize> {
    storage.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
}

impl Planner<'_> {
    /// Adds each row's bucket to rows that fit the destination, and brings the rows of each file together, in order.
    pub(crate) fn in_buckets(
        &mut self,
        rows: LogicalPlan,
        bucketing: &Bucketing,
        destination: &TableDestination,
    ) -> Result<LogicalPlan> {
        let storage = &destination.table.storage;
        let columns = build::columns(&rows);
        let value = |at: usize| Typed::new(columns[at].clone(), storage.columns[at].ty.clone());
        let hashed = bucketing.columns.iter().copied().map(value).collect();
        let bucket = bucketing.bucket(hashed, self.context.functions, &self.context.call)?;
        let (expr, bucket) = self.name_value("_bucket_number", bucket);

        let declared =
            storage.sort_columns.iter().filter_map(|key| Some((position(storage, &key.column)?, key.ascending)));
        let mut sorted: Vec<_> = declared.collect();
        if sorted.is_empty() && self.context.settings.flag(keys::OPTIMIZE_CLUSTERED_SORT) {
            sorted.extend(bucketing.columns.iter().map(|&at| (at, true)));
        }
        // Here NULL is the lowest value, whatever it is in queries.
        let order =
            sorted.into_iter().map(|(at, ascending)| Ok(ordering_key(value(at))?.expr.sort(ascending, ascending)));
        let order = order.collect::<Result<_>>()?;

        let mut keys = vec![bucket.expr];
        for (column, key) in columns[storage.columns.len()..].iter().zip(destination.dynamic_keys()) {
            keys.push(self.partition_identity(Typed::new(column.clone(), key.ty.clone()))?.expr);
        }
        Ok(Reduce { input: Arc::new(build::extend(rows, vec![expr])?), keys, order }.into_plan())
    }

    /// A value that is equal for the rows of one partition. NULL and '' are both in the default partition.
    pub(crate) fn partition_identity(&self, key: Typed) -> Result<Typed> {
        if !key.ty.is_text() {
            return ordering_key(key);
        }
        let default = Typed::string(self.context.settings.text(keys::EXEC_DEFAULT_PARTITION_NAME));
        let text = self.cast(key, &HiveType::String)?;
        let is_named = self.call("<>", vec![text.clone(), Typed::string("")])?;
        self.call("when", vec![is_named, text, default])
    }
}
