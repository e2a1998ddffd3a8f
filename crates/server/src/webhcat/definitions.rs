//! The JSON that defines objects, and the HiveQL for it.
//!
//! Nothing from a request is pasted into a statement. It is quoted, or parsed alone and printed again.

use std::collections::BTreeMap;
use std::fmt::Display;

use itertools::Itertools;
use serde::Deserialize;
use skep_syntax::ast::{ExprKind, PartitionColumn};
use skep_syntax::{Backticked, Quoted};

use super::Refusal;
use super::call::missing;

type Properties = Option<BTreeMap<String, Scalar>>;
type Clause = Result<String, Refusal>;

/// The body of any `PUT`. Each resource takes the fields that it knows.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Definition {
    pub group: Option<String>,
    pub permissions: Option<String>,
    if_not_exists: Option<Scalar>,
    external: Option<Scalar>,
    comment: Option<String>,
    location: Option<String>,
    properties: Properties,
    columns: Option<Vec<Column>>,
    partitioned_by: Option<Vec<Column>>,
    clustered_by: Option<Buckets>,
    format: Option<Format>,
    table_properties: Properties,
    r#type: Option<String>,
    value: Option<Scalar>,
    /// The path says the same, and wins.
    #[serde(rename = "name", alias = "database", alias = "table", alias = "partition")]
    _name: Option<String>,
}

/// Java's parser takes a string, a number and a flag for one another.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a string, a number, true or false was expected")]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Flag(bool),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Column {
    name: String,
    r#type: String,
    comment: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Buckets {
    column_names: Vec<String>,
    sorted_by: Option<Vec<SortColumn>>,
    number_of_buckets: Scalar,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SortColumn {
    column_name: String,
    order: Option<Order>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum Order {
    Asc,
    Desc,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Format {
    row_format: Option<RowFormat>,
    stored_as: Option<String>,
    stored_by: Option<Class>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RowFormat {
    fields_terminated_by: Option<String>,
    collection_items_terminated_by: Option<String>,
    map_keys_terminated_by: Option<String>,
    lines_terminated_by: Option<String>,
    serde: Option<Class>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Class {
    #[serde(alias = "className")]
    name: String,
    properties: Properties,
}

impl Definition {
    pub fn create_database(&self, name: &str) -> String {
        let (comment, properties) = (text("COMMENT", &self.comment), pairs("WITH DBPROPERTIES", &self.properties));
        format!("CREATE DATABASE{} {}{comment}{}{properties}", self.unless_present(), Backticked(name), self.place())
    }

    pub fn create_table(&self, table: &str) -> Clause {
        let clauses = [
            self.table_heading(table),
            columns("", &self.columns)?,
            text("COMMENT", &self.comment),
            columns("PARTITIONED BY", &self.partitioned_by)?,
            self.clustered_by.as_ref().map(Buckets::clause).transpose()?.unwrap_or_default(),
            self.format.as_ref().map(Format::clauses).transpose()?.unwrap_or_default(),
            self.place(),
            pairs("TBLPROPERTIES", &self.table_properties),
        ];
        Ok(clauses.concat())
    }

    pub fn create_table_like(&self, table: &str, model: &str) -> String {
        format!("{} LIKE {model}{}", self.table_heading(table), self.place())
    }

    pub fn add_partition(&self, table: &str, partition: &str) -> String {
        format!("ALTER TABLE {table} ADD{} {partition}{}", self.unless_present(), self.place())
    }

    pub fn add_column(&self, table: &str, name: &str) -> Clause {
        let r#type = self.r#type.clone().ok_or_else(|| missing("type"))?;
        let column = Column { name: name.into(), r#type, comment: self.comment.clone() };
        Ok(format!("ALTER TABLE {table} ADD COLUMNS ({})", column.definition()?))
    }

    pub fn set_property(&self, table: &str, key: &str) -> Clause {
        let value = self.value.as_ref().ok_or_else(|| missing("value"))?.text();
        Ok(format!("ALTER TABLE {table} SET TBLPROPERTIES ({} = {})", Quoted(key), Quoted(&value)))
    }

    fn table_heading(&self, table: &str) -> String {
        format!("CREATE{} TABLE{} {table}", words_if(&self.external, " EXTERNAL"), self.unless_present())
    }

    fn unless_present(&self) -> &str {
        words_if(&self.if_not_exists, " IF NOT EXISTS")
    }

    fn place(&self) -> String {
        text("LOCATION", &self.location)
    }
}

impl Scalar {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Flag(flag) => flag.to_string(),
        }
    }
}

impl Column {
    fn definition(&self) -> Clause {
        let ty = skep_syntax::parse_data_type(&self.r#type).map_err(|error| invalid("type", &self.r#type, error))?;
        Ok(format!("{} {ty}{}", Backticked(&self.name), text("COMMENT", &self.comment)))
    }
}

impl Buckets {
    fn clause(&self) -> Clause {
        let count = self.number_of_buckets.text();
        let count: u32 = count.parse().map_err(|cause| invalid("numberOfBuckets", &count, cause))?;
        let sorted = self.sorted_by.iter().flatten().map(|column| {
            let order = if column.order == Some(Order::Desc) { "DESC" } else { "ASC" };
            format!("{} {order}", Backticked(&column.column_name))
        });
        let clustered = tuple("CLUSTERED BY", self.column_names.iter().map(|name| Backticked(name)));
        Ok(format!("{clustered}{} INTO {count} BUCKETS", tuple("SORTED BY", sorted)))
    }
}

impl Format {
    fn clauses(&self) -> Clause {
        let rows = self.row_format.as_ref().map(RowFormat::clause).unwrap_or_default();
        let handler = self.stored_by.as_ref().map(|class| class.clause("STORED BY")).unwrap_or_default();
        match given(&self.stored_as) {
            None => Ok(rows + &handler),
            Some(name) if is_word(name) => Ok(format!("{rows}{handler} STORED AS {name}")),
            Some(name) => Err(invalid("storedAs", name, "it is not the name of a format")),
        }
    }
}

impl RowFormat {
    fn clause(&self) -> String {
        let delimiters = [
            ("FIELDS", &self.fields_terminated_by),
            ("COLLECTION ITEMS", &self.collection_items_terminated_by),
            ("MAP KEYS", &self.map_keys_terminated_by),
            ("LINES", &self.lines_terminated_by),
        ];
        let clause = |(what, delimiter)| match given(delimiter)? {
            // Clients write HiveQL's escapes here, such as `\t` and `\001`.
            escape if escape.strip_prefix('\\').is_some_and(is_word) => {
                Some(format!(" {what} TERMINATED BY '{escape}'"))
            }
            plain => Some(format!(" {what} TERMINATED BY {}", Quoted(plain))),
        };
        match delimiters.into_iter().filter_map(clause).collect::<String>() {
            none if none.is_empty() => self.serde.as_ref().map_or(none, |class| class.clause("ROW FORMAT SERDE")),
            clauses => format!(" ROW FORMAT DELIMITED{clauses}"),
        }
    }
}

impl Class {
    fn clause(&self, words: &str) -> String {
        // WebHCat leaves it to clients to quote a SerDe's name.
        let name = Quoted(self.name.trim_matches(['\'', '"']));
        format!(" {words} {name}{}", pairs("WITH SERDEPROPERTIES", &self.properties))
    }
}

/// The `PARTITION` clause for a name such as `country='algeria',year=2012`.
pub(super) fn partition_clause(name: &str) -> Clause {
    let spec = skep_syntax::parse_partition(&format!("PARTITION ({name})"));
    let spec = spec.map_err(|error| invalid("partition", name, error))?;
    let is_constant = |column: &PartitionColumn| match column.value.as_ref().map(|value| &value.kind) {
        Some(ExprKind::Unary { operand, .. }) => matches!(operand.kind, ExprKind::Literal(_)),
        value => matches!(value, Some(ExprKind::Literal(_))),
    };
    if !spec.columns.iter().all(is_constant) {
        return Err(invalid("partition", name, "each key needs a number or a string in quotes"));
    }
    Ok(spec.to_string())
}

fn invalid(what: &str, text: &str, cause: impl Display) -> Refusal {
    Refusal::bad_parameter(format!("Invalid {what} {text}: {cause}"))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}

fn words_if(flag: &Option<Scalar>, words: &'static str) -> &'static str {
    if flag.as_ref().is_some_and(|flag| flag.text().eq_ignore_ascii_case("true")) { words } else { "" }
}

/// This and the rest give a clause with a space before it, or nothing.
fn text(words: &str, value: &Option<String>) -> String {
    given(value).map(|value| format!(" {words} {}", Quoted(value))).unwrap_or_default()
}

fn tuple(words: &str, items: impl Iterator<Item: Display>) -> String {
    let mut items = items.peekable();
    if items.peek().is_some() { format!(" {words} ({})", items.format(", ")) } else { String::new() }
}

fn pairs(words: &str, properties: &Properties) -> String {
    tuple(words, properties.iter().flatten().map(|(key, value)| format!("{} = {}", Quoted(key), Quoted(&value.text()))))
}

fn columns(words: &str, columns: &Option<Vec<Column>>) -> Clause {
    columns.iter().flatten().map(Column::definition).process_results(|definitions| tuple(words, definitions))
}
