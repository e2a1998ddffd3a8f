//! Each call, as `Type = "name" (arguments) -> result [exceptions]`. Arguments and exceptions are in the order of their ids.
//!
//! A call on a table starts with its database and its name. From Hive 3 on, a client writes a database that is an
//! argument as `@catalog#database`.

use std::collections::BTreeMap;

use super::*;
use crate::EncodedList;

macro_rules! calls {
    ($($call:ident = $name:literal ($($argument:ty),*) -> $returned:ty [$($fault:ident)*];)*) => {$(
        pub struct $call;

        impl Call for $call {
            const NAME: &str = $name;
            const THROWS: &[Fault] = &[$(Fault::$fault),*];
            type Arguments = ($($argument,)*);
            type Returned = $returned;
        }
    )*};
}

type Context = Option<EnvironmentContext>;
/// How many to give at most. A negative number is no limit.
type Limit = Option<i16>;
type Names = Vec<String>;
/// A list of [`Partition`] that may be very long.
type Partitions = EncodedList;

/// What Hive's client sends as it closes. It reads no reply.
pub const SHUTDOWN: &str = "shutdown";

// The connection.
calls! {
    SetUgi = "set_ugi" (String, Names) -> Names [Meta];
    GetVersion = "getVersion" () -> String [];
    GetStatus = "getStatus" () -> i32 [];
    GetMetaConf = "getMetaConf" (String) -> String [Meta];
    SetMetaConf = "setMetaConf" (String, String) -> () [Meta];
    GetConfigValue = "get_config_value" (String, Option<String>) -> String [ConfigValSecurity];
    GetMetastoreDbUuid = "get_metastore_db_uuid" () -> String [Meta];
    FlushCache = "flushCache" () -> () [];
    GetDelegationToken = "get_delegation_token" (String, String) -> String [Meta];
    GetActiveResourcePlan = "get_active_resource_plan" (Empty) -> Empty [Meta];
    ScheduledQueryPoll = "scheduled_query_poll" (Empty) -> Empty [Meta];
    GetCatalogs = "get_catalogs" () -> Wrapped<Names> [Meta];
    GetCatalog = "get_catalog" (Wrapped<String>) -> Wrapped<Catalog> [NoSuchObject Meta];
}

// Databases.
calls! {
    GetAllDatabases = "get_all_databases" () -> Names [Meta];
    GetDatabases = "get_databases" (Option<String>) -> Names [Meta];
    GetDatabase = "get_database" (String) -> Database [NoSuchObject Meta];
    GetDatabaseReq = "get_database_req" (GetDatabaseRequest) -> Database [NoSuchObject Meta];
    CreateDatabase = "create_database" (Database) -> () [AlreadyExists InvalidObject Meta];
    CreateDatabaseReq = "create_database_req" (Database) -> () [AlreadyExists InvalidObject Meta];
    AlterDatabase = "alter_database" (String, Database) -> () [Meta NoSuchObject];
    AlterDatabaseReq = "alter_database_req" (AlterDatabaseRequest) -> () [Meta NoSuchObject];
    DropDatabase = "drop_database" (String, bool, bool) -> () [NoSuchObject InvalidOperation Meta];
    DropDatabaseReq = "drop_database_req" (DropDatabaseRequest) -> () [NoSuchObject InvalidOperation Meta];
}

// Tables. Hive 4.0.1 lacks the first two.
calls! {
    GetTable = "get_table" (String, String) -> Table [Meta NoSuchObject];
    GetTableObjectsByName = "get_table_objects_by_name" (String, Names) -> Vec<Table> [];
    GetTableReq = "get_table_req" (GetTableRequest) -> Wrapped<Table> [Meta NoSuchObject];
    GetTableObjectsByNameReq = "get_table_objects_by_name_req" (GetTablesRequest) -> Wrapped<Vec<Table>>
        [Meta InvalidOperation UnknownDB];
    GetAllTables = "get_all_tables" (String) -> Names [Meta];
    GetTables = "get_tables" (String, Option<String>) -> Names [Meta];
    GetTablesByType = "get_tables_by_type" (String, Option<String>, String) -> Names [Meta];
    GetTableMeta = "get_table_meta" (String, String, Names) -> Vec<TableMeta> [Meta];
    GetTableNamesByFilter = "get_table_names_by_filter" (String, String, Limit) -> Names
        [Meta InvalidOperation UnknownDB];
    GetMaterializedViewsForRewriting = "get_materialized_views_for_rewriting" (String) -> Names [Meta];
    GetAllMaterializedViewObjectsForRewriting = "get_all_materialized_view_objects_for_rewriting" () -> Vec<Table>
        [Meta];
    GetIndexes = "get_indexes" (String, String, Limit) -> Vec<Empty> [NoSuchObject Meta];
    GetFields = "get_fields" (String, String) -> Vec<FieldSchema> [Meta UnknownTable UnknownDB];
    GetFieldsWithContext = "get_fields_with_environment_context" (String, String, Context) -> Vec<FieldSchema>
        [Meta UnknownTable UnknownDB];
    GetFieldsReq = "get_fields_req" (FieldsRequest) -> Wrapped<Vec<FieldSchema>> [Meta UnknownTable UnknownDB];
    GetSchema = "get_schema" (String, String) -> Vec<FieldSchema> [Meta UnknownTable UnknownDB];
    GetSchemaWithContext = "get_schema_with_environment_context" (String, String, Context) -> Vec<FieldSchema>
        [Meta UnknownTable UnknownDB];
    GetSchemaReq = "get_schema_req" (FieldsRequest) -> Wrapped<Vec<FieldSchema>> [Meta UnknownTable UnknownDB];
    CreateTable = "create_table" (Table) -> () [AlreadyExists InvalidObject Meta NoSuchObject];
    CreateTableWithContext = "create_table_with_environment_context" (Table, Context) -> ()
        [AlreadyExists InvalidObject Meta NoSuchObject];
    CreateTableWithConstraints = "create_table_with_constraints"
        (Table, Vec<PrimaryKey>, Vec<ForeignKey>, Vec<UniqueConstraint>, Vec<ColumnConstraint>,
         Vec<ExpressionConstraint>, Vec<ExpressionConstraint>) -> ()
        [AlreadyExists InvalidObject Meta NoSuchObject];
    CreateTableReq = "create_table_req" (CreateTableRequest) -> () [AlreadyExists InvalidObject Meta NoSuchObject];
    TranslateTableDryrun = "translate_table_dryrun" (CreateTableRequest) -> Table
        [AlreadyExists InvalidObject Meta NoSuchObject];
    AlterTable = "alter_table" (String, String, Table) -> () [InvalidOperation Meta];
    AlterTableWithContext = "alter_table_with_environment_context" (String, String, Table, Context) -> ()
        [InvalidOperation Meta];
    AlterTableWithCascade = "alter_table_with_cascade" (String, String, Table, bool) -> () [InvalidOperation Meta];
    AlterTableReq = "alter_table_req" (AlterTableRequest) -> Empty [InvalidOperation Meta];
    DropTable = "drop_table" (String, String, bool) -> () [NoSuchObject Meta];
    DropTableWithContext = "drop_table_with_environment_context" (String, String, bool, Context) -> ()
        [NoSuchObject Meta];
    DropTableReq = "drop_table_req" (DropTableRequest) -> () [NoSuchObject Meta];
    TruncateTable = "truncate_table" (String, String, Option<Names>) -> () [Meta];
    TruncateTableReq = "truncate_table_req" (TruncateTableRequest) -> Empty [Meta];
}

// Reading partitions.
calls! {
    GetPartition = "get_partition" (String, String, Names) -> Partition [Meta NoSuchObject];
    GetPartitionWithAuth = "get_partition_with_auth" (String, String, Names, String, Names) -> Partition
        [Meta NoSuchObject];
    GetPartitionByName = "get_partition_by_name" (String, String, String) -> Partition [Meta NoSuchObject];
    GetPartitionReq = "get_partition_req" (GetPartitionRequest) -> Wrapped<Partition> [Meta NoSuchObject];
    GetPartitions = "get_partitions" (String, String, Limit) -> Partitions [NoSuchObject Meta];
    GetPartitionsWithAuth = "get_partitions_with_auth" (String, String, Limit, String, Names) -> Partitions
        [NoSuchObject Meta];
    GetPartitionsReq = "get_partitions_req" (PartitionsRequest) -> Wrapped<Partitions> [NoSuchObject Meta];
    GetPartitionsPspec = "get_partitions_pspec" (String, String, Option<i32>) -> Vec<PartitionSpec> [NoSuchObject Meta];
    GetPartitionsPs = "get_partitions_ps" (String, String, Names, Limit) -> Partitions [Meta NoSuchObject];
    GetPartitionsPsWithAuth = "get_partitions_ps_with_auth"
        (String, String, Names, Limit, String, Names) -> Partitions [NoSuchObject Meta];
    GetPartitionsPsWithAuthReq = "get_partitions_ps_with_auth_req" (PartialSpecRequest) -> Wrapped<Partitions>
        [Meta NoSuchObject];
    GetPartitionsByNames = "get_partitions_by_names" (String, String, Names) -> Partitions
        [Meta NoSuchObject InvalidObject];
    GetPartitionsByNamesReq = "get_partitions_by_names_req" (PartitionsByNamesRequest) -> Wrapped<Partitions>
        [Meta NoSuchObject InvalidObject];
    GetPartitionsByFilter = "get_partitions_by_filter" (String, String, String, Limit) -> Partitions
        [Meta NoSuchObject];
    GetPartitionsByFilterReq = "get_partitions_by_filter_req" (PartitionsByFilterRequest) -> Partitions
        [Meta NoSuchObject];
    GetPartSpecsByFilter = "get_part_specs_by_filter" (String, String, String, Option<i32>) -> Vec<PartitionSpec>
        [Meta NoSuchObject];
    GetNumPartitionsByFilter = "get_num_partitions_by_filter" (String, String, String) -> i32 [Meta NoSuchObject];
    GetPartitionsByExpr = "get_partitions_by_expr" (PartitionsByExprRequest) -> PartitionsByExprResult
        [Meta NoSuchObject];
    GetPartitionsSpecByExpr = "get_partitions_spec_by_expr" (PartitionsByExprRequest) -> PartitionSpecsByExprResult
        [Meta NoSuchObject];
    GetPartitionsWithSpecs = "get_partitions_with_specs" (PartitionSpecsRequest) -> Wrapped<Vec<PartitionSpec>> [Meta];
    GetPartitionNames = "get_partition_names" (String, String, Limit) -> Names [NoSuchObject Meta];
    FetchPartitionNamesReq = "fetch_partition_names_req" (PartitionsRequest) -> Names [NoSuchObject Meta];
    GetPartitionNamesPs = "get_partition_names_ps" (String, String, Names, Limit) -> Names [Meta NoSuchObject];
    GetPartitionNamesPsReq = "get_partition_names_ps_req" (PartialSpecRequest) -> Wrapped<Names> [Meta NoSuchObject];
    GetPartitionNamesReq = "get_partition_names_req" (PartitionsByExprRequest) -> Names [Meta NoSuchObject];
    GetPartitionValues = "get_partition_values" (PartitionValuesRequest) -> Wrapped<Vec<Wrapped<Names>>>
        [Meta NoSuchObject];
    PartitionNameToVals = "partition_name_to_vals" (String) -> Names [Meta];
    PartitionNameToSpec = "partition_name_to_spec" (String) -> Parameters [Meta];
    PartitionNameHasValidCharacters = "partition_name_has_valid_characters" (Names, bool) -> bool [Meta];
}

// Changing partitions.
calls! {
    AddPartition = "add_partition" (Partition) -> Partition [InvalidObject AlreadyExists Meta];
    AddPartitionWithContext = "add_partition_with_environment_context" (Partition, Context) -> Partition
        [InvalidObject AlreadyExists Meta];
    AddPartitions = "add_partitions" (Vec<Partition>) -> i32 [InvalidObject AlreadyExists Meta];
    AddPartitionsPspec = "add_partitions_pspec" (Vec<PartitionSpec>) -> i32 [InvalidObject AlreadyExists Meta];
    AddPartitionsReq = "add_partitions_req" (AddPartitionsRequest) -> Wrapped<Vec<Partition>>
        [InvalidObject AlreadyExists Meta];
    AppendPartition = "append_partition" (String, String, Names) -> Partition [InvalidObject AlreadyExists Meta];
    AppendPartitionWithContext = "append_partition_with_environment_context"
        (String, String, Names, Context) -> Partition [InvalidObject AlreadyExists Meta];
    AppendPartitionByName = "append_partition_by_name" (String, String, String) -> Partition
        [InvalidObject AlreadyExists Meta];
    AppendPartitionByNameWithContext = "append_partition_by_name_with_environment_context"
        (String, String, String, Context) -> Partition [InvalidObject AlreadyExists Meta];
    AppendPartitionReq = "append_partition_req" (AppendPartitionRequest) -> Partition
        [InvalidObject AlreadyExists Meta];
    AlterPartition = "alter_partition" (String, String, Partition) -> () [InvalidOperation Meta];
    AlterPartitionWithContext = "alter_partition_with_environment_context" (String, String, Partition, Context) -> ()
        [InvalidOperation Meta];
    AlterPartitions = "alter_partitions" (String, String, Vec<Partition>) -> () [InvalidOperation Meta];
    AlterPartitionsWithContext = "alter_partitions_with_environment_context"
        (String, String, Vec<Partition>, Context) -> () [InvalidOperation Meta];
    AlterPartitionsReq = "alter_partitions_req" (AlterPartitionsRequest) -> Empty [InvalidOperation Meta];
    RenamePartition = "rename_partition" (String, String, Names, Partition) -> () [InvalidOperation Meta];
    RenamePartitionReq = "rename_partition_req" (RenamePartitionRequest) -> Empty [InvalidOperation Meta];
    ExchangePartition = "exchange_partition" (Parameters, String, String, String, String) -> Partition
        [Meta NoSuchObject InvalidObject InvalidInput];
    ExchangePartitions = "exchange_partitions" (Parameters, String, String, String, String) -> Vec<Partition>
        [Meta NoSuchObject InvalidObject InvalidInput];
    DropPartition = "drop_partition" (String, String, Names, bool) -> bool [NoSuchObject Meta];
    DropPartitionWithContext = "drop_partition_with_environment_context" (String, String, Names, bool, Context) -> bool
        [NoSuchObject Meta];
    DropPartitionByName = "drop_partition_by_name" (String, String, String, bool) -> bool [NoSuchObject Meta];
    DropPartitionByNameWithContext = "drop_partition_by_name_with_environment_context"
        (String, String, String, bool, Context) -> bool [NoSuchObject Meta];
    DropPartitionReq = "drop_partition_req" (DropPartitionRequest) -> bool [NoSuchObject Meta];
    DropPartitionsReq = "drop_partitions_req" (DropPartitionsRequest) -> Wrapped<Vec<Partition>> [NoSuchObject Meta];
}

// Statistics.
calls! {
    GetTableColumnStatistics = "get_table_column_statistics" (String, String, String) -> ColumnStatistics
        [NoSuchObject Meta InvalidInput InvalidObject];
    GetPartitionColumnStatistics = "get_partition_column_statistics"
        (String, String, String, String) -> ColumnStatistics [NoSuchObject Meta InvalidInput InvalidObject];
    GetTableStatisticsReq = "get_table_statistics_req" (TableStatisticsRequest) -> Wrapped<Vec<ColumnStatisticsObject>>
        [NoSuchObject Meta];
    GetPartitionsStatisticsReq = "get_partitions_statistics_req"
        (PartitionStatisticsRequest) -> Wrapped<BTreeMap<String, Vec<ColumnStatisticsObject>>> [NoSuchObject Meta];
    GetAggrStatsFor = "get_aggr_stats_for" (PartitionStatisticsRequest) -> AggregateStatistics [NoSuchObject Meta];
    UpdateTableColumnStatistics = "update_table_column_statistics" (ColumnStatistics) -> bool
        [NoSuchObject InvalidObject Meta InvalidInput];
    UpdatePartitionColumnStatistics = "update_partition_column_statistics" (ColumnStatistics) -> bool
        [NoSuchObject InvalidObject Meta InvalidInput];
    UpdateTableColumnStatisticsReq = "update_table_column_statistics_req" (SetStatisticsRequest) -> Wrapped<bool>
        [NoSuchObject InvalidObject Meta InvalidInput];
    UpdatePartitionColumnStatisticsReq = "update_partition_column_statistics_req"
        (SetStatisticsRequest) -> Wrapped<bool> [NoSuchObject InvalidObject Meta InvalidInput];
    SetAggrStatsFor = "set_aggr_stats_for" (SetStatisticsRequest) -> bool
        [NoSuchObject InvalidObject Meta InvalidInput];
    DeleteTableColumnStatistics = "delete_table_column_statistics"
        (String, String, Option<String>, Option<String>) -> bool [NoSuchObject Meta InvalidObject InvalidInput];
    DeletePartitionColumnStatistics = "delete_partition_column_statistics"
        (String, String, String, Option<String>, Option<String>) -> bool
        [NoSuchObject Meta InvalidObject InvalidInput];
    UpdateTransactionStatistics = "update_transaction_statistics" (ChangedRows) -> () [Meta];
}

// Functions.
calls! {
    GetAllFunctions = "get_all_functions" () -> Wrapped<Vec<Function>> [Meta];
    GetFunctions = "get_functions" (String, Option<String>) -> Names [Meta];
    GetFunction = "get_function" (String, String) -> Function [Meta NoSuchObject];
    CreateFunction = "create_function" (Function) -> () [AlreadyExists InvalidObject Meta NoSuchObject];
    AlterFunction = "alter_function" (String, String, Function) -> () [InvalidOperation Meta];
    DropFunction = "drop_function" (String, String) -> () [NoSuchObject Meta];
}

// Constraints.
calls! {
    GetAllTableConstraints = "get_all_table_constraints" (KeysRequest) -> Wrapped<Constraints> [Meta NoSuchObject];
    GetPrimaryKeys = "get_primary_keys" (KeysRequest) -> Wrapped<Vec<PrimaryKey>> [Meta NoSuchObject];
    GetForeignKeys = "get_foreign_keys" (ForeignKeysRequest) -> Wrapped<Vec<ForeignKey>> [Meta NoSuchObject];
    GetUniqueConstraints = "get_unique_constraints" (ConstraintsRequest) -> Wrapped<Vec<UniqueConstraint>>
        [Meta NoSuchObject];
    GetNotNullConstraints = "get_not_null_constraints" (ConstraintsRequest) -> Wrapped<Vec<ColumnConstraint>>
        [Meta NoSuchObject];
    GetDefaultConstraints = "get_default_constraints" (ConstraintsRequest) -> Wrapped<Vec<ExpressionConstraint>>
        [Meta NoSuchObject];
    GetCheckConstraints = "get_check_constraints" (ConstraintsRequest) -> Wrapped<Vec<ExpressionConstraint>>
        [Meta NoSuchObject];
    AddPrimaryKey = "add_primary_key" (Wrapped<Vec<PrimaryKey>>) -> () [NoSuchObject Meta];
    AddForeignKey = "add_foreign_key" (Wrapped<Vec<ForeignKey>>) -> () [NoSuchObject Meta];
    AddUniqueConstraint = "add_unique_constraint" (Wrapped<Vec<UniqueConstraint>>) -> () [NoSuchObject Meta];
    AddNotNullConstraint = "add_not_null_constraint" (Wrapped<Vec<ColumnConstraint>>) -> () [NoSuchObject Meta];
    AddDefaultConstraint = "add_default_constraint" (Wrapped<Vec<ExpressionConstraint>>) -> () [NoSuchObject Meta];
    AddCheckConstraint = "add_check_constraint" (Wrapped<Vec<ExpressionConstraint>>) -> () [NoSuchObject Meta];
    DropConstraint = "drop_constraint" (DropConstraintRequest) -> () [NoSuchObject Meta];
}

// Transactions.
calls! {
    OpenTxns = "open_txns" (OpenTransactionsRequest) -> Wrapped<Vec<i64>> [];
    CommitTxn = "commit_txn" (CommitRequest) -> () [NoSuchTxn TxnAborted];
    AbortTxn = "abort_txn" (Wrapped<i64>) -> () [NoSuchTxn];
    AbortTxns = "abort_txns" (Wrapped<Vec<i64>>) -> () [NoSuchTxn];
    Heartbeat = "heartbeat" (HeartbeatRequest) -> () [NoSuchLock NoSuchTxn TxnAborted];
    HeartbeatTxnRange = "heartbeat_txn_range" (HeartbeatRangeRequest) -> HeartbeatRangeResponse [];
    GetOpenTxns = "get_open_txns" () -> OpenTransactions [];
    GetOpenTxnsReq = "get_open_txns_req" (Wrapped<Vec<TransactionType>>) -> OpenTransactions [];
    GetOpenTxnsInfo = "get_open_txns_info" () -> OpenTransactionsInfo [];
    AllocateTableWriteIds = "allocate_table_write_ids" (AllocateWriteIdsRequest) -> Wrapped<Vec<TransactionWriteId>>
        [NoSuchTxn TxnAborted Meta];
    GetValidWriteIds = "get_valid_write_ids" (ValidWriteIdsRequest) -> Wrapped<Vec<ValidWriteIds>> [NoSuchTxn Meta];
    GetMaxAllocatedTableWriteId = "get_max_allocated_table_write_id" (WriteIdRequest) -> Wrapped<i64> [Meta];
    SeedWriteId = "seed_write_id" (WriteIdRequest) -> () [Meta];
    AddWriteIdsToMinHistory = "add_write_ids_to_min_history" (i64, BTreeMap<String, i64>) -> () [Meta];
    AddDynamicPartitions = "add_dynamic_partitions" (DynamicPartitions) -> () [NoSuchTxn TxnAborted];
    GetLatestTxnidInConflict = "get_latest_txnid_in_conflict" (i64) -> i64 [Meta];
    AddWriteNotificationLog = "add_write_notification_log" (Empty) -> Empty [];
    AddWriteNotificationLogInBatch = "add_write_notification_log_in_batch" (Empty) -> Empty [];
}

// Locks and compactions.
calls! {
    Lock = "lock" (LockRequest) -> LockResponse [NoSuchTxn TxnAborted];
    CheckLock = "check_lock" (Wrapped<i64>) -> LockResponse [NoSuchTxn TxnAborted NoSuchLock];
    Unlock = "unlock" (Wrapped<i64>) -> () [NoSuchLock TxnOpen];
    ShowLocks = "show_locks" (ShowLocksRequest) -> Wrapped<Vec<LockInfo>> [];
    Compact = "compact" (CompactionRequest) -> () [];
    Compact2 = "compact2" (CompactionRequest) -> CompactionResponse [];
    ShowCompact = "show_compact" (ShowCompactionsRequest) -> Wrapped<Vec<CompactionInfo>> [];
    FindNextCompact2 = "find_next_compact2" (FindCompactionRequest) -> Wrapped<Option<CompactionWork>> [Meta];
    UpdateCompactorState = "update_compactor_state" (CompactionWork, i64) -> () [];
    MarkCompacted = "mark_compacted" (CompactionWork) -> () [Meta];
    MarkCleaned = "mark_cleaned" (CompactionWork) -> () [Meta];
    MarkFailed = "mark_failed" (CompactionWork) -> () [Meta];
    MarkRefused = "mark_refused" (CompactionWork) -> () [Meta];
    AbortCompactions = "abort_Compactions" (AbortCompactionsRequest) -> Empty [];
}

// Notifications.
calls! {
    GetNextNotification = "get_next_notification" (NotificationRequest) -> Wrapped<Vec<NotificationEvent>> [];
    GetCurrentNotificationEventId = "get_current_notificationEventId" () -> Wrapped<i64> [];
    GetNotificationEventsCount = "get_notification_events_count" (NotificationCountRequest) -> Wrapped<i64> [];
    FireListenerEvent = "fire_listener_event" (FireEventRequest) -> Wrapped<Vec<i64>> [];
}
