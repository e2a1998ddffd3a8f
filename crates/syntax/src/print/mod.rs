//! `Display` for the syntax tree: HiveQL on one line, which parses back to the same tree.
//!
//! The helpers here print an optional part, with the words before it, or print nothing.

mod access;
mod acid;
mod derived;
mod expr;
mod query;
mod statement;
mod table;

use std::fmt::{self, Display, Formatter};

use crate::ast::{Ident, Property, TableName, Text};
use crate::{Backticked, Quoted};

fn joined<T: Display>(items: impl IntoIterator<Item = T> + Clone, separator: &str) -> impl Display {
    fmt::from_fn(move |f| {
        for (position, item) in items.clone().into_iter().enumerate() {
            write!(f, "{}{item}", if position == 0 { "" } else { separator })?;
        }
        Ok(())
    })
}

fn list<T: Display>(items: impl IntoIterator<Item = T> + Clone) -> impl Display {
    joined(items, ", ")
}

/// Each item after a space.
fn spaced<T: Display>(items: impl IntoIterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| items.clone().into_iter().try_for_each(|item| write!(f, " {item}")))
}

fn flag(is_set: bool, words: &str) -> &str {
    if is_set { words } else { "" }
}

fn optional<T: Display>(words: &str, value: Option<T>) -> impl Display {
    fmt::from_fn(move |f| value.as_ref().map_or(Ok(()), |value| write!(f, "{words}{value}")))
}

fn optional_string(words: &str, value: &Option<String>) -> impl Display {
    optional(words, value.as_deref().map(Quoted))
}

fn optional_list<T: Display>(words: &str, items: &[T]) -> impl Display {
    optional(words, (!items.is_empty()).then(|| list(items)))
}

/// Like `optional_list`, in parentheses.
fn optional_tuple<T: Display>(words: &str, items: &[T]) -> impl Display {
    optional(words, (!items.is_empty()).then(|| tuple(items)))
}

fn tuple<T: Display>(items: &[T]) -> impl Display {
    fmt::from_fn(move |f| write!(f, "({})", list(items)))
}

impl Display for Ident {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.quoted { Backticked(&self.text).fmt(f) } else { f.write_str(&self.text) }
    }
}

impl Display for TableName {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        joined(self.database.iter().chain([&self.name]), ".").fmt(f)
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Quoted(&self.value).fmt(f)
    }
}

impl Display for Property {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", Quoted(&self.key), Quoted(&self.value))
    }
}
