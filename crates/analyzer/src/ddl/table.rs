//! `CREATE TABLE` and `DROP TABLE`.

use skep_config::keys;
use skep_error::{Code, Error, Result};
use skep_metastore::{FieldSchema, Parameters, Table, TableKind, TableName, parameter};
use skep_syntax::ast;
use skep_types::{Column, HiveType, Release};

use super::{Command, check_name, columns, constraints, database, handler, must_exist, parameters, path, storage};
use crate::{Context, acid};

const BUCKETING_VERSION: &str = "bucketing_version";

pub(super) fn create(create: &ast::CreateTable, context: &Context) -> Result<Command> {
    if create.if_not_exists && context.find_table(&create.name).is_some() {
        return Ok(Command::Nothing);
    }
    if let Some(name) = create.partitioned_by_names.first() {
        return Err(Error::semantic(format!("Partition column {} needs a type", name.text)).at(name.span));
    }
    let table = match &create.like {
        Some(model) => like(create, context.table(model)?, context)?,
        None => {
            let columns = match &create.like_file {
                Some(file) => columns::of_file(&context.catalog.file_columns).map_err(|error| error.at(file.path.span)),
                None => columns::define(&create.columns),
            };
            define(create, columns?, columns::define(&create.partitioned_by)?, context)?
        }
    };
    Ok(Command::CreateTable { table: Box::new(table), if_not_exists: create.if_not_exists })
}

/// The table of `CREATE TABLE AS SELECT`, for a query with these columns. The partition keys are taken out of them.
pub(crate) fn table_for_query(create: &ast::CreateTable, columns: &[Column], context: &Context) -> Result<Table> {
    if !create.columns.is_empty() || !create.partitioned_by.is_empty() || create.like.is_some() {
        return Err(Error::semantic("CREATE TABLE AS SELECT takes its columns and their types from the query"));
    }
    if create.external && !context.settings.flag(keys::CTAS_EXTERNAL_TABLES) {
        return Err(Error::semantic("CREATE-TABLE-AS-SELECT cannot create external table"));
    }
    if let Some(column) = columns.iter().find(|column| column.ty == HiveType::Void) {
        let message = format!("CREATE-TABLE-AS-SELECT creates a VOID type, near field: {}", column.name);
        return Err(Error::semantic(message).with_hint("give it a type with CAST"));
    }
    let mut columns: Vec<_> =
        columns.iter().map(|column| FieldSchema::new(column.name.to_lowercase(), column.ty.clone())).collect();
    columns::check_distinct(&columns)?;
    let take = |name| Ok(columns.remove(columns::position(&columns, name)?));
    let keys = create.partitioned_by_names.iter().map(take).collect::<Result<_>>()?;
    define(create, columns, keys, context)
}

fn define(
    create: &ast::CreateTable,
    columns: Vec<FieldSchema>,
    partition_keys: Vec<FieldSchema>,
    context: &Context,
) -> Result<Table> {
    columns::check_partition_keys(&partition_keys, &columns)?;
    let mut table = Table { partition_keys, storage: storage::table_storage(create, context)?, ..Table::default() };
    table.storage.columns = columns;
    table.parameters = initial_parameters(context);
    if let Some(buckets) = &create.buckets {
        storage::set_buckets(&mut table.storage, buckets)?;
        let leading = table.storage.sort_columns.get(..table.storage.bucket_columns.len());
        if leading.is_some_and(|sorts| sorts.iter().all(|sort| table.storage.bucket_columns.contains(&sort.column))) {
            table.parameters.insert("SORTBUCKETCOLSPREFIX".into(), "TRUE".into());
        }
    }
    if let Some(skew) = &create.skew {
        storage::set_skew(&mut table.storage, skew, context)?;
    }
    finish(table, create, context)
}

pub(super) fn initial_parameters(context: &Context) -> Parameters {
    // Hive 2 knows only version 1, which is that of a table without the parameter.
    Parameters::from_iter((context.call.release > Release::Hive2).then(|| (BUCKETING_VERSION.into(), "2".into())))
}

/// `CREATE TABLE LIKE` copies the columns and the layout. Of a view, it copies only the columns.
fn like(create: &ast::CreateTable, model: &Table, context: &Context) -> Result<Table> {
    if model.is_view() || model.is_materialized_view() {
        return define(create, model.storage.columns.clone(), model.partition_keys.clone(), context);
    }
    let mut table =
        Table { partition_keys: model.partition_keys.clone(), storage: model.storage.clone(), ..Table::default() };
    let version = model.parameters.get_key_value(BUCKETING_VERSION).filter(|_| context.call.release == Release::Hive4);
    table.parameters.extend(version.map(|(key, value)| (key.clone(), value.clone())));
    if create.row_format.is_some() || create.file_format.is_some() {
        let formats = storage::table_storage(create, context)?;
        table.storage.serde = formats.serde;
        if create.file_format.is_some() {
            (table.storage.input_format, table.storage.output_format) = (formats.input_format, formats.output_format);
        }
    }
    handler::inherit(&mut table, model, create);
    acid::properties::inherit(&mut table, model, create);
    finish(table, create, context)
}

/// Adds the clauses that every form of `CREATE TABLE` has.
fn finish(mut table: Table, create: &ast::CreateTable, context: &Context) -> Result<Table> {
    handler::apply(&mut table, create)?;
    table.name = new_name(&create.name, create.temporary, context)?;
    table.temporary = create.temporary;
    table.owner = Some(context.call.user.to_string());
    table.storage.location = create.location.as_ref().map(|location| path(location, context)).transpose()?;
    let defaults = context.settings.text(keys::TABLE_PARAMETERS_DEFAULT).split(',');
    table
        .parameters
        .extend(defaults.filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.into(), value.into())));
    table.parameters.extend(parameters(&create.properties));
    table.parameters.extend(create.comment.clone().map(|comment| (parameter::COMMENT.into(), comment)));
    if create.external {
        table.parameters.insert(parameter::EXTERNAL.into(), "TRUE".into());
    }
    acid::properties::apply_defaults(&mut table, create.transactional, context.settings);
    apply_parameters(&mut table)?;
    super::follow_java_serde(&mut table, context.java)?;
    acid::properties::check_strictly_managed(&table, context.settings)?;
    if table.storage.columns.is_empty() && super::format_of(&table).remote_schema().is_none() {
        return Err(Error::coded(Code::NoColumns, ""));
    }
    handler::check_new(&table, create)?;
    constraints::declare(&mut table, &create.constraints, context)?;
    Ok(table)
}

/// Checks the parameters that change what a table is, and makes its kind follow them.
pub(super) fn apply_parameters(table: &mut Table) -> Result<()> {
    if table.is_view() || table.is_materialized_view() {
        return Ok(());
    }
    table.kind = if table.is_external() { TableKind::External } else { TableKind::Managed };
    acid::properties::normalize(table)?;
    super::follow_serde(table)
}

/// Checks that a new table or view may take this name. A temporary table and a permanent one may share a name.
pub(super) fn new_name(name: &ast::TableName, temporary: bool, context: &Context) -> Result<TableName> {
    database::named_or_current(name.database.as_ref(), context)?;
    check_name(&name.name, context)?;
    match context.find_table(name).filter(|table| table.temporary == temporary) {
        Some(table) => Err(Error::coded(Code::TableExists, &table.name).at(name.span())),
        None => Ok(context.qualify(name)),
    }
}

/// `DROP TABLE`, `DROP VIEW` or `DROP MATERIALIZED VIEW`, as `kind` says.
pub(super) fn drop(
    name: &ast::TableName,
    kind: TableKind,
    if_exists: bool,
    purge: bool,
    context: &Context,
) -> Result<Command> {
    if context.find_table(name).is_none() && !must_exist(if_exists, context) {
        return Ok(Command::Nothing);
    }
    let table = context.table(name)?;
    let words = |kind| match kind {
        TableKind::View => ("view", "VIEW"),
        TableKind::MaterializedView => ("materialized view", "MATERIALIZED VIEW"),
        _ => ("base table", "TABLE"),
    };
    match (words(table.kind), words(kind)) {
        (found, wanted) if found == wanted => Ok(Command::DropTable { table: table.clone(), purge }),
        _ if if_exists => Ok(Command::Nothing),
        ((found, _), (_, wanted)) => {
            Err(Error::semantic(format!("Cannot drop a {found} with DROP {wanted}")).at(name.span()))
        }
    }
}
