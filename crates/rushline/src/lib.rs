//! The `rushline` program. This library is how its tests reach inside; it is not a stable API.

pub mod api;
pub mod audit;
pub mod chart;
pub mod check;
pub mod cli;
pub mod clock;
pub mod config;
pub mod console;
pub mod demo;
pub mod desk;
pub mod diagnostic;
pub mod explain;
pub mod identity;
pub mod journal;
pub mod notify;
pub mod pages;
pub mod problem;
pub mod proxy;
pub mod rehearse;
pub mod room;
pub mod server;
pub mod sheets;
pub mod web;
