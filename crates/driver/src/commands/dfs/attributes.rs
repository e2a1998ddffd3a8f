//! The `dfs` commands that change modes, owners and replication. As in Hadoop, they pass over objects, which have none.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use skep_error::{Error, Result};

use super::{Invocation, Line, Place, mode};

pub(super) fn chmod(call: &Invocation) -> Result<Vec<Line>> {
    for_each(call, call.is_recursive(), |change, place| {
        let details = call.details(place)?;
        let mode = mode::apply(change, details.mode, details.status.is_directory)
            .ok_or_else(|| Error::execution(format!("chmod: mode '{change}' does not match the expected pattern")))?;
        match call.storage.hdfs(&place.path)? {
            Some(hdfs) => hdfs.set_mode(&place.path, mode)?,
            None => call.check(place, fs::set_permissions(&place.path, Permissions::from_mode(mode)))?,
        }
        Ok(None)
    })
}

pub(super) fn chown(call: &Invocation) -> Result<Vec<Line>> {
    for_each(call, call.is_recursive(), |names, place| {
        let Some(hdfs) = call.storage.hdfs(&place.path)? else {
            return Err(Error::unsupported(format_args!("dfs {} of a local file", call.name)));
        };
        let (owner, group) =
            if call.name == "-chgrp" { ("", names) } else { names.split_once(':').unwrap_or((names, "")) };
        let [owner, group] = [owner, group].map(|name| Some(name).filter(|name| !name.is_empty()));
        hdfs.set_owner(&place.path, owner, group).map(|()| None)
    })
}

pub(super) fn setrep(call: &Invocation) -> Result<Vec<Line>> {
    for_each(call, true, |number, place| {
        let replicas = number.parse::<u16>().ok().filter(|replicas| *replicas > 0);
        let replicas =
            replicas.ok_or_else(|| Error::execution("setrep: Illegal replication, a positive integer expected"))?;
        if call.is_directory(place)? {
            return Ok(None);
        }
        call.storage.hdfs(&place.path)?.map(|hdfs| hdfs.set_replicas(&place.path, replicas.into())).transpose()?;
        Ok(Some(format!("Replication {replicas} set: {place}")))
    })
}

/// Applies the first operand to what the others match.
fn for_each(
    call: &Invocation,
    is_recursive: bool,
    apply: impl Fn(&str, &Place) -> Result<Option<String>>,
) -> Result<Vec<Line>> {
    let Some((change, patterns)) = call.operands.split_first() else { return Ok(Vec::new()) };
    let mut lines = Vec::new();
    let mut visit = |place: &Place| apply(&change.text, place).map(|line| lines.extend(line.map(Line::from)));
    for root in call.existing(patterns)? {
        match is_recursive {
            _ if call.storage.is_flat(&root.path)? => {}
            // A link beneath may lead out of the tree.
            true => call.walk(&root, &mut |place| if place.path.is_symlink() { Ok(()) } else { visit(place) })?,
            false => visit(&root)?,
        }
    }
    Ok(lines)
}
