//! Avro object container files, under Hive's `AvroSerDe`.
//!
//! Every table has a schema: its own, or one [derived](derive) from its columns. Every file has one too, and is read by
//! Avro's rules for resolving the two ([`decode`]).

mod compression;
mod decode;
mod derive;
mod encode;
mod reader;
mod schema;
mod wire;
mod writer;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use skep_error::{Error, Result};
use skep_types::Column;

use self::schema::{Field, Schema};
use crate::container::{Container, Input, Parts};
use crate::{Anomalies, DescribedColumn, FileWriter, FormatSpec};

const MAGIC: [u8; 4] = *b"Obj\x01";
const SCHEMA: &str = "avro.schema";
const CODEC: &str = "avro.codec";
const WRITER_PROLEPTIC: &str = "writer.proleptic";

pub(crate) struct Avro(Arc<Table>);

struct Table {
    spec: FormatSpec,
    schema: String,
    fields: Vec<Field>,
    /// For each column, its field. The two differ only if the catalog has not yet caught up with the schema.
    positions: Vec<Option<usize>>,
}

impl Avro {
    pub(crate) fn new(spec: &FormatSpec) -> Result<Self> {
        let schema = schema_text(spec)?;
        let fields = parse(&schema)?;
        let names: Vec<_> = fields.iter().map(|field| field.name.to_lowercase()).collect();
        let position = |column: &Column| names.iter().position(|name| *name == column.name.to_lowercase());
        let positions = spec.columns.iter().map(position).collect();
        Ok(Self(Arc::new(Table { spec: spec.clone(), schema, fields, positions })))
    }

    /// The columns that the schema gives the table, each with its comment.
    pub(crate) fn described_columns(&self) -> Vec<DescribedColumn> {
        self.0
            .fields
            .iter()
            .map(|field| DescribedColumn { column: field.column(), comment: field.doc.clone() })
            .collect()
    }
}

/// The value of a property that gives the table a schema of its own.
fn external<'a>(spec: &'a FormatSpec, key: &str) -> Option<&'a str> {
    spec.property(key).filter(|value| *value != "none")
}

pub(crate) fn has_own_schema(spec: &FormatSpec) -> bool {
    ["avro.schema.literal", "avro.schema.url"].iter().any(|key| external(spec, key).is_some())
}

pub(crate) fn remote_schema(spec: &FormatSpec) -> Option<&str> {
    let url = external(spec, "avro.schema.url").filter(|_| external(spec, "avro.schema.literal").is_none())?;
    // A path that is not on this machine may be on the default file system.
    let is_elsewhere = url.contains(":/") || (url.starts_with('/') && !std::path::Path::new(url).exists());
    (is_elsewhere && !url.starts_with("file:")).then_some(url)
}

fn schema_text(spec: &FormatSpec) -> Result<String> {
    if let Some(literal) = external(spec, "avro.schema.literal") {
        return Ok(literal.into());
    }
    if let Some(url) = external(spec, "avro.schema.url") {
        let path = url.strip_prefix("file://").or(url.strip_prefix("file:")).unwrap_or(url);
        if remote_schema(spec).is_some() {
            return Err(Error::io("read the Avro schema", url, "it is not a local file"));
        }
        return std::fs::read_to_string(path).map_err(|cause| Error::io("read the Avro schema", url, cause));
    }
    if spec.columns.is_empty() {
        return Err(Error::execution("An Avro table needs columns, avro.schema.literal or avro.schema.url"));
    }
    let name = spec.property("avro.schema.name").unwrap_or("baseRecord");
    derive::schema_of(&spec.columns, name, spec.property("avro.schema.namespace"))
}

fn parse(schema: &str) -> Result<Vec<Field>> {
    Schema::parse_record(schema.as_bytes(), true)
        .map_err(|cause| Error::execution(format!("Invalid Avro schema: {cause}")))
}

impl Table {
    /// One of the table's columns, given a way to decode a field of its schema.
    fn column(
        &self,
        column: usize,
        rows: usize,
        decode: impl Fn(usize, &Field) -> io::Result<ArrayRef>,
    ) -> io::Result<ArrayRef> {
        let ty = &self.spec.columns[column].ty;
        let Some(position) = self.positions[column] else { return Ok(new_null_array(&ty.to_arrow(), rows)) };
        let field = &self.fields[position];
        skep_types::cast(&decode(position, field)?, &field.schema.ty, ty, self.spec.zone).map_err(io::Error::other)
    }
}

impl Container for Avro {
    fn columns(&self) -> &[Column] {
        &self.0.spec.columns
    }

    fn open<'a>(&self, input: Input<'a>, wanted: &BTreeSet<usize>, _: Anomalies) -> io::Result<Box<dyn Parts + 'a>> {
        Ok(Box::new(reader::Reader::new(self.0.clone(), input, wanted)?))
    }

    fn create(&self, sink: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        Ok(Box::new(writer::Writer::new(self.0.clone(), sink)?))
    }
}
