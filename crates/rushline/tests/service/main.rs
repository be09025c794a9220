//! The seat service, through the built binary.
#![cfg(test)]

mod access;
mod api;
mod backups;
mod capacity;
mod check;
mod connections;
mod durability;
mod rehearsal;
mod rush;
mod scripted;
mod secrets;
#[path = "../support/mod.rs"]
mod support;
