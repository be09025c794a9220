//! Notices a client that is too slow to send a request's head, too slow to read, or just idle.

mod stream;

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use bytes::Buf;
use futures_util::FutureExt;
use http_body::{Body, Frame, SizeHint};
use parking_lot::{Mutex, MutexGuard};
use rushline_gate::BoxError;
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

pub use self::stream::Watched;
use crate::config;

const LONGEST_TICK: Duration = Duration::from_millis(500);
/// Bytes a second at which a slow client is taken to read what the kernel still holds for it.
const SLOW_READER: u64 = 32 << 10;

/// What is going on in one connection. Clones share it.
#[derive(Clone, Default)]
pub struct Activity(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    dismissed: Notify,
}

/// How a connection stands when it has no request under way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Idleness {
    Since(Instant),
    /// It was told to close then.
    Dismissed(Instant),
}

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
    /// Bytes of HTTP/2 answers so far.
    sent: u64,
    /// When it became ready for a request, or its last one ended. `None` during the handshake.
    idle_since: Option<Instant>,
    dismissed: Option<Instant>,
    write_blocked: bool,
    closing: bool,
    /// Set while hyper ends its work on a connection that is to stay open.
    keeps_open: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// In one state for longer than that state allows.
    Stalled,
    /// Between requests for a while, or dismissed.
    Idle,
    Draining,
}

impl State {
    fn is_idle(&self) -> bool {
        self.in_progress == 0 && self.unsent == 0 && !self.head_begun && !self.write_blocked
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
pub struct InProgress {
    activity: Activity,
    is_answering: bool,
}

/// A response's body, which keeps its request in progress until it is sent or dropped.
pub struct Answering<B> {
    body: B,
    request: InProgress,
    is_http2: bool,
    draining: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
}

/// A piece of a response. In HTTP/2 it tells its connection's activity when it is being sent.
pub struct Piece<D> {
    data: D,
    activity: Option<Activity>,
}

impl Activity {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    /// No other open connection has the same.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// From now it is idle until a request comes.
    pub fn begin_waiting(&self) {
        self.state().idle_since = Some(Instant::now());
    }

    /// Bytes have come, so it stays even if it was dismissed.
    pub fn end_waiting(&self) {
        let mut state = self.state();
        (state.idle_since, state.dismissed) = (None, None);
    }

    pub fn idleness(&self) -> Option<Idleness> {
        let state = self.state();
        let idleness = state.dismissed.map(Idleness::Dismissed);
        idleness.or(state.idle_since.map(Idleness::Since)).filter(|_| state.is_idle())
    }

    /// Asks the connection to close, which it does without cutting off a request.
    pub fn dismiss(&self) {
        self.state().dismissed = Some(Instant::now());
        self.0.dismissed.notify_waiters();
    }

    pub async fn dismissed(&self) {
        let notified = self.0.dismissed.notified();
        if self.state().dismissed.is_none() {
            notified.await;
        }
    }

    /// Ends once a dismissed connection has been idle for `grace`, and for as long as a slow client
    /// would need for its answers: an HTTP/2 client writes as it reads, and a closed socket would
    /// meet that with a reset.
    pub async fn ignores_dismissal(&self, grace: Duration) {
        self.dismissed().await;
        loop {
            tokio::time::sleep(grace).await;
            let state = *self.state();
            let patience = grace + Duration::from_secs(state.sent / SLOW_READER);
            if state.is_idle() && state.idle_since.is_some_and(|at| at.elapsed() >= patience) {
                return;
            }
        }
    }

    pub fn begin_request(&self) -> InProgress {
        let mut state = self.state();
        state.requests += 1;
        state.in_progress += 1;
        InProgress { activity: self.clone(), is_answering: false }
    }

    pub fn begin_http2(&self) {
        self.state().is_http2 = true;
    }

    pub fn begin_closing(&self) {
        self.state().closing = true;
    }

    /// Whether it is still idle. If not, a dismissal no longer applies.
    pub fn confirm_idle(&self) -> bool {
        let mut state = self.state();
        let is_idle = state.is_idle();
        state.dismissed.take_if(|_| !is_idle);
        is_idle
    }

    /// Runs `work`, during which the stream ignores being shut down.
    pub fn keeping_open<R>(&self, work: impl FnOnce() -> R) -> R {
        self.state().keeps_open = true;
        let result = work();
        self.state().keeps_open = false;
        result
    }

    pub async fn watch(&self, timeouts: config::Server, may_idle: bool) -> Verdict {
        let (header, idle) = (timeouts.header_timeout.0, timeouts.idle_timeout.0);
        let tick = (header.min(idle) / 5).clamp(Duration::from_millis(10), LONGEST_TICK);
        let (mut last, mut unchanged_for) = (State::default(), Duration::ZERO);
        loop {
            tokio::time::sleep(tick).await;
            let state = *self.state();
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
}

impl InProgress {
    /// Whether the server is stopping, so that the client should send no more on this connection.
    pub fn is_last(&self) -> bool {
        self.activity.state().closing
    }

    pub fn dismiss_connection(&self) {
        self.activity.dismiss();
    }

    /// With `draining`, the body is broken off once that is cancelled.
    pub fn until_end_of<B>(
        mut self,
        body: B,
        draining: Option<&CancellationToken>,
    ) -> Answering<B> {
        let mut state = self.activity.state();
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
        let mut state = self.activity.state();
        state.in_progress -= 1;
        state.answering -= u32::from(self.is_answering);
        (state.head_begun, state.idle_since) = (false, Some(Instant::now()));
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
            activity.inspect(|activity| activity.state().unsent += 1);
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
        if let Some(activity) = &self.activity {
            let mut state = activity.state();
            state.writes += u64::from(count > 0);
            state.sent += count as u64;
        }
    }
}

impl<D> Drop for Piece<D> {
    fn drop(&mut self) {
        self.activity.as_ref().inspect(|activity| activity.state().unsent -= 1);
    }
}
