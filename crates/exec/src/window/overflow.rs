//! Brings a window's input into memory: all at once if the memory pool allows, and otherwise through DataFusion's sort,
//! which spills, a few partitions at a time. One partition must always fit.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{concat, concat_batches, partition};
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricValue, Time};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{EmptyRecordBatchStream, ExecutionPlan};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use parking_lot::Mutex;
use skep_types::compact;

use super::rows::Windowing;

/// What sorting a row takes, beyond a second copy of it.
const SORTING_BYTES: usize = 32;

type Batches = BoxStream<'static, Result<RecordBatch>>;

/// An input that `is_sorted` by PARTITION BY, as that of an earlier window may be, is never held whole.
pub(super) async fn run(
    windowing: Arc<Windowing>,
    mut input: SendableRecordBatchStream,
    is_sorted: bool,
    context: Arc<TaskContext>,
    (metrics, busy): (ExecutionPlanMetricsSet, Time),
) -> Result<Batches> {
    let (schema, batch_rows) = (input.schema(), context.session_config().batch_size());
    let reservation = MemoryConsumer::new("WindowExec").with_can_spill(true).register(context.memory_pool());
    let partition_keys = LexOrdering::new(windowing.keys[..windowing.partition_keys].to_vec());
    let in_turn = |sorted, keys: &LexOrdering| {
        let (windowing, schema, busy) = (windowing.clone(), schema.clone(), busy.clone());
        let chunks = whole_partitions(sorted, keys.clone());
        chunks
            .map(move |chunk| compute(windowing.clone(), &schema, chunk?, batch_rows, busy.clone()))
            .try_flatten()
            .boxed()
    };
    if let Some(keys) = partition_keys.as_ref().filter(|_| is_sorted) {
        return Ok(in_turn(input, keys));
    }
    let mut held = Vec::new();
    while let Some(batch) = input.try_next().await? {
        let bytes: usize = batch.columns().iter().map(used_bytes).sum();
        let granted = reservation.try_grow(2 * bytes + SORTING_BYTES * batch.num_rows());
        held.push(compact(&batch)?);
        if let (Err(_), Some(keys)) = (&granted, &partition_keys) {
            drop(reservation);
            let all = stream::iter(held).map(Ok).chain(input.map(|batch| Ok(compact(&batch?)?)));
            let all = RecordBatchStreamAdapter::new(schema.clone(), all);
            let source = Arc::new(Once { schema: schema.clone(), rows: Mutex::new(Some(Box::pin(all))) });
            let source = StreamingTableExec::try_new(schema.clone(), vec![source], None, [], false, None)?;
            let sort = SortExec::new(keys.clone(), Arc::new(source));
            let sorted = sort.execute(0, context)?;
            for metric in sort.metrics().unwrap_or_default().iter() {
                if matches!(metric.value(), MetricValue::SpilledBytes(_) | MetricValue::ElapsedCompute(_)) {
                    metrics.register(metric.clone());
                }
            }
            return Ok(in_turn(sorted, keys));
        }
        granted?;
    }
    // The memory is in use until the last row has been taken.
    Ok(compute(windowing, &schema, held, batch_rows, busy)?.inspect(move |_| _ = reservation.size()).boxed())
}

/// A column may be a slice of a far larger one, whose other slices are still to come.
fn used_bytes(column: &ArrayRef) -> usize {
    match column.as_binary_view_opt() {
        Some(strings) => size_of_val(&strings.views()[..]) + strings.total_buffer_bytes_used(),
        None => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_buffer_memory_size()),
    }
}

fn compute(
    windowing: Arc<Windowing>,
    schema: &SchemaRef,
    held: Vec<RecordBatch>,
    batch_rows: usize,
    busy: Time,
) -> Result<Batches> {
    let timer = busy.timer();
    let rows = concat_batches(schema, &held)?;
    drop(held);
    let mut output = windowing.over(rows, batch_rows)?;
    timer.done();
    let timed = std::iter::from_fn(move || {
        let _timer = busy.timer();
        output.next()
    });
    Ok(stream::iter(timed).boxed())
}

/// Cuts sorted batches where a partition ends.
fn whole_partitions(
    sorted: SendableRecordBatchStream,
    keys: LexOrdering,
) -> BoxStream<'static, Result<Vec<RecordBatch>>> {
    let next = async |(mut sorted, keys, mut held): (stream::Fuse<SendableRecordBatchStream>, LexOrdering, Vec<_>)| {
        while let Some(batch) = sorted.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            // The last row before it tells whether a partition ends just between the two.
            let before = held.last().map(|last: &RecordBatch| last.slice(last.num_rows() - 1, 1));
            let values = |key: &PhysicalSortExpr| -> Result<_> {
                let pieces = before.iter().chain([&batch]).map(|rows| key.evaluate_to_sort_column(rows));
                let pieces: Vec<_> = pieces.map_ok(|column| column.values).try_collect()?;
                Ok(concat(&pieces.iter().map(AsRef::as_ref).collect_vec())?)
            };
            if let [_, .., last] = &partition(&keys.iter().map(values).collect::<Result<Vec<_>>>()?)?.ranges()[..] {
                let ended = batch.num_rows() - last.len();
                held.push(batch.slice(0, ended));
                return Ok(Some((held, (sorted, keys, vec![batch.slice(ended, last.len())]))));
            }
            held.push(batch);
        }
        Ok((!held.is_empty()).then_some((held, (sorted, keys, Vec::new()))))
    };
    stream::try_unfold((sorted.fuse(), keys, Vec::new()), next).boxed()
}

/// A stream that has been started already, as the input of an operator.
struct Once {
    schema: SchemaRef,
    rows: Mutex<Option<SendableRecordBatchStream>>,
}

impl PartitionStream for Once {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let rows = self.rows.lock().take();
        rows.unwrap_or_else(|| Box::pin(EmptyRecordBatchStream::new(self.schema.clone())))
    }
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Once")
    }
}
