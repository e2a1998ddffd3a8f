//! HBase, through version 2 of its Thrift gateway. Cells are laid out as Hive's handler has them.
//!
//! A [`mapping`] says which cells each column stands for. A scan turns its condition into [`ranges`] of row keys, in
//! [`keys`], which [`divide`] cuts at the regions. Then [`fetch`] gets pages of rows, and [`decode`] makes arrays of them.

mod decode;
mod divide;
mod encode;
mod fetch;
mod gateway;
mod keys;
mod mapping;
mod ranges;
mod table;

use skep_config::Settings;
use skep_config::keys::{self as settings, Text};
use skep_error::{Error, Result};
use skep_formats::{FormatSpec, StorageClasses};
use skep_metastore::{DEFAULT_DATABASE, Table};

use self::gateway::Gateway;
use self::mapping::Mapping;
use self::table::HBaseTable;
use crate::{StorageHandler, StoreSpec, StoredTable};

const TABLE_NAME: &str = "hbase.table.name";
/// HBase's limit on a row key, in bytes.
const LONGEST_KEY: usize = i16::MAX as usize;
const NANOS_PER_MILLI: i128 = 1_000_000;

pub(crate) struct HBase;

impl StorageHandler for HBase {
    fn class(&self) -> &'static str {
        "org.apache.hadoop.hive.hbase.HBaseStorageHandler"
    }

    fn store(&self) -> &'static str {
        "HBase"
    }

    fn classes(&self) -> StorageClasses {
        StorageClasses {
            input_format: "org.apache.hadoop.hive.hbase.HiveHBaseTableInputFormat",
            output_format: "org.apache.hadoop.hive.hbase.HiveHBaseTableOutputFormat",
            serde: "org.apache.hadoop.hive.hbase.HBaseSerDe",
        }
    }

    fn settings(&self) -> &'static [&'static str] {
        &[
            settings::HBASE_FRAMED.name,
            settings::HBASE_GATEWAY.name,
            settings::HBASE_TIMEOUT.name,
            settings::HBASE_WAL_ENABLED.name,
            table::SNAPSHOT,
            table::WRITES_HFILES,
        ]
    }

    fn allowed_tables(&self) -> Text {
        settings::SERVER_ALLOWED_HBASE_TABLES
    }

    /// As in Hive, a name among the SerDe's properties is taken in lower case.
    fn name_of(&self, table: &Table) -> Result<String> {
        let written = table.parameters.get(TABLE_NAME).cloned();
        let written = written.or_else(|| Some(table.storage.serde.parameters.get(TABLE_NAME)?.to_lowercase()));
        let name = written.or_else(|| self.default_name(table)).unwrap_or_default();
        let (namespace, qualifier) = name.split_once(':').unwrap_or(("default", &name));
        let is_word = |text: &str, others: &str| {
            text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
                && text.chars().all(|c| c.is_alphanumeric() || others.contains(c))
        };
        if !is_word(namespace, "_") || !is_word(qualifier, "_-.") {
            let error =
                Error::semantic(format!("'{name}' is not a name that HBase allows for the table {}", table.name));
            return Err(error.with_hint(format!("set the property {TABLE_NAME} to 'table' or 'namespace:table'")));
        }
        Ok(if namespace == "default" { qualifier } else { &name }.to_owned())
    }

    fn default_name(&self, table: &Table) -> Option<String> {
        let name =
            if table.name.database == DEFAULT_DATABASE { table.name.name.clone() } else { table.name.to_string() };
        Some(name).filter(|name| !name.contains(':'))
    }

    fn check(&self, format: &FormatSpec) -> Result<()> {
        Mapping::new(format).map(drop)
    }

    fn open(&self, spec: &StoreSpec, settings: &Settings) -> Result<Box<dyn StoredTable>> {
        let logs_writes = settings.flag(settings::HBASE_WAL_ENABLED);
        Ok(Box::new(HBaseTable { gateway: Gateway::new(settings, &spec.name)?, spec: spec.clone(), logs_writes }))
    }
}
