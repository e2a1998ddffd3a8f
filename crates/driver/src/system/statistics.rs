//! The tables of `sys` that hold statistics.

use chrono::{NaiveDate, NaiveDateTime};
use skep_metastore::parameter::{LAST_DDL_TIME, NUM_FILES, NUM_ROWS, RAW_DATA_SIZE, STATS_ACCURATE, TOTAL_SIZE};
use skep_metastore::{ColumnStatistics, Parameters};
use skep_types::HiveType;

use super::View;
use super::cells::{Cell, Row, row};
use super::survey::{Extent, id_of};
use super::sys::{each, joined};

macro_rules! with_figures {
    ($owner:literal) => {
        concat!(
            $owner,
            " long_low_value:bigint long_high_value:bigint double_high_value:double double_low_value:double
            big_decimal_low_value big_decimal_high_value num_nulls:bigint num_distincts:bigint avg_col_len:double
            max_col_len:bigint num_trues:bigint num_falses:bigint last_analyzed:bigint engine=hive"
        )
    };
}

pub(super) const VIEWS: &[View] = &[
    View {
        name: "tab_col_stats",
        columns: with_figures!("cs_id:bigint db_name table_name column_name column_type tbl_id:bigint"),
        extent: Extent::TableStatistics,
        rows: |all| {
            let columns = all.tables.iter().flat_map(|seen| seen.statistics.iter().map(move |column| (seen, column)));
            each(columns, |(seen, column)| {
                let name = &seen.table.name;
                joined(row![id_of((seen.id, &column.column)), &name.database, &name.name], figures(seen.id, column))
            })
        },
    },
    View {
        name: "part_col_stats",
        columns: with_figures!("cs_id:bigint db_name table_name partition_name column_name column_type part_id:bigint"),
        extent: Extent::PartitionStatistics,
        rows: |all| {
            let columns = all.partitions().flat_map(|both| both.1.statistics.iter().map(move |column| (both, column)));
            each(columns, |((table, seen), column)| {
                let (id, name) = (id_of((seen.id, &column.column)), &table.table.name);
                joined(row![id, &name.database, &name.name, &seen.name], figures(seen.id, column))
            })
        },
    },
    View {
        name: "table_stats_view",
        columns: "tbl_id:bigint column_stats_accurate num_files num_rows raw_data_size total_size transient_last_ddl_time",
        extent: Extent::Tables,
        rows: |all| each(&all.tables, |seen| totals(seen.id, &seen.table.parameters)),
    },
    View {
        name: "partition_stats_view",
        columns: "part_id:bigint column_stats_accurate num_files num_rows raw_data_size total_size transient_last_ddl_time",
        extent: Extent::Partitions,
        rows: |all| each(all.partitions(), |(_, seen)| totals(seen.id, &seen.partition.parameters)),
    },
];

fn totals(owner: i64, parameters: &Parameters) -> Row {
    let keys = [STATS_ACCURATE, NUM_FILES, NUM_ROWS, RAW_DATA_SIZE, TOTAL_SIZE, LAST_DDL_TIME];
    joined(row![owner], keys.map(|key| Cell::from(parameters.get(key))).into())
}

fn figures(owner: i64, column: &ColumnStatistics) -> Row {
    let ColumnStatistics { ty, low, high, .. } = column;
    let [(low_long, low_double, low_decimal), (high_long, high_double, high_decimal)] =
        [low, high].map(|text| text.as_deref().map_or((None, None, None), |text| bound(text, ty)));
    let bounds =
        row![&column.column, ty, owner, low_long, high_long, high_double, low_double, low_decimal, high_decimal];
    let counts =
        row![column.nulls, column.distinct, column.average_length, column.max_length, column.trues, column.falses];
    joined(joined(bounds, counts), row![column.last_analyzed])
}

/// As a whole number, a double or a decimal. A date counts days, and a timestamp seconds.
fn bound<'a>(text: &'a str, ty: &HiveType) -> (Option<i64>, Option<f64>, Option<&'a str>) {
    let whole = match ty {
        HiveType::Float | HiveType::Double => return (None, text.parse().ok(), None),
        HiveType::Decimal { .. } => {
            let shortest = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text };
            return (None, None, Some(shortest));
        }
        HiveType::Date => text.parse::<NaiveDate>().ok().map(|date| date.to_epoch_days().into()),
        HiveType::Timestamp => {
            text.replace(' ', "T").parse::<NaiveDateTime>().ok().map(|time| time.and_utc().timestamp())
        }
        _ => text.parse().ok(),
    };
    (whole, None, None)
}
