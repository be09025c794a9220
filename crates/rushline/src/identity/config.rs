//! `[sign_in]` in `rushline.toml`.

use http::HeaderName;
use serde::Deserialize;

use crate::config::Span;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignIn {
    /// How long someone stays signed in.
    pub session: Span,
    pub header: Option<Header>,
}

/// The header in which a trusted proxy names the person.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Header(pub HeaderName);

impl Default for SignIn {
    fn default() -> Self {
        Self { session: Span::seconds(12 * 3600), header: None }
    }
}

impl TryFrom<String> for Header {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = text.parse().map(Self);
        name.map_err(|_| format!("{text:?} is not the name of a header, such as \"Remote-User\""))
    }
}
