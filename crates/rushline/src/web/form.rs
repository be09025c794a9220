//! What a form sent: its query for GET, or else its body.

use std::{str::FromStr, time::Duration};

use axum::body::{Body, Bytes, to_bytes};
use http::request::Parts;

/// Above the fields of the widest sheet's form.
pub const MOST_FIELDS: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct Fields(pub Vec<(String, String)>);

#[derive(Clone, Copy, Debug)]
pub enum FormError {
    TooSlow,
    /// Or it broke off.
    TooLarge,
    TooManyFields,
}

impl Fields {
    pub async fn read(
        request: &Parts,
        body: Body,
        largest: usize,
        patience: Duration,
    ) -> Result<Self, FormError> {
        if request.method.is_safe() {
            return Self::parse(request.uri.query().unwrap_or_default().as_bytes());
        }
        Self::parse(&Self::body(body, largest, patience).await?)
    }

    pub async fn body(body: Body, largest: usize, patience: Duration) -> Result<Bytes, FormError> {
        let read = tokio::time::timeout(patience, to_bytes(body, largest)).await;
        read.map_err(|_| FormError::TooSlow)?.map_err(|_| FormError::TooLarge)
    }

    pub fn parse(text: &[u8]) -> Result<Self, FormError> {
        let fields =
            Self(form_urlencoded::parse(text).into_owned().take(MOST_FIELDS + 1).collect());
        if fields.0.len() > MOST_FIELDS { Err(FormError::TooManyFields) } else { Ok(fields) }
    }

    /// Empty if there are too many.
    pub fn of_query(request: &Parts) -> Self {
        Self::parse(request.uri.query().unwrap_or_default().as_bytes()).unwrap_or_default()
    }

    /// The first, as it was sent.
    pub fn exact(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|field| field.0 == name).map(|field| field.1.as_str())
    }

    /// Trimmed. A blank field counts as none.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        let named = self.0.iter().filter(move |field| field.0 == name);
        named.map(|field| field.1.trim()).filter(|value| !value.is_empty())
    }

    pub fn given(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn text(&self, name: &str) -> &str {
        self.given(name).unwrap_or_default()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.given(name).is_some_and(|value| value != "0")
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>, T::Err> {
        self.given(name).map(str::parse).transpose()
    }

    /// These fields as a query, with `name` set to `value`.
    pub fn query_with(&self, name: &str, value: &str) -> String {
        let others = self.0.iter().filter(|(field, value)| field != name && !value.is_empty());
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(others).append_pair(name, value).finish()
    }
}
