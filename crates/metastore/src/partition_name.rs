//! Hive's partition names, such as `ds=2024-01-01/hr=12`: the key of a partition in the store, and its default path.

use std::fmt::Write;

use crate::FieldSchema;

/// Stands for NULL and for the empty string as a partition's value.
pub const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// Names the partition, or the leading part of one when there are fewer values than keys.
pub fn partition_name(keys: &[FieldSchema], values: &[impl AsRef<str>]) -> String {
    let mut name = String::new();
    for (key, value) in keys.iter().zip(values) {
        if !name.is_empty() {
            name.push('/');
        }
        push_escaped(&mut name, &key.name.to_lowercase());
        name.push('=');
        push_escaped(&mut name, value.as_ref());
    }
    name
}

/// The values in a name that [`partition_name`] made.
pub fn partition_values(name: &str) -> Vec<String> {
    name.split('/').filter_map(|part| part.split_once('=')).map(|(_, value)| unescape_path_name(value)).collect()
}

/// Makes `text` safe as one component of a path. This is not URL encoding: space, `+` and `}` stay.
pub fn escape_path_name(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    push_escaped(&mut escaped, text);
    escaped
}

fn push_escaped(out: &mut String, text: &str) {
    if text.is_empty() {
        out.push_str(DEFAULT_PARTITION);
    }
    for c in text.chars() {
        if is_escaped(c) {
            let _ = write!(out, "%{:02X}", c as u32);
        } else {
            out.push(c);
        }
    }
}

pub(crate) fn is_escaped(c: char) -> bool {
    c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c)
}

/// Undoes [`escape_path_name`]. A `%` without two hexadecimal digits stands for itself.
pub fn unescape_path_name(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut out = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => {
                out.push(char::from(code));
                out.push_str(&piece[2..]);
            }
            None => {
                out.push('%');
                out.push_str(piece);
            }
        }
    }
    out
}
