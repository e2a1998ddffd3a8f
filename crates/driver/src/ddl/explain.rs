//! A command as `EXPLAIN` shows it, under the titles and field names of Hive's plans.

use itertools::Itertools;
use skep_analyzer::{Command, IndexChange, IndexCommand, Inspection, NamePattern};
use skep_config::Settings;
use skep_metastore::{FieldSchema, Parameters, Table, partition_name};

use super::partitions::{filter_text, spec_text};
use super::thrift_text::map;

/// The operator's title, and its fields in the order to print them.
pub(crate) fn describe(command: &Command, settings: &Settings) -> (String, Vec<(String, String)>) {
    let (title, fields) = operator(command, settings);
    let fields = fields.into_iter().filter(|(_, value)| !value.is_empty());
    (title.into(), fields.map(|(name, value)| (name.into(), value)).collect())
}

/// A field whose value is empty is not shown.
type Fields = Vec<(&'static str, String)>;

fn operator(command: &Command, settings: &Settings) -> (&'static str, Fields) {
    match command {
        Command::Nothing => ("No Operation", vec![]),
        Command::Acid(command) => crate::acid::describe(command),
        Command::Access(command) => crate::access::describe(command),
        Command::Use(name) => ("Switch Database", vec![("name", name.clone())]),
        Command::CreateDatabase { database, if_not_exists } => (
            "Create Database",
            vec![
                ("comment", database.description.clone().unwrap_or_default()),
                ("if not exists", flag(*if_not_exists)),
                ("location", database.location.clone()),
                ("name", database.name.clone()),
            ],
        ),
        Command::AlterDatabase(database) => (
            "Alter Database",
            vec![
                ("location", database.location.clone()),
                ("name", database.name.clone()),
                ("properties", properties(&database.parameters, settings)),
            ],
        ),
        Command::DropDatabase { name, cascade } => {
            ("Drop Database", vec![("cascade", flag(*cascade)), ("database", name.clone())])
        }
        Command::CreateTable { table, .. } if table.is_materialized_view() => {
            let rewrite = ("rewrite enabled", flag(table.rewrite_enabled));
            ("Create Materialized View", [definition(table, settings), vec![rewrite]].concat())
        }
        Command::Index(IndexCommand { table, name, change }) => (
            match change {
                IndexChange::Create(_) => "Create Index",
                IndexChange::Rebuild(_) => "Rebuild Index",
                IndexChange::SetProperties(_) => "Alter Index",
                IndexChange::Drop { .. } => "Drop Index",
            },
            vec![("index name", name.clone()), named("table name", table)],
        ),
        Command::CreateTable { table, if_not_exists } => (
            if table.is_view() { "Create View" } else { "Create Table" },
            [definition(table, settings), vec![("if not exists", flag(*if_not_exists))]].concat(),
        ),
        Command::AlterTable { old, new, .. } if old.name != new.name => {
            ("Rename Table", vec![named("table name", old), named("new table name", new)])
        }
        Command::AlterTable { old, new, cascade } => {
            let before = definition(old, settings);
            let changed = definition(new, settings).into_iter().filter(|field| !before.contains(field));
            (
                "Alter Table",
                [named("table name", old), ("cascade", flag(*cascade))].into_iter().chain(changed).collect(),
            )
        }
        Command::DropTable { table, .. } if table.is_view() => ("Drop View", vec![named("view name", table)]),
        Command::DropTable { table, purge } => ("Drop Table", vec![named("table", table), ("purge", flag(*purge))]),
        Command::Concatenate { table, partition } => {
            ("Concatenate", vec![("partition spec", spec_text(table, partition)), named("table name", table)])
        }
        Command::Archive { table, partitions, packs } => {
            (if *packs { "Archive" } else { "Unarchive" }, vec![partial(table, partitions), named("table name", table)])
        }
        Command::Truncate { table, partitions } => (
            "Truncate Table or Partition",
            vec![partial(table, partitions.as_deref().unwrap_or_default()), named("table name", table)],
        ),
        Command::AddPartitions { table, partitions, .. } => {
            let specs = partitions.iter().map(|(values, _)| spec_text(table, values)).join(", ");
            ("Add Partition", vec![("partitions", specs), named("table name", table)])
        }
        Command::AlterPartitions { table, partitions, .. } => {
            let specs = partitions.iter().map(|values| partial(table, values).1).join(", ");
            ("Alter Partition", vec![("partition", specs), named("table name", table)])
        }
        Command::RenamePartition { table, from, to } => (
            "Rename Partition",
            vec![
                ("new partitions", spec_text(table, to)),
                ("old partitions", spec_text(table, from)),
                named("table name", table),
            ],
        ),
        Command::DropPartitions { table, filters, .. } => {
            let filters = filters.iter().map(|filter| filter_text(table, filter)).join(", ");
            ("Drop Partition", vec![("partitions", filters), named("table", table)])
        }
        Command::ExchangePartitions { table, source, partitions } => (
            "Exchange Partitions",
            vec![named("destination table", table), partial(table, partitions), named("source table", source)],
        ),
        Command::CreateFunction { function, .. } => {
            ("Create Function", vec![("class", function.class.clone()), ("name", function.name.clone())])
        }
        Command::DropFunction { function, .. } => ("Drop Function", vec![("name", function.name.clone())]),
        Command::CreateMacro { name, .. } => ("Create Macro", vec![("name", name.clone())]),
        Command::DropMacro(name) => ("Drop Macro", vec![("name", name.clone())]),
        Command::UpdateStatistics(update) => {
            ("Column Stats Update Work", vec![("table", update.table.name.to_string())])
        }
        Command::Repair(repair) => (
            "Metastore Check",
            vec![
                ("add partition", flag(repair.add)),
                ("drop partition", flag(repair.drop)),
                named("table name", &repair.table),
            ],
        ),
        Command::Load(load) => (
            "Move Operator",
            vec![
                ("source", load.source.clone()),
                ("partition", partition_name(&load.table.partition_keys, &load.partition)),
                ("replace", load.overwrite.to_string()),
                named("table", &load.table),
            ],
        ),
        Command::Export { table, partitions, target } => {
            ("Export Work", vec![partial(table, partitions), named("table name", table), ("target", target.clone())])
        }
        Command::Import(import) => {
            ("Import", vec![("source", import.source.clone()), ("table name", import.name.clone().unwrap_or_default())])
        }
        Command::Inspect(inspection) => inspection_operator(inspection),
    }
}

fn inspection_operator(inspection: &Inspection) -> (&'static str, Fields) {
    let like = |pattern: &NamePattern| ("pattern", pattern.text().unwrap_or_default().to_owned());
    match inspection {
        Inspection::Databases(pattern) => ("Show Databases", vec![like(pattern)]),
        Inspection::Tables { database, pattern, .. } => {
            ("Show Tables", vec![("database name", database.clone()), like(pattern)])
        }
        Inspection::TableStatus { database, pattern, .. } => {
            ("Show Table Status", vec![("database name", database.clone()), like(pattern)])
        }
        Inspection::MaterializedViews { database, pattern } => {
            ("Show Materialized Views", vec![("database name", database.clone()), like(pattern)])
        }
        Inspection::Indexes { table, .. } => ("Show Indexes", vec![named("table name", table)]),
        Inspection::Setting(name) => ("Show Configuration", vec![("conf name", name.clone())]),
        Inspection::Columns(_) => ("Show Columns", vec![]),
        Inspection::Partitions { table, .. } => ("Show Partitions", vec![named("table", table)]),
        Inspection::Functions(pattern) => ("Show Functions", vec![like(pattern)]),
        Inspection::CreateDatabase(database) => {
            ("Show Create Database", vec![("database name", database.name.clone())])
        }
        Inspection::CreateTable { table, .. } => ("Show Create Table", vec![named("table name", table)]),
        Inspection::Properties { table, .. } => ("Show Table Properties", vec![named("table name", table)]),
        Inspection::Database { database, .. } => ("Describe Database", vec![("database", database.name.clone())]),
        Inspection::Function { name, .. } => ("Describe Function", vec![("name", name.clone())]),
        Inspection::Table { table, .. } => ("Describe Table", vec![named("table", table)]),
        Inspection::Column { table, column, .. } => {
            ("Describe Table", vec![("column path", column.name.clone()), named("table", table)])
        }
    }
}

fn definition(table: &Table, settings: &Settings) -> Fields {
    let columns =
        |columns: &[FieldSchema]| columns.iter().map(|column| format!("{} {}", column.name, column.ty)).join(", ");
    let storage = &table.storage;
    let mut fields = vec![
        ("columns", columns(&storage.columns)),
        named("name", table),
        ("partition columns", columns(&table.partition_keys)),
        ("table properties", properties(&table.parameters, settings)),
    ];
    if table.is_view() {
        fields.push(("original text", table.view_original_text.clone().unwrap_or_default()));
        fields.push(("expanded text", table.view_expanded_text.clone().unwrap_or_default()));
        return fields;
    }
    fields.extend([
        ("bucket columns", storage.bucket_columns.join(", ")),
        ("# buckets", if storage.num_buckets > 0 { storage.num_buckets.to_string() } else { String::new() }),
        ("input format", storage.input_format.clone()),
        ("location", storage.location.clone().unwrap_or_default()),
        ("output format", storage.output_format.clone()),
        ("serde name", storage.serde.library.clone()),
        ("serde properties", properties(&storage.serde.parameters, settings)),
        ("isExternal", flag(table.is_external())),
        ("isTemporary", flag(table.temporary)),
    ]);
    fields
}

fn named(field: &'static str, table: &Table) -> (&'static str, String) {
    (field, table.name.to_string())
}

fn partial(table: &Table, values: &[Option<String>]) -> (&'static str, String) {
    let given =
        table.partition_keys.iter().zip(values).filter_map(|(key, value)| Some((key.name.clone(), value.clone()?)));
    ("partition", entries(&given.collect()))
}

fn properties(parameters: &Parameters, settings: &Settings) -> String {
    entries(&parameters.clone().into_iter().filter(|(key, _)| !settings.is_secret(key)).collect())
}

fn entries(parameters: &Parameters) -> String {
    if parameters.is_empty() { String::new() } else { super::page::escape_all(&map(parameters)) }
}

fn flag(is_set: bool) -> String {
    if is_set { "true".into() } else { String::new() }
}
