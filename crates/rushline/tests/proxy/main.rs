//! The gate in front of an origin, through the built binary.
#![cfg(test)]

mod adaptive;
mod connections;
mod downloads;
mod guards;
mod mock;
mod open_files;
mod operating;
mod passing;
mod repeats;
mod rig;
mod slow_clients;
#[path = "../support/mod.rs"]
mod support;
mod tls;
mod wire;
