//! `CREATE TABLE`, `ALTER TABLE` and the clauses that they share.

use super::expr::{data_type, sort_key};
use super::{Builder, Node, clause, column_names, each, flag, optional_string, string, table_properties};
use crate::ast::{
    AlterAction, AlterTable, Buckets, ColumnDef, ColumnPosition, Constraint, ConstraintKind, CreateTable, FileFormat,
    Principal, RowFormat, Skew,
};

impl Builder {
    pub(super) fn create_table(&self, create: &CreateTable) -> Node {
        let define = |definition: &ColumnDef| {
            let own = create.constraints.iter().filter(|constraint| constraint.is_written_on(definition));
            column(definition).with(Vec::from_iter(own.map(|constraint| self.constraint(constraint, true))))
        };
        let mut definitions = each(&create.columns, define);
        definitions.extend(create.table_constraints().map(|constraint| self.constraint(constraint, false)));
        node!(
            "TOK_CREATETABLE",
            &create.name,
            flag(create.temporary, "temporary"),
            flag(create.transactional, "transactional"),
            flag(create.external, "external"),
            flag(create.managed, "managed"),
            flag(create.if_not_exists, "TOK_IFNOTEXISTS"),
            clause("TOK_LIKETABLE", create.like.as_ref()),
            create.like_file.as_ref().map(|file| node!("TOK_LIKEFILE", &file.format, &file.path)),
            clause("TOK_TABCOLLIST", definitions),
            clause("TOK_TABLECOMMENT", optional_string(&create.comment)),
            clause("TOK_TABLEPARTCOLS", each(&create.partitioned_by, define)),
            clause("TOK_TABLEPARTCOLNAMES", create.partitioned_by_names.as_slice()),
            create.buckets.as_ref().map(buckets),
            create.skew.as_ref().map(|skew| self.skew(skew)),
            create.row_format.as_ref().map(table_row_format),
            create.stored_by.as_ref().map(|by| node!(
                "TOK_STORAGEHANDLER",
                &by.class,
                table_properties(&by.properties)
            )),
            create.file_format.as_ref().map(file_format),
            clause("TOK_TABLELOCATION", create.location.as_ref()),
            table_properties(&create.properties),
            create.query.as_ref().map(|query| self.query(query)),
        )
    }

    fn constraint(&self, constraint: &Constraint, is_on_column: bool) -> Node {
        let name = clause("TOK_CONSTRAINT_NAME", constraint.name.as_ref());
        let own_columns = column_names(&constraint.columns);
        let node = match &constraint.kind {
            ConstraintKind::PrimaryKey => node!("TOK_PRIMARY_KEY", own_columns.filter(|_| !is_on_column), name),
            ConstraintKind::Unique => node!("TOK_UNIQUE", own_columns.filter(|_| !is_on_column), name),
            ConstraintKind::NotNull => node!("TOK_NOT_NULL", name),
            ConstraintKind::Default(value) => node!("TOK_DEFAULT_VALUE", self.expr(value), name),
            ConstraintKind::Check(condition) => node!("TOK_CHECK_CONSTRAINT", self.expr(condition), name),
            ConstraintKind::ForeignKey { table, columns } => {
                node!("TOK_FOREIGN_KEY", name, own_columns, table, column_names(columns))
            }
        };
        node.with(Vec::from_iter(constraint.options().map(|option| node!(format!("TOK_{option}")))))
    }

    fn skew(&self, skew: &Skew) -> Node {
        let values = if skew.values.iter().all(|key| key.len() == 1) {
            node!("TOK_TABCOLVALUE", Vec::from_iter(skew.values.iter().map(|key| self.exprs(key))))
        } else {
            let keys = each(&skew.values, |key| node!("TOK_TABCOLVALUES", node!("TOK_TABCOLVALUE", self.exprs(key))));
            node!("TOK_TABCOLVALUE_PAIR", keys)
        };
        node!(
            "TOK_TABLESKEWED",
            column_names(&skew.columns),
            values,
            flag(skew.stored_as_directories, "TOK_STOREDASDIRS")
        )
    }

    pub(super) fn alter_table(&self, alter: &AlterTable) -> Node {
        let (action, partition) = (self.alter_action(alter), self.optional_partition(&alter.partition));
        let node = node!(if alter.view { "TOK_ALTERVIEW" } else { "TOK_ALTERTABLE" }, &alter.name);
        if alter.action.precedes_partition() {
            let others = if let AlterAction::Touch(others) = &alter.action { others.as_slice() } else { &[] };
            let with_other = |action: Node, other| action.with(self.partition(other, false));
            node.with(others.iter().fold(action.with(partition), with_other))
        } else {
            node.with(action).with(partition)
        }
    }

    fn alter_action(&self, alter: &AlterTable) -> Node {
        // Hive names some actions after the partition that they apply to, and others after its table.
        let of_table = |action: &str| format!("TOK_ALTER{}_{action}", if alter.view { "VIEW" } else { "TABLE" });
        let of_target = |action: &str| {
            if alter.partition.is_some() { format!("TOK_ALTERPARTITION_{action}") } else { of_table(action) }
        };
        let cascades = |cascade: &bool| flag(*cascade, "TOK_CASCADE");
        match &alter.action {
            AlterAction::Rename(name) => node!(of_table("RENAME"), name),
            AlterAction::SetProperties(properties) => node!(of_table("PROPERTIES"), table_properties(properties)),
            AlterAction::UnsetProperties { keys, if_exists } => {
                node!(of_table("DROPPROPERTIES"), property_keys(keys), flag(*if_exists, "TOK_IFEXISTS"))
            }
            AlterAction::SetSerde { class, properties } => {
                node!(of_target("SERIALIZER"), class, table_properties(properties))
            }
            AlterAction::SetSerdeProperties(set) => node!(of_target("SETSERDEPROPERTIES"), table_properties(set)),
            AlterAction::UnsetSerdeProperties(keys) => node!(of_target("UNSETSERDEPROPERTIES"), property_keys(keys)),
            AlterAction::SetFileFormat(format) => node!(of_target("FILEFORMAT"), file_format(format)),
            AlterAction::SetLocation(location) => node!(of_target("LOCATION"), location),
            AlterAction::SetOwner(owner) => node!(of_table("OWNER"), principal(owner)),
            AlterAction::AddColumns { columns: added, cascade } => {
                node!(of_table("ADDCOLS"), columns(added), cascades(cascade))
            }
            AlterAction::ReplaceColumns { columns: new, cascade } => {
                node!(of_table("REPLACECOLS"), columns(new), cascades(cascade))
            }
            AlterAction::ChangeColumn { old_name, column, constraints, position, cascade } => node!(
                of_table("RENAMECOL"),
                old_name,
                &column.name,
                data_type(&column.ty),
                optional_string(&column.comment),
                each(constraints, |constraint| self.constraint(constraint, true)),
                position.as_ref().map(|position| match position {
                    ColumnPosition::First => node!("first"),
                    ColumnPosition::After(other) => node!(of_table("CHANGECOL_AFTER_POSITION"), other),
                }),
                cascades(cascade),
            ),
            AlterAction::ChangePartitionColumn(definition) => node!(of_table("PARTCOLTYPE"), column(definition)),
            AlterAction::AddConstraint(added) => node!(of_table("ADDCONSTRAINT"), self.constraint(added, false)),
            AlterAction::DropConstraint(name) => node!(of_table("DROPCONSTRAINT"), name),
            AlterAction::AddPartitions { partitions, if_not_exists } => partitions.iter().fold(
                node!(of_table("ADDPARTS"), flag(*if_not_exists, "TOK_IFNOTEXISTS")),
                |node, new| {
                    node.with(self.partition(&new.spec, false))
                        .with(clause("TOK_PARTITIONLOCATION", new.location.as_ref()))
                },
            ),
            AlterAction::DropPartitions { partitions, if_exists, purge } => {
                let partitions = each(partitions, |spec| self.partition(spec, true));
                node!(of_table("DROPPARTS"), partitions, flag(*if_exists, "TOK_IFEXISTS"), flag(*purge, "purge"))
            }
            AlterAction::RenamePartition(spec) => node!(of_table("RENAMEPART"), self.partition(spec, false)),
            AlterAction::ExchangePartition { partition, source } => {
                node!(of_table("EXCHANGEPARTITION"), self.partition(partition, false), source)
            }
            AlterAction::SetBuckets(new) => node!(of_table("CLUSTER_SORT"), buckets(new)),
            AlterAction::SetBucketCount(count) => node!(of_target("BUCKETS"), node!(count)),
            AlterAction::NotClustered => node!(of_table("CLUSTER_SORT"), "TOK_NOT_CLUSTERED"),
            AlterAction::NotSorted => node!(of_table("CLUSTER_SORT"), "TOK_NOT_SORTED"),
            AlterAction::SetSkew(skew) => node!(of_table("SKEWED"), self.skew(skew)),
            AlterAction::SetSkewedLocations(locations) => {
                let entries = each(locations, |(key, location)| {
                    let key = node!("TOK_TABCOLVALUES", node!("TOK_TABCOLVALUE", each(key, |value| self.expr(value))));
                    node!("TOK_SKEWED_LOCATION_MAP", key, location)
                });
                node!(
                    of_table("SKEWED_LOCATION"),
                    node!("TOK_SKEWED_LOCATIONS", node!("TOK_SKEWED_LOCATION_LIST", entries))
                )
            }
            AlterAction::UpdateColumns { cascade } => node!(of_table("UPDATECOLUMNS"), cascades(cascade)),
            AlterAction::NotSkewed => node!(of_table("SKEWED")),
            AlterAction::NotStoredAsDirectories => node!(of_table("SKEWED"), "TOK_STOREDASDIRS"),
            AlterAction::Concatenate => node!(of_target("MERGEFILES")),
            AlterAction::Compact(compact) => node!(
                of_target("COMPACT"),
                &compact.kind,
                flag(compact.wait, "TOK_BLOCKING"),
                table_properties(&compact.properties)
            ),
            AlterAction::UpdateStatistics { column, figures } => {
                let token = of_target(if column.is_some() { "UPDATECOLSTATS" } else { "UPDATESTATS" });
                node!(token, column.as_ref(), table_properties(figures))
            }
            AlterAction::Touch(_) => node!(of_table("TOUCH")),
            AlterAction::Archive => node!(of_table("ARCHIVE")),
            AlterAction::Unarchive => node!(of_table("UNARCHIVE")),
            AlterAction::SetQuery(query) => node!(of_table("AS"), self.query(query)),
        }
    }
}

fn column(column: &ColumnDef) -> Node {
    node!("TOK_TABCOL", &column.name, data_type(&column.ty), optional_string(&column.comment))
}

pub(super) fn columns(columns: &[ColumnDef]) -> Option<Node> {
    clause("TOK_TABCOLLIST", each(columns, column))
}

pub(super) fn principal(principal: &Principal) -> Node {
    node!(format!("TOK_{}", principal.kind), &principal.name)
}

fn property_keys(keys: &[String]) -> Node {
    let keys = each(keys, |key| node!("TOK_TABLEPROPERTY", string(key), "TOK_NULL"));
    node!("TOK_TABLEPROPERTIES", node!("TOK_TABLEPROPLIST", keys))
}

fn buckets(buckets: &Buckets) -> Node {
    let keys = each(&buckets.sorted_by, |key| sort_key(node!(&key.name.text), key.descending, !key.descending));
    node!(
        "TOK_ALTERTABLE_BUCKETS",
        column_names(&buckets.columns),
        clause("TOK_TABCOLNAME", keys),
        node!(buckets.count)
    )
}

pub(super) fn table_row_format(format: &RowFormat) -> Node {
    let is_delimited = matches!(format, RowFormat::Delimited(_));
    node!(if is_delimited { "TOK_TABLEROWFORMAT" } else { "TOK_TABLESERIALIZER" }, serde(format))
}

pub(super) fn serde(format: &RowFormat) -> Node {
    match format {
        RowFormat::Serde { class, properties } => node!("TOK_SERDENAME", class, table_properties(properties)),
        RowFormat::Delimited(delimiters) => node!(
            "TOK_SERDEPROPS",
            clause("TOK_TABLEROWFORMATFIELD", vec![delimiters.fields.as_ref(), delimiters.escape.as_ref()]),
            clause("TOK_TABLEROWFORMATCOLLITEMS", delimiters.collection_items.as_ref()),
            clause("TOK_TABLEROWFORMATMAPKEYS", delimiters.map_keys.as_ref()),
            clause("TOK_TABLEROWFORMATLINES", delimiters.lines.as_ref()),
            clause("TOK_TABLEROWFORMATNULL", delimiters.null.as_ref()),
        ),
    }
}

pub(super) fn file_format(format: &FileFormat) -> Node {
    match format {
        FileFormat::Named(name) => node!("TOK_FILEFORMAT_GENERIC", name),
        FileFormat::Classes { input, output, serde } => node!("TOK_TABLEFILEFORMAT", input, output, serde.as_ref()),
    }
}
