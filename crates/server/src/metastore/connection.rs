//! The calls about the connection and the server: who the client is, settings, and the one catalog.

use skep_config::keys;
use skep_error::Error;
use skep_thrift::Message;
use skep_thrift::metastore::{CATALOG, Catalog, Fault, Wrapped};
use skep_warehouse::location;

use super::names::check_catalog;
use super::{Failure, Handler, Result, Routed};
use crate::hs2::HIVE_VERSION;
use crate::service::Caller;

/// The status of a server that is running.
const ALIVE: i32 = 2;
/// The settings that a client may change for its connection, without `hive.`, and the defaults of those that skep lacks.
const OWN_SETTINGS: [(&str, &str); 7] = [
    ("metastore.try.direct.sql", "true"),
    ("metastore.try.direct.sql.ddl", "true"),
    ("metastore.client.socket.timeout", "600s"),
    ("metastore.client.capability.check", "true"),
    ("metastore.partition.name.whitelist.pattern", ""),
    ("metastore.disallow.incompatible.col.type.changes", "true"),
    ("metastore.expression.proxy", "org.apache.hadoop.hive.ql.optimizer.ppr.PartitionExpressionForMetastore"),
];

impl Handler {
    pub(super) async fn connection(&mut self, call: &Message<'_>) -> Routed {
        routes! { call;
            SetUgi(user, groups) => {
                self.become_user(&user).await?;
                [groups, vec![user]].concat()
            },
            GetVersion() => HIVE_VERSION.into(),
            GetStatus() => ALIVE,
            FlushCache() => (),
            GetConfigValue(name, default) => self.setting(&name)?.or(default).unwrap_or_default(),
            GetMetaConf(name) => {
                let (name, default) = own_setting(&name)?;
                self.settings().get(&name).unwrap_or(default).into()
            },
            SetMetaConf(name, value) => {
                self.viewer.driver.settings_mut().set(&own_setting(&name)?.0, &value)?;
                self.viewer.driver.apply_partition_rules()?;
            },
            GetDelegationToken(_, _) => Err::<String, _>(Error::unsupported("A delegation token"))?,
            // There are none of either, but Hive's server does not start without the first answer, and polls for the second.
            GetActiveResourcePlan(_) => Wrapped(()),
            ScheduledQueryPoll(_) => Wrapped(()),
            GetCatalogs() => Wrapped(vec![CATALOG.into()]),
            GetCatalog(Wrapped(name)) => {
                check_catalog(&name)?;
                let description = Some("Default catalog for Hive".into());
                Wrapped(Catalog { name: CATALOG.into(), description, location: self.root() })
            },
        }
    }

    /// A server without authentication believes it. On any other, a name other than the login's takes a proxy's right.
    async fn become_user(&mut self, user: &str) -> Result<()> {
        let (service, caller) = (self.viewer.service.clone(), self.caller.clone());
        let caller = match service.authenticator.is_open() {
            true => {
                Caller { user: Some(service.authenticator.check_password(user, "").await?), acting_for: None, ..caller }
            }
            false => Caller { acting_for: Some(user.into()), ..caller },
        };
        *self = Self::open(service, caller).await?;
        Ok(())
    }

    fn setting(&self, name: &str) -> Result<Option<String>> {
        let is_open = ["hive.", "hdfs.", "mapred.", "metastore."].iter().any(|start| name.starts_with(start));
        if !is_open || self.settings().is_secret(name) {
            let message = format!("For security reasons, the config key {name} cannot be accessed");
            return Err(Failure::Thrown(Fault::ConfigValSecurity, Error::denied(message)));
        }
        let is_root =
            keys::METASTORE_WAREHOUSE_DIR.name.strip_suffix(name).is_some_and(|rest| ["", "hive."].contains(&rest));
        Ok(if is_root { Some(self.root()) } else { self.settings().get(name).map(String::from) })
    }

    fn root(&self) -> String {
        location::from_path(self.warehouse().root())
    }
}

/// Its name in Hive, and its default.
fn own_setting(name: &str) -> Result<(String, &'static str)> {
    let found = OWN_SETTINGS.into_iter().find(|(own, _)| *own == name.strip_prefix("hive.").unwrap_or(name));
    let (own, default) = found.ok_or_else(|| Failure::new(Fault::Meta, format!("Invalid configuration key {name}")))?;
    Ok((format!("hive.{own}"), default))
}
