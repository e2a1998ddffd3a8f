//! Window calls: their specifications and frames, and the window steps of the plan.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits};
use itertools::Itertools;
use skep_error::{Code, Error, Result};
use skep_functions::{Typed, ordering_key};
use skep_syntax::ast::{Call, Frame, FrameBound, FrameUnits, WindowSpec};
use skep_types::HiveType;

use super::callee::Callee;
use super::{Binder, Clause};
use crate::build;

/// The window calls of one SELECT. Those that order their rows alike share a step.
#[derive(Default)]
pub(crate) struct Windows {
    steps: Vec<Step>,
    /// How many steps take no more calls, because later calls may read their results.
    finished: usize,
}

struct Step {
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
    /// Each with the name of its result.
    calls: Vec<(Expr, String)>,
}

impl Windows {
    pub fn apply(self, input: LogicalPlan) -> Result<LogicalPlan> {
        self.steps.into_iter().try_fold(input, |plan, step| {
            build::window(plan, step.calls.into_iter().map(|(call, name)| call.alias(name)).collect())
        })
    }

    fn step(&mut self, partition_by: Vec<Expr>, order_by: Vec<SortExpr>) -> &mut Step {
        let is_alike = |step: &Step| step.partition_by == partition_by && step.order_by == order_by;
        let known = (self.finished..self.steps.len()).find(|position| is_alike(&self.steps[*position]));
        let position = known.unwrap_or_else(|| {
            self.steps.push(Step { partition_by, order_by, calls: Vec::new() });
            self.steps.len() - 1
        });
        &mut self.steps[position]
    }
}

impl Binder<'_, '_> {
    pub(super) fn window_call(&mut self, function: &Callee, call: &Call, spec: &WindowSpec) -> Result<Typed> {
        if !self.clause.allows_windows() {
            let error = Error::semantic("A window function is allowed only in the select list, QUALIFY and ORDER BY");
            return Err(error.with_code(Code::InvalidColumn));
        }
        self.add_window_call(function, call, self.complete(spec)?)
    }

    /// `lead` and `lag` in another call's arguments use its window: `sum(x - lag(x)) OVER w`.
    pub(super) fn nested_window_call(&mut self, function: &Callee, call: &Call) -> Result<Typed> {
        let spec = self.enclosing_window.clone().filter(|_| matches!(function.built_in_name(), Some("lead" | "lag")));
        let spec =
            spec.ok_or_else(|| Error::semantic(format!("Missing over clause for function: {}", call.name.text)))?;
        let value = self.add_window_call(function, call, WindowSpec { frame: None, ..spec })?;
        self.windows.finished = self.windows.steps.len();
        Ok(value)
    }

    fn add_window_call(&mut self, function: &Callee, call: &Call, spec: WindowSpec) -> Result<Typed> {
        self.in_clause(Clause::Window, |binder| {
            let enclosing = binder.enclosing_window.replace(spec.clone());
            let bound = binder.bind_call(function, call);
            binder.enclosing_window = enclosing;
            let bound = bound?;
            let mut partition_by = Vec::new();
            for expr in &spec.partition_by {
                let key = ordering_key(binder.bind(expr)?)?.expr;
                if key.as_literal().is_none() && !partition_by.contains(&key) {
                    partition_by.push(key);
                }
            }
            let (order_by, frame) = binder.order_and_frame(&spec).map_err(|error| error.at(spec.span))?;
            let windowed = build::over(bound.expr, &partition_by, &order_by, &frame)?;
            let step = binder.windows.step(partition_by, order_by);
            let expr = build::replace(windowed, |expr| {
                let Expr::WindowFunction(_) = expr else { return None };
                let position = step.calls.iter().position(|(known, _)| known == expr).unwrap_or_else(|| {
                    step.calls.push((expr.clone(), binder.planner.fresh_name(&call.name.lower())));
                    step.calls.len() - 1
                });
                Some(build::column(&step.calls[position].1))
            })?;
            Ok(Typed::new(expr, bound.ty))
        })
    }

    /// Fills in what the specification leaves to a named window.
    fn complete(&self, spec: &WindowSpec) -> Result<WindowSpec> {
        if let Some(repeated) = self.named_windows.iter().duplicates_by(|window| window.name.lower()).next() {
            return Err(
                Error::semantic(format!("Window {} is defined twice", repeated.name.text)).at(repeated.name.span)
            );
        }
        let mut spec = spec.clone();
        for _ in 0..=self.named_windows.len() {
            let Some(name) = spec.base.take() else { return Ok(spec) };
            let named = self.named_windows.iter().find(|window| window.name.lower() == name.lower());
            let base =
                &named.ok_or_else(|| Error::semantic(format!("Unknown window {}", name.text)).at(name.span))?.spec;
            if spec.partition_by.is_empty() {
                spec.partition_by.clone_from(&base.partition_by);
            }
            if spec.order_by.is_empty() {
                spec.order_by.clone_from(&base.order_by);
            }
            spec.frame = spec.frame.or(base.frame);
            spec.base.clone_from(&base.base);
        }
        Err(Error::semantic("Cycle in window references").at(spec.span))
    }

    fn order_and_frame(&mut self, spec: &WindowSpec) -> Result<(Vec<SortExpr>, WindowFrame)> {
        let running =
            Frame { units: FrameUnits::Range, start: FrameBound::UnboundedPreceding, end: FrameBound::CurrentRow };
        let frame = spec.frame.unwrap_or(running);
        check(frame)?;
        let keys = spec.order_by.iter().map(|item| self.bind(&item.expr)).collect::<Result<Vec<_>>>()?;
        let has_offset = [frame.start, frame.end]
            .iter()
            .any(|bound| matches!(bound, FrameBound::Preceding(_) | FrameBound::Following(_)));
        let engine_frame = match (frame.units, &keys[..]) {
            (FrameUnits::Rows, _) => convert(frame, WindowFrameUnits::Rows, ScalarValue::UInt64),
            // With no order, every row is a peer of every other.
            (FrameUnits::Range, keys) if keys.iter().all(|key| key.constant().is_some()) => WindowFrame::new(None),
            (FrameUnits::Range, [_, _, ..]) if has_offset => {
                return Err(Error::semantic("A RANGE frame with a distance takes one sort key"));
            }
            (FrameUnits::Range, [Typed { ty, .. }]) if has_offset && (!ty.is_primitive() || ty.is_interval()) => {
                return Err(Error::semantic(format!("A RANGE frame cannot measure a distance in {ty}")));
            }
            (FrameUnits::Range, [Typed { ty: HiveType::Timestamp | HiveType::TimestampLocalTz, .. }]) => {
                let seconds = |count: Option<u64>| ScalarValue::DurationSecond(count.map(u64::cast_signed));
                convert(frame, WindowFrameUnits::Range, seconds)
            }
            (FrameUnits::Range, _) => convert(frame, WindowFrameUnits::Range, ScalarValue::UInt64),
        };
        let varying = keys.into_iter().zip(&spec.order_by).filter(|(key, _)| key.constant().is_none());
        Ok((varying.map(|(key, item)| self.sort_expr(key, item)).collect::<Result<_>>()?, engine_frame))
    }
}

fn check(frame: Frame) -> Result<()> {
    let place = |bound| match bound {
        FrameBound::UnboundedPreceding => i128::MIN,
        FrameBound::Preceding(distance) => -i128::from(distance),
        FrameBound::CurrentRow => 0,
        FrameBound::Following(distance) => i128::from(distance),
        FrameBound::UnboundedFollowing => i128::MAX,
    };
    let inside_out = frame.start == FrameBound::UnboundedFollowing || frame.end == FrameBound::UnboundedPreceding;
    if inside_out || place(frame.start) > place(frame.end) {
        return Err(Error::semantic("Window range invalid, start boundary is greater than end boundary"));
    }
    Ok(())
}

/// `offset` types a distance, which is `None` for an unbounded end.
fn convert(frame: Frame, units: WindowFrameUnits, offset: impl Fn(Option<u64>) -> ScalarValue) -> WindowFrame {
    let capped = |distance: u64| Some(distance.min(i64::MAX as u64));
    let bound = |bound| match bound {
        FrameBound::UnboundedPreceding => WindowFrameBound::Preceding(offset(None)),
        FrameBound::Preceding(0) | FrameBound::CurrentRow | FrameBound::Following(0) => WindowFrameBound::CurrentRow,
        FrameBound::Preceding(distance) => WindowFrameBound::Preceding(offset(capped(distance))),
        FrameBound::Following(distance) => WindowFrameBound::Following(offset(capped(distance))),
        FrameBound::UnboundedFollowing => WindowFrameBound::Following(offset(None)),
    };
    WindowFrame::new_bounds(units, bound(frame.start), bound(frame.end))
}
