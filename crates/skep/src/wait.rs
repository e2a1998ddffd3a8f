//! `skep wait`: returns once a table has some partitions.

use std::time::Duration;

use itertools::Itertools;
use skep_config::{Home, Settings, keys};
use skep_driver::Session;
use skep_error::{Code, Error, Kind, Result};
use skep_metastore::unescape_path_name;
use skep_syntax::{Backticked, Quoted};
use tokio::time::{Instant, sleep, timeout_at};

use crate::options::assignment;
use crate::output;
use crate::status::{Outcome, Stop};

/// What `timeout` exits with.
const TIMED_OUT: u8 = 124;
/// Between looks at the notification log, which cost next to nothing.
const LOG_POLL: Duration = Duration::from_millis(100);
/// Between questions to a remote metastore.
const REMOTE_POLL: Duration = Duration::from_secs(2);
/// What the first look may take, however short the timeout.
const FIRST_LOOK: Duration = Duration::from_secs(10);

/// Wait until a table has these partitions. Exits with 0 once it has, or with 124 when the time is up
#[derive(clap::Args)]
pub struct Options {
    /// TABLE or DATABASE.TABLE
    table: String,

    /// A name as SHOW PARTITIONS prints it, such as ds=2025-06-01/hr=12. A key that is left out may have any value
    #[arg(required = true, value_name = "PARTITION", value_parser = partition_clause)]
    partitions: Vec<String>,

    /// Give up after this long, such as 90s or 2h. With 0, look once
    #[arg(long, value_name = "TIME", value_parser = period)]
    timeout: Option<Duration>,

    /// Change a setting, such as hive.metastore.uris
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    hiveconf: Vec<(String, String)>,
}

struct Waiter {
    home: Home,
    settings: Settings,
    /// Absent until the metastore has been reached.
    session: Option<Session>,
    table: String,
    missing: Vec<String>,
    /// Why the last look could not tell.
    obstacle: Option<String>,
}

pub fn run(options: &Options) -> Outcome {
    let plain = [(keys::DDL_OUTPUT_FORMAT.name, "text"), (keys::VARIABLE_SUBSTITUTE.name, "false")];
    let assignments = options.hiveconf.iter().cloned().chain(plain.map(|(key, value)| (key.into(), value.into())));
    let wait = || {
        let (home, settings) = crate::configure(assignments)?;
        let (table, missing) = (options.table.splitn(2, '.').map(Backticked).join("."), options.partitions.clone());
        let mut waiter = Waiter { home, settings, session: None, table, missing, obstacle: None };
        skep_driver::runtime()?.block_on(waiter.wait_within(options.timeout))?;
        Ok(waiter.missing)
    };
    let missing = wait().map_err(|error| Stop::report(&error, ""))?;
    if missing.is_empty() {
        return Ok(());
    }
    let late = Error::execution(format!("Timed out waiting for {} of {}", missing.join(", "), options.table));
    Err(Stop::report_with(&late, TIMED_OUT))
}

impl Waiter {
    async fn wait_within(&mut self, limit: Option<Duration>) -> Result<()> {
        let Some(limit) = limit else { return self.wait().await };
        let start = Instant::now();
        timeout_at(start + limit.max(FIRST_LOOK), self.look()).await.unwrap_or(Ok(()))?;
        timeout_at(start + limit, self.wait()).await.unwrap_or(Ok(()))
    }

    async fn wait(&mut self) -> Result<()> {
        let mut seen = None;
        while !self.missing.is_empty() {
            let log =
                self.session.as_ref().map(|session| session.warehouse().metastore()).filter(|_| !self.is_remote());
            let last = match log {
                Some(metastore) => Some(metastore.log_extent().await?.last),
                None => None,
            };
            if last.is_none() || last != seen {
                seen = last;
                self.look().await?;
            }
            if !self.missing.is_empty() {
                sleep(if self.is_remote() { REMOTE_POLL } else { LOG_POLL }).await;
            }
        }
        Ok(())
    }

    /// Waits on through what may pass: a table that is yet to be created, or a remote metastore that is down.
    async fn look(&mut self) -> Result<()> {
        let Err(error) = self.strike_off_present().await else { return Ok(()) };
        let is_absent = matches!(error.code(), Some(Code::TableNotFound | Code::DatabaseNotFound));
        if !(is_absent || (self.is_remote() && error.kind() == Kind::Execution && error.code().is_none())) {
            return Err(error);
        }
        if self.obstacle.replace(error.message().into()).as_deref() != Some(error.message()) {
            output::note(format_args!("Still waiting: {}", error.message()));
        }
        Ok(())
    }

    async fn strike_off_present(&mut self) -> Result<()> {
        let session = match &mut self.session {
            Some(session) => session,
            absent => absent.insert(Session::open(self.home.clone(), self.settings.clone()).await?),
        };
        for clause in self.missing.clone() {
            let mut found = session.execute(&format!("SHOW PARTITIONS {} {clause} LIMIT 1", self.table)).await?;
            if found.next().await.transpose()?.is_some_and(|names| names.num_rows() > 0) {
                self.missing.retain(|other| *other != clause);
            }
        }
        Ok(())
    }

    fn is_remote(&self) -> bool {
        !self.settings.text(keys::METASTORE_URIS).trim().is_empty()
    }
}

fn partition_clause(name: &str) -> Result<String, &'static str> {
    let condition = |(key, value): (String, String)| {
        format!("{}={}", Backticked(&unescape_path_name(&key)), Quoted(&unescape_path_name(&value)))
    };
    let conditions = name.split('/').map(|pair| assignment(pair).map(condition)).collect::<Result<Vec<_>, _>>()?;
    Ok(format!("PARTITION ({})", conditions.join(", ")))
}

fn period(text: &str) -> Result<Duration, &'static str> {
    skep_config::parse_period(text, "0s").ok_or("expected a whole number and a unit, such as 90s, 15m or 2h")
}
