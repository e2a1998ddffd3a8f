//! A bound aggregate as DataFusion sees it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result as EngineResult;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use parking_lot::Mutex;
use skep_error::Result;
use skep_types::HiveType;

use super::gather::{Gathering, Groups, Reduce};
use crate::call::Binding;
use crate::window::Frame;
use crate::{Call, Typed, ordering_key, to_engine};

/// Makes the accumulators of an aggregate that does not keep its rows.
pub(super) trait Accumulators: Send + Sync {
    fn state_types(&self) -> Vec<DataType>;

    fn grouped(&self) -> Box<dyn GroupsAccumulator>;

    fn single(&self) -> Box<dyn Accumulator> {
        Box::new(OneGroup::new(self.grouped()))
    }

    /// The aggregate of each frame, if there is a quicker way to it than to start afresh for each.
    fn slide(&self, _columns: &[ArrayRef], _frames: &[Frame], _distinct: bool) -> Option<Result<ArrayRef>> {
        None
    }
}

/// Everything but `binding` follows from `binding`, so it alone is compared and serialized.
///
/// DISTINCT is read from each call and not from the binding, since the optimizer may replace it with a grouping.
pub(crate) struct BoundAggregate {
    pub binding: Binding,
    signature: Signature,
    arguments: Vec<DataType>,
    result: DataType,
    /// Absent if the aggregate needs all its rows.
    pub(super) accumulators: Option<Arc<dyn Accumulators>>,
    /// Computes the aggregate from all its rows, which DISTINCT needs too.
    pub(super) reduce: Arc<Reduce>,
}

/// Ends the binding of an aggregate that keeps a state for each group.
pub(super) fn accumulating(mut call: Call, ty: HiveType, accumulators: impl Accumulators + 'static) -> Result<Typed> {
    // The optimizer may group by these in place of DISTINCT.
    if call.distinct {
        call.args = call.args.into_iter().map(ordering_key).collect::<Result<_>>()?;
    }
    let accumulators: Arc<dyn Accumulators> = Arc::new(accumulators);
    let shared = Arc::clone(&accumulators);
    let reduce = move |groups: &Groups| {
        let mut accumulator = shared.grouped();
        accumulator.update_batch(&groups.columns, &groups.of_each_row(), None, groups.count())?;
        accumulator.evaluate(EmitTo::All)
    };
    Ok(bind(call, ty, Some(accumulators), Arc::new(reduce)))
}

/// Ends the binding of an aggregate that is computed from all the rows of each group.
pub(super) fn gathering(
    call: Call,
    ty: HiveType,
    reduce: impl Fn(&Groups) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Typed> {
    Ok(bind(call, ty, None, Arc::new(move |groups| reduce(groups).map_err(to_engine))))
}

fn bind(call: Call, ty: HiveType, accumulators: Option<Arc<dyn Accumulators>>, reduce: Arc<Reduce>) -> Typed {
    let (distinct, arguments) = (call.distinct, call.args.iter().map(|arg| arg.ty.to_arrow()).collect());
    let (binding, args) = call.into_parts();
    super::native(BoundAggregate::function(binding, arguments, &ty, accumulators, reduce), args, distinct, ty)
}

impl BoundAggregate {
    pub(super) fn function(
        binding: Binding,
        arguments: Vec<DataType>,
        ty: &HiveType,
        accumulators: Option<Arc<dyn Accumulators>>,
        reduce: Arc<Reduce>,
    ) -> Arc<AggregateUDF> {
        let (signature, result) = (Signature::variadic_any(Volatility::Immutable), ty.to_arrow());
        Arc::new(AggregateUDF::new_from_impl(Self { binding, signature, arguments, result, accumulators, reduce }))
    }

    fn accumulators(&self, distinct: bool) -> Option<&dyn Accumulators> {
        self.accumulators.as_deref().filter(|_| !distinct)
    }

    fn gathering(&self, distinct: bool) -> Box<Gathering> {
        Box::new(Gathering::new(self.arguments.clone(), distinct, Arc::clone(&self.reduce)))
    }
}

impl AggregateUDFImpl for BoundAggregate {
    fn name(&self) -> &str {
        &self.binding.function
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> EngineResult<DataType> {
        Ok(self.result.clone())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> EngineResult<Vec<FieldRef>> {
        let lists = || self.arguments.iter().map(|ty| DataType::new_list(ty.clone(), true)).collect();
        let types = self.accumulators(args.is_distinct).map_or_else(lists, Accumulators::state_types);
        let field = |(index, ty): (usize, _)| Field::new(format_state_name(args.name, &index.to_string()), ty, true);
        Ok(types.into_iter().enumerate().map(field).map(Arc::new).collect())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> EngineResult<Box<dyn Accumulator>> {
        Ok(match self.accumulators(args.is_distinct) {
            Some(accumulators) => accumulators.single(),
            None => Box::new(OneGroup::new(Box::new(self.gathering(args.is_distinct).of_one_group()))),
        })
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> EngineResult<Box<dyn GroupsAccumulator>> {
        Ok(match self.accumulators(args.is_distinct) {
            Some(accumulators) => accumulators.grouped(),
            None => self.gathering(args.is_distinct),
        })
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    /// The aggregate of no rows.
    fn default_value(&self, _: &DataType) -> EngineResult<ScalarValue> {
        let columns = self.arguments.iter().map(new_empty_array).collect();
        ScalarValue::try_from_array(&(self.reduce)(&Groups { offsets: OffsetBuffer::new_zeroed(1), columns })?, 0)
    }
}

impl PartialEq for BoundAggregate {
    fn eq(&self, other: &Self) -> bool {
        self.binding == other.binding
    }
}

impl Eq for BoundAggregate {}

impl Hash for BoundAggregate {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.binding.hash(state);
    }
}

impl fmt::Debug for BoundAggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.binding.fmt(f)
    }
}

/// The state of each row alone, which DataFusion asks for when rows are too varied for grouping them early to pay.
pub(super) fn rows_as_states(
    mut empty: impl GroupsAccumulator,
    columns: &[ArrayRef],
    filter: Option<&BooleanArray>,
) -> EngineResult<Vec<ArrayRef>> {
    let rows = columns[0].len();
    empty.update_batch(columns, &Vec::from_iter(0..rows), filter, rows)?;
    empty.state(EmitTo::All)
}

/// A grouped accumulator in the service of an aggregate with no GROUP BY.
struct OneGroup {
    /// Never contended. DataFusion wants this kind of accumulator to be `Sync`, and the other need not be.
    grouped: Mutex<Box<dyn GroupsAccumulator>>,
    zeros: Vec<usize>,
}

impl OneGroup {
    fn new(grouped: Box<dyn GroupsAccumulator>) -> Self {
        Self { grouped: Mutex::new(grouped), zeros: Vec::new() }
    }

    fn parts(&mut self, rows: usize) -> (&mut dyn GroupsAccumulator, &[usize]) {
        self.zeros.resize(rows, 0);
        (self.grouped.get_mut().as_mut(), &self.zeros)
    }
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> EngineResult<()> {
        let (grouped, zeros) = self.parts(columns[0].len());
        grouped.update_batch(columns, zeros, None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> EngineResult<()> {
        let (grouped, zeros) = self.parts(states[0].len());
        grouped.merge_batch(states, zeros, 1)
    }

    fn state(&mut self) -> EngineResult<Vec<ScalarValue>> {
        self.parts(0).0.state(EmitTo::First(1))?.iter().map(|state| ScalarValue::try_from_array(state, 0)).collect()
    }

    fn evaluate(&mut self) -> EngineResult<ScalarValue> {
        ScalarValue::try_from_array(&self.parts(0).0.evaluate(EmitTo::First(1))?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.grouped.lock().size()
    }
}

impl fmt::Debug for OneGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OneGroup")
    }
}

/// Takes the states that are to be emitted. [`OneGroup`] asks for its one even if no row has come.
pub(super) fn take_states<T: Default>(states: &mut Vec<T>, emit: EmitTo) -> Vec<T> {
    if let EmitTo::First(count) = emit {
        states.resize_with(count.max(states.len()), T::default);
    }
    emit.take_needed(states)
}
