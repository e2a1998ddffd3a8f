//! Storage handlers: tables whose rows are in another store, and not in files.
//!
//! `STORED BY` names a [`StorageHandler`], which ties a table of the catalog to a [`StoredTable`]. A [`StoreSpec`] is
//! that tie as plain data, so any process that runs a part of a query can open it. Nothing here knows the query engine.

mod condition;
mod hbase;
mod registry;

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, RecordBatch};
use async_trait::async_trait;
pub use condition::{Comparison, Condition, Constant, Test};
use futures::stream::BoxStream;
pub use registry::{register_storage_handler, storage_handler};
use serde::{Deserialize, Serialize};
use skep_config::Settings;
use skep_config::keys::Text;
use skep_error::{Error, Result};
use skep_formats::{Anomalies, FormatSpec, StorageClasses};
use skep_metastore::Table;

/// A kind of store. None of its methods does any I/O.
pub trait StorageHandler: Send + Sync {
    /// What follows `STORED BY`.
    fn class(&self) -> &'static str;

    /// What messages call the store.
    fn store(&self) -> &'static str;

    /// The catalog keeps the SerDe alone. The formats are for `EXPLAIN` and `SHOW`.
    fn classes(&self) -> StorageClasses;

    /// The session's settings that it needs, such as where the store is. No table's properties can stand in for them.
    fn settings(&self) -> &'static [&'static str];

    /// The setting that lists the store's tables which remote users may point to.
    fn allowed_tables(&self) -> Text;

    /// What the store calls the table, in the one spelling that tells it from all others.
    fn name_of(&self, table: &Table) -> Result<String>;

    /// The name that follows from the catalog's name alone, if there is one.
    fn default_name(&self, table: &Table) -> Option<String>;

    /// Checks that the properties fit the columns.
    fn check(&self, format: &FormatSpec) -> Result<()>;

    /// It must succeed even where `check` fails, so that such a table can be dropped.
    fn open(&self, spec: &StoreSpec, settings: &Settings) -> Result<Box<dyn StoredTable>>;
}

/// A table of a store, which may not exist yet.
#[async_trait]
pub trait StoredTable: Send + Sync {
    async fn exists(&self) -> Result<bool>;

    async fn create(&self) -> Result<()>;

    /// Checks that it exists, and has all that the catalog's table needs of it.
    async fn verify(&self) -> Result<()>;

    async fn delete(&self) -> Result<()>;

    /// Divides the rows that may meet the condition. Reading may give others too.
    async fn divide(&self, condition: &Condition) -> Result<Division>;

    /// Must be called within a runtime. Dropping the stream ends the reading.
    fn read(&self, piece: &Piece, request: Request) -> Result<BoxStream<'static, Result<RecordBatch>>>;

    fn writer(&self) -> Result<Box<dyn RowWriter>>;
}

/// Rows are stored as they come, and stay if the statement fails. A task that runs again writes its rows again.
#[async_trait]
pub trait RowWriter: Send {
    /// Takes an array for each of the table's columns.
    async fn write(&mut self, columns: &[ArrayRef]) -> Result<()>;

    async fn finish(self: Box<Self>) -> Result<()>;
}

/// How a scan is shared among threads and machines.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Division {
    /// In the order of their rows.
    pub pieces: Vec<Piece>,
    /// A guess, for planning.
    pub rows: u64,
    /// What `EXPLAIN` says of it, as names and values.
    pub description: Vec<(String, String)>,
}

/// Some rows of a table, in the handler's own terms.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Piece(pub serde_json::Value);

pub struct Request {
    /// The positions of the columns to give, each once. With none, rows are only counted.
    pub columns: Vec<usize>,
    /// The most rows that a batch may have.
    pub batch_size: usize,
    /// No more rows than this are of use.
    pub limit: Option<usize>,
    pub anomalies: Anomalies,
}

/// How a table's rows are reached.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoreSpec {
    pub handler: String,
    /// The table's name in the store.
    pub name: String,
    /// The session's values of [`StorageHandler::settings`].
    pub settings: BTreeMap<String, String>,
    pub format: FormatSpec,
}

impl StoreSpec {
    /// `format` has the columns and properties of a table that has a handler.
    pub fn new(table: &Table, mut format: FormatSpec, settings: &Settings) -> Result<Self> {
        let handler = storage_handler(table.storage_handler().ok_or_else(|| Error::internal("a table has files"))?)?;
        let StorageClasses { input_format, output_format, .. } = handler.classes();
        (format.input_format, format.output_format) = (input_format.into(), output_format.into());
        let chosen = handler.settings().iter().filter_map(|key| Some((key.to_string(), settings.get(key)?.into())));
        Ok(Self { handler: handler.class().into(), name: handler.name_of(table)?, settings: chosen.collect(), format })
    }

    pub fn open(&self) -> Result<Box<dyn StoredTable>> {
        let mut settings = Settings::default();
        self.settings.iter().try_for_each(|(key, value)| settings.set(key, value))?;
        storage_handler(&self.handler)?.open(self, &settings)
    }

    pub fn is_same_table(&self, other: &Self) -> bool {
        (&self.handler, &self.name) == (&other.handler, &other.name)
    }
}

/// As in `the HBase table people`.
impl std::fmt::Display for StoreSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let store = storage_handler(&self.handler).map_or(self.handler.as_str(), |handler| handler.store());
        write!(f, "the {store} table {}", self.name)
    }
}
