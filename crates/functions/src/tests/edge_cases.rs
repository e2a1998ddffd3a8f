//! What the documented examples leave out: columns that hold NULL, odd numbers, result types and refusals. The answers
//! are Hive 4.0.1's, or follow from arithmetic.

use datafusion::logical_expr::utils::find_aggregate_exprs;
use datafusion::logical_expr::{Expr, Operator};
use datafusion::optimizer::utils::is_restrict_null_predicate;
use skep_error::{Code, Kind};

use super::harness::Table;

/// A row of values, and a row of NULLs.
fn typed() -> Table {
    let names = ["i", "b", "y", "d", "f", "x", "s", "c", "day", "list", "pair"];
    let values = [
        "7",
        "9L",
        "-3Y",
        "cast(1.25 AS decimal(7,2))",
        "float(1.1)",
        "2.5D",
        "'9'",
        "cast('ab' AS char(5))",
        "date('2020-01-31')",
        "array(named_struct('a', 1), NULL)",
        "map('k', 1)",
    ];
    Table::new(&names, &[values, ["NULL"; 11]])
}

fn check(table: &mut Table, cases: &[(&str, &str)]) {
    for (expr, expected) in cases {
        assert_eq!(table.answer(expr).as_deref(), Ok(*expected), "{expr}");
    }
}

#[test]
fn null_rows() {
    check(
        &mut typed(),
        &[
            ("d * (1 - d)", "-0.3125; NULL"),
            ("i + NULL", "NULL; NULL"),
            ("s LIKE '%'", "true; NULL"),
            ("s LIKE s", "true; NULL"),
            ("s RLIKE ''", "false; NULL"),
            ("i IN (1, 'a')", "false; NULL"),
            ("(i, nullif(y, y)) IN ((7, NULL), (8, 1))", "NULL; NULL"),
            ("struct(i, nullif(y, y)) = struct(i, nullif(y, y))", "true; true"),
            ("coalesce(s, c, 'none')", "9; none"),
            ("greatest(i, 8)", "8; NULL"),
            ("list.a", "[1,null]; NULL"),
            ("list[1].a", "NULL; NULL"),
            ("list[-1]", "NULL; NULL"),
            ("size(list)", "2; -1"),
            ("pair['k']", "1; NULL"),
            ("map_keys(pair)", r#"["k"]; []"#),
            ("array(i, 1)", "[7,1]; [null,1]"),
            ("hash(d)", "3877; 0"),
            ("hash(c)", "4066; 0"),
            ("hash(day)", "18292; 0"),
            ("hash(day + interval_day_time('0 1:0:0'))", "395115300; 0"),
            ("greatest(b, 'a', day)", "a; NULL"),
            ("likeany(s, '9', NULL)", "NULL; NULL"),
        ],
    );
}

#[test]
fn result_types() {
    let mut table = typed();
    for (expr, ty) in [
        ("d * 100", "decimal(11,2)"),
        ("1 - d", "decimal(8,2)"),
        ("d / 3", "decimal(11,6)"),
        ("d * cast(1 AS decimal(10,2))", "decimal(18,4)"),
        ("d * d * d * d * d", "decimal(38,9)"),
        ("d % i", "decimal(7,2)"),
        ("pmod(d, i)", "decimal(12,2)"),
        ("f + d", "float"),
        ("f / f", "double"),
        ("y + y", "tinyint"),
        ("NULL + i", "int"),
        ("NULL + d", "double"),
        ("abs(y)", "int"),
        ("abs(f)", "double"),
        ("round(d)", "decimal(6,0)"),
        ("round(d, 4)", "decimal(9,4)"),
        ("round(f, 1)", "float"),
        ("floor(d)", "decimal(6,0)"),
        ("shiftleft(y, 1)", "int"),
        ("greatest(i, s)", "double"),
        ("coalesce(c, 'x')", "string"),
        ("array(NULL)", "array<string>"),
    ] {
        assert_eq!(table.bind(expr).unwrap().ty.to_string(), ty, "{expr}");
    }
}

#[test]
fn a_constant_takes_the_type_of_the_column() {
    let mut table = typed();
    for expr in ["y = 1", "1 < b", "d <= 1.5", "d = 1", "i = '7'", "f = 1.1D", "c = 'ab '", "day < '2020-02-01'"] {
        let bound = table.bind(expr).unwrap().expr;
        let Expr::BinaryExpr(comparison) = &bound else { panic!("{bound}") };
        let is_bare = |side: &Expr| matches!(side, Expr::Column(_) | Expr::Literal(..));
        assert!(is_bare(&comparison.left) && is_bare(&comparison.right), "{bound}");
    }
    assert_eq!(table.bind("5 < i"), table.bind("i > 5"));
    assert!(matches!(table.bind("i = b").unwrap().expr, Expr::BinaryExpr(join) if join.op == Operator::Eq));
    check(
        &mut table,
        &[
            ("f = 1.1D", "true; NULL"),
            ("c = 'ab '", "true; NULL"),
            ("c IN ('ab ')", "true; NULL"),
            ("i = 'a'", "NULL; NULL"),
            ("y < 300", "true; NULL"),
            ("d < 1.251", "true; NULL"),
            ("day < timestamp('2020-01-31 00:00:01')", "true; NULL"),
        ],
    );
}

#[test]
fn lossy_comparisons_are_refused_unless_allowed() {
    let mut table = typed();
    let lossy = ["b = x", "b > 1.5D", "b = '9'", "s = b", "d = '1.25'", "timestamp(day) = 1"];
    for expr in lossy {
        assert_eq!(table.bind(expr).unwrap_err().code(), Some(Code::WrongArguments), "{expr}");
    }
    check(&mut table, &[("b IN ('9')", "true; NULL"), ("d BETWEEN '1' AND '2'", "true; NULL")]);
    (table.context.strict_comparisons, table.context.strict_timestamps) = (false, false);
    assert!(lossy.iter().all(|expr| table.bind(expr).is_ok()));
}

#[test]
fn wrong_arguments_are_refused() {
    let mut table = typed();
    for expr in ["if(i, 1, 2)", "x div 2", "day + b", "i IN (array(1))", "abs(1, 2)", "round(d, i)", "sum(list)", "i.a"]
    {
        assert_eq!(table.bind(expr).unwrap_err().kind(), Kind::Semantic, "{expr}");
    }
}

#[test]
fn nan_is_greatest_and_the_zeros_are_equal() {
    let rows = [["1", "double('Infinity')"], ["2", "-0.0D"], ["3", "double('NaN')"], ["4", "0.0D"]];
    check(
        &mut Table::new(&["id", "x"], &rows),
        &[
            ("x - x > 1e308", "true; false; true; false"),
            ("x - x = double('NaN')", "true; false; true; false"),
            ("x = 0", "false; true; false; true"),
            ("x IN (0, 1, 2, 3, 4)", "false; true; false; true"),
            ("array(x) = array(0.0D)", "false; true; false; true"),
            ("max(x)", "NaN"),
            ("min(x + 1)", "1.0"),
            ("count(DISTINCT x)", "3"),
            ("sum(x) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND CURRENT ROW)", "Infinity; 0.0; NaN; 0.0"),
        ],
    );
}

#[test]
fn wide_decimals_overflow_to_null() {
    let rows = [
        ["1", "3BD"],
        ["2", "99999999999999999999999999999999999999BD"],
        ["3", "4BD"],
        ["4", "-9223372036854775809BD"],
    ];
    check(
        &mut Table::new(&["id", "d"], &rows),
        &[
            ("d * 2", "6; NULL; 8; -18446744073709551618"),
            ("d + 1", "4; NULL; 5; -9223372036854775808"),
            ("sum(if(id > 0, 99999999999999999999999999999999999999BD, d))", "NULL"),
            (
                "sum(d) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)",
                "3; NULL; NULL; -9223372036854775805",
            ),
        ],
    );
}

#[test]
fn aggregates_of_one_value_or_none() {
    check(
        &mut typed(),
        &[
            ("var_samp(i)", "NULL"),
            ("var_pop(i)", "0.0"),
            ("covar_samp(i, b)", "NULL"),
            ("corr(i, b)", "NULL"),
            ("avg(d)", "1.250000"),
            ("avg(s)", "9.0"),
            ("sum(f)", "1.100000023841858"),
            ("sum(nullif(d, d))", "NULL"),
            ("avg(nullif(d, d))", "NULL"),
            ("sum(c)", "0.0"),
            ("avg(c)", "NULL"),
            ("avg(timestamp(day))", "1.5804288E9"),
            ("count(NULL)", "0"),
            ("max(NULL)", "NULL"),
            ("collect_set(nullif(i, i))", "[]"),
            ("collect_list(pair)", r#"[{"k":1}]"#),
        ],
    );
}

#[test]
fn every_aggregate_slides() {
    let mut table = Table::sample();
    for (call, expected) in [
        ("count(n)", "2; 1; 0; 0"),
        ("count(DISTINCT n, s)", "2; 1; 0; 0"),
        ("sum(n)", "7; 5; NULL; NULL"),
        ("avg(d)", "1.875000; 1.250000; NULL; NULL"),
        ("avg(DISTINCT x)", "5.5; 8.0; NULL; NULL"),
        ("max(s)", "b; b; NULL; NULL"),
        ("min(d)", "1.25; 1.25; NULL; NULL"),
        ("stddev_pop(x)", "2.5; 0.0; NULL; NULL"),
        ("covar_samp(n, x)", "7.5; NULL; NULL; NULL"),
        ("collect_set(n)", "[2,5]; [5]; []; []"),
    ] {
        check(
            &mut table,
            &[(&format!("{call} OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING)"), expected)],
        );
    }
}

#[test]
fn maps_are_equal_in_any_order() {
    let rows = [["1", "map(3, 4, 1, 2)"], ["2", "map(3, 4, 1, 2)"], ["3", "map(3, 4, 1, 2)"], ["4", "map(1, 2, 3, 4)"]];
    check(
        &mut Table::new(&["id", "m"], &rows),
        &[
            ("m = map(1, 2, 3, 4)", "true; true; true; true"),
            ("count(DISTINCT m)", "1"),
            ("size(collect_set(m))", "1"),
            ("collect_set(if(id < 4, m, NULL))", "[{3:4,1:2}]"),
        ],
    );
}

#[test]
fn the_optimizer_may_probe_with_untyped_columns() {
    let mut table = typed();
    for (predicate, rejects_null) in [("s LIKE 'a%'", true), ("d * d > 1", true), ("size(list) < 0", false)] {
        let predicate = table.bind(predicate).unwrap().expr;
        assert_eq!(is_restrict_null_predicate(predicate.clone(), predicate.column_refs()).unwrap(), rejects_null);
    }
}

#[test]
fn avg_shares_its_sum_and_count() {
    let mut table = Table::sample();
    let calls = ["avg(d)", "sum(d)", "count(d)"].map(|call| table.bind(call).unwrap().expr);
    assert_eq!(find_aggregate_exprs(&calls).len(), 2);
}

#[test]
fn failures_wait_for_a_row() {
    let mut table = Table::sample();
    check(&mut table, &[("if(id > 0, true, 'a' RLIKE '(')", "true; true; true; true")]);
    for expr in ["assert_true(id < 4)", "s RLIKE '('", "single_value(id)", "create_union(id, 1, 2)"] {
        assert_eq!(table.answer(expr).unwrap_err().kind(), Kind::Execution, "{expr}");
    }
    check(&mut Table::new(&["id"], &[["7"]]), &[("single_value(id)", "7"), ("single_value(array(id))", "[7]")]);
}
