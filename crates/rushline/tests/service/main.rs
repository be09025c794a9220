//! The seat service, through the built binary.
#![cfg(test)]

mod rush;
#[path = "../support/mod.rs"]
mod support;
