//! Reads a response ahead of its client, and holds the slot until the service has sent it all.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{Instant, timeout};

use super::Settings;
use super::held::Held;
use crate::body::{BUFFER, Body, BoxError, Piece};
use crate::budget::Lease;
use crate::call::Interest;
use crate::refusal::Refusal;

/// What the smallest piece counts as, which bounds their number.
const LEAST_COST: usize = 256;
/// How long a client may take nothing while the service waits to send more.
const STALL: Duration = Duration::from_secs(60);
/// How long a service may go on sending to a client that has left.
const DRAIN: Duration = Duration::from_secs(30);

/// A piece of the body, or `None` for its end, with the memory that is reserved for it.
struct Buffered {
    piece: Option<Piece>,
    _reserved: Option<(OwnedSemaphorePermit, Lease)>,
}

pub(super) fn spawn(held: Held, body: Body, reader: Interest) -> Body {
    // Two more, for the last piece and the end, which reserve no memory.
    let (sender, receiver) = mpsc::channel(BUFFER / LEAST_COST + 2);
    let remaining = body.size_hint().exact();
    tokio::spawn(pump(held, body, sender));
    Body::new(Relayed { receiver, remaining, ended: false, failure: None, _reader: reader })
}

async fn pump(mut held: Held, mut body: Body, sender: mpsc::Sender<Buffered>) {
    let memory = Arc::new(Semaphore::new(BUFFER));
    let last = loop {
        let frame = match next_piece(&mut held, &mut body).await {
            Some(Ok(frame)) if !body.is_end_stream() => frame,
            last => break last,
        };
        let mut lease = Lease::default();
        lease.grow(size(&frame));
        let cost =
            if lease.is_overdrawn() { BUFFER } else { size(&frame).clamp(LEAST_COST, BUFFER) };
        let wait = Arc::clone(&memory).acquire_many_owned(cost as u32);
        let Ok(Ok(permit)) = timeout(STALL, wait).await else { return };
        let buffered = Buffered { piece: Some(Ok(frame)), _reserved: Some((permit, lease)) };
        if sender.send(buffered).await.is_err() {
            return drain(held, body).await;
        }
    };
    if matches!(last, Some(Err(_))) {
        held.settings.meter.counters.errors.up();
    }
    // Whoever has seen the end of the body finds the slot free.
    drop((body, held));
    for piece in last.map(Some).into_iter().chain([None]) {
        let _ = sender.send(Buffered { piece, _reserved: None }).await;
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
