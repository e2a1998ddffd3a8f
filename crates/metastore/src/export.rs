//! The file `_metadata` that `EXPORT` writes and `IMPORT` reads.
//!
//! It is a JSON object whose table and partitions are strings, each one of Hive's Thrift structures in Thrift's JSON
//! protocol: fields go by number, and each value is tagged with its type, as in `{"1":{"str":"name"}}`.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skep_error::{Error, Result};

use crate::{
    FieldSchema, Parameters, Partition, SerDeInfo, SkewedInfo, SortColumn, StorageDescriptor, Table, TableKind,
    TableName,
};

/// Any `0.x` can be read.
const VERSION: &str = "0.2";
/// How the one map with lists for keys starts: the directories of skewed values.
const SKEWED_LOCATIONS: &str = r#"{"map":["lst","str","#;

/// As in Hive, constraints and column statistics are not part of it.
#[derive(Debug, Clone, PartialEq)]
pub struct ExportMetadata {
    pub table: Table,
    pub partitions: Vec<Partition>,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    version: String,
    table: String,
    #[serde(default)]
    partitions: Vec<String>,
}

impl ExportMetadata {
    pub fn to_json(&self) -> String {
        let partitions = self.partitions.iter().map(|partition| write_partition(&self.table, partition).to_string());
        let table = write_table(&self.table).to_string();
        json!(Envelope { version: VERSION.into(), table, partitions: partitions.collect() }).to_string()
    }

    pub fn from_json(text: &str) -> Result<Self> {
        let envelope: Envelope = serde_json::from_str(text).map_err(invalid)?;
        if !envelope.version.starts_with("0.") {
            return Err(invalid(format!("its version is {}, and only 0.x can be read", envelope.version)));
        }
        let table = read_table(Record(&parse(&envelope.table)?))?;
        let partition = |text: &String| {
            let partition = read_partition(Record(&parse(text)?))?;
            if partition.values.is_empty() || partition.values.len() != table.partition_keys.len() {
                return Err(invalid("a partition does not have one value for each partition key"));
            }
            Ok(partition)
        };
        let partitions = envelope.partitions.iter().map(partition).collect::<Result<_>>()?;
        Ok(Self { table, partitions })
    }
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::semantic(format!("Invalid export metadata: {cause}"))
}

/// Thrift writes a key that is a list without quotes, which is not JSON. Those entries are left out.
fn parse(text: &str) -> Result<Value> {
    let Some((before, entries)) = text.split_once(SKEWED_LOCATIONS).and_then(|(before, rest)| {
        let (_count, entries) = rest.split_once('{')?;
        Some((before, entries))
    }) else {
        return serde_json::from_str(text).map_err(invalid);
    };
    let mut rest = entries;
    while !rest.starts_with('}') {
        rest = rest.trim_start_matches([',', ':']);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next().ok_or_else(|| invalid("it ends early"))?.map_err(invalid)?;
        rest = &rest[values.byte_offset()..];
    }
    serde_json::from_str(&format!("{before}{SKEWED_LOCATIONS}0,{{{rest}")).map_err(invalid)
}

pub(crate) fn write_table(table: &Table) -> Value {
    record([
        (1, text(&table.name.name)),
        (2, text(&table.name.database)),
        (3, optional_text(&table.owner)),
        (4, int(table.create_time)),
        (5, int(table.last_access_time)),
        (6, int(table.retention)),
        (7, write_storage(&table.storage)),
        (8, write_columns(&table.partition_keys)),
        (9, map(&table.parameters)),
        (12, text(table.kind.as_str())),
    ])
}

fn read_table(table: Record) -> Result<Table> {
    let kind = table.text(12).unwrap_or(TableKind::Managed.as_str().into());
    Ok(Table {
        name: TableName::new(table.text(2).unwrap_or_default(), table.required_text(1, "the table's name")?),
        kind: TableKind::ALL.into_iter().find(|known| known.as_str() == kind).ok_or_else(|| invalid(&kind))?,
        storage: read_storage(table.record(7))?,
        partition_keys: read_columns(table.list(8))?,
        parameters: table.map(9),
        owner: table.text(3),
        create_time: table.int(4).unwrap_or(0).into(),
        last_access_time: table.int(5).unwrap_or(0).into(),
        retention: table.int(6).unwrap_or(0),
        ..Table::default()
    })
}

pub(crate) fn write_partition(table: &Table, partition: &Partition) -> Value {
    record([
        (1, texts(&partition.values)),
        (2, text(&table.name.database)),
        (3, text(&table.name.name)),
        (4, int(partition.create_time)),
        (5, int(partition.last_access_time)),
        (6, write_storage(&partition.storage)),
        (7, map(&partition.parameters)),
    ])
}

fn read_partition(partition: Record) -> Result<Partition> {
    Ok(Partition {
        values: read_texts(partition.list(1)),
        storage: read_storage(partition.record(6))?,
        parameters: partition.map(7),
        create_time: partition.int(4).unwrap_or(0).into(),
        last_access_time: partition.int(5).unwrap_or(0).into(),
    })
}

fn write_storage(storage: &StorageDescriptor) -> Value {
    let SerDeInfo { name, library, parameters } = &storage.serde;
    let sorts = storage.sort_columns.iter().map(|sort| record([(1, text(&sort.column)), (2, int(sort.ascending))]));
    let skew = storage.skew.clone().unwrap_or_default();
    let skewed_values = skew.values.iter().map(|key| texts(key)["lst"].take());
    let no_locations = json!({"map": ["lst", "str", 0, {}]});
    json!({"rec": record([
        (1, write_columns(&storage.columns)),
        (2, optional_text(&storage.location)),
        (3, text(&storage.input_format)),
        (4, text(&storage.output_format)),
        (5, flag(storage.compressed)),
        (6, int(storage.num_buckets)),
        (7, json!({"rec": record([(1, optional_text(name)), (2, text(library)), (3, map(parameters))])})),
        (8, texts(&storage.bucket_columns)),
        (9, list("rec", sorts)),
        (10, map(&storage.parameters)),
        (11, json!({"rec": record([(1, texts(&skew.columns)), (2, list("lst", skewed_values)), (3, no_locations)])})),
        (12, flag(storage.stored_as_subdirectories)),
    ])})
}

fn read_storage(storage: Record) -> Result<StorageDescriptor> {
    let (serde, skew) = (storage.record(7), storage.record(11));
    let skew = SkewedInfo {
        columns: read_texts(skew.list(1)),
        values: skew.list(2).iter().map(|key| read_texts(items(key))).collect(),
        locations: Vec::new(),
    };
    let sort = |sort| {
        let column = Record(sort).required_text(1, "a sort column")?.to_lowercase();
        Ok(SortColumn { column, ascending: Record(sort).int(2) != Some(0) })
    };
    Ok(StorageDescriptor {
        columns: read_columns(storage.list(1))?,
        location: storage.text(2),
        input_format: storage.required_text(3, "the input format")?,
        output_format: storage.required_text(4, "the output format")?,
        serde: SerDeInfo {
            name: serde.text(1),
            library: serde.required_text(2, "the SerDe")?,
            parameters: serde.map(3),
        },
        compressed: storage.flag(5),
        num_buckets: storage.int(6).unwrap_or(-1),
        bucket_columns: read_texts(storage.list(8)).iter().map(|name| name.to_lowercase()).collect(),
        sort_columns: storage.list(9).iter().map(sort).collect::<Result<_>>()?,
        skew: Some(skew).filter(|skew| !skew.columns.is_empty()),
        stored_as_subdirectories: storage.flag(12),
        parameters: storage.map(10),
    })
}

fn write_columns(columns: &[FieldSchema]) -> Value {
    let column = |FieldSchema { name, ty, comment }: &_| {
        record([(1, text(name)), (2, text(&ty.to_string())), (3, optional_text(comment))])
    };
    list("rec", columns.iter().map(column))
}

fn read_columns(columns: &[Value]) -> Result<Vec<FieldSchema>> {
    let column = |column: Record| {
        let name = column.required_text(1, "a column's name")?.to_lowercase();
        let ty = column.required_text(2, "a column's type")?.parse().map_err(invalid)?;
        Ok(FieldSchema { name, ty, comment: column.text(3) })
    };
    columns.iter().map(Record).map(column).collect()
}

/// A field that is null is not written.
pub(crate) fn record<const N: usize>(fields: [(u8, Value); N]) -> Value {
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(id, value)| (id.to_string(), value)).collect()
}

pub(crate) fn text(value: &str) -> Value {
    json!({"str": value})
}

pub(crate) fn optional_text(value: &Option<String>) -> Value {
    value.as_deref().map_or(Value::Null, text)
}

pub(crate) fn int(value: impl Into<i64>) -> Value {
    json!({"i32": value.into()})
}

pub(crate) fn flag(value: bool) -> Value {
    json!({"tf": u8::from(value)})
}

pub(crate) fn list(tag: &str, items: impl ExactSizeIterator<Item = Value>) -> Value {
    json!({"lst": Value::from_iter([json!(tag), json!(items.len())].into_iter().chain(items))})
}

fn texts(values: &[String]) -> Value {
    list("str", values.iter().map(|value| json!(value)))
}

pub(crate) fn map(entries: &Parameters) -> Value {
    json!({"map": ["str", "str", entries.len(), entries]})
}

/// A structure that is being read. A field that it lacks reads as empty.
#[derive(Clone, Copy)]
struct Record<'a>(&'a Value);

impl<'a> Record<'a> {
    fn field(self, id: u8, tag: &str) -> &'a Value {
        &self.0[id.to_string()][tag]
    }

    fn text(self, id: u8) -> Option<String> {
        self.field(id, "str").as_str().map(str::to_owned)
    }

    fn required_text(self, id: u8, what: &str) -> Result<String> {
        self.text(id).ok_or_else(|| invalid(format!("{what} is missing")))
    }

    fn int(self, id: u8) -> Option<i32> {
        self.field(id, "i32").as_i64()?.try_into().ok()
    }

    fn flag(self, id: u8) -> bool {
        self.field(id, "tf") == 1
    }

    fn record(self, id: u8) -> Self {
        Self(self.field(id, "rec"))
    }

    fn list(self, id: u8) -> &'a [Value] {
        items(self.field(id, "lst"))
    }

    fn map(self, id: u8) -> Parameters {
        Parameters::deserialize(&self.field(id, "map")[3]).unwrap_or_default()
    }
}

/// The items of a list follow their type and their number.
fn items(list: &Value) -> &[Value] {
    list.as_array().and_then(|list| list.get(2..)).unwrap_or_default()
}

fn read_texts(items: &[Value]) -> Vec<String> {
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}
