//! The waiting room, through the built binary.
#![cfg(test)]

mod admission;
mod controls;
#[allow(dead_code, reason = "shared with the proxy's tests")]
#[path = "../proxy/mock.rs"]
mod mock;
mod operating;
mod own_routes;
mod pacing;
#[path = "../support/postgres.rs"]
mod postgres;
#[allow(dead_code, reason = "shared with the proxy's tests")]
#[path = "../proxy/rig.rs"]
mod rig;
mod stopping;
mod stores;
#[path = "../support/mod.rs"]
mod support;
mod visitor;
#[path = "../proxy/wire.rs"]
mod wire;
