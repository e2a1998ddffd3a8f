//! INSERT in all its forms, and CREATE TABLE AS SELECT.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use skep_config::keys;
use skep_error::{Code, Error, Result, Span};
use skep_metastore::{FieldSchema, StorageDescriptor, Table, Version};
use skep_syntax::ast::{self, Ident, InsertBranch};
use skep_types::{Column, can_cast};

use crate::constraints::{default_value, with_defaults};
use crate::ddl::{PartialValues, directory_storage, partition_spec, table_for_query};
use crate::planner::Planner;
use crate::scope::Relation;
use crate::{Analyzed, Bucketing, Context, SharedSource, build};

/// Writes that are committed together.
pub struct WriteStatement {
    /// Whether the one write's table is still to be created.
    pub creates_table: bool,
    pub shared: Option<SharedSource>,
    pub writes: Vec<Write>,
}

pub struct Write {
    /// Gives the destination's data columns, then its dynamic partition keys, each in its declared type.
    pub query: LogicalPlan,
    /// Whether the query then gives the number of each row's file: its bucket, or else its reducer.
    pub numbered: bool,
    pub destination: Destination,
}

#[derive(Debug, Clone)]
pub enum Destination {
    Table(TableDestination),
    Directory { path: String, local: bool, storage: Box<StorageDescriptor> },
}

#[derive(Debug, Clone)]
pub struct TableDestination {
    pub table: Arc<Table>,
    /// A value for each static partition key. The dynamic ones, which follow those, have none.
    pub partition: PartialValues,
    pub overwrite: bool,
    /// Whether to leave the partition alone if it exists.
    pub if_not_exists: bool,
    /// For a transactional table. Its numbers are filled in when the transaction is opened.
    pub version: Version,
}

impl TableDestination {
    pub fn new(table: Arc<Table>, partition: PartialValues, overwrite: bool) -> Self {
        Self { table, partition, overwrite, if_not_exists: false, version: Version::default() }
    }

    pub fn dynamic_keys(&self) -> &[FieldSchema] {
        &self.table.partition_keys[self.partition.iter().flatten().count()..]
    }

    fn written_columns(&self) -> Vec<&FieldSchema> {
        self.table.storage.columns.iter().chain(self.dynamic_keys()).collect()
    }
}

pub(crate) fn analyze_insert(insert: &ast::Insert, context: &Context) -> Result<WriteStatement> {
    Planner::new(context).with_ctes(&insert.with, |planner| match &insert.from {
        Some(source) => planner.multi_insert(source, &insert.branches),
        None => {
            let writes = insert.branches.iter().map(|branch| planner.write(branch));
            Ok(WriteStatement { creates_table: false, shared: None, writes: writes.collect::<Result<_>>()? })
        }
    })
}

pub(crate) fn analyze_create_as(create: &ast::CreateTable, query: &ast::Query, context: &Context) -> Result<Analyzed> {
    if context.find_table(&create.name).is_some_and(|table| create.if_not_exists || table.temporary == create.temporary)
    {
        let exists = Error::coded(Code::TableExists, context.qualify(&create.name)).at(create.name.span());
        return if create.if_not_exists { Ok(Analyzed::Command(crate::Command::Nothing)) } else { Err(exists) };
    }
    let mut planner = Planner::new(context);
    let rows = planner.query(query)?;
    let columns = distinct_columns(&rows).map_err(|error| error.at(query.span))?;
    let table = table_for_query(create, &columns, context).map_err(|error| error.at(create.name.span()))?;
    check_writable(&table, create.name.span())?;
    let partition = vec![None; table.partition_keys.len()];
    let destination = TableDestination::new(Arc::new(table), partition, false);
    let names: Vec<_> =
        columns.into_iter().map(|column| Ident { text: column.name, quoted: true, span: query.span }).collect();
    let write = planner.table_write(rows, destination, &names, query.span)?;
    Ok(Analyzed::Write(WriteStatement { creates_table: true, shared: None, writes: vec![write] }))
}

impl Planner<'_> {
    pub(crate) fn write(&mut self, branch: &InsertBranch) -> Result<Write> {
        match &branch.destination {
            ast::Destination::Table(written) => {
                let table = self.context.table(&written.name)?;
                let rows = self.query(&*with_defaults(&branch.query, table, &written.columns)?)?;
                let destination = table_destination(written, self.context)?;
                self.table_write(rows, destination, &written.columns, written.name.span())
            }
            ast::Destination::Directory(directory) => {
                let path = match directory.local {
                    true => directory.path.value.clone(),
                    false => crate::ddl::path(&directory.path, self.context)?,
                };
                let rows = self.query(&branch.query)?;
                let mut columns = result_columns(&rows);
                for (position, column) in columns.iter_mut().enumerate() {
                    column.name = format!("_col{position}");
                }
                let storage = directory_storage(
                    directory.row_format.as_ref(),
                    directory.file_format.as_ref(),
                    &columns,
                    self.context,
                )?;
                let destination = Destination::Directory { path, local: directory.local, storage: Box::new(storage) };
                self.unbucketed_write(rows.plan, destination)
            }
        }
    }

    pub(crate) fn table_write(
        &mut self,
        rows: Relation,
        destination: TableDestination,
        names: &[Ident],
        span: Span,
    ) -> Result<Write> {
        let query = self.fit(rows, &destination, names, span)?;
        let query = self.enforce(query, &destination.table, &destination.written_columns())?;
        let Some(bucketing) = Bucketing::of(&destination.table, &destination.table.storage) else {
            return self.unbucketed_write(query, Destination::Table(destination));
        };
        let query = self.in_buckets(query, &bucketing, &destination)?;
        Ok(Write { query, numbered: true, destination: Destination::Table(destination) })
    }

    fn unbucketed_write(&self, query: LogicalPlan, destination: Destination) -> Result<Write> {
        let with_reducers = self.with_reducers(&query)?;
        Ok(Write { numbered: with_reducers.is_some(), query: with_reducers.unwrap_or(query), destination })
    }

    /// Gives the rows the destination's columns. With a list of `names`, a column that is not in it has its default.
    fn fit(
        &mut self,
        rows: Relation,
        destination: &TableDestination,
        names: &[Ident],
        span: Span,
    ) -> Result<LogicalPlan> {
        let targets = destination.written_columns();
        let filled = if names.is_empty() { (0..targets.len()).collect() } else { listed_columns(destination, names)? };
        let mismatch = |detail| {
            Error::coded(Code::ColumnCountMismatch, format_args!("'{}': {detail}", destination.table.name.name))
                .at(span)
        };
        if filled.len() != rows.scope.columns.len() {
            return Err(mismatch(format!(
                "Table has {} columns, but query has {} columns.",
                filled.len(),
                rows.scope.columns.len()
            )));
        }
        let defaults = targets.iter().map(|target| default_value(&destination.table, &target.name, self.context));
        let mut values = defaults.collect::<Result<Vec<_>>>()?;
        for (position, value) in filled.into_iter().zip(rows.scope.values()) {
            values[position] = value.clone();
        }
        let exprs = values.into_iter().zip(targets).map(|(value, target)| {
            if !can_cast(&value.ty, &target.ty) {
                return Err(mismatch(format!(
                    "Cannot convert column {} from {} to {}.",
                    target.name, value.ty, target.ty
                )));
            }
            let value = self.cast(value, &target.ty).map_err(|error| error.at(span))?;
            Ok(self.name_value(&target.name, value).0)
        });
        build::project(rows.plan, exprs.collect::<Result<_>>()?)
    }
}

/// As in Hive, a name that repeats gains `_1`, `_2` and so on, unless two tables each have a column of that name.
fn distinct_columns(rows: &Relation) -> Result<Vec<Column>> {
    let mut columns = result_columns(rows);
    for (position, column) in rows.scope.columns.iter().enumerate() {
        let Some(first) = rows.scope.columns[..position].iter().find(|first| first.name == column.name) else {
            continue;
        };
        if first.qualifier.as_ref().zip(column.qualifier.as_ref()).is_some_and(|(a, b)| a != b) {
            return Err(Error::coded(Code::AmbiguousColumn, &column.name));
        }
        let mut names = (1..).map(|number| format!("{}_{number}", column.name));
        columns[position].name = names.find(|name| columns.iter().all(|other| other.name != *name)).unwrap_or_default();
    }
    Ok(columns)
}

fn result_columns(rows: &Relation) -> Vec<Column> {
    rows.scope.columns.iter().map(|column| Column::new(&column.name, column.value.ty.clone())).collect()
}

fn table_destination(written: &ast::TableDestination, context: &Context) -> Result<TableDestination> {
    let table = Arc::clone(context.table(&written.name)?);
    check_writable(&table, written.name.span())?;
    let (partition, span) = match &written.partition {
        Some(spec) => (partition_spec(&table, spec, context)?, spec.span),
        None => (vec![None; table.partition_keys.len()], written.name.span()),
    };
    if written.partition.as_ref().is_some_and(|spec| spec.columns.len() != partition.len()) {
        let keys: Vec<_> = table.partition_keys.iter().map(|key| key.name.as_str()).collect();
        let detail = format_args!("(PARTITION must name every partition column: {})", keys.join(", "));
        return Err(Error::coded(Code::PartitionNotFound, detail).at(span));
    }
    if partition.iter().flatten().any(String::is_empty) {
        return Err(Error::coded(Code::PartitionNotFound, "(a partition's value cannot be empty)").at(span));
    }
    // Before Hive 4, the checks are of the clause, and pass over a statement that has none.
    if written.partition.is_some() || context.call.release == skep_types::Release::Hive4 {
        check_dynamic_keys(&partition, written.if_not_exists, context).map_err(|error| error.at(span))?;
    }
    Ok(TableDestination {
        if_not_exists: written.if_not_exists,
        ..TableDestination::new(table, partition, written.overwrite)
    })
}

pub(crate) fn check_dynamic_keys(partition: &PartialValues, if_not_exists: bool, context: &Context) -> Result<()> {
    let Some(first_dynamic) = partition.iter().position(Option::is_none) else { return Ok(()) };
    let mode = keys::EXEC_DYNAMIC_PARTITION_MODE;
    if !context.settings.flag(keys::EXEC_DYNAMIC_PARTITION) {
        let hint = format!("set {}=true, or give each partition column a value", keys::EXEC_DYNAMIC_PARTITION.name);
        Err(Error::semantic("Dynamic partition is disabled").with_hint(hint))
    } else if partition[first_dynamic..].iter().any(Option::is_some) {
        Err(Error::semantic("Dynamic partition cannot be the parent of a static partition"))
    } else if first_dynamic == 0 && context.settings.text(mode).eq_ignore_ascii_case("strict") {
        Err(Error::coded(Code::StrictDynamicPartitions, format_args!("To turn this off set {}=nonstrict", mode.name)))
    } else if if_not_exists {
        Err(Error::semantic("Dynamic partitions do not support IF NOT EXISTS"))
    } else {
        Ok(())
    }
}

fn check_writable(table: &Table, span: Span) -> Result<()> {
    if table.is_view() {
        return Err(Error::semantic("A view cannot be used as target table for LOAD or INSERT").at(span));
    }
    // Hive trusts a bucketed table's files, so rows in the wrong ones would give it wrong answers.
    if table.storage.num_buckets > 0 && Bucketing::of(table, &table.storage).is_none() {
        let keys = table.storage.bucket_columns.join(", ");
        return Err(Error::semantic(format!("Bucket columns ({keys}) are not all columns of the table")).at(span));
    }
    Ok(())
}

/// For each name, its position among the columns that the insert writes.
fn listed_columns(destination: &TableDestination, names: &[Ident]) -> Result<Vec<usize>> {
    let targets = destination.written_columns();
    let mut positions = Vec::new();
    for name in names {
        let position = targets.iter().position(|target| target.name == name.lower()).ok_or_else(|| {
            let error = Error::coded(Code::InvalidColumn, format_args!("'{}'", name.text)).at(name.span);
            error.suggest(&name.text, targets.iter().map(|target| &target.name))
        })?;
        if positions.contains(&position) {
            return Err(Error::coded(Code::DuplicateColumn, &name.text).at(name.span));
        }
        positions.push(position);
    }
    Ok(positions)
}
