//! Drops rows that cannot be among the first few of their window partition, before they are shuffled and sorted.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{DataType, Float64Type, Schema};
use datafusion::common::Result;
use datafusion::physical_expr::PhysicalSortExpr;
use parking_lot::Mutex;

use crate::Expression;
use crate::kernels::call;
use crate::keys::{Keys, Layout, null_rows};

/// A thread gives up once it holds this many values, as it does where most partitions are small.
const MOST_HELD: usize = 1 << 17;

/// The name of the function that [`contenders`] calls.
pub const CONTENDS: &str = "may_rank";

/// A condition that fails only for a row of which `count` others of its partition sort first. `first` is the first of
/// the window's sort keys, and must be a number or a date.
pub fn contenders(
    partition: &[Expression],
    first: &PhysicalSortExpr,
    count: usize,
    rows: &Schema,
) -> Option<Expression> {
    let types: Vec<_> = partition.iter().map(|key| key.data_type(rows).ok()).collect::<Option<_>>()?;
    let layout = if types.is_empty() { None } else { Some(Layout::new(types, true)?) };
    first.expr.data_type(rows).ok().filter(|ty| ty.is_numeric() || *ty == DataType::Date32)?;
    let (args, options) = ([&first.expr].into_iter().chain(partition).cloned().collect(), first.options);
    // Any leaders will do for any batch, so each thread takes whichever are idle.
    let idle = Mutex::new(Vec::new());
    Some(call(CONTENDS, args, DataType::Boolean, move |args| {
        let idle = || idle.lock();
        let new = || Leaders { keys: layout.clone().map(|layout| Keys::new(layout, 0)), ..Leaders::default() };
        let mut leaders = idle().pop().unwrap_or_else(new);
        let kept = leaders.admit(args, options, count)?;
        idle().push(leaders);
        Ok(Arc::new(BooleanArray::from(kept)))
    }))
}

#[derive(Default)]
struct Leaders {
    keys: Option<Keys>,
    /// For each partition, the least scores so far.
    scores: Vec<BinaryHeap<Score>>,
    held: usize,
}

impl Leaders {
    fn admit(&mut self, args: &[ArrayRef], options: SortOptions, count: usize) -> Result<BooleanBuffer> {
        let rows = args[0].len();
        if self.held > MOST_HELD {
            (self.keys, self.scores) = (None, Vec::new());
            return Ok(BooleanBuffer::new_set(rows));
        }
        let partitions = self.keys.as_mut().map_or_else(|| vec![0; rows], |keys| keys.add(&args[1..]));
        self.scores.resize_with(self.keys.as_ref().map_or(1, Keys::len), BinaryHeap::new);
        let scores = scores(&args[0], options)?;
        Ok(BooleanBuffer::collect_bool(rows, |row| {
            let (score, leaders) = (Score(scores[row]), &mut self.scores[partitions[row] as usize]);
            if leaders.len() < count {
                leaders.push(score);
                self.held += 1;
                return true;
            }
            leaders.peek_mut().filter(|last| score <= **last).map(|mut last| *last = score).is_some()
        }))
    }
}

/// A row that sorts before another never has the greater score. Rounding only makes more of them tie.
fn scores(key: &ArrayRef, options: SortOptions) -> Result<Vec<f64>> {
    let key = if *key.data_type() == DataType::Date32 { &cast(key, &DataType::Int32)? } else { key };
    let (numbers, sign) = (cast(key, &DataType::Float64)?, if options.descending { -1.0 } else { 1.0 });
    // NaN is the greatest, and adding zero leaves only one zero.
    let score = |number: &f64| sign * number.min(f64::INFINITY) + 0.0;
    let mut scores: Vec<_> = numbers.as_primitive::<Float64Type>().values().iter().map(score).collect();
    let of_null = if options.nulls_first { f64::NEG_INFINITY } else { f64::INFINITY };
    key.nulls().into_iter().for_each(|nulls| null_rows(nulls, |row| scores[row] = of_null));
    Ok(scores)
}

/// Never NaN.
#[derive(Clone, Copy, PartialEq)]
struct Score(f64);

impl Eq for Score {}

impl Ord for Score {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
