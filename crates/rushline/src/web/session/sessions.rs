//! Tells who sent a request, from its cookie or from a trusted proxy's header.

use std::{net::IpAddr, sync::Arc, time::Duration};

use http::{HeaderName, HeaderValue, request::Parts};
use ipnet::IpNet;
use rushline_ledger::{Id, Session, is_id};

use super::{Denied, Me, RateLimiter, SignedCookie, origin::same_origin_or};
use crate::{config::Config, net::Peer, service::Signer};

const SESSION: SignedCookie = SignedCookie("rushline_session");
const LONGEST_NAME: usize = 120;
const BURST: u16 = 100;
const EVERY_MS: u32 = 50;

pub struct Sessions {
    pub signer: Signer,
    lasts: Duration,
    pub(super) public_origin: Option<String>,
    trusted_proxies: Vec<IpNet>,
    header: Option<HeaderName>,
    rate_limit: RateLimiter,
}

impl Sessions {
    pub fn new(config: &Config, signer: Signer) -> Self {
        let public_origin = config
            .public_url
            .as_ref()
            .and_then(|url| Some(format!("{}://{}", url.0.scheme_str()?, url.0.authority()?)));
        Self {
            signer,
            lasts: config.sign_in.session.0,
            public_origin,
            trusted_proxies: config.trusted_proxies.iter().map(|network| network.0).collect(),
            header: config.sign_in.header.clone().map(|header| header.0),
            rate_limit: RateLimiter::new(BURST, EVERY_MS),
        }
    }

    /// A proxy that names people also has to sign them out.
    pub fn can_sign_out(&self) -> bool {
        self.header.is_none()
    }

    /// Who is signed in, whether or not this request of theirs should be served.
    pub fn who(&self, request: &Parts) -> Option<Me> {
        if let Some(id) = self.named_by_proxy(request) {
            return Some(Me::new(id.into(), Id::default(), None));
        }
        let (id, name, session) = self.cookie::<(Id, Id, Session)>(&SESSION, request)?;
        Some(Me::new(id, name, Some(session)))
    }

    /// Who is signed in, unless another site sent the request or they are over their rate limit.
    pub fn admit(&self, request: &Parts) -> Result<Option<Me>, Denied> {
        let Some(me) = self.who(request) else { return Ok(None) };
        self.same_origin(request)?;
        if !self.rate_limit.allows(&me.id) {
            return Err(Denied::TooFast);
        }
        Ok(Some(me))
    }

    /// Like [`super::same_origin`], for the public listener.
    pub fn same_origin(&self, request: &Parts) -> Result<(), Denied> {
        same_origin_or(self.public_origin.as_deref(), request)
    }

    /// The cookie holds the name, so that the waiting page can show it without reading the ledger.
    pub fn start(&self, id: &str, name: &str, session: Session, request: &Parts) -> HeaderValue {
        let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
        self.set_cookie(&SESSION, &(id, name, session), self.lasts, request)
    }

    pub fn end(&self, request: &Parts) -> HeaderValue {
        self.clear_cookie(&SESSION, request)
    }

    pub fn client(&self, request: &Parts) -> Option<IpAddr> {
        peer(request).map(|peer| peer.client(&request.headers, &self.trusted_proxies))
    }

    pub(super) fn came_by_https(&self, request: &Parts) -> bool {
        peer(request).is_some_and(|peer| peer.is_https(&request.headers, &self.trusted_proxies))
    }

    fn named_by_proxy<'a>(&self, request: &'a Parts) -> Option<&'a str> {
        let mut values = request.headers.get_all(self.header.as_ref()?).iter();
        let id = str::from_utf8(values.next()?.as_bytes()).ok()?;
        // With two, the proxy has passed on one that the client wrote. Apache sends "(null)" for nobody.
        let is_valid = values.next().is_none() && is_id(id) && id != "(null)";
        (is_valid && peer(request)?.is_in(&self.trusted_proxies)).then_some(id)
    }
}

fn peer(request: &Parts) -> Option<&Arc<Peer>> {
    request.extensions.get()
}
