//! From a logical plan to operators: how parallel it is, in what order its rows come, and how many files it writes.
//!
//! - A plan over little data runs in one partition, which is quicker, and gives the same rows in the same order each
//!   time.
//! - A plan that only filters, projects and unions gives its rows in the order of the files, as Hive's does.
//! - Any other plan runs on all threads, which take splits from a shared queue.
//!
//! Parallelism comes from scans and hash shuffles alone. Dealing batches round-robin would lose the order of sorted
//! rows, and a task that is run again would not repeat its output.

mod finish;
mod joins;
mod memory;
mod reduce;
mod shared;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionStateBuilder, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};
use datafusion::physical_planner::DefaultPhysicalPlanner;
use datafusion::prelude::SessionConfig;
use skep_config::{Settings, keys};
use skep_plan::Reduce;
use skep_warehouse::Storage;

use crate::generate::GeneratePlanner;
use crate::scan::Layout;
use crate::script::TransformPlanner;
use crate::window::OwnWindows;
use crate::{ConcatExec, HiveScan, Plan, WriteExec, WriteSpec};
use finish::Finish;
use joins::JoinStrategy;
use memory::QueryMemory;
use reduce::ReducePlanner;

const MIB: u64 = 1 << 20;
/// Up to this much input, a plan runs in one partition.
const SERIAL_BYTES: u64 = MIB;
/// The input for each partition of an ordered fetch: about what one can buffer while it awaits its turn.
const FETCH_RUN_BYTES: u64 = 8 * MIB;
/// The least input that earns a file of its own.
const BYTES_PER_FILE: u64 = 16 * MIB;
/// Up to this much input, rows from a reducer go to one file. Hive's `hive.exec.reducers.bytes.per.reducer`.
const ONE_REDUCER_BYTES: u64 = 256_000_000;

/// A filter is written out through each projection on its way down, which can multiply its size at every one.
const MOST_COMPUTING_STEPS: usize = 3;

#[derive(Clone)]
pub(crate) struct Planner {
    threads: usize,
    map_joins: bool,
    /// How many partitions an ordered fetch may have.
    most_runs: usize,
    /// How many the user asked for.
    reducers: Option<usize>,
    runtime: Arc<RuntimeEnv>,
    storage: Arc<Storage>,
}

impl Planner {
    pub fn new(settings: &Settings) -> Self {
        Self {
            threads: settings.threads(),
            most_runs: usize::MAX,
            map_joins: settings.flag(keys::AUTO_CONVERT_JOIN),
            reducers: settings.reducers().map(|count| count as usize),
            storage: Arc::new(Storage::new(settings)),
            runtime: Arc::new(RuntimeEnv {
                memory_pool: Arc::new(QueryMemory::new(settings.memory_limit())),
                ..RuntimeEnv::default()
            }),
        }
    }

    pub fn with_few_partitions(self) -> Self {
        Self { most_runs: self.threads, ..self }
    }

    /// A plan with one output partition.
    pub async fn plan_fetch(&self, logical: &LogicalPlan) -> Result<Plan> {
        let shape = Shape::of(logical)?;
        self.plan(logical, shape, Layout::Runs { bytes: FETCH_RUN_BYTES, most: self.most_runs }, true).await
    }

    pub async fn plan_write(&self, logical: &LogicalPlan, spec: WriteSpec) -> Result<Plan> {
        let shape = Shape::of(logical)?;
        let is_reduced = Reduce::ending(logical).is_some();
        // Numbered files are the same however many write them. So are the usual files of dynamic partitions.
        let one_reducer = shape.aggregates || (is_reduced && spec.partition_types.is_empty());
        let gathers = !spec.numbered
            && (spec.needs_one_writer()
                || shape.bytes <= if one_reducer { ONE_REDUCER_BYTES } else { BYTES_PER_FILE }
                || self.reducers.is_some_and(|count| count == 1 || (is_reduced && count < self.threads)));
        let layout = Layout::Runs { bytes: BYTES_PER_FILE, most: self.threads };
        let mut plan = self.plan(logical, shape, layout, gathers).await?;
        // As in Hive, a query that has no reducers writes a file for each of its scans' tasks.
        if let Some(count) = self.reducers.filter(|_| !shape.keeps_order && !is_reduced)
            && count < plan.output_partitioning().partition_count()
        {
            let schema = plan.schema();
            let columns =
                schema.fields().iter().enumerate().map(|(at, field)| Arc::new(Column::new(field.name(), at)) as _);
            plan = Arc::new(RepartitionExec::try_new(plan, Partitioning::Hash(columns.collect(), count))?);
        }
        Ok(Arc::new(WriteExec::new(plan, spec)?))
    }

    pub fn task_context(&self) -> Arc<TaskContext> {
        let config = config(self.threads).with_extension(self.storage.clone());
        Arc::new(TaskContext::default().with_session_config(config).with_runtime(self.runtime.clone()))
    }

    /// If it `gathers`, the plan has one output partition.
    async fn plan(&self, logical: &LogicalPlan, shape: Shape, ordered_layout: Layout, gathers: bool) -> Result<Plan> {
        let partitions = if shape.bytes <= SERIAL_BYTES { 1 } else { self.threads };
        let layout = if shape.keeps_order { ordered_layout } else { Layout::Shared { partitions } };
        // No function, catalog or file format is registered: the logical plan holds all that it needs.
        let state = SessionStateBuilder::new()
            .with_config(config(partitions).with_extension(Arc::new(layout)))
            .with_runtime_env(self.runtime.clone())
            .with_physical_optimizer_rules(self.rules(shape))
            .build();
        let is_serial = partitions == 1 || self.reducers == Some(1);
        let reduce = ReducePlanner { is_serial, last: Reduce::ending(logical).cloned(), gathers };
        let planner = DefaultPhysicalPlanner::with_extension_planners(vec![
            Arc::new(TransformPlanner),
            Arc::new(GeneratePlanner),
            Arc::new(reduce),
        ]);
        let plan = shared::plan_sharing(logical, &planner, &state).await?;
        Ok(if gathers { self.gather(plan, shape) } else { plan })
    }

    /// DataFusion's rules, with ours for its choice of joins. `Finish` must see where limits end up, and comes before
    /// dynamic filters are placed. All other filters are in their places already.
    fn rules(&self, shape: Shape) -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
        let mut rules: Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> = vec![Arc::new(OwnWindows)];
        for rule in PhysicalOptimizer::new().rules {
            if rule.name() == JoinSelection::new().name() {
                rules.push(Arc::new(JoinStrategy { map_joins: self.map_joins }));
                continue;
            }
            if rule.name() == FilterPushdown::new_post_optimization().name() {
                rules.push(Arc::new(Finish { concurrency: self.ordered_concurrency(shape) }));
                rules.extend(shape.filters_top_rows.then_some(rule));
            } else if rule.name() != FilterPushdown::new().name() {
                rules.push(rule);
            }
        }
        rules
    }

    /// How many partitions run at once where they are merged in order, or `None` if the order does not matter.
    fn ordered_concurrency(&self, shape: Shape) -> Option<usize> {
        if shape.keeps_order { Some(self.threads) } else { (shape.bytes <= SERIAL_BYTES).then_some(usize::MAX) }
    }

    fn gather(&self, plan: Plan, shape: Shape) -> Plan {
        match self.ordered_concurrency(shape) {
            _ if plan.output_partitioning().partition_count() == 1 => plan,
            Some(concurrency) => Arc::new(ConcatExec::new(plan, concurrency)),
            None => Arc::new(CoalescePartitionsExec::new(plan)),
        }
    }
}

fn config(partitions: usize) -> SessionConfig {
    let mut config = SessionConfig::new()
        .with_target_partitions(partitions)
        .with_create_default_catalog_and_schema(false)
        .with_round_robin_repartition(false)
        .with_repartition_file_scans(false);
    let options = config.options_mut();
    // Logical and physical expressions disagree on nullability, which nothing of ours relies on.
    options.execution.skip_physical_aggregate_schema_check = true;
    // Testing each row against the least value so far costs as much as the `min` that it would spare.
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    // Rows that are partitioned by some of an aggregate's keys need no second shuffle, however few the threads.
    options.optimizer.subset_repartition_threshold = 1;
    // Our own joins place their own filters.
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    config
}

/// What decides how a plan is spread over threads and files.
#[derive(Clone, Copy)]
struct Shape {
    /// Of all the files scanned.
    bytes: u64,
    keeps_order: bool,
    aggregates: bool,
    /// Whether a top-N sort hands its bound to the scans.
    filters_top_rows: bool,
}

impl Shape {
    fn of(plan: &LogicalPlan) -> Result<Self> {
        let mut shape = Self { bytes: 0, keeps_order: true, aggregates: false, filters_top_rows: false };
        let mut deepest_top = None;
        plan.apply_with_subqueries(|node| {
            if matches!(node, LogicalPlan::Sort(sort) if sort.fetch.is_some()) {
                deepest_top = deepest_top.max(Some(computing_depth(node)));
            }
            match node {
                LogicalPlan::TableScan(scan) => {
                    shape.bytes += source_as_provider(&scan.source)?.downcast_ref().map_or(0, HiveScan::weight);
                }
                LogicalPlan::Aggregate(_) | LogicalPlan::Distinct(_) => {
                    shape.keeps_order = false;
                    shape.aggregates = true;
                }
                LogicalPlan::EmptyRelation(_)
                | LogicalPlan::Filter(_)
                | LogicalPlan::Limit(_)
                | LogicalPlan::Projection(_)
                | LogicalPlan::SubqueryAlias(_)
                | LogicalPlan::Union(_)
                | LogicalPlan::Unnest(_)
                | LogicalPlan::Values(_) => {}
                _ => shape.keeps_order = false,
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(Self { filters_top_rows: deepest_top.is_some_and(|depth| depth <= MOST_COMPUTING_STEPS), ..shape })
    }
}

/// The longest chain of projections that compute.
fn computing_depth(plan: &LogicalPlan) -> usize {
    let is_column = |expr: &Expr| {
        matches!(expr, Expr::Column(_)) || matches!(expr, Expr::Alias(alias) if alias.expr.try_as_col().is_some())
    };
    let computes = matches!(plan, LogicalPlan::Projection(projection) if !projection.expr.iter().all(is_column));
    usize::from(computes) + plan.inputs().into_iter().map(computing_depth).max().unwrap_or(0)
}
