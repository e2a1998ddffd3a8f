//! `POST /ingest/TABLE`: the body is one batch of records.

use axum::body::Bytes;
use axum::extract::{Extension, Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use skep_driver::{Receipt, RecordFormat, StreamOptions};
use skep_error::{Error, Result};

use super::{Peer, status_of};
use crate::service::{Batch, Caller};

pub(super) async fn post(
    State(peer): State<Peer>,
    Extension(mut caller): Extension<Caller>,
    Path(table): Path<String>,
    Query(parameters): Query<Vec<(String, String)>>,
    records: Bytes,
) -> Response {
    let options = StreamOptions { table, partition: Vec::new(), format: RecordFormat::Delimited('\t') };
    let mut batch = Batch { options, token: None, records };
    let outcome = match parameters.into_iter().try_for_each(|parameter| apply(parameter, &mut batch, &mut caller)) {
        Ok(()) => peer.service.ingest(caller, batch).await,
        Err(error) => Err(error),
    };
    match outcome {
        Ok(Receipt { rows, is_repeat }) => {
            let body = format!("{{\"rows\":{rows},\"repeat\":{is_repeat}}}\n");
            ([(header::CONTENT_TYPE, "application/json")], body).into_response()
        }
        Err(error) => (status_of(&error), format!("{}\n", error.render(""))).into_response(),
    }
}

fn apply((name, value): (String, String), batch: &mut Batch, caller: &mut Caller) -> Result<()> {
    let invalid = || Error::semantic(format!("The parameter {name} cannot be '{value}'"));
    match name.as_str() {
        "format" if value == "json" => batch.options.format = RecordFormat::Json,
        "delimiter" => batch.options.format = RecordFormat::Delimited(value.parse().map_err(|_| invalid())?),
        "partition" => {
            let (column, value) = value.split_once('=').ok_or_else(invalid)?;
            batch.options.partition.push((column.into(), value.into()));
        }
        "token" => batch.token = Some(value),
        "doAs" => caller.acting_for = Some(value),
        _ => return Err(invalid().with_hint("there are format=json, delimiter, partition, token and doAs")),
    }
    Ok(())
}
