//! The engine's tests, in one binary so that it is linked once.

mod access;
mod cases;
mod explain;
mod hbase;
mod hdfs;
mod indexes;
mod java;
mod joins;
mod layout;
mod limits;
mod materialized;
mod memory;
mod merge;
mod multi_insert;
mod postgres;
mod random;
mod releases;
mod s3;
mod scripts;
mod semantics;
mod statistics;
mod support;
mod system;
mod tables;
mod transactions;
mod windows;
