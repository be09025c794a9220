//! A request body that is still arriving while its call runs.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http_body::SizeHint;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::body::{BUFFER, Body, BoxError, Piece};
use crate::refusal::Refusal;

/// What a call knows of its upload. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Upload(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    moved: Option<Instant>,
    is_cut_off: bool,
    reader: Option<Waker>,
}

impl Upload {
    /// `None` if all of `body` has arrived.
    pub(crate) fn watch(body: &mut Body) -> Option<Self> {
        let upload = body.as_bytes().is_none().then(Self::default)?;
        let received = body.buffered();
        body.wrap_rest(|body| Watched { body, received, upload: upload.clone() });
        Some(upload)
    }

    /// When it last moved. Only an upload too large to read ahead counts as moving, or a trickle
    /// of a few bytes could put off a timeout for ever.
    pub(crate) fn moved(&self) -> Option<Instant> {
        self.0.lock().moved
    }

    /// Makes the body fail, from now on, where it would wait for its client.
    pub(crate) fn cut_off(&self) {
        let mut state = self.0.lock();
        state.is_cut_off = true;
        state.reader.take().inspect(Waker::wake_by_ref);
    }
}

struct Watched {
    body: Body,
    received: usize,
    upload: Upload,
}

impl http_body::Body for Watched {
    type Data = Bytes;
    type Error = BoxError;

    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Piece>> {
        let Self { body, received, upload } = &mut *self;
        let polled = Pin::new(body).poll_frame(cx);
        let mut state = upload.0.lock();
        match &polled {
            Poll::Pending if state.is_cut_off => {
                return Poll::Ready(Some(Err(Refusal::TooSlow.into())));
            }
            Poll::Pending => state.reader = Some(cx.waker().clone()),
            Poll::Ready(Some(Ok(frame))) => {
                *received = received.saturating_add(frame.data_ref().map_or(0, Bytes::len));
            }
            Poll::Ready(_) => {}
        }
        if polled.is_ready() && *received > BUFFER {
            state.moved = Some(Instant::now());
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
