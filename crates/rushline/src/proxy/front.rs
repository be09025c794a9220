//! What a listener does with a request: choose its route, pass its guards, call the origin.

use std::{convert::Infallible, sync::Arc};

use arc_swap::ArcSwap;
use futures_util::FutureExt;
use http::{
    HeaderValue, Method, Request, Response, Version,
    header::{HOST, TRANSFER_ENCODING},
    request::Parts,
};
use hyper::{body::Incoming, upgrade::OnUpgrade};
use ipnet::IpNet;
use rushline_gate::{AuthenticatedConnection, Body, Format, Refusal, StreamSlot};
use rushline_ledger::Span;
use tower::{Layer, Service, service_fn};

use super::{access_log, minimum_rate::MinimumRate, request_id, route::Route, select::select};
use crate::{
    config::gate::Mode,
    net::{
        Handler, Peer, burst,
        origin::{Claim, Forwarding, Origin, Sending, Switched, host_of, upgrade_of},
    },
};

/// The site, or one outbound service. A request keeps the routing under which it arrived.
pub struct Front {
    pub(super) routing: ArcSwap<Routing>,
}

pub(super) struct Routing {
    pub origin: Arc<Origin>,
    pub routes: Vec<Route>,
    /// An outside service is told nothing about who calls it.
    pub is_outbound: bool,
    pub rooms: Option<crate::service::room::Rooms>,
    pub trusted_proxies: Vec<IpNet>,
    pub body_timeout: Span,
    pub access_log: bool,
}

impl Front {
    /// Whether connections to the origin keep failing.
    pub fn origin_is_down(&self) -> bool {
        self.routing.load().origin.is_down()
    }
}

impl Handler for Arc<Front> {
    type Body = Body;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Body>> + Send + 'static + use<> {
        let routing = self.routing.load();
        let (mut head, body) = request.into_parts();
        let id = request_id::of(&head.headers);
        let route = routing.route_of(&head);
        let client = peer.client(&head.headers, &routing.trusted_proxies);
        let mut log = routing.access_log.then(|| {
            access_log::Line::begin(&head, client, &id, route.map_or("", |route| &route.plan.name))
        });
        let upgrade = upgrade_of(&head).is_some().then(|| head.extensions.remove::<OnUpgrade>());
        let guarded = match route {
            Ok(route) => {
                head.extensions.insert(client);
                // The guards judge the call as the origin gets it, where nothing is a gRPC stream.
                head.version = head.version.min(Version::HTTP_11);
                let body = Body::new(MinimumRate::new(body, routing.body_timeout.0));
                Ok(routing.guard(route, Request::from_parts(head, body), peer, &id))
            }
            Err(refusal) => Err((refusal, Format::of(&head.headers))),
        };
        async move {
            let mut response = match guarded {
                Ok(guarded) => guarded.await.unwrap_or_else(|never| match never {}),
                Err((refusal, format)) => refusal.response(format),
            };
            response.headers_mut().entry(request_id::HEADER).or_insert(id);
            if let Some(log) = &mut log {
                log.answered(&response);
            }
            if let Some(client) = upgrade.flatten() {
                tunnel(&mut response, client);
            }
            burst::join().await;
            response
        }
    }
}

impl Routing {
    fn route_of(&self, request: &Parts) -> Result<&Route, Refusal> {
        let (host, path) = (host_of(request), request.uri.path());
        let mut codings = request.headers.get_all(TRANSFER_ENCODING).iter();
        let is_sound = (path.starts_with('/') || path == "*" && request.method == Method::OPTIONS)
            && request.method != Method::CONNECT
            && (host.is_some() || request.version < Version::HTTP_11)
            && request.headers.get_all(HOST).iter().nth(1).is_none()
            && codings.next().is_none_or(|only| only.as_bytes().eq_ignore_ascii_case(b"chunked"))
            && codings.next().is_none();
        if !is_sound {
            return Err(Refusal::Malformed);
        }
        select(&self.routes, &request.method, host.unwrap_or_default(), path.as_bytes())
    }

    fn guard(
        &self,
        route: &Route,
        mut request: Request<Body>,
        peer: &Arc<Peer>,
        id: &HeaderValue,
    ) -> impl Future<Output = Result<Response<Body>, Infallible>> + Send + use<> {
        let (origin, client, peer) = (Arc::clone(&self.origin), peer, Arc::clone(peer));
        let request_id = (!self.is_outbound).then(|| id.clone());
        let trusted = peer.is_in(&self.trusted_proxies);
        let insist = route.plan.mode == Mode::Observe;
        let authenticated = peer.is_authenticated_after(request.headers()).then(|| {
            request.extensions_mut().insert(AuthenticatedConnection);
            route.repeats.clone()
        });
        let call_origin = service_fn(move |request: Request<Body>| {
            let (head, body) = request.into_parts();
            let format = Format::of(&head.headers);
            let from = request_id.as_ref().map(|request_id| Forwarding {
                peer: &peer,
                trusted,
                request_id,
            });
            let sending = Sending::new(Arc::clone(&origin), &head, body, from.as_ref());
            let claim = authenticated.as_ref().map(|repeats| {
                Claim::new(Arc::clone(&peer), Arc::clone(&origin), &head, repeats.visitor_of(&head))
            });
            let sent = sending.send(claim, insist);
            sent.map(move |answer| Ok(answer.unwrap_or_else(|refusal| refusal.response(format))))
        });
        let Some(active) = self.rooms.as_ref().and_then(|rooms| rooms.active()) else {
            return route.gate.layer(call_origin).call(request).left_future();
        };
        let room = active.room_for((route.plan.room, route.plan.mode), client, &mut request);
        route.gate.clone().behind(room).layer(call_origin).call(request).right_future()
    }
}

/// Joins the client to the origin, if the origin agreed to switch protocols.
fn tunnel(response: &mut Response<Body>, client: OnUpgrade) {
    if let Some(origin) = response.extensions_mut().remove::<Switched>() {
        let slot = response.extensions_mut().remove::<StreamSlot>();
        tokio::spawn(async move {
            origin.tunnel(client).await;
            drop(slot);
        });
    }
}
