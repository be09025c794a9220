//! The seat service, through the built binary.
#![cfg(test)]

mod access;
mod api;
mod backups;
mod check;
mod connections;
mod durability;
mod rehearsal;
mod rush;
mod secrets;
#[path = "../support/mod.rs"]
mod support;
