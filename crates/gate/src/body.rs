//! The body type that guards pass inward and outward.

use std::any::Any;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use http_body::{Body as _, Frame, SizeHint};

/// The error of a [`Body`].
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Piece = Result<Frame<Bytes>, BoxError>;
type Stream = Pin<Box<dyn http_body::Body<Data = Bytes, Error = BoxError> + Send>>;

/// The most of one body that a guard holds in memory.
pub(crate) const BUFFER: usize = 1 << 20;

/// A request or response body, of which a guard may already have read the start.
#[derive(Default)]
pub struct Body {
    buffered: Bytes,
    lease: Lease,
    rest: Option<Stream>,
}

impl Body {
    /// Wraps any body. An empty one, or another `Body`, costs nothing.
    pub fn new<B>(body: B) -> Self
    where
        B: http_body::Body + Send + 'static,
        B::Error: Into<BoxError>,
    {
        let mut body = Some(body);
        if let Some(same) = (&mut body as &mut dyn Any).downcast_mut::<Option<Self>>() {
            return same.take().unwrap_or_default();
        }
        let rest = body
            .filter(|body| !body.is_end_stream())
            .map(|body| Box::pin(Adapted { body, on_frame: || () }) as Stream);
        Self { rest, ..Self::default() }
    }

    /// A body of no bytes.
    pub fn empty() -> Self {
        Self::default()
    }

    /// All of the body, if all of it is in memory.
    pub fn as_bytes(&self) -> Option<&Bytes> {
        self.rest.is_none().then_some(&self.buffered)
    }

    /// Reads on until the body ends or is too large to hold. No byte is lost if this is dropped.
    pub(crate) async fn fill(&mut self) -> Result<(), BoxError> {
        poll_fn(|cx| self.poll_fill(cx)).await
    }

    pub(crate) fn poll_fill(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        while let Some(rest) = &mut self.rest {
            if rest.is_end_stream() {
                self.rest = None;
            } else if self.buffered.len() > BUFFER || self.lease.is_overdrawn() {
                break;
            } else {
                match ready!(rest.as_mut().poll_frame(cx)).transpose()?.map(Frame::into_data) {
                    None => self.rest = None,
                    Some(Ok(data)) => self.append(data),
                    Some(Err(trailers)) => {
                        self.end_with(Ok(trailers));
                        break;
                    }
                }
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Makes `last` all that follows the bytes in memory.
    pub(crate) fn end_with(&mut self, last: Piece) {
        self.rest = Some(Box::pin(Last(Some(last))));
    }

    /// Calls `on_frame` for each frame yet to arrive, and drops it with the body.
    pub(crate) fn inspect(&mut self, on_frame: impl FnMut() + Send + 'static) {
        self.rest = self.rest.take().map(|body| Box::pin(Adapted { body, on_frame }) as Stream);
    }

    fn append(&mut self, data: Bytes) {
        if self.buffered.is_empty() {
            self.buffered = data;
        } else {
            self.lease.grow(data.len());
            let mut joined = BytesMut::from(std::mem::take(&mut self.buffered));
            joined.extend_from_slice(&data);
            self.buffered = joined.freeze();
        }
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Self { buffered: bytes.into(), ..Self::default() }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").field("size", &self.size_hint()).finish_non_exhaustive()
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Piece>> {
        if !self.buffered.is_empty() {
            self.lease = Lease::default();
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.buffered)))));
        }
        self.rest.as_mut().map_or(Poll::Ready(None), |rest| rest.as_mut().poll_frame(cx))
    }

    fn is_end_stream(&self) -> bool {
        self.buffered.is_empty() && self.rest.as_ref().is_none_or(|rest| rest.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        let buffered = self.buffered.len() as u64;
        let rest = self.rest.as_ref().map_or(Some(0), |rest| rest.size_hint().exact());
        rest.and_then(|rest| rest.checked_add(buffered))
            .map(SizeHint::with_exact)
            .unwrap_or_default()
    }
}

pin_project_lite::pin_project! {
    /// Any body with the data and error types of [`Body`], and its size still known.
    struct Adapted<B, F> {
        #[pin]
        body: B,
        on_frame: F,
    }
}

impl<B: http_body::Body<Error: Into<BoxError>>, F: FnMut()> http_body::Body for Adapted<B, F> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Piece>> {
        let this = self.project();
        let frame = ready!(this.body.poll_frame(cx));
        (this.on_frame)();
        Poll::Ready(frame.map(|frame| match frame {
            Ok(frame) => Ok(frame.map_data(|mut data| data.copy_to_bytes(data.remaining()))),
            Err(error) => Err(error.into()),
        }))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// The trailers or the error that ended a body.
struct Last(Option<Piece>);

impl http_body::Body for Last {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Piece>> {
        Poll::Ready(self.0.take())
    }
}

/// A share of the memory that the process spends on reading ahead. Once that is used up, bodies
/// stream instead.
#[derive(Default)]
pub(crate) struct Lease(usize);

static LEASED: AtomicUsize = AtomicUsize::new(0);

impl Lease {
    const BUDGET: usize = 256 << 20;

    pub(crate) fn grow(&mut self, bytes: usize) {
        self.0 += bytes;
        LEASED.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn is_overdrawn(&self) -> bool {
        self.0 > 0 && LEASED.load(Relaxed) > Self::BUDGET
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.0 > 0 {
            LEASED.fetch_sub(self.0, Relaxed);
        }
    }
}
