//! `SHOW CREATE`: a statement that makes the object again. The spaces at the ends of lines are Hive's.

use itertools::Itertools;
use skep_metastore::{Database, FieldSchema, StorageDescriptor, Table, parameter};
use skep_types::HiveType;

use super::constraint_text;
use super::page::push_code;

/// Parameters that another clause states, or that describe the data rather than the table.
const UNSTATED: [&str; 10] = [
    parameter::COMMENT,
    parameter::EXTERNAL,
    parameter::NUM_FILES,
    parameter::NUM_ROWS,
    parameter::RAW_DATA_SIZE,
    parameter::STATS_ACCURATE,
    parameter::STORAGE_HANDLER,
    parameter::TOTAL_SIZE,
    "SORTBUCKETCOLSPREFIX",
    "numFilesErasureCoded",
];

pub(super) fn database(database: &Database) -> String {
    let clauses = [
        Some(format!("CREATE DATABASE {}", name(&database.name))),
        database.description.as_ref().map(|comment| format!("COMMENT\n  {}", literal(comment))),
        Some(format!("LOCATION\n  {}", literal(&database.location))),
        database.managed_location.as_ref().map(|location| format!("MANAGEDLOCATION\n  {}", literal(location))),
        properties(&database.parameters).map(|properties| format!("WITH DBPROPERTIES (\n{properties})")),
    ];
    clauses.into_iter().flatten().join("\n")
}

/// The name has its database only if `qualified`.
pub(super) fn table(table: &Table, qualified: bool) -> String {
    let title = [&table.name.database, &table.name.name]
        .into_iter()
        .skip(usize::from(!qualified))
        .map(|part| name(part))
        .join(".");
    if table.is_view() {
        let keys = table.partition_keys.iter().map(|key| name(&key.name)).join(", ");
        let partitioned = if keys.is_empty() { keys } else { format!(" PARTITIONED ON ({keys})") };
        return format!(
            "CREATE VIEW {title}{partitioned} AS {}",
            table.view_expanded_text.as_deref().unwrap_or_default()
        );
    }
    let temporary = if table.temporary { "TEMPORARY " } else { "" };
    let external = if table.is_external() { "EXTERNAL " } else { "" };
    let stated = table.parameters.iter().filter(|(key, _)| !UNSTATED.contains(&key.as_str()));
    let clauses = [
        Some(format!("CREATE {temporary}{external}TABLE {title}(\n{})", columns(&table.storage.columns))),
        table.parameters.get(parameter::COMMENT).map(|comment| format!("COMMENT {}", literal(comment))),
        table.is_partitioned().then(|| format!("PARTITIONED BY ( \n{})", columns(&table.partition_keys))),
        buckets(&table.storage),
        skew(&table.storage),
        Some(table.storage_handler().map_or_else(|| formats(&table.storage), |class| handler(&table.storage, class))),
        table
            .storage
            .location
            .as_ref()
            .filter(|_| table.storage_handler().is_none())
            .map(|location| format!("LOCATION\n  {}", literal(location))),
        properties(stated).map(|properties| format!("TBLPROPERTIES (\n{properties})")),
    ];
    clauses.into_iter().flatten().chain(constraint_text::statements(table)).join("\n")
}

fn columns(columns: &[FieldSchema]) -> String {
    let define = |column: &FieldSchema| {
        let comment = column.comment.as_ref().map(|comment| format!(" COMMENT {}", literal(comment)));
        format!("  {} {}{}", name(&column.name), type_name(&column.ty), comment.unwrap_or_default())
    };
    columns.iter().map(define).join(", \n")
}

/// Unlike the metastore's spelling, this quotes the names of fields.
pub(super) fn type_name(ty: &HiveType) -> String {
    match ty {
        HiveType::Array(element) => format!("array<{}>", type_name(element)),
        HiveType::Map(key, value) => format!("map<{key},{}>", type_name(value)),
        HiveType::Struct(fields) => {
            let fields = fields.iter().map(|field| format!("{}:{}", name(&field.name), type_name(&field.ty)));
            format!("struct<{}>", fields.format(", "))
        }
        HiveType::Union(alternatives) => format!("uniontype<{}>", alternatives.iter().map(type_name).format(", ")),
        primitive => primitive.to_string(),
    }
}

fn buckets(storage: &StorageDescriptor) -> Option<String> {
    if storage.bucket_columns.is_empty() {
        return None;
    }
    let clustered = storage.bucket_columns.iter().map(|column| name(column)).join(",\n  ");
    let sorts = storage.sort_columns.iter();
    let sorts = sorts
        .map(|sort| format!("  {} {}", name(&sort.column), if sort.ascending { "ASC" } else { "DESC" }))
        .join(", \n");
    let sorted = if sorts.is_empty() { sorts } else { format!("SORTED BY ( \n{sorts}) \n") };
    Some(format!("CLUSTERED BY (\n  {clustered})\n{sorted}INTO {} BUCKETS", storage.num_buckets))
}

fn skew(storage: &StorageDescriptor) -> Option<String> {
    let skew = storage.skew.as_ref()?;
    let columns = skew.columns.iter().map(|column| name(column)).join(",");
    let keys =
        skew.values.iter().map(|key| format!("({})", key.iter().map(|value| literal(value)).format(","))).join(",");
    let directories = if storage.stored_as_subdirectories { "\n  STORED AS DIRECTORIES" } else { "" };
    Some(format!("SKEWED BY ({columns})\n  ON ({keys}){directories}"))
}

fn formats(storage: &StorageDescriptor) -> String {
    let is_default = |key: &str, value: &str| key == "serialization.format" && value == "1";
    let stated = storage.serde.parameters.iter().filter(|(key, value)| !is_default(key, value));
    format!(
        "ROW FORMAT SERDE \n  {} \n{}STORED AS INPUTFORMAT \n  {} \nOUTPUTFORMAT \n  {}",
        literal(&storage.serde.library),
        properties(stated).map(|properties| format!("WITH SERDEPROPERTIES ( \n{properties}) \n")).unwrap_or_default(),
        literal(&storage.input_format),
        literal(&storage.output_format),
    )
}

fn handler(storage: &StorageDescriptor, class: &str) -> String {
    let properties =
        properties(&storage.serde.parameters).map(|listed| format!("\nWITH SERDEPROPERTIES ( \n{listed})"));
    let (serde, class) = (literal(&storage.serde.library), literal(class));
    format!("ROW FORMAT SERDE \n  {serde} \nSTORED BY \n  {class} {}", properties.unwrap_or_default())
}

fn properties<'a>(parameters: impl IntoIterator<Item = (&'a String, &'a String)>) -> Option<String> {
    let text = parameters.into_iter().map(|(key, value)| format!("  {}={}", literal(key), literal(value))).join(", \n");
    (!text.is_empty()).then_some(text)
}

pub(super) fn name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn literal(text: &str) -> String {
    let mut literal = String::from("'");
    for c in text.chars() {
        match c {
            '\'' | '\\' | '\n' | '\r' | '\t' => literal.extend(c.escape_default()),
            ';' => literal += "\\;",
            _ if c.is_ascii_control() => push_code(c, &mut literal),
            _ => literal.push(c),
        }
    }
    literal + "'"
}
