//! `[mail]` and `[[webhook]]` in `rushline.toml`.

use std::fmt;

use rushline_ledger::Span;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mail {
    pub url: Secret,
    pub from: String,
    /// The language of notices. A sign-in link is mailed in the language of the browser that asked for it.
    pub language: Option<String>,
    #[serde(default = "default_timeout")]
    pub timeout: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// Its path or query may hold a token.
    pub url: Secret,
    pub secret: Secret,
    /// Keeps its undelivered notices through a change of `url`.
    pub name: Option<String>,
    #[serde(default = "default_timeout")]
    pub timeout: Span,
}

/// Text that is never shown. It is validated after loading, as a parse error would quote its line.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("(secret)")
    }
}

fn default_timeout() -> Span {
    Span::seconds(30)
}
