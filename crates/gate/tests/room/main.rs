//! The waiting room as its users call it, on a paused clock.

#![expect(clippy::unwrap_used, reason = "test helpers")]

mod controls;
#[expect(clippy::disallowed_methods, reason = "a room opens by the wall clock")]
mod order;
mod page;
mod passes;
mod simulation;
mod site;
