//! A statement's stages as data to draw, with what each operator has done so far.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use skep_config::Settings;
use skep_exec::{Plan, WriteExec};
use skep_optimizer::Estimates;

use super::dag::{Dag, Edge, Operator};
use super::document::Entry;
use super::{Detail, Reported};

/// A line about an operator is cut here, since a list of expressions has no limit.
const LINE_CHARS: usize = 400;

#[derive(Clone, Serialize)]
pub struct StagePicture {
    /// As in `EXPLAIN`.
    pub number: usize,
    pub title: String,
    /// The table or directory that it changes.
    pub target: Option<String>,
    /// The positions of the stages that come before it.
    pub parents: Vec<usize>,
    pub phase: Phase,
    /// Empty unless it runs a query.
    pub vertices: Vec<VertexPicture>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Waiting,
    /// It fares as its statement does: a query lasts while its rows are taken, and a move until the commit.
    Started,
    Done,
}

#[derive(Clone, Serialize)]
pub struct VertexPicture {
    pub name: String,
    /// The position of each vertex that sends it rows, and Hive's name for the edge.
    pub inputs: Vec<(usize, &'static str)>,
    pub operators: Vec<OperatorPicture>,
}

#[derive(Clone, Serialize)]
pub struct OperatorPicture {
    pub title: &'static str,
    /// What `EXPLAIN` says of it.
    pub lines: Vec<String>,
    pub rows: Option<usize>,
    pub seconds: Option<f64>,
    pub spilled: usize,
    /// The bytes that a scan has read, and that it has to.
    pub scanned: Option<(u64, u64)>,
    /// Whether it has given its last row, if it tells.
    pub is_over: Option<bool>,
}

/// Empty for a plan that `EXPLAIN` cannot show, which is no reason to fail its statement.
pub(crate) fn vertices(plan: &Plan, reported: &Reported, settings: &Settings) -> Vec<VertexPicture> {
    let estimates = Estimates::default();
    let detail =
        Detail { counted: true, is_drawn: true, reported: Some(reported), ..Detail::plain(&estimates, settings) };
    let dag = || if plan.is::<WriteExec>() { Dag::of_write(plan, detail) } else { Dag::of_query(plan, detail) };
    catch_unwind(AssertUnwindSafe(|| dag().map(|dag| dag.picture()).unwrap_or_default())).unwrap_or_default()
}

impl Dag<'_> {
    fn picture(&self) -> Vec<VertexPicture> {
        let own = self.vertices.iter().enumerate().map(|(position, vertex)| VertexPicture {
            name: self.name(position),
            inputs: Vec::new(),
            operators: vertex.operators.iter().map(OperatorPicture::of).collect(),
        });
        let mut pictures: Vec<_> = own.collect();
        for (position, vertex) in self.vertices.iter().enumerate() {
            for &(other, edge) in &vertex.edges {
                // Hive lists a union under each of its branches, and any other edge under its receiver.
                let (from, to) = if edge == Edge::Contains { (position, other) } else { (other, position) };
                pictures[to].inputs.push((from, edge.name()));
            }
        }
        pictures
    }
}

impl OperatorPicture {
    fn of(Operator { title, fields, rows, cost }: &Operator) -> Self {
        let shorten = |mut line: String| {
            if let Some((end, _)) = line.char_indices().nth(LINE_CHARS) {
                line.replace_range(end.., "…");
            }
            line
        };
        Self {
            title,
            lines: fields.iter().flat_map(Entry::text).map(shorten).collect(),
            rows: *rows,
            seconds: cost.time.map(|time| time.as_secs_f64()),
            spilled: cost.spilled,
            scanned: cost.scanned,
            is_over: cost.is_over,
        }
    }
}
