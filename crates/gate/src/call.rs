//! What the guards around one call tell each other, and how the call outlives its client.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use http::Request;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::body::Body;
use crate::stats::Counters;
use crate::visitor::{USUAL_SESSIONS, Visitor};

/// One run of the guarded service. The outermost guard puts it in the request's extensions.
pub(crate) struct Call {
    pub visitor: Option<Visitor>,
    /// Whether an outer [`Repeats`](crate::Repeats) lets others join it.
    pub joinable: bool,
    state: Mutex<State>,
    wanted_again: Notify,
}

#[derive(Default)]
struct State {
    /// How many clients wait for the answer.
    clients: usize,
    /// Set while the call waits for a slot: when it began to, or when its last client left.
    queued: Option<Instant>,
    /// The counters of the bulkhead whose slot it holds.
    running_in: Option<Arc<Counters>>,
}

impl State {
    fn abandoned_in(&self) -> Option<&Counters> {
        self.running_in.as_deref().filter(|_| self.clients == 0)
    }
}

impl Call {
    /// A call, and the interest of the client that made it.
    pub(crate) fn begin(visitor: Option<Visitor>, joinable: bool) -> Interest {
        let state = Mutex::new(State { clients: 1, ..State::default() });
        Interest(Arc::new(Self { visitor, joinable, state, wanted_again: Notify::new() }))
    }

    /// The call that an outer guard began, or else a new one with its client's interest.
    pub(crate) fn of(request: &mut Request<Body>) -> (Arc<Self>, Option<Interest>) {
        if let Some(call) = request.extensions().get::<Arc<Self>>() {
            return (Arc::clone(call), None);
        }
        let visitor = Visitor::find(request.headers(), request.extensions(), &USUAL_SESSIONS);
        let interest = Self::begin(visitor, false);
        request.extensions_mut().insert(interest.call());
        (interest.call(), Some(interest))
    }

    pub(crate) fn interest(self: &Arc<Self>) -> Interest {
        self.update(|state| state.clients += 1);
        self.wanted_again.notify_waiters();
        Interest(Arc::clone(self))
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.state.lock().clients > 0
    }

    pub(crate) async fn wanted(&self) {
        loop {
            let again = pin!(self.wanted_again.notified());
            if self.is_wanted() {
                return;
            }
            again.await;
        }
    }

    pub(crate) fn is_queued(&self) -> bool {
        self.state.lock().queued.is_some()
    }

    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    pub(crate) fn set_queued(&self, queued: bool) {
        self.state.lock().queued = queued.then(Instant::now);
    }

    pub(crate) fn set_running_in(&self, counters: Option<Arc<Counters>>) {
        self.update(|state| state.running_in = counters);
    }

    /// Since when the call has stood in a queue with nobody waiting for it.
    pub(crate) fn deserted_in_queue(&self) -> Option<Instant> {
        let state = self.state.lock();
        state.queued.filter(|_| state.clients == 0)
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        state.abandoned_in().inspect(|counters| counters.abandoned.down());
        change(&mut state);
        state.abandoned_in().inspect(|counters| counters.abandoned.up());
    }
}

/// Held for as long as a client waits for a call's answer.
pub(crate) struct Interest(Arc<Call>);

impl Interest {
    pub(crate) fn call(&self) -> Arc<Call> {
        Arc::clone(&self.0)
    }
}

impl Drop for Interest {
    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    fn drop(&mut self) {
        self.0.update(|state| {
            state.clients -= 1;
            state.queued = state.queued.map(|_| Instant::now());
        });
    }
}

/// Runs `work` in its client's task, and hands it to `adopt` if the client leaves first. Most
/// clients stay, so most calls cost no task of their own.
pub(crate) struct Outlive<F, A: FnOnce(Pin<Box<F>>)> {
    work: Option<Pin<Box<F>>>,
    adopt: Option<A>,
}

impl<F, A: FnOnce(Pin<Box<F>>)> Outlive<F, A> {
    pub(crate) fn new(work: Pin<Box<F>>, adopt: A) -> Self {
        Self { work: Some(work), adopt: Some(adopt) }
    }
}

impl<F: Future, A: FnOnce(Pin<Box<F>>) + Unpin> Future for Outlive<F, A> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        // Taken out while it runs, so that work which panics is not adopted.
        let Some(mut work) = self.work.take() else { return Poll::Pending };
        let output = work.as_mut().poll(cx);
        if output.is_pending() {
            self.work = Some(work);
        }
        output
    }
}

impl<F, A: FnOnce(Pin<Box<F>>)> Drop for Outlive<F, A> {
    fn drop(&mut self) {
        if let (Some(work), Some(adopt)) = (self.work.take(), self.adopt.take()) {
            adopt(work);
        }
    }
}

/// Spawns `work`, unless the runtime is already gone.
pub(crate) fn detach(work: impl Future<Output: Send> + Send + 'static) {
    if let Ok(runtime) = Handle::try_current() {
        runtime.spawn(work);
    }
}
