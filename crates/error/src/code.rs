//! The error codes that Hive's clients match on.

macro_rules! codes {
    ($($name:ident = $number:literal, $words:literal;)*) => {
        /// One of Hive's error codes, with the words that start its message there.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum Code {
            $($name = $number,)*
        }

        impl Code {
            pub fn words(self) -> &'static str {
                match self {
                    $(Self::$name => $words,)*
                }
            }
        }
    };
}

codes! {
    TableNotFound = 10001, "Table not found";
    InvalidColumn = 10002, "Invalid column reference";
    InvalidAliasOrColumn = 10004, "Invalid table alias or column reference";
    PartitionNotFound = 10006, "Partition not found";
    AmbiguousColumn = 10007, "Ambiguous column reference";
    AmbiguousTableAlias = 10008, "Ambiguous table alias";
    InvalidTableAlias = 10009, "Invalid table alias";
    InvalidFunction = 10011, "Invalid function";
    WrongArguments = 10014, "Wrong arguments";
    ArgumentCount = 10015, "Arguments length mismatch";
    ArgumentType = 10016, "Argument type mismatch";
    NotInGroupBy = 10025, "Expression not in GROUP BY key";
    InvalidPath = 10027, "Invalid path";
    PartitionColumnRepeated = 10035, "Column repeated in partitioning columns";
    DuplicateColumn = 10036, "Duplicate column name:";
    InvalidBucketCount = 10037, "Bucket number should be bigger than zero";
    NoColumns = 10043, "Either list of columns or a custom serializer should be specified";
    ColumnCountMismatch = 10044, "Cannot insert into target table because column number/types are different";
    NoPartitionFilter = 10056, "Queries against partitioned tables without a partition filter are disabled for safety reasons.";
    SampleNeedsKeys = 10060, "Sampling expression needed for non-bucketed table";
    SampleNumerator = 10061, "Numerator should not be bigger than denominator in sample clause for table";
    LineTerminator = 10064, "LINES TERMINATED BY only supports newline '\\n' right now";
    DatabaseNotFound = 10072, "Database does not exist:";
    TableExists = 10073, "Table already exists:";
    ColumnAliasExists = 10074, "Column alias already exists:";
    RepeatedOutput = 10087, "The same output cannot be present multiple times:";
    ViewColumnCount = 10089, "The number of columns produced by the SELECT clause does not match the number of column names specified by CREATE VIEW";
    WriteToView = 10090, "A view cannot be used as target table for LOAD or INSERT";
    AnalyzeView = 10091, "ANALYZE is not supported for views";
    ViewPartitionMismatch = 10093, "Rightmost columns in view output do not match PARTITIONED ON clause";
    StrictDynamicPartitions = 10096, "Dynamic partition strict mode requires at least one static partition column.";
    NotPartitionColumn = 10098, "Non-Partition column appears in the partition specification:";
    LoadIntoNonNative = 10101, "A non-native table cannot be used as target for LOAD";
    ReservedPartitionValue = 10111, "Partition value contains a reserved substring";
    PartitionExists = 10118, "Partition already exists";
    TableHasData = 10119, "Table exists and contains data files";
    IncompatibleImport = 10120, "The existing table is not compatible with the Export/Import spec.";
    ExportNonNative = 10121, "Export/Import cannot be done for a non-native table.";
    PartitionColumnType = 10126, "Partition column must be of primitive type.";
    MisplacedAggregate = 10128, "Invalid place for UDAF";
    AlterViewAsTable = 10131, "To alter a view you need to use the ALTER VIEW command.";
    AlterTableAsView = 10132, "To alter a base table you need to use the ALTER TABLE command.";
    AlterNonNative = 10134, "ALTER TABLE can only be used for [ADDPROPS, DROPPROPS, ADDCOLS] to a non-native table";
    TruncateExternal = 10146, "Cannot truncate non-managed table";
    TruncateNonNative = 10147, "Cannot truncate non-native table";
    PartitionValuesNotLeading = 10234, "Partition values specified are not continuous. A subpartition value is specified without specifying the parent partition's value";
    IncompatibleSchemas = 10235, "Tables have incompatible schemas and their partitions cannot be exchanged.";
    NotPartitioned = 10241, "Table is not a partitioned table:";
    PartitionValueType = 10248, "Cannot add partition column";
    ImmutableTable = 10256, "Inserting into a non-empty immutable table is not allowed";
    ExplicitLock = 10271, "Current transaction manager does not support explicit lock requests.";
    CompactionType = 10282, "Invalid compaction type, supported values are 'major' and 'minor'";
    CompactionNeedsPartition = 10283, "You must specify a partition to compact for partitioned tables";
    CompactionOfPlainTable = 10286, "Compaction is not allowed on non-ACID table";
    UpdateOfPartitionColumn = 10292, "Partition columns cannot be updated:";
    ChangeOfPlainTable = 10297, "Attempt to do update or delete on a table that is not transactional:";
    DropBuiltIn = 10301, "Cannot drop native function";
    UpdateOfBucketColumn = 10302, "Bucketing columns cannot be updated:";
    InvalidConstraint = 10326, "Invalid constraint:";
    MergeNeedsCondition = 10404, "MERGE statement with both UPDATE and DELETE clauses requires \"AND <boolean>\" on the 1st WHEN MATCHED clause";
    MergeTooManyDeletes = 10405, "MERGE statement can have at most 1 WHEN MATCHED ... DELETE clause";
    MergeTooManyUpdates = 10406, "MERGE statement can have at most 1 WHEN MATCHED ... UPDATE clause";
    UnknownSetColumn = 10408, "Target column of set clause is not found:";
    ChangeOfInsertOnlyTable = 10414, "Attempt to do update or delete on a table that is insert-only transactional:";
    ConcatenateFormat = 30030, "Concatenate/Merge only supported for RCFile and ORCFile formats";
    ConcatenateBuckets = 30031, "Concatenate/Merge can not be performed on bucketed tables";
    ConcatenateExternal = 30034, "Concatenate/Merge can only be performed on managed tables";
}

impl Code {
    pub fn number(self) -> u32 {
        self as u32
    }
}
