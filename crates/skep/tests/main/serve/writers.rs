//! 32 writers in 4 servers over one home, which append, overwrite, alter and drop at once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::task::JoinSet;

use super::client::{Client, Server};

const WRITERS: usize = 32;
const STEPS: usize = 12;

const SETUP: &str = "create table log (stamp int) partitioned by (p int);
    create transactional table ledger (stamp int) stored as orc;
    create table slots (stamp int) partitioned by (writer int) stored as parquet;
    create table pair (stamp int); insert into pair values (0), (0);
    create table notes (stamp int)";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Append,
    AppendInTransaction,
    OverwriteOwn,
    OverwriteShared,
    SetProperty,
    AddColumn,
    /// All writers create, fill, rename and drop the same two tables.
    Churn,
}

impl Step {
    const ALL: [Self; 7] = [
        Self::Append,
        Self::AppendInTransaction,
        Self::OverwriteOwn,
        Self::OverwriteShared,
        Self::SetProperty,
        Self::AddColumn,
        Self::Churn,
    ];

    fn may_fail_with(self, error: &str) -> bool {
        match self {
            Self::SetProperty | Self::AddColumn => error.contains("was changed while the statement ran"),
            Self::Churn => !error.contains("bug in skep"),
            _ => false,
        }
    }

    fn statement(self, writer: usize, stamp: usize) -> String {
        match self {
            Self::Append => format!("insert into log partition (p) values ({stamp}, {})", stamp % 3),
            Self::AppendInTransaction => format!("insert into ledger values ({stamp})"),
            Self::OverwriteOwn => {
                format!("insert overwrite table slots partition (writer = {writer}) values ({stamp})")
            }
            Self::OverwriteShared => format!("insert overwrite table pair values ({stamp}), ({stamp})"),
            Self::SetProperty => format!("alter table notes set tblproperties ('note_{stamp}' = '')"),
            Self::AddColumn => format!("alter table notes add columns (column_{stamp} int)"),
            Self::Churn => match stamp % 5 {
                0 => "drop table if exists renamed".into(),
                1 => "alter table churned rename to renamed".into(),
                2 => format!("insert into churned values ({stamp})"),
                _ => format!("create table if not exists churned as select {stamp} as stamp"),
            },
        }
    }
}

/// Gives the steps that were acknowledged. A step's stamp is unique, and tells its writer.
async fn write(mut client: Client, writer: usize) -> Vec<(Step, usize)> {
    let (mut chance, mut acknowledged) = (StdRng::seed_from_u64(writer as u64), Vec::new());
    for stamp in (1..=STEPS).map(|turn| turn * WRITERS + writer) {
        let step = Step::ALL[chance.random_range(0..Step::ALL.len())];
        match client.query(&step.statement(writer, stamp)).await {
            Ok(_) => acknowledged.push((step, stamp)),
            Err(error) => assert!(step.may_fail_with(&error), "{step:?}: {error}"),
        }
    }
    acknowledged
}

#[tokio::test]
async fn what_is_acknowledged_stays_and_nothing_else_does() {
    let first = Server::start(&[]);
    let home = &first.home;
    home.query(SETUP);
    let others = [(); 3].map(|()| Server::beside(&first));
    let mut writers = JoinSet::new();
    for (writer, server) in (0..WRITERS).zip(others.iter().chain([&first]).cycle()) {
        writers.spawn(write(server.connect().await, writer));
    }
    let mut done = BTreeMap::<Step, BTreeSet<usize>>::new();
    for (step, stamp) in writers.join_all().await.into_iter().flatten() {
        done.entry(step).or_default().insert(stamp);
    }

    let stamps = |table: &str| {
        let rows = home.query(&format!("select stamp from {table} order by stamp"));
        Vec::from_iter(rows.lines().map(|stamp| stamp.parse::<usize>().unwrap()))
    };
    assert!(stamps("log").iter().eq(&done[&Step::Append]));
    assert!(stamps("ledger").iter().eq(&done[&Step::AppendInTransaction]));
    let latest = BTreeMap::from_iter(done[&Step::OverwriteOwn].iter().map(|stamp| (stamp % WRITERS, *stamp)));
    assert!(stamps("slots").into_iter().eq(BTreeSet::from_iter(latest.into_values())));
    assert!(matches!(stamps("pair")[..], [a, b] if a == b && done[&Step::OverwriteShared].contains(&a)));

    let definition = home.query("show create table notes");
    for (step, prefix) in [(Step::SetProperty, "note_"), (Step::AddColumn, "column_")] {
        let number = |rest: &str| rest.split(['`', '\'']).next().unwrap().parse::<usize>().unwrap();
        assert_eq!(BTreeSet::from_iter(definition.split(prefix).skip(1).map(number)), done[&step]);
    }
    for table in home.query("show tables like 'churned|renamed'").lines() {
        assert!(stamps(table).iter().all(|stamp| done[&Step::Churn].contains(stamp)));
    }

    assert_eq!(home.run(&["fsck"]).stdout, "");
    assert_eq!(fs::read_dir(home.path("commits/pending")).unwrap().count(), 0);
}
