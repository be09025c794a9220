//! The guards in their order.

use http::Request;

use crate::body::Body;
use crate::layer::{Answer, Guard, Next};
use crate::{Breaker, Bulkhead, Repeats, Stats};

/// All of the guards as one layer, with one set of counters: the bulkhead's.
///
/// Outermost first:
///
/// 1. Repeats, so that a repeat takes no slot.
/// 2. The bulkhead, so that being full is not held against the service.
/// 3. The breaker, so that it counts slow answers as failures.
/// 4. The bulkhead's timeout.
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
}

impl Gate {
    /// A gate with no breaker.
    pub fn new(repeats: Repeats, bulkhead: Bulkhead) -> Self {
        Self { repeats: repeats.metered(bulkhead.meter().clone()), bulkhead }
    }

    /// Adds a breaker.
    #[must_use]
    pub fn breaker(self, breaker: Breaker) -> Self {
        Self { bulkhead: self.bulkhead.with(|settings| settings.breaker = Some(breaker)), ..self }
    }

    /// With `true`, lets every request through, and counts what would have been merged, queued,
    /// refused or timed out.
    #[must_use]
    pub fn observe(self, observe: bool) -> Self {
        Self::new(self.repeats, self.bulkhead.with(|settings| settings.meter.observe = observe))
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
        let Self { repeats, bulkhead } = self;
        repeats.run_once(request, move |request: Request<Body>| bulkhead.guard(request, next))
    }
}
