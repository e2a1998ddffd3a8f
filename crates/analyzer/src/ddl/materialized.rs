//! The statements about materialized views, and what other statements may not do to one.

use std::sync::Arc;

use itertools::Itertools;
use skep_config::keys;
use skep_error::{Code, Error, Result};
use skep_metastore::{FieldSchema, Table, TableKind, parameter};
use skep_syntax::ast::{self, AlterAction, MaterializedViewStatement, Statement};
use skep_types::HiveType;

use super::{Command, Inspection, NamePattern, columns, database, parameters, path, storage, table, view};
use crate::materialized::{DISTRIBUTE_COLUMNS, Definition, SORT_COLUMNS};
use crate::{Analyzed, Context, WriteStatement};

/// Parameters that would change whose files a view's are, or how they are laid out. Every build is all or nothing, so
/// a view has no need to be transactional.
const FIXED_PARAMETERS: [&str; 3] = [parameter::EXTERNAL, "transactional", "transactional_properties"];

pub(crate) fn analyze_materialized(statement: &MaterializedViewStatement, context: &Context) -> Result<Analyzed> {
    let command = match statement {
        MaterializedViewStatement::Create(create)
            if create.if_not_exists && context.find_table(&create.name).is_some() =>
        {
            Command::Nothing
        }
        MaterializedViewStatement::Create(create) => return self::create(create, context).map(Analyzed::Write),
        MaterializedViewStatement::Rebuild(name) => {
            let view = named(name, context)?;
            let write = definition(view, name, context)?.write(view.clone(), true)?;
            return Ok(Analyzed::Write(WriteStatement { creates_table: false, shared: None, writes: vec![write] }));
        }
        MaterializedViewStatement::SetRewrite { name, enabled } => {
            let old = named(name, context)?.clone();
            if *enabled && !definition(&old, name, context)?.is_repeatable {
                let message = "Cannot enable automatic rewriting for a materialized view that is not deterministic";
                return Err(Error::semantic(message).at(name.span()));
            }
            let new = Box::new(Table { rewrite_enabled: *enabled, ..Table::clone(&old) });
            Command::AlterTable { old, new, cascade: false }
        }
        MaterializedViewStatement::Drop { name, if_exists } => {
            table::drop(name, TableKind::MaterializedView, *if_exists, false, context)?
        }
        MaterializedViewStatement::Show { database, pattern } => Command::Inspect(Inspection::MaterializedViews {
            database: database::named_or_current(database.as_ref(), context)?.name.clone(),
            pattern: NamePattern::of_release(pattern.as_deref(), context.call.release)?,
        }),
    };
    Ok(Analyzed::Command(command))
}

fn named<'a>(name: &ast::TableName, context: &'a Context) -> Result<&'a Arc<Table>> {
    match context.table(name)? {
        view if view.is_materialized_view() => Ok(view),
        other => Err(Error::semantic(format!("{} is not a materialized view", other.name)).at(name.span())),
    }
}

/// The definition of a view that the statement names, if it can be built.
fn definition(view: &Table, name: &ast::TableName, context: &Context) -> Result<Definition> {
    let in_view = |error: Error| error.moved_to(name.span()).with_hint(format!("in the definition of {}", view.name));
    let definition = Definition::of(view, context).map_err(in_view)?;
    let refusal = match definition.sources.iter().find(|table| table.temporary || table.is_materialized_view()) {
        Some(table) if table.temporary => format!("View definition references temporary table {}", table.name),
        Some(table) => format!("View definition references materialized view {}", table.name),
        None if definition.sources.is_empty() => "Materialized view must have a table defined.".into(),
        None => return Ok(definition),
    };
    Err(Error::semantic(refusal).at(name.span()))
}

fn create(create: &ast::CreateMaterializedView, context: &Context) -> Result<WriteStatement> {
    let ast::StorageClauses { row_format, file_format, location, properties } = &create.storage;
    let default_format = context.settings.text(keys::MATERIALIZEDVIEW_FILEFORMAT);
    let mut view = Table {
        name: table::new_name(&create.name, false, context)?,
        kind: TableKind::MaterializedView,
        storage: storage::formatted(row_format.as_ref(), file_format.as_ref(), default_format, context)?,
        parameters: table::initial_parameters(context),
        owner: Some(context.call.user.to_string()),
        ..Table::default()
    };
    view.storage.location = location.as_ref().map(|location| path(location, context)).transpose()?;
    view.parameters.extend(parameters(properties).into_iter().filter(|(key, _)| !is_fixed(key)));
    view.parameters.extend(create.comment.clone().map(|comment| (parameter::COMMENT.into(), comment)));
    view::define(&mut view, &create.query, &[], &[], context)?;
    if let Some(column) = view.storage.columns.iter().find(|column| column.ty == HiveType::Void) {
        let error = Error::semantic(format!("The materialized view has a VOID type, near field: {}", column.name));
        return Err(error.at(create.query.span).with_hint("give it a type with CAST"));
    }
    organize(&mut view, create)?;
    let definition = definition(&view, &create.name, context)?;
    view.rewrite_enabled = !create.disable_rewrite && definition.is_repeatable;
    let write = definition.write(Arc::new(view), false)?;
    Ok(WriteStatement { creates_table: true, shared: None, writes: vec![write] })
}

/// Applies `PARTITIONED ON`, `DISTRIBUTED ON` and `SORTED ON`.
fn organize(view: &mut Table, create: &ast::CreateMaterializedView) -> Result<()> {
    let is_key = |name: &&ast::Ident| create.partitioned_on.iter().any(|key| key.lower() == name.lower());
    if let Some(name) = create.distributed_on.iter().chain(&create.sorted_on).find(is_key) {
        let message = "Same column cannot be present in partition and cluster/distribute clause.";
        return Err(Error::semantic(format!("{message} Column name: {}", name.text)).at(name.span));
    }
    let fields = &mut view.storage.columns;
    for (key, names) in [(DISTRIBUTE_COLUMNS, &create.distributed_on), (SORT_COLUMNS, &create.sorted_on)] {
        if !names.is_empty() {
            view.parameters.insert(key.into(), serde_json::json!(columns::names(fields, names)?).to_string());
        }
    }
    if create.partitioned_on.is_empty() {
        return Ok(());
    }
    let take = |name| Ok(fields.remove(columns::position(fields, name)?));
    view.partition_keys = create.partitioned_on.iter().map(take).collect::<Result<Vec<FieldSchema>>>()?;
    if view.storage.columns.is_empty() {
        return Err(Error::semantic("At least one non-partitioning column must be present in view"));
    }
    columns::check_partition_keys(&view.partition_keys, &view.storage.columns)?;
    // The text gives the columns in the order in which they are stored, with the keys last.
    let quoted = crate::view::quoted;
    let items = view.all_columns().map(|column| quoted(&column.name)).join(", ");
    let name = quoted(&view.name.name);
    view.view_expanded_text = view.view_expanded_text.take().map(|text| format!("SELECT {items} FROM ({text}) {name}"));
    Ok(())
}

fn is_fixed(key: &str) -> bool {
    FIXED_PARAMETERS.iter().any(|fixed| fixed.eq_ignore_ascii_case(key))
}

/// Nothing but a rebuild may change a view's rows or how they are read, since they stand in for those of a query.
pub(crate) fn check_views_untouched(statement: &Statement, context: &Context) -> Result<()> {
    let view = |name: &ast::TableName| context.find_table(name).is_some_and(|table| table.is_materialized_view());
    let changed = match statement {
        Statement::Insert(insert) => insert.branches.iter().find_map(|branch| match &branch.destination {
            ast::Destination::Table(table) => Some(&table.name).filter(|name| view(name)),
            ast::Destination::Directory(_) => None,
        }),
        Statement::Load(load) => Some(&load.table),
        Statement::Import(import) => import.table.as_ref(),
        Statement::Truncate { table, .. } => Some(table),
        Statement::Msck(msck) if msck.repair => Some(&msck.table),
        Statement::AlterTable(alter) => match &alter.action {
            AlterAction::ExchangePartition { source, .. } if view(source) => Some(source),
            AlterAction::Rename(_) | AlterAction::SetOwner(_) | AlterAction::UpdateStatistics { .. } => None,
            AlterAction::UnsetProperties { .. } | AlterAction::Concatenate => None,
            AlterAction::SetProperties(set) if !set.iter().any(|property| is_fixed(&property.key)) => None,
            _ => Some(&alter.name),
        },
        _ => None,
    };
    let Some(name) = changed.filter(|name| view(name)) else { return Ok(()) };
    let error = match statement {
        Statement::Insert(_) | Statement::Load(_) => Error::coded(Code::WriteToView, ""),
        _ => Error::semantic(format!("This statement cannot be used on the materialized view {name}")),
    };
    Err(error.at(name.span()).with_hint("change its tables, and then run ALTER MATERIALIZED VIEW ... REBUILD"))
}
