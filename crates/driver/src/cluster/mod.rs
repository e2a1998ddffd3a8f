//! Where a statement's queries run: in this process, or on the cluster of `skep.scheduler`.
//!
//! Only the queries go there. The session keeps the catalog and the commit, so nothing that befalls a cluster can change
//! a table.

mod remote;
mod worker;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::LogicalPlan;
use skep_analyzer::{Analyzed, Destination, Write};
use skep_cluster::{Client, Network, TlsFiles};
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_exec::{Control, Engine, HiveScan, Plan, ScanPart};
use skep_functions::from_engine;
use skep_warehouse::location;

use self::remote::RemoteExec;
pub use self::worker::FragmentWorker;
use crate::Session;
use crate::explain::Reported;

/// The version that every node of a cluster must have.
pub const CLUSTER_VERSION: &str = env!("CARGO_PKG_VERSION");

/// With more than this to read for each core, a stage has more tasks than cores, so that losing one loses less work.
const BYTES_PER_TASK: u64 = 4 << 30;
const GLANCE_ROWS: usize = 1 << 20;

pub(crate) struct Placement {
    engine: Engine,
    cluster: Option<Arc<Cluster>>,
}

struct Cluster {
    client: Client,
    /// How long to wait for an executor.
    patience: Duration,
    /// Those of the session that executors need.
    settings: BTreeMap<String, String>,
    /// Whether the statement writes to a `LOCAL` directory.
    writes_here: bool,
    control: Arc<Control>,
    reported: Arc<Reported>,
}

impl Placement {
    pub fn here(session: &Session) -> Self {
        Self { engine: session.engine(), cluster: None }
    }

    pub async fn choose(statement: &mut Analyzed, session: &Session) -> Result<Self> {
        let (settings, control) = (session.settings(), session.control());
        let address = settings.text(keys::SKEP_SCHEDULER).trim();
        if address.is_empty() || statement.plans().is_empty() {
            return Ok(Self::here(session));
        }
        let is_local = |write: &Write| matches!(write.destination, Destination::Directory { local: true, .. });
        let (writes_here, shares_source) = match &statement {
            Analyzed::Write(statement) => (statement.writes.iter().any(is_local), statement.shared.is_some()),
            _ => (false, false),
        };
        let Input { bytes, is_loaded } = Input::of(statement)?;
        let most_bytes = settings.integer(keys::EXEC_MODE_LOCAL_AUTO_MAX_BYTES).try_into().unwrap_or(0);
        // A multi-insert keeps its shared rows beside its target, where executors could not read them.
        if (settings.flag(keys::EXEC_MODE_LOCAL_AUTO) && bytes <= most_bytes)
            || is_loaded
            || (writes_here && shares_source)
        {
            return Ok(Self::here(session));
        }

        let client = Client::new(address, network(settings)?)?;
        let patience = Duration::from_secs(settings.integer(keys::SKEP_SCHEDULER_WAIT).try_into().unwrap_or(0));
        let cores = tokio::select! {
            cores = client.cores(patience) => cores?,
            () = control.cancelled() => return Err(Error::cancelled()),
        };
        let mut spread = settings.clone();
        if settings.integer(keys::SKEP_THREADS) <= 0 {
            let tasks = bytes.div_ceil(BYTES_PER_TASK).max(1).next_multiple_of(cores as u64);
            spread.set_threads(tasks as usize);
        }
        let reported = session.watcher().map(|watcher| watcher.trace().reported.clone()).unwrap_or_default();
        let cluster =
            Cluster { client, patience, settings: worker::settings_to_send(settings), writes_here, control, reported };
        Ok(Self { engine: Engine::new(&spread).for_cluster(), cluster: Some(Arc::new(cluster)) })
    }

    /// It plans for as many cores as there are in this place.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Readies a plan to run in this place. Any engine can then start it.
    pub fn ready(&self, plan: Plan) -> Result<Plan> {
        match &self.cluster {
            Some(cluster) => Ok(Arc::new(RemoteExec::new(plan, cluster.clone(), self.engine.clone()))),
            None => self.engine.localize(plan),
        }
    }
}

/// The executors and the jobs of the cluster that `skep.scheduler` names.
pub async fn cluster_status(settings: &Settings) -> Result<skep_cluster::Status> {
    Client::new(settings.text(keys::SKEP_SCHEDULER).trim(), network(settings)?)?.status().await
}

fn network(settings: &Settings) -> Result<Network> {
    let keys = [keys::SKEP_SCHEDULER_TLS_AUTHORITY, keys::SKEP_SCHEDULER_TLS_CERTIFICATE, keys::SKEP_SCHEDULER_TLS_KEY];
    let tls = match keys.map(|key| Some(settings.text(key)).filter(|path| !path.is_empty()).map(Path::new)) {
        [Some(authority), Some(certificate), Some(key)] => Some(TlsFiles { authority, certificate, key }),
        [None, None, None] => None,
        _ => return Err(Error::execution(format!("Mutual TLS needs all of {}", keys.map(|key| key.name).join(", ")))),
    };
    Network::new(CLUSTER_VERSION, tls)
}

/// What a statement reads.
#[derive(Default)]
struct Input {
    bytes: u64,
    /// Whether some files are no table's yet. Those of a `LOAD` may be on this machine alone.
    is_loaded: bool,
}

impl Input {
    fn of(statement: &mut Analyzed) -> Result<Self> {
        let mut input = Self::default();
        let is_outside = |part: &ScanPart| {
            let place = location::to_path(&part.location);
            part.files.first().zip(place.ok()).is_some_and(|(file, place)| !file.path.starts_with(place))
        };
        let mut add = |node: &LogicalPlan| {
            if let LogicalPlan::TableScan(scan) = node
                && let Ok(source) = source_as_provider(&scan.source)
                && let Some(source) = source.downcast_ref::<HiveScan>()
            {
                // The first rows of a table are as near as those of a small one.
                let is_glance = scan.filters.is_empty() && scan.fetch.is_some_and(|rows| rows <= GLANCE_ROWS);
                input.bytes += if is_glance { 0 } else { source.spec().bytes() };
                input.is_loaded |= source.spec().parts.iter().any(is_outside);
            }
            Ok(TreeNodeRecursion::Continue)
        };
        for plan in statement.plans() {
            plan.apply_with_subqueries(&mut add).map_err(from_engine)?;
        }
        Ok(input)
    }
}
