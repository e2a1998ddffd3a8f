//! Cutting a script into statements, as Hive's command line does.
//!
//! A statement ends at a `;` that is outside quotes and comments and has no backslash before it. The command line's
//! own commands are not SQL, so they are cut more simply: `dfs -ls /logs/*;` opens no comment, and
//! `set title=it's;` opens no string.

use crate::lexer::{BYTE_ORDER_MARK, comment_length, name_length, string_length, word_length};

const COMMANDS: [&str; 7] = ["set", "reset", "dfs", "source", "add", "list", "delete"];

/// The statements of a script, without their `;`, the comments before them or the space around them. The last one
/// needs no `;`.
pub fn split_script(script: &str) -> Vec<String> {
    split_script_with_lines(script).into_iter().map(|(_, text)| text).collect()
}

/// As [`split_script`], with the line on which each statement starts, counted from 1.
pub fn split_script_with_lines(script: &str) -> Vec<(usize, String)> {
    let (mut line, mut counted) = (1, 0);
    let numbered = |piece: Piece| {
        let start = script.len() - piece.remaining;
        line += script[std::mem::replace(&mut counted, start)..start].matches('\n').count();
        (line, piece.text)
    };
    statements(script, |_, _| ()).filter(|piece| !piece.text.is_empty()).map(numbered).collect()
}

/// Whether no statement is left open, so that a shell can run the text instead of asking for another line.
pub fn is_complete(script: &str) -> bool {
    statements(script, |_, _| ()).all(|statement| statement.terminated)
}

/// The first of some ascending offsets into a script that is in a statement, and not in a comment.
pub fn first_outside_comments(script: &str, offsets: &[usize]) -> Option<usize> {
    let mut found = None;
    let visit = |start: usize, code: &str| {
        let next = offsets.get(offsets.partition_point(|offset| *offset < start));
        found = found.or(next.copied().filter(|offset| *offset < start + code.len()));
    };
    statements(script, visit).for_each(drop);
    found
}

/// Each quoted text that `=` follows, as a property's key is. The statement need not parse.
pub fn property_keys(statement: &str) -> Vec<&str> {
    let (mut keys, mut last) = (Vec::new(), None);
    let visit = |start: usize, code: &str| match code.as_bytes() {
        [b'=', ..] => keys.extend(last.take()),
        [first @ (b'\'' | b'"'), .., end] if first == end => last = Some(&statement[start + 1..start + code.len() - 1]),
        _ if code.trim().is_empty() => {}
        _ => last = None,
    };
    statements(statement, visit).for_each(drop);
    keys
}

/// The statement without the quoted value of each `'key' = 'value'` whose key `is_secret`. It need not parse.
pub fn hide_properties(statement: &str, is_secret: impl Fn(&str) -> bool) -> String {
    let (mut shown, mut copied) = (String::new(), 0);
    let (mut after_key, mut at_value) = (false, false);
    let visit = |start: usize, code: &str| match code.as_bytes() {
        [b'=', ..] => at_value = after_key,
        [b'\'' | b'"', _, ..] if at_value => {
            shown.extend([&statement[copied..start], "'***'"]);
            copied = start + code.len();
        }
        [b'\'' | b'"', _, ..] => after_key = is_secret(code.trim_matches(['\'', '"'])),
        _ if code.trim().is_empty() => {}
        _ => (after_key, at_value) = (false, false),
    };
    statements(statement, visit).for_each(drop);
    shown + &statement[copied..]
}

struct Piece {
    text: String,
    terminated: bool,
    /// The bytes of the script from its start on.
    remaining: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Sql,
    Command,
    /// After `!`, where `--` starts an option.
    Shell,
}

impl Language {
    fn of(statement: &str) -> Self {
        let (word, rest) = statement.split_at(word_length(statement));
        let rest = rest.trim_start();
        let deletes_rows =
            word.eq_ignore_ascii_case("delete") && rest[..word_length(rest)].eq_ignore_ascii_case("from");
        if statement.starts_with('!') {
            Self::Shell
        } else if COMMANDS.iter().any(|command| word.eq_ignore_ascii_case(command)) && !deletes_rows {
            Self::Command
        } else {
            Self::Sql
        }
    }
}

/// `visit` is shown what is not a comment, with its offset: a quoted text whole, and the rest a character at a time.
fn statements(script: &str, mut visit: impl FnMut(usize, &str)) -> impl Iterator<Item = Piece> {
    let mut rest = script;
    std::iter::from_fn(move || {
        rest = skip_comments(rest);
        (!rest.is_empty()).then(|| take_statement(&mut rest, |left, code| visit(script.len() - left, code)))
    })
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == BYTE_ORDER_MARK);
        match comment_length(text) {
            Some(length) => text = &text[length..],
            None => return text,
        }
    }
}

/// `visit` is told how many bytes of the script were left.
fn take_statement(rest: &mut &str, mut visit: impl FnMut(usize, &str)) -> Piece {
    let (language, remaining) = (Language::of(rest), rest.len());
    let mut text = String::new();
    while let Some(first) = rest.chars().next().filter(|&first| first != ';') {
        let (length, keep) = match (rest.as_bytes(), language) {
            ([b'\\', b';', ..], _) => {
                text.push(';');
                (2, false)
            }
            ([b'`', ..], Language::Sql) => (name_length(rest).unwrap_or(rest.len()), true),
            ([b'\'' | b'"', ..], Language::Sql) => (string_length(rest).unwrap_or(rest.len()), true),
            ([b'-', b'-', ..] | [b'/', b'*', ..], Language::Sql) => (comment_length(rest).unwrap_or(rest.len()), true),
            ([b'\'' | b'"', ..], _) => (string_length(rest).filter(|&n| !rest[..n].contains('\n')).unwrap_or(1), true),
            ([b'-', b'-', ..], Language::Command) => (rest.find(['\n', ';']).unwrap_or(rest.len()), false),
            _ => (first.len_utf8(), true),
        };
        let (taken, after) = rest.split_at(length);
        if keep {
            text.push_str(taken);
            if comment_length(taken).is_none() {
                visit(rest.len(), taken);
            }
        }
        *rest = after;
    }
    let terminated = !rest.is_empty();
    *rest = rest.strip_prefix(';').unwrap_or(rest);
    Piece { text: text.trim_end().replace("\r\n", "\n"), terminated, remaining }
}
