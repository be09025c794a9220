//! An answer held in memory.

use bytes::Bytes;
use http::response::Parts;
use http::{HeaderValue, Response};

use crate::body::Body;

/// A whole answer, to be sent any number of times.
pub(super) struct Recording {
    head: Parts,
    body: Bytes,
}

impl Recording {
    /// Copies the bytes, which would otherwise pin the larger buffers that they arrived in.
    pub(super) fn of(response: &Response<Body>) -> Option<Self> {
        let body = Bytes::copy_from_slice(response.body().as_bytes()?);
        let (mut head, ()) = Response::new(()).into_parts();
        (head.status, head.version) = (response.status(), response.version());
        head.extensions = response.extensions().clone();
        head.headers = response.headers().clone();
        for value in head.headers.values_mut() {
            if let Ok(copy) = HeaderValue::from_bytes(value.as_bytes()) {
                *value = copy;
            }
        }
        Some(Self { head, body })
    }

    pub(super) fn size(&self) -> usize {
        self.body.len() + self.head.headers.values().map(|value| value.len() + 128).sum::<usize>()
    }

    pub(super) fn replay(&self) -> Response<Body> {
        Response::from_parts(self.head.clone(), Body::from(self.body.clone()))
    }
}
