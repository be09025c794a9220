//! Import and export, with no store and no HTTP.
//!
//! An import has two steps. [`Import::read`] parses and checks a file, outside any lock.
//! [`Import::apply`] merges it into a ledger, all rows or none, and is quick enough for a turn.

mod columns;
pub mod diagnostic;
mod export;
mod fault;
mod fields;
mod import;
mod message;
mod options;
mod print;
mod report;
mod slots;
mod table;
pub mod values;

pub use columns::{Preview, preview};
pub use export::{Format, History, Listing, Out, export, export_history, write_rows};
pub use fault::{Errors, Fault, some_of};
pub use fields::{Field, Kind};
pub use import::Import;
pub use message::{Message, Remedy};
pub use options::Options;
pub use print::{item_fields, person_fields};
pub use report::Report;
pub use slots::Slots;
pub use table::{LARGEST_FILE, text_of};
pub use values::{DateOrder, print_meeting, print_meetings};
