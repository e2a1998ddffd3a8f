//! Function calls.

use datafusion::logical_expr::{Expr, lit};
use skep_error::{Code, Error, Result};
use skep_functions::{Kind, Typed};
use skep_syntax::ast::{self, Call, Ident};
use skep_types::HiveType;

use super::callee::Callee;
use super::{Binder, Clause};
use crate::build;
use crate::view::quoted;

impl Binder<'_, '_> {
    pub fn function(&self, name: &Ident) -> Result<Callee> {
        Callee::find(name, self.planner.context)
    }

    /// As [`function`](Self::function), and has a new view store the database of a permanent one.
    /// Not over a window, where Hive could no longer read the view.
    pub fn callee(&mut self, Call { name, over, .. }: &Call) -> Result<Callee> {
        if let Some(qualified) = Callee::qualified(name, self.planner.context).filter(|_| over.is_none()) {
            self.planner.expand(name.span, || quoted(&qualified));
        }
        self.function(name)
    }

    /// Binds arguments, with `*` written out.
    pub fn arguments(&mut self, args: &[ast::Expr]) -> Result<Vec<Typed>> {
        let mut bound = Vec::with_capacity(args.len());
        for arg in args {
            match self.wildcard(arg)? {
                Some(columns) => bound.extend(columns.into_iter().map(|column| column.value)),
                None => bound.push(self.bind(arg)?),
            }
        }
        Ok(bound)
    }

    pub(super) fn call(&mut self, call: &Call) -> Result<Typed> {
        if call.name.text.eq_ignore_ascii_case("grouping") {
            return self.grouping_bits(call);
        }
        let context = self.planner.context;
        if let Some(definition) = context.catalog.macros.get(&call.name.lower())
            && call.over.is_none()
            && !call.distinct
        {
            return definition.expand(&call.name, self.arguments(&call.args)?, context);
        }
        let function = self.callee(call)?;
        let function = &self.variant(function, call)?;
        let name = &call.name.text;
        match (function.kind(), &call.over) {
            (Kind::Aggregate | Kind::Window, Some(window)) => self.window_call(function, call, window),
            (_, Some(_)) => Err(Error::semantic(format!("{name} is not an aggregate or window function"))),
            (Kind::Window, None) => self.nested_window_call(function, call),
            (Kind::Aggregate, None) => self.aggregate_call(function, call),
            (Kind::Scalar, None) if call.distinct => {
                Err(Error::semantic(format!("DISTINCT is for aggregates, and {name} is not one")))
            }
            (Kind::Scalar, None) => self.bind_call(function, call),
            (Kind::Table, None) => {
                let message = format!("{name} gives rows, so it must be the only item in the select list");
                Err(Error::semantic(message).with_hint("use LATERAL VIEW"))
            }
        }
    }

    /// A call with WITHIN GROUP or IGNORE NULLS is to a function of its own, which has those words in its name.
    fn variant(&self, function: Callee, call: &Call) -> Result<Callee> {
        let words = match (call.within_group.is_empty(), call.ignore_nulls) {
            (true, false) => return Ok(function),
            (true, true) => "IGNORE NULLS",
            (false, _) => "WITHIN GROUP",
        };
        let variant =
            function.built_in_name().and_then(|name| self.planner.context.functions.get(&format!("{name} {words}")));
        variant.map(Callee::BuiltIn).ok_or_else(|| Error::semantic(format!("{} does not take {words}", call.name.text)))
    }

    /// Follows each argument with its key from WITHIN GROUP, whether that descends, and whether its NULLs come first.
    fn with_sort_keys(&mut self, args: Vec<Typed>, call: &Call) -> Result<Vec<Typed>> {
        if args.len() != call.within_group.len() {
            return Err(Error::semantic(format!("{} takes one argument for each key of WITHIN GROUP", call.name.text)));
        }
        let mut all = Vec::new();
        for (arg, item) in args.into_iter().zip(&call.within_group) {
            let key = self.bind(&item.expr)?;
            let order = self.sort_expr(key.clone(), item)?;
            all.extend([arg, key, Typed::boolean(!order.asc), Typed::boolean(order.nulls_first)]);
        }
        Ok(all)
    }

    pub(super) fn bind_call(&mut self, function: &Callee, call: &Call) -> Result<Typed> {
        let args = if function.takes_star(call) { Vec::new() } else { self.arguments(&call.args)? };
        let args = if call.within_group.is_empty() { args } else { self.with_sort_keys(args, call)? };
        function.bind(args, call, self.planner.context)
    }

    fn aggregate_call(&mut self, function: &Callee, call: &Call) -> Result<Typed> {
        if !self.clause.follows_aggregate() {
            let error = Error::coded(Code::MisplacedAggregate, format_args!("'{}'", call.name.text));
            return Err(if self.clause == Clause::Where { error.with_hint("use HAVING") } else { error });
        }
        let after_aggregate = std::mem::take(&mut self.subqueries);
        let bound = self.in_clause(Clause::AggregateArgument, |binder| binder.bind_call(function, call));
        self.grouping.subqueries.extend(std::mem::replace(&mut self.subqueries, after_aggregate));
        let Typed { expr, ty } = bound?;
        let expr = build::replace(expr, |expr| match expr {
            Expr::AggregateFunction(part) => {
                Some(self.grouping.aggregate(expr, || self.planner.fresh_name(part.func.name())))
            }
            _ => None,
        })?;
        Ok(Typed::new(expr, ty))
    }

    /// `grouping(a, b)`: the bits of `GROUPING__ID` for those keys.
    fn grouping_bits(&mut self, call: &Call) -> Result<Typed> {
        let mut bits = lit(0i64);
        for arg in &call.args {
            let key = self.bind(arg)?;
            let bit = self.grouping.bit(&key.expr).filter(|_| self.clause.follows_aggregate());
            let missing = || Error::semantic("Expression in GROUPING function not present in GROUP BY").at(arg.span);
            bits = (bits << lit(1i64)) | bit.ok_or_else(missing)?;
        }
        Ok(Typed::new(bits, HiveType::BigInt))
    }
}
