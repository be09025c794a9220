//! The only way to the ledger and the line. The API, the pages, the console and the command line
//! all make these calls, and roles and validation are checked here.

pub mod checks;
mod error;
pub mod history;
mod ledger;
mod links;
pub mod notices;
pub mod room;
pub mod search;
mod signer;

pub use rushline_journal::{Entry, Unavailable, clock};

pub use self::{
    error::ServiceError,
    ledger::{
        BY_COMMAND_LINE, Caller, Change, Command, Credential, JournalReader, LedgerService,
        MailedLink, Opening, RecordError, SignInError, check_id, check_key, key_name, new_key,
    },
    links::{link_path, read_link},
    signer::Signer,
};
