//! DataFusion's operators under Hive's names.
//!
//! A plan over little data has one partition, so it needs no operator to bring rows with equal keys together. Its
//! shuffles are shown all the same, where its operators depend on that: a query reads alike on small and large tables.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::physical_expr::expressions as physical;
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, SlidingAggregateWindowExpr, StandardWindowExpr};
use datafusion::physical_expr::{LexOrdering, conjunction};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::{InterleaveExec, UnionExec};
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::windows::WindowUDFExpr;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning, WindowExpr};
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_exec::{
    BucketsExec, ConcatExec, GenerateExec, HiveSource, Plan, SharedExec, TransformExec, WindowExec, WriteExec,
};

use super::columns::{name_columns, names, stem};
use super::dag::{Dag, Edge, Flow, Shuffle};
use super::document::{Lines, fields, section};
use super::expression::{Expression, Scope, sort_key};
use super::figures::{Cost, estimate};
use super::{Detail, storage};

impl<'a> Dag<'a> {
    pub fn of_query(plan: &Plan, detail: Detail<'a>) -> Result<Self> {
        let mut dag = Self::new(detail);
        let mut flow = dag.flow(plan)?;
        // Gathering the partitions is what the fetch does.
        flow.shuffle.take_if(|shuffle| shuffle.edge == Edge::Gather && shuffle.top.is_none());
        dag.end(&mut flow, "File Output Operator", fields([("destination", "client".into())]), Cost::default());
        Ok(dag)
    }

    pub fn of_write(plan: &Plan, detail: Detail<'a>) -> Result<Self> {
        let write = plan.downcast_ref::<WriteExec>().ok_or_else(|| Error::internal("A write has no writer"))?;
        let mut dag = Self::new(detail);
        let mut flow = dag.flow(plan.children()[0])?;
        dag.end(&mut flow, "File Output Operator", storage::file_output(write.spec(), detail), Cost::default());
        dag.charge(&flow, &[], dag.cost_of(plan));
        Ok(dag)
    }

    /// Adds an operator and all beneath it.
    pub(super) fn flow(&mut self, plan: &Plan) -> Result<Flow> {
        let mut flow = match plan.children()[..] {
            [] => match plan.downcast_ref::<SharedExec>() {
                Some(shared) => self.shared(shared.number(), |dag| dag.flow(shared.input()))?,
                None => self.scan(plan),
            },
            _ if plan.is::<UnionExec>() || plan.is::<InterleaveExec>() => self.union(plan)?,
            [input] => {
                let outer = self.is_in_buckets;
                self.is_in_buckets |= plan.is::<BucketsExec>();
                let mut flow = self.flow(input)?;
                self.is_in_buckets = outer;
                self.unary(plan, input, &mut flow)?;
                flow
            }
            _ => self.join(plan)?,
        };
        let cost = self.cost_of(plan);
        let expected = estimate(plan, self.detail.estimates);
        match (&mut flow.shuffle, HiveSource::of(plan.as_ref())) {
            (Some(shuffle), _) => shuffle.cost.add(cost),
            (None, Some((_, source))) => {
                self.charge(&flow, &["TableScan"], cost);
                self.annotate(
                    &flow,
                    &["Filter Operator"],
                    if source.filters().is_empty() { Lines::new() } else { expected },
                );
            }
            // These show no operator of their own.
            _ if plan.is::<UnionExec>() || plan.is::<InterleaveExec>() || plan.is::<SharedExec>() => {}
            _ if plan.is::<LocalLimitExec>() => {}
            _ => {
                self.annotate(&flow, &[], expected);
                self.charge(&flow, &[], cost);
            }
        }
        // Many operators stop at a limit that was pushed into them.
        if let Some(rows) = plan.fetch().filter(|_| !plan.is::<GlobalLimitExec>()) {
            match &mut flow.shuffle {
                Some(shuffle) => shuffle.top = Some(rows),
                None => self.push_limit(&mut flow, 0, Some(rows)),
            }
        }
        let rows = self.rows_of(plan);
        match &mut flow.shuffle {
            Some(shuffle) => shuffle.rows = rows.or(shuffle.rows),
            None => self.count(&mut flow, rows),
        }
        Ok(flow)
    }

    fn cost_of(&self, plan: &Plan) -> Cost {
        match self.detail.reported.and_then(|reported| reported.of(plan)) {
            Some((_, cost)) => cost,
            None if self.detail.counted => Cost::of(plan),
            None => Cost::default(),
        }
    }

    fn rows_of(&self, plan: &Plan) -> Option<usize> {
        if let Some((rows, _)) = self.detail.reported.and_then(|reported| reported.of(plan)) {
            return rows;
        }
        let rows = match plan.metrics() {
            // All its readers count in one place.
            Some(_) if plan.is::<SharedExec>() => None,
            Some(metrics) => metrics.output_rows(),
            None => plan.is::<PlaceholderRowExec>().then_some(1),
        };
        rows.filter(|_| self.detail.counted)
    }

    fn scan(&mut self, plan: &Plan) -> Flow {
        let Some((config, source)) = HiveSource::of(plan.as_ref()) else {
            let mut flow = self.start(name_columns(&plan.schema(), []), Lines::new());
            let columns = names(&flow.columns);
            self.push(&mut flow, "TableScan", fields([("alias", "_dummy_table".into()), ("columns", columns)]));
            if plan.is::<EmptyExec>() {
                self.push_limit(&mut flow, 0, Some(0));
            }
            return flow;
        };
        let spec = source.spec();
        let columns = name_columns(&spec.schema, spec.types.iter().cloned().map(Some));
        let scope = Scope { columns: &columns, schema: &spec.schema };
        let paths = if self.detail.extended { storage::paths(spec, self.detail) } else { Lines::new() };
        let mut flow = self.start(columns.clone(), paths);

        let filter = (!source.filters().is_empty()).then(|| scope.typed([&conjunction(source.filters().to_vec())]));
        let hinted = source.hints().iter().flat_map(|hint| hint.children()).map(|key| scope.text(key));
        let rows = source.unfiltered(config.statistics().num_rows.get_value().copied().unwrap_or_default());
        let (basic, of_columns) = match (spec.facts.rows, spec.facts.columns.iter().flatten().count()) {
            (None, _) => ("PARTIAL", "NONE"),
            (_, 0) => ("COMPLETE", "NONE"),
            (_, known) => ("COMPLETE", if known == spec.data_columns() { "COMPLETE" } else { "PARTIAL" }),
        };
        let rows = spec.facts.rows.unwrap_or(rows as u64);
        let scan = fields([
            ("table", if self.detail.is_drawn { spec.table.clone() } else { String::new() }),
            ("alias", spec.alias.clone()),
            ("filterExpr", filter.clone().unwrap_or_default()),
            ("indexes", source.indexes().join(", ")),
            ("dynamic filter keys", hinted.unique().join(", ")),
            ("partitions read", if spec.partition_columns > 0 { spec.parts.len().to_string() } else { String::new() }),
            (
                "Statistics",
                format!("Num rows: {rows} Data size: {} Basic stats: {basic} Column stats: {of_columns}", spec.bytes()),
            ),
        ]);
        let stored = spec.store.iter().flat_map(|store| store.division()).flat_map(|division| &division.description);
        let stored = stored.flat_map(|(name, value)| fields([(name.as_str(), value.clone())]));
        self.push(&mut flow, "TableScan", scan.into_iter().chain(stored).collect());
        if let Some(filter) = filter {
            // The rows that fail are never built, so nothing counts them.
            self.count(&mut flow, None);
            self.push(&mut flow, "Filter Operator", fields([("predicate", filter)]));
        }
        self.select(plan, &source.columns().expr_iter().collect_vec(), scope, &mut flow);
        flow
    }

    fn union(&mut self, plan: &Plan) -> Result<Flow> {
        let branches: Vec<_> = plan.children().into_iter().map(|branch| self.flow(branch)).try_collect()?;
        let types = (0..plan.schema().fields().len()).map(|position| {
            branches.iter().map(|branch| branch.columns[position].ty.clone()).all_equal_value().ok()?
        });
        let columns = name_columns(&plan.schema(), types);
        Ok(self.unite(branches, columns))
    }

    fn unary(&mut self, plan: &Plan, input: &Plan, flow: &mut Flow) -> Result<()> {
        let (columns, schema) = (flow.columns.clone(), input.schema());
        let scope = Scope { columns: &columns, schema: &schema };
        if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
            self.select(plan, &projection.projection_expr().expr_iter().collect_vec(), scope, flow);
        } else if let Some(filter) = plan.downcast_ref::<FilterExec>() {
            self.push(flow, "Filter Operator", fields([("predicate", scope.typed([filter.predicate()]))]));
            if let Some(kept) = filter.projection() {
                flow.columns = kept.iter().map(|&index| columns[index].clone()).collect();
            }
        } else if let Some(aggregate) = plan.downcast_ref::<AggregateExec>() {
            self.group_by(aggregate, plan, scope, flow);
        } else if let Some(limit) = plan.downcast_ref::<GlobalLimitExec>() {
            self.push_limit(flow, limit.skip(), limit.fetch());
        } else if let Some(sort) = plan.downcast_ref::<SortExec>() {
            self.sort(sort.expr(), is_single(plan), scope, flow);
        } else if let Some(merge) = plan.downcast_ref::<SortPreservingMergeExec>() {
            self.sort(merge.expr(), true, scope, flow);
        } else if let Some(repartition) = plan.downcast_ref::<RepartitionExec>() {
            let keys = if let Partitioning::Hash(keys, _) = repartition.partitioning() { &keys[..] } else { &[] };
            self.settle(flow);
            flow.shuffle = Some(Shuffle::new(Edge::Simple, scope.typed(keys)));
        } else if plan.is::<CoalescePartitionsExec>() || plan.is::<ConcatExec>() {
            self.settle(flow);
            flow.shuffle = Some(Shuffle::new(Edge::Gather, String::new()));
        } else if let Some(window) = plan.downcast_ref::<WindowExec>() {
            if let Some(keys) = LexOrdering::new(window.sort_keys().to_vec()) {
                self.sort(&keys, is_single(plan), scope, flow);
            }
            self.window(window.calls(), plan, scope, flow);
        } else if let Some(unnest) = plan.downcast_ref::<UnnestExec>() {
            let lists =
                unnest.list_column_indices().iter().map(|list| &columns[list.index_in_input_schema].name).join(", ");
            let outer = if unnest.options().preserve_nulls() { "true" } else { "" };
            let udtf = [("function name", "inline".into()), ("arguments", lists), ("outer lateral view", outer.into())];
            self.push(flow, "UDTF Operator", fields(udtf));
            flow.columns = name_columns(&plan.schema(), columns.into_iter().map(|column| column.ty));
        } else if let Some(generate) = plan.downcast_ref::<GenerateExec>() {
            self.push(flow, "UDTF Operator", fields([("function", scope.text(&generate.rows))]));
            flow.columns = name_columns(&plan.schema(), columns.into_iter().map(|column| column.ty));
        } else if let Some(transform) = plan.downcast_ref::<TransformExec>() {
            self.push(flow, "Transform Operator", storage::transform(transform, self.detail));
            let types = transform.script().output.columns.iter().map(|column| Some(column.ty.clone()));
            flow.columns = name_columns(&plan.schema(), types);
        } else if plan.is::<BucketsExec>() {
            let buckets = input.output_partitioning().partition_count().to_string();
            self.annotate(flow, &["Map Join Operator", "Merge Join Operator"], fields([("buckets", buckets)]));
        } else if !plan.is::<CooperativeExec>() && !plan.is::<LocalLimitExec>() {
            return Err(Error::unsupported(format_args!("EXPLAIN of {}", plan.name())));
        }
        Ok(())
    }

    fn select(&mut self, plan: &Plan, exprs: &[Expression], scope: Scope, flow: &mut Flow) {
        let schema = plan.schema();
        let types = exprs.iter().zip(schema.fields()).map(|(expr, field)| {
            // A cast that changes no byte, as from varchar to string, leaves only a new name in the plan.
            let is_same = expr.downcast_ref::<physical::Column>().is_some_and(|column| column.name() == field.name());
            scope.type_of(expr).filter(|_| is_same || *field.data_type() != DataType::BinaryView)
        });
        let columns = name_columns(&schema, types);
        self.push(
            flow,
            "Select Operator",
            fields([("expressions", scope.typed(exprs)), ("outputColumnNames", names(&columns))]),
        );
        flow.columns = columns;
    }

    /// Makes a sort a part of the shuffle before it, if there is one.
    fn sort(&mut self, keys: &LexOrdering, is_total: bool, scope: Scope, flow: &mut Flow) {
        let sort_by = scope.typed(keys.iter().map(|key| &key.expr));
        let absorbs =
            |shuffle: &Shuffle| shuffle.sort_by == sort_by || shuffle.sort_by.is_empty() && shuffle.top.is_none();
        if !flow.shuffle.as_ref().is_none_or(absorbs) {
            self.settle(flow);
        }
        let shuffle = flow.shuffle.get_or_insert_with(|| Shuffle::new(Edge::OneToOne, String::new()));
        if is_total {
            shuffle.edge = Edge::Simple;
        }
        shuffle.sort_by = sort_by;
        shuffle.directions = keys.iter().map(|key| if key.options.descending { '-' } else { '+' }).collect();
        shuffle.nulls = keys.iter().map(|key| if key.options.nulls_first { 'a' } else { 'z' }).collect();
    }

    fn group_by(&mut self, aggregate: &AggregateExec, plan: &Plan, scope: Scope, flow: &mut Flow) {
        let grouping = aggregate.group_expr();
        let keys = grouping.input_exprs();
        let mode = match aggregate.mode() {
            AggregateMode::Partial => "hash",
            AggregateMode::PartialReduce => "partials",
            AggregateMode::Final | AggregateMode::FinalPartitioned => "mergepartial",
            AggregateMode::Single | AggregateMode::SinglePartitioned => "complete",
        };
        if mode != "hash" && is_single(plan) {
            let edge = if keys.is_empty() { Edge::Gather } else { Edge::Simple };
            flow.shuffle.get_or_insert_with(|| Shuffle::new(edge, scope.typed(&keys)));
        }

        // A merge reads the states that follow the keys, and not the arguments.
        let mut states = scope.columns.iter().skip(keys.len());
        let mut calls = Vec::new();
        for (call, filter) in aggregate.aggr_expr().iter().zip(aggregate.filter_expr()) {
            let (name, args, width) =
                (call.fun().name(), call.expressions(), call.state_fields().map_or(1, |state| state.len()));
            if matches!(mode, "mergepartial" | "partials") {
                let state = states.by_ref().take(width).cloned().collect_vec();
                calls.push(format!("{name}({})", names(&state)));
                continue;
            }
            let distinct = if call.is_distinct() { "DISTINCT " } else { "" };
            let filter =
                filter.as_ref().map(|filter| format!(" FILTER (WHERE {})", scope.text(filter))).unwrap_or_default();
            calls.push(format!("{name}({distinct}{}){filter}", scope.list(&args)));
        }
        let sets = grouping.groups().iter().filter(|_| grouping.has_grouping_set()).map(|left_out| {
            format!("({})", scope.list(keys.iter().zip(left_out).filter(|(_, is_out)| !**is_out).map(|(key, _)| key)))
        });
        let columns = name_columns(&plan.schema(), keys.iter().map(|key| scope.type_of(key)));
        let group_by = fields([
            ("aggregations", calls.join(", ")),
            ("keys", scope.typed(&keys)),
            ("grouping sets", sets.format(", ").to_string()),
            ("mode", mode.into()),
            ("outputColumnNames", names(&columns)),
        ]);
        self.push(flow, "Group By Operator", group_by);
        flow.columns = columns;
    }

    fn window(&mut self, calls: &[Arc<dyn WindowExpr>], plan: &Plan, scope: Scope, flow: &mut Flow) {
        let columns = name_columns(&plan.schema(), scope.columns.iter().map(|column| column.ty.clone()));
        let definitions = calls.iter().zip(&columns[scope.columns.len()..]).flat_map(|(call, column)| {
            let (name, args) = window_function(call.as_ref());
            let order = call
                .order_by()
                .iter()
                .map(|key| sort_key(&scope.text(&key.expr), key.options.descending, key.options.nulls_first));
            let definition = fields([
                ("alias", column.name.clone()),
                ("arguments", scope.list(&args)),
                ("name", name),
                ("order by", order.format(", ").to_string()),
                ("partition by", scope.list(call.partition_by())),
                ("window frame", call.get_window_frame().to_string()),
            ]);
            section("window function definition", 2, definition)
        });
        let table = section("Windowing table definition", 2, section("window functions:", 4, definitions));
        self.push(flow, "PTF Operator", section("Function definitions:", 4, table));
        flow.columns = columns;
    }
}

pub(super) fn is_single(plan: &Plan) -> bool {
    plan.output_partitioning().partition_count() == 1
}

/// The name and the arguments of a window call.
fn window_function(call: &dyn WindowExpr) -> (String, Vec<Expression>) {
    let any = call.as_any();
    let standard = any.downcast_ref().map(StandardWindowExpr::get_standard_func_expr);
    if let Some(function) = standard.and_then(|function| function.as_any().downcast_ref::<WindowUDFExpr>()) {
        return (function.fun().name().into(), function.args().to_vec());
    }
    let plain = any.downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr);
    let aggregate = plain.or_else(|| any.downcast_ref().map(SlidingAggregateWindowExpr::get_aggregate_expr));
    (aggregate.map_or(stem(call.name()), |aggregate| aggregate.fun().name()).into(), call.expressions())
}
