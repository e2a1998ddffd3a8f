//! Functions that choose among their arguments.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::{gt, lt};
use arrow::compute::{interleave, nullif};
use arrow::datatypes::{Field, Schema};
use arrow::error::ArrowError;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::{BinaryExpr, Case, Expr, Operator, col};
use datafusion::physical_expr::create_physical_expr;
use itertools::Itertools;
use skep_error::Result;
use skep_types::{HiveType, common_type, comparison_type};

use crate::cast::CAST;
use crate::codec::scalar_binding;
use crate::engine_error::EngineResult;
use crate::kernel::{Batch, fixed};
use crate::operator::comparison::{compare, unify};
use crate::{Call, Function, Typed};

pub static FUNCTIONS: &[Function] = &[
    Function::scalar("when(condition, value, ...) -> the values' common type", when)
        .docs("`CASE WHEN condition THEN value ... [ELSE value] END`. Only the chosen value is evaluated.")
        .examples(&[("CASE WHEN false THEN 1 WHEN true THEN 2.5 END", "2.5"), ("CASE WHEN false THEN 1 END", "NULL")]),
    Function::scalar("case(x, match, value, ...) -> the values' common type", case)
        .docs("`CASE x WHEN match THEN value ... [ELSE value] END`. NULL matches nothing.")
        .examples(&[("CASE 2 WHEN 1 THEN 'one' WHEN 2 THEN 'two' ELSE 'many' END", "two")]),
    Function::scalar("if(condition, a, b) -> the common type of a and b", when)
        .docs("a if the condition is true, and b if it is false or NULL.")
        .examples(&[("if(NULL, 1, 2)", "2"), ("if(true, 1, 'b')", "1"), ("if(true, NULL, NULL)", "NULL")]),
    Function::scalar("coalesce(value, ...) -> the values' common type", coalesce)
        .aliases(&["nvl"])
        .docs("The first value that is not NULL. A function that could fail is not called after that one.")
        .examples(&[
            ("coalesce(NULL, 2, 3.5D)", "2.0"),
            ("nvl(string(NULL), 'b')", "b"),
            ("coalesce(1, assert_true(false))", "1"),
        ]),
    Function::scalar("nullif(a, b) -> the type of a", null_if)
        .docs("NULL if a equals b, and a otherwise.")
        .examples(&[("nullif(1, 1)", "NULL"), ("nullif(1, 2)", "1")]),
    Function::scalar("nullif computed once(a, b)", null_if_computed_once).hidden(),
    Function::scalar("greatest(a, b, ...) -> the values' common type", |call| extreme(call, |a, b| gt(a, b)))
        .docs("The greatest value, or NULL if any is NULL.")
        .examples(&[("greatest(1, 3, 2)", "3"), ("greatest('a', 'b')", "b"), ("greatest(1, NULL)", "NULL")]),
    Function::scalar("least(a, b, ...) -> the values' common type", |call| extreme(call, |a, b| lt(a, b)))
        .docs("The least value, or NULL if any is NULL.")
        .examples(&[("least(2, 1.5D)", "1.5")]),
];

fn when(call: Call) -> Result<Typed> {
    let mut conditions = (0..call.args.len() - 1).step_by(2);
    choose(conditions.try_fold(call, |call, index| call.widen(index, &HiveType::Boolean))?, 0)
}

fn case(mut call: Call) -> Result<Typed> {
    let positions = (1..call.args.len() - 1).step_by(2);
    let matches = positions.clone().map(|index| call.take(index)).collect_vec();
    let (operand, matches) = unify(call.take(0), matches, call.context)?;
    call.args[0] = operand;
    positions.zip(matches).for_each(|(index, value)| call.args[index] = value);
    choose(call, 1)
}

/// Beyond this, testing every row against every condition costs more than it saves.
const MAX_EAGER_ARGUMENTS: usize = 13;

/// Builds a CASE whose pairs of test and value begin at `first`, after any operand and before any ELSE.
fn choose(call: Call, first: usize) -> Result<Typed> {
    let count = call.args.len();
    let has_else = (count - first) % 2 == 1;
    let mut values = (first + 1..count).step_by(2).chain(has_else.then_some(count - 1));
    let ty = call.common(values.clone(), common_type)?;
    let call = values.clone().try_fold(call, |call, index| call.convert(index, &ty))?;
    // DataFusion merges the strings of several branches slowly, and values that are at hand need no laziness.
    let are_at_hand = values.all(|index| matches!(call.args[index].expr, Expr::Column(_) | Expr::Literal(..)));
    if first == 0
        && ty.is_text()
        && (4..=MAX_EAGER_ARGUMENTS).contains(&count)
        && are_at_hand
        && !call.args.iter().any(may_fail)
    {
        return call.or_default(count / 2 * 2, Typed::null(ty.clone())).accepting_nulls().returns(ty, first_chosen);
    }
    let mut exprs = call.into_exprs();
    let otherwise = exprs.pop_if(|_| has_else).map(Box::new);
    let mut exprs = exprs.into_iter().map(Box::new);
    let operand = exprs.by_ref().take(first).next();
    let case = Case::new(operand, exprs.tuples().collect(), otherwise);
    let lookup = if count > MAX_EAGER_ARGUMENTS { as_lookup(&case) } else { None };
    Ok(Typed::folded(Expr::Case(lookup.unwrap_or(case)), ty))
}

/// `CASE x WHEN 1 ...` for `CASE WHEN x = 1 ...`, which finds a row's branch without trying each.
fn as_lookup(case: &Case) -> Option<Case> {
    let mut operand = None;
    let branches = case.when_then_expr.iter().map(|(condition, value)| {
        let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = &**condition else { return None };
        let is_exact = !right.as_literal()?.data_type().is_floating();
        (is_exact && *operand.get_or_insert(left) == left).then(|| (right.clone(), value.clone()))
    });
    let branches = branches.collect::<Option<_>>()?;
    let operand = operand.filter(|operand| case.expr.is_none() && !operand.is_volatile())?;
    Some(Case::new(Some(operand.clone()), branches, case.else_expr.clone()))
}

/// The value that follows each row's first true condition, or else the last argument.
fn first_chosen(batch: &Batch) -> Result<ArrayRef> {
    let (otherwise, pairs) = batch.operands().split_last().expect("a CASE has arguments");
    let values = pairs.iter().skip(1).step_by(2).chain([otherwise]).collect_vec();
    let mut chosen = vec![values.len() - 1; batch.rows];
    for branch in (0..values.len() - 1).rev() {
        let condition = batch.array(2 * branch)?;
        let holds = condition.as_boolean().values();
        let holds = condition.nulls().map_or_else(|| holds.clone(), |nulls| holds & nulls.inner());
        holds.set_indices().for_each(|row| chosen[row] = branch);
    }
    let places = chosen.into_iter().enumerate().map(|(row, branch)| (branch, values[branch].position(row)));
    interleave(&values.iter().map(|value| &*value.array).collect_vec(), &places.collect_vec()).ours()
}

fn coalesce(call: Call) -> Result<Typed> {
    let ty = call.common(call.positions(), common_type)?;
    let mut call = call.convert_all(&ty)?;
    // A kernel is quicker, but a CASE evaluates a value only for the rows that need it.
    if call.args[1..].iter().any(may_fail) && call.args[..call.args.len() - 1].iter().all(can_repeat) {
        let last = call.args.pop().map(|last| Box::new(last.expr));
        let branches = call.into_exprs().into_iter().map(|value| (value.clone().is_not_null().into(), value.into()));
        return Ok(Typed::new(Expr::Case(Case::new(None, branches.collect(), last)), ty));
    }
    call.accepting_nulls().returns(ty, |batch| {
        (1..batch.operands().len()).try_fold(batch.array(0)?, |found, next| match found.logical_nulls() {
            Some(nulls) if nulls.null_count() > 0 => merge(nulls.inner(), &found, &batch.array(next)?),
            _ => Ok(found),
        })
    })
}

/// Casts and operators never do.
fn may_fail(value: &Typed) -> bool {
    let is_named_call = |expr: &Expr| match expr {
        Expr::ScalarFunction(call) => scalar_binding(&call.func)
            .is_none_or(|bound| bound.function != CAST.name && bound.function.starts_with(char::is_alphabetic)),
        _ => false,
    };
    value.expr.exists(|expr| Ok(is_named_call(expr))).unwrap_or(true)
}

/// Whether a value may be named twice. Without a limit on its size, each nesting would double it.
fn can_repeat(value: &Typed) -> bool {
    const MAX_NODES: usize = 64;
    let mut nodes = 0;
    let is_unfit = value.expr.exists(|expr| {
        nodes += 1;
        Ok(nodes > MAX_NODES || expr.is_volatile_node())
    });
    matches!(is_unfit, Ok(false))
}

/// Arrow's `zip` copies runs of rows, which is slow when they are short.
fn merge(mask: &BooleanBuffer, where_set: &ArrayRef, elsewhere: &ArrayRef) -> Result<ArrayRef> {
    if let Some(merged) = fixed::merge(mask, where_set, elsewhere) {
        return merged;
    }
    let places = (0..mask.len()).map(|row| (usize::from(mask.value(row)), row)).collect_vec();
    interleave(&[elsewhere, where_set], &places).ours()
}

fn null_if(mut call: Call) -> Result<Typed> {
    if !can_repeat(&call.args[0]) {
        return call.context.call("nullif computed once", call.args);
    }
    let value = call.take(0);
    let equal = compare(value.clone(), Operator::Eq, call.take(1), call.context)?;
    call.context.call("if", [equal, Typed::null(value.ty.clone()), value])
}

/// Compares within the kernel. Constants stay in the comparison, since they decide its type.
fn null_if_computed_once(call: Call) -> Result<Typed> {
    let ty = call.ty(0).clone();
    let fields = call.args.iter().zip(["a", "b"]).map(|(arg, name)| Field::new(name, arg.ty.to_arrow(), true));
    let schema = DFSchema::try_from(Schema::new(fields.collect_vec())).ours()?;
    let [a, b] = [(0, "a"), (1, "b")].map(|(index, name)| match call.args[index].constant() {
        Some(_) => call.args[index].clone(),
        None => Typed::new(col(name), call.ty(index).clone()),
    });
    let equal = compare(a, Operator::Eq, b, call.context)?.expr;
    let equal = create_physical_expr(&equal, &schema, &ExecutionProps::new(), &Default::default()).ours()?;
    call.accepting_nulls().returns(ty, move |batch| {
        let rows = RecordBatch::try_new(Arc::clone(schema.inner()), batch.arrays()?).ours()?;
        let equal = equal.evaluate(&rows).and_then(|equal| equal.into_array(batch.rows)).ours()?;
        nullif(rows.column(0), equal.as_boolean()).ours()
    })
}

fn extreme(call: Call, beats: fn(&ArrayRef, &ArrayRef) -> Result<BooleanArray, ArrowError>) -> Result<Typed> {
    let call =
        call.positions().try_fold(call, |call, index| call.require(index, "a primitive", HiveType::is_primitive))?;
    let ty = call.common(call.positions(), comparison_type).unwrap_or(HiveType::String);
    call.convert_all(&ty)?.returns(ty, move |batch| {
        let mut best = batch.array(0)?;
        for next in &batch.arrays()?[1..] {
            best = merge(beats(next, &best).ours()?.values(), next, &best)?;
        }
        match batch.nulls() {
            Some(nulls) => nullif(&best, &BooleanArray::new(!nulls.inner(), None)).ours(),
            None => Ok(best),
        }
    })
}
