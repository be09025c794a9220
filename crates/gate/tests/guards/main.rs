//! The guards as their users call them, on a paused clock.

#![expect(clippy::unwrap_used, clippy::panic, reason = "test helpers")]

mod adaptive;
mod axum_app;
mod breaker;
mod bulkhead;
mod merging;
mod observe;
mod refusals;
mod repeats;
mod site;
#[cfg(unix)]
mod spool;
mod take_over;
