//! What the public listener serves when there is no origin.

use std::sync::Arc;

use axum::Router;
use http::{Request, Response, header::AUTHORIZATION};
use hyper::body::Incoming;

use crate::{
    net::{Handler, Peer},
    service::room::Rooms,
};

#[derive(Clone)]
pub(super) struct Public {
    pub whole: Router,
    /// `/v1` without the layers for the pages and the room, which a program with a key can skip.
    pub keyed: Router,
    pub rooms: Rooms,
}

impl Handler for Public {
    type Body = axum::body::Body;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static + use<> {
        // With a room, the key has to be checked first.
        let skips = request.uri().path().starts_with("/v1/")
            && request.headers().contains_key(AUTHORIZATION)
            && self.rooms.active().is_none();
        if skips { &self.keyed } else { &self.whole }.answer(request, peer)
    }
}
