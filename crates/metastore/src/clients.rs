//! The transactions and locks of the metastore service's clients, as plain data. Times are in milliseconds.

use std::time::Duration;

use skep_error::Error;

use crate::{Lock, LockMode, TableName};

#[derive(Debug, Clone)]
pub struct Requester {
    /// Who has logged in. The rest is what the client says of itself.
    pub owner: String,
    pub user: String,
    pub host: String,
    pub agent: Option<String>,
    /// What it holds is given up after this long without a heartbeat.
    pub timeout: Duration,
}

#[derive(Debug, Clone)]
pub struct ClientTransaction {
    pub owner: String,
    pub aborted: bool,
}

/// What a client's transaction may have written to one table.
#[derive(Debug, Clone)]
pub struct ClientWrite {
    pub table: TableName,
    pub write_id: i64,
    /// Their names. An empty one stands for all.
    pub partitions: Vec<String>,
}

/// Locks that are granted together.
#[derive(Debug, Clone)]
pub struct LockRequest {
    pub id: i64,
    pub transaction: Option<i64>,
    pub requester: Requester,
    pub locks: Vec<Lock>,
    /// `None` while it waits.
    pub acquired: Option<i64>,
    pub last_heartbeat: i64,
}

impl LockRequest {
    /// The error for a write that needs `wanted`, if one of these locks stands in its way.
    pub fn refuses(&self, wanted: &Lock) -> Option<Error> {
        let held = self.locks.iter().find(|held| held.excludes(wanted))?;
        let Requester { user, host, .. } = &self.requester;
        Some(held.refusal(format_args!("lock {} of {user} at {host}", self.id)))
    }
}

impl Lock {
    /// Hive's rule. Whoever uses a database has a shared lock on it, which is in the way of none on its tables.
    pub fn excludes(&self, other: &Self) -> bool {
        let (lesser, greater) = if self.mode <= other.mode { (self, other) } else { (other, self) };
        let modes_clash = match lesser.mode {
            LockMode::SharedRead => {
                greater.mode == LockMode::Exclusive && (lesser.table.is_some() || greater.table.is_none())
            }
            _ => greater.mode > LockMode::SharedWrite,
        };
        modes_clash && (self.covers(other) || other.covers(self))
    }

    pub(crate) fn refusal(&self, holder: impl std::fmt::Display) -> Error {
        let (mode, object) = (self.mode.as_str(), self.object());
        Error::conflict(format!(
            "Locks on the underlying objects cannot be acquired: {holder} holds {mode} on {object}"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_exclude_one_another_as_in_hive() {
        let table = TableName::new("d", "t");
        let row = |held: &LockMode| -> String {
            let clashes =
                |wanted| Lock::on(&table, None, *held).excludes(&Lock::on(&table, Some("p=1".into()), wanted));
            LockMode::ALL.iter().map(|wanted| if clashes(*wanted) { 'x' } else { '.' }).collect()
        };
        assert_eq!(Vec::from_iter(LockMode::ALL.iter().map(row)), ["...x", "..xx", ".xxx", "xxxx"]);
        let database = |mode| Lock { database: "d".into(), table: None, partition: None, mode };
        assert!(!database(LockMode::SharedRead).excludes(&Lock::on(&table, None, LockMode::Exclusive)));
        assert!(database(LockMode::Exclusive).excludes(&Lock::on(&table, None, LockMode::SharedRead)));
    }
}
