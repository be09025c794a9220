//! The signed-in person, as an argument of a handler.

use axum::{
    extract::{FromRef, FromRequestParts, OptionalFromRequestParts},
    response::{IntoResponse, Response},
};
use http::{StatusCode, request::Parts};
use rushline_ledger::{Id, Session};

use super::Sessions;
use crate::{service::Caller, web::Problem};

/// Whether their session was revoked shows only when `caller` is used at the service.
#[derive(Clone, Debug)]
pub struct Me {
    pub id: Id,
    /// As it was when they signed in. Empty if there was none, or if a proxy named them.
    name: Id,
    pub caller: Caller,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denied {
    SignedOut,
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

impl<S: Sync> OptionalFromRequestParts<S> for Me
where
    Sessions: FromRef<S>,
{
    type Rejection = Denied;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Option<Self>, Denied> {
        Sessions::from_ref(state).admit(request)
    }
}

impl<S: Sync> FromRequestParts<S> for Me
where
    Sessions: FromRef<S>,
{
    type Rejection = Denied;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Denied> {
        Sessions::from_ref(state).admit(request)?.ok_or(Denied::SignedOut)
    }
}

impl From<Denied> for Problem {
    fn from(denied: Denied) -> Self {
        match denied {
            Denied::SignedOut => {
                Self::new(StatusCode::UNAUTHORIZED, "unauthenticated", "Sign in first.")
            }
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

impl IntoResponse for Denied {
    fn into_response(self) -> Response {
        Problem::from(self).into_response()
    }
}
