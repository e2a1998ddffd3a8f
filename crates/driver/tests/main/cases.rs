//! Runs each script in `tests/cases`, and compares what it prints with what real Hive printed.
//!
//! `scripts/record-from-hive` writes the `.out` files. Scripts are found at run time, so adding one compiles nothing.

use std::fs;
use std::path::Path;

use skep_error::{Error, Kind};
use skep_syntax::ast::Statement;

use crate::support::TestSession;

#[test]
fn scripts_give_hives_answers() {
    let pattern = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/*.hql");
    let scripts: Vec<_> = glob::glob(pattern).unwrap().map(Result::unwrap).collect();
    assert!(!scripts.is_empty());
    let differences: Vec<String> = scripts.iter().flat_map(|script| differences(script, TestSession::new())).collect();
    assert!(
        differences.is_empty(),
        "{} statements differ from Hive:\n\n{}",
        differences.len(),
        differences.join("\n\n")
    );
}

pub fn differences(script: &Path, session: TestSession) -> Vec<String> {
    differences_from(&script.with_extension("out"), script, session)
}

pub fn differences_from(answers: &Path, script: &Path, mut session: TestSession) -> Vec<String> {
    let home = session.home_location();
    // Hive ran them on the local file system, and a remote home has a scheme of its own.
    let read = |path: &Path| match fs::read_to_string(path).unwrap() {
        text if home.starts_with('/') => text,
        text => text.replace("file://${", "${").replace("file:${", "${"),
    };
    let recorded = read(answers);
    let mut recorded = recorded.lines().peekable();
    let mut differences = Vec::new();
    for statement in skep_syntax::split_script(&read(script)) {
        let heading = format!(">>> {}", statement.split_whitespace().collect::<Vec<_>>().join(" "));
        let mut expected = Vec::new();
        if recorded.next_if_eq(&heading).is_some() {
            expected.extend(std::iter::from_fn(|| recorded.next_if(|line| !line.starts_with(">>> "))));
        }
        let mut got = match session.try_run(&statement) {
            Ok(rows) => rows.iter().map(|row| row.replace(&home, "${home}")).collect(),
            Err(error) if is_same_refusal(&error, &expected) => continue,
            Err(error) => vec![error.render(&statement)],
        };
        if matches!(skep_syntax::parse_statement(&statement), Ok(Statement::Query(query)) if query.order_by.is_empty())
        {
            got.sort();
            expected.sort();
        }
        if got != expected {
            differences.push(format!("{}\n{heading}\nHive: {expected:?}\nskep: {got:?}", answers.display()));
        }
    }
    assert_eq!(recorded.next(), None, "{} has changed since it was recorded", script.display());
    differences
}

fn is_same_refusal(error: &Error, expected: &[&str]) -> bool {
    let coded = error.code().map(|code| format!("FAILED {}", code.number()));
    !matches!(error.kind(), Kind::Unsupported | Kind::Internal)
        && matches!(expected, [line] if *line == "FAILED" || Some(*line) == coded.as_deref())
}

/// Runs the scripts that `names` lists, each in a new session.
pub fn assert_same_answers(names: &str, session: fn() -> TestSession) {
    let script = |name| format!("{}/tests/cases/{name}.hql", env!("CARGO_MANIFEST_DIR"));
    let found: Vec<_> = names.split(' ').flat_map(|name| differences(script(name).as_ref(), session())).collect();
    assert!(found.is_empty(), "{}", found.join("\n\n"));
}
