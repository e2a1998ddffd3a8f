//! Users' Java aggregates. Their one argument is a struct of those that are not constant.
//!
//! Rows go to buffers in the JVM. The state of a group is the list of its partial results, which stay here, where they
//! count as memory and can spill, until they are merged at the end. So an evaluator is never asked for Hive's PARTIAL2,
//! which Hive itself seldom uses and many get wrong.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, UInt32Array, new_empty_array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::logical_expr::{EmitTo, Expr, GroupsAccumulator};
use skep_jvm::{Caller, PerTask};

use super::bound::{Accumulators, BoundAggregate, rows_as_states};
use super::gather::{Gathering, Groups, Reduce, complete_rows};
use crate::call::Binding;
use crate::java::JavaCall;
use crate::{Typed, to_engine};

const PARTIAL: DataType = DataType::BinaryView;
/// A guess at what a group's buffer takes.
const BUFFER_BYTES: usize = 128;
/// A buffer may grow with its rows. So they are all emptied after this many, provided that each group has had several.
const ROWS_BETWEEN_FLUSHES: usize = 1 << 20;
const ROWS_PER_FLUSHED_GROUP: usize = 8;

pub(crate) fn build(binding: Binding, java: Arc<JavaCall>, args: Vec<Expr>) -> Typed {
    let (shared, callers) = (java.clone(), PerTask::new(java.call.java()));
    let reduce: Arc<Reduce> = Arc::new(move |groups: &Groups| {
        let columns = match &groups.columns[0] {
            rows if shared.call.manner.is_complete() => fields(rows, &shared).to_vec(),
            // The aggregate of no rows is asked for in the arguments' type.
            partials if partials.is_empty() => vec![new_empty_array(&PARTIAL)],
            partials => vec![partials.clone()],
        };
        callers.with(|| shared.call.open(), |caller| caller.finish(&groups.offsets, &columns)).map_err(to_engine)
    });
    let (ty, has_partials) = (java.call.result.clone(), !java.call.manner.is_complete());
    let accumulators = has_partials.then(|| Arc::new(Aggregate { java, reduce: reduce.clone() }) as _);
    let (distinct, arguments) = (binding.distinct, binding.types.iter().map(|ty| ty.to_arrow()).collect());
    super::native(BoundAggregate::function(binding, arguments, &ty, accumulators, reduce), args, distinct, ty)
}

fn fields<'a>(rows: &'a ArrayRef, java: &JavaCall) -> &'a [ArrayRef] {
    &rows.as_struct().columns()[..java.varying.len()]
}

#[derive(Clone)]
struct Aggregate {
    java: Arc<JavaCall>,
    reduce: Arc<Reduce>,
}

impl Aggregate {
    fn start(&self) -> Buffers {
        let partials = Gathering::new(vec![PARTIAL], false, self.reduce.clone());
        Buffers { aggregate: self.clone(), caller: None, buffered_rows: 0, group_count: 0, partials }
    }
}

impl Accumulators for Aggregate {
    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::new_list(PARTIAL, true)]
    }

    fn grouped(&self) -> Box<dyn GroupsAccumulator> {
        Box::new(self.start())
    }
}

struct Buffers {
    aggregate: Aggregate,
    caller: Option<Caller>,
    buffered_rows: usize,
    group_count: usize,
    partials: Gathering,
}

impl Buffers {
    fn flush(&mut self) -> Result<()> {
        let has_rows = std::mem::take(&mut self.buffered_rows) > 0;
        let partials = match self.caller.as_mut().filter(|_| has_rows) {
            Some(caller) => caller.take_partials().map_err(to_engine)?,
            None => new_empty_array(&PARTIAL),
        };
        let groups = Vec::from_iter(0..partials.len());
        self.partials.update_batch(&[partials], &groups, None, self.group_count)
    }

    fn before_emitting(&mut self, emit: EmitTo) -> Result<&mut Gathering> {
        self.flush()?;
        self.group_count = if let EmitTo::First(count) = emit { self.group_count.saturating_sub(count) } else { 0 };
        Ok(&mut self.partials)
    }
}

impl GroupsAccumulator for Buffers {
    fn update_batch(
        &mut self,
        columns: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        if let Some(passed) = complete_rows(&[], filter) {
            let rows = UInt32Array::from_iter_values(passed.valid_indices().map(|row| row as u32));
            let groups = Vec::from_iter(passed.valid_indices().map(|row| groups[row]));
            return self.update_batch(&[take(&columns[0], &rows, None)?], &groups, None, group_count);
        }
        let java = &self.aggregate.java;
        let caller = match &mut self.caller {
            Some(caller) => caller,
            unset => unset.insert(java.call.open().map_err(to_engine)?),
        };
        caller.iterate(groups, fields(&columns[0], java)).map_err(to_engine)?;
        (self.group_count, self.buffered_rows) = (group_count, self.buffered_rows + groups.len());
        let is_due = self.buffered_rows >= ROWS_BETWEEN_FLUSHES.max(group_count * ROWS_PER_FLUSHED_GROUP);
        if is_due { self.flush() } else { Ok(()) }
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.group_count = group_count;
        self.partials.merge_batch(states, groups, group_count)
    }

    fn convert_to_state(&self, columns: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        rows_as_states(self.aggregate.start(), columns, filter)
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        self.before_emitting(emit)?.state(emit)
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        self.before_emitting(emit)?.evaluate(emit)
    }

    fn size(&self) -> usize {
        self.partials.size() + self.group_count.min(self.buffered_rows) * BUFFER_BYTES
    }
}
