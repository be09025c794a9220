//! The waiting room as its users call it, on a paused clock.

#![expect(clippy::unwrap_used, reason = "test helpers")]

mod controls;
mod crowd;
mod following;
#[expect(clippy::disallowed_methods, reason = "times requests on the paused clock")]
mod front;
#[expect(clippy::disallowed_methods, reason = "a room opens by the wall clock")]
mod order;
mod pace;
mod page;
mod passes;
mod simulation;
mod site;
mod slots;
