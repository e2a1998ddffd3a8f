//! An event as Hive's JSON message. The objects in it are strings, in Thrift's JSON protocol.

use std::fmt;

use serde::ser::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Action, LoggedPartition, Notification, Subject};
use crate::export::{flag, int, list, map, optional_text, record, text, write_partition, write_table};
use crate::{Database, Function, Partition, PrincipalType, Table};

const CATALOG: &str = "hive";
/// Thrift's number for a function in Java.
const JAVA: i32 = 1;

/// A JSON object whose keys keep their order, by which readers tell the order of partition keys.
#[derive(Default)]
struct Object<'a>(Vec<(&'a str, Member<'a>)>);

#[derive(serde::Serialize)]
#[serde(untagged)]
enum Member<'a> {
    Plain(Value),
    Object(Object<'a>),
    Objects(Vec<Object<'a>>),
}

impl Notification {
    /// What Hive calls the format of [`message`](Self::message).
    pub const MESSAGE_FORMAT: &str = "json-0.2";

    /// The metastore's message, which has the objects whole.
    pub fn message(&self) -> String {
        let mut message = self.summary();
        match &*self.subject {
            Subject::Table(table) => self.add_table_objects(table, &mut message),
            Subject::Function(_) => {}
            Subject::Database(database) => match &self.action {
                Action::Alter { before } => {
                    message.put("dbObjBeforeJson", subject_json(before));
                    message.put("dbObjAfterJson", database_json(database));
                }
                _ => message.put("dbJson", database_json(database)),
            },
        }
        message.to_string()
    }

    /// HCatalog's message for JMS, which only names them.
    pub fn short_message(&self) -> String {
        let mut message = self.summary();
        if let (Action::Insert { partition, .. }, Some(table)) = (&self.action, self.table()) {
            let values = partition.as_ref().map_or(&[][..], LoggedPartition::values);
            message.0.push(("partKeyVals", Member::Object(key_values(table, values))));
        }
        message.to_string()
    }

    fn summary(&self) -> Object<'_> {
        let mut message = Object::default();
        message.put("server", "");
        message.put("servicePrincipal", "");
        message.put("timestamp", self.time);
        // Hive's message names a renamed table as it was.
        let named = if let Action::Alter { before } = &self.action { before } else { &*self.subject };
        match named {
            Subject::Database(database) => message.put("db", &*database.name),
            Subject::Function(function) => {
                message.put("db", &*function.database);
                message.put("functionName", &*function.name);
                message.put("functionObjJson", function_json(function));
            }
            Subject::Table(table) => {
                message.put("db", &*table.name.database);
                message.put("table", &*table.name.name);
                message.put("tableType", table.kind.as_str());
                self.add_summary_of_contents(table, &mut message);
            }
        }
        message
    }

    fn add_summary_of_contents<'a>(&self, table: &'a Table, message: &mut Object<'a>) {
        let keyed = |values: &[String]| key_values(table, values);
        message.0.push(match &self.action {
            Action::AddPartitions(added) => {
                ("partitions", Member::Objects(added.iter().map(|partition| keyed(partition.values())).collect()))
            }
            Action::DropPartitions(dropped) => {
                ("partitions", Member::Objects(dropped.iter().map(|values| keyed(values)).collect()))
            }
            Action::AlterPartition { before, .. } => ("keyValues", Member::Object(keyed(before.values()))),
            Action::Insert { files, .. } => ("files", Member::Plain(json!(files))),
            Action::Create | Action::Alter { .. } | Action::Drop => return,
        });
    }

    fn add_table_objects(&self, table: &Table, message: &mut Object) {
        let partition = |logged: &LoggedPartition| partition_json(table, &logged.whole(&self.layouts));
        let is_alteration = matches!(self.action, Action::Alter { .. });
        message.put(if is_alteration { "tableObjAfterJson" } else { "tableObjJson" }, table_json(table));
        match &self.action {
            Action::Create => message.put("files", json!([])),
            Action::Alter { before } => {
                message.put("tableObjBeforeJson", subject_json(before));
                message.put("isTruncateOp", self.truncates.to_string());
            }
            Action::AddPartitions(added) => {
                message.put("partitionListJson", Vec::from_iter(added.iter().map(partition)));
                message.put("partitionFiles", json!([]));
            }
            Action::AlterPartition { before, after } => {
                message.put("partitionObjBeforeJson", partition(before));
                message.put("partitionObjAfterJson", partition(after));
                message.put("isTruncateOp", self.truncates.to_string());
            }
            Action::Insert { partition: written, replaces, .. } => {
                message.put("ptnObjJson", written.as_ref().map(partition));
                message.put("replace", replaces.to_string());
            }
            Action::Drop | Action::DropPartitions(_) => {}
        }
    }
}

impl<'a> Object<'a> {
    fn put(&mut self, key: &'a str, value: impl Into<Value>) {
        self.0.push((key, Member::Plain(value.into())));
    }
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

fn key_values<'a>(table: &'a Table, values: &[String]) -> Object<'a> {
    let pairs = table.partition_keys.iter().zip(values);
    Object(pairs.map(|(key, value)| (key.name.as_str(), Member::Plain(json!(value)))).collect())
}

fn subject_json(subject: &Subject) -> String {
    match subject {
        Subject::Database(database) => database_json(database),
        Subject::Function(function) => function_json(function),
        Subject::Table(table) => table_json(table),
    }
}

fn database_json(database: &Database) -> String {
    let fields = record([
        (1, text(&database.name)),
        (2, optional_text(&database.description)),
        (3, text(&database.location)),
        (4, map(&database.parameters)),
        (6, optional_text(&database.owner)),
        (7, principal_type(database.owner_type)),
        (8, text(CATALOG)),
        (9, int(database.create_time)),
        (10, optional_text(&database.managed_location)),
    ]);
    fields.to_string()
}

fn function_json(function: &Function) -> String {
    let resources = function.resources.iter().map(|used| record([(1, int(used.kind as i32)), (2, text(&used.uri))]));
    let fields = record([
        (1, text(&function.name)),
        (2, text(&function.database)),
        (3, text(&function.class)),
        (7, int(JAVA)),
        (8, list("rec", resources)),
        (9, text(CATALOG)),
    ]);
    fields.to_string()
}

fn table_json(table: &Table) -> String {
    let beyond_export = record([
        (10, optional_text(&table.view_original_text)),
        (11, optional_text(&table.view_expanded_text)),
        (15, flag(table.rewrite_enabled)),
        (17, text(CATALOG)),
        (18, principal_type(table.owner_type)),
        (25, json!({"i64": table.id})),
    ]);
    joined(write_table(table), beyond_export)
}

fn partition_json(table: &Table, partition: &Partition) -> String {
    joined(write_partition(table, partition), record([(9, text(CATALOG))]))
}

fn joined(mut fields: Value, more: Value) -> String {
    if let (Value::Object(fields), Value::Object(more)) = (&mut fields, more) {
        fields.extend(more);
    }
    fields.to_string()
}

fn principal_type(kind: PrincipalType) -> Value {
    int(match kind {
        PrincipalType::User => 1,
        PrincipalType::Role => 2,
        PrincipalType::Group => 3,
    })
}
