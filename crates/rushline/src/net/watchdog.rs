//! Notices a client that is too slow to send a request's head, too slow to read, or just idle.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Buf;
use futures_util::FutureExt;
use http_body::{Body, Frame, SizeHint};
use parking_lot::Mutex;
use rushline_gate::BoxError;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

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
    /// Of those, the ones whose response has begun.
    answering: u32,
    /// In HTTP/2, pings and settings come and go whatever the client does with its answers, so
    /// bytes on the socket show nothing. `writes` then counts only the data of answers.
    is_http2: bool,
    /// Pieces of HTTP/2 answers that wait for the client's window.
    unsent: u32,
    /// Bytes have come since the last request ended.
    head_begun: bool,
    writes: u64,
    write_blocked: bool,
    closing: bool,
    /// Set while hyper ends its work on a connection that is to stay open.
    keeps_open: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// In one state for longer than that state allows.
    Stalled,
    /// Between requests for a while.
    Idle,
    Draining,
}

impl State {
    fn is_idle(&self) -> bool {
        self.requests > 0 && self.in_progress == 0 && !self.head_begun && !self.write_blocked
    }

    /// The fields whose change counts as progress. While answers go unread, only writes count.
    fn progress(self) -> Self {
        match self.unsent {
            0 => self,
            _ => Self { writes: self.writes, unsent: 1, ..Self::default() },
        }
    }
}

/// A request being answered.
pub(super) struct InProgress {
    activity: Activity,
    is_answering: bool,
}

pub(super) struct Watched<S> {
    pub io: S,
    pub activity: Activity,
}

/// A response's body, which keeps its request in progress until it is sent or dropped.
pub(super) struct Answering<B> {
    body: B,
    request: InProgress,
    is_http2: bool,
    draining: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
}

/// A piece of a response. In HTTP/2 it tells its connection's activity when it is being sent.
pub(super) struct Piece<D> {
    data: D,
    activity: Option<Activity>,
}

impl Activity {
    pub fn begin_request(&self) -> InProgress {
        let mut state = self.0.lock();
        state.requests += 1;
        state.in_progress += 1;
        InProgress { activity: self.clone(), is_answering: false }
    }

    pub fn begin_http2(&self) {
        self.0.lock().is_http2 = true;
    }

    pub fn begin_closing(&self) {
        self.0.lock().closing = true;
    }

    pub fn is_idle(&self) -> bool {
        self.0.lock().is_idle()
    }

    /// Runs `work`, during which the stream ignores being shut down.
    pub fn keeping_open<R>(&self, work: impl FnOnce() -> R) -> R {
        self.0.lock().keeps_open = true;
        let result = work();
        self.0.lock().keeps_open = false;
        result
    }

    pub async fn watch(&self, timeouts: config::Server, may_idle: bool) -> Verdict {
        let (header, idle) = (timeouts.header_timeout.0, timeouts.idle_timeout.0);
        let tick = (header.min(idle) / 5).clamp(Duration::from_millis(10), LONGEST_TICK);
        let (mut last, mut unchanged_for) = (State::default(), Duration::ZERO);
        loop {
            tokio::time::sleep(tick).await;
            let state = *self.0.lock();
            let is_unchanged = state.progress() == last;
            unchanged_for = if is_unchanged { unchanged_for + tick } else { Duration::ZERO };
            last = state.progress();
            let allowed = match state {
                State { write_blocked: true, .. } => idle,
                // A paused download is no reason to cut off a request that awaits its answer.
                State { unsent: 1.., .. } if state.answering == state.in_progress => idle,
                State { in_progress: 1.., .. } => continue,
                State { requests: 0, .. } | State { head_begun: true, .. } => header,
                State { .. } if may_idle && unchanged_for >= tick => return Verdict::Idle,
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
        state.writes += u64::from(poll.is_ready() && !state.is_http2);
        poll
    }
}

impl InProgress {
    /// Whether the server is stopping, so that the client should send no more on this connection.
    pub fn is_last(&self) -> bool {
        self.activity.0.lock().closing
    }

    /// With `draining`, the body is broken off once that is cancelled.
    pub fn until_end_of<B>(
        mut self,
        body: B,
        draining: Option<&CancellationToken>,
    ) -> Answering<B> {
        let mut state = self.activity.0.lock();
        state.answering += 1;
        let is_http2 = state.is_http2;
        drop(state);
        self.is_answering = true;
        let draining = draining.map(|token| Box::pin(token.clone().cancelled_owned()));
        Answering { body, request: self, is_http2, draining }
    }
}

impl Drop for InProgress {
    fn drop(&mut self) {
        let mut state = self.activity.0.lock();
        state.in_progress -= 1;
        state.answering -= u32::from(self.is_answering);
        state.head_begun = false;
    }
}

impl<B: Body<Error: Into<BoxError>> + Unpin> Body for Answering<B> {
    type Data = Piece<B::Data>;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, BoxError>>> {
        let Self { body, request, is_http2, draining } = &mut *self;
        if draining.as_mut().is_some_and(|draining| draining.poll_unpin(context).is_ready()) {
            // An error, so that the stream does not look complete.
            return Poll::Ready(Some(Err("the server is stopping".into())));
        }
        let activity = is_http2.then_some(&request.activity);
        let watch = |data| {
            activity.inspect(|activity| activity.0.lock().unsent += 1);
            Piece { data, activity: activity.cloned() }
        };
        Pin::new(body).poll_frame(context).map_ok(|frame| frame.map_data(watch)).map_err(Into::into)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl<D: Buf> Buf for Piece<D> {
    fn remaining(&self) -> usize {
        self.data.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.data.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.data.advance(count);
        self.activity.as_ref().inspect(|activity| activity.0.lock().writes += u64::from(count > 0));
    }
}

impl<D> Drop for Piece<D> {
    fn drop(&mut self) {
        self.activity.as_ref().inspect(|activity| activity.0.lock().unsent -= 1);
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.io).poll_read(context, buffer);
        if poll.is_ready() {
            let mut state = self.activity.0.lock();
            state.head_begun = !state.is_http2;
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
        let poll = Pin::new(&mut self.io).poll_write(context, bytes);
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
        let poll = Pin::new(&mut self.io).poll_write_vectored(context, slices);
        self.activity.wrote(poll)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.io).poll_flush(context);
        self.activity.0.lock().write_blocked = poll.is_pending();
        poll
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.activity.0.lock().keeps_open {
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
