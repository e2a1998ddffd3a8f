//! Bad input: where the error points and what it advises, and that nothing panics.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use skep_error::Kind;
use skep_syntax::{hive_tree, is_complete, parse_statement, split_script};

use crate::statements;

#[test]
fn reads_like_hive() {
    let text = "select a,\nfrom t";
    assert_eq!(
        parse_statement(text).unwrap_err().render(text),
        "FAILED: ParseException line 2:0 cannot recognize input near 'from' 't' '<EOF>'\n  \
         from t\n  ^^^^ expected an expression"
    );
}

#[test]
fn points_at_the_cause_with_a_hint() {
    for (text, marked, hint) in [
        ("selct 1", "selct", "did you mean SELECT?"),
        ("select * frm t", "frm", "did you mean FROM?"),
        ("select * from t wher a = 1", "a", "did you mean WHERE?"),
        ("select (1 + 2", "", "expected ',' or ')'"),
        ("select a from t group a", "a", "expected BY"),
        ("select a from t limit -1", "-", "expected a whole number"),
        ("select 'abc", "'", "this string is never closed"),
        ("select ${day}", "${day}", "this variable is not set"),
        ("create table t (a strng)", "strng", "did you mean STRING?"),
        ("create table t (order int)", "order", "expected a name (ORDER is one only in backticks)"),
        ("from t select a cluster by a order by a", "order", "expected the end of the statement"),
    ] {
        let error = parse_statement(text).unwrap_err();
        let span = error.span().unwrap();
        assert_eq!((error.kind(), &text[span.start..span.end], error.hint()), (Kind::Parse, marked, Some(hint)));
    }
}

#[test]
fn tells_unsupported_statements_from_invalid_ones() {
    for (text, feature) in [
        ("start transaction", "START TRANSACTION"),
        ("explain prepare p from select 1", "PREPARE"),
        ("create resource plan p", "CREATE RESOURCE PLAN"),
        ("alter table t partition (a = 1) compact 'rebalance' clustered into 2 buckets", "CLUSTERED INTO"),
        ("create table t (a int) stored by iceberg", "ICEBERG"),
    ] {
        let error = parse_statement(text).unwrap_err();
        assert_eq!((error.kind(), error.message()), (Kind::Unsupported, &*format!("{feature} is not supported")));
    }
}

fn survives(text: &str) {
    split_script(text);
    is_complete(text);
    match parse_statement(text) {
        Ok(statement) => drop((statement.table_names(), statement.to_string(), hive_tree(&statement, |_| false))),
        Err(error) => assert!(error.span().is_some_and(|span| text.get(span.start..span.end).is_some())),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics(text in r#"(select |set |!)?[-'"`\\/*+;.,()_$0-9a-fuxé😀 \r\n]{0,24}"#) {
        survives(&text);
    }

    #[test]
    fn no_splice_of_two_statements_panics(
        head in select(statements()),
        tail in select(statements()),
        cuts in any::<(Index, Index)>(),
    ) {
        survives(&format!("{}{}", &head[..cuts.0.index(head.len() + 1)], &tail[cuts.1.index(tail.len() + 1)..]));
    }
}
