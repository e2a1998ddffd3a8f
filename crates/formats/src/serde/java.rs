//! A SerDe of the user's own, in Java. Files are still read and written here: the JVM sees only their records.

use std::collections::BTreeMap;

use arrow::array::{Array, AsArray, RecordBatch, new_null_array};
use skep_error::{Error, Result};
use skep_jvm::SerDeClass;
use skep_types::{Column, cast};

use super::{Columns, RecordBuffer, Records, SerDe};
use crate::{Anomalies, DescribedColumn, FormatSpec, classes};

pub(crate) struct JavaSerDe {
    class: SerDeClass,
    spec: FormatSpec,
}

impl JavaSerDe {
    pub fn described_columns(&self) -> Vec<DescribedColumn> {
        let described = self.class.shape.columns.iter().cloned().zip(self.class.shape.comments.clone());
        described.map(|(column, comment)| DescribedColumn { column, comment }).collect()
    }
}

impl SerDe for JavaSerDe {
    fn new(spec: &FormatSpec) -> Result<Self> {
        let java = spec.java.as_ref().ok_or_else(|| Error::internal("A SerDe of Java's has no JVM"))?;
        Ok(Self { class: SerDeClass::new(java, &spec.serde, &properties(spec))?, spec: spec.clone() })
    }

    /// As in Hive, its columns stand for the table's by position.
    fn decode<'a>(&'a self, records: Records<'a>, wanted: &[usize], _: &'a Anomalies) -> Result<Columns<'a>> {
        let own = &self.class.shape.columns;
        let are_bytes = self.holds_bytes() && self.spec.input_format == classes::SEQUENCE.input_format;
        let present = &wanted[..wanted.partition_point(|position| *position < own.len())];
        let rows = self.class.decode(records.iter(), are_bytes, present)?;
        let column = |(nth, position): (usize, &usize)| {
            let ty = &self.spec.columns[*position].ty;
            let Some(values) = rows.columns().get(nth) else { return Ok(new_null_array(&ty.to_arrow(), rows.len())) };
            cast(values, &own[*position].ty, ty, self.spec.zone)
        };
        wanted.iter().enumerate().map(column).collect::<Result<_>>().map(Columns::new)
    }

    fn encode(&self, batch: &RecordBatch, out: &mut RecordBuffer) -> Result<()> {
        for record in self.class.encode(batch, &self.spec.columns)?.as_binary_view() {
            let record = record.ok_or_else(|| Error::execution(format!("{} gave null for a row", self.spec.serde)))?;
            out.push(|out| out.extend(record));
        }
        Ok(())
    }

    fn holds_bytes(&self) -> bool {
        self.class.shape.writes_bytes
    }
}

/// What Hive gives to `initialize`.
fn properties(spec: &FormatSpec) -> BTreeMap<String, String> {
    let names = if spec.columns.iter().any(|column| column.name.contains(',')) { "\0" } else { "," };
    let list = |of: fn(&Column) -> String, between| Vec::from_iter(spec.columns.iter().map(of)).join(between);
    let derived = [
        ("columns", list(|column| column.name.clone(), names)),
        ("column.name.delimiter", names.into()),
        ("columns.types", list(|column| column.ty.to_string(), ":")),
        ("columns.comments", list(|_| String::new(), "\0")),
        ("serialization.lib", spec.serde.clone()),
        ("file.inputformat", spec.input_format.clone()),
        ("file.outputformat", spec.output_format.clone()),
    ];
    spec.properties.clone().into_iter().chain(derived.map(|(key, value)| (key.into(), value))).collect()
}
