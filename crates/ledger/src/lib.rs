//! Decides who gets each seat: first come, first served, and never oversold.
//!
//! A [`Ledger`] reads no clock and does no I/O. Each command takes the time, checks everything,
//! and only then records [`Event`]s. Store those events before answering; replaying them rebuilds
//! the same ledger.
//!
//! ```
//! use rushline_ledger::{Ask, Code, Edit, Item, Ledger, Millis, Outcome};
//!
//! let (mut ledger, now) = (Ledger::default(), Millis(0));
//! let pottery = Item { capacity: Some(1), ..Item::new("pottery") };
//! ledger.edit("registrar", &Edit::items([pottery]), now)?;
//!
//! let first = ledger.ask(&Ask::apply("portal", "s1", ["pottery"]), now);
//! let second = ledger.ask(&Ask::apply("portal", "s2", ["pottery"]), now);
//! assert_eq!(first.result, Ok(Outcome::Granted));
//! assert_eq!(second.code(), Some(Code::Full));
//! assert_eq!(ledger.take_events().count(), 3);
//! # Ok::<(), rushline_ledger::EditError>(())
//! ```

mod ask;
mod decide;
mod event;
mod records;
mod refusal;
mod state;

pub use ask::{Action, Answer, Ask, Outcome, RequestKey};
pub use decide::{Edit, EditError, Withdrawal};
pub use event::{Asked, Cause, Decision, Edited, Event, Grant, Grants, Joined, Revoked, SignedOut};
pub use records::*;
pub use refusal::{Code, Deadline, Opening, Refusal, Wording};
pub use state::{Account, Catalogue, Holding, Keys, Ledger, Pending, Seat, Session, Stock, Waiter};

/// The name of an item, person, course, term, group, tag or caller. Always text: `007` is not `7`.
pub type Id = compact_str::CompactString;

/// A list that nearly always holds one id.
pub type Ids = smallvec::SmallVec<[Id; 1]>;

/// The place of an event in the journal, counted from 1.
pub type Seq = u64;

/// The caller that the journal names for what people do for themselves.
pub const BY_SELF: &str = "self";

/// The longest [`Id`], in bytes.
pub const LONGEST_ID: usize = 200;

/// Whether `text` can be an id: not empty or too long, and free of control characters.
pub fn is_id(text: &str) -> bool {
    (1..=LONGEST_ID).contains(&text.len()) && !text.contains(char::is_control)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
