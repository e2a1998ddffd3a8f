//! ThriftHiveMetastore: Hive's metastore service over our catalog. `docs/metastore-service.md` is the manual.
//!
//! Each module answers one group of calls, the old and the new alike. Every change is one commit of the warehouse.

/// Answers the calls named, each as `Call(arguments) => result`, and gives `None` for any other. A result may use `?`.
macro_rules! routes {
    ($call:ident; $($name:ident($($argument:pat),*) => $result:expr,)*) => {{
        use skep_thrift::metastore::{Arguments, Call, calls};
        match $call.method.as_str() {
            $(calls::$name::NAME => {
                let reply = async {
                    let ($($argument,)*) = <<calls::$name as Call>::Arguments as Arguments>::read($call)?;
                    let returned: <calls::$name as Call>::Returned = $result;
                    Ok($call.reply(&returned))
                };
                Some((reply.await, calls::$name::THROWS))
            })*
            _ => None,
        }
    }};
}

mod cache;
mod compactions;
mod connection;
mod constraints;
mod databases;
mod expression;
mod failure;
mod filter;
mod functions;
mod locks;
mod names;
mod notifications;
mod partition_changes;
mod partitions;
mod statistics;
mod table_changes;
mod tables;
mod transactions;

use std::sync::Arc;

use parking_lot::Mutex;
use skep_analyzer::Need;
use skep_config::{Settings, keys};
use skep_driver::Session;
use skep_error::Kind;
use skep_metastore::Metastore;
use skep_thrift::Message;
use skep_thrift::metastore::{Fault, calls};
use skep_warehouse::{Transaction, Warehouse, location};

pub(crate) use cache::TableCache;
use failure::{Failure, Result};

use crate::service::{Caller, Service, Viewer};

/// How often a change is tried, while statements alter its table between the reading of it and the commit.
const ATTEMPTS: usize = 8;
/// What clients send on a timer. As with HiveServer2's polls, the audit log leaves these out.
const POLLS: [&str; 6] = [
    "heartbeat",
    "heartbeat_txn_range",
    "check_lock",
    "get_next_notification",
    "get_current_notificationEventId",
    "scheduled_query_poll",
];

/// The encoded reply, and the exceptions that the call declares. `None` if the call is another module's.
type Routed = Option<(Result<Vec<u8>>, &'static [Fault])>;

/// Answers the calls of one connection.
pub(crate) struct Handler {
    viewer: Viewer,
    caller: Caller,
    /// The objects that the present call has named, for the audit log.
    named: Mutex<Vec<String>>,
}

impl Handler {
    pub async fn open(service: Arc<Service>, caller: Caller) -> skep_error::Result<Self> {
        let mut viewer = Viewer::new(service, &caller)?;
        let client = &viewer.client;
        let allowed = viewer.service.authenticator.check_proxy(&client.logged_in, &client.user, client.address).await;
        viewer.record("LOGIN", allowed)?;
        // The protocol has no SET ROLE.
        if viewer.service.settings.flag(keys::AUTHORIZATION_ENABLED) && viewer.driver.may_administer().await? {
            viewer.driver.execute("SET ROLE admin").await?;
        }
        viewer.driver.apply_partition_rules()?;
        Ok(Self { viewer, caller, named: Mutex::default() })
    }

    /// The encoded reply, which is empty for the one call that expects none.
    pub async fn answer(&mut self, call: &Message<'_>) -> Vec<u8> {
        if call.method == calls::SHUTDOWN {
            return Vec::new();
        }
        let mut routed = self.route(call).await;
        for _ in 1..ATTEMPTS {
            match &routed {
                Some((Err(Failure::Thrown(_, error)), _)) if error.kind() == Kind::Conflict => {}
                _ => break,
            }
            routed = self.route(call).await;
        }
        let (outcome, throws) = routed.unwrap_or((Err(Failure::UnknownMethod), &[]));
        let named = std::mem::take(&mut *self.named.lock()).join(" ");
        if !POLLS.contains(&call.method.as_str()) && !matches!(outcome, Err(Failure::UnknownMethod)) {
            let error = outcome.as_ref().err().and_then(Failure::error).cloned();
            let _ = self.viewer.record(format!("{} {named}", call.method).trim_end(), error.map_or(Ok(()), Err));
        }
        outcome.unwrap_or_else(|failure| {
            tracing::debug!(method = call.method, error = failure.error().map(tracing::field::display), "call failed");
            failure.reply(call, throws)
        })
    }

    async fn route(&mut self, call: &Message<'_>) -> Routed {
        macro_rules! first_of {
            ($($group:ident),*) => {$(
                if let Some(routed) = self.$group(call).await {
                    return Some(routed);
                }
            )*};
        }
        first_of!(tables, partitions, databases, table_changes, partition_changes, statistics, constraints, functions);
        first_of!(transactions, locks, compactions, notifications, connection);
        None
    }

    fn session(&self) -> &Session {
        &self.viewer.driver
    }

    fn settings(&self) -> &Settings {
        self.session().settings()
    }

    fn warehouse(&self) -> &Warehouse {
        self.session().warehouse()
    }

    fn catalog(&self) -> &Metastore {
        self.warehouse().metastore()
    }

    async fn require(&self, operation: &str, needs: &[Need]) -> Result<()> {
        Ok(self.session().require(operation, needs).await?)
    }

    async fn commit(&self, declare: impl FnOnce(&mut Transaction)) -> Result<()> {
        let mut transaction = self.warehouse().begin_for_client();
        declare(&mut transaction);
        Ok(transaction.commit().await?)
    }

    /// The spelling of a location that the catalog stores.
    fn stored_location(&self, given: &str) -> Result<String> {
        Ok(location::normalize(&self.settings().qualify_path(given)?)?)
    }

    fn note(&self, object: impl ToString) {
        let (object, mut named) = (object.to_string(), self.named.lock());
        if !named.contains(&object) {
            named.push(object);
        }
    }
}

/// Keeps at most `limit` items, unless that is absent or negative.
fn limited<T>(mut items: Vec<T>, limit: Option<impl TryInto<usize>>) -> Vec<T> {
    items.truncate(limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX));
    items
}

fn now_in_seconds() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed()
}
