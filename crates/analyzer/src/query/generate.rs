//! Table functions, in LATERAL VIEW and in the select list. Each gives an array of structs, which is unnested.

use datafusion::common::{Column, NullHandling, UnnestOptions};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use skep_error::{Error, Result};
use skep_functions::{JavaTable, Kind, Typed, from_engine};
use skep_plan::Generate;
use skep_syntax::ast::{self, ExprKind, Ident};
use skep_types::HiveType;

use crate::build;
use crate::expr::{Binder, Clause};
use crate::planner::Planner;
use crate::scope::{Relation, ScopeColumn};

pub(super) struct Generator {
    rows: Expr,
    /// The column that holds the array, and then each of its elements.
    column: String,
    outputs: Vec<Output>,
}

struct Output {
    name: String,
    computed: Expr,
    value: Typed,
}

impl Generator {
    pub fn columns(&self, qualifier: Option<String>) -> Vec<ScopeColumn> {
        self.outputs
            .iter()
            .map(|output| ScopeColumn::new(qualifier.clone(), &output.name, output.value.clone()))
            .collect()
    }

    /// With `outer`, an input row that generates nothing is kept, beside NULLs.
    pub fn apply(self, input: LogicalPlan, outer: bool) -> Result<LogicalPlan> {
        let nulls = if outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let arrays = match JavaTable::is_called_by(&self.rows) {
            true => Generate::new(input, self.rows, self.column.clone()).map_err(from_engine)?.into_plan(),
            false => build::extend(input, vec![self.rows.alias(&self.column)])?,
        };
        let unnested = LogicalPlanBuilder::new(arrays)
            .unnest_column_with_options(
                Column::new_unqualified(self.column),
                UnnestOptions::new().with_null_handling(nulls),
            )
            .and_then(LogicalPlanBuilder::build)
            .map_err(from_engine)?;
        build::extend(unnested, self.outputs.into_iter().map(|output| output.computed).collect())
    }
}

impl Planner<'_> {
    pub(crate) fn lateral_view(&mut self, input: Relation, view: &ast::LateralView) -> Result<Relation> {
        let generator = Binder::new(self, &input.scope, Clause::Row).generator(&view.function, &view.columns)?;
        self.quote([&view.alias]);
        // Unlike a join's sides, views may share an alias. A column then replaces an earlier one of its name.
        let (mut scope, generated) = (input.scope, generator.columns(Some(view.alias.lower())));
        scope.columns.retain(|earlier| !generated.iter().any(|column| column.is_named_like(earlier)));
        scope.columns.extend(generated);
        Ok(Relation { scope, plan: generator.apply(input.plan, view.outer)? })
    }
}

impl Binder<'_, '_> {
    /// The table function that makes up the whole select list, if one does.
    pub(super) fn generator_in(&mut self, select: &ast::Select) -> Result<Option<Generator>> {
        let [item] = &select.items[..] else { return Ok(None) };
        let ExprKind::Call(call) = &item.expr.kind else { return Ok(None) };
        if self.function(&call.name).is_ok_and(|function| function.kind() == Kind::Table) {
            return self.generator(&item.expr, &item.aliases).map(Some);
        }
        Ok(None)
    }

    fn generator(&mut self, expr: &ast::Expr, names: &[Ident]) -> Result<Generator> {
        let not_a_table = || Error::semantic("A table function is expected here").at(expr.span);
        let ExprKind::Call(call) = &expr.kind else { return Err(not_a_table()) };
        let function = self.callee(call)?;
        let args = self.arguments(&call.args)?;
        let rows = function.bind(args, call, self.planner.context).map_err(|error| error.at(expr.span))?;
        let (Kind::Table, HiveType::Array(element)) = (function.kind(), rows.ty) else { return Err(not_a_table()) };
        let HiveType::Struct(fields) = &*element else { return Err(not_a_table()) };
        if !names.is_empty() && names.len() != fields.len() {
            let message =
                format!("{} gives {} columns, but {} aliases are given", call.name.text, fields.len(), names.len());
            return Err(Error::semantic(message).at(expr.span));
        }
        self.planner.quote(names);
        let column = self.planner.fresh_name(&call.name.lower());
        let row = Typed::new(build::column(&column), (*element).clone());
        let outputs = fields.iter().enumerate().map(|(position, field)| {
            let name = names.get(position).map_or_else(|| field.name.to_lowercase(), Ident::lower);
            let (computed, value) = self.planner.name_value(&name, skep_functions::field(row.clone(), &field.name)?);
            Ok(Output { name, computed, value })
        });
        Ok(Generator { rows: rows.expr, outputs: outputs.collect::<Result<_>>()?, column })
    }
}
