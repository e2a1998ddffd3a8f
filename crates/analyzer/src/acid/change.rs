//! `UPDATE`, `DELETE` and `MERGE`, as several writes of one set of candidate rows.
//!
//! One write takes the ids of the rows that go, which are those deleted and those updated. Another takes the updated
//! rows, and a third the new ones. A column of the candidates says which clause each falls to.

use std::sync::Arc;

use datafusion::logical_expr::{JoinType, LogicalPlan};
use skep_config::keys;
use skep_error::{Code, Error, Result, Span};
use skep_functions::{Typed, field};
use skep_metastore::{Table, TableKind, Version};
use skep_plan::{Reduce, VirtualColumn};
use skep_syntax::ast::{self, ChangeKind, Ident, MergeInsert, RowChange};
use skep_types::HiveType;

use crate::constraints::{default_value, is_default};
use crate::expr::{Binder, Clause};
use crate::planner::Planner;
use crate::scope::{Relation, Scope, ScopeColumn};
use crate::{Analyzed, Command, Context, Destination, TableDestination, Write, build};

/// The number of the clause that inserts. Those that change a row are numbered from 0.
const NOT_MATCHED: i32 = -1;

pub(crate) fn analyze_change(change: &ast::Change, context: &Context) -> Result<Analyzed> {
    let table = context.table(&change.target)?;
    // As in Hive 4, deleting every row is a truncation, and so needs no row ids.
    if let ChangeKind::Rows(rows @ RowChange { condition: None, .. }) = &change.kind
        && rows.is_delete()
        && table.kind == TableKind::Managed
        && context.settings.flag(keys::OPTIMIZE_DELETE_ALL)
    {
        return Ok(Analyzed::Command(Command::Truncate { table: Arc::clone(table), partitions: None }));
    }
    if !table.is_full_acid() {
        let code = if table.is_transactional() { Code::ChangeOfInsertOnlyTable } else { Code::ChangeOfPlainTable };
        let hint = "only an ORC table with TBLPROPERTIES ('transactional'='true') has row ids";
        return Err(Error::coded(code, &table.name).at(change.target.span()).with_hint(hint));
    }
    check_clauses(change.row_changes())?;
    let statement = Planner::new(context).with_ctes(&change.with, |planner| {
        let candidates = planner.candidates(table, change)?;
        let writes = |planner: &mut Planner, rows: &Relation| planner.change_writes(Candidates { rows, table }, change);
        planner.write_each(candidates, writes)
    });
    statement.map(Analyzed::Write)
}

fn check_clauses(clauses: &[RowChange]) -> Result<()> {
    for (position, clause) in clauses.iter().enumerate().skip(1) {
        let earlier = &clauses[..position];
        if earlier.iter().any(|other| other.is_delete() == clause.is_delete()) {
            let code = if clause.is_delete() { Code::MergeTooManyDeletes } else { Code::MergeTooManyUpdates };
            return Err(Error::coded(code, "").at(clause.span));
        }
        if let Some(first) = earlier.iter().find(|other| other.condition.is_none()) {
            return Err(Error::coded(Code::MergeNeedsCondition, "").at(first.span));
        }
    }
    Ok(())
}

/// The scope starts with the table's columns. It ends with the parts of the row's id, and the number of its clause.
#[derive(Clone, Copy)]
struct Candidates<'a> {
    rows: &'a Relation,
    table: &'a Arc<Table>,
}

impl Candidates<'_> {
    fn stored(&self) -> Vec<Typed> {
        self.rows.scope.values().take(self.table.all_columns().count()).cloned().collect()
    }

    fn id_and_clause(&self) -> [Typed; 4] {
        let columns = &self.rows.scope.columns;
        std::array::from_fn(|at| columns[columns.len() - 4 + at].value.clone())
    }

    fn destination(&self, version: Version) -> TableDestination {
        let partition = vec![None; self.table.partition_keys.len()];
        TableDestination { version, ..TableDestination::new(Arc::clone(self.table), partition, false) }
    }
}

impl Planner<'_> {
    fn candidates(&mut self, table: &Table, change: &ast::Change) -> Result<Relation> {
        let (Relation { plan, scope }, mut hidden) = self.target_with_ids(table, change)?;
        let (mut rows, clause) = match &change.kind {
            ChangeKind::Rows(RowChange { condition: None, .. }) => (Relation { plan, scope }, Typed::int(0)),
            ChangeKind::Rows(RowChange { condition: Some(condition), .. }) => {
                let condition = Binder::new(self, &scope, Clause::Where).condition(condition)?;
                (Relation { plan: self.apply_condition(plan, condition)?, scope }, Typed::int(0))
            }
            ChangeKind::Merge(merge) => self.joined(Relation { plan, scope }, merge, &hidden[0])?,
        };
        hidden.push(clause);
        let unnamed = |value| ScopeColumn { is_virtual: true, ..ScopeColumn::new(None, "", value) };
        rows.scope.columns.extend(hidden.into_iter().map(unnamed));
        Ok(rows)
    }

    /// Also gives the parts of the id, which pass through a join more quickly than their struct would.
    fn target_with_ids(&mut self, table: &Table, change: &ast::Change) -> Result<(Relation, Vec<Typed>)> {
        // With its database, the name cannot mean a common table expression.
        let database = Ident { text: table.name.database.clone(), quoted: true, span: change.target.span() };
        let name = ast::TableName { database: Some(database), name: change.target.name.clone() };
        let reference = ast::TableRef { name, properties: Vec::new(), sample: None, alias: change.alias.clone() };
        let Relation { plan, scope } = self.relation(&ast::Relation::Table(Box::new(reference)))?;
        let wanted = VirtualColumn::RowId.to_column().name;
        let row_id = scope.columns.iter().find(|column| column.is_virtual && column.name == wanted);
        let row_id = &row_id.ok_or_else(|| Error::internal("a table has no ROW__ID"))?.value;
        let parts = VirtualColumn::row_id_fields().into_iter();
        let parts = parts.map(|part| Ok(self.name_value(&part.name, field(row_id.clone(), &part.name)?)));
        let (exprs, parts) = parts.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        Ok((Relation { plan: build::extend(plan, exprs)?, scope }, parts))
    }

    /// Gives the number of each row's clause, or NULL. `write_id` is NULL in a row that has no match.
    fn joined(&mut self, target: Relation, merge: &ast::Merge, write_id: &Typed) -> Result<(Relation, Typed)> {
        let source = self.relation(&merge.source)?;
        let scope = target.scope.beside(source.scope, merge.on.span)?;
        let on = Binder::new(self, &scope, Clause::JoinCondition).condition(&merge.on)?;
        if on.has_subqueries() {
            return Err(Error::unsupported("A subquery in the ON clause of MERGE").at(merge.on.span));
        }
        let kind = if merge.not_matched.is_some() { JoinType::Right } else { JoinType::Inner };
        let mut rows = Relation { plan: build::join(target.plan, kind, source.plan, on.plain)?, scope };

        let matched = (0..).zip(&merge.matched).map(|(number, clause)| (number, "isnotnull", &clause.condition));
        let not_matched = merge.not_matched.iter().map(|clause| (NOT_MATCHED, "isnull", &clause.condition));
        let mut branches = Vec::new();
        for (number, test, condition) in matched.chain(not_matched) {
            let mut applies = self.call(test, vec![write_id.clone()])?;
            if let Some(condition) = condition {
                let holds = self.value_over(&mut rows, condition)?;
                applies = self.call("and", vec![applies, self.cast(holds, &HiveType::Boolean)?])?;
            }
            branches.extend([applies, Typed::int(number)]);
        }
        let (expr, clause) = self.name_value("_clause", self.call("when", branches)?);
        Ok((Relation { plan: build::extend(rows.plan, vec![expr])?, ..rows }, clause))
    }

    /// Binds an expression, and joins its subqueries to the rows.
    fn value_over(&mut self, rows: &mut Relation, expr: &ast::Expr) -> Result<Typed> {
        let mut binder = Binder::new(self, &rows.scope, Clause::Where);
        let value = binder.bind(expr)?;
        let subqueries = binder.subqueries;
        rows.plan = self.join_subqueries(std::mem::take(&mut rows.plan), subqueries)?;
        Ok(value)
    }

    fn change_writes(&mut self, candidates: Candidates, change: &ast::Change) -> Result<Vec<Write>> {
        let mut writes = Vec::new();
        if !change.row_changes().is_empty() {
            let checks = change.merge().is_some() && self.context.settings.flag(keys::MERGE_CARDINALITY_CHECK);
            writes.push(self.deletions(candidates, checks)?);
        }
        for (number, update) in (0..).zip(change.row_changes()).filter(|(_, clause)| !clause.is_delete()) {
            writes.push(self.updates(candidates, number, update)?);
        }
        for insert in change.merge().into_iter().flat_map(|merge| &merge.not_matched) {
            writes.push(self.insertions(candidates, insert)?);
        }
        Ok(writes)
    }

    /// If it `checks`, the writer also gets the matches that no clause takes, since it is the one to count them.
    fn deletions(&mut self, candidates: Candidates, checks: bool) -> Result<Write> {
        let [write_id, bucket, row_id, clause] = candidates.id_and_clause();
        let goes = self.call(">", vec![clause, Typed::int(NOT_MATCHED)])?;
        let wanted = if checks { self.call("isnotnull", vec![write_id.clone()])? } else { goes.clone() };
        let number = self.call("shiftright", vec![bucket.clone(), Typed::int(16)])?;
        let number = self.call("&", vec![number, Typed::int(0xfff)])?;
        let keys = candidates.stored().split_off(candidates.table.storage.columns.len());
        let values = [write_id, bucket, row_id, goes].into_iter().chain(keys).chain([number]);
        let (exprs, values): (_, Vec<_>) = values.map(|value| self.name_value("_deleted", value)).unzip();

        let order = values[..3].iter().map(|part| part.expr.clone().sort(true, true)).collect();
        let keys =
            values[4..].iter().map(|key| Ok(self.partition_identity(key.clone())?.expr)).collect::<Result<_>>()?;
        let input = Arc::new(build::project(only(candidates.rows.plan.clone(), wanted)?, exprs)?);
        let destination = Destination::Table(candidates.destination(Version { deletes: true, ..Version::default() }));
        Ok(Write { query: Reduce { input, keys, order }.into_plan(), numbered: true, destination })
    }

    fn updates(&mut self, candidates: Candidates, number: i32, update: &RowChange) -> Result<Write> {
        let (mut rows, mut values) = (self.rows_of_clause(candidates, number)?, candidates.stored());
        for ast::Assignment { column, value } in &update.assignments {
            let position = assignable(candidates.table, column)?;
            values[position] = self.written_value(&mut rows, value, candidates.table, Some(&column.lower()))?;
        }
        let destination = candidates.destination(Version { updates: true, ..Version::default() });
        self.write_values(rows.plan, values, destination, &[], update.span)
    }

    fn insertions(&mut self, candidates: Candidates, insert: &MergeInsert) -> Result<Write> {
        let mut rows = self.rows_of_clause(candidates, NOT_MATCHED)?;
        let names: Vec<_> = match &insert.columns[..] {
            [] => candidates.table.all_columns().map(|column| column.name.clone()).collect(),
            listed => listed.iter().map(Ident::lower).collect(),
        };
        let values = insert.values.iter().enumerate();
        let values = values.map(|(at, value)| self.written_value(&mut rows, value, candidates.table, names.get(at)));
        let values = values.collect::<Result<_>>()?;
        self.write_values(rows.plan, values, candidates.destination(Version::default()), &insert.columns, insert.span)
    }

    fn rows_of_clause(&self, candidates: Candidates, number: i32) -> Result<Relation> {
        let [.., clause] = candidates.id_and_clause();
        let plan = only(candidates.rows.plan.clone(), self.call("=", vec![clause, Typed::int(number)])?)?;
        Ok(Relation { plan, scope: candidates.rows.scope.clone() })
    }

    fn written_value(
        &mut self,
        rows: &mut Relation,
        value: &ast::Expr,
        table: &Table,
        column: Option<&String>,
    ) -> Result<Typed> {
        match column.filter(|_| is_default(value)) {
            Some(column) => default_value(table, column, self.context),
            None => self.value_over(rows, value),
        }
    }

    fn write_values(
        &mut self,
        plan: LogicalPlan,
        values: Vec<Typed>,
        destination: TableDestination,
        names: &[Ident],
        span: Span,
    ) -> Result<Write> {
        let mut scope = Scope::default();
        scope.columns.extend(values.into_iter().map(|value| ScopeColumn::new(None, "", value)));
        self.table_write(Relation { plan, scope }, destination, names, span)
    }
}

fn only(rows: LogicalPlan, condition: Typed) -> Result<LogicalPlan> {
    if condition == Typed::boolean(true) { Ok(rows) } else { build::filter(rows, vec![condition.expr]) }
}

/// The position of a column that `SET` may change. A row stays in its partition and its bucket.
fn assignable(table: &Table, column: &Ident) -> Result<usize> {
    let (name, columns) = (column.lower(), &table.storage.columns);
    let error = match columns.iter().position(|stored| stored.name == name) {
        Some(_) if table.storage.bucket_columns.contains(&name) => Error::coded(Code::UpdateOfBucketColumn, &name),
        Some(position) => return Ok(position),
        None if table.partition_keys.iter().any(|key| key.name == name) => {
            Error::coded(Code::UpdateOfPartitionColumn, &name)
        }
        None => Error::coded(Code::UnknownSetColumn, format_args!("{name} in {}", table.name))
            .suggest(&name, columns.iter().map(|stored| &stored.name)),
    };
    Err(error.at(column.span))
}
