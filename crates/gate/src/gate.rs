//! The order of the guards, for the proxy and the library alike.

use std::pin::pin;
use std::sync::Arc;

use http::Request;
use tower_layer::Stack;

use crate::body::Body;
use crate::bulkhead::Held;
use crate::call::{Call, Outlive, detach};
use crate::layer::{Answer, Guard, Next};
use crate::refusal::{Format, Refusal};
use crate::{Breaker, Bulkhead, Repeats, Room, Stats};

/// All of the guards as one layer, with one set of counters: the bulkhead's.
///
/// Outermost first:
///
/// 1. The room, if the gate is [`behind`](Self::behind) one, so that someone without a pass costs
///    the service nothing, and a pass tells the other guards who is asking.
/// 2. Repeats, so that a repeat takes no slot.
/// 3. The bulkhead, so that being full is not held against the service.
/// 4. The breaker, so that it counts slow answers as failures.
/// 5. The timeout that was set on the bulkhead, so that time in the queue is not part of it.
///
/// ```
/// use axum::{Router, routing::post};
/// use rushline_gate::{Breaker, Bulkhead, Gate, Repeats};
/// use std::time::Duration;
///
/// let bulkhead = Bulkhead::new(25).queue(100).timeout(Duration::from_secs(2));
/// let gate = Gate::new(Repeats::new(), bulkhead).breaker(Breaker::new());
///
/// let app: Router = Router::new().route("/checkout", post(async || "paid").layer(gate.clone()));
/// assert_eq!(gate.stats().running, 0);
/// ```
#[derive(Clone, Debug)]
pub struct Gate {
    repeats: Repeats,
    bulkhead: Bulkhead,
    breaker: Option<Arc<Breaker>>,
}

impl Gate {
    /// A gate with no breaker.
    pub fn new(repeats: Repeats, bulkhead: Bulkhead) -> Self {
        Self { repeats: repeats.metered(bulkhead.meter().clone()), bulkhead, breaker: None }
    }

    /// Adds a breaker.
    #[must_use]
    pub fn breaker(self, breaker: Breaker) -> Self {
        Self { breaker: Some(Arc::new(breaker)), ..self }
    }

    /// With `true`, lets every request through, and counts what would have been merged, queued,
    /// refused or timed out.
    #[must_use]
    pub fn observe(self, observe: bool) -> Self {
        let bulkhead = self.bulkhead.with(|settings| settings.meter.observe = observe);
        Self { breaker: self.breaker, ..Self::new(self.repeats, bulkhead) }
    }

    /// One layer of `room` and then this gate.
    pub fn behind(self, room: Room) -> Stack<Self, Room> {
        Stack::new(self, room)
    }

    /// The counters of all its guards.
    pub fn stats(&self) -> Stats {
        self.bulkhead.stats()
    }
}

impl Guard for Gate {
    fn guard<N: Next>(
        self,
        request: Request<Body>,
        next: N,
    ) -> impl Future<Output = Answer<N::Error>> + Send {
        let Self { repeats, bulkhead, breaker } = self;
        repeats.run_once(request, move |request| from_bulkhead(bulkhead, breaker, request, next))
    }
}

/// A bulkhead alone is a gate with no repeats and no breaker.
impl Guard for Bulkhead {
    fn guard<N: Next>(
        self,
        request: Request<Body>,
        next: N,
    ) -> impl Future<Output = Answer<N::Error>> + Send {
        from_bulkhead(self, None, request, next)
    }
}

/// The bulkhead, the breaker and the timeout.
async fn from_bulkhead<N: Next>(
    bulkhead: Bulkhead,
    breaker: Option<Arc<Breaker>>,
    mut request: Request<Body>,
    next: N,
) -> Answer<N::Error> {
    let format = Format::of(request.headers());
    let (call, _interest) = Call::of(&mut request);
    let mut held = match bulkhead.admit(&mut request, call, format).await {
        Ok(held) => held,
        Err(refusal) => return Ok(refusal.response(format)),
    };
    let work = Box::pin(next.run(request));
    let in_slot = async move {
        let Held { settings, silence, call, .. } = &held;
        let (meter, began) = (&settings.meter, silence.began.into_std());
        let permit = match breaker.as_ref().map(|breaker| breaker.permit(meter, began)) {
            Some(None) => return Ok(Refusal::OriginDown.response(format)),
            permit => permit.flatten(),
        };
        let timed = async {
            match settings.time_limit() {
                Some(limit) => limit.wait(work, silence, format, meter).await,
                None => work.await,
            }
        };
        let answer = held.watch(pin!(timed)).await;
        if let Some(permit) = { permit } {
            permit.answered(&answer, call.visitor.as_ref());
        }
        held.judge(&answer);
        Ok(held.release_after(answer?))
    };
    // The service goes on working if the client leaves, so the slot must stay taken.
    Outlive::new(Box::pin(in_slot), detach).await
}
