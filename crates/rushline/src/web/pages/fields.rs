//! What a form sent: its query for GET, or else its body.

use std::{str::FromStr, time::Duration};

use axum::body::{Body, to_bytes};
use http::request::Parts;

use super::Trouble;

/// Several times the largest basket, and short enough to come back in an address.
const LARGEST_FORM: usize = 24 << 10;

#[derive(Clone, Debug, Default)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub async fn read(request: &Parts, body: Body, patience: Duration) -> Result<Self, Trouble> {
        let parse = |text: &[u8]| Self(form_urlencoded::parse(text).into_owned().collect());
        if request.method.is_safe() {
            return Ok(parse(request.uri.query().unwrap_or_default().as_bytes()));
        }
        let body = tokio::time::timeout(patience, to_bytes(body, LARGEST_FORM)).await;
        Ok(parse(&body.ok().and_then(Result::ok).ok_or(Trouble::BadForm)?))
    }

    /// A blank field counts as none.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        let named = self.0.iter().filter(move |(field, value)| field == name && !value.is_empty());
        named.map(|(_, value)| value.as_str())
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

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Trouble> {
        self.given(name).map(|it| it.trim().parse()).transpose().map_err(|_| Trouble::BadNumber)
    }

    /// These fields as a query, with `name` set to `value`.
    pub fn query_with(&self, name: &str, value: &str) -> String {
        let others = self.0.iter().filter(|(field, value)| field != name && !value.is_empty());
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(others).append_pair(name, value).finish()
    }
}

/// One page of a long list.
pub struct Paging {
    pub number: usize,
    pub size: usize,
}

/// Links to the pages on either side.
pub struct Pager {
    pub number: usize,
    pub pages: usize,
    pub earlier: Option<String>,
    pub later: Option<String>,
}

impl Paging {
    pub fn of(fields: &Fields, size: usize) -> Self {
        Self { number: fields.text("page").parse::<u32>().map_or(1, |it| it.max(1) as usize), size }
    }

    pub fn skip(&self) -> usize {
        (self.number - 1).saturating_mul(self.size)
    }

    pub fn pager(&self, fields: &Fields, total: usize) -> Pager {
        let (number, pages) = (self.number, total.div_ceil(self.size).max(1));
        let link = |to: usize| format!("?{}", fields.query_with("page", &to.to_string()));
        Pager {
            number,
            pages,
            earlier: (number > 1).then(|| link((number - 1).min(pages))),
            later: (number < pages).then(|| link(number + 1)),
        }
    }
}
