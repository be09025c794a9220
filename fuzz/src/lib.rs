//! The readers of cells alone, so that a fuzzer's build leaves out the server and its stores.

#[path = "../../crates/rushline/src/sheets"]
pub mod sheets {
    pub mod values;
}
