//! Homes that earlier versions wrote, which `scripts/store-home` packed. Each must answer as one made now does.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::Home;

/// A home holds absolute paths. Another of the same length can take their place, even within SQLite's pages.
fn relocate(directory: &Path, from: &[u8], to: &[u8]) {
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            relocate(&path, from, to);
            continue;
        }
        let mut bytes = fs::read(&path).unwrap();
        let places = Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at..].starts_with(from)));
        places.iter().for_each(|at| bytes[*at..][..from.len()].copy_from_slice(to));
        if !places.is_empty() {
            fs::write(&path, bytes).unwrap();
        }
    }
}

#[test]
fn each_opens_whole() {
    let stored = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/homes")).unwrap();
    let stored = stored.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "tgz");
    let stored = Vec::from_iter(stored);
    assert!(!stored.is_empty());
    for archive in stored {
        let (old, new) = (Home::of_fixed_length(), Home::new());
        assert!(Command::new("tar").arg("-xzf").arg(&archive).current_dir(old.path("")).status().unwrap().success());
        let read = |name| fs::read_to_string(old.path(name)).unwrap();
        let here = old.path("").display().to_string();
        relocate(&old.path(""), read("origin").as_bytes(), here.trim_end_matches('/').as_bytes());

        new.query(&read("make.hql"));
        assert_eq!(old.query(&read("use.hql")), new.query(&read("use.hql")), "{}", archive.display());
        assert_eq!(old.run(&["fsck"]).stdout, "");
    }
}
