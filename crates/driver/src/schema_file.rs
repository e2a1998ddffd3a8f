//! An `avro.schema.url` that only the session can reach. Formats read a local one themselves.
//!
//! Its text takes the place of the URL in each plan, so it is fetched here and not for every split.

use skep_analyzer::JavaCode;
use skep_error::{Error, Result};
use skep_formats::FormatSpec;
use skep_metastore::Table;
use skep_warehouse::Storage;

use crate::Session;

const LITERAL: &str = "avro.schema.literal";

/// Makes the table's columns those that its SerDe describes, wherever its schema is.
pub(crate) fn follow(table: &mut Table, storage: &Storage) -> Result<()> {
    let Some(schema) = fetch(&skep_analyzer::format_of(table), storage)? else {
        return skep_analyzer::follow_serde(table);
    };
    let mut described = table.clone();
    described.parameters.insert(LITERAL.into(), schema);
    skep_analyzer::follow_serde(&mut described)?;
    table.storage.columns = described.storage.columns;
    Ok(())
}

/// Does for a remote schema what analysis has done for any other.
pub(crate) fn followed(table: &Table, storage: &Storage) -> Result<Table> {
    let mut table = table.clone();
    if skep_analyzer::format_of(&table).remote_schema().is_some() {
        follow(&mut table, storage)?;
    }
    Ok(table)
}

/// The format with all that it needs of the session: a remote schema, or a JVM.
pub(crate) fn embedded(mut format: FormatSpec, session: &Session) -> Result<FormatSpec> {
    format.properties.extend(fetch(&format, session.storage())?.map(|schema| (LITERAL.to_owned(), schema)));
    session.with_jvm(format)
}

fn fetch(format: &FormatSpec, storage: &Storage) -> Result<Option<String>> {
    let Some(url) = format.remote_schema() else { return Ok(None) };
    let schema = storage.read(&storage.locate(url)?)?;
    schema.ok_or_else(|| Error::io("read the Avro schema", url, "No such file")).map(Some)
}
