//! Every HTTP answer that is not a success: `application/problem+json` with a stable code.

use std::{borrow::Cow, sync::Arc};

use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use rushline_gate::Problem as Document;
use rushline_ledger::{Code, Refusal, Seq};
use serde::{Serialize, Serializer};

use crate::service::{ServiceError, Unavailable};

#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub detail: Cow<'static, str>,
    cause: Cause,
    /// In seconds, where the status asks to try again.
    retry_after: u32,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Cause {
    Code {
        code: &'static str,
    },
    Ledger {
        #[serde(flatten)]
        refusal: Arc<Refusal>,
        #[serde(skip_serializing_if = "Option::is_none")]
        seq: Option<Seq>,
    },
}

impl Problem {
    pub fn new(
        status: StatusCode,
        code: &'static str,
        detail: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { status, detail: detail.into(), cause: Cause::Code { code }, retry_after: 1 }
    }

    pub fn bad_request(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", detail)
    }

    pub fn forbidden(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    pub fn refused(refusal: Arc<Refusal>, seq: Option<Seq>) -> Self {
        let status = match refusal.code() {
            Code::UnknownItem | Code::UnknownPerson => StatusCode::NOT_FOUND,
            Code::KeyReused | Code::InvalidCredits => StatusCode::UNPROCESSABLE_ENTITY,
            Code::Busy => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        };
        let detail = refusal.to_string().into();
        Self { status, detail, cause: Cause::Ledger { refusal, seq }, retry_after: 1 }
    }

    fn document(&self) -> Document<'_, &Cause> {
        Document::new(self.status, None, &self.detail, &self.cause)
    }
}

impl Serialize for Problem {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.document().serialize(to)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response: Response = self.document().response();
        let headers = response.headers_mut();
        match self.status {
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                headers.insert(header::RETRY_AFTER, self.retry_after.into())
            }
            StatusCode::UNAUTHORIZED => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            _ => None,
        };
        // The pages and the console replace the response with a page made from this.
        response.extensions_mut().insert(self);
        response
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self::refused(Arc::new(refusal), None)
    }
}

impl From<Unavailable> for Problem {
    fn from(why: Unavailable) -> Self {
        let code = match why {
            Unavailable::Busy => "busy",
            Unavailable::StoreDown | Unavailable::Outdated => "store_down",
            Unavailable::OutcomeUnknown => "outcome_unknown",
        };
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, why.to_string())
    }
}

impl From<ServiceError> for Problem {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::Unavailable(why) => why.into(),
            ServiceError::Forbidden(why) => Self::forbidden(why),
            ServiceError::Invalid(mistake) => Self::bad_request(mistake),
            ServiceError::NoRoom => Self::new(
                StatusCode::NOT_FOUND,
                "no_room",
                "There is no waiting room. Add `[room]` to the configuration, and send SIGHUP.",
            ),
            ServiceError::Changed { .. } => Self::new(
                StatusCode::CONFLICT,
                "changed",
                "What this person has of the item is no longer what the page showed. \
                 Nothing was changed.",
            ),
            ServiceError::AllowanceSpent { seconds } => {
                let detail = "You have sent very many requests. Nothing was changed; wait a while.";
                let problem = Self::new(StatusCode::TOO_MANY_REQUESTS, "too_fast", detail);
                Self { retry_after: seconds, ..problem }
            }
            ServiceError::Unauthenticated => Self::new(
                StatusCode::UNAUTHORIZED,
                "unauthenticated",
                "Send `Authorization: Bearer KEY`, with a key from `rushline key create` \
                 that has not been revoked, or sign in.",
            ),
        }
    }
}
