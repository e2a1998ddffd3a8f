//! `SHOW` and `DESCRIBE`.

use std::sync::Arc;

use skep_error::{Code, Error, Result};
use skep_metastore::{FieldSchema, Table, TableKind};
use skep_syntax::ast::{self, Describe, Show};
use skep_types::HiveType;

use super::partition::{self, full_values};
use super::{Inspection, NamePattern, PartitionFilter, columns, database};
use crate::Context;

pub(super) fn show(show: &Show, context: &Context) -> Result<Inspection> {
    let names = |pattern: Option<&str>| NamePattern::of_release(pattern, context.call.release);
    let tables = |database: &Option<ast::Ident>, pattern: &Option<String>, kind: Option<&str>, with_kinds| {
        Ok(Inspection::Tables {
            database: database::named_or_current(database.as_ref(), context)?.name.clone(),
            pattern: names(pattern.as_deref())?,
            kind: kind.map(table_kind).transpose()?,
            with_kinds,
        })
    };
    match show {
        Show::Databases { pattern } => Ok(Inspection::Databases(names(pattern.as_deref())?)),
        Show::Tables { database, pattern, extended, table_type } => {
            tables(database, pattern, table_type.as_deref(), *extended)
        }
        Show::Views { database, pattern } => tables(database, pattern, Some(TableKind::View.as_str()), false),
        Show::Columns { table, pattern, sorted } => {
            let pattern = names(pattern.as_deref())?;
            let mut columns: Vec<_> = context.table(table)?.all_columns().cloned().collect();
            columns.retain(|column| pattern.matches(&column.name));
            if *sorted || context.call.release == skep_types::Release::Hive3 {
                columns.sort_by(|left, right| left.name.cmp(&right.name));
            }
            Ok(Inspection::Columns(columns))
        }
        Show::Partitions { table: name, partition, filter, order_by, limit } => {
            let table = context.table(name)?;
            partition::require_partitioned(table).map_err(|error| error.at(name.span()))?;
            let values = partition.as_ref().map(|spec| partition::partition_spec(table, spec, context)).transpose()?;
            let mut terms = vec![PartitionFilter::matching(&values.unwrap_or_default())];
            terms.extend(filter.as_ref().map(|filter| partition::where_filter(table, filter, context)).transpose()?);
            let order = order_by.iter().map(|item| partition::order(table, item)).collect::<Result<_>>()?;
            Ok(Inspection::Partitions {
                table: table.clone(),
                filter: PartitionFilter::And(terms),
                order,
                limit: *limit,
            })
        }
        Show::Functions { pattern } => Ok(Inspection::Functions(names(pattern.as_deref())?)),
        Show::CreateDatabase(name) => Ok(Inspection::CreateDatabase(database::named(name, context)?.clone())),
        Show::CreateTable(name) => {
            Ok(Inspection::CreateTable { table: context.table(name)?.clone(), qualified: name.database.is_some() })
        }
        Show::TableProperties { table, key } => {
            Ok(Inspection::Properties { table: context.table(table)?.clone(), key: key.clone() })
        }
        Show::TableExtended { database, pattern, partition } => Ok(Inspection::TableStatus {
            database: database::named_or_current(database.as_ref(), context)?.name.clone(),
            pattern: names(Some(pattern))?,
            partition: partition.as_ref().map(|spec| partition::written_values(spec, context)).transpose()?,
        }),
        Show::Conf(name) => Ok(Inspection::Setting(name.value.clone())),
    }
}

fn table_kind(name: &str) -> Result<TableKind> {
    let kind = TableKind::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(name));
    kind.ok_or_else(|| {
        Error::semantic(format!("Unknown table type '{name}'")).suggest(name, TableKind::ALL.map(TableKind::as_str))
    })
}

/// SQLAlchemy's dialect knows a missing table only by its name as it was written, with no quotes.
fn described_table(name: &ast::TableName, context: &Context) -> Result<Arc<Table>> {
    context.table(name).cloned().map_err(|usual| {
        let database = name.database.as_ref().map_or(String::new(), |database| format!("{}.", database.text));
        let error = Error::coded(Code::TableNotFound, format_args!("{database}{}", name.name.text)).at(name.span());
        usual.hint().into_iter().fold(error, Error::with_hint)
    })
}

pub(super) fn describe(describe: &Describe, context: &Context) -> Result<Inspection> {
    match describe {
        Describe::Database { name, extended } => {
            Ok(Inspection::Database { database: database::named(name, context)?.clone(), extended: *extended })
        }
        Describe::Function { name, extended } => {
            Ok(Inspection::Function { name: name.text.clone(), extended: *extended })
        }
        Describe::Table { name, partition, column, detail } => {
            if let Some(database) = &name.database {
                database::named(database, context)?;
            }
            let (table, detail) = (described_table(name, context)?, *detail);
            let partition = partition.as_ref().map(|spec| full_values(&table, spec, context)).transpose()?;
            Ok(match column.split_first() {
                Some((column, path)) => {
                    Inspection::Column { column: follow_path(&table, column, path)?, table, partition, detail }
                }
                None => Inspection::Table { table, partition, detail },
            })
        }
    }
}

/// Follows a path such as `address.lines.$elem$` into a column's type.
fn follow_path(table: &Table, column: &ast::Ident, path: &[ast::Ident]) -> Result<FieldSchema> {
    let columns: Vec<_> = table.all_columns().cloned().collect();
    let mut found = columns[columns::position(&columns, column)?].clone();
    for step in path {
        let name = step.lower();
        let ty = match (&found.ty, name.as_str()) {
            (HiveType::Array(ty), "$elem$") | (HiveType::Map(ty, _), "$key$") | (HiveType::Map(_, ty), "$value$") => {
                Some(ty.as_ref())
            }
            (HiveType::Struct(fields), _) => {
                fields.iter().find(|field| field.name.eq_ignore_ascii_case(&name)).map(|field| &field.ty)
            }
            _ => None,
        };
        let missing = || Error::coded(Code::InvalidColumn, format_args!("'{name}' in {}", found.ty)).at(step.span);
        found = FieldSchema::new(&name, ty.ok_or_else(missing)?.clone());
    }
    Ok(found)
}
