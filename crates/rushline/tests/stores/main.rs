//! The stores: one suite that both pass, and what only PostgreSQL has to face.
#![cfg(test)]

mod both;
mod place;
#[path = "../support/postgres.rs"]
mod postgres;
#[path = "../support/mod.rs"]
mod support;
mod tally;
