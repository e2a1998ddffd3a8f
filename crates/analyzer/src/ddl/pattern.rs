//! The patterns of `SHOW ... LIKE`.

use regex::{Regex, RegexBuilder};
use skep_error::{Error, Result};
use skep_types::Release;

/// Matches whole names, in any case.
///
/// Hive 4 takes `%` and `_`, as `LIKE` does. Earlier releases took `*`, `.*` and `.`, with `|` between alternatives,
/// and scripts still use them. Both sets work here.
#[derive(Debug, Clone)]
pub struct NamePattern(Option<(String, Regex)>);

impl NamePattern {
    /// With no text, the pattern matches every name.
    pub fn new(text: Option<&str>) -> Result<Self> {
        Self::of_release(text, Release::Hive4)
    }

    /// Before Hive 4, `%` and `_` stand for themselves.
    pub fn of_release(text: Option<&str>, release: Release) -> Result<Self> {
        let Some(text) = text else { return Ok(Self(None)) };
        let mut translated = String::new();
        let mut chars = text.trim().chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '.' if chars.peek() == Some(&'*') => {}
                '%' | '_' if release < Release::Hive4 => translated.push(c),
                '%' | '*' => translated += ".*",
                '_' | '.' => translated += ".",
                '|' => translated += "|",
                '\\' => translated += &regex::escape(&chars.next().unwrap_or(c).to_string()),
                _ => translated += &regex::escape(&c.to_string()),
            }
        }
        let regex = RegexBuilder::new(&format!("^(?:{translated})$")).case_insensitive(true).build();
        let regex = regex.map_err(|cause| Error::semantic(format!("Invalid pattern: {cause}")))?;
        Ok(Self(Some((text.to_owned(), regex))))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|(_, regex)| regex.is_match(name))
    }

    /// The pattern as it was written.
    pub fn text(&self) -> Option<&str> {
        self.0.as_ref().map(|(text, _)| text.as_str())
    }
}
