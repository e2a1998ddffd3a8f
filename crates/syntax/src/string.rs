//! String literals: from what is written to what it means, and back.

use std::fmt::{self, Write};

/// The value of a literal, given the text between its quotes.
pub(crate) fn unescape(mut rest: &str) -> String {
    let mut value = String::with_capacity(rest.len());
    while let Some((plain, escaped)) = rest.split_once('\\') {
        value.push_str(plain);
        rest = unescape_one(escaped, &mut value);
    }
    value + rest
}

/// Appends the meaning of the escape whose backslash came before `text`, and returns what follows it.
fn unescape_one<'a>(text: &'a str, value: &mut String) -> &'a str {
    if let Some((unit, mut rest)) = utf16_unit(text) {
        // A character beyond U+FFFF takes two escapes. Java writes half of a pair as a question mark.
        let mut units = vec![unit];
        while let Some((unit, after)) = rest.strip_prefix('\\').and_then(utf16_unit) {
            units.push(unit);
            rest = after;
        }
        value.extend(char::decode_utf16(units).map(|decoded| decoded.unwrap_or('?')));
        return rest;
    }
    // Octal escapes stop at \177, so '\200' is the three characters "200".
    if let [high @ b'0'..=b'1', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] = *text.as_bytes() {
        value.push(char::from((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0')));
        return &text[3..];
    }
    let mut characters = text.chars();
    match characters.next() {
        Some('0') => value.push('\0'),
        Some('b') => value.push('\x08'),
        Some('n') => value.push('\n'),
        Some('r') => value.push('\r'),
        Some('t') => value.push('\t'),
        Some('Z') => value.push('\x1a'),
        // These keep their backslash, for LIKE to see.
        Some(wildcard @ ('%' | '_')) => value.extend(['\\', wildcard]),
        other => value.extend(other),
    }
    characters.as_str()
}

fn utf16_unit(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.strip_prefix('u')?.split_at_checked(4)?;
    let bytes = hex_bytes(digits)?;
    Some((u16::from_be_bytes(bytes.try_into().ok()?), rest))
}

pub(crate) fn hex_bytes(digits: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (pairs, []) = digits.as_bytes().as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| u8::try_from(digit(high)? * 16 + digit(low)?).ok()).collect()
}

/// Decodes the bytes of a charset literal, if the charset is one of those that every Java has.
pub(crate) fn decode(charset: &str, bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let ascii = |&byte: &u8| if byte.is_ascii() { char::from(byte) } else { char::REPLACEMENT_CHARACTER };
    Some(match (charset.to_ascii_uppercase().replace(['-', '_'], "").as_str(), bytes) {
        ("UTF8", _) => String::from_utf8_lossy(bytes).into_owned(),
        ("ISO88591" | "LATIN1", _) => bytes.iter().copied().map(char::from).collect(),
        ("USASCII" | "ASCII", _) => bytes.iter().map(ascii).collect(),
        ("UTF16", [0xff, 0xfe, rest @ ..]) | ("UTF16LE", rest) => utf16(rest, u16::from_le_bytes),
        ("UTF16", [0xfe, 0xff, rest @ ..]) | ("UTF16" | "UTF16BE", rest) => utf16(rest, u16::from_be_bytes),
        _ => return None,
    })
}

/// Prints any text as the name that is spelled so.
pub struct Backticked<'a>(pub &'a str);

impl fmt::Display for Backticked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0.replace('`', "``"))
    }
}

/// Prints a string as the literal that means it.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('\'')?;
        for character in self.0.chars() {
            match character {
                '\'' | '\\' => write!(f, "\\{character}")?,
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                _ if character.is_ascii_control() => write!(f, "\\{:03o}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('\'')
    }
}
