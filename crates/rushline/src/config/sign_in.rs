//! `[sign_in]` in `rushline.toml`.

use http::HeaderName;
use rushline_ledger::Span;
use serde::Deserialize;

use super::notices::Secret;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignIn {
    /// How long someone stays signed in.
    pub session: Span,
    pub issuer: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub id_claim: Option<String>,
    /// Asked for besides `openid`.
    pub scopes: Option<Vec<String>>,
    pub header: Option<Header>,
    pub email: bool,
}

/// The header in which a trusted proxy names the person.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Header(pub HeaderName);

impl Default for SignIn {
    fn default() -> Self {
        Self {
            session: Span::seconds(12 * 3600),
            issuer: None,
            client_id: None,
            client_secret: None,
            id_claim: None,
            scopes: None,
            header: None,
            email: false,
        }
    }
}

impl TryFrom<String> for Header {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = text.parse().map(Self);
        name.map_err(|_| format!("{text:?} is not the name of a header, such as \"Remote-User\""))
    }
}
