//! What a new user runs first.

use std::fs;

use crate::support::{Home, Run};

#[test]
fn an_insert_leaves_hives_file() {
    let home = Home::new();
    home.query("create table test (id int, value int); insert into test values (1,1),(2,2),(3,3)");
    assert_eq!(fs::read(home.path("warehouse/test/000000_0")).unwrap(), b"1\x011\n2\x012\n3\x013\n");
    assert_eq!(home.query("select * from test"), "1\t1\n2\t2\n3\t3\n");
}

#[test]
fn the_tour_runs_and_runs_again() {
    let home = Home::new();
    for _ in 0..2 {
        let mut command = home.command();
        command.args(["-S", "-f", concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/tour.hql")]);
        let printed = Run::from(command.output().unwrap()).success();
        let yields = "\
            2024\tmeadow\t26.75\t1\tNULL\n\
            2024\torchard\t26.75\t1\tNULL\n";
        let expected = [
            "6,moor,heather|gorse\n",
            "1\torchard\t[\"apple\",\"dandelion\"]\tapple\n",
            "season=2024\nseason=2025\n",
            yields,
        ];
        for part in expected.into_iter().chain(["2025\torchard\t23.25\t2\t-3.50\n", "\n6\tmoor\n", "STAGE PLANS:"]) {
            assert!(printed.contains(part), "{part} is not in {printed}");
        }
    }
}
