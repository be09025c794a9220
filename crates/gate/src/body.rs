//! The body type that guards pass inward and outward.

use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::BodyExt;

use crate::budget::{Lease, Reservation};
use crate::refusal::Refusal;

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
    reservation: Option<Box<Reservation>>,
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
            .map(|body| Box::pin(Adapted { body, _held: () }) as Stream);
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

    /// How many of its bytes are in memory.
    pub(crate) fn buffered(&self) -> usize {
        self.buffered.len()
    }

    /// Whether the body is not known to be too large to hold.
    pub(crate) fn may_fit(&self) -> bool {
        self.rest.is_none() || self.size_hint().lower() <= BUFFER as u64
    }

    /// Reads a request on until it ends or is too large to hold, and waits for the memory that this
    /// takes.
    pub(crate) async fn receive(&mut self) -> Result<(), Refusal> {
        let refusal = |error: BoxError| Refusal::behind(&*error).unwrap_or(Refusal::Malformed);
        while self.has_room() {
            if !self.buffered.is_empty() {
                let size = self.size_hint().exact().unwrap_or(u64::MAX).min(BUFFER as u64);
                let reservation = self.reservation.get_or_insert_default();
                Box::pin(reservation.cover(self.buffered.len(), size as u32)).await?;
            }
            if self.read_frame().await.map_err(refusal)?.is_none() {
                break;
            }
        }
        if let Some(reservation) = &mut self.reservation {
            reservation.shrink_to(self.buffered.len());
        }
        Ok(())
    }

    /// Reads a response on until it ends or is too large to hold. No byte is lost if this is
    /// dropped.
    pub(crate) async fn fill(&mut self) -> Result<(), BoxError> {
        while self.has_room()
            && !self.lease.is_overdrawn()
            && let Some(bytes) = self.read_frame().await?
        {
            // One frame alone is still in the buffer that it arrived in.
            if bytes < self.buffered.len() {
                self.lease.grow(bytes);
            }
        }
        Ok(())
    }

    /// Whether there is more to read, and it may be held.
    fn has_room(&mut self) -> bool {
        self.rest.take_if(|rest| rest.is_end_stream());
        self.rest.is_some() && self.buffered.len() <= BUFFER
    }

    /// Takes the next frame into memory and gives its size, or `None` if no more data will come.
    async fn read_frame(&mut self) -> Result<Option<usize>, BoxError> {
        let Some(rest) = &mut self.rest else { return Ok(None) };
        match rest.frame().await.transpose()?.map(Frame::into_data) {
            Some(Ok(data)) => return Ok(Some(self.append(data))),
            Some(Err(trailers)) => self.rest = Some(Box::pin(Trailers(Some(trailers)))),
            None => self.rest = None,
        }
        Ok(None)
    }

    /// Puts `wrap` around the frames yet to arrive, if there are any.
    pub(crate) fn wrap_rest<B>(&mut self, wrap: impl FnOnce(Self) -> B)
    where
        B: http_body::Body<Data = Bytes, Error = BoxError> + Send + 'static,
    {
        if let rest @ Some(_) = self.rest.take() {
            self.rest = Some(Box::pin(wrap(Self { rest, ..Self::default() })));
        }
    }

    /// Keeps `value` until the frames yet to arrive are dropped.
    pub(crate) fn hold(&mut self, value: impl Send + 'static) {
        self.wrap_rest(|body| Adapted { body, _held: value });
    }

    /// Gives the size of `data`.
    fn append(&mut self, data: Bytes) -> usize {
        let size = data.len();
        if self.buffered.is_empty() {
            self.buffered = data;
        } else {
            let mut joined = BytesMut::from(std::mem::take(&mut self.buffered));
            joined.extend_from_slice(&data);
            self.buffered = joined.freeze();
        }
        size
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
            (self.lease, self.reservation) = Default::default();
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
    struct Adapted<B, T> {
        #[pin]
        body: B,
        _held: T,
    }
}

impl<B: http_body::Body<Error: Into<BoxError>>, T> http_body::Body for Adapted<B, T> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Piece>> {
        let frame = ready!(self.project().body.poll_frame(cx));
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

/// The trailers that ended a body.
struct Trailers(Option<Frame<Bytes>>);

impl http_body::Body for Trailers {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Piece>> {
        Poll::Ready(self.0.take().map(Ok))
    }
}
