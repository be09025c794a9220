//! The `rushline` program. This library is how its tests reach inside; it is not a stable API.

pub mod sheets;
