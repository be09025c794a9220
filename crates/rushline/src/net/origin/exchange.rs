//! One request and its response on one connection.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::StatusCode;
use http_body::{Frame, SizeHint};
use rushline_gate::{Body, Refusal};

use super::ReturnTo;
use super::link::Link;
use super::response::{Framing, Head, malformed, take_head};
use super::upload::Upload;
use crate::net::files::{Release, Tracked};

/// Enough for a `102 Processing` each second for a quarter of an hour.
const MOST_INTERIM: u16 = 1_000;

pub struct Exchange {
    pub link: Box<Link>,
    pub upload: Upload,
    pub tracked: Option<Tracked>,
    /// How many 1xx responses have come.
    interim: u16,
}

impl Exchange {
    pub fn new(link: Box<Link>, upload: Upload, tracked: Option<Tracked>) -> Self {
        Self { link, upload, tracked, interim: 0 }
    }

    /// Ready if nobody awaits the call and its file is needed, so that this must be dropped.
    pub fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<Release> {
        self.tracked.as_mut().map_or(Poll::Pending, |tracked| tracked.poll_closed(cx))
    }

    /// Whether the origin has begun to respond.
    pub fn has_received(&self) -> bool {
        self.interim > 0 || self.link.has_received()
    }

    /// Sends until the final response head has arrived.
    pub fn poll_head(&mut self, cx: &mut Context<'_>, bodiless: bool) -> Poll<io::Result<Head>> {
        self.upload.advance(&mut self.link.io, cx);
        loop {
            while !self.link.unread.is_empty()
                && let Some(head) = take_head(&mut self.link.unread, bodiless)?
            {
                let status = head.response.status();
                if !status.is_informational() || status == StatusCode::SWITCHING_PROTOCOLS {
                    return Poll::Ready(Ok(head));
                }
                self.interim += 1;
                if self.interim > MOST_INTERIM {
                    return Poll::Ready(Err(malformed("over 1,000 interim responses")));
                }
            }
            ready!(self.link.poll_more(cx))?;
        }
    }

    /// The response's body. Once it is read, the connection is kept if `return_to` says where.
    pub fn into_body(mut self, framing: Framing, return_to: Option<ReturnTo>) -> Body {
        if let Framing::Length(length) = framing
            && let Ok(length) = usize::try_from(length)
            && length <= self.link.unread.len()
        {
            let whole = self.link.unread.split_to(length);
            self.finish(return_to);
            return Body::from(whole);
        }
        Body::new(Download { exchange: Some(self), framing, return_to, closed: None })
    }

    fn finish(self, return_to: Option<ReturnTo>) {
        match return_to.filter(|_| self.upload.is_sent() && !self.link.has_received()) {
            Some(ReturnTo::Pool(origin)) => origin.put_back(self.link),
            Some(ReturnTo::Peer(claim, status)) => claim.pin(self.link, status),
            None => {}
        }
    }
}

struct Download {
    exchange: Option<Exchange>,
    framing: Framing,
    return_to: Option<ReturnTo>,
    closed: Option<Release>,
}

impl http_body::Body for Download {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Self { exchange, framing, return_to, closed } = &mut *self;
        if let Some(Poll::Ready(release)) = exchange.as_mut().map(|it| it.poll_closed(cx)) {
            (*exchange, *closed) = (None, Some(release));
        }
        if let Some(release) = closed {
            if !release.is_terminated() {
                let _ = ready!(Pin::new(release).poll(cx));
            }
            return Poll::Ready(Some(Err(io::Error::other(Refusal::OriginFailed))));
        }
        while let Some(Exchange { link, upload, .. }) = exchange {
            upload.advance(&mut link.io, cx);
            let frame = framing.take_frame(&mut link.unread)?;
            if let Some(done) = exchange.take_if(|_| *framing == Framing::DONE) {
                done.finish(return_to.take());
            }
            let Some(Exchange { link, .. }) = exchange.as_mut().filter(|_| frame.is_none()) else {
                return Poll::Ready(frame.map(Ok));
            };
            if let Err(error) = ready!(link.poll_more(cx)) {
                if *framing != Framing::UntilClose || error.kind() != io::ErrorKind::UnexpectedEof {
                    return Poll::Ready(Some(Err(error)));
                }
                *exchange = None;
            }
        }
        Poll::Ready(None)
    }

    fn is_end_stream(&self) -> bool {
        self.exchange.is_none() && self.closed.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match self.framing {
            Framing::Length(left) => SizeHint::with_exact(left),
            _ => SizeHint::default(),
        }
    }
}
