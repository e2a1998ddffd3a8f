//! `skep serve`, call by call. `.ci/clients` tries it with the real clients.

mod against;
mod client;
mod connections;
mod notifications;
mod statements;
mod transactions;
mod webhcat;
mod writers;
