//! The only way to the ledger and the line. The API, the pages, the console and the command line
//! all make these calls, and roles and validation are checked here.

pub mod checks;
pub mod history;
mod ledger;
mod links;
pub mod notices;
pub mod room;
pub mod search;
mod signer;

pub use self::{
    ledger::*,
    links::{link_path, read_link},
    signer::Signer,
};
