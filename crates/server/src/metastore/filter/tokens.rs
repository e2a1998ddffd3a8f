//! The words of a filter.

use super::{Failure, Result, invalid};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    /// A key or a keyword.
    Word(&'a str),
    /// A string without its quotes, or a bare number, date or timestamp.
    Constant(&'a str),
    Symbol(&'a str),
}

pub(super) fn tokens(filter: &str) -> Result<Vec<Token<'_>>> {
    let (mut rest, mut tokens) = (filter.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let run = |is_part: fn(char) -> bool| rest.find(|c| !is_part(c)).unwrap_or(rest.len());
        let (token, length) = match first {
            '\'' | '"' | '`' => {
                let inside = quoted(&rest[1..], first).ok_or_else(|| unexpected("an open quote"))?;
                (if first == '`' { Token::Word(inside) } else { Token::Constant(inside) }, inside.len() + 2)
            }
            '(' | ')' | ',' => (Token::Symbol(&rest[..1]), 1),
            '<' | '>' | '=' | '!' => {
                let length = run(|c| "<>=!".contains(c));
                (Token::Symbol(&rest[..length]), length)
            }
            _ => match (bare_constant(rest), run(is_in_word)) {
                (0, 0) => return Err(unexpected(&format!("'{first}'"))),
                (constant, word) if constant >= word => (Token::Constant(&rest[..constant]), constant),
                (_, word) => (Token::Word(&rest[..word]), word),
            },
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

pub(super) fn unexpected(what: &str) -> Failure {
    invalid(format!("Error parsing partition filter: did not expect {what}"))
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

/// As in Hive, a backslash keeps a quote from ending the string, and stays in it.
fn quoted(text: &str, quote: char) -> Option<&str> {
    let mut is_escaped = false;
    let end = text.find(|c| {
        let ends = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    Some(&text[..end?])
}

/// The length of the number, date or timestamp that the text starts with.
fn bare_constant(text: &str) -> usize {
    let run = |text: &str| text.find(|c: char| !c.is_ascii_digit() && !"-:.".contains(c)).unwrap_or(text.len());
    let date = run(text);
    let time = text[date..].strip_prefix(' ').map(|rest| &rest[..run(rest)]).filter(|time| time.contains(':'));
    time.map_or(date, |time| date + 1 + time.len())
}
