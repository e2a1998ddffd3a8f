//! Statements as programs generate them: long lists run, and nesting past the limits is refused.

use itertools::Itertools;
use skep_syntax::{MAX_DEPTH, MAX_HEIGHT};

use crate::support::TestSession;

fn session() -> TestSession {
    let mut session = TestSession::new();
    // A plan this deep is more than the wire format takes.
    session.run("create table t (k int); insert into t values (1), (2), (3); set skep.serialize.plans=false");
    session
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn long_lists_run() {
    let mut session = session();
    assert_eq!(session.run(&format!("select count(*) from t where k in ({})", (2..10_000).join(", "))), ["2"]);
    let terms = (3..2_000).map(|k| format!("k = {k}")).join(" or ");
    assert_eq!(session.run(&format!("select k from t where {terms}")), ["3"]);
    let branches = (0..300).map(|n| format!("select {n} n from t")).join(" union all ");
    assert_eq!(session.run(&format!("select count(*), max(n) from ({branches}) u")), ["900\t299"]);
}

#[test]
fn nesting_within_the_limits_runs() {
    let mut session = session();
    assert_eq!(session.run(&format!("select max({}) from t", nested("abs(", "k", ")", MAX_DEPTH - 8))), ["3"]);
    assert_eq!(session.run(&format!("select max(k{}) from t", " + 1".repeat(MAX_HEIGHT - 24))), ["1003"]);
    assert_eq!(session.run(&nested("select * from (", "select max(k) from t", ") s", MAX_DEPTH / 4)), ["3"]);
}

#[test]
fn filters_are_not_multiplied_out_through_subqueries() {
    let doubled = nested("select k + k k from (", "select cast(k as bigint) k from t", ") s where k > 1", 40);
    assert_eq!(session().run(&format!("select sum(k) from ({doubled}) s")), [(5_i64 << 40).to_string()]);
}

#[test]
fn filters_do_not_lengthen_at_every_subquery() {
    let mut session = session();
    let query = nested("select k + 1 k from (", "select k from t", ") s where k > 1", 60);
    assert_eq!(session.run(&format!("select sum(k) from ({query}) s")), ["125"]);
    let plan = session.run(&format!("explain {query}")).join("\n");
    let longest = plan.split(" > ").map(|comparison| comparison.matches("+ 1").count()).max().unwrap();
    assert!(longest < 50, "{plan}");
}

#[test]
fn a_long_case_takes_the_first_branch_that_holds() {
    let mut session = session();
    session.run("insert into t values (null)");
    let branches = (2..2_000).map(|n| format!("when k = {} then 'v{n}'", n / 2 + 1)).join(" ");
    let query = |first: &str| format!("select case {first} {branches} else 'none' end from t order by k nulls last");
    assert_eq!(session.run(&query("")), ["none", "v2", "v4", "none"]);
    assert_eq!(session.run(&query("when k = null then 'null'")), ["none", "v2", "v4", "none"]);
    assert_eq!(session.run(&query("when k + 1 = 4 then 'other'")), ["none", "v2", "other", "none"]);
}

#[test]
fn a_type_too_deep_to_send_is_refused() {
    let mut session = TestSession::new();
    session.run(&format!("create table d (c {}) stored as orc", nested("array<", "int", ">", 40)));
    let report = session.error(&format!("insert into d select {}", nested("array(", "1", ")", 40)));
    assert!(report.contains("a type that is nested this deeply"), "{report}");
}

#[test]
fn nesting_past_the_limits_is_refused() {
    let mut session = session();
    for statement in [
        format!("select {}", nested("(", "1", ")", 100_000)),
        format!("select 1{}", " + 1".repeat(100_000)),
        nested("select * from (", "select 1", ") s", 10_000),
        format!("create table u (c {})", nested("array<", "int", ">", 10_000)),
    ] {
        assert!(session.error(&statement).starts_with("FAILED: ParseException line 1:"));
    }
}

#[test]
fn ctes_that_multiply_out_past_the_limit_are_refused() {
    let doubling = (1..40).map(|n| format!("c{n} as (select a.k from c{0} a, c{0} b)", n - 1)).join(", ");
    let report = session().error(&format!("with c0 as (select k from t), {doubling} select * from c39"));
    assert!(report.contains("passes the limit of 10000 queries"), "{report}");
}
