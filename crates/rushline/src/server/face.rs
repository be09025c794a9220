//! What a listener can serve.

use std::sync::Arc;

use axum::Router;
use bytes::Bytes;
use futures_util::FutureExt;
use http::{Request, Response, header::AUTHORIZATION};
use hyper::body::Incoming;
use rushline_gate::BoxError;
use tower::ServiceExt;

use super::unread::ReadToEnd;
use crate::{
    proxy::{Front, Peer},
    room::Rooms,
};

/// Answers the requests of one listener.
pub trait Face: Send + Sync + 'static {
    type Body: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + Unpin + 'static;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static + use<Self>;
}

/// Handlers find the connection's `Arc<Peer>` in the request's extensions.
impl Face for Router {
    type Body = axum::body::Body;

    fn answer(
        &self,
        mut request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static + use<> {
        request.extensions_mut().insert(Arc::clone(peer));
        self.clone().oneshot(request.map(ReadToEnd::from)).map(|Ok(response)| response)
    }
}

/// The public listener's routes when there is no origin.
#[derive(Clone)]
pub(super) struct Public {
    pub whole: Router,
    /// `/v1` without the layers for the pages and the room, which a program with a key can skip.
    pub keyed: Router,
    pub rooms: Rooms,
}

impl Face for Public {
    type Body = axum::body::Body;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static + use<> {
        // With a room, the key has to be checked first.
        let skips = request.uri().path().starts_with("/v1/")
            && request.headers().contains_key(AUTHORIZATION)
            && self.rooms.door().is_none();
        if skips { &self.keyed } else { &self.whole }.answer(request, peer)
    }
}

impl Face for Arc<Front> {
    type Body = rushline_gate::Body;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static + use<> {
        Front::answer(self, request, peer)
    }
}
