//! The `dfs` commands that only read.

use std::collections::HashMap;
use std::fs;

use chrono::DateTime;
use skep_error::{Error, Result};

use super::files::{Details, Owners};
use super::{Invocation, Line, Place, mode};

pub(super) fn cat(call: &Invocation) -> Result<Vec<Line>> {
    let mut bytes = Vec::new();
    for place in call.existing(call.operands)? {
        call.read(&place, &mut bytes)?;
    }
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    Ok(lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line).to_vec()).collect())
}

pub(super) fn test(call: &Invocation) -> Result<Vec<Line>> {
    let [option] = call.options else { return Err(Error::execution("-test: Give one of -d, -e, -f, -s and -z")) };
    for place in call.existing(call.operands)? {
        let status = call.details(&place)?.status;
        let problem = match option.as_str() {
            "-d" if !status.is_directory => "Is not a directory",
            "-f" if status.is_directory || status.is_link => "Is not a file",
            "-s" if status.size == 0 => "Is empty",
            "-z" if status.size != 0 => "Is not empty",
            _ => continue,
        };
        return Err(call.complaint(place, problem));
    }
    Ok(Vec::new())
}

pub(super) fn ls(call: &Invocation) -> Result<Vec<Line>> {
    let (users, groups) = (names_by_id("/etc/passwd"), names_by_id("/etc/group"));
    let mut lines = Vec::new();
    for place in call.existing(call.operands)? {
        let mut listed = Vec::new();
        if call.has("-d") || !call.is_directory(&place)? {
            listed.push(place);
        } else if call.is_recursive() {
            call.walk(&place, &mut |found| {
                listed.extend((found.path != place.path).then(|| found.clone()));
                Ok(())
            })?;
        } else {
            listed = call.children(&place)?;
            if !listed.is_empty() && !call.has("-C") {
                lines.push(format!("Found {} items", listed.len()));
            }
        }
        if call.has("-C") {
            lines.extend(listed.iter().map(Place::to_string));
        } else {
            lines.extend(long_listing(call, &listed, &users, &groups)?);
        }
    }
    Ok(lines.into_iter().map(String::into_bytes).collect())
}

type Names = HashMap<u32, String>;

fn long_listing(call: &Invocation, places: &[Place], users: &Names, groups: &Names) -> Result<Vec<String>> {
    let entries = places.iter().map(|place| call.details(place)).collect::<Result<Vec<_>>>()?;
    let name = |names: &Names, id: u32| names.get(&id).cloned().unwrap_or_else(|| id.to_string());
    let cell = |entry: &Details| match &entry.owners {
        Owners::Ids(user, group) => [name(users, *user), name(groups, *group), size(call, entry.status.size)],
        Owners::Names(user, group) => [user.clone(), group.clone(), size(call, entry.status.size)],
        Owners::Unknown => [call.settings.user().into(), call.settings.user().into(), size(call, entry.status.size)],
    };
    let cells: Vec<_> = entries.iter().map(cell).collect();
    let [user_width, group_width, size_width] = widths(&cells);
    let size_width = size_width.max(10);
    let lines = places.iter().zip(&entries).zip(&cells).map(|((place, entry), [user, group, size])| {
        let (kind, replicas) = if entry.status.is_directory { ('d', "-".into()) } else { ('-', entry.replicas.to_string()) };
        let rights = mode::print(entry.mode);
        let modified = DateTime::from_timestamp(entry.status.modified, 0).unwrap_or_default();
        let modified = modified.with_timezone(&call.settings.time_zone()).format("%Y-%m-%d %H:%M");
        format!(
            "{kind}{rights} {replicas:>3} {user:user_width$} {group:group_width$} {size:>size_width$} {modified} {place}"
        )
    });
    Ok(lines.collect())
}

pub(super) fn du(call: &Invocation) -> Result<Vec<Line>> {
    let mut places = Vec::new();
    for place in call.existing(call.operands)? {
        if call.is_directory(&place)? && !call.has("-s") {
            places.extend(call.children(&place)?);
        } else {
            places.push(place);
        }
    }
    let sizes_of = |place| usage(call, place).map(|usage| [usage.bytes, usage.space].map(|bytes| size(call, bytes)));
    let sizes = places.iter().map(sizes_of).collect::<Result<Vec<_>>>()?;
    let [size_width, space_width] = widths(&sizes);
    Ok(places
        .iter()
        .zip(sizes)
        .map(|(place, [size, space])| format!("{size:size_width$}  {space:space_width$}  {place}").into())
        .collect())
}

pub(super) fn count(call: &Invocation) -> Result<Vec<Line>> {
    let line = |place: &Place| {
        let Usage { directories, files, bytes, .. } = usage(call, place)?;
        let [directories, files, bytes] = [directories, files, bytes].map(|number| size(call, number));
        Ok(format!("{directories:>12} {files:>12} {bytes:>18} {place}").into())
    };
    call.existing(call.operands)?.iter().map(line).collect()
}

#[derive(Default)]
struct Usage {
    directories: u64,
    files: u64,
    bytes: u64,
    /// What all replicas take.
    space: u64,
}

fn usage(call: &Invocation, root: &Place) -> Result<Usage> {
    let mut usage = Usage::default();
    call.walk(root, &mut |place| {
        let Details { status, replicas, .. } = call.details(place)?;
        if status.is_directory {
            usage.directories += 1;
        } else {
            usage.files += 1;
            usage.bytes += status.size;
            usage.space += status.size * u64::from(replicas);
        }
        Ok(())
    })?;
    Ok(usage)
}

/// `1536`, or `1.5 K` under `-h`.
fn size(call: &Invocation, number: u64) -> String {
    let power = number.checked_ilog(1024).unwrap_or(0);
    let unit = 1024u64.pow(power);
    match ["", "K", "M", "G", "T", "P", "E"][power as usize] {
        prefix if prefix.is_empty() || !call.has("-h") => number.to_string(),
        prefix if number.is_multiple_of(unit) => format!("{} {prefix}", number / unit),
        prefix => format!("{:.1} {prefix}", number as f64 / unit as f64),
    }
}

fn widths<const N: usize>(rows: &[[String; N]]) -> [usize; N] {
    std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0))
}

/// Reads a file of `name:password:id:...` lines. An id that is not there is printed as a number.
fn names_by_id(path: &str) -> Names {
    let entry = |line: &str| {
        let mut fields = line.split(':');
        let name = fields.next()?.to_owned();
        Some((fields.nth(1)?.parse().ok()?, name))
    };
    fs::read_to_string(path).unwrap_or_default().lines().rev().filter_map(entry).collect()
}
