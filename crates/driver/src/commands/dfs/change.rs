//! The `dfs` commands that change files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Component, PathBuf};

use skep_error::{Error, Result};
use skep_warehouse::location;

use super::{Invocation, Line, Operand, Place};

pub(super) fn mkdir(call: &Invocation) -> Result<Vec<Line>> {
    for operand in call.operands {
        call.create_directory(&Place::of(operand)?, call.has("-p"))?;
    }
    Ok(Vec::new())
}

pub(super) fn touchz(call: &Invocation) -> Result<Vec<Line>> {
    for operand in call.operands {
        let place = Place::of(operand)?;
        match call.status(&place)? {
            Some(status) if status.is_directory => return Err(call.complaint(place, "Is a directory")),
            Some(status) if status.size > 0 => return Err(call.complaint(place, "Not a zero-length file")),
            _ if place.is_remote() => call.check_parent(&place).and_then(|()| call.storage.write(&place.path, b""))?,
            _ => _ = call.check(&place, File::create(&place.path))?,
        }
    }
    Ok(Vec::new())
}

pub(super) fn rmdir(call: &Invocation) -> Result<Vec<Line>> {
    for place in call.existing(call.operands)? {
        if !place.is_remote() {
            call.check(&place, fs::remove_dir(&place.path))?;
            continue;
        }
        call.storage.remove_if_empty(&place.path)?;
        if let Some(status) = call.status(&place)? {
            return Err(
                call.complaint(place, if status.is_directory { "Directory not empty" } else { "Not a directory" })
            );
        }
    }
    Ok(Vec::new())
}

pub(super) fn remove(call: &Invocation) -> Result<Vec<Line>> {
    let places = if call.has("-f") {
        call.operands.iter().map(|pattern| Place::expand(pattern, &call.storage)).collect::<Result<Vec<_>>>()?.concat()
    } else {
        call.existing(call.operands)?
    };
    let mut lines = Vec::new();
    for place in places {
        if call.is_directory(&place)? && !place.path.is_symlink() && !call.is_recursive() {
            return Err(call.complaint(place, "Is a directory"));
        }
        // An empty variable turns `${dir}/` into the root. As rm(1) does, refuse that, `.` and `..`.
        let last = place.path.components().skip(if place.is_remote() { 2 } else { 0 }).last();
        let is_dots =
            |operand: &Operand| matches!(operand.text.trim_end_matches('/').rsplit('/').next(), Some("." | ".."));
        if !matches!(last, Some(Component::Normal(_))) || (place.is_remote() && call.operands.iter().any(is_dots)) {
            return Err(call.complaint(place, "Refusing to remove '/', '.' or '..'"));
        }
        // Hadoop tells of a move to the trash only in its log.
        if let Some(hdfs) = call.storage.hdfs(&place.path)?.filter(|_| !call.has("-skipTrash"))
            && hdfs.move_to_trash(&place.path)?
        {
            continue;
        }
        call.remove(&place)?;
        lines.push(format!("Deleted {place}").into());
    }
    Ok(lines)
}

pub(super) fn getmerge(call: &Invocation) -> Result<Vec<Line>> {
    let Some((target, sources)) = call.operands.split_last() else { return Ok(Vec::new()) };
    let (target, mut files) = (Place::of(target)?, Vec::new());
    for source in call.existing(sources)? {
        files.extend(if call.is_directory(&source)? { call.children(&source)? } else { vec![source] });
    }
    for file in &files {
        if real_path(call, file)? == real_path(call, &target)? {
            return Err(call.complaint(file, "Is the destination"));
        }
    }
    let mut merged = call.check(&target, File::create(&target.path))?;
    for file in files {
        if !call.is_directory(&file)? {
            call.check(&file, io::copy(&mut call.storage.file(&file.path)?.open()?, &mut merged))?;
            call.check(&target, merged.write_all(if call.has("-nl") { b"\n" } else { b"" }))?;
        }
    }
    Ok(Vec::new())
}

pub(super) fn copy(call: &Invocation) -> Result<Vec<Line>> {
    for (source, target) in transfers(call)? {
        copy_tree(call, &source, &target)?;
    }
    Ok(Vec::new())
}

pub(super) fn rename(call: &Invocation) -> Result<Vec<Line>> {
    for (source, target) in transfers(call)? {
        if call.exists(&target)? {
            return Err(call.complaint(target, "File exists"));
        }
        if location::is_on_hdfs(&source.path) && location::on_one_file_system(&source.path, &target.path) {
            call.check_parent(&target)?;
            call.storage.rename(&source.path, &target.path)?;
            continue;
        }
        let are_local = !source.is_remote() && !target.is_remote();
        match if are_local { fs::rename(&source.path, &target.path) } else { Err(ErrorKind::CrossesDevices.into()) } {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
                copy_tree(call, &source, &target)?;
                call.remove(&source)?;
            }
            outcome => call.check(&target, outcome)?,
        }
    }
    Ok(Vec::new())
}

/// Pairs each source with its new path. The last operand is the destination, and a directory there is copied into.
fn transfers(call: &Invocation) -> Result<Vec<(Place, Place)>> {
    let Some((destination, sources)) = call.operands.split_last() else { return Ok(Vec::new()) };
    let must_be_directory = destination.text.ends_with('/');
    let (sources, destination) = (call.existing(sources)?, Place::of(destination)?);
    let into_directory = call.is_directory(&destination)?;
    // Nothing tells an absent prefix from an empty one.
    let into_directory = into_directory
        || (must_be_directory && call.storage.is_flat(&destination.path)? && !call.exists(&destination)?);
    if !into_directory && (sources.len() > 1 || must_be_directory) {
        let problem = if call.exists(&destination)? { "Is not a directory" } else { "No such file or directory" };
        return Err(call.complaint(destination, problem));
    }
    let pair = |source: Place| {
        let name = source.path.file_name().filter(|_| into_directory);
        let target = name.map_or_else(|| destination.clone(), |name| destination.child(name));
        if real_path(call, &target)?.starts_with(real_path(call, &source)?) {
            return Err(call.complaint(&source, &format!("Is, or holds, the destination `{target}'")));
        }
        Ok((source, target))
    };
    sources.into_iter().map(pair).collect()
}

fn real_path(call: &Invocation, place: &Place) -> Result<PathBuf> {
    match place.is_remote() {
        true => Ok(location::canonical(&place.path)),
        false => call.storage.resolve(&call.check(place, path::absolute(&place.path))?),
    }
}

fn copy_tree(call: &Invocation, source: &Place, target: &Place) -> Result<()> {
    let (is_directory, taken) = (call.is_directory(source)?, call.status(target)?);
    let merges = is_directory && taken.is_some_and(|taken| taken.is_directory);
    if taken.is_some() && !merges && !call.has("-f") {
        return Err(call.complaint(target, "File exists"));
    }
    if (call.is_cancelled)() {
        return Err(Error::cancelled());
    }
    if !is_directory {
        return call.copy_file(source, target);
    }
    if !merges {
        call.create_directory(target, false)?;
    }
    for child in call.children(source)? {
        if child.path.is_symlink() && child.path.is_dir() {
            return Err(call.complaint(child, "Is a link to a directory"));
        }
        copy_tree(call, &child, &target.child(child.path.file_name().unwrap_or_default()))?;
    }
    Ok(())
}
