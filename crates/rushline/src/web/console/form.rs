//! What a form sent: its query for GET, or else its body.

use std::{str::FromStr, time::Duration};

use axum::{
    body::{Body, Bytes, to_bytes},
    extract::{FromRequest, Request},
};
use http::{HeaderMap, StatusCode, header::CONTENT_TYPE};
use rushline_ledger::Id;

use crate::web::{Problem, api::checked_id};

const PATIENCE: Duration = Duration::from_secs(30);
const LARGEST_FORM: usize = 2 << 20;
/// Above the fields of the widest sheet's form.
const MOST_FIELDS: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(text: &[u8]) -> Result<Self, Problem> {
        let fields: Vec<_> =
            form_urlencoded::parse(text).into_owned().take(MOST_FIELDS + 1).collect();
        if fields.len() > MOST_FIELDS {
            return Err(Problem::bad_request(format!("A form has at most {MOST_FIELDS} fields.")));
        }
        Ok(Self(fields))
    }

    /// As it was sent.
    pub fn exact(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|field| field.0 == name).map(|field| field.1.as_str())
    }

    /// Trimmed, and empty if absent.
    pub fn text(&self, name: &str) -> &str {
        self.exact(name).unwrap_or_default().trim()
    }

    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |field| field.0 == name).map(|field| field.1.trim())
    }

    pub fn id(&self, name: &str) -> Result<Id, Problem> {
        checked_id(name, self.text(name))?;
        Ok(self.text(name).into())
    }

    /// `label` names the field as the form shows it.
    pub fn number<T: FromStr>(&self, name: &str, label: &str) -> Result<Option<T>, Problem> {
        let number = self.given(name).map(str::parse).transpose();
        number
            .map_err(|_| Problem::bad_request(format!("{label} must be a number, within reason.")))
    }
}

impl<S: Send + Sync> FromRequest<S> for Fields {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        if request.method().is_safe() {
            return Self::parse(request.uri().query().unwrap_or_default().as_bytes());
        }
        Self::parse(&body(request.into_body()).await?)
    }
}

pub async fn body(body: Body) -> Result<Bytes, Problem> {
    let read = tokio::time::timeout(PATIENCE, to_bytes(body, LARGEST_FORM)).await;
    read.map_err(|_| too_slow())?.map_err(|_| {
        let detail = format!("The form broke off, or is over {} MB.", LARGEST_FORM >> 20);
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    })
}

pub fn is_upload(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"))
}

pub fn too_slow() -> Problem {
    let detail = "The form took too long to arrive. Nothing was changed.";
    Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", detail)
}

/// Lets a form carry what it was drawn from, so that a change since then is noticed.
pub fn fingerprint(value: &impl std::fmt::Debug) -> String {
    hex::encode(&blake3::hash(format!("{value:?}").as_bytes()).as_bytes()[..8])
}
