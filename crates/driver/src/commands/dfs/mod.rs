//! `dfs`: Hadoop's file system shell.
//!
//! Output and complaints are worded as Hadoop's. A command stops at its first failure. It acts on files directly and
//! outside any commit, as in Hive.

mod attributes;
mod change;
mod files;
mod inspect;
mod mode;
mod place;

use skep_config::Settings;
use skep_error::{Error, Result};
use skep_warehouse::Storage;

pub(super) use place::Place;

/// A line of output. `-cat` prints bytes that need not be UTF-8.
type Line = Vec<u8>;

pub(super) struct Subcommand {
    names: &'static [&'static str],
    options: &'static [&'static str],
    least_operands: usize,
    run: fn(&Invocation) -> Result<Vec<Line>>,
}

const fn subcommand(
    names: &'static [&'static str],
    options: &'static [&'static str],
    least_operands: usize,
    run: fn(&Invocation) -> Result<Vec<Line>>,
) -> Subcommand {
    Subcommand { names, options, least_operands, run }
}

const SUBCOMMANDS: &[Subcommand] = &[
    subcommand(&["-cat"], &["-ignoreCrc"], 1, inspect::cat),
    subcommand(&["-chmod"], &["-R"], 2, attributes::chmod),
    subcommand(&["-chown", "-chgrp"], &["-R"], 2, attributes::chown),
    subcommand(&["-count"], &["-h"], 1, inspect::count),
    subcommand(&["-cp", "-put", "-get", "-copyFromLocal", "-copyToLocal"], &["-f"], 1, change::copy),
    subcommand(&["-du"], &["-s", "-h"], 0, inspect::du),
    subcommand(&["-getmerge"], &["-nl"], 2, change::getmerge),
    subcommand(&["-ls", "-lsr"], &["-R", "-d", "-h", "-C"], 0, inspect::ls),
    subcommand(&["-mkdir"], &["-p"], 1, change::mkdir),
    subcommand(&["-mv", "-moveFromLocal"], &[], 2, change::rename),
    subcommand(&["-rm", "-rmr"], &["-r", "-R", "-f", "-skipTrash"], 1, change::remove),
    subcommand(&["-rmdir"], &[], 1, change::rmdir),
    subcommand(&["-setrep"], &["-R"], 2, attributes::setrep),
    subcommand(&["-test"], &["-e", "-d", "-f", "-s", "-z"], 1, inspect::test),
    subcommand(&["-touchz"], &[], 1, change::touchz),
];

/// An operand, with the default file system before it if it is a path there.
struct Operand {
    text: String,
    /// How many bytes at its start were not written.
    implied: usize,
}

impl Operand {
    fn written(&self) -> &str {
        &self.text[self.implied..]
    }
}

struct Invocation<'a> {
    name: &'a str,
    options: &'a [String],
    operands: &'a [Operand],
    settings: &'a Settings,
    storage: Storage,
    is_cancelled: &'a dyn Fn() -> bool,
}

pub(super) fn run(words: &[String], settings: &Settings, is_cancelled: &dyn Fn() -> bool) -> Result<Vec<Line>> {
    let (subcommand, name, options, operands) = parse(words)?;
    if !["-cat", "-count", "-du", "-ls", "-lsr", "-test"].contains(&name) {
        settings.check_writable(&format!("dfs {name}"))?;
    }
    let operands = &qualified(name, operands, settings)?;
    (subcommand.run)(&Invocation { name, options, operands, settings, storage: Storage::new(settings), is_cancelled })
}

/// The subcommand, the name that it was called by, its options and its operands.
pub(super) fn parse(words: &[String]) -> Result<(&'static Subcommand, &str, &[String], &[String])> {
    let known = || SUBCOMMANDS.iter().flat_map(|subcommand| subcommand.names).copied().collect::<Vec<_>>().join(" ");
    let Some((name, arguments)) = words.split_first() else {
        return Err(Error::execution("dfs needs a command").with_hint(format!("the commands are {}", known())));
    };
    let Some(subcommand) = SUBCOMMANDS.iter().find(|subcommand| subcommand.names.contains(&name.as_str())) else {
        return Err(Error::unsupported(format_args!("dfs {name}")).with_hint(format!("the commands are {}", known())));
    };
    // The mode in `-chmod -w` looks like an option.
    let is_option = |word: &&String| if name == "-chmod" { *word == "-R" } else { word.starts_with('-') };
    let (options, operands) = arguments.split_at(arguments.iter().take_while(is_option).count());
    if let Some(option) = options.iter().find(|option| !subcommand.options.contains(&option.as_str())) {
        return Err(Error::unsupported(format_args!("dfs {name} {option}")));
    }
    if operands.len() < subcommand.least_operands {
        let counts = format!("expected {} but got {}", subcommand.least_operands, operands.len());
        return Err(Error::execution(format!("{name}: Not enough arguments: {counts}")));
    }
    Ok((subcommand, name, options, operands))
}

/// Puts the default file system before each operand that is on it.
fn qualified(name: &str, operands: &[String], settings: &Settings) -> Result<Vec<Operand>> {
    let mut operands: Vec<&str> = operands.iter().map(String::as_str).collect();
    // A missing operand is the working directory.
    if operands.len() <= usize::from(matches!(name, "-cp" | "-put" | "-copyFromLocal" | "-get" | "-copyToLocal")) {
        operands.push(".");
    }
    let last = operands.len() - 1;
    let left_alone = match name {
        "-chmod" | "-chown" | "-chgrp" | "-setrep" => 0..1,
        "-put" | "-copyFromLocal" | "-moveFromLocal" => 0..last,
        "-get" | "-copyToLocal" | "-getmerge" => last..last + 1,
        _ => 0..0,
    };
    let qualify = |(at, written): (usize, &str)| {
        let text = if left_alone.contains(&at) { written.into() } else { settings.qualify_path(written)? };
        Ok(Operand { implied: text.strip_suffix(written).map_or(0, str::len), text })
    };
    operands.into_iter().enumerate().map(qualify).collect()
}

impl Invocation<'_> {
    fn has(&self, option: &str) -> bool {
        self.options.iter().any(|given| given == option)
    }

    fn is_recursive(&self) -> bool {
        self.has("-R") || self.has("-r") || matches!(self.name, "-rmr" | "-lsr")
    }

    /// What the patterns match. Each must match something.
    fn existing(&self, patterns: &[Operand]) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for pattern in patterns {
            let matches = Place::expand(pattern, &self.storage)?;
            if matches.is_empty() {
                return Err(self.complaint(pattern.written(), "No such file or directory"));
            }
            places.extend(matches);
        }
        Ok(places)
    }

    /// Visits `place` and all beneath it, parents first. Links to directories are not followed, so the walk ends.
    fn walk(&self, place: &Place, visit: &mut dyn FnMut(&Place) -> Result<()>) -> Result<()> {
        if (self.is_cancelled)() {
            return Err(Error::cancelled());
        }
        visit(place)?;
        if self.is_directory(place)? {
            for child in self.children(place)? {
                if child.path.is_symlink() { visit(&child)? } else { self.walk(&child, visit)? }
            }
        }
        Ok(())
    }

    fn check<T>(&self, place: &Place, outcome: std::io::Result<T>) -> Result<T> {
        outcome.map_err(|cause| {
            let cause = cause.to_string();
            self.complaint(place, cause.split(" (os error").next().unwrap_or_default())
        })
    }

    fn complaint(&self, place: impl std::fmt::Display, problem: &str) -> Error {
        Error::execution(format!("{}: `{place}': {problem}", self.name.trim_start_matches('-')))
    }
}
