//! `skep serve`.

use crate::options::assignment;
use crate::status::{Outcome, Stop};

/// Serve Beeline, JDBC, Python and BI tools, as HiveServer2 does
#[derive(clap::Args)]
pub struct Options {
    /// Change a setting, such as hive.server2.thrift.port
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    hiveconf: Vec<(String, String)>,
}

pub fn run(options: &Options) -> Outcome {
    let configured = crate::configure(options.hiveconf.iter().cloned());
    let served = configured.and_then(|(home, settings)| skep_server::serve(home, settings, release_memory));
    served.map_err(|error| Stop::report(&error, ""))
}

/// Allocators give memory back only in the course of later allocations, and an idle server makes none.
fn release_memory() {
    const FLUSHES: usize = 256;
    unsafe extern "C" {
        safe fn mi_collect(force: bool);
        #[cfg(target_env = "gnu")]
        safe fn malloc_trim(padding: usize) -> i32;
    }
    // What the caches have let go is dropped only as they are used, and each flush drops a few hundred things.
    (0..FLUSHES).for_each(|_| crossbeam_epoch::pin().flush());
    skep_bytes::Scratch::free_kept();
    mi_collect(true);
    // SQLite and Zstandard use the C library's allocator.
    #[cfg(target_env = "gnu")]
    malloc_trim(0);
}
