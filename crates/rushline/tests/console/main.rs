//! The console, through the built binary.
#![cfg(test)]

mod access;
mod browser;
mod editing;
mod forms;
mod keys;
mod markup;
mod room;
#[path = "../support/mod.rs"]
mod support;
mod uploads;
mod watching;
