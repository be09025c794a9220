//! Mistakes in the data and the store that would show only on the day.

pub mod data;
pub mod store;
