//! Puts the room in front of an origin, or of rushline's own routes, and tells it who is asking.

use std::{convert::Infallible, sync::Arc};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderMap, header::AUTHORIZATION};
use ipnet::IpNet;
use rushline_gate::{
    Body,
    room::{Arrival, Aside, Language, Room, Secret},
};
use tower::{Layer, Service, ServiceExt};

use crate::{
    api::Api,
    config::{Config, gate::Mode},
    identity,
    proxy::Peer,
};

/// The room under one configuration.
pub struct Door {
    pub(super) room: Room,
    pub(super) secret: Secret,
    pub(super) base: String,
    mode: Mode,
    trusted_proxies: Vec<IpNet>,
}

/// The address that visitors use, without a path.
pub fn base_of(config: &Config) -> String {
    let scheme = if config.tls.is_some() { "https" } else { "http" };
    config
        .public_url
        .as_ref()
        .map_or(format!("{scheme}://{}", config.listen), |url| url.to_string())
}

impl Door {
    pub(super) fn new(room: Room, secret: Secret, config: &Config) -> Self {
        let base = base_of(config);
        Self {
            room: room.https(base.starts_with("https:")),
            secret,
            base,
            mode: config.mode,
            trusted_proxies: config.trusted_proxies.iter().map(|network| network.0).collect(),
        }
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

fn says_https(headers: &HeaderMap) -> bool {
    headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https")
}

async fn has_key(api: &Api, headers: &HeaderMap) -> bool {
    let value = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let Some(key) = value.and_then(|value| value.split_whitespace().nth(1)) else { return false };
    api.desk.authenticate(key.as_bytes()).await.is_ok()
}

/// Middleware for the public listener when there is no origin. It adds to any [`Arrival`] that an
/// outer layer has left.
pub async fn before_own_routes(State(api): State<Api>, request: Request, next: Next) -> Response {
    let Some(door) = api.rooms.door() else { return next.run(request).await };
    let (mut head, body) = request.into_parts();
    let mut arrival = head.extensions.remove::<Arrival>().unwrap_or_default();
    arrival.skips |= identity::is_sign_in(head.uri.path()) || has_key(&api, &head.headers).await;
    arrival.is_observed = door.mode == Mode::Observe;
    let peer = head.extensions.get::<Arc<Peer>>();
    arrival.is_https =
        says_https(&head.headers) && peer.is_some_and(|peer| peer.is_in(&door.trusted_proxies));
    arrival.person = arrival.person.or_else(|| Some(api.sessions.who(&head)?.id.to_string()));
    if arrival.person.is_none() {
        arrival.aside.get_or_insert_with(sign_in_first);
    }
    head.extensions.insert(arrival);
    let routes =
        next.map_request(|request: http::Request<Body>| request.map(axum::body::Body::new));
    let Ok(response) = door.room.layer(routes).call(Request::from_parts(head, body)).await;
    response.map(axum::body::Body::new)
}

/// A place taken before signing in cannot be kept, or one person could hold any number.
fn sign_in_first() -> Aside {
    Arc::new(|language| {
        match language {
            Language::English => {
                r#"<p><a href="/sign-in">Sign in first</a> if you have come for a seat. Signing in later puts you at the back of the line.</p>"#
            }
            Language::Korean => {
                r#"<p>신청하시려면 <a href="/sign-in">먼저 로그인</a>해 주세요. 나중에 로그인하면 맨 뒤에서 다시 기다리게 됩니다.</p>"#
            }
        }
        .into()
    })
}
