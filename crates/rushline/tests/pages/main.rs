//! The pages for people, through the real binary.
#![cfg(test)]

mod access;
mod applying;
mod basket;
mod calendar;
mod campus;
mod forms;
mod markup;
mod refusals;
#[path = "../support/mod.rs"]
mod support;
