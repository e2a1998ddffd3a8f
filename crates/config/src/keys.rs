//! The settings that skep acts on, with Hive 4's defaults. Any other key can be set and read back, and changes nothing.
//!
//! A key's type says how it is read, so reading a flag as a number does not compile.

/// A setting that is `true` or `false`.
#[derive(Debug, Clone, Copy)]
pub struct Flag {
    pub name: &'static str,
    pub(crate) default: &'static str,
}

/// A setting that is a whole number.
#[derive(Debug, Clone, Copy)]
pub struct Integer {
    pub name: &'static str,
    pub(crate) default: &'static str,
}

/// A setting that is a length of time. A number without a unit has that of the default.
#[derive(Debug, Clone, Copy)]
pub struct Period {
    pub name: &'static str,
    pub(crate) default: &'static str,
}

/// A setting that is text: any text, or one of a few choices in any letter case.
#[derive(Debug, Clone, Copy)]
pub struct Text {
    pub name: &'static str,
    pub(crate) default: &'static str,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    Flag,
    Integer,
    Period,
    Text,
}

#[derive(Debug)]
pub(crate) struct Definition {
    pub name: &'static str,
    pub default: &'static str,
    pub kind: Kind,
    /// Empty when any value of the kind will do.
    pub choices: &'static [&'static str],
}

macro_rules! keys {
    ($($constant:ident: $kind:ident = $name:literal, $default:literal $(, [$($choice:literal),+])?;)*) => {
        $(
            #[doc = concat!("`", $name, "`, by default \"", $default, "\".")]
            pub const $constant: $kind = $kind { name: $name, default: $default };
        )*

        pub(crate) const ALL: &[Definition] = &[
            $(Definition { name: $name, default: $default, kind: Kind::$kind, choices: &[$($($choice),+)?] },)*
        ];
    };
}

keys! {
    ARCHIVE_ENABLED: Flag = "hive.archive.enabled", "false";
    AUDIT_LOG: Text = "skep.audit.log", "";
    AUTHENTICATION: Text = "hive.server2.authentication", "NONE";
    AUTHORIZATION_ENABLED: Flag = "hive.security.authorization.enabled", "false";
    AUTO_CONVERT_JOIN: Flag = "hive.auto.convert.join", "true";
    AUX_JARS_PATH: Text = "hive.aux.jars.path", "";
    BINARY_RECORD_MAX_LENGTH: Integer = "hive.binary.record.max.length", "1000";
    CLI_ERRORS_IGNORE: Flag = "hive.cli.errors.ignore", "false";
    CLI_PRINT_CURRENT_DB: Flag = "hive.cli.print.current.db", "false";
    CLI_PRINT_ESCAPE_CRLF: Flag = "hive.cli.print.escape.crlf", "false";
    CLI_PRINT_HEADER: Flag = "hive.cli.print.header", "false";
    CLI_PROMPT: Text = "hive.cli.prompt", "skep";
    COMPACTOR_CHECK_INTERVAL: Period = "hive.compactor.check.interval", "300s";
    COMPACTOR_DELTA_NUM_THRESHOLD: Integer = "hive.compactor.delta.num.threshold", "10";
    COMPACTOR_DELTA_PCT_THRESHOLD: Text = "hive.compactor.delta.pct.threshold", "0.1";
    COMPACTOR_INITIATOR_ON: Flag = "hive.compactor.initiator.on", "true";
    COMPAT: Text = "hive.compat", "0.12";
    COMPUTE_QUERY_USING_STATS: Flag = "hive.compute.query.using.stats", "true";
    CONCATENATE_EXTERNAL_TABLE: Flag = "hive.concatenate.external.table", "false";
    CONF_HIDDEN_LIST: Text = "hive.conf.hidden.list", "";
    CONF_RESTRICTED_LIST: Text = "hive.conf.restricted.list", "";
    CREATE_AS_ACID: Flag = "hive.create.as.acid", "false";
    CREATE_AS_INSERT_ONLY: Flag = "hive.create.as.insert.only", "false";
    CTAS_EXTERNAL_TABLES: Flag = "hive.ctas.external.tables", "true";
    DATETIME_FORMATTER: Text = "hive.datetime.formatter", "DATETIME", ["DATETIME", "SIMPLE"];
    DDL_OUTPUT_FORMAT: Text = "hive.ddl.output.format", "text";
    DECODE_PARTITION_NAME: Flag = "hive.decode.partition.name", "false";
    DATABASE_URL: Text = "skep.metastore.url", "";
    DEFAULT_FILEFORMAT: Text = "hive.default.fileformat", "TextFile", ["TextFile", "SequenceFile", "RCfile", "ORC", "parquet"];
    DEFAULT_FILEFORMAT_MANAGED: Text = "hive.default.fileformat.managed", "none", ["none", "TextFile", "SequenceFile", "RCfile", "ORC", "parquet"];
    DEFAULT_NULLS_LAST: Flag = "hive.default.nulls.last", "true";
    DEFAULT_RCFILE_SERDE: Text = "hive.default.rcfile.serde", "org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe";
    DISPLAY_PARTITION_COLS_SEPARATELY: Flag = "hive.display.partition.cols.separately", "true";
    ERROR_ON_EMPTY_PARTITION: Flag = "hive.error.on.empty.partition", "false";
    EVENT_TIME_TO_LIVE: Period = "hive.metastore.event.db.listener.timetolive", "86400s";
    EXEC_DEFAULT_PARTITION_NAME: Text = "hive.exec.default.partition.name", "__HIVE_DEFAULT_PARTITION__";
    EXEC_DROP_IGNORE_NONEXISTENT: Flag = "hive.exec.drop.ignorenonexistent", "true";
    EXEC_DYNAMIC_PARTITION: Flag = "hive.exec.dynamic.partition", "true";
    EXEC_DYNAMIC_PARTITION_MODE: Text = "hive.exec.dynamic.partition.mode", "nonstrict";
    EXEC_MAX_CREATED_FILES: Integer = "hive.exec.max.created.files", "100000";
    EXEC_MAX_DYNAMIC_PARTITIONS: Integer = "hive.exec.max.dynamic.partitions", "1000";
    EXEC_MODE_LOCAL_AUTO: Flag = "hive.exec.mode.local.auto", "true";
    EXEC_MODE_LOCAL_AUTO_MAX_BYTES: Integer = "hive.exec.mode.local.auto.inputbytes.max", "134217728";
    EXEC_PARALLEL: Flag = "hive.exec.parallel", "true";
    EXEC_PARALLEL_THREAD_NUMBER: Integer = "hive.exec.parallel.thread.number", "8";
    EXEC_SCHEMA_EVOLUTION: Flag = "hive.exec.schema.evolution", "true";
    EXEC_SCRIPT_ALLOW_PARTIAL_CONSUMPTION: Flag = "hive.exec.script.allow.partial.consumption", "false";
    EXEC_SCRIPT_WRAPPER: Text = "hive.exec.script.wrapper", "";
    EXECUTION_ENGINE: Text = "hive.execution.engine", "tez", ["mr", "tez", "spark"];
    FETCH_TASK_CONVERSION: Text = "hive.fetch.task.conversion", "more";
    FILEFORMAT_CHECK: Flag = "hive.fileformat.check", "true";
    GROUPBY_ORDERBY_POSITION_ALIAS: Flag = "hive.groupby.orderby.position.alias", "false";
    GROUPBY_POSITION_ALIAS: Flag = "hive.groupby.position.alias", "false";
    HBASE_FRAMED: Flag = "skep.hbase.framed", "false";
    HBASE_GATEWAY: Text = "skep.hbase.gateway", "";
    HBASE_TIMEOUT: Period = "skep.hbase.timeout", "120s";
    HBASE_WAL_ENABLED: Flag = "hive.hbase.wal.enabled", "true";
    HCAT_GROUP: Text = "hcat.group", "";
    HCAT_PERMISSIONS: Text = "hcat.perms", "";
    HCAT_TOPIC_PREFIX: Text = "hcat.msgbus.topic.prefix", "hcat";
    IGNORE_MAPJOIN_HINT: Flag = "hive.ignore.mapjoin.hint", "false";
    INT_TIMESTAMP_IN_SECONDS: Flag = "hive.int.timestamp.conversion.in.seconds", "false";
    JAVA_CLASSPATH: Text = "skep.java.classpath", "";
    JAVA_HOME: Text = "skep.java.home", "";
    JAVA_IDLE_TIMEOUT: Period = "skep.java.idle.timeout", "600s";
    JAVA_LOG: Text = "skep.java.log", "";
    JAVA_OPTIONS: Text = "skep.java.options", "";
    JDO_PASSWORD: Text = "javax.jdo.option.ConnectionPassword", "";
    JDO_URL: Text = "javax.jdo.option.ConnectionURL", "";
    JDO_USER: Text = "javax.jdo.option.ConnectionUserName", "";
    JOB_REDUCES: Integer = "mapreduce.job.reduces", "-1";
    KERBEROS_KEYTAB: Text = "hive.server2.authentication.kerberos.keytab", "";
    KERBEROS_NAME_RULES: Text = "hadoop.security.auth_to_local", "DEFAULT";
    KERBEROS_PRINCIPAL: Text = "hive.server2.authentication.kerberos.principal", "";
    LDAP_BASE_DN: Text = "hive.server2.authentication.ldap.baseDN", "";
    LDAP_BIND_DN: Text = "hive.server2.authentication.ldap.binddn", "";
    LDAP_BIND_PASSWORD: Text = "hive.server2.authentication.ldap.bindpw", "";
    LDAP_DOMAIN: Text = "hive.server2.authentication.ldap.Domain", "";
    LDAP_GROUP_CLASS: Text = "hive.server2.authentication.ldap.groupClassKey", "groupOfNames";
    LDAP_GROUP_DN_PATTERN: Text = "hive.server2.authentication.ldap.groupDNPattern", "";
    LDAP_GROUP_FILTER: Text = "hive.server2.authentication.ldap.groupFilter", "";
    LDAP_GROUP_MEMBERSHIP: Text = "hive.server2.authentication.ldap.groupMembershipKey", "member";
    LDAP_NAME_ATTRIBUTE: Text = "hive.server2.authentication.ldap.guidKey", "uid";
    LDAP_QUERY: Text = "hive.server2.authentication.ldap.customLDAPQuery", "";
    LDAP_START_TLS: Flag = "skep.server.ldap.starttls", "false";
    LDAP_TLS_AUTHORITY: Text = "skep.server.ldap.tls.ca", "";
    LDAP_URL: Text = "hive.server2.authentication.ldap.url", "";
    LDAP_USER_DN_PATTERN: Text = "hive.server2.authentication.ldap.userDNPattern", "";
    LDAP_USER_FILTER: Text = "hive.server2.authentication.ldap.userFilter", "";
    LDAP_USER_MEMBERSHIP: Text = "hive.server2.authentication.ldap.userMembershipKey", "";
    LOCAL_TIME_ZONE: Text = "hive.local.time.zone", "LOCAL";
    LOCK_RETRIES: Integer = "hive.lock.numretries", "100";
    LOCK_SLEEP: Period = "hive.lock.sleep.between.retries", "60s";
    LOG_EXPLAIN_OUTPUT: Flag = "hive.log.explain.output", "false";
    MASKING_ALGO: Text = "hive.masking.algo", "sha256", ["sha256", "sha512"];
    MERGE_CARDINALITY_CHECK: Flag = "hive.merge.cardinality.check", "true";
    MATERIALIZEDVIEW_FILEFORMAT: Text = "hive.materializedview.fileformat", "ORC", ["TextFile", "SequenceFile", "RCfile", "ORC", "parquet"];
    MATERIALIZEDVIEW_REBUILD_INCREMENTAL: Flag = "hive.materializedview.rebuild.incremental", "true";
    MATERIALIZEDVIEW_REWRITING: Flag = "hive.materializedview.rewriting", "true";
    MERGE_MAPFILES: Flag = "hive.merge.mapfiles", "true";
    MERGE_MAPREDFILES: Flag = "hive.merge.mapredfiles", "false";
    MERGE_SIZE_PER_TASK: Integer = "hive.merge.size.per.task", "256000000";
    MERGE_SMALLFILES_AVGSIZE: Integer = "hive.merge.smallfiles.avgsize", "16000000";
    MERGE_TEZFILES: Flag = "hive.merge.tezfiles", "false";
    METASTORE_BATCH_SIZE: Integer = "hive.metastore.batch.retrieve.max", "300";
    METASTORE_CLIENT_TIMEOUT: Period = "hive.metastore.client.socket.timeout", "600s";
    METASTORE_CONNECT_RETRIES: Integer = "hive.metastore.connect.retries", "3";
    METASTORE_CONNECT_RETRY_DELAY: Period = "hive.metastore.client.connect.retry.delay", "1s";
    METASTORE_CREATE_AS_ACID: Flag = "metastore.create.as.acid", "false";
    METASTORE_DISALLOW_INCOMPATIBLE_TYPE_CHANGES: Flag = "hive.metastore.disallow.incompatible.col.type.changes", "true";
    METASTORE_FRAMED: Flag = "hive.metastore.thrift.framed.transport.enabled", "false";
    METASTORE_KERBEROS_KEYTAB: Text = "hive.metastore.kerberos.keytab.file", "";
    METASTORE_KERBEROS_PRINCIPAL: Text = "hive.metastore.kerberos.principal", "";
    METASTORE_PARTITION_INHERIT_PROPERTIES: Text = "hive.metastore.partition.inherit.table.properties", "";
    METASTORE_PARTITION_WHITELIST: Text = "hive.metastore.partition.name.whitelist.pattern", "";
    METASTORE_PORT: Integer = "hive.metastore.port", "9083";
    METASTORE_SASL: Flag = "hive.metastore.sasl.enabled", "false";
    METASTORE_STRICT_MANAGED_TABLES: Flag = "metastore.strict.managed.tables", "false";
    METASTORE_URIS: Text = "hive.metastore.uris", "";
    METASTORE_WAREHOUSE_DIR: Text = "hive.metastore.warehouse.dir", "";
    MSCK_PATH_VALIDATION: Text = "hive.msck.path.validation", "throw", ["throw", "skip", "ignore"];
    OPTIMIZE_BUCKET_MAP_JOIN: Flag = "hive.optimize.bucketmapjoin", "false";
    OPTIMIZE_BUCKET_SORTED_MERGE: Flag = "hive.optimize.bucketmapjoin.sortedmerge", "false";
    OPTIMIZE_CLUSTERED_SORT: Flag = "hive.optimize.clustered.sort", "true";
    OPTIMIZE_DELETE_ALL: Flag = "hive.optimize.delete.all", "true";
    OPTIMIZE_INDEX_FILTER: Flag = "hive.optimize.index.filter", "true";
    ORDERBY_POSITION_ALIAS: Flag = "hive.orderby.position.alias", "true";
    PARQUET_INFER_BINARY_AS: Text = "hive.parquet.infer.binary.as", "binary", ["binary", "string"];
    QUERY_TIMEOUT: Period = "hive.query.timeout.seconds", "0s";
    RELOADABLE_AUX_JARS_PATH: Text = "hive.reloadable.aux.jars.path", "";
    REMOVE_ORDERBY_IN_SUBQUERY: Flag = "hive.remove.orderby.in.subquery", "true";
    RESULTSET_USE_UNIQUE_COLUMN_NAMES: Flag = "hive.resultset.use.unique.column.names", "true";
    S3_TIMEOUT: Period = "fs.s3a.connection.timeout", "60000ms";
    SCRIPT_OPERATOR_ENV_BLACKLIST: Text = "hive.script.operator.env.blacklist", "hive.txn.valid.txns,hive.txn.tables.valid.writeids,hive.txn.valid.writeids,hive.script.operator.env.blacklist,hive.repl.current.table.write.id";
    SCRIPT_OPERATOR_ID_ENV_VAR: Text = "hive.script.operator.id.env.var", "HIVE_SCRIPT_OPERATOR_ID";
    SCRIPT_OPERATOR_TRUNCATE_ENV: Flag = "hive.script.operator.truncate.env", "false";
    SCRIPT_RECORDREADER: Text = "hive.script.recordreader", "org.apache.hadoop.hive.ql.exec.TextRecordReader";
    SCRIPT_RECORDWRITER: Text = "hive.script.recordwriter", "org.apache.hadoop.hive.ql.exec.TextRecordWriter";
    SCRIPT_SERDE: Text = "hive.script.serde", "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
    SERVER_ALLOWED_HBASE_TABLES: Text = "skep.server.allowed.hbase.tables", "";
    SERVER_ALLOWED_HOSTS: Text = "skep.server.allowed.hosts", "";
    SEMANTIC_ANALYZER_HOOK: Text = "hive.semantic.analyzer.hook", "";
    SERVER_ALLOWED_CALLBACKS: Text = "skep.server.allowed.callbacks", "";
    SERVER_ALLOWED_LOCATIONS: Text = "skep.server.allowed.locations", "";
    SERVER_ALLOWED_SETTINGS: Text = "skep.server.allowed.settings", "";
    SERVER_ALLOW_DFS: Text = "skep.server.allow.dfs", "";
    SERVER_ALLOW_ENVIRONMENT: Text = "skep.server.allow.environment", "";
    SERVER_ALLOW_JAVA: Text = "skep.server.allow.java", "";
    SERVER_ALLOW_LOCAL_PATHS: Text = "skep.server.allow.local.paths", "";
    SERVER_ALLOW_RESOURCES: Text = "skep.server.allow.resources", "";
    SERVER_ALLOW_STATUSDIR: Text = "skep.server.allow.statusdir", "";
    SERVER_ALLOW_TRANSFORM: Text = "skep.server.allow.transform", "";
    SERVER_BIND_HOST: Text = "hive.server2.thrift.bind.host", "";
    SERVER_CLOSE_SESSION_ON_DISCONNECT: Flag = "hive.server2.close.session.on.disconnect", "true";
    SERVER_DEFAULT_FETCH_SIZE: Integer = "hive.server2.thrift.resultset.default.fetch.size", "10000";
    SERVER_GRACEFUL_STOP_TIMEOUT: Period = "hive.server2.graceful.stop.timeout", "20s";
    SERVER_HTTP_PATH: Text = "hive.server2.thrift.http.path", "cliservice";
    SERVER_HTTP_PORT: Integer = "hive.server2.thrift.http.port", "10001";
    SERVER_IDLE_OPERATION_TIMEOUT: Period = "hive.server2.idle.operation.timeout", "7200000ms";
    SERVER_IDLE_SESSION_TIMEOUT: Period = "hive.server2.idle.session.timeout", "14400000ms";
    SERVER_IN_PLACE_PROGRESS: Flag = "hive.server2.in.place.progress", "true";
    SERVER_LOGIN_TIMEOUT: Period = "hive.server2.thrift.login.timeout", "20s";
    SERVER_LONG_POLLING_TIMEOUT: Period = "hive.server2.long.polling.timeout", "5000ms";
    SERVER_MAX_FETCH_SIZE: Integer = "hive.server2.thrift.resultset.max.fetch.size", "10000";
    SERVER_MAX_MESSAGE_SIZE: Integer = "hive.server2.thrift.max.message.size", "104857600";
    SERVER_OPERATION_LOG_ENABLED: Flag = "hive.server2.logging.operation.enabled", "true";
    SERVER_OPERATION_LOG_LEVEL: Text = "hive.server2.logging.operation.level", "EXECUTION", ["NONE", "EXECUTION", "PERFORMANCE", "VERBOSE"];
    SERVER_PASSWORD_FILE: Text = "skep.server.password.file", "";
    SERVER_PORT: Integer = "hive.server2.thrift.port", "10000";
    SERVER_SASL_QOP: Text = "hive.server2.thrift.sasl.qop", "auth", ["auth", "auth-int", "auth-conf"];
    SERVER_SESSIONS_PER_USER: Integer = "hive.server2.limit.connections.per.user", "0";
    SERVER_TABLE_TYPE_MAPPING: Text = "hive.server2.table.type.mapping", "CLASSIC", ["CLASSIC", "HIVE"];
    SERVER_TLS_CERTIFICATE: Text = "skep.server.tls.certificate", "";
    SERVER_TLS_KEY: Text = "skep.server.tls.key", "";
    SERVER_TRANSPORT_MODE: Text = "hive.server2.transport.mode", "all", ["binary", "http", "all"];
    SERVER_UDF_BLACKLIST: Text = "hive.server2.builtin.udf.blacklist", "in_file";
    SERVER_UDF_WHITELIST: Text = "hive.server2.builtin.udf.whitelist", "";
    SERVER_USE_TLS: Flag = "hive.server2.use.SSL", "false";
    SERVER_WEB_HISTORY: Integer = "hive.server2.webui.max.historic.queries", "500";
    SERVER_WEB_PORT: Integer = "hive.server2.webui.port", "10002";
    SESSION_SILENT: Flag = "hive.session.silent", "false";
    SKEP_BROKER: Text = "skep.broker.url", "";
    SKEP_BROKER_PASSWORD: Text = "skep.broker.password", "";
    SKEP_BROKER_TLS_AUTHORITY: Text = "skep.broker.tls.ca", "";
    SKEP_BROKER_USER: Text = "skep.broker.user", "";
    SKEP_CACHE_SIZE: Text = "skep.cache.size", "auto";
    SKEP_HIVE_VERSION: Text = "skep.hive.version", "4", ["2", "3", "4"];
    SKEP_MEMORY_LIMIT: Text = "skep.memory.limit", "auto";
    SKEP_OPTIMIZE: Flag = "skep.optimize", "true";
    SKEP_READ_ONLY: Flag = "skep.read.only", "false";
    SKEP_RUNTIME_FILTERS: Flag = "skep.runtime.filters", "true";
    SKEP_SCHEDULER: Text = "skep.scheduler", "";
    SKEP_SCHEDULER_TLS_AUTHORITY: Text = "skep.scheduler.tls.ca", "";
    SKEP_SCHEDULER_TLS_CERTIFICATE: Text = "skep.scheduler.tls.certificate", "";
    SKEP_SCHEDULER_TLS_KEY: Text = "skep.scheduler.tls.key", "";
    SKEP_SCHEDULER_WAIT: Integer = "skep.scheduler.wait.seconds", "60";
    SKEP_SERIALIZE_PLANS: Flag = "skep.serialize.plans", "false";
    SKEP_SERVER_LOG_FORMAT: Text = "skep.server.log.format", "json", ["json", "text"];
    SKEP_SERVER_LOG_LEVEL: Text = "skep.server.log.level", "info", ["error", "warn", "info", "debug"];
    SKEP_SERVER_LONG_STATEMENTS: Integer = "skep.server.long.statements", "4";
    SKEP_SERVER_REWIND_BYTES: Integer = "skep.server.rewind.bytes", "16777216";
    SKEP_SERVER_SHORT_STATEMENT_TIME: Period = "skep.server.short.statement.time", "250ms";
    SKEP_THREADS: Integer = "skep.threads", "0";
    SPNEGO_KEYTAB: Text = "hive.server2.authentication.spnego.keytab", "";
    SPNEGO_PRINCIPAL: Text = "hive.server2.authentication.spnego.principal", "";
    STATS_AUTOGATHER: Flag = "hive.stats.autogather", "true";
    STATS_COLUMN_AUTOGATHER: Flag = "hive.stats.column.autogather", "true";
    STRICT_CHECKS_BUCKETING: Flag = "hive.strict.checks.bucketing", "true";
    STRICT_CHECKS_CARTESIAN_PRODUCT: Flag = "hive.strict.checks.cartesian.product", "false";
    STRICT_CHECKS_NO_PARTITION_FILTER: Flag = "hive.strict.checks.no.partition.filter", "false";
    STRICT_CHECKS_ORDERBY_NO_LIMIT: Flag = "hive.strict.checks.orderby.no.limit", "false";
    STRICT_CHECKS_TYPE_SAFETY: Flag = "hive.strict.checks.type.safety", "true";
    STRICT_MANAGED_TABLES: Flag = "hive.strict.managed.tables", "false";
    STRICT_TIMESTAMP_CONVERSION: Flag = "hive.strict.timestamp.conversion", "true";
    SUPPORT_CONCURRENCY: Flag = "hive.support.concurrency", "false";
    SUPPORT_QUOTED_IDENTIFIERS: Text = "hive.support.quoted.identifiers", "column", ["none", "column", "standard"];
    SUPPORT_SPECIAL_CHARACTERS_TABLENAME: Flag = "hive.support.special.characters.tablename", "true";
    TABLE_PARAMETERS_DEFAULT: Text = "hive.table.parameters.default", "";
    TEZ_BUCKET_PRUNING: Flag = "hive.tez.bucket.pruning", "false";
    TRANSFORM_ESCAPE_INPUT: Flag = "hive.transform.escape.input", "false";
    TYPECHECK_ON_INSERT: Flag = "hive.typecheck.on.insert", "true";
    TXN_MANAGER: Text = "hive.txn.manager", "org.apache.hadoop.hive.ql.lockmgr.DummyTxnManager";
    TXN_TIMEOUT: Period = "hive.txn.timeout", "300s";
    USERS_IN_ADMIN_ROLE: Text = "hive.users.in.admin.role", "";
    VARIABLE_SUBSTITUTE: Flag = "hive.variable.substitute", "true";
    VARIABLE_SUBSTITUTE_DEPTH: Integer = "hive.variable.substitute.depth", "40";
    WEBHCAT_PORT: Integer = "templeton.port", "50111";
}

/// The default of a setting that skep acts on, Hive's name for its type, and the values that it is limited to.
pub fn describe(name: &str) -> Option<(&'static str, &'static str, &'static [&'static str])> {
    let Definition { default, kind, choices, .. } = find(name)?;
    let ty = match kind {
        Kind::Flag => "BOOLEAN",
        Kind::Integer => "INT",
        _ => "STRING",
    };
    Some((default, ty, choices))
}

pub(crate) fn find(name: &str) -> Option<&'static Definition> {
    ALL.iter().find(|definition| definition.name == name)
}
