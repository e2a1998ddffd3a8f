//! Streaming ingest: batches of records, each of which is one transaction.
//!
//! A batch waits in a staged file, and is committed as an insert of that file's rows. So it is parsed on all threads,
//! and is partitioned, bucketed and checked against constraints as any insert is.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_analyzer::{Analyzed, CatalogSnapshot, Load, insert_files, normalize_partition_value};
use skep_error::{Code, Error, Kind, Result};
use skep_formats::storage_classes;
use skep_metastore::{Parameters, SerDeInfo, StorageDescriptor, Table, TableName};
use skep_warehouse::{Sink, Transaction, location};

use super::StatementTransaction;
use crate::planning::plan_stages;
use crate::scan::Scans;
use crate::{Output, Session, ddl, run};

/// How often a batch is written before it is left to the caller to send again. Only an overwrite or a change to the
/// table can come between a batch and its commit.
const ATTEMPTS: usize = 3;
const MAX_TOKEN_BYTES: usize = 256;

#[derive(Debug, Clone)]
pub struct StreamOptions {
    /// `table`, in the session's database, or `database.table`.
    pub table: String,
    /// Names and values of the leading partition keys. Each record ends in a field for each other key.
    pub partition: Vec<(String, String)>,
    pub format: RecordFormat,
}

/// Each record is one line.
#[derive(Debug, Clone, Copy)]
pub enum RecordFormat {
    /// As in a text table with this ASCII character between fields: `\N` is NULL, and so is a field that does not parse.
    Delimited(char),
    /// An object, whose keys are the names of columns.
    Json,
}

/// What became of a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Receipt {
    pub rows: u64,
    /// Whether its token had been used, so that nothing was added.
    pub is_repeat: bool,
}

/// Records on their way to a transactional table. Dropping it drops those that are not committed.
pub struct Stream<'a> {
    session: &'a mut Session,
    table: TableName,
    options: StreamOptions,
    batch: Option<Batch>,
}

struct Batch {
    path: PathBuf,
    file: Sink,
    /// Never committed. It owns the directory of the file.
    _staging: Transaction,
}

impl Session {
    pub async fn open_stream(&mut self, options: StreamOptions) -> Result<Stream<'_>> {
        self.settings().check_writable("Streaming")?;
        let (database, name) = options.table.split_once('.').unwrap_or((self.database(), &options.table));
        let table = TableName::new(database, name);
        let stream = Stream { session: self, table, options, batch: None };
        let table = stream.current_table().await?;
        stream.load(&Arc::new(table.clone()), Path::new(""))?;
        stream.options.format.stored(table)?;
        Ok(stream)
    }
}

impl Stream<'_> {
    /// Adds to the batch. The bytes may end anywhere, even within a record.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let batch = match &mut self.batch {
            Some(batch) => batch,
            none => {
                let mut staging = self.session.warehouse().begin();
                let path = staging.stage(&location::from_path(self.session.warehouse().root()))?.join("records");
                none.insert(Batch { file: self.session.storage().create(&path)?, path, _staging: staging })
            }
        };
        let written = batch.file.write_all(bytes).map_err(|cause| Error::io("write", batch.path.display(), cause));
        written.inspect_err(|_| self.abort())
    }

    /// Drops the batch.
    pub fn abort(&mut self) {
        self.batch = None;
    }

    /// Makes the batch durable and visible, or none of it, and starts a new one either way. Of the batches that a
    /// table is sent with one token, only the first lands.
    pub async fn commit(&mut self, token: Option<&str>) -> Result<Receipt> {
        let Some(batch) = self.batch.take() else { return Ok(Receipt { rows: 0, is_repeat: false }) };
        if token.is_some_and(|token| token.is_empty() || token.len() > MAX_TOKEN_BYTES) {
            return Err(Error::semantic(format!("A token must have 1 to {MAX_TOKEN_BYTES} bytes")));
        }
        batch.file.finish()?;
        self.session.control().reset();
        let mut attempts = 0;
        loop {
            let mut open = StatementTransaction::default();
            let outcome = self.insert(&batch.path, token, &mut open).await;
            attempts += 1;
            match open.end(outcome, self.session).await {
                Ok(Output { modified_rows, .. }) => {
                    return Ok(Receipt { rows: modified_rows.unwrap_or(0), is_repeat: modified_rows.is_none() });
                }
                Err(error) if error.kind() == Kind::Conflict && attempts < ATTEMPTS => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// The output has no count of rows if the token has been used.
    async fn insert(&mut self, records: &Path, token: Option<&str>, open: &mut StatementTransaction) -> Result<Output> {
        let rules = ddl::partition_rules(self.session.settings())?;
        self.session.warehouse_mut().set_partition_rules(rules);
        let session = &*self.session;
        let snapshot = session.warehouse().snapshot(std::slice::from_ref(&self.table)).await?;
        let table = self.current_table().await?;
        if let Some(token) = token
            && session.warehouse().metastore().has_token(&table, token).await?
        {
            return Ok(Output::none());
        }
        let catalog = CatalogSnapshot::default();
        let (context, load) = (session.context(&catalog, ""), self.load(&Arc::new(table.clone()), records)?);
        let mut analyzed = Analyzed::Write(insert_files(&load, self.options.format.stored(table.clone())?, &context)?);
        open.open(&mut analyzed, &snapshot, &context, session).await?;
        let mut scans = Scans::new(session, snapshot);
        for plan in analyzed.plans() {
            *plan = skep_optimizer::trim(scans.bind(std::mem::take(plan)).await?)?;
        }
        let (reads, mut transaction) = (scans.finish(), open.begin(session));
        token.into_iter().for_each(|token| transaction.use_token(table.clone(), token.into()));
        let plan = plan_stages(analyzed, session, Some(&mut transaction)).await?;
        run::run(plan, reads, transaction, self.session).await
    }

    async fn current_table(&self) -> Result<Table> {
        let table = self.session.warehouse().metastore().table(&self.table).await?;
        let table = table.ok_or_else(|| Error::coded(Code::TableNotFound, format_args!("'{}'", self.table)))?;
        self.session.require_insert(&table).await?;
        if !table.is_transactional() {
            return Err(Error::semantic(format!("Cannot stream to {}, which is not transactional", table.name)));
        }
        Ok(table)
    }

    fn load(&self, table: &Arc<Table>, records: &Path) -> Result<Load> {
        let mut partition = Vec::new();
        for (position, (name, value)) in self.options.partition.iter().enumerate() {
            let key = table.partition_keys.get(position).filter(|key| key.name.eq_ignore_ascii_case(name));
            let key = key.ok_or_else(|| {
                Error::semantic(format!("{name} is not partition column {} of {}", position + 1, table.name))
            })?;
            let normal =
                normalize_partition_value(value, &key.ty, self.session.settings())?.filter(|value| !value.is_empty());
            partition
                .push(normal.ok_or_else(|| {
                    Error::semantic(format!("'{value}' is no value for {name}, which is {}", key.ty))
                })?);
        }
        let (table, source) = (Arc::clone(table), location::from_path(records));
        Ok(Load { table, partition, source, format: None, local: true, overwrite: false })
    }
}

impl RecordFormat {
    /// A table with these columns, whose files are such records.
    fn stored(self, table: Table) -> Result<Table> {
        let (name, parameters) = match self {
            Self::Delimited(delimiter) if !delimiter.is_ascii() || matches!(delimiter, '\n' | '\r') => {
                return Err(Error::semantic("The delimiter must be an ASCII character that does not end a line"));
            }
            // As a code, a digit is not taken for one.
            Self::Delimited(delimiter) => {
                ("TEXTFILE", [("field.delim".into(), u32::from(delimiter).to_string())].into())
            }
            Self::Json => ("JSONFILE", Parameters::new()),
        };
        let classes = storage_classes(name).ok_or_else(|| Error::internal("a format of records is missing"))?;
        let storage = StorageDescriptor {
            input_format: classes.input_format.into(),
            serde: SerDeInfo { name: None, library: classes.serde.into(), parameters },
            columns: table.storage.columns,
            location: table.storage.location,
            ..StorageDescriptor::default()
        };
        Ok(Table { name: table.name, storage, ..Table::default() })
    }
}
