//! Running a statement and reading its rows, which takes a handle that only its own page has.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, RecordBatch};
use axum::Json;
use axum::body::Body;
use axum::extract::{Extension, Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use skep_error::{Error, Result};
use skep_types::print::Printer;

use super::{Answer, Refusal, csv};
use crate::service::{Caller, Failure, Id, Operation, Service, Statement, Status};

/// How long a call waits for a statement to end, and so how often its picture moves.
const PATIENCE: Duration = Duration::from_millis(250);
const MOST_ROWS: usize = 10_000;

#[derive(Deserialize)]
pub(super) struct Run {
    session: String,
    statement: String,
}

#[derive(Deserialize)]
pub(super) struct Range {
    offset: usize,
    count: usize,
}

pub(super) async fn open_session(State(service): State<Arc<Service>>, Extension(caller): Extension<Caller>) -> Answer {
    // Headings are narrower without the names of their tables.
    let id = service.open_session(&caller, &[("hive.resultset.use.unique.column.names", "false")]).await?.id;
    Ok(Json(json!({"id": id.to_string(), "handle": handle(id)})))
}

pub(super) async fn run(
    State(service): State<Arc<Service>>,
    Extension(caller): Extension<Caller>,
    Json(Run { session, statement }): Json<Run>,
) -> Answer {
    let session = service.session(parse(&session), &caller).ok_or_else(|| Refusal::missing("session"))?;
    let operation = service.execute(session, Statement { text: statement, ..Statement::default() })?;
    Ok(report(&operation, &service).await)
}

pub(super) async fn wait(
    State(service): State<Arc<Service>>,
    Extension(caller): Extension<Caller>,
    Path(handle): Path<String>,
) -> Answer {
    Ok(report(&*find(&handle, &caller, &service)?, &service).await)
}

pub(super) async fn close(
    State(service): State<Arc<Service>>,
    Extension(caller): Extension<Caller>,
    Path(handle): Path<String>,
) -> Answer {
    service.close_operation(find(&handle, &caller, &service)?.id);
    Ok(Json(Value::Null))
}

/// Each cell is text or null, since JSON's numbers lose digits in a browser.
pub(super) async fn rows(
    State(service): State<Arc<Service>>,
    Extension(caller): Extension<Caller>,
    Path(handle): Path<String>,
    Query(Range { offset, count }): Query<Range>,
) -> Answer {
    let operation = find(&handle, &caller, &service)?;
    let page = operation.fetch_from(Some(offset), count.min(MOST_ROWS), &service).await?;
    let (status, mut rows) = (operation.status(), Vec::<Vec<_>>::new());
    for batch in &page.batches {
        print(batch, &status, |column, text| {
            rows.extend((column == 0).then(Vec::new));
            let cell = text.map(|text| String::from_utf8_lossy(text).into_owned());
            rows.last_mut().into_iter().zip([cell]).for_each(|(row, cell)| row.push(cell));
        })?;
    }
    Ok(Json(json!({"rows": rows, "summary": operation.summary()})))
}

/// The whole result, computed as it is sent. After a failure the download is broken off, and not ended.
pub(super) async fn download(
    State(service): State<Arc<Service>>,
    Extension(caller): Extension<Caller>,
    Path(handle): Path<String>,
) -> Answer<Response> {
    let operation = find(&handle, &caller, &service)?;
    operation.fetch_from(Some(0), 0, &service).await?;
    let mut heading = Vec::new();
    let columns = operation.status().columns.unwrap_or_default();
    for (position, column) in columns.iter().enumerate() {
        csv::write_cell(Some(column.name.as_bytes()), position + 1 == columns.len(), &mut heading);
    }
    let name = format!("attachment; filename=\"{}.csv\"", operation.query_id());
    let lines = stream::try_unfold(0, move |offset| lines(operation.clone(), offset, service.clone()));
    let body = stream::iter([Ok(heading)]).chain(lines).map(|text| text.map_err(|lost| Error::execution(lost.message)));
    let headers = [(header::CONTENT_TYPE, "text/csv; charset=utf-8".into()), (header::CONTENT_DISPOSITION, name)];
    Ok((headers, Body::from_stream(body)).into_response())
}

/// The next rows as CSV, and the offset of those after them.
async fn lines(
    operation: Arc<Operation>,
    offset: usize,
    service: Arc<Service>,
) -> Result<Option<(Vec<u8>, usize)>, Failure> {
    let page = operation.fetch_from(Some(offset), MOST_ROWS, &service).await?;
    let (status, mut text) = (operation.status(), Vec::new());
    for batch in &page.batches {
        print(batch, &status, |column, cell| csv::write_cell(cell, column + 1 == batch.num_columns(), &mut text))?;
    }
    Ok((page.rows() > 0).then(|| (text, offset + page.rows())))
}

/// Gives `take` each cell as Hive prints it, row by row, with the position of its column.
fn print(batch: &RecordBatch, status: &Status, mut take: impl FnMut(usize, Option<&[u8]>)) -> Result<()> {
    let typed = batch.columns().iter().zip(status.columns.as_deref().unwrap_or_default());
    let printers = typed
        .map(|(array, column)| Ok((Printer::new(array, &column.ty, status.preferences.zone)?, array.logical_nulls())));
    let (printers, mut text) = (printers.collect::<Result<Vec<_>>>()?, Vec::new());
    for row in 0..batch.num_rows() {
        for (column, (printer, nulls)) in printers.iter().enumerate() {
            text.clear();
            printer.write(row, &mut text);
            take(column, nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(&text));
        }
    }
    Ok(())
}

async fn report(operation: &Operation, service: &Service) -> Json<Value> {
    operation.end_within(PATIENCE).await;
    // Whatever is read after a summary that says it has ended is final.
    let (summary, columns) = (operation.summary(), operation.status().columns.unwrap_or_default());
    let columns = columns.iter().map(|column| json!({"name": column.name, "type": column.ty.to_string()}));
    Json(json!({
        "handle": handle(operation.id),
        "columns": columns.collect::<Value>(),
        "summary": summary,
        "details": operation.details(&service.settings),
    }))
}

fn find(handle: &str, caller: &Caller, service: &Service) -> Answer<Arc<Operation>> {
    service.operation(parse(handle), caller).ok_or_else(|| Refusal::missing("result: run the statement again"))
}

fn handle(id: Id) -> String {
    format!("{}.{}", id.public, id.secret)
}

/// Anything but a handle gives an id that nothing has.
fn parse(handle: &str) -> Id {
    let halves = handle.split_once('.').and_then(|(public, secret)| public.parse().ok().zip(secret.parse().ok()));
    halves.map(|(public, secret)| Id { public, secret }).unwrap_or_default()
}
