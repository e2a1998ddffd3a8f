//! Writing rows to staged files.
//!
//! Each partition of a [`WriteExec`] writes its own files, under random names, so that two attempts at one task never
//! meet. It gives a manifest of them, and only the files in a manifest are ever committed. A writer makes one file for
//! each partition and bucket of the table that it has rows for, with the rows in the order in which they came.

mod backlog;
mod file;
mod grouping;
mod router;
mod store;
mod together;
mod writer;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result as EngineResult, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::EmissionType;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};
use futures::TryStreamExt;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_formats::FormatSpec;
use skep_functions::to_engine;
use skep_handlers::StoreSpec;
use skep_statistics::Profile;
use skep_types::HiveType;

use crate::concat::only_child;
use crate::{Expression, Plan};
use writer::{Pending, Writer};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WriteSpec {
    /// A directory that exists, and that no reader looks in.
    pub staging: PathBuf,
    /// The table or directory that the files are for, as EXPLAIN names it.
    pub target: String,
    pub format: FormatSpec,
    /// Of the dynamic partition values, which follow the format's columns in the input.
    pub partition_types: Vec<HiveType>,
    /// Whether one more column ends the input: an `int` that numbers each row's file, by its bucket or its reducer.
    /// The rows of one file must all be in one partition of the input.
    pub numbered: bool,
    pub max_partitions: usize,
    pub max_files: usize,
    /// The partition value that stands for NULL and for the empty string.
    pub default_partition: String,
    /// Whether each file's columns are measured as they are written.
    pub profiles: bool,
    /// Writers in one process make one file between them of a partition's rows, if each has less than this in memory.
    pub joins_below: u64,
    /// For a full ACID table.
    pub events: Option<crate::Events>,
    /// For a table that has a storage handler. The rows then go straight there, and no file is staged.
    pub store: Option<StoreSpec>,
}

impl WriteSpec {
    /// One file for each writer.
    pub fn plain(staging: PathBuf, target: String, format: FormatSpec) -> Self {
        let (partition_types, numbered, max_partitions, default_partition, profiles) = Default::default();
        let max_files = usize::MAX;
        Self {
            staging,
            target,
            format,
            partition_types,
            numbered,
            max_partitions,
            max_files,
            default_partition,
            profiles,
            joins_below: 0,
            events: None,
            store: None,
        }
    }

    fn check_partition_count(&self, count: usize) -> Result<()> {
        if self.partition_types.is_empty() || count <= self.max_partitions {
            return Ok(());
        }
        let message =
            format!("Too many dynamic partitions: {} would get more than {}", self.target, self.max_partitions);
        Err(Error::execution(message).with_hint("raise hive.exec.max.dynamic.partitions"))
    }

    fn check_file_count(&self, count: usize) -> Result<()> {
        if count <= self.max_files {
            return Ok(());
        }
        let message = format!("Too many files: {} would get more than {}", self.target, self.max_files);
        Err(Error::execution(message).with_hint("raise hive.exec.max.created.files"))
    }
}

/// A whole file. It has at least one row.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrittenFile {
    /// The dynamic partition values, not escaped.
    pub partition: Vec<String>,
    /// Present if the write is [`numbered`](WriteSpec::numbered).
    pub number: Option<u32>,
    pub path: PathBuf,
    pub rows: u64,
    pub bytes: u64,
    /// Of each column, if the write takes [`profiles`](WriteSpec::profiles).
    pub profiles: Vec<Profile>,
    /// Whether it is sure to give back the very values that were written.
    pub is_exact: bool,
}

/// Writes its input, and gives a row for each file: a [`WrittenFile`] in JSON.
#[derive(Debug)]
pub struct WriteExec {
    input: Plan,
    spec: Arc<WriteSpec>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl WriteExec {
    pub(crate) fn new(input: Plan, spec: impl Into<Arc<WriteSpec>>) -> EngineResult<Self> {
        let spec = spec.into();
        let types = spec.format.columns.iter().map(|column| &column.ty).chain(&spec.partition_types);
        let wanted = types.map(HiveType::to_arrow).chain(spec.numbered.then_some(DataType::Int32));
        let given = input.schema();
        if !wanted.eq(given.fields().iter().map(|field| field.data_type().clone())) {
            return internal_err!("The rows for {} do not have its types: {given}", spec.target);
        }
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(Schema::new(vec![Field::new("file", DataType::Utf8, false)]))),
            Partitioning::UnknownPartitioning(input.output_partitioning().partition_count()),
            EmissionType::Final,
            input.boundedness(),
        );
        Ok(Self { input, spec, properties: Arc::new(properties), metrics: ExecutionPlanMetricsSet::new() })
    }

    pub fn spec(&self) -> &WriteSpec {
        &self.spec
    }

    /// The same write, with another [`joins_below`](WriteSpec::joins_below).
    pub fn joining_below(&self, joins_below: u64) -> Plan {
        let spec = Arc::new(WriteSpec { joins_below, ..WriteSpec::clone(&self.spec) });
        Arc::new(Self {
            input: self.input.clone(),
            spec,
            properties: self.properties.clone(),
            metrics: self.metrics.clone(),
        })
    }

    /// Takes in all of one partition of the input.
    fn fill(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> impl Future<Output = EngineResult<Vec<Pending>>> + use<> {
        let (input, spec) = (self.input.clone(), self.spec.clone());
        let busy = MetricBuilder::new(&self.metrics).elapsed_compute(partition);
        let spilled = MetricBuilder::new(&self.metrics).spilled_bytes(partition);
        async move {
            if let Some(store) = &spec.store {
                return Ok(vec![Pending::Written(store::write(store, input.execute(partition, context)?).await?)]);
            }
            let mut writer = Writer::new(spec, spilled, &context).map_err(to_engine)?;
            let mut batches = input.execute(partition, context)?;
            while let Some(batch) = batches.try_next().await? {
                let _timer = busy.timer();
                writer.write(&batch).map_err(to_engine)?;
            }
            let _timer = busy.timer();
            writer.finish().map_err(to_engine)
        }
    }

    /// Reads the output of all partitions, and sorts the files by their partition values alone.
    pub fn files_in(&self, manifests: &[RecordBatch]) -> Result<Vec<WrittenFile>> {
        let rows = manifests.iter().flat_map(|manifest| manifest.column(0).as_string::<i32>()).flatten();
        self.checked(rows.map(serde_json::from_str).try_collect().map_err(Error::internal)?)
    }

    fn checked(&self, mut files: Vec<WrittenFile>) -> Result<Vec<WrittenFile>> {
        files.sort_by(|a, b| a.partition.cmp(&b.partition));
        self.spec.check_partition_count(files.chunk_by(|a, b| a.partition == b.partition).count())?;
        self.spec.check_file_count(files.len())?;
        Ok(files)
    }
}

impl ExecutionPlan for WriteExec {
    fn name(&self) -> &str {
        "WriteExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> EngineResult<Plan> {
        Ok(Arc::new(Self::new(only_child(children)?, self.spec.clone())?))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Expression) -> EngineResult<TreeNodeRecursion>,
    ) -> EngineResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> EngineResult<SendableRecordBatchStream> {
        let (pending, schema) = (self.fill(partition, context), self.schema());
        let manifest = async move {
            let mut files = Vec::new();
            for file in pending.await? {
                files.push(file.finish().await.map_err(to_engine)?);
            }
            let rows: Vec<_> = files
                .iter()
                .map(serde_json::to_string)
                .try_collect()
                .map_err(|error| to_engine(Error::internal(error)))?;
            Ok(RecordBatch::try_new(schema, vec![Arc::new(StringArray::from(rows))])?)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::once(manifest))))
    }
}

impl DisplayAs for WriteExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: target={}", self.name(), self.spec.target)
    }
}
