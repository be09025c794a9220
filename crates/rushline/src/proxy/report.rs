//! Each route's counters, as `/v1/gate` shows them.

use rushline_gate::{Latency, Stats};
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
    /// How many requests may run at once. Null if there is no limit.
    pub limit: Option<u32>,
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

impl Proxy {
    pub fn report(&self) -> Vec<RouteReport> {
        let mut reports = Vec::new();
        for routing in self.routings() {
            reports.extend(routing.routes.iter().map(|route| {
                let stats = route.gate.stats();
                RouteReport {
                    name: route.plan.name.clone(),
                    outbound: routing.is_outbound,
                    mode: route.plan.mode,
                    limit: route.limit,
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
