//! What a listener can serve.

use std::sync::Arc;

use axum::Router;
use bytes::Bytes;
use futures_util::FutureExt;
use http::{Request, Response};
use hyper::body::Incoming;
use rushline_gate::BoxError;
use tower::ServiceExt;

use super::{Peer, unread::ReadToEnd};

/// Answers the requests of one listener.
pub trait Handler: Send + Sync + 'static {
    type Body: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + Unpin + 'static;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static + use<Self>;
}

/// Handlers find the connection's `Arc<Peer>` in the request's extensions.
impl Handler for Router {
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
