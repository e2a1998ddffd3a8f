//! A plan as a tree of entries, which prints as Hive's indented text or as its JSON.

use itertools::Itertools;
use serde_json::{Value, json};

/// Entries at one level.
pub(super) type Lines = Vec<Entry>;

#[derive(Clone)]
pub(super) struct Entry {
    /// With none, the entry is a level of the JSON alone.
    line: Option<String>,
    key: String,
    /// With none, the value is the object that `body` makes.
    value: Option<Value>,
    indent: usize,
    body: Lines,
    is_in_array: bool,
}

impl Entry {
    /// An entry that is worded differently in the two forms.
    pub fn worded(line: String, key: String, value: Value) -> Self {
        Self { line: Some(line), key, value: Some(value), indent: 0, body: Lines::new(), is_in_array: false }
    }

    pub fn titled(line: Option<String>, key: &str, indent: usize, body: impl IntoIterator<Item = Self>) -> Self {
        Self { line, key: key.to_owned(), value: None, indent, body: body.into_iter().collect(), is_in_array: false }
    }

    /// Puts the entry's value in an array even when it is alone, for where Hive has a list.
    pub fn in_array(self) -> Self {
        Self { is_in_array: true, ..self }
    }

    pub fn text(&self) -> Vec<String> {
        let mut lines = Vec::new();
        self.write_text(0, &mut lines);
        lines
    }

    fn write_text(&self, margin: usize, lines: &mut Vec<String>) {
        // A delimiter or a view's text may hold a line feed.
        let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
        lines.extend(self.line.iter().map(|line| match line.contains(char::is_control) {
            true => " ".repeat(margin) + &line.chars().map(escape).join(""),
            false => " ".repeat(margin) + line,
        }));
        self.body.iter().for_each(|entry| entry.write_text(margin + self.indent, lines));
    }

    fn json_value(&self) -> String {
        self.value.as_ref().map_or_else(|| json_object(&self.body), Value::to_string)
    }
}

/// Keeps the order of the entries. Neighbours with one key become an array.
pub(super) fn json_object(entries: &[Entry]) -> String {
    let members = entries.chunk_by(|a, b| a.key == b.key).map(|alike| match alike {
        [only] if !only.is_in_array => format!("{}:{}", json!(only.key), only.json_value()),
        _ => format!("{}:[{}]", json!(alike[0].key), alike.iter().map(Entry::json_value).format(",")),
    });
    format!("{{{}}}", members.format(","))
}

/// A title with entries beneath it.
pub(super) fn section(title: &str, indent: usize, body: impl IntoIterator<Item = Entry>) -> Lines {
    vec![Entry::titled(Some(title.to_owned()), title.trim_end(), indent, body)]
}

/// A title with nothing beneath it.
pub(super) fn label(title: &str) -> Lines {
    section(title, 0, [])
}

/// `key value`
pub(super) fn pair(key: impl ToString, value: impl ToString) -> Entry {
    let (key, value) = (key.to_string(), value.to_string());
    Entry::worded(format!("{key} {value}"), key, value.into())
}

/// `name: value`, for the values that are not empty.
pub(super) fn fields<S: AsRef<str>>(pairs: impl IntoIterator<Item = (S, String)>) -> Lines {
    let filled = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    filled.map(|(name, value)| pair(format_args!("{}:", name.as_ref()), value)).collect()
}
