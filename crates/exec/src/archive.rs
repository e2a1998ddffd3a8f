//! Unpacks what `ADD ARCHIVE` names. As on Hadoop, the contents go in a directory that has the archive's name.

use std::path::{self, Path};
use std::process::{Command, Stdio};
use std::{fs, io};

use skep_error::{Error, Result};

/// It runs `unzip` or `tar`, which keep modes and links, and refuse a name that leads out of the directory.
pub(crate) fn unpack(archive: &Path, directory: &Path) -> Result<()> {
    let is_zip =
        directory.extension().is_some_and(|end| end.eq_ignore_ascii_case("zip") || end.eq_ignore_ascii_case("jar"));
    let (program, flags) = if is_zip { ("unzip", "-qo") } else { ("tar", "-xf") };
    let run = || {
        fs::create_dir(directory)?;
        let mut command = Command::new(program);
        command.arg(flags).arg(path::absolute(archive)?).current_dir(directory).stdin(Stdio::null());
        match command.output()? {
            output if output.status.success() => Ok(()),
            output => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim())),
        }
    };
    let name = directory.file_name().unwrap_or_default().display();
    run().map_err(|cause| Error::io("unpack", format_args!("{name} with {program}"), cause))
}
