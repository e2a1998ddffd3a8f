//! JDBC's metadata calls. Tools read the answers by position and by name, so both are Hive's, misspellings included.

mod types;

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, BooleanArray, Int64Array, RecordBatch};
use itertools::Itertools;
use serde_json::{Value, json};
use skep_analyzer::NamePattern;
use skep_config::keys;
use skep_driver::Session;
use skep_error::{Error, Result};
use skep_functions::Kind;
use skep_metastore::{ConstraintKind, Table, TableKind, TableName, parameter};
use skep_types::{Column, HiveType};

// Each is the columns of an answer: strings, unless a type follows the name.
const TABLES: &str = "TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME \
    SELF_REFERENCING_COL_NAME REF_GENERATION";
const COLUMNS: &str = "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:int TYPE_NAME COLUMN_SIZE:int \
    BUFFER_LENGTH:tinyint DECIMAL_DIGITS:int NUM_PREC_RADIX:int NULLABLE:int REMARKS COLUMN_DEF SQL_DATA_TYPE:int \
    SQL_DATETIME_SUB:int CHAR_OCTET_LENGTH:int ORDINAL_POSITION:int IS_NULLABLE SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE \
    SOURCE_DATA_TYPE:smallint IS_AUTO_INCREMENT";
const FUNCTIONS: &str = "FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:int SPECIFIC_NAME";
const PRIMARY_KEYS: &str = "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEY_SEQ:int PK_NAME";
const CROSS_REFERENCE: &str = "PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT FKTABLE_SCHEM \
    FKTABLE_NAME FKCOLUMN_NAME KEQ_SEQ:int UPDATE_RULE:int DELETE_RULE:int FK_NAME PK_NAME DEFERRABILITY:int";

/// What Hive gives as every function's specific name.
const FUNCTION_CLASS: &str = "org.apache.hadoop.hive.ql.exec.FunctionInfo";

/// The texts are JDBC's patterns, with `%` and `_`, except in the calls for keys. `None` matches everything.
pub(crate) enum Question {
    TypeInfo,
    Catalogs,
    Schemas(Option<String>),
    TableTypes,
    Tables { pattern: TablePattern, kinds: Vec<String> },
    Columns { pattern: TablePattern, column: Option<String> },
    Functions(Option<String>),
    PrimaryKeys(TablePattern),
    CrossReference { parent: TablePattern, foreign: TablePattern },
}

pub(crate) struct TablePattern {
    pub schema: Option<String>,
    pub table: Option<String>,
}

impl Question {
    /// As Hive's audit log has it.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::TypeInfo => "GET_TYPEINFO",
            Self::Catalogs => "GET_CATALOGS",
            Self::Schemas(_) => "GET_SCHEMAS",
            Self::TableTypes => "GET_TABLETYPES",
            Self::Tables { .. } => "GET_TABLES",
            Self::Columns { .. } => "GET_COLUMNS",
            Self::Functions(_) => "GET_FUNCTIONS",
            Self::PrimaryKeys(_) => "GET_PRIMARY_KEYS",
            Self::CrossReference { .. } => "GET_CROSS_REFERENCE",
        }
    }

    pub(super) async fn answer(&self, session: &Session) -> Result<(Vec<Column>, RecordBatch)> {
        let (heading, rows) = match self {
            Self::TypeInfo => (types::TYPE_INFO, types::type_info()),
            Self::Catalogs => ("TABLE_CAT", Vec::new()),
            Self::Schemas(pattern) => {
                let names = databases(pattern.as_deref(), session).await?;
                ("TABLE_SCHEM TABLE_CATALOG", names.iter().map(|name| json!([name, ""])).collect())
            }
            Self::TableTypes => {
                let names = TableKind::ALL.into_iter().map(|kind| kind_name(kind, session)).unique();
                ("TABLE_TYPE", names.map(|name| json!([name])).collect())
            }
            Self::Tables { pattern, kinds } => (TABLES, tables(pattern, kinds, session).await?),
            Self::Columns { pattern, column } => (COLUMNS, columns(pattern, column.as_deref(), session).await?),
            Self::Functions(pattern) => (FUNCTIONS, functions(pattern.as_deref(), session).await?),
            Self::PrimaryKeys(name) => (PRIMARY_KEYS, primary_keys(name, session).await?),
            Self::CrossReference { parent, foreign } => (CROSS_REFERENCE, references(parent, foreign, session).await?),
        };
        batch(heading, &rows)
    }
}

impl TablePattern {
    async fn find(&self, session: &Session) -> Result<Vec<Table>> {
        let (pattern, mut found) = (NamePattern::new(self.table.as_deref())?, Vec::new());
        for database in databases(self.schema.as_deref(), session).await? {
            let tables = session.warehouse().metastore().tables(&database).await?;
            found.extend(tables.into_iter().filter(|table| pattern.matches(&table.name.name)));
        }
        Ok(found)
    }

    async fn find_describable(&self, session: &Session) -> Result<Vec<Table>> {
        let mut allowed = Vec::new();
        for table in self.find(session).await? {
            if session.may_describe(&table).await? {
                allowed.push(table);
            }
        }
        Ok(allowed)
    }

    /// A remote metastore lists tables without their constraints.
    async fn find_with_constraints(&self, session: &Session) -> Result<Vec<Table>> {
        let (metastore, mut tables) = (session.warehouse().metastore(), self.find_describable(session).await?);
        for table in tables.iter_mut().filter(|_| metastore.is_remote()) {
            table.constraints = metastore.table(&table.name).await?.map(|whole| whole.constraints).unwrap_or_default();
        }
        Ok(tables)
    }

    /// Takes the texts as names. Every name matches itself as a pattern, so this narrows what `find` gives.
    fn names(&self, name: &TableName) -> bool {
        let is = |wanted: &Option<String>, name: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted.is_empty() || wanted.to_lowercase() == name)
        };
        is(&self.schema, &name.database) && is(&self.table, &name.name)
    }
}

async fn databases(pattern: Option<&str>, session: &Session) -> Result<Vec<String>> {
    let pattern = NamePattern::new(pattern.filter(|pattern| !pattern.is_empty()))?;
    let names = session.warehouse().metastore().database_names().await?;
    Ok(names.into_iter().filter(|name| pattern.matches(name)).collect())
}

fn kind_name(kind: TableKind, session: &Session) -> &'static str {
    match kind {
        _ if session.settings().text(keys::SERVER_TABLE_TYPE_MAPPING).eq_ignore_ascii_case("hive") => kind.as_str(),
        TableKind::Managed | TableKind::External => "TABLE",
        TableKind::View => "VIEW",
        _ => kind.as_str(),
    }
}

async fn tables(pattern: &TablePattern, kinds: &[String], session: &Session) -> Result<Vec<Value>> {
    let row = |table: &Table| {
        let kind = kind_name(table.kind, session);
        let is_named = |name: &String| name.eq_ignore_ascii_case(kind) || name == table.kind.as_str();
        (kinds.is_empty() || kinds.iter().any(is_named))
            .then(|| json!(["", table.name.database, table.name.name, kind, table.parameters.get(parameter::COMMENT)]))
    };
    Ok(pattern.find(session).await?.iter().filter_map(row).collect())
}

async fn columns(tables: &TablePattern, pattern: Option<&str>, session: &Session) -> Result<Vec<Value>> {
    let (pattern, mut rows) = (NamePattern::new(pattern)?, Vec::new());
    for table in tables.find_describable(session).await? {
        let key = table.constraints.iter().find(|constraint| constraint.kind == ConstraintKind::PrimaryKey);
        for (position, column) in (1..).zip(table.all_columns()).filter(|(_, column)| pattern.matches(&column.name)) {
            let (TableName { database, name }, ty) = (&table.name, types::describe(&column.ty));
            let is_key = key.is_some_and(|key| key.columns.contains(&column.name));
            let (nullable, word) = if is_key { (0, "NO") } else { (1, "YES") };
            rows.push(json!([
                null,
                database,
                name,
                column.name,
                ty.number,
                ty.name,
                ty.size,
                null,
                ty.scale,
                ty.radix,
                nullable,
                column.comment,
                null,
                null,
                null,
                null,
                position,
                word,
                null,
                null,
                null,
                null,
                "NO"
            ]));
        }
    }
    Ok(rows)
}

async fn functions(pattern: Option<&str>, session: &Session) -> Result<Vec<Value>> {
    let (pattern, created) = (NamePattern::new(pattern)?, session.created_functions().await?);
    let names = session.functions().names().map(String::from).chain(created.into_keys());
    let row = |name: String| {
        let gives_table = session.functions().get(&name).is_some_and(|function| function.kind() == Kind::Table);
        json!([null, null, name, "", if gives_table { 2 } else { 1 }, FUNCTION_CLASS])
    };
    Ok(names.filter(|name| pattern.matches(name)).sorted().dedup().map(row).collect())
}

async fn primary_keys(wanted: &TablePattern, session: &Session) -> Result<Vec<Value>> {
    let mut rows = Vec::new();
    for Table { name, constraints, .. } in wanted.find_with_constraints(session).await? {
        for key in constraints.iter().filter(|key| key.kind == ConstraintKind::PrimaryKey && wanted.names(&name)) {
            let row = |(position, column)| json!([null, name.database, name.name, column, position, key.name]);
            rows.extend((1..).zip(&key.columns).map(row));
        }
    }
    Ok(rows)
}

async fn references(parent: &TablePattern, foreign: &TablePattern, session: &Session) -> Result<Vec<Value>> {
    let mut rows = Vec::new();
    for Table { name, constraints, .. } in foreign.find_with_constraints(session).await? {
        for key in constraints.iter().filter(|_| foreign.names(&name)) {
            let Some(referred) = key.kind.parent().filter(|referred| parent.names(&referred.table)) else { continue };
            for (position, (to, from)) in (1..).zip(referred.columns.iter().zip(&key.columns)) {
                let TableName { database, name: table } = &referred.table;
                rows.push(json!([
                    null,
                    database,
                    table,
                    to,
                    null,
                    name.database,
                    name.name,
                    from,
                    position,
                    0,
                    0,
                    key.name,
                    referred.name,
                    0
                ]));
            }
        }
    }
    Ok(rows)
}

/// Each row is an array of cells. A short one ends in NULLs.
fn batch(heading: &str, rows: &[Value]) -> Result<(Vec<Column>, RecordBatch)> {
    let column = |(position, text): (usize, &str)| {
        let (name, ty) = text.split_once(':').unwrap_or((text, "string"));
        let (ty, cells): (HiveType, _) = (ty.parse()?, rows.iter().map(|row| &row[position]));
        let array: ArrayRef = match ty {
            HiveType::String => Arc::new(cells.map(Value::as_str).collect::<BinaryViewArray>()),
            HiveType::Boolean => Arc::new(cells.map(Value::as_bool).collect::<BooleanArray>()),
            _ => arrow::compute::cast(&cells.map(Value::as_i64).collect::<Int64Array>(), &ty.to_arrow())
                .map_err(Error::internal)?,
        };
        Ok((Column::new(name, ty), (name.to_owned(), array)))
    };
    let (columns, arrays): (_, Vec<_>) = heading.split(' ').enumerate().map(column).collect::<Result<_>>()?;
    Ok((columns, RecordBatch::try_from_iter(arrays).map_err(Error::internal)?))
}
