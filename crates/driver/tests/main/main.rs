//! The engine's tests, in one binary so that it is linked once.

mod access;
mod cases;
mod explain;
mod hbase;
mod indexes;
mod joins;
mod layout;
mod limits;
mod materialized;
mod memory;
mod merge;
mod multi_insert;
mod random;
mod s3;
mod scripts;
mod semantics;
mod statistics;
mod support;
mod tables;
mod transactions;
mod windows;
