//! The message for a scan.
//!
//! It names files only through the splits of the scan's own partitions, so a task that is given a slice of a scan is
//! sent only that slice. A format is sent once, however many table partitions share it.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::{Result, ScalarValue, Statistics};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::projection::{ProjectionExpr, ProjectionExprs};
use datafusion_proto::physical_plan::{
    PhysicalPlanDecodeContext, PhysicalProtoConverterExtension, from_proto, to_proto,
};
use datafusion_proto::protobuf;
use indexmap::IndexSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_formats::FormatSpec;
use skep_handlers::{Division, StoreSpec};
use skep_plan::VirtualColumn;
use skep_types::HiveType;

use super::{Codec, damaged, to_json};
use crate::scan::{Bundle, Share, file_groups};
use crate::{HiveSource, Plan, ScanPart, ScanSpec, StoreScan, Versions};

#[derive(prost::Message)]
pub(super) struct ScanNode {
    /// A [`Description`] in JSON.
    #[prost(bytes, tag = "1")]
    description: Vec<u8>,
    #[prost(message, required, tag = "2")]
    schema: protobuf::Schema,
    /// Those of each part in turn.
    #[prost(message, repeated, tag = "3")]
    partition_values: Vec<protobuf::ScalarValue>,
    #[prost(message, repeated, tag = "4")]
    filters: Vec<protobuf::PhysicalExprNode>,
    #[prost(message, repeated, tag = "5")]
    hints: Vec<protobuf::PhysicalExprNode>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    table: String,
    alias: String,
    types: Vec<HiveType>,
    partition_columns: usize,
    virtual_columns: Vec<VirtualColumn>,
    formats: Vec<Arc<FormatSpec>>,
    /// The location of each part, the index of its format, and its versions.
    parts: Vec<(String, usize, Option<Arc<Versions>>)>,
    groups: Groups,
    /// The index and the new name of each column given.
    columns: Vec<(usize, String)>,
    limit: Option<usize>,
    preserve_order: bool,
    indexes: Vec<String>,
    estimated_rows: Option<usize>,
}

/// What each partition reads.
#[derive(Serialize, Deserialize)]
enum Groups {
    Files(Vec<Vec<Bundle>>),
    Store(Box<StoreSpec>, Division, Vec<Vec<Share>>),
}

fn groups<T: Clone>(config: &FileScanConfig, of: fn(&PartitionedFile) -> Result<&T>) -> Result<Vec<Vec<T>>> {
    config.file_groups.iter().map(|group| group.iter().map(|file| of(file).cloned()).collect()).collect()
}

pub(super) fn encode(
    config: &FileScanConfig,
    source: &HiveSource,
    converter: &dyn PhysicalProtoConverterExtension,
) -> Result<ScanNode> {
    let spec = source.spec();
    let mut formats = IndexSet::new();
    let parts = spec.parts.iter();
    let parts = parts.map(|part| (part.location.clone(), formats.insert_full(&part.format).0, part.versions.clone()));
    let parts = parts.collect();
    let groups = match spec.store.as_deref() {
        Some(store) => {
            let division = store.division().map_err(skep_functions::to_engine)?;
            let without_pieces =
                Division { pieces: Vec::new(), description: division.description.clone(), ..*division };
            Groups::Store(Box::new(store.spec.clone()), without_pieces, groups(config, Share::of)?)
        }
        None => Groups::Files(groups(config, Bundle::of)?),
    };
    let columns = source
        .columns()
        .iter()
        .filter_map(|column| Some((column.expr.downcast_ref::<Column>()?.index(), column.alias.clone())));
    let description = Description {
        table: spec.table.clone(),
        alias: spec.alias.clone(),
        types: spec.types.clone(),
        partition_columns: spec.partition_columns,
        virtual_columns: spec.virtual_columns.clone(),
        formats: formats.into_iter().cloned().collect(),
        parts,
        groups,
        columns: columns.collect(),
        limit: config.limit,
        preserve_order: config.preserve_order,
        indexes: source.indexes().to_vec(),
        estimated_rows: config.statistics().num_rows.get_value().copied(),
    };
    Ok(ScanNode {
        description: to_json(&description)?,
        schema: spec.schema.as_ref().try_into()?,
        partition_values: spec
            .parts
            .iter()
            .flat_map(|part| &part.partition_values)
            .map(TryInto::try_into)
            .try_collect()?,
        filters: to_proto::serialize_physical_exprs(source.filters(), &Codec, converter)?,
        hints: to_proto::serialize_physical_exprs(source.hints(), &Codec, converter)?,
    })
}

pub(super) fn decode(
    node: ScanNode,
    context: &PhysicalPlanDecodeContext,
    converter: &dyn PhysicalProtoConverterExtension,
) -> Result<Plan> {
    let description: Description = serde_json::from_slice(&node.description).map_err(damaged)?;
    let Description { table, alias, types, partition_columns, virtual_columns, formats, .. } = description;
    let schema = Arc::new(Schema::try_from(&node.schema)?);

    let mut values = node.partition_values.iter().map(ScalarValue::try_from);
    let parts = description.parts.into_iter().map(|(location, format, versions)| {
        let format = formats.get(format).ok_or_else(|| damaged("a format is missing"))?.clone();
        let partition_values = values.by_ref().take(partition_columns).try_collect()?;
        Ok(ScanPart { location, format, partition_values, files: Vec::new(), versions })
    });
    let parts = parts.collect::<Result<_>>()?;

    let columns = description.columns.into_iter().map(|(index, alias)| {
        let field = schema.fields().get(index).ok_or_else(|| damaged("a column is missing"))?;
        Ok(ProjectionExpr::new(Arc::new(Column::new(field.name(), index)), alias))
    });
    let projection = ProjectionExprs::new(columns.collect::<Result<Vec<_>>>()?);
    let filters = from_proto::parse_physical_exprs(&node.filters, context, &schema, converter)?;
    let hints = from_proto::parse_physical_exprs(&node.hints, context, &schema, converter)?;
    let mut statistics = Statistics::new_unknown(&schema);
    if let Some(rows) = description.estimated_rows {
        statistics.num_rows = datafusion::common::stats::Precision::Inexact(rows);
    }

    let (store, groups) = match description.groups {
        Groups::Files(groups) => (None, file_groups(groups)),
        Groups::Store(spec, division, groups) => {
            (Some(Arc::new(StoreScan::divided(*spec, division))), file_groups(groups))
        }
    };
    // The splits say what is read, so the spec needs neither files nor a limit.
    let (properties, byte_limit, facts) = (BTreeMap::new(), None, Default::default());
    let spec = ScanSpec {
        table,
        alias,
        schema,
        types,
        partition_columns,
        virtual_columns,
        properties,
        parts,
        byte_limit,
        facts,
        store,
    };
    let config = HiveSource::new(Arc::new(spec), projection, filters)
        .with_hints(hints)
        .narrowed_by(description.indexes)
        .over(groups)
        .with_statistics(statistics)
        .with_limit(description.limit)
        .with_preserve_order(description.preserve_order);
    Ok(DataSourceExec::from_data_source(config.build()))
}
