//! Columns that a table's SerDe gives it, as Avro's does from a schema.
//!
//! The catalog keeps them as of the table's last change. A schema that lies in a file is the one thing that analysis reads.

use skep_error::Result;
use skep_formats::FormatSpec;
use skep_metastore::{FieldSchema, Table};

use super::columns;
use crate::JavaCode;

/// Makes the table's columns those that its SerDe describes, if it describes any. A remote schema is left to the caller.
pub fn follow_serde(table: &mut Table) -> Result<()> {
    let format = format_of(table);
    if format.remote_schema().is_some() { Ok(()) } else { follow(table, &format) }
}

/// Does the same for a SerDe in Java, which [`follow_serde`] cannot ask.
pub fn follow_java_serde(table: &mut Table, java: &dyn JavaCode) -> Result<()> {
    let format = format_of(table);
    if format.needs_java() { follow(table, &java.with_jvm(format)?) } else { Ok(()) }
}

fn follow(table: &mut Table, format: &FormatSpec) -> Result<()> {
    let Some(described) = format.described_columns()? else { return Ok(()) };
    let declared = std::mem::take(&mut table.storage.columns);
    let comments = declared.into_iter().map(|column| column.comment.filter(|_| !format.has_own_schema()));
    let columns = described.into_iter().zip(comments.chain(std::iter::repeat(None)));
    table.storage.columns = columns
        .map(|(described, comment)| FieldSchema {
            name: described.column.name,
            ty: described.column.ty,
            comment: described
                .comment
                .or(comment)
                .or_else(|| format.java.is_some().then(|| "from deserializer".into())),
        })
        .collect();
    columns::check_distinct(&table.storage.columns)?;
    columns::check_partition_keys(&table.partition_keys, &table.storage.columns)
}

/// Whether the table's properties spell its columns, so that they cannot be altered.
pub fn has_own_schema(table: &Table) -> bool {
    format_of(table).has_own_schema()
}

/// The table's format, as far as its columns depend on it.
pub fn format_of(table: &Table) -> FormatSpec {
    let storage = &table.storage;
    FormatSpec {
        input_format: storage.input_format.clone(),
        output_format: storage.output_format.clone(),
        serde: storage.serde.library.clone(),
        properties: storage.serde.parameters.clone().into_iter().chain(table.parameters.clone()).collect(),
        columns: storage.columns.iter().map(FieldSchema::to_column).collect(),
        zone: Default::default(),
        java: None,
    }
}
