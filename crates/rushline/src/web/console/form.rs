//! The console's limits on a form, and its words for what is wrong with one.

use std::{str::FromStr, time::Duration};

use axum::extract::{FromRequest, Request};
use http::StatusCode;
use rushline_ledger::Id;

use crate::{
    service::check_id,
    web::{Fields, FormError, MOST_FIELDS, Problem},
};

pub const READ_TIMEOUT: Duration = Duration::from_secs(30);
pub const LARGEST_FORM: usize = 2 << 20;

impl Fields {
    pub(super) fn id(&self, name: &str) -> Result<Id, Problem> {
        check_id(name, self.text(name))?;
        Ok(self.text(name).into())
    }

    /// `label` names the field as the form shows it.
    pub(super) fn number<T: FromStr>(&self, name: &str, label: &str) -> Result<Option<T>, Problem> {
        let advice = |_| Problem::bad_request(format!("{label} must be a number, within reason."));
        self.parsed(name).map_err(advice)
    }
}

impl<S: Send + Sync> FromRequest<S> for Fields {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        Ok(Self::read(&head, body, LARGEST_FORM, READ_TIMEOUT).await?)
    }
}

impl From<FormError> for Problem {
    fn from(error: FormError) -> Self {
        match error {
            FormError::TooSlow => {
                let detail = "The form took too long to arrive. Nothing was changed.";
                Self::new(StatusCode::REQUEST_TIMEOUT, "timeout", detail)
            }
            FormError::TooLarge => {
                let detail = format!("The form broke off, or is over {} MB.", LARGEST_FORM >> 20);
                Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
            }
            FormError::TooManyFields => {
                Self::bad_request(format!("A form has at most {MOST_FIELDS} fields."))
            }
        }
    }
}

/// Lets a form carry what it was drawn from, so that a change since then is noticed.
pub fn fingerprint(value: &impl std::fmt::Debug) -> String {
    hex::encode(&blake3::hash(format!("{value:?}").as_bytes()).as_bytes()[..8])
}
