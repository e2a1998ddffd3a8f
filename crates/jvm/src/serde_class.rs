//! SerDes, which turn records into rows and back.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StructArray};
use skep_error::Result;
use skep_types::{Column, HiveType};

use crate::instance::{Instance, Recipe};
use crate::wire::{Reply, Request, Step};
use crate::{Java, PerTask};

/// A SerDe with a table's properties.
pub struct SerDeClass {
    recipe: Recipe,
    instances: PerTask<Instance>,
    pub shape: Shape,
}

/// What a SerDe says of itself.
pub struct Shape {
    pub columns: Vec<Column>,
    pub comments: Vec<Option<String>>,
    /// Whether its records are `BytesWritable` and not `Text`.
    pub writes_bytes: bool,
}

impl SerDeClass {
    pub fn new(java: &Java, class: &str, properties: &BTreeMap<String, String>) -> Result<Self> {
        let recipe = Recipe::new(java, class, |request| _ = request.pairs(properties));
        Ok(Self { shape: Shape::read(recipe.describe()?)?, recipe, instances: PerTask::new(java) })
    }

    /// A struct of the `wanted` among its own columns, for each record.
    pub fn decode<'a>(
        &self,
        records: impl ExactSizeIterator<Item = &'a [u8]>,
        are_bytes: bool,
        wanted: &[usize],
    ) -> Result<StructArray> {
        let count = records.len();
        let mut reply = self.run(Step::Decode, |request| {
            wanted.iter().copied().fold(request.count(wanted.len()), Request::count);
            request.flag(are_bytes).count(count).buffer(&[]).strings(count, records)
        })?;
        let row = HiveType::Struct(wanted.iter().map(|position| self.shape.columns[*position].clone()).collect());
        Ok(reply.column(&row, count)?.as_struct().clone())
    }

    /// A binary for each row.
    pub fn encode(&self, batch: &RecordBatch, columns: &[Column]) -> Result<ArrayRef> {
        let (row, rows) = (HiveType::Struct(columns.to_vec()), StructArray::from(batch.clone()));
        let reply = self.run(Step::Encode, |request| request.hive_type(&row).count(batch.num_rows()).column(&rows));
        reply?.column(&HiveType::Binary, batch.num_rows())
    }

    fn run(&self, step: Step, add_details: impl FnOnce(&mut Request) -> &mut Request) -> Result<Reply> {
        self.instances.with(|| Ok(self.recipe.open()?.0), |instance| instance.run(step, add_details))
    }
}

impl Shape {
    fn read(mut reply: Reply) -> Result<Self> {
        let (mut columns, mut comments) = (Vec::new(), Vec::new());
        for _ in 0..reply.count()? {
            columns.push(Column::new(reply.string()?.to_lowercase(), reply.hive_type()?));
            comments.push(Some(reply.string()?).filter(|comment| !comment.is_empty()));
        }
        Ok(Self { columns, comments, writes_bytes: reply.flag()? })
    }
}
