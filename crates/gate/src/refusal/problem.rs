//! The one writer of `application/problem+json` (RFC 9457).

use http::{Response, StatusCode};
use serde::{Serialize, Serializer};

use super::{answer, json};

/// A problem document, with the further members of `M`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Problem<'a, M = ()> {
    /// The response's status.
    #[serde(serialize_with = "as_number")]
    pub status: StatusCode,
    /// The stable name of the cause. `None` only if `members` has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'a str>,
    /// A few words for the kind of problem.
    pub title: &'a str,
    /// What went wrong, and what to do next.
    pub detail: &'a str,
    /// Whether the request had its effect, where that is stated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processed: Option<&'a str>,
    /// Written beside the other fields.
    #[serde(flatten)]
    pub members: M,
}

impl<'a, M: Serialize> Problem<'a, M> {
    /// With the status's usual name for its title.
    pub fn new(status: StatusCode, code: Option<&'a str>, detail: &'a str, members: M) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self { status, code, title, detail, processed: None, members }
    }

    /// The whole response, which no cache may keep.
    pub fn response<B: From<Vec<u8>>>(&self) -> Response<B> {
        answer(self.status, "application/problem+json", json(self))
    }
}

fn as_number<S: Serializer>(status: &StatusCode, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_u16(status.as_u16())
}
