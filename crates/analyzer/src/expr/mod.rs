//! Binds expressions: resolves their names, and hands each operator to the function that gives it its type.
//!
//! Aggregates, window calls and subqueries are not computed where they are written. The binder sets each aside for
//! its own step of the plan, and leaves a column in its place.

mod call;
mod callee;
mod condition;
mod literal;
mod name;
mod subquery;
mod window;

use datafusion::logical_expr::SortExpr;
use skep_config::keys;
use skep_error::{Error, Result};
use skep_functions::{Typed, ordering_key};
use skep_syntax::ast::{self, ExprKind, OrderItem, Quantifier, UnaryOp};

use self::window::Windows;
use crate::planner::Planner;
use crate::query::grouping::Grouping;
use crate::scope::Scope;
use crate::subquery::Subquery;
use crate::{Context, resolve_type};

/// Where an expression stands, which decides what it may contain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clause {
    Constant,
    /// Arguments of a lateral view, or anything else that reads the input's columns alone.
    Row,
    JoinCondition,
    Where,
    GroupBy,
    AggregateArgument,
    Select,
    Having,
    /// The arguments and the specification of a window call.
    Window,
    Qualify,
    Sort,
    /// The ORDER BY of a set operation, or of a query in parentheses.
    SortOfResult,
}

impl Clause {
    /// Whether the clause is computed after the aggregate step, where only keys and aggregates are left.
    fn follows_aggregate(self) -> bool {
        matches!(self, Self::Select | Self::Having | Self::Window | Self::Qualify | Self::Sort)
    }

    fn allows_windows(self) -> bool {
        matches!(self, Self::Select | Self::Qualify | Self::Sort)
    }

    fn allows_subqueries(self) -> bool {
        !matches!(self, Self::Constant | Self::Row | Self::SortOfResult)
    }
}

pub(crate) struct Binder<'b, 'a> {
    pub planner: &'b mut Planner<'a>,
    pub scope: &'b Scope,
    pub clause: Clause,
    pub named_windows: &'b [ast::NamedWindow],
    /// The select list so far, whose names later clauses may use.
    pub outputs: Scope,
    pub grouping: Grouping,
    pub subqueries: Vec<Subquery>,
    pub windows: Windows,
    /// The window of the call whose arguments are being bound.
    enclosing_window: Option<ast::WindowSpec>,
}

/// Binds an expression that reads no table.
pub(crate) fn constant(expr: &ast::Expr, context: &Context) -> Result<Typed> {
    Binder::new(&mut Planner::new(context), &Scope::default(), Clause::Constant).bind(expr)
}

impl<'b, 'a> Binder<'b, 'a> {
    pub fn new(planner: &'b mut Planner<'a>, scope: &'b Scope, clause: Clause) -> Self {
        let (outputs, grouping, subqueries, windows) = Default::default();
        Self {
            planner,
            scope,
            clause,
            named_windows: &[],
            outputs,
            grouping,
            subqueries,
            windows,
            enclosing_window: None,
        }
    }

    pub fn bind(&mut self, expr: &ast::Expr) -> Result<Typed> {
        match self.computed_key(expr) {
            Some(key) => Ok(key),
            None => self.bind_parts(expr).map_err(|error| error.at(expr.span)),
        }
    }

    pub fn sort_expr(&self, value: Typed, item: &OrderItem) -> Result<SortExpr> {
        let nulls_are_highest = self.planner.context.settings.flag(keys::DEFAULT_NULLS_LAST);
        let nulls_first = item.nulls_first.unwrap_or(item.descending == nulls_are_highest);
        let key = ordering_key(value).map_err(|error| error.at(item.expr.span))?;
        Ok(key.expr.sort(!item.descending, nulls_first))
    }

    /// The column of the GROUP BY key that the expression is, however it is spelled.
    fn computed_key(&mut self, expr: &ast::Expr) -> Option<Typed> {
        if !self.clause.follows_aggregate()
            || !self.grouping.has_computed_keys()
            || matches!(expr.kind, ExprKind::Name(_))
        {
            return None;
        }
        // This clause allows no aggregate, window or subquery, so nothing is set aside by the attempt.
        let over_input = self.in_clause(Clause::Row, |binder| binder.bind_parts(expr)).ok()?;
        self.grouping.key(&over_input.expr).filter(|_| over_input.constant().is_none()).cloned()
    }

    fn in_clause<T>(&mut self, clause: Clause, bind: impl FnOnce(&mut Self) -> T) -> T {
        let saved = std::mem::replace(&mut self.clause, clause);
        let bound = bind(self);
        self.clause = saved;
        bound
    }

    fn bind_parts(&mut self, expr: &ast::Expr) -> Result<Typed> {
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal, false),
            ExprKind::Unary { op: UnaryOp::Minus, operand } => match &operand.kind {
                // The sign belongs to the number, or `-128Y` would not fit its type.
                ExprKind::Literal(number @ ast::Literal::Number { suffix: Some(_), .. }) => self.literal(number, true),
                _ => self.operator(UnaryOp::Minus.function(), [&**operand]),
            },
            ExprKind::Interval { value, unit } => self.interval(value, *unit),
            ExprKind::Name(name) => self.name(name),
            ExprKind::Field { base, name } => self.field(base, name, expr.span),
            ExprKind::Star(_) => {
                Err(Error::semantic("* is allowed only in the select list and in a function's arguments"))
            }
            ExprKind::Index { base, index } => self.operator("index", [&**base, index]),
            ExprKind::Unary { op, operand } => self.operator(op.function(), [&**operand]),
            ExprKind::Binary { op, left, right } => self.operator(op.function(), [&**left, right]),
            ExprKind::And(terms) => self.operator("and", terms),
            ExprKind::Or(terms) => self.operator("or", terms),
            ExprKind::Row(fields) => self.operator("struct", fields),
            ExprKind::Is { operand, negated, test } => self.operator(test.function(*negated), [&**operand]),
            ExprKind::Between { operand, negated, low, high } => {
                let between = self.operator("between", [&**operand, low, high])?;
                self.negate_if(*negated, between)
            }
            ExprKind::InList { operand, negated, list } => {
                let found = self.operator("in", std::iter::once(&**operand).chain(list))?;
                self.negate_if(*negated, found)
            }
            ExprKind::LikeList { operand, negated, quantifier, patterns } => {
                let function = if *quantifier == Quantifier::Any { "likeany" } else { "likeall" };
                let matches = self.operator(function, std::iter::once(&**operand).chain(patterns))?;
                self.negate_if(*negated, matches)
            }
            ExprKind::Case { operand, branches, otherwise } => {
                let branches = branches.iter().flat_map(|branch| [&branch.when, &branch.then]);
                let parts = operand.as_deref().into_iter().chain(branches).chain(otherwise.as_deref());
                self.operator(if operand.is_some() { "case" } else { "when" }, parts)
            }
            ExprKind::Cast { operand, ty, format: Some(template) } => {
                let value = self.bind(operand)?;
                skep_functions::cast_with_format(value, &resolve_type(ty)?, template, &self.planner.context.call)
            }
            ExprKind::Cast { operand, ty, format: None } => {
                let value = self.bind(operand)?;
                self.planner.cast(value, &resolve_type(ty)?)
            }
            ExprKind::Call(call) => match self.planner.surroundings.outer_aggregates.get(&expr.span) {
                Some(aggregate) => Ok(aggregate.clone()),
                None => self.call(call),
            },
            ExprKind::Subquery(query) => self.scalar_subquery(query),
            ExprKind::Exists(query) => self.exists(query),
            ExprKind::InSubquery { operand, negated, query } => {
                let found = self.any(operand, ast::BinaryOp::Equal, false, query)?;
                self.negate_if(*negated, found)
            }
            // ALL holds where no row fails the comparison.
            ExprKind::Quantified { operand, op, quantifier, query } => {
                let all = *quantifier == Quantifier::All;
                let found = self.any(operand, *op, all, query)?;
                self.negate_if(all, found)
            }
        }
    }

    fn operator<'e>(&mut self, function: &str, operands: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Typed> {
        let operands: Vec<_> = operands.into_iter().map(|operand| self.bind(operand)).collect::<Result<_>>()?;
        let context = &self.planner.context.call;
        // The keys of a join escape the check of type safety. Hive 4.0.1 still refuses a computed decimal.
        let is_checked = |operand: &Typed| operand.ty.is_decimal() && operand.expr.try_as_col().is_none();
        if context.strict_comparisons && self.clause == Clause::JoinCondition && !operands.iter().any(is_checked) {
            let lenient = skep_functions::CallContext { strict_comparisons: false, ..context.clone() };
            return self.planner.context.functions.call(function, operands, &lenient);
        }
        self.planner.call(function, operands)
    }

    /// AND or OR of one or more terms.
    fn combine(&self, function: &str, mut terms: Vec<Typed>) -> Result<Typed> {
        if terms.len() == 1 { Ok(terms.remove(0)) } else { self.planner.call(function, terms) }
    }

    fn negate_if(&self, negated: bool, value: Typed) -> Result<Typed> {
        if negated { self.planner.call("not", vec![value]) } else { Ok(value) }
    }
}
