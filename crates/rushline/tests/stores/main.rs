//! The stores: one suite that both pass, and what only PostgreSQL has to face.
#![cfg(test)]

mod alerts;
mod both;
#[path = "../support/clock.rs"]
mod clock;
mod clocks;
mod connecting;
mod failovers;
mod faults;
mod formats;
mod load;
mod locks;
mod losses;
mod nodes;
mod place;
#[path = "../support/postgres.rs"]
mod postgres;
mod relay;
mod released;
#[path = "../support/mod.rs"]
mod support;
mod tally;
mod tls;
