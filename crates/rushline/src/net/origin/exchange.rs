//! One request and its response on one connection.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::StatusCode;
use http_body::{Frame, SizeHint};
use rushline_gate::Body;

use super::Home;
use super::link::Link;
use super::response::{Framing, Head, malformed, take_head};
use super::upload::Upload;

/// Enough for a `102 Processing` each second for a quarter of an hour.
const MOST_INTERIM: u16 = 1_000;

pub struct Exchange {
    pub link: Box<Link>,
    pub upload: Upload,
    /// How many 1xx responses have come.
    interim: u16,
}

impl Exchange {
    pub fn new(link: Box<Link>, upload: Upload) -> Self {
        Self { link, upload, interim: 0 }
    }

    /// Whether the origin has begun to respond.
    pub fn has_heard(&self) -> bool {
        self.interim > 0 || self.link.has_heard()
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

    /// The response's body. Once it has all been read, the connection goes `home`, if it has one.
    pub fn into_body(mut self, framing: Framing, home: Option<Home>) -> Body {
        if let Framing::Length(length) = framing
            && let Ok(length) = usize::try_from(length)
            && length <= self.link.unread.len()
        {
            let whole = self.link.unread.split_to(length);
            self.finish(home);
            return Body::from(whole);
        }
        Body::new(Download { exchange: Some(self), framing, home })
    }

    fn finish(self, home: Option<Home>) {
        if let Some(home) = home.filter(|_| self.upload.is_sent() && !self.link.has_heard()) {
            home.put_back(self.link);
        }
    }
}

struct Download {
    exchange: Option<Exchange>,
    framing: Framing,
    home: Option<Home>,
}

impl http_body::Body for Download {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Self { exchange, framing, home } = &mut *self;
        while let Some(Exchange { link, upload, .. }) = exchange {
            upload.advance(&mut link.io, cx);
            let frame = framing.take_frame(&mut link.unread)?;
            if let Some(done) = exchange.take_if(|_| *framing == Framing::DONE) {
                done.finish(home.take());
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
        self.exchange.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match self.framing {
            Framing::Length(left) => SizeHint::with_exact(left),
            _ => SizeHint::default(),
        }
    }
}
