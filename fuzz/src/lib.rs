//! The parsers alone, so that a fuzzer's build leaves out the server and its stores.

#[path = "../../crates/sheets/src/message.rs"]
mod message;
#[path = "../../crates/sheets/src/values/mod.rs"]
pub mod values;

#[path = "../../crates/rushline/src/net/origin"]
pub mod origin {
    pub mod headers;
    pub mod response;
}

pub use message::{Message, Remedy};
