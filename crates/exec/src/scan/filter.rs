//! A scan's conditions, in the form that formats use to skip work.
//!
//! They are bound for each split. Partition values, the file's name and the present state of dynamic filters become
//! constants, which may rule the split out before its file is opened, and what earlier splits showed of each condition
//! decides the order. A condition on the files' own columns is the same for the next file, and is not bound again.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result as EngineResult, ScalarValue};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::conjunction;
use datafusion::physical_expr::expressions::{
    BinaryExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, Literal, NotExpr, lit,
};
use datafusion::physical_expr::simplifier::PhysicalExprSimplifier;
use datafusion::physical_expr_common::physical_expr::{is_volatile, snapshot_generation, snapshot_physical_expr};
use itertools::Itertools;
use parking_lot::Mutex;
use skep_error::Result;
use skep_formats::{FormatSpec, GroupStatistics, RowPredicate, ScanFilter};
use skep_functions::from_engine;

use super::ScanSpec;
use super::columns::{Origin, Place};
use super::predicate::{History, Predicate, Projected, column_indexes};
use crate::Expression;

#[derive(Default)]
pub(super) struct Conditions(Vec<Condition>);

struct Condition {
    expr: Expression,
    cost: Cost,
    /// A hint may be left untested.
    is_hint: bool,
    history: Arc<History>,
    reach: Reach,
}

/// Which of the table's columns a condition looks at.
enum Reach {
    /// Only those in the files. With it is how it was last bound.
    Files(Mutex<Option<Bound>>),
    /// Only those that have one value throughout a file.
    Constants(Projected),
    Both,
}

struct Bound {
    format: Arc<FormatSpec>,
    /// Changes when a dynamic filter does.
    generation: u64,
    test: Test,
}

#[derive(Clone)]
enum Test {
    Decided(bool),
    Rows(Arc<Predicate>),
}

/// Conditions are tested in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    /// Compares columns of fixed width.
    Numbers,
    /// Compares strings.
    Strings,
    /// Anything else. These stay in the order written, since one may guard the next from an error.
    Computed,
}

/// What the conditions make of one partition's rows.
pub(super) enum Verdict {
    NonePass,
    AllPass,
    Test(Arc<dyn ScanFilter>),
}

impl Conditions {
    pub fn new(filters: &[Expression], hints: &[Expression], spec: &ScanSpec) -> EngineResult<Self> {
        let mut joined: Vec<(Expression, Cost)> = Vec::new();
        for filter in filters {
            let (cost, columns) = (cost(filter, &spec.schema)?, column_indexes(filter));
            // The two ends of a range are best tested together.
            let same_columns = |other: &&mut (Expression, Cost)| other.1 == cost && column_indexes(&other.0) == columns;
            match joined.iter_mut().find(same_columns).filter(|_| cost != Cost::Computed) {
                Some((other, _)) => *other = conjunction([other.clone(), filter.clone()]),
                None => joined.push((filter.clone(), cost)),
            }
        }
        let filters = joined.into_iter().map(|(expr, cost)| Condition::new(expr, cost, false, spec));
        let hints =
            hints.iter().map(|hint| Condition::new(hint.clone(), cost_of_columns(hint, &spec.schema), true, spec));
        filters.chain(hints).try_collect().map(Self)
    }

    /// Whether some row could make a condition fail, and not just be false.
    pub fn may_fail(&self) -> bool {
        self.0.iter().any(|condition| condition.cost == Cost::Computed)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Has every condition bound anew, so that a hint which was given up gets another trial.
    pub fn start_afresh(&self) {
        for condition in &self.0 {
            if let Reach::Files(last) = &condition.reach {
                *last.lock() = None;
            }
        }
    }

    pub fn bind(&self, place: Place) -> Result<Verdict> {
        let mut open = Vec::new();
        for condition in &self.0 {
            match condition.decide(place) {
                Some(false) => return Ok(Verdict::NonePass),
                Some(true) => {}
                None => open.push(condition),
            }
        }
        let rate =
            |condition: &Condition| if condition.cost == Cost::Computed { 0.0 } else { condition.history.pass_rate() };
        open.sort_by(|a, b| a.cost.cmp(&b.cost).then(rate(a).total_cmp(&rate(b))));
        let mut predicates = Vec::new();
        for condition in open {
            match condition.test(place).map_err(from_engine)? {
                Test::Decided(false) => return Ok(Verdict::NonePass),
                Test::Decided(true) => {}
                Test::Rows(predicate) => predicates.push(predicate),
            }
        }
        Ok(if predicates.is_empty() { Verdict::AllPass } else { Verdict::Test(Arc::new(SplitFilter(predicates))) })
    }
}

impl Condition {
    fn new(expr: Expression, cost: Cost, is_hint: bool, spec: &ScanSpec) -> EngineResult<Self> {
        let reach = match column_indexes(&expr).iter().map(|column| *column < spec.data_columns()).all_equal_value() {
            Ok(true) => Reach::Files(Mutex::default()),
            Ok(false) if !is_volatile(&expr) => Reach::Constants(Projected::new(&expr, &spec.schema)?),
            _ => Reach::Both,
        };
        Ok(Self { expr, cost, is_hint, history: Arc::default(), reach })
    }

    /// The answer for all the rows of a file, if they must have the same. An error is left for a row to meet.
    fn decide(&self, place: Place) -> Option<bool> {
        let Reach::Constants(projected) = &self.reach else { return None };
        let values = projected.columns.iter().map(|column| match place.origin(*column) {
            Origin::Constant(value) => value.to_array().ok(),
            Origin::File(..) => None,
        });
        let options = RecordBatchOptions::new().with_row_count(Some(1));
        let row = RecordBatch::try_new_with_options(projected.schema.clone(), values.collect::<Option<_>>()?, &options);
        Some(projected.evaluate(&row.ok()?).ok()?.true_count() > 0)
    }

    fn test(&self, place: Place) -> EngineResult<Test> {
        let Reach::Files(last) = &self.reach else { return self.bind(place) };
        let (mut last, format, generation) = (last.lock(), &place.part.format, snapshot_generation(&self.expr));
        match &*last {
            Some(bound) if Arc::ptr_eq(&bound.format, format) && bound.generation == generation => {
                Ok(bound.test.clone())
            }
            _ => Ok(last.insert(Bound { format: format.clone(), generation, test: self.bind(place)? }).test.clone()),
        }
    }

    fn bind(&self, place: Place) -> EngineResult<Test> {
        let expr = specialize(self, place)?;
        Ok(match expr.downcast_ref().map(Literal::value) {
            Some(value) => Test::Decided(*value == ScalarValue::Boolean(Some(true))),
            None => Test::Rows(Arc::new(Predicate::new(expr, self.is_hint, self.history.clone(), place)?)),
        })
    }
}

fn cost(expr: &Expression, schema: &Schema) -> EngineResult<Cost> {
    let computes = expr.exists(|node| {
        Ok(match node.downcast_ref::<BinaryExpr>() {
            Some(binary) => !(binary.op().is_logic_operator() || is_comparison(binary.op())),
            None => {
                !(node.is::<Column>()
                    || node.is::<Literal>()
                    || node.is::<InListExpr>()
                    || node.is::<IsNullExpr>()
                    || node.is::<IsNotNullExpr>()
                    || node.is::<NotExpr>())
            }
        })
    })?;
    Ok(if computes { Cost::Computed } else { cost_of_columns(expr, schema) })
}

fn cost_of_columns(expr: &Expression, schema: &Schema) -> Cost {
    let is_fixed = |column: &usize| matches!(schema.field(*column).data_type(), ty if ty.is_primitive() || *ty == DataType::Boolean);
    if column_indexes(expr).iter().all(is_fixed) { Cost::Numbers } else { Cost::Strings }
}

fn is_comparison(operator: &Operator) -> bool {
    matches!(operator, Operator::Eq | Operator::NotEq | Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq)
}

/// Fills in what is constant within one file at this moment.
fn specialize(condition: &Condition, place: Place) -> EngineResult<Expression> {
    let expr = snapshot_physical_expr(condition.expr.clone())?.transform_up(|node| {
        Ok(match node.downcast_ref::<Column>().map(|column| place.origin(column.index())) {
            Some(Origin::Constant(value)) => Transformed::yes(lit(value)),
            _ => Transformed::no(node),
        })
    })?;
    if expr.transformed { PhysicalExprSimplifier::new(&place.spec.schema).simplify(expr.data) } else { Ok(expr).data() }
}

struct SplitFilter(Vec<Arc<Predicate>>);

impl ScanFilter for SplitFilter {
    fn predicates(&self) -> Vec<Arc<dyn RowPredicate>> {
        self.0.iter().map(|predicate| predicate.clone() as _).collect()
    }

    fn may_match(&self, statistics: &dyn GroupStatistics) -> Result<Vec<bool>> {
        let mut kept = vec![true; statistics.row_counts().len()];
        for predicate in &self.0 {
            if kept.contains(&true) {
                predicate.rule_out(statistics, &mut kept);
            }
        }
        Ok(kept)
    }
}
