//! The `rushline` program. This library is how its tests reach inside; it is not a stable API.
//!
//! The modules are floors, and each uses only those below it. ARCHITECTURE.md gives their order.

pub mod cli;
pub mod config;
pub mod net;
pub mod proxy;
pub mod server;
pub mod service;
pub mod web;
