//! Keeps a connection usable when a request is refused before its body is read.
//!
//! hyper would otherwise close it unannounced, and the client's next request would be lost.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::{runtime::Handle, time::timeout};

const LARGEST: u64 = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(2);

/// A request's body. A small rest of it is read and thrown away on drop.
pub struct ReadToEnd(Option<Incoming>);

impl From<Incoming> for ReadToEnd {
    fn from(body: Incoming) -> Self {
        Self(Some(body))
    }
}

impl Body for ReadToEnd {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        self.0.as_mut().map_or(Poll::Ready(None), |body| Pin::new(body).poll_frame(context))
    }

    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map(Body::size_hint).unwrap_or_default()
    }
}

impl Drop for ReadToEnd {
    fn drop(&mut self) {
        if let Some(1..=LARGEST) = self.size_hint().exact()
            && let (Some(body), Ok(runtime)) = (self.0.take(), Handle::try_current())
        {
            runtime.spawn(timeout(PATIENCE, body.collect()));
        }
    }
}
