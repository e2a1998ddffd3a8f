use skep_thrift::metastore as thrift;
use skep_thrift::{Reader, Value};

use super::*;
use crate::{Constraint, ConstraintKind, FieldSchema, ParentKey, Table, TableName};

fn sent<T: Value>(value: &T) -> T {
    let mut bytes = Vec::new();
    value.write(&mut bytes);
    T::read(&mut Reader(&bytes)).unwrap()
}

#[test]
fn a_table_and_its_parameters_come_back_whole() {
    let mut table = Table { name: TableName::new("d", "t"), id: 7, ..Table::default() };
    table.storage.columns = vec![FieldSchema::new("a", "struct<Inner:decimal(5,2)>".parse().unwrap())];
    table.parameters = [("Spark.Schema", " {\"a\":\n\"é\"} "), ("", "")].map(|(k, v)| (k.into(), v.into())).into();
    assert_eq!(read_table(sent(&write_table(&table))).unwrap(), table);
}

#[test]
fn keys_on_several_columns_come_back_whole() {
    let (table, columns) = (TableName::new("d", "t"), vec!["b".to_owned(), "a".into()]);
    let parent = ParentKey { table: table.clone(), name: "c2".into(), columns: columns.clone() };
    let kinds = [ConstraintKind::ForeignKey(parent), ConstraintKind::PrimaryKey, ConstraintKind::Unique];
    let key = |(number, kind)| Constraint {
        name: format!("c{number}"),
        kind,
        columns: columns.clone(),
        enabled: false,
        rely: true,
    };
    let keys: Vec<_> = (1..).zip(kinds).map(key).collect();
    let mut message = sent(&write_constraints(&table, &keys));
    message.foreign_keys.reverse();
    assert_eq!(read_constraints(message), keys);
}

#[test]
fn decimal_bounds_are_javas_big_integers() {
    let bound = |unscaled: &[u8]| Some(thrift::Decimal { unscaled: unscaled.into(), scale: 2 });
    let range = thrift::DecimalStatistics { low: bound(&[0xff, 0x7f]), high: bound(&[0, 0x80]), ..Default::default() };
    let data = thrift::StatisticsData { decimal: Some(range), ..Default::default() };
    let object = thrift::ColumnStatisticsObject { column: "a".into(), ty: "decimal(5,2)".into(), data };
    let column = read_statistics(object.clone(), 0).unwrap();
    assert_eq!((column.low.as_deref(), column.high.as_deref()), (Some("-1.29"), Some("1.28")));
    assert_eq!(write_statistics(&column), Some(object));
}

#[test]
fn aborted_ids_are_marked_as_in_a_bit_set() {
    let (open, aborted) = (vec![1, 3, 4, 5, 6, 7, 8], vec![2, 9]);
    let (ids, bits) = join_aborted(&open, &aborted);
    assert_eq!(bits, [0b10, 1]);
    assert_eq!(split_aborted(&ids, &bits), (open, aborted));
}
