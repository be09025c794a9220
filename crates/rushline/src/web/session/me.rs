//! The signed-in person, and why a request of theirs may be refused.

use http::StatusCode;
use rushline_ledger::{Id, Session};

use crate::{service::Caller, web::Problem};

/// Their session may have been revoked. The service checks that each time it is given `caller`.
#[derive(Clone, Debug)]
pub struct Me {
    pub id: Id,
    /// As it was when they signed in. Empty if there was none, or if a proxy named them.
    name: Id,
    pub caller: Caller,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denied {
    OtherSite,
    TooFast,
}

impl Me {
    pub fn new(id: Id, name: Id, session: Option<Session>) -> Self {
        Self { caller: Caller::of_person(id.clone(), session), id, name }
    }

    /// Enough to tell them from a namesake.
    pub fn label(&self) -> String {
        if self.name.is_empty() {
            self.id.to_string()
        } else {
            format!("{} ({})", self.name, self.id)
        }
    }
}

impl From<Denied> for Problem {
    fn from(denied: Denied) -> Self {
        match denied {
            Denied::OtherSite => {
                Self::forbidden("This request came from another site, so nothing was changed.")
            }
            Denied::TooFast => Self::new(
                StatusCode::TOO_MANY_REQUESTS,
                "too_fast",
                "You are sending requests too fast. Nothing was changed; wait a moment.",
            ),
        }
    }
}
