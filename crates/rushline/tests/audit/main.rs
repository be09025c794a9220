//! `audit` and `explain`, on journals that are written with chosen times, or forged.
#![cfg(test)]

mod explain;
mod faults;
mod script;
#[path = "../support/mod.rs"]
mod support;
