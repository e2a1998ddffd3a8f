//! HiveServer2 for stock clients.
//!
//! [`net`] takes connections and finds out whom they are from, [`hs2`] speaks TCLIService, and [`service`] has the
//! sessions and operations, which know of no protocol. [`web`] is the web interface. `docs/server.md` is the manual.

mod hs2;
mod logging;
mod metastore;
mod metrics;
mod net;
mod notify;
mod service;
mod web;
mod webhcat;

use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use skep_config::{Home, Settings, keys};
use skep_error::{Error, Result};
use tokio::signal::unix::{Signal, SignalKind, signal};

use logging::Log;
use net::{Listener, Mode};
use service::Service;

/// How long the runtime's own threads get to end.
const SHUTDOWN: Duration = Duration::from_secs(1);

/// Serves until SIGTERM or SIGINT. `release_memory` asks the program's allocator to give back what is free.
pub fn serve(home: Home, settings: Settings, release_memory: fn()) -> Result<()> {
    let _log = Log::start(&settings);
    // Each client takes a descriptor, and the usual soft limit is only 1,024.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
    skep_driver::start_cache(&settings);
    let runtime = skep_driver::runtime()?;
    let outcome = runtime.block_on(run(home, settings, release_memory));
    runtime.shutdown_timeout(SHUTDOWN);
    outcome
}

async fn run(home: Home, settings: Settings, release_memory: fn()) -> Result<()> {
    let mut signals = StopSignals::listen()?;
    let service = Arc::new(Service::open(home, settings).await?);
    service.start_compactor()?;
    let feed = notify::Feed::new(service.warehouse.metastore().clone());
    let listeners = [
        Listener::bind(Mode::Binary, &service).await?,
        Listener::bind(Mode::Http, &service).await?,
        Listener::bind(Mode::Metastore, &service).await?,
        web::bind(&service).await?,
        Listener::bind_site(keys::WEBHCAT_PORT, webhcat::routes(&service, feed.clone()), &service).await?,
    ];
    let [binary, http, metastore, web, webhcat] = listeners.each_ref().map(|listener| listener.as_ref()?.address());
    notify::start_publisher(feed, &service.settings).await?;
    for listener in listeners.into_iter().flatten() {
        tokio::spawn(listener.run(service.clone()));
    }
    tracing::info!(binary, http, metastore, web, webhcat, authentication = service.authenticator.name(), "ready");

    tokio::select! {
        () = signals.next() => tracing::info!("stopping"),
        never = service.expire(release_memory) => match never {},
    }
    // The ports stay open meanwhile, since an HTTP client may come back on a new connection for its rows.
    tokio::select! {
        () = service.drain() => {}
        () = signals.next() => {}
    }
    service.close_all().await;
    tracing::info!("stopped");
    Ok(())
}

struct StopSignals(Signal, Signal);

impl StopSignals {
    fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).map_err(|cause| Error::io("handle", "signals", cause));
        Ok(Self(listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
