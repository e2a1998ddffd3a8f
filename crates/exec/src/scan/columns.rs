//! Making the table's columns from those of one partition's files.
//!
//! A partition keeps the columns that the table had when it was written. As in Hive, they are matched by position and
//! converted, and those added since are NULL.

use std::path::Path;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use datafusion::common::ScalarValue;
use skep_error::{Error, Result};
use skep_functions::from_engine;
use skep_plan::VirtualColumn;
use skep_types::HiveType;
use skep_warehouse::location;

use super::conversion::convert;
use super::{ScanPart, ScanSpec};
use crate::Versions;

/// One file of a scan.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub spec: &'a ScanSpec,
    pub part: &'a ScanPart,
    pub path: &'a Path,
}

/// Where one file gets a column of the table from.
pub(super) enum Origin<'a> {
    /// The format's column of this index and type.
    File(usize, &'a HiveType),
    Constant(ScalarValue),
}

impl<'a> Place<'a> {
    pub fn origin(self, column: usize) -> Origin<'a> {
        let Self { spec, part, path } = self;
        let origin = match column.checked_sub(spec.data_columns()) {
            None => part.format.columns.get(column).map(|stored| Origin::File(column, &stored.ty)),
            Some(key) if key < spec.partition_columns => part.partition_values.get(key).cloned().map(Origin::Constant),
            Some(key) => spec.virtual_columns.get(key - spec.partition_columns).and_then(|kind| match kind {
                VirtualColumn::FileName => {
                    Some(Origin::Constant(ScalarValue::BinaryView(Some(location::from_path(path).into_bytes()))))
                }
                VirtualColumn::Offset => Some(Origin::File(part.format.columns.len(), &HiveType::BigInt)),
                VirtualColumn::RowId => part
                    .versions
                    .as_ref()
                    .map(|_| Origin::File(Versions::row_id_column(&part.format), &spec.types[column])),
            }),
        };
        origin.unwrap_or_else(|| {
            let ty = spec.schema.field(column).data_type();
            Origin::Constant(ScalarValue::try_new_null(ty).unwrap_or(ScalarValue::Null))
        })
    }
}

/// Some of the table's columns, in terms of one file.
pub(super) struct Binding {
    file_columns: Vec<usize>,
    recipes: Vec<Recipe>,
    schema: SchemaRef,
    zone: chrono_tz::Tz,
    release: skep_types::Release,
}

/// `position` is an index into `file_columns`.
enum Recipe {
    Take { position: usize },
    Convert { position: usize, from: HiveType, to: HiveType },
    Repeat(ScalarValue),
}

impl Binding {
    /// `schema` has a field for each of `columns`.
    pub fn new(place: Place, columns: &[usize], schema: SchemaRef) -> Self {
        let mut file_columns = indexmap::IndexSet::new();
        let recipe = |&column: &usize| match place.origin(column) {
            Origin::Constant(value) => Recipe::Repeat(value),
            Origin::File(stored, from) => {
                let (position, to) = (file_columns.insert_full(stored).0, &place.spec.types[column]);
                if from == to {
                    Recipe::Take { position }
                } else {
                    Recipe::Convert { position, from: from.clone(), to: to.clone() }
                }
            }
        };
        let recipes = columns.iter().map(recipe).collect();
        let (zone, release) = (place.part.format.zone, place.part.format.release());
        Self { file_columns: file_columns.into_iter().collect(), recipes, schema, zone, release }
    }

    /// The columns to read from the files, each once.
    pub fn file_columns(&self) -> &[usize] {
        &self.file_columns
    }

    /// Turns a batch of `file_columns` into one of the table's columns.
    pub fn convert(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.recipes.iter().map(|recipe| match recipe {
            Recipe::Take { position } => Ok(batch.column(*position).clone()),
            Recipe::Convert { position, from, to } => {
                convert(batch.column(*position), from, to, self.zone, self.release)
            }
            Recipe::Repeat(value) => value.to_array_of_size(batch.num_rows()).map_err(from_engine),
        });
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(self.schema.clone(), columns.collect::<Result<_>>()?, &options)
            .map_err(Error::internal)
    }
}
