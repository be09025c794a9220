//! The gate's sections of `rushline.toml`.

use std::{fmt, net::SocketAddr, num::NonZeroU32, path::PathBuf};

use http::{Method, Uri};
use ipnet::IpNet;
use rushline_gate::{Merge, Spool};
use rushline_ledger::Span;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::pattern::Pattern;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    /// Only counts what the gate would do.
    Observe,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    pub url: Url,
    pub ca: Option<PathBuf>,
    pub keep_host: Option<bool>,
    pub adaptive: Option<bool>,
    pub threads: Option<NonZeroU32>,
    pub db_connections: Option<NonZeroU32>,
    pub connections_per_request: Option<NonZeroU32>,
    pub queue: Option<u32>,
    pub queue_timeout: Option<Span>,
    pub timeout: Option<Span>,
    pub give_up: Option<GiveUp>,
    pub per_session: Option<NonZeroU32>,
    pub streams: Option<u32>,
    #[serde(default)]
    pub spool: SpoolLimits,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { total_mib = 0 }")]
pub struct SpoolLimits {
    pub total_mib: u32,
    pub response_mib: u32,
}

impl Default for SpoolLimits {
    fn default() -> Self {
        let mib = |bytes| (bytes >> 20) as u32;
        Self { total_mib: mib(Spool::LIMIT), response_mib: mib(Spool::PER_RESPONSE) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Repeats {
    pub window: Span,
    pub remember: Span,
    pub session_cookies: Vec<String>,
    pub ignore_headers: Vec<String>,
    pub ignore_cookies: Vec<String>,
}

impl Default for Repeats {
    fn default() -> Self {
        Self {
            window: Span::seconds(3),
            remember: Span::seconds(600),
            session_cookies: rushline_gate::SESSION_COOKIES
                .iter()
                .map(|&name| name.into())
                .collect(),
            ignore_headers: Vec::new(),
            ignore_cookies: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub name: String,
    pub path: Option<Pattern>,
    pub host: Option<String>,
    #[serde(default)]
    pub methods: Vec<Verb>,
    pub limit: Option<Limit>,
    pub queue: Option<u32>,
    pub queue_timeout: Option<Span>,
    pub timeout: Option<Span>,
    pub window: Option<Span>,
    #[serde(default)]
    pub repeats: Merge,
    pub hold_slot: Option<bool>,
    pub room: Option<bool>,
    pub mode: Option<Mode>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outbound {
    pub name: String,
    pub listen: SocketAddr,
    pub url: Url,
    pub ca: Option<PathBuf>,
    pub limit: Option<Limit>,
    pub queue: Option<u32>,
    pub queue_timeout: Option<Span>,
    pub timeout: Option<Span>,
    pub mode: Option<Mode>,
}

/// A number of requests at once, or a share of the origin's threads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Count(u32),
    Percent(f64),
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let count = |count: i64| count.try_into().ok().filter(|&count| count > 0).map(Self::Count);
        let limit = match toml::Value::deserialize(from)? {
            toml::Value::Integer(number) => count(number),
            toml::Value::String(text) => match text.trim().strip_suffix('%') {
                Some(share) => (share.trim().parse().ok())
                    .filter(|&share| share > 0.0 && share <= 100.0)
                    .map(Self::Percent),
                None => text.trim().parse().ok().and_then(count),
            },
            _ => None,
        };
        limit.ok_or_else(|| {
            de::Error::custom("a limit is a number above 0, such as 25, or a share up to \"100%\"")
        })
    }
}

/// A length of time, or `"never"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct GiveUp(pub Option<Span>);

impl TryFrom<String> for GiveUp {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("never") {
            return Ok(Self(None));
        }
        text.parse().map(|span| Self(Some(span))).map_err(|why| format!("{why}, nor \"never\""))
    }
}

/// An HTTP method, in any letter case.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Verb(pub Method);

impl TryFrom<String> for Verb {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // A misspelt one would match nothing, and leave its route unguarded.
        const KNOWN: &str = "GET HEAD POST PUT PATCH DELETE OPTIONS TRACE QUERY PURGE SEARCH REPORT \
                             PROPFIND PROPPATCH MKCOL MKCALENDAR COPY MOVE LOCK UNLOCK";
        let known = KNOWN.split(' ').find(|known| known.eq_ignore_ascii_case(&text));
        let method = known.and_then(|known| known.parse().ok());
        method.map(Self).ok_or_else(|| format!("{text:?} is not an HTTP method, such as \"POST\""))
    }
}

/// An `http` or `https` address, with no credentials or query.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Url(pub Uri);

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = |url: &Uri| {
            let (host, authority) = (url.host().unwrap_or_default(), url.authority());
            matches!(url.scheme_str(), Some("http" | "https"))
                && !host.is_empty()
                && authority.is_some_and(|all| all == host || url.port().is_some())
                && !text.contains(['@', '?', '#'])
        };
        text.parse().ok().filter(is_plain).map(Self).ok_or(
            "expected an address such as \"http://127.0.0.1:9000\", with no credentials or query",
        )
    }
}

impl fmt::Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0.to_string().trim_end_matches('/'))
    }
}

/// A range of addresses, or one address.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(pub IpNet);

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from));
        network
            .map(Self)
            .map_err(|_| format!("{text:?} is not an address or a range such as \"10.0.0.0/8\""))
    }
}
