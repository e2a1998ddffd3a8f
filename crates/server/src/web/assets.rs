//! The pages' files, which are a part of the program.

use axum::http::{Uri, header};
use axum::response::IntoResponse;

use super::{Answer, Refusal};

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("assets/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files! {
    "icon.svg" "index.html" "main.js"
    "lib/api.js" "lib/catalog.js" "lib/dom.js" "lib/drafts.js" "lib/format.js" "lib/routes.js" "lib/session.js"
    "lib/types.js"
    "pages/database.js" "pages/partitions.js" "pages/queries.js" "pages/query.js" "pages/sample.js"
    "pages/server.js" "pages/statistics.js" "pages/table.js" "pages/workbench.js"
    "sql/highlight.js" "sql/quote.js" "sql/suggest.js" "sql/tokens.js" "sql/words.js"
    "styles/dag.css" "styles/data.css" "styles/dialogs.css" "styles/editor.css" "styles/layout.css"
    "styles/theme.css" "styles/tree.css"
    "widgets/chart.js" "widgets/dag.js" "widgets/dialogs.js" "widgets/divider.js" "widgets/editor.js"
    "widgets/graph.js" "widgets/grid.js" "widgets/heading.js" "widgets/listing.js" "widgets/outcome.js"
    "widgets/parts.js" "widgets/plot.js" "widgets/rows.js" "widgets/suggestions.js" "widgets/tree.js"
};

pub(super) async fn serve(uri: Uri) -> Answer<impl IntoResponse> {
    let wanted = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let (name, text) = FILES.iter().find(|(name, _)| *name == wanted).ok_or_else(|| Refusal::missing("page"))?;
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind)], *text))
}

#[test]
fn every_file_is_served() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/web/assets");
    let mut places = vec![root.clone()];
    while let Some(place) = places.pop() {
        match place.read_dir() {
            Ok(entries) => places.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => assert!(FILES.iter().any(|(name, _)| root.join(name) == place), "{place:?} is not listed"),
        }
    }
}
