use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Field, Schema};
use arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use futures::TryStreamExt;
use itertools::Itertools;
use skep_config::Settings;
use skep_error::Result;
use skep_exec::{Control, Engine, HiveScan, Plan, ScanPart, ScanSpec};
use skep_formats::{FormatSpec, storage_classes};
use skep_types::Column;
use skep_warehouse::DataFile;
use tempfile::TempDir;

/// Enough rows of [`Fixture::numbers`] for a parallel plan.
pub const MANY: usize = 20_000;

pub struct Fixture {
    pub directory: TempDir,
    pub sql: SessionContext,
    pub engine: Engine,
    pub control: Arc<Control>,
}

/// From `name type, name type`.
pub fn columns(text: &str) -> Vec<Column> {
    let columns = text.split(", ").filter_map(|column| column.split_once(' '));
    columns.map(|(name, ty)| Column { name: name.into(), ty: ty.parse().unwrap() }).collect()
}

pub fn format(storage: &str, declared: &str) -> FormatSpec {
    let mut format = FormatSpec::new(storage_classes(storage).unwrap(), columns(declared), chrono_tz::UTC);
    format.properties.insert("field.delim".into(), ",".into());
    format
}

impl Fixture {
    pub fn new() -> Self {
        Self::with(&[])
    }

    pub fn with(values: &[(&str, &str)]) -> Self {
        let mut settings = Settings::default();
        for (key, value) in [("skep.threads", "3")].iter().chain(values) {
            settings.set(key, value).unwrap();
        }
        let (directory, engine) = (TempDir::new().unwrap(), Engine::new(&settings));
        Self { directory, sql: SessionContext::new(), engine, control: Arc::default() }
    }

    /// A partition of text files with commas between fields.
    pub fn text(&self, declared: &str, partition_values: Vec<ScalarValue>, files: &[&str]) -> ScanPart {
        let files = files.iter().map(|text| self.file(|path| fs::write(path, text).unwrap())).collect();
        ScanPart {
            location: "file:/t".into(),
            format: format("textfile", declared).into(),
            partition_values,
            files,
            versions: None,
        }
    }

    /// A Parquet file with a row group for each list of columns.
    pub fn parquet(&self, declared: &str, groups: Vec<Vec<ArrayRef>>) -> ScanPart {
        let format = format("parquet", declared);
        let file = self.file(|path| {
            let mut writer = format.open().unwrap().writer(Box::new(File::create(path).unwrap())).unwrap();
            for group in groups {
                let names = format.columns.iter().map(|column| &column.name);
                writer.write(&RecordBatch::try_from_iter(names.zip(group)).unwrap()).unwrap();
                writer.flush().unwrap();
            }
            writer.finish().unwrap();
        });
        ScanPart {
            location: "file:/t".into(),
            format: format.into(),
            partition_values: Vec::new(),
            files: vec![file],
            versions: None,
        }
    }

    fn file(&self, write: impl FnOnce(&std::path::Path)) -> DataFile {
        let path = self.directory.path().join(uuid::Uuid::new_v4().to_string());
        write(&path);
        DataFile::from_path(path).unwrap()
    }

    pub fn table(&self, name: &str, declared: &str, parts: Vec<ScanPart>) -> Arc<HiveScan> {
        let columns = columns(declared);
        let fields = columns.iter().map(|column| Field::new(&column.name, column.ty.to_arrow(), true));
        let scan = Arc::new(HiveScan::new(ScanSpec {
            facts: Default::default(),
            table: format!("default.{name}"),
            alias: name.into(),
            schema: Arc::new(Schema::new(fields.collect_vec())),
            types: columns.into_iter().map(|column| column.ty).collect(),
            partition_columns: parts.first().map_or(0, |part| part.partition_values.len()),
            virtual_columns: Vec::new(),
            properties: BTreeMap::new(),
            parts,
            byte_limit: None,
            store: None,
        }));
        self.sql.register_table(name, scan.clone()).unwrap();
        scan
    }

    /// An unpartitioned table of one text file.
    pub fn simple(&self, name: &str, declared: &str, text: &str) -> Arc<HiveScan> {
        self.table(name, declared, vec![self.text(declared, Vec::new(), &[text])])
    }

    /// A table whose `n` counts from 0, in lines padded to `width` bytes by a field that it does not declare.
    pub fn numbers(&self, name: &str, rows: usize, width: usize) -> Arc<HiveScan> {
        let padding = "x".repeat(width - 8);
        self.simple(name, "n bigint", &(0..rows).map(|n| format!("{n:06},{padding}\n")).join(""))
    }

    pub async fn logical(&self, query: &str) -> LogicalPlan {
        self.sql.sql(query).await.unwrap().into_optimized_plan().unwrap()
    }

    pub async fn plan(&self, query: &str) -> Plan {
        self.engine.plan(&self.logical(query).await).await.unwrap()
    }

    pub async fn local_plan(&self, query: &str) -> Plan {
        self.engine.localize(self.plan(query).await).unwrap()
    }

    /// Each row with commas between its values, and nothing for NULL.
    pub async fn run(&self, plan: Plan) -> Result<Vec<String>> {
        let batches: Vec<_> = self.engine.run(plan, &self.control)?.try_collect().await?;
        let cell = |column: &ArrayRef, row| match column.as_binary_view_opt() {
            Some(strings) if column.is_valid(row) => String::from_utf8_lossy(strings.value(row)).into_owned(),
            _ => array_value_to_string(column, row).unwrap(),
        };
        let rows = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
        Ok(rows.map(|(batch, row)| batch.columns().iter().map(|column| cell(column, row)).join(",")).collect())
    }

    pub async fn rows(&self, query: &str) -> Vec<String> {
        self.run(self.local_plan(query).await).await.unwrap()
    }
}

pub fn shown(plan: &Plan) -> String {
    datafusion::physical_plan::displayable(plan.as_ref()).indent(false).to_string()
}
