//! Runs the HiveQL in `docs/`. What a page's examples take for granted is made by `tests/manual/PAGE.hql`.

use std::fs;
use std::path::Path;

use crate::support::Home;

/// Their examples need a server or a jar, so they are only parsed.
const NEED_A_SERVICE: [&str; 3] = ["hbase", "java", "s3"];
/// It is generated from examples that the `functions` crate runs.
const GENERATED: &str = "functions";

fn examples(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    text.split("```sql\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
}

#[test]
fn the_examples_run() {
    let (root, mut pages_run) = (Path::new(env!("CARGO_MANIFEST_DIR")), 0);
    let pages = fs::read_dir(root.join("../../docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let (name, script, home) = (page.file_stem().unwrap().to_str().unwrap(), examples(&page), Home::new());
        if script.is_empty() || name == GENERATED {
            continue;
        }
        println!("{name}");
        if NEED_A_SERVICE.contains(&name) {
            let statements = script.split(';').map(str::trim);
            let is_hiveql = |text: &&str| !text.is_empty() && !text.contains("SET ") && !text.starts_with("ADD ");
            statements.filter(is_hiveql).for_each(|text| _ = skep_syntax::parse_statement(text).unwrap());
            continue;
        }
        let given = fs::read_to_string(root.join(format!("tests/manual/{name}.hql"))).unwrap_or_default();
        let printed = home.query(&(given + &script).replace("'/", &format!("'{}", home.path("").display())));
        for (_, promised) in script.lines().filter_map(|line| line.strip_prefix("EXPLAIN")?.split_once("-- ")) {
            assert!(printed.contains(promised), "{promised} is not in {printed}");
        }
        pages_run += 1;
    }
    assert!(pages_run > fs::read_dir(root.join("tests/manual")).unwrap().count());
}
