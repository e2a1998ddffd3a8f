//! Databases, tables, partitions, columns and properties.

use axum::Json;
use axum::http::StatusCode;
use serde_json::{Value, json};
use skep_error::Error;
use skep_syntax::{Backticked, Quoted};

use super::definitions::{Definition, partition_clause};
use super::{Answer, Call, Console, Refusal};

/// The parameters that every answer repeats, under WebHCat's keys. Of two for one key the later wins.
const REPEATED: [(&str, &str); 5] =
    [(":db", "database"), (":table", "table"), (":new", "table"), ("rename", "table"), (":partition", "partition")];

pub(super) async fn databases(call: Call) -> Answer {
    answer(&call, ask(&call, format!("SHOW DATABASES LIKE {}", pattern(&call))).await?)
}

pub(super) async fn database(call: Call) -> Answer {
    let detail = if is_extended(&call) { " EXTENDED" } else { "" };
    answer(&call, ask(&call, format!("DESCRIBE DATABASE{detail} {}", database_name(&call)?)).await?)
}

pub(super) async fn create_database(call: Call) -> Answer {
    define(&call, |definition| Ok(definition.create_database(call.identifier(":db")?))).await
}

pub(super) async fn drop_database(call: Call) -> Answer {
    let option = match call.parameter("option").map(str::to_lowercase).as_deref() {
        None | Some("restrict") => "RESTRICT",
        Some("cascade") => "CASCADE",
        Some(_) => return Err(Refusal::bad_parameter("The option parameter must be restrict or cascade")),
    };
    run(&call, format!("DROP DATABASE{} {} {option}", if_exists(&call), database_name(&call)?)).await
}

pub(super) async fn tables(call: Call) -> Answer {
    run(&call, format!("SHOW TABLES IN {} LIKE {}", database_name(&call)?, pattern(&call))).await
}

pub(super) async fn table(call: Call) -> Answer {
    if !is_extended(&call) {
        return columns(call).await;
    }
    let (mut details, mut status) = status(&call, "").await?;
    for key in ["retention", "sd", "parameters", "tableType"] {
        status[key] = details[key].take();
    }
    status["parametersSize"] = status["parameters"].as_object().map(|parameters| parameters.len()).into();
    answer(&call, status)
}

pub(super) async fn create_table(call: Call) -> Answer {
    define(&call, |definition| definition.create_table(&table_name(&call, ":table")?)).await
}

pub(super) async fn create_table_like(call: Call) -> Answer {
    let (new, model) = (table_name(&call, ":new")?, table_name(&call, ":table")?);
    define(&call, |definition| Ok(definition.create_table_like(&new, &model))).await
}

pub(super) async fn rename_table(call: Call) -> Answer {
    let (old, new) = (table_name(&call, ":table")?, table_name(&call, "rename")?);
    run(&call, format!("ALTER TABLE {old} RENAME TO {new}")).await
}

pub(super) async fn drop_table(call: Call) -> Answer {
    run(&call, format!("DROP TABLE{} {}", if_exists(&call), table_name(&call, ":table")?)).await
}

pub(super) async fn partitions(call: Call) -> Answer {
    run(&call, format!("SHOW PARTITIONS {}", table_name(&call, ":table")?)).await
}

pub(super) async fn partition(call: Call) -> Answer {
    answer(&call, status(&call, &partition_name(&call)?).await?.1)
}

pub(super) async fn add_partition(call: Call) -> Answer {
    define(&call, |definition| Ok(definition.add_partition(&table_name(&call, ":table")?, &partition_name(&call)?)))
        .await
}

pub(super) async fn drop_partition(call: Call) -> Answer {
    let (table, partition) = (table_name(&call, ":table")?, partition_name(&call)?);
    run(&call, format!("ALTER TABLE {table} DROP{} {partition}", if_exists(&call))).await
}

pub(super) async fn columns(call: Call) -> Answer {
    run(&call, format!("DESCRIBE {}", table_name(&call, ":table")?)).await
}

pub(super) async fn column(call: Call) -> Answer {
    let name = call.required(":column")?.to_lowercase();
    let Json(description) = run(&call, format!("DESCRIBE {}", table_name(&call, ":table")?)).await?;
    match description["columns"].as_array().into_iter().flatten().find(|column| column["name"] == name) {
        Some(column) => answer(&call, json!({"column": column})),
        None => {
            let absent = Refusal::new(StatusCode::NOT_FOUND, format!("unable to find column {name}"));
            Err(absent.with("description", description))
        }
    }
}

pub(super) async fn add_column(call: Call) -> Answer {
    let name = call.required(":column")?;
    let mut added = define(&call, |definition| definition.add_column(&table_name(&call, ":table")?, name)).await?;
    added["column"] = name.into();
    Ok(added)
}

pub(super) async fn properties(call: Call) -> Answer {
    answer(&call, json!({"properties": details(&call).await?["parameters"]}))
}

pub(super) async fn property(call: Call) -> Answer {
    let key = call.required(":property")?;
    let found = details(&call).await?["parameters"].get(key).map(|value| json!({"property": {key: value}}));
    answer(&call, found.unwrap_or_else(|| json!({})))
}

pub(super) async fn set_property(call: Call) -> Answer {
    let key = call.required(":property")?;
    let mut set = define(&call, |definition| definition.set_property(&table_name(&call, ":table")?, key)).await?;
    set["property"] = key.into();
    Ok(set)
}

/// The table as the catalog has it.
async fn details(call: &Call) -> Result<Value, Refusal> {
    Ok(ask(call, format!("DESCRIBE EXTENDED {}", table_name(call, ":table")?)).await?["tableInfo"].take())
}

/// The table's [`details`], and a summary of its files or of a partition's.
async fn status(call: &Call, partition: &str) -> Result<(Value, Value), Refusal> {
    // This also reports a table that is absent or forbidden, which the next statement would only leave out.
    let details = details(call).await?;
    let exactly = call.identifier(":table")?.replace('_', "\\_");
    let statement = format!("SHOW TABLE EXTENDED IN {} LIKE {} {partition}", database_name(call)?, Quoted(&exactly));
    let mut status = ask(call, statement).await?.pointer_mut("/tables/0").map(Value::take).unwrap_or_default();
    let dropped = || Error::conflict("The table was dropped while it was described");
    status.as_object_mut().ok_or_else(dropped)?.remove("tableName");
    Ok((details, status))
}

async fn ask(call: &Call, statement: String) -> Result<Value, Refusal> {
    Console::for_ddl(call, None, None).await?.ask(statement).await.map_err(|refusal| named(call, refusal))
}

async fn run(call: &Call, statement: String) -> Answer {
    answer(call, ask(call, statement).await?)
}

/// Runs the statement that `write` makes of the request's body.
async fn define(call: &Call, write: impl FnOnce(&Definition) -> Result<String, Refusal>) -> Answer {
    let definition: Definition = call.json()?;
    let statement = write(&definition)?;
    let [group, permissions] =
        [&definition.group, &definition.permissions].map(|value| value.as_deref().filter(|value| !value.is_empty()));
    let outcome = Console::for_ddl(call, group, permissions).await?.ask(statement).await;
    answer(call, outcome.map_err(|refusal| named(call, refusal))?)
}

fn repeated(call: &Call) -> impl Iterator<Item = (&str, &str)> {
    REPEATED.into_iter().filter_map(|(parameter, key)| Some((key, call.parameter(parameter)?)))
}

fn answer(call: &Call, mut body: Value) -> Answer {
    repeated(call).for_each(|(key, value)| body[key] = value.into());
    Ok(Json(body))
}

fn named(call: &Call, refusal: Refusal) -> Refusal {
    repeated(call).fold(refusal, |refusal, (key, value)| refusal.with(key, value))
}

fn database_name(call: &Call) -> Result<Backticked<'_>, Refusal> {
    call.identifier(":db").map(Backticked)
}

fn table_name(call: &Call, parameter: &str) -> Result<String, Refusal> {
    Ok(format!("{}.{}", database_name(call)?, Backticked(call.identifier(parameter)?)))
}

fn partition_name(call: &Call) -> Result<String, Refusal> {
    partition_clause(call.required(":partition")?)
}

fn pattern(call: &Call) -> Quoted<'_> {
    Quoted(call.parameter("like").unwrap_or("*"))
}

fn is_extended(call: &Call) -> bool {
    call.parameter("format") == Some("extended")
}

fn if_exists(call: &Call) -> &'static str {
    if call.flag("ifExists") { " IF EXISTS" } else { "" }
}
