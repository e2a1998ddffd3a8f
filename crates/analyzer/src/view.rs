//! Views: fixing a definition's meaning when it is made, and planning it when it is used.

use std::collections::BTreeMap;

use skep_error::{Error, Result, Span};
use skep_metastore::Table;
use skep_syntax::ast;
use skep_types::Column;

use crate::Context;
use crate::planner::{Planner, Surroundings};
use crate::scope::{Relation, ScopeColumn};

pub(crate) struct ViewDefinition {
    pub columns: Vec<Column>,
    /// The query with each `*` written out and each name qualified, so that it means the same from any database and
    /// after its tables gain columns.
    pub expanded_text: String,
}

/// Replacements for parts of the statement's text, by where they start.
#[derive(Default)]
pub(crate) struct Expansion(BTreeMap<usize, (usize, String)>);

pub(crate) fn analyze_view(query: &ast::Query, context: &Context) -> Result<ViewDefinition> {
    let mut planner = Planner::new(context);
    planner.expansion = Some(Expansion::default());
    let relation = planner.query(query)?;
    let columns = relation.scope.columns.into_iter().map(|column| Column::new(column.name, column.value.ty)).collect();
    let mut expanded_text = String::new();
    let mut copied = query.span.start;
    for (start, (end, replacement)) in planner.expansion.unwrap_or_default().0 {
        if let Some(between) = context.text.get(copied..start) {
            expanded_text.extend([between, &replacement]);
            copied = end;
        }
    }
    expanded_text += context.text.get(copied..query.span.end).unwrap_or_default();
    Ok(ViewDefinition { columns, expanded_text })
}

/// Hive wraps a view that has a column list in a select of each column in turn, and there calls a window that has no
/// alias `sum_window_0`, for one. `None` if the query has no such name.
fn with_windows_by_position(mut query: ast::Query) -> Option<ast::Query> {
    let ast::QueryBody::Select(select) = &mut query.body else { return None };
    let mut found = false;
    for (position, item) in select.items.iter_mut().enumerate() {
        if let ast::ExprKind::Name(name) = &mut item.expr.kind
            && name.text.rsplit_once("_window_").is_some_and(|(_, number)| number.parse::<u32>().is_ok())
        {
            (name.text, found) = (format!("_c{position}"), true);
        }
    }
    found.then_some(query)
}

pub(crate) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(crate) fn quoted_column(column: &ScopeColumn) -> String {
    let parts: Vec<_> = column.qualifier.iter().chain([&column.name]).map(|part| quoted(part)).collect();
    parts.join(".")
}

impl Planner<'_> {
    /// Records how a part of a new view's text is to be stored.
    pub fn expand(&mut self, span: Span, replacement: impl FnOnce() -> String) {
        if let Some(Expansion(replacements)) = self.expansion.as_mut().filter(|_| self.views.is_empty()) {
            replacements.insert(span.start, (span.end, replacement()));
        }
    }

    /// Has names stored in backticks, so that they stay names if a later release reserves them.
    pub fn quote<'n>(&mut self, names: impl IntoIterator<Item = &'n ast::Ident>) {
        names.into_iter().for_each(|name| self.expand(name.span, || quoted(&name.text)));
    }

    /// Plans the view that is named at `span`.
    pub fn view(&mut self, view: &Table, span: Span) -> Result<Relation> {
        if self.views.contains(&view.name) {
            return Err(Error::semantic(format!("Recursive view {} detected", view.name)).at(span));
        }
        // An error in the definition is for those who may read the view.
        self.note_relation(view, &Default::default())?;
        self.views.push(view.name.clone());
        let mut plan = |query: &ast::Query| self.within(Surroundings::default(), |planner| planner.subquery(query));
        let planned =
            skep_syntax::parse_query(view.view_expanded_text.as_deref().unwrap_or_default()).and_then(|query| {
                plan(&query).or_else(|error| with_windows_by_position(query).map_or(Err(error), |query| plan(&query)))
            });
        self.views.pop();
        let mut relation = planned
            .map_err(|error| error.moved_to(span).with_hint(format!("in the definition of view {}", view.name)))?;
        for (column, declared) in relation.scope.columns.iter_mut().zip(view.all_columns()) {
            column.name.clone_from(&declared.name);
        }
        self.note_relation(view, &relation.scope)?;
        Ok(relation)
    }
}
