//! Scripts as text, from files and pipes.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::BufRead;
use std::path::Path;

use skep_error::{Error, Result};

use crate::status::{Outcome, Stop};

/// The text of `-e`, or else the file of `-f`.
pub fn chosen(text: Option<&OsStr>, file: Option<&Path>) -> Result<Option<String>> {
    text.map(|text| decode(text.as_encoded_bytes(), "the text of -e", 1)).or_else(|| file.map(read)).transpose()
}

pub fn read(path: &Path) -> Result<String> {
    let path = path.to_str().and_then(|text| text.strip_prefix("file:")).map_or(path, Path::new);
    let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path.display(), cause))?;
    decode(&bytes, path.display(), 1)
}

/// Accepts what Windows editors save. Only a comment may hold bytes that are not UTF-8.
pub fn decode(bytes: &[u8], source: impl Display, first_line: usize) -> Result<String> {
    let (mut text, mut replaced) = (String::new(), Vec::new());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        if !chunk.invalid().is_empty() {
            replaced.push(text.len());
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
    if !replaced.is_empty()
        && let Some(offset) = skep_syntax::first_outside_comments(&text, &replaced)
    {
        let line = first_line + text[..offset].matches('\n').count();
        let cause = format!("line {line} has bytes that are not UTF-8");
        return Err(Error::io("read", source, cause).with_hint("save the script as UTF-8"));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Hands over whole statements as soon as they have arrived, so that a program can talk to skep through pipes.
pub fn for_each_piece(input: impl BufRead, mut run: impl FnMut(&str) -> Outcome) -> Outcome {
    const SOURCE: &str = "standard input";
    let mut run = |piece: &[u8], line| run(&decode(piece, SOURCE, line).map_err(|error| Stop::report(&error, ""))?);
    let (mut piece, mut first_line) = (Vec::new(), 1);
    for (line, number) in input.split(b'\n').zip(1..) {
        let line = line.map_err(|cause| Stop::report(&Error::io("read", SOURCE, cause), ""))?;
        piece.extend(line.iter().chain(b"\n"));
        if line.contains(&b';') && skep_syntax::is_complete(&String::from_utf8_lossy(&piece)) {
            run(&piece, first_line)?;
            piece.clear();
            first_line = number + 1;
        }
    }
    run(&piece, first_line)
}
