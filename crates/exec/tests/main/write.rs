use std::fs;

use itertools::Itertools;
use skep_error::Result;
use skep_exec::codec::{decode_plan, encode_plan};
use skep_exec::{WriteSpec, WrittenFile};

use crate::fixture::{Fixture, MANY, columns, format};

/// Writes text files, by way of the codec.
async fn write(f: &Fixture, query: &str, declared: &str, partitioned_by: &str) -> Result<Vec<WrittenFile>> {
    let spec = WriteSpec {
        events: None,
        store: None,
        profiles: false,
        joins_below: 1 << 20,
        staging: tempfile::tempdir_in(&f.directory).unwrap().keep(),
        target: "default.target".into(),
        format: format("textfile", declared),
        partition_types: columns(partitioned_by).into_iter().map(|column| column.ty).collect(),
        numbered: false,
        max_files: usize::MAX,
        max_partitions: 100,
        default_partition: "__HIVE_DEFAULT_PARTITION__".into(),
    };
    let plan = f.engine.plan_write(&f.logical(query).await, spec).await?;
    f.engine.run_write(decode_plan(&encode_plan(&plan)?)?, &f.control).await
}

fn contents(files: &[WrittenFile]) -> Vec<String> {
    files.iter().map(|file| fs::read_to_string(&file.path).unwrap()).collect()
}

#[tokio::test]
async fn small_inputs_give_one_file_and_no_rows_give_none() {
    let f = Fixture::new();
    f.simple("t", "n bigint", "3\n4\n");
    let files = write(&f, "select * from (values (1), (2)) union all select n from t", "n bigint", "").await.unwrap();
    assert_eq!(contents(&files), ["1\n2\n3\n4\n"]);
    assert_eq!((files[0].rows, files[0].bytes), (4, 8));
    assert_eq!(write(&f, "select n from t where n > 9", "n bigint", "").await.unwrap(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn sorted_and_aggregated_rows_go_to_one_file() {
    let f = Fixture::new();
    f.numbers("t", MANY, 100);
    let files = write(&f, "select n + 1 from (select n from t order by n desc limit 15000)", "n bigint", "").await;
    assert_eq!(contents(&files.unwrap()), [(5001..=MANY).rev().map(|n| format!("{n}\n")).join("")]);
    let files = write(&f, "select count(*) from t group by n % 4", "n bigint", "").await;
    assert_eq!(contents(&files.unwrap()), ["5000\n".repeat(4)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_files_of_a_large_copy_are_listed_in_order() {
    let f = Fixture::new();
    f.numbers("t", 900, 20_000);
    let files = write(&f, "select n from t", "n bigint", "").await.unwrap();
    assert_eq!(files.len(), 2);
    assert_eq!(contents(&files).concat(), (0..900).map(|n| format!("{n}\n")).join(""));
}

#[tokio::test]
async fn dynamic_partitions_are_named_as_in_hive() {
    let f = Fixture::new();
    f.simple("t", "a int, s string, d date", "1,x/y,2020-01-02\n2,,\\N\n3,\\N,\\N\n4,x/y,2020-01-02\n");
    let files = write(&f, "select * from t", "a int", "s string, d date").await.unwrap();
    let partitions = files.iter().map(|file| file.partition.join(" ")).collect_vec();
    assert_eq!(partitions, ["__HIVE_DEFAULT_PARTITION__ __HIVE_DEFAULT_PARTITION__", "x/y 2020-01-02"]);
    assert_eq!(contents(&files), ["2\n3\n", "1\n4\n"]);
}

#[tokio::test]
async fn many_partitions_get_one_file_each_up_to_the_limit() {
    let f = Fixture::new();
    f.numbers("t", 10_000, 10);
    let files = write(&f, "select n, n % 100 from t", "n bigint", "p bigint").await.unwrap();
    assert_eq!(files.len(), 100);
    for (file, text) in files.iter().zip(contents(&files)) {
        let first: usize = file.partition[0].parse().unwrap();
        assert_eq!(text, (first..10_000).step_by(100).map(|n| format!("{n}\n")).join(""));
    }
    let error = write(&f, "select n, n % 101 from t", "n bigint", "p bigint").await.unwrap_err();
    assert_eq!(error.hint(), Some("raise hive.exec.max.dynamic.partitions"));
}

#[tokio::test]
async fn partitions_too_large_to_hold_in_memory_keep_their_rows_in_order() {
    let f = Fixture::with(&[("skep.memory.limit", "16MB")]);
    let long = "x".repeat(900_000);
    f.simple("wide", "words array<string>", &long);
    f.numbers("t", 100, 10);
    // The first sixteen partitions are written as their rows come, and the others wait.
    let query = "select n, words, case when n < 16 then n else 16 + n % 2 end from t, wide";
    let files = write(&f, query, "n bigint, words array<string>", "p bigint").await.unwrap();
    assert_eq!(files.len(), 18);
    for first in [16, 17] {
        let file = files.iter().find(|file| file.partition == [first.to_string()]).unwrap();
        let expected = (first..100).step_by(2).map(|n| format!("{n},{long}\n")).join("");
        assert!(fs::read_to_string(&file.path).unwrap() == expected, "{file:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn writers_share_the_file_of_a_small_partition() {
    let f = Fixture::new();
    f.numbers("t", 900, 20_000);
    let files = write(&f, "select n, n % 50 from t", "n bigint", "p bigint").await.unwrap();
    assert_eq!(files.len(), 50);
    for (file, text) in files.iter().zip(contents(&files)) {
        let first: usize = file.partition[0].parse().unwrap();
        assert_eq!(text, (first..900).step_by(50).map(|n| format!("{n}\n")).join(""));
    }
}
