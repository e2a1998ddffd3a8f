//! Tests that run the real program. They share one binary, because linking the engine is slow.

mod check;
mod cluster;
mod commands;
mod conflicts;
mod crash;
mod examples;
mod fsck;
mod full_disk;
mod hcat;
mod ingest;
mod manual;
mod orcfiledump;
mod scripts;
mod serve;
#[cfg(target_os = "linux")]
mod shell;
mod stored_homes;
mod support;
mod transactions;
mod transactions_model;
