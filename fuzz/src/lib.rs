//! The readers of cells alone, so that a fuzzer's build leaves out the server and its stores.

#[path = "../../crates/sheets/src"]
pub mod sheets {
    pub mod values;
}
