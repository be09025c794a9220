//! Reads a response ahead of its client, and holds the slot until the service has sent it all.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, Response};
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::BodyExt;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Settings;
use super::held::Held;
use super::outlet::{Buffered, Lost, Outlet};
use crate::body::{BUFFER, Body, BoxError, Piece};
use crate::call::Interest;
use crate::message::header_starts_with;
use crate::refusal::Refusal;

/// How long a service may go on sending to a client that has left.
const DRAIN: Duration = Duration::from_secs(30);
/// With `no`, how a service tells nginx that a response is live, and should not be read far ahead.
const BUFFERING: HeaderName = HeaderName::from_static("x-accel-buffering");

pub(super) fn spawn(held: Held, response: Response<Body>, reader: Interest) -> Response<Body> {
    let is_live = || header_starts_with(response.headers(), BUFFERING, "no");
    let (outlet, receiver) = Outlet::new(held.settings.spool.clone().filter(|_| !is_live()));
    response.map(|body| {
        let remaining = body.size_hint().exact();
        tokio::spawn(pump(held, body, outlet));
        Body::new(Relayed { receiver, remaining, ended: false, failure: None, _reader: reader })
    })
}

async fn pump(mut held: Held, mut body: Body, mut outlet: Outlet) {
    match pass_on(&mut held, &mut body, &mut outlet).await {
        Ok(last) => {
            if matches!(last, Some(Err(_))) {
                held.settings.meter.counters.errors.up();
            }
            // Whoever has seen the end of the body finds the slot free.
            drop((body, held));
            let _ = outlet.finish(last).await;
        }
        Err(Lost::Left) => {
            drop(outlet);
            drain(held, body).await;
        }
        Err(Lost::Stalled | Lost::Unreadable) => {}
    }
}

/// Passes on all of the body but its last piece, which it gives.
async fn pass_on(
    held: &mut Held,
    body: &mut Body,
    outlet: &mut Outlet,
) -> Result<Option<Piece>, Lost> {
    loop {
        let piece = outlet.supply_during(pin!(next_piece(held, body))).await?;
        let mut data = match piece {
            Some(Ok(frame)) if !body.is_end_stream() => match frame.into_data() {
                Ok(data) => data,
                Err(trailers) => return Ok(Some(Ok(trailers))),
            },
            last => return Ok(last),
        };
        let to_come = body.size_hint().exact();
        while !outlet.offer(&mut data, to_come).await? {
            // Memory and disk are both full, so the service goes at the client's pace.
            held.follow_client();
            outlet.wait_for_client(&data).await?;
        }
    }
}

async fn next_piece(held: &mut Held, body: &mut Body) -> Option<Piece> {
    held.silence.restart();
    let silent = async {
        match *held.settings {
            Settings { timeout: Some(length), cancel_at_timeout: true, ref meter, .. }
                if !meter.observe =>
            {
                held.silence.lasts(length).await;
            }
            _ => held.given_up().await,
        }
    };
    tokio::select! {
        biased;
        piece = body.frame() => piece,
        () = silent => Some(Err(Refusal::Timeout.into())),
    }
}

/// The client has left, but the service is still at work. One that keeps sending is cut off, which
/// its next write will tell it.
#[expect(clippy::disallowed_methods, reason = "times a running call")]
async fn drain(mut held: Held, mut body: Body) {
    let (began, mut drained) = (Instant::now(), 0);
    while drained <= BUFFER
        && began.elapsed() < DRAIN
        && let Some(Ok(frame)) = next_piece(&mut held, &mut body).await
    {
        drained += size(&frame).max(1);
    }
}

fn size(frame: &Frame<Bytes>) -> usize {
    frame.data_ref().map_or(0, Bytes::len)
}

struct Relayed {
    receiver: mpsc::Receiver<Buffered>,
    remaining: Option<u64>,
    ended: bool,
    failure: Option<BoxError>,
    _reader: Interest,
}

impl http_body::Body for Relayed {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Piece>> {
        if self.ended {
            return Poll::Ready(self.failure.take().map(Err));
        }
        // A body that stops without its end must not look complete.
        let buffered = ready!(self.receiver.poll_recv(cx));
        match buffered.map_or(Some(Err(Refusal::OriginFailed.into())), |buffered| buffered.piece) {
            Some(Ok(frame)) => {
                self.remaining =
                    self.remaining.map(|left| left.saturating_sub(size(&frame) as u64));
                Poll::Ready(Some(Ok(frame)))
            }
            end => {
                // A server drops what it has not yet sent when a body fails, and a browser that
                // gets no byte sends its form again. The pause lets the server send first.
                (self.ended, self.failure) = (true, end.and_then(Result::err));
                if self.failure.is_none() {
                    return Poll::Ready(None);
                }
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }

    fn size_hint(&self) -> SizeHint {
        self.remaining.map(SizeHint::with_exact).unwrap_or_default()
    }
}
