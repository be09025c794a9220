//! Notices a client that is too slow to send a request's head, too slow to read, or just idle.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use http_body::{Body, Frame, SizeHint};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::config;

const SMALL_WRITE: usize = 1024;
const LONGEST_TICK: Duration = Duration::from_millis(500);

/// What is going on in one connection. Clones share it.
#[derive(Clone, Default)]
pub(super) struct Activity(Arc<Mutex<State>>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    requests: u64,
    in_progress: u32,
    /// Bytes have come since the last request ended.
    head_begun: bool,
    writes: u64,
    write_blocked: bool,
    closing: bool,
    /// Set while hyper ends its work on a connection that is to stay open.
    keeps_open: bool,
    verdict: Option<Verdict>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// In one state for longer than that state allows.
    Stalled,
    /// Between requests for a while.
    Resting,
    Draining,
}

impl State {
    fn is_resting(&self) -> bool {
        self.requests > 0 && self.in_progress == 0 && !self.head_begun && !self.write_blocked
    }
}

/// A request being answered.
pub(super) struct InProgress(Activity);

pub(super) struct Watched<S> {
    stream: S,
    activity: Activity,
}

/// A response's body, which keeps its request in progress until it is sent or dropped.
pub(super) struct Answering<B> {
    body: B,
    _request: InProgress,
}

impl Activity {
    pub fn begin_request(&self) -> InProgress {
        let mut state = self.0.lock();
        state.requests += 1;
        state.in_progress += 1;
        InProgress(self.clone())
    }

    pub fn begin_closing(&self) {
        self.0.lock().closing = true;
    }

    pub fn give_verdict(&self, verdict: Verdict) {
        self.0.lock().verdict = Some(verdict);
    }

    pub fn take_verdict(&self) -> Option<Verdict> {
        self.0.lock().verdict.take()
    }

    pub fn is_resting(&self) -> bool {
        self.0.lock().is_resting()
    }

    /// Runs `work`, during which the stream ignores being shut down.
    pub fn keeping_open<R>(&self, work: impl FnOnce() -> R) -> R {
        self.0.lock().keeps_open = true;
        let result = work();
        self.0.lock().keeps_open = false;
        result
    }

    pub async fn watch(&self, timeouts: config::Server, may_rest: bool) -> Verdict {
        let (header, idle) = (timeouts.header_timeout.0, timeouts.idle_timeout.0);
        let tick = (header.min(idle) / 5).clamp(Duration::from_millis(10), LONGEST_TICK);
        let (mut last, mut unchanged_for) = (State::default(), Duration::ZERO);
        loop {
            tokio::time::sleep(tick).await;
            let state = *self.0.lock();
            unchanged_for = if state == last { unchanged_for + tick } else { Duration::ZERO };
            last = state;
            let allowed = match state {
                State { write_blocked: true, .. } => idle,
                State { in_progress: 1.., .. } => continue,
                State { requests: 0, .. } | State { head_begun: true, .. } => header,
                State { .. } if may_rest && unchanged_for >= tick => return Verdict::Resting,
                State { .. } => idle,
            };
            if unchanged_for >= allowed {
                return Verdict::Stalled;
            }
        }
    }

    fn wrote(&self, poll: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        let mut state = self.0.lock();
        state.write_blocked = poll.is_pending();
        state.writes += u64::from(poll.is_ready());
        poll
    }
}

impl InProgress {
    /// Whether the server is stopping, so that the client should send no more on this connection.
    pub fn is_last(&self) -> bool {
        self.0.0.lock().closing
    }

    pub fn until_end_of<B>(self, body: B) -> Answering<B> {
        Answering { body, _request: self }
    }
}

impl Drop for InProgress {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.in_progress -= 1;
        state.head_begun = false;
    }
}

impl<B: Body + Unpin> Body for Answering<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl<S> Watched<S> {
    pub fn new(stream: S, activity: Activity) -> Self {
        Self { stream, activity }
    }

    pub fn get_ref(&self) -> &S {
        &self.stream
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.stream).poll_read(context, buffer);
        if poll.is_ready() {
            self.activity.0.lock().head_begun = true;
        }
        poll
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.activity.wrote(poll)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        // The kernel takes one small buffer faster than it takes a list of them.
        let (mut joined, size) = ([0; SMALL_WRITE], slices.iter().map(|slice| slice.len()).sum());
        if let Some(joined) = joined.get_mut(..size) {
            io::Write::write_vectored(&mut &mut *joined, slices).map(drop)?;
            return self.poll_write(context, joined);
        }
        let poll = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.activity.wrote(poll)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.stream).poll_flush(context);
        self.activity.0.lock().write_blocked = poll.is_pending();
        poll
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.activity.0.lock().keeps_open {
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
