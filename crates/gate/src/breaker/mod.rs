//! Stops calling a service that keeps failing.

mod circuit;

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::Request;
use parking_lot::Mutex;

use self::circuit::{Circuit, Generation};
use crate::body::Body;
use crate::call::Call;
use crate::clock::now;
use crate::layer::{Answer, Guard, Next};
use crate::message::is_outage;
use crate::refusal::{Format, Refusal};
use crate::stats::{Meter, Stats};
use crate::visitor::Visitor;

/// Answers 503 at once while a service keeps failing. Clones share one state.
///
/// It opens when most of the last 20 calls, and at least five, from at least three visitors, ended
/// in an error or a 502 to 504. Each request without a visitor counts as one of its own. After a
/// pause it lets one trial through, whose success closes it.
///
/// ```
/// use rushline_gate::{Breaker, Refusal};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let breaker = Breaker::new();
/// let charge = async || Err::<(), _>("no route to the bank");
/// for _ in 0..5 {
///     assert!(matches!(breaker.run(charge()).await, Ok(Err(_))));
/// }
/// assert_eq!(breaker.run(charge()).await, Err(Refusal::OriginDown));
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Breaker {
    circuit: Arc<Mutex<Circuit>>,
    pause: Duration,
    meter: Meter,
}

impl Default for Breaker {
    fn default() -> Self {
        Self { circuit: Arc::default(), pause: Duration::from_secs(1), meter: Meter::default() }
    }
}

impl Breaker {
    /// A closed breaker.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the time between a failure and the next trial. The default is one second.
    #[must_use]
    pub fn pause(mut self, pause: Duration) -> Self {
        self.pause = pause;
        self
    }

    /// Whether the service counts as down, as it does until a trial succeeds.
    pub fn is_open(&self) -> bool {
        self.circuit.lock().is_open()
    }

    /// Counts `calls`, `errors` and `refused`.
    pub fn stats(&self) -> Stats {
        self.meter.counters.stats()
    }

    /// Runs `work` unless the breaker is open. Any `Err` from it is a failure.
    #[expect(clippy::disallowed_methods, reason = "gives the circuit its time")]
    pub async fn run<T, E>(
        &self,
        work: impl IntoFuture<Output = Result<T, E>>,
    ) -> Result<Result<T, E>, Refusal> {
        let permit = self.permit(&self.meter, now()).ok_or(Refusal::OriginDown)?;
        self.meter.counters.calls.up();
        let result = work.await;
        if result.is_err() {
            self.meter.counters.errors.up();
        }
        permit.ended(result.is_ok(), None);
        Ok(result)
    }

    /// `None` while the breaker is open, which is counted as a refusal on `meter`.
    pub(crate) fn permit(&self, meter: &Meter, now: Instant) -> Option<CallPermit<'_>> {
        let admitted = self.circuit.lock().admit(now);
        if admitted.is_none() {
            meter.counters.refused.up();
        }
        (admitted.is_some() || meter.observe).then_some(CallPermit { breaker: self, admitted })
    }
}

impl Guard for Breaker {
    #[expect(clippy::disallowed_methods, reason = "gives the circuit its time")]
    async fn guard<N: Next>(self, mut request: Request<Body>, next: N) -> Answer<N::Error> {
        let Some(permit) = self.permit(&self.meter, now()) else {
            return Ok(Refusal::OriginDown.response(Format::of(request.headers())));
        };
        self.meter.counters.calls.up();
        let (call, _interest) = Call::of(&mut request);
        let answer = next.run(request).await;
        if health(&answer) == Some(false) {
            self.meter.counters.errors.up();
        }
        permit.answered(&answer, call.visitor.as_ref());
        answer
    }
}

/// What an answer says of the service's health. Another guard's refusal to call it says nothing.
fn health<E>(answer: &Answer<E>) -> Option<bool> {
    let Ok(response) = answer else { return Some(false) };
    match response.extensions().get::<Refusal>() {
        None => Some(!is_outage(response.status())),
        Some(Refusal::Unreachable | Refusal::OriginFailed | Refusal::Timeout) => Some(false),
        Some(_) => None,
    }
}

/// Permission for one call. Dropping it unused counts as no result, and allows the next trial.
pub(crate) struct CallPermit<'a> {
    breaker: &'a Breaker,
    admitted: Option<Generation>,
}

impl CallPermit<'_> {
    pub(crate) fn answered<E>(self, answer: &Answer<E>, visitor: Option<&Visitor>) {
        if let Some(healthy) = health(answer) {
            self.ended(healthy, visitor);
        }
    }

    #[expect(clippy::disallowed_methods, reason = "gives the circuit its time")]
    fn ended(mut self, healthy: bool, visitor: Option<&Visitor>) {
        let Some(admitted) = self.admitted.take() else { return };
        let mut circuit = self.breaker.circuit.lock();
        if healthy {
            circuit.succeeded(admitted);
        } else {
            circuit.failed(admitted, visitor.cloned(), self.breaker.pause, now());
        }
    }
}

impl Drop for CallPermit<'_> {
    #[expect(clippy::disallowed_methods, reason = "gives the circuit its time")]
    fn drop(&mut self) {
        if let Some(admitted) = self.admitted {
            self.breaker.circuit.lock().dropped(admitted, now());
        }
    }
}
