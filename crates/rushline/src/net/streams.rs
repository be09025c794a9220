//! Event streams never finish, so a drain that waited for one would only keep the port shut.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use futures_util::FutureExt;
use http::{Method, Request, Response, header::CONTENT_TYPE};
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;
use rushline_gate::BoxError;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use super::{Handler, Peer};

const EVENT_STREAM: &[u8] = b"text/event-stream";

/// Breaks off a handler's event streams when its listener drains. Their clients connect again.
pub(super) struct EndingStreams<F> {
    pub handler: F,
    /// In an `Arc`, since cloning the token itself takes a lock.
    pub draining: Arc<CancellationToken>,
}

pub(super) struct UntilDraining<B> {
    body: B,
    /// Set only for an event stream.
    draining: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
}

impl<F: Handler> Handler for EndingStreams<F> {
    type Body = UntilDraining<F::Body>;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static + use<F> {
        // A stream that answers a write does finish, and cannot be asked for again.
        let draining = (request.method() == Method::GET).then(|| self.draining.clone());
        self.handler.answer(request, peer).map(|response| {
            let draining = draining.filter(|_| is_event_stream(&response));
            let draining = draining.map(|token| Box::pin((*token).clone().cancelled_owned()));
            response.map(|body| UntilDraining { body, draining })
        })
    }
}

fn is_event_stream(response: &Response<impl Body>) -> bool {
    let media_type = || response.headers().get(CONTENT_TYPE)?.as_bytes().get(..EVENT_STREAM.len());
    response.body().size_hint().exact().is_none()
        && media_type().is_some_and(|it| it.eq_ignore_ascii_case(EVENT_STREAM))
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>> + Unpin> Body for UntilDraining<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if self.draining.as_mut().is_some_and(|draining| draining.poll_unpin(context).is_ready()) {
            // An error, so that the stream does not look complete.
            return Poll::Ready(Some(Err("the server is stopping".into())));
        }
        Pin::new(&mut self.body).poll_frame(context).map_err(Into::into)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
