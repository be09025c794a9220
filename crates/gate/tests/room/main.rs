//! The waiting room as its users call it, on a paused clock.

#![expect(clippy::unwrap_used, reason = "test helpers")]

mod controls;
mod order;
mod page;
mod passes;
mod simulation;
mod site;
