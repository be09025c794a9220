//! Each route's counters, as `/metrics` shows them.

use std::{fmt, time::Duration};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet},
    metrics::{
        MetricType::{self, Counter, Gauge, Histogram},
        counter::ConstCounter,
        gauge::ConstGauge,
    },
    registry::{Registry, Unit},
};
use rushline_gate::{Reason, Stats};

use super::{AdaptiveReport, Proxy, RouteReport};

type Reading = fn(&RouteReport) -> Option<u64>;

const METRICS: [(&str, MetricType, &str, Reading); 14] = [
    ("limit", Gauge, "Requests that may run at once", |it| it.limit.map(u64::from)),
    ("standing", Gauge, "1 while waits are cut short", |it| Some(it.standing.into())),
    ("down", Gauge, "1 while calls are failing", |it| Some(it.down.into())),
    ("running", Gauge, "Requests at the origin", |it| Some(it.stats.running)),
    ("abandoned", Gauge, "Running requests that nobody awaits", |it| Some(it.stats.abandoned)),
    ("queued", Gauge, "Requests waiting for a slot", |it| Some(it.stats.queued)),
    ("streams", Gauge, "Open WebSockets and event streams", |it| Some(it.stats.streams)),
    ("peak", Gauge, "The most requests that have run at once", |it| Some(it.stats.peak)),
    ("calls", Counter, "Requests passed on to the origin", |it| Some(it.stats.calls)),
    ("errors", Counter, "Calls that failed or got a 5xx", |it| Some(it.stats.errors)),
    ("timeouts", Counter, "Calls not answered in time", |it| Some(it.stats.timeouts)),
    ("refused", Counter, "Requests turned away", |it| Some(it.stats.refused)),
    ("repeats", Counter, "Requests answered by another's run", |it| Some(it.stats.repeats)),
    ("waited", Counter, "Requests that had to queue", |it| Some(it.stats.waited)),
];

impl Proxy {
    pub fn register_metrics(&self, registry: &mut Registry) {
        registry.sub_registry_with_prefix("gate").register_collector(Box::new(self.clone()));
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Proxy")
    }
}

/// Reads the routes at each scrape, since a reload can change which there are.
impl Collector for Proxy {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let routes = self.report();
        if routes.is_empty() {
            return Ok(());
        }
        for (name, kind, help, read) in METRICS {
            let mut family = encoder.encode_descriptor(name, help, None, kind)?;
            for (route, value) in routes.iter().filter_map(|route| Some((route, read(route)?))) {
                let labels = [("route", route.name.as_str())];
                let metric = family.encode_family(&labels)?;
                match kind {
                    Counter => ConstCounter::new(value).encode(metric)?,
                    _ => ConstGauge::new(value).encode(metric)?,
                }
            }
        }
        if let Some(found) = self.adaptive() {
            encode_adaptive(&found, &mut encoder)?;
        }
        let help = "From taking a slot to the response head";
        let mut family =
            encoder.encode_descriptor("latency", help, Some(&Unit::Seconds), Histogram)?;
        for RouteReport { name, stats: Stats { latency, .. }, .. } in &routes {
            let seconds = |bound: Duration| {
                if bound == Duration::MAX { f64::INFINITY } else { bound.as_secs_f64() }
            };
            let buckets: Vec<_> = latency.buckets().map(|(bound, n)| (seconds(bound), n)).collect();
            family.encode_family(&[("route", name.as_str())])?.encode_histogram::<NoLabelSet>(
                latency.sum().as_secs_f64(),
                latency.count(),
                &buckets,
                None,
            )?;
        }
        Ok(())
    }
}

fn encode_adaptive(found: &AdaptiveReport, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
    let help = "Requests that the origin may work on at once";
    ConstGauge::new(found.limit).encode(encoder.encode_descriptor(
        "adaptive_limit",
        help,
        None,
        Gauge,
    )?)?;
    if let Some(millis) = found.base_latency_ms {
        let help = "The latency of requests that the origin's load does not slow";
        let metric =
            encoder.encode_descriptor("base_latency", help, Some(&Unit::Seconds), Gauge)?;
        ConstGauge::new(millis / 1e3).encode(metric)?;
    }
    let help = "1 for why the adaptive limit last moved";
    let mut family = encoder.encode_descriptor("adaptive_reason", help, None, Gauge)?;
    Reason::ALL.iter().try_for_each(|&reason| {
        let labels = [("reason", reason.code())];
        ConstGauge::new(u64::from(reason == found.reason)).encode(family.encode_family(&labels)?)
    })
}
