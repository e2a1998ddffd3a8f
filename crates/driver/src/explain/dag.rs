//! The vertices of a query and the edges between them.
//!
//! A vertex is a chain of operators that rows pass through without leaving their partition. It starts at a scan (`Map`)
//! or after a shuffle (`Reducer`).

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::json;
use skep_error::Result;

use super::Detail;
use super::columns::{Column, with_type};
use super::document::{Entry, Lines, fields, pair, section};
use super::figures::Cost;

pub(super) struct Dag<'a> {
    pub vertices: Vec<Vertex>,
    /// By number: the edge from each shared subplan that has been shown, and its columns.
    shared: HashMap<usize, ((usize, Edge), Vec<Column>)>,
    pub detail: Detail<'a>,
    /// Whether the operators being added run a bucket at a time.
    pub is_in_buckets: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Map,
    Reducer,
    /// Has no operators. Those after a union run in the vertex of each branch.
    Union,
}

pub(super) struct Vertex {
    kind: Kind,
    pub operators: Vec<Operator>,
    /// How many of them have been given their count of rows, or are to go without.
    counted: usize,
    /// The other end of each edge that is listed under this vertex.
    pub edges: Vec<(usize, Edge)>,
    paths: Lines,
}

#[derive(Clone, Default)]
pub(super) struct Operator {
    pub title: &'static str,
    pub fields: Lines,
    pub rows: Option<usize>,
    pub cost: Cost,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    /// Rows go where their keys say, or are merged in the order of their keys.
    Simple,
    /// All rows go to one place, in no order.
    Gather,
    Broadcast,
    /// Each bucket goes to the same bucket of the other table.
    Buckets,
    /// Rows are sorted within the partition that they are in.
    OneToOne,
    Contains,
}

impl Edge {
    pub fn name(self) -> &'static str {
        match self {
            Self::Simple => "SIMPLE_EDGE",
            Self::Gather => "CUSTOM_SIMPLE_EDGE",
            Self::Broadcast => "BROADCAST_EDGE",
            Self::Buckets => "CUSTOM_EDGE",
            Self::OneToOne => "ONE_TO_ONE_EDGE",
            Self::Contains => "CONTAINS",
        }
    }
}

/// The rows that some operator gives.
pub(super) struct Flow {
    /// More than one after a union.
    vertices: Vec<usize>,
    pub columns: Vec<Column>,
    /// A shuffle still to be shown. DataFusion partitions, sorts and merges in separate operators, and Hive in one.
    pub shuffle: Option<Shuffle>,
    /// How many rows the last operator shown gave, if the plan has run and that is known.
    pub rows: Option<usize>,
}

/// A Reduce Output Operator and its edge.
pub(super) struct Shuffle {
    pub edge: Edge,
    /// Lists of typed expressions.
    pub partition_by: String,
    pub sort_by: String,
    /// A sign for each sort key, and an `a` or `z` for where its NULLs go.
    pub directions: String,
    pub nulls: String,
    pub top: Option<usize>,
    /// How many rows came out of it, if the plan has run and that is known.
    pub rows: Option<usize>,
    pub cost: Cost,
}

impl Shuffle {
    pub fn new(edge: Edge, partition_by: String) -> Self {
        let [sort_by, directions, nulls] = Default::default();
        Self { edge, partition_by, sort_by, directions, nulls, top: None, rows: None, cost: Cost::default() }
    }

    fn fields(&self, columns: &[Column]) -> Lines {
        let keys = if self.sort_by.is_empty() { &self.partition_by } else { &self.sort_by };
        let typed = columns.iter().map(|column| with_type(&column.name, column.ty.as_ref()));
        let values = typed.filter(|value| !format!(", {keys}, ").contains(&format!(", {value}, "))).join(", ");
        fields([
            ("key expressions", keys.clone()),
            ("null sort order", self.nulls.clone()),
            ("sort order", self.directions.clone()),
            ("Map-reduce partition columns", self.partition_by.clone()),
            ("top n", self.top.map(|rows| rows.to_string()).unwrap_or_default()),
            ("value expressions", values),
        ])
    }
}

impl<'a> Dag<'a> {
    pub fn new(detail: Detail<'a>) -> Self {
        Self { vertices: Vec::new(), shared: HashMap::new(), detail, is_in_buckets: false }
    }

    /// Starts a `Map` vertex. `paths` are what it reads.
    pub fn start(&mut self, columns: Vec<Column>, paths: Lines) -> Flow {
        let vertex = self.add(Kind::Map, Vec::new());
        self.vertices[vertex].paths = paths;
        Flow { vertices: vec![vertex], columns, shuffle: None, rows: None }
    }

    /// Adds an operator, after any shuffle that is due.
    pub fn push(&mut self, flow: &mut Flow, title: &'static str, fields: Lines) {
        self.settle(flow);
        for &vertex in &flow.vertices {
            self.vertices[vertex].operators.push(Operator { title, fields: fields.clone(), ..Operator::default() });
        }
    }

    /// Shows any shuffle that is due, so that the flow goes on in a new `Reducer`.
    pub fn settle(&mut self, flow: &mut Flow) {
        if let Some(shuffle) = flow.shuffle.take() {
            let edge = self.send(flow, &shuffle);
            flow.vertices = vec![self.add(Kind::Reducer, vec![edge])];
            if let Some(rows) = shuffle.top {
                self.push_limit(flow, 0, Some(rows));
                self.count(flow, shuffle.rows);
            }
        }
    }

    /// Adds to the last operator with one of these titles, or with any if there are none.
    pub fn annotate(&mut self, flow: &Flow, titles: &[&str], lines: Lines) {
        self.change_last(flow, titles, |operator| operator.fields.extend(lines.clone()));
    }

    /// As [`annotate`](Self::annotate), with what the operator has spent.
    pub fn charge(&mut self, flow: &Flow, titles: &[&str], cost: Cost) {
        self.change_last(flow, titles, |operator| operator.cost.add(cost));
        if !self.detail.is_drawn {
            self.annotate(flow, titles, cost.lines());
        }
    }

    fn change_last(&mut self, flow: &Flow, titles: &[&str], change: impl Fn(&mut Operator)) {
        for &vertex in &flow.vertices {
            let mut operators = self.vertices[vertex].operators.iter_mut();
            if let Some(operator) = operators.rfind(|operator| titles.is_empty() || titles.contains(&operator.title)) {
                change(operator);
            }
        }
    }

    /// Says how many rows came from the operators added since the last count.
    pub fn count(&mut self, flow: &mut Flow, rows: Option<usize>) {
        // An operator after a union is shown in each branch, and counts the rows of all.
        let name = if flow.vertices.len() > 1 { "Actual rows of all branches:" } else { "Actual rows:" };
        for &vertex in &flow.vertices {
            let Vertex { operators, counted, .. } = &mut self.vertices[vertex];
            for operator in &mut operators[*counted..] {
                operator.fields.extend(rows.filter(|_| !self.detail.is_drawn).map(|rows| pair(name, rows)));
                (operator.rows, flow.rows) = (rows, rows);
            }
            *counted = operators.len();
        }
    }

    pub fn push_limit(&mut self, flow: &mut Flow, skip: usize, fetch: Option<usize>) {
        let (rows, offset) = (fetch.map(|rows| rows.to_string()), (skip > 0).then(|| skip.to_string()));
        let limit =
            fields([("Number of rows", rows.unwrap_or_default()), ("Offset of rows", offset.unwrap_or_default())]);
        self.push(flow, "Limit", limit);
    }

    /// Makes a shuffle of `sender` an input of `receiver`'s vertices, and names the vertex that it comes from.
    pub fn connect(&mut self, mut sender: Flow, shuffle: &Shuffle, receiver: &mut Flow) -> String {
        let edge = self.send(&mut sender, shuffle);
        self.settle(receiver);
        for &vertex in &receiver.vertices {
            self.vertices[vertex].edges.push(edge);
        }
        self.name(edge.0)
    }

    /// Starts a `Reducer` that reads a shared subplan. The first to do so adds the subplan, by calling `add`.
    pub fn shared(&mut self, number: usize, add: impl FnOnce(&mut Self) -> Result<Flow>) -> Result<Flow> {
        if !self.shared.contains_key(&number) {
            let mut source = add(self)?;
            let edge = self.send(&mut source, &Shuffle::new(Edge::OneToOne, String::new()));
            self.shared.insert(number, (edge, source.columns));
        }
        let (edge, columns) = self.shared[&number].clone();
        Ok(Flow { vertices: vec![self.add(Kind::Reducer, vec![edge])], columns, shuffle: None, rows: None })
    }

    /// Starts a `Reducer` that has no input yet.
    pub fn reducer(&mut self) -> Flow {
        Flow { vertices: vec![self.add(Kind::Reducer, Vec::new())], columns: Vec::new(), shuffle: None, rows: None }
    }

    pub fn unite(&mut self, mut branches: Vec<Flow>, columns: Vec<Column>) -> Flow {
        branches.iter_mut().for_each(|branch| self.settle(branch));
        let rows = branches.iter().map(|branch| branch.rows).sum();
        Flow {
            vertices: branches.into_iter().flat_map(|branch| branch.vertices).collect(),
            columns,
            shuffle: None,
            rows,
        }
    }

    /// Ends a flow with an operator, and gives the vertex that stands for it.
    pub fn end(&mut self, flow: &mut Flow, title: &'static str, fields: Lines, cost: Cost) -> usize {
        self.push(flow, title, fields);
        self.charge(flow, &[], cost);
        self.count(flow, flow.rows);
        if let [only] = flow.vertices[..] {
            return only;
        }
        let union = self.add(Kind::Union, Vec::new());
        for &branch in &flow.vertices {
            self.vertices[branch].edges.push((union, Edge::Contains));
        }
        union
    }

    fn send(&mut self, flow: &mut Flow, shuffle: &Shuffle) -> (usize, Edge) {
        // A shuffle ends when its receiver has read it, which may be long after the sender is done.
        let (fields, cost) = (shuffle.fields(&flow.columns), Cost { is_over: None, ..shuffle.cost });
        (self.end(flow, "Reduce Output Operator", fields, cost), shuffle.edge)
    }

    fn add(&mut self, kind: Kind, edges: Vec<(usize, Edge)>) -> usize {
        self.vertices.push(Vertex { kind, operators: Vec::new(), counted: 0, edges, paths: Lines::new() });
        self.vertices.len() - 1
    }

    pub fn name(&self, vertex: usize) -> String {
        let kind = match self.vertices[vertex].kind {
            Kind::Map => "Map",
            Kind::Reducer => "Reducer",
            Kind::Union => "Union",
        };
        format!("{kind} {}", vertex + 1)
    }

    /// The operators of a query that has one vertex, as a Fetch Operator lists them.
    pub fn processor_tree(&self) -> Option<Lines> {
        let [vertex] = &self.vertices[..] else { return None };
        let mut operators = vertex.operators.clone();
        *operators.last_mut()? = Operator { title: "ListSink", ..Operator::default() };
        Some([tree(&operators), vertex.paths.clone()].concat())
    }

    pub fn lines(&self) -> Lines {
        let in_order = self.vertices.iter().enumerate().sorted_by_key(|(_, vertex)| vertex.kind as u8).collect_vec();
        let edges = in_order.iter().filter(|(_, vertex)| !vertex.edges.is_empty()).map(|(index, vertex)| {
            let ends = vertex.edges.iter().map(|(other, edge)| (self.name(*other), edge.name())).collect_vec();
            let (name, listed) =
                (self.name(*index), ends.iter().map(|(end, edge)| format!("{end} ({edge})")).join(", "));
            let parents = ends.iter().map(|(end, edge)| json!({"parent": end, "type": edge}));
            Entry::worded(
                format!("{name} <- {listed}"),
                name,
                parents.exactly_one().unwrap_or_else(|many| many.collect()),
            )
        });
        let vertices = in_order.iter().flat_map(|(index, vertex)| {
            let name = self.name(*index);
            let body = match vertex.kind {
                Kind::Map => {
                    let trees = section("Map Operator Tree:", 4, tree(&vertex.operators));
                    trees.into_iter().map(Entry::in_array).chain(vertex.paths.clone()).collect()
                }
                Kind::Reducer => section("Reduce Operator Tree:", 2, tree(&vertex.operators)),
                Kind::Union => vec![pair("Vertex:", &name)],
            };
            section(&format!("{name} "), 4, body)
        });
        let edges = if self.vertices.len() > 1 { section("Edges:", 2, edges) } else { Lines::new() };
        // Hive names the engine here, as Tez or Spark.
        section("Skep", 2, edges.into_iter().chain(section("Vertices:", 2, vertices)))
    }
}

/// Each operator stands beneath the one that feeds it.
fn tree(operators: &[Operator]) -> Lines {
    let Some((Operator { title, fields, .. }, rest)) = operators.split_first() else { return Lines::new() };
    let children = (!rest.is_empty()).then(|| Entry::titled(None, "children", 0, tree(rest)));
    section(title, 2, fields.iter().cloned().chain(children))
}
