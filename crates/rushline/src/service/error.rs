//! Why the service did nothing.

use std::borrow::Cow;

use rushline_journal::Unavailable;
use rushline_ledger::{Holding, Millis};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServiceError {
    Unauthenticated,
    /// The caller's role does not allow it.
    Forbidden(Cow<'static, str>),
    /// The request is malformed, whatever the ledger holds.
    Invalid(Cow<'static, str>),
    /// What a form showed of an item is no longer so.
    Changed {
        shown: Holding,
        now_has: Option<Holding>,
    },
    /// A person has stored as much as they may for now.
    AllowanceSpent {
        seconds: u32,
    },
    NoRoom,
    Unavailable(Unavailable),
}

impl ServiceError {
    pub(super) fn invalid(mistake: impl Into<Cow<'static, str>>) -> Self {
        Self::Invalid(mistake.into())
    }

    pub(super) fn allowance_spent(until: Millis, now: Millis) -> Self {
        Self::AllowanceSpent { seconds: (until.0 - now.0).unsigned_abs().div_ceil(1000) as u32 }
    }
}

impl From<Unavailable> for ServiceError {
    fn from(why: Unavailable) -> Self {
        Self::Unavailable(why)
    }
}
