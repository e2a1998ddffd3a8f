//! Each kind of statement, failed at each of its steps and at each step of its recovery, leaves all or nothing.

use skep_metastore::parameter::NUM_ROWS;

use super::proxy::{Break, Proxy};
use super::*;
use crate::storage::faults::Fault;

#[derive(Debug, Clone, Copy)]
pub(super) enum Statement {
    Overwrite,
    MultiInsert,
    DynamicPartitions,
    CreateAsSelect,
    Load,
    Drop,
    Purge,
    Rename,
}

/// Declares a statement over `t`, `u` and the partitioned `p`.
pub(super) fn declare(statement: Statement, site: &Site, tx: &mut Transaction, [t, u, p]: &[Table; 3]) -> Result<()> {
    match statement {
        // One new file has the name and the bytes of an old one.
        Statement::Overwrite => insert(tx, t, &[], &["old1", "new2"], true)?,
        Statement::MultiInsert => {
            insert(tx, t, &[], &["new1"], true)?;
            insert(tx, u, &[], &["new2", "new3"], false)?;
            let files = stage(tx, &site.location("data/out"), &["new4"])?;
            tx.overwrite_directory(&site.location("data/out"), files);
        }
        Statement::DynamicPartitions => {
            insert(tx, p, &["a", "1"], &["new1"], true)?;
            insert(tx, p, &["b", "1"], &["new2"], true)?;
        }
        Statement::CreateAsSelect => {
            let mut new = table("n", &[]);
            new.storage.location = Some(site.location("home/warehouse/n"));
            tx.create_table(new.clone());
            insert(tx, &new, &[], &["new1", "new2"], true)?;
        }
        Statement::Load => tx.load(load(t, site.location("data/in"), false, true)),
        Statement::Drop => tx.drop_table(p.clone(), false),
        Statement::Purge => tx.drop_table(p.clone(), true),
        Statement::Rename => tx.alter_table(p.clone(), Table { name: TableName::new("default", "n"), ..p.clone() }),
    }
    Ok(())
}

/// Puts the site back as every statement finds it.
pub(super) async fn reset(site: &Site) -> [Table; 3] {
    let old = site.warehouse.metastore().tables("default").await.unwrap();
    site.run(|tx| old.into_iter().for_each(|table| tx.drop_table(table, true))).await.unwrap();
    site.collect_all();
    site.assert_nothing_is_left_over();
    site.warehouse.storage.remove(&site.path("data")).unwrap();
    for file in ["data/in/a", "data/in/b", "data/out/old"] {
        site.put(file, &format!("{file}\n"));
    }
    let mut tx = site.warehouse.begin();
    for (name, keys, values) in [("t", &[][..], &[][..]), ("u", &[], &[]), ("p", &["x", "y"], &["a", "1"])] {
        let mut table = table(name, keys);
        table.storage.location = Some(site.location(&format!("home/warehouse/{name}")));
        tx.create_table(table.clone());
        insert(&mut tx, &table, values, &["old1", "old2"], false).unwrap();
    }
    tx.commit().await.unwrap();
    site.put("home/warehouse/t/_SUCCESS", "");
    let [p, t, u] = site.warehouse.metastore().tables("default").await.unwrap().try_into().unwrap();
    [t, u, p]
}

/// All that the catalog and the directories say, once whoever comes next has recovered.
async fn observe(site: &Site) -> Vec<String> {
    let _snapshot = site.warehouse.snapshot(&[]).await.unwrap();
    let metastore = site.warehouse.metastore();
    let mut seen = [site.files("home/warehouse"), site.files("data")].concat();
    // After a failure, an object does not take the name of one that it replaces.
    if site.warehouse.storage.is_flat(&site.root).unwrap() {
        seen.iter_mut().for_each(|file| *file = file.replace("_copy_1", ""));
    }
    for table in metastore.tables("default").await.unwrap() {
        seen.push(format!("{} {:?} {:?}", table.name, table.storage.location, table.parameters.get(NUM_ROWS)));
        for partition in metastore.partitions(&table).await.unwrap() {
            seen.push(format!("{:?} {:?}", partition.storage.location, partition.parameters.get(NUM_ROWS)));
        }
    }
    // As many as `reset` always ends with, so an event that is lost or repeated shifts them.
    let (events, _) = metastore.notifications(metastore.log_extent().await.unwrap().last - 9, 9).await.unwrap();
    seen.extend(events.iter().map(|event| format!("{} {}", event.event_type(), event.table().unwrap().name)));
    seen
}

/// Runs the statement from the start. Returns its result, and whether the fault came to pass.
async fn attempt(site: &Site, statement: Statement, faults: Faults) -> (Result<()>, bool) {
    let tables = reset(site).await;
    let warehouse = site.with_faults(faults);
    let mut tx = warehouse.begin();
    let result = match declare(statement, site, &mut tx, &tables) {
        Ok(()) => tx.commit().await,
        failed => failed,
    };
    (result, warehouse.storage.faults.struck())
}

/// What there is to observe before the statement, and after it.
pub(super) async fn outcomes(site: &Site, statement: Statement) -> [Vec<String>; 2] {
    reset(site).await;
    let old = observe(site).await;
    attempt(site, statement, Faults::default()).await.0.unwrap();
    let new = observe(site).await;
    assert_ne!(old, new);
    [old, new]
}

/// The statement has happened whole or not at all, and as its result says.
pub(super) async fn check_outcome(site: &Site, result: &Result<()>, states: &[Vec<String>; 2], when: &str) {
    let allowed = match result.as_ref().map_err(|error| error.message()) {
        Err(message) if message.starts_with("It is not known") => &states[..],
        Err(message) if !message.starts_with("The statement has committed") => &states[..1],
        _ => &states[1..],
    };
    let seen = observe(site).await;
    assert!(allowed.contains(&seen), "{when}: {result:?} left {seen:?}");
}

/// Breaks the connection of the first site at each request of the commit. The second comes next.
pub(super) async fn break_everywhere([own, next]: [&Site; 2], statement: Statement, proxy: &Proxy, breaks: &[Break]) {
    let (states, mut unfinished) = (outcomes(own, statement).await, 0);
    for &kind in breaks {
        for at in 0.. {
            let (tables, mut tx) = (reset(own).await, own.warehouse.begin());
            declare(statement, own, &mut tx, &tables).unwrap();
            proxy.plan(at, kind);
            let result = tx.commit().await;
            if !proxy.mend() {
                break;
            }
            unfinished += usize::from(result.as_ref().is_err_and(|error| error.message().contains("has committed")));
            check_outcome(next, &result, &states, &format!("{kind:?} at {at}")).await;
            if kind == Break::Late {
                proxy.deliver_late();
                check_outcome(next, &result, &states, &format!("after the late request {at}")).await;
            }
        }
    }
    assert!(unfinished > 0, "no break came after the commit point");
}

pub(super) async fn fail_everywhere(site: Site, statement: Statement, lacks_exchange: bool) {
    let faults = |planned| Faults { planned, lacks_exchange, ..Faults::default() };
    let is_pending = || !site.warehouse.journal.pending().unwrap().is_empty();
    let [old, new] = outcomes(&site, statement).await;

    let mut commit_point = None;
    // Each remote attempt takes hundreds of requests. A crash stops short of each change as an error does.
    let is_remote = location::is_remote(&site.root);
    for fault in [Fault::Error, Fault::FalseError, Fault::Crash].into_iter().skip(is_remote.into()) {
        for at in 0.. {
            let (result, struck) = attempt(&site, statement, faults(Some((at, fault)))).await;
            let committed = result.is_ok() || is_pending();
            if is_pending() && fault == Fault::Crash {
                commit_point.get_or_insert(at);
            }
            // Recovery dies too, a little later each time, until one gets through.
            for again in 0.. {
                if !is_pending() {
                    break;
                }
                site.with_faults(faults(Some((again, Fault::Crash)))).snapshot(&[]).await.unwrap();
            }
            assert_eq!(&observe(&site).await, if committed { &new } else { &old }, "{fault:?} at {at}: {result:?}");
            assert!(fault == Fault::Crash || committed == result.is_ok(), "{fault:?} at {at}: {result:?}");
            if !struck {
                break;
            }
        }
    }

    // A crash just after the commit point leaves every step to the recovery.
    for fault in [Fault::FalseError, Fault::Crash].into_iter().filter(|_| !is_remote) {
        for at in 0.. {
            attempt(&site, statement, faults(commit_point.map(|at| (at, Fault::Crash)))).await.0.unwrap_err();
            let recovering = site.with_faults(faults(Some((at, fault))));
            recovering.snapshot(&[]).await.unwrap();
            assert_eq!(observe(&site).await, new, "{fault:?} at {at} of the recovery");
            if !recovering.storage.faults.struck() {
                break;
            }
        }
    }
}

#[tokio::test]
async fn overwrite() {
    fail_everywhere(Site::new().await, Statement::Overwrite, false).await;
}

#[tokio::test]
async fn overwrite_where_directories_cannot_be_exchanged() {
    fail_everywhere(Site::new().await, Statement::Overwrite, true).await;
}

#[tokio::test]
async fn multi_insert() {
    fail_everywhere(Site::new().await, Statement::MultiInsert, false).await;
}

#[tokio::test]
async fn dynamic_partitions() {
    fail_everywhere(Site::new().await, Statement::DynamicPartitions, false).await;
}

#[tokio::test]
async fn create_as_select() {
    fail_everywhere(Site::new().await, Statement::CreateAsSelect, false).await;
}

#[tokio::test]
async fn load_data() {
    fail_everywhere(Site::new().await, Statement::Load, false).await;
}

#[tokio::test]
async fn drop_table() {
    fail_everywhere(Site::new().await, Statement::Drop, false).await;
}

#[tokio::test]
async fn rename_table() {
    fail_everywhere(Site::new().await, Statement::Rename, false).await;
}

/// Crashes an insert into `u` just after its commit point.
pub(super) async fn interrupt_insert(site: &Site, overwrite: bool) -> [Table; 3] {
    let tables = reset(site).await;
    let mut at = 0;
    while site.warehouse.journal.pending().unwrap().is_empty() {
        let mut tx = site.with_faults(Faults { planned: Some((at, Fault::Crash)), ..Faults::default() }).begin();
        if insert(&mut tx, &tables[1], &[], &["new"], overwrite).is_ok() {
            tx.commit().await.unwrap_err();
        }
        at += 1;
    }
    tables
}

#[tokio::test]
async fn a_commit_that_cannot_be_finished_bars_only_its_own_table() {
    let site = Site::new().await;
    let [t, u, _] = interrupt_insert(&site, false).await;
    fs::rename(site.path("home/warehouse/u"), site.path("aside")).unwrap();
    site.put("home/warehouse/u", "in the way");

    assert!(list(&site.warehouse, &["u"]).await.unwrap_err().message().contains("cannot be finished"));
    assert!(site.run(|tx| tx.drop_table(u, true)).await.is_err());
    site.write(&t, &[], &["other"], true).await;
    assert_eq!(site.rows("t").await, ["other"]);

    site.collect_all();
    fs::remove_file(site.path("home/warehouse/u")).unwrap();
    fs::rename(site.path("aside"), site.path("home/warehouse/u")).unwrap();
    assert_eq!(site.rows("u").await, ["old1", "new", "old2"]);
}

#[tokio::test]
async fn recovery_keeps_a_file_that_took_its_name_meanwhile() {
    let site = Site::new().await;
    interrupt_insert(&site, false).await;
    site.put("home/warehouse/u/000000_0_copy_1", "foreign\n");
    assert_eq!(site.rows("u").await, ["old1", "foreign", "new", "old2"]);
}

#[tokio::test]
async fn a_record_of_a_newer_version_is_refused_by_name() {
    let site = Site::new().await;
    site.put("home/commits/pending/1-abc", "skep-commit 99\n");
    let error = list(&site.warehouse, &["t"]).await.unwrap_err();
    assert!(error.message().contains("pending/1-abc: it starts with 'skep-commit 99'"), "{error}");
}
