//! A limit on the wait for an answer.

use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use crate::body::Body;
use crate::clock::Silence;
use crate::layer::{Answer, Guard, Next};
use crate::refusal::{Format, Refusal};
use crate::stats::{Meter, Stats};

/// Answers 504 when the response head takes too long.
///
/// This ends the wait, not the work: the call runs on, so a handler is never stopped between two
/// writes. An outer [`Bulkhead`](crate::Bulkhead) goes on counting it, and an outer
/// [`Repeats`](crate::Repeats) lets a retry join it. The time starts again whenever an upload of
/// over 1 MiB moves. A request body that is still awaited at the timeout ends in an error.
///
/// ```
/// use axum::{Router, routing::get};
/// use rushline_gate::Timeout;
/// use std::time::Duration;
///
/// let app: Router = Router::new()
///     .route("/report", get(async || "done"))
///     .layer(Timeout::new(Duration::from_secs(2)));
/// ```
#[derive(Clone, Debug)]
pub struct Timeout {
    limit: TimeLimit,
    meter: Meter,
}

impl Timeout {
    /// Waits `length` for each response head.
    pub fn new(length: Duration) -> Self {
        Self { limit: TimeLimit { length, cancels: false }, meter: Meter::default() }
    }

    /// Drops the call at the timeout. This suits a client, where the caller needs the protection.
    #[must_use]
    pub fn cancel_at_timeout(mut self) -> Self {
        self.limit.cancels = true;
        self
    }

    /// Counts `calls` and `timeouts`.
    pub fn stats(&self) -> Stats {
        self.meter.counters.stats()
    }
}

impl Guard for Timeout {
    async fn guard<N: Next>(self, mut request: Request<Body>, next: N) -> Answer<N::Error> {
        self.meter.counters.calls.up();
        let format = Format::of(request.headers());
        let silence = Silence::watching(request.body_mut());
        self.limit.wait(Box::pin(next.run(request)), &silence, format, &self.meter).await
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeLimit {
    pub length: Duration,
    pub cancels: bool,
}

impl TimeLimit {
    pub(crate) async fn wait<E>(
        self,
        mut work: impl Future<Output = Answer<E>> + Send + Unpin + 'static,
        silence: &Silence,
        format: Format,
        meter: &Meter,
    ) -> Answer<E> {
        tokio::select! {
            biased;
            answer = &mut work => return answer,
            () = silence.lasts(self.length) => meter.counters.timeouts.up(),
        }
        if meter.observe {
            return work.await;
        }
        // The service would otherwise go on waiting, in its slot, for a client that trickles.
        silence.upload.as_ref().inspect(|upload| upload.cut_off());
        let mut response = Refusal::Timeout.response(format);
        if !self.cancels {
            let task = tokio::spawn(async move { work.await.ok() });
            Late { task, patience: self.length }.attach(&mut response);
        }
        Ok(response)
    }
}

/// A call that is still running behind the 504 that was sent for it.
pub(crate) struct Late {
    pub task: JoinHandle<Option<Response<Body>>>,
    /// The timeout that it missed.
    pub patience: Duration,
}

/// An extension has to be `Clone`.
#[derive(Clone)]
struct Attached(Arc<Mutex<Option<Late>>>);

impl Late {
    pub(crate) fn attach(self, response: &mut Response<Body>) {
        response.extensions_mut().insert(Attached(Arc::new(Mutex::new(Some(self)))));
    }

    pub(crate) fn take(response: &mut Response<Body>) -> Option<Self> {
        response.extensions_mut().remove::<Attached>()?.0.lock().take()
    }
}
