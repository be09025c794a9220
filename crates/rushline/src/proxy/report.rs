//! Each route's counters, as `/v1/gate` shows them.

use rushline_gate::{Latency, Reason, Stats};
use serde::Serialize;
use utoipa::ToSchema;

use super::Proxy;
use crate::config::gate::Mode;

/// One route or outbound service on this node. Where `mode` is `observe`, `timeouts`, `refused`,
/// `repeats` and `waited` count what would have happened.
#[derive(Debug, Serialize, ToSchema)]
pub struct RouteReport {
    pub name: String,
    pub outbound: bool,
    pub mode: Mode,
    /// How many requests may run at once now. Null if there is no limit.
    pub limit: Option<u32>,
    /// Whether its queue has stood for so long that waits are cut short.
    pub standing: bool,
    /// Whether its breaker is open, or its origin cannot be reached.
    pub down: bool,
    #[serde(flatten)]
    #[schema(ignore)]
    pub stats: Stats,
    pub latency: LatencyReport,
}

/// From taking a slot to the response head, since the start. Null until there has been a call.
#[derive(Debug, Serialize, ToSchema)]
pub struct LatencyReport {
    pub mean_ms: Option<f64>,
    /// The upper bound of the median's bucket, up to 60,000.
    pub p50_ms: Option<u64>,
    pub p99_ms: Option<u64>,
}

/// What this node has found of the origin's capacity.
#[derive(Debug, Serialize, ToSchema)]
pub struct AdaptiveReport {
    /// How many requests it may work on at once, over all routes.
    pub limit: u64,
    /// The geometric mean latency of requests that its load does not slow. Null until known.
    pub base_latency_ms: Option<f64>,
    /// Why the limit last moved.
    #[schema(value_type = String, example = "latency_rose")]
    pub reason: Reason,
    /// Whether it has shown that it can do no more.
    pub full: bool,
}

impl Proxy {
    /// `None` with no origin, or with `adaptive = false`.
    pub fn adaptive(&self) -> Option<AdaptiveReport> {
        let policy = self.site().and_then(|_| self.pool().policy())?;
        Some(AdaptiveReport {
            limit: policy.limit() as u64,
            base_latency_ms: policy.base_latency().map(|base| base.as_micros() as f64 / 1e3),
            reason: policy.reason(),
            full: policy.is_full(),
        })
    }

    pub fn report(&self) -> Vec<RouteReport> {
        let mut reports = Vec::new();
        for routing in self.routings() {
            reports.extend(routing.routes.iter().map(|route| {
                let stats = route.gate.stats();
                RouteReport {
                    name: route.plan.name.clone(),
                    outbound: routing.is_outbound,
                    mode: route.plan.mode,
                    limit: route.bulkhead.limit_in_effect().try_into().ok(),
                    standing: route.bulkhead.is_standing(),
                    down: route.breaker.is_open() || routing.origin.is_down(),
                    latency: LatencyReport::of(&stats.latency),
                    stats,
                }
            }));
        }
        reports
    }
}

impl LatencyReport {
    fn of(latency: &Latency) -> Self {
        let count = Some(latency.count()).filter(|&count| count > 0);
        let bound =
            |fraction| latency.quantile(fraction).map(|at| at.as_millis().min(60_000) as u64);
        Self {
            mean_ms: count
                .map(|count| (latency.sum().as_micros() / u128::from(count)) as f64 / 1e3),
            p50_ms: bound(0.5),
            p99_ms: bound(0.99),
        }
    }
}
