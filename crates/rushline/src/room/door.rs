//! The room under one configuration, and how it stands in front of an origin.

use std::convert::Infallible;

use ipnet::IpNet;
use rushline_gate::{
    Body,
    room::{Arrival, Room, Secret, time_of},
};
use rushline_ledger::Millis;
use tower::{Layer, Service};

use crate::config::{Config, gate::Mode};

pub struct Door {
    pub(super) room: Room,
    pub(super) secret: Secret,
    pub(super) base: String,
    pub(super) mode: Mode,
    pub(super) trusted_proxies: Vec<IpNet>,
}

impl Door {
    pub(super) fn new(room: Room, secret: Secret, config: &Config) -> Self {
        let base = crate::identity::public_site(config);
        Self {
            room: room.https(base.starts_with("https:")),
            secret,
            base,
            mode: config.mode,
            trusted_proxies: config.trusted_proxies.iter().map(|network| network.0).collect(),
        }
    }

    /// The opening time in effect, which may have passed.
    pub fn opens(&self) -> Option<Millis> {
        self.room.keeper().view().0.rules().opens.map(|opens| Millis(time_of(opens)))
    }

    /// Frees their slot. If the store is away, it lapses instead.
    pub async fn sign_out(&self, person: &str) {
        let _ = self.room.sign_out(person).await;
    }

    /// Guards a request for the origin, whose route has this `room` and `mode`.
    pub fn before_origin<S>(
        &self,
        (has_room, mode): (bool, Mode),
        is_from_trusted_proxy: bool,
        mut request: http::Request<Body>,
        origin: S,
    ) -> impl Future<Output = Result<http::Response<Body>, Infallible>> + Send + use<S>
    where
        S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
        S: Service<http::Request<Body>, Future: Send> + Clone + Send + 'static,
    {
        let is_observed = mode == Mode::Observe;
        // People on an observed route must not take slots from those who really wait.
        let skips = !has_room || is_observed && self.mode == Mode::Enforce;
        let is_https = is_from_trusted_proxy && says_https(request.headers());
        if skips || is_observed || is_https {
            let arrival = Arrival { skips, is_observed, is_https, ..Arrival::default() };
            request.extensions_mut().insert(arrival);
        }
        self.room.layer(origin).call(request)
    }
}

pub(super) fn says_https(headers: &http::HeaderMap) -> bool {
    headers.get("x-forwarded-proto").is_some_and(|scheme| scheme.as_bytes().starts_with(b"https"))
}
