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

use super::{Proxy, RouteReport};

type Reading = fn(&RouteReport) -> Option<u64>;

const METRICS: [(&str, MetricType, &str, Reading); 13] = [
    ("limit", Gauge, "Requests that may run at once", |route| route.limit.map(u64::from)),
    ("down", Gauge, "1 while calls are failing", |route| Some(route.down.into())),
    ("running", Gauge, "Requests at the origin", |route| Some(route.running)),
    ("abandoned", Gauge, "Running requests that nobody awaits", |route| Some(route.abandoned)),
    ("queued", Gauge, "Requests waiting for a slot", |route| Some(route.queued)),
    ("streams", Gauge, "Open WebSockets and event streams", |route| Some(route.streams)),
    ("peak", Gauge, "The most requests that have run at once", |route| Some(route.peak)),
    ("calls", Counter, "Requests passed on to the origin", |route| Some(route.calls)),
    ("errors", Counter, "Calls that failed or got a 5xx", |route| Some(route.errors)),
    ("timeouts", Counter, "Calls not answered in time", |route| Some(route.timeouts)),
    ("refused", Counter, "Requests turned away", |route| Some(route.refused)),
    ("repeats", Counter, "Requests answered by another's run", |route| Some(route.repeats)),
    ("waited", Counter, "Requests that had to queue", |route| Some(route.waited)),
];

impl Proxy {
    pub fn register_metrics(&self, registry: &mut Registry) {
        registry
            .sub_registry_with_prefix("gate")
            .register_collector(Box::new(Routes(self.clone())));
    }
}

/// Reads the routes at each scrape, since a reload can change which there are.
struct Routes(Proxy);

impl fmt::Debug for Routes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Routes")
    }
}

impl Collector for Routes {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let routes = self.0.report();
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
        let help = "From taking a slot to the response head";
        let mut family =
            encoder.encode_descriptor("latency", help, Some(&Unit::Seconds), Histogram)?;
        for RouteReport { name, histogram, .. } in &routes {
            let seconds = |bound: Duration| {
                if bound == Duration::MAX { f64::INFINITY } else { bound.as_secs_f64() }
            };
            let buckets: Vec<_> =
                histogram.buckets().map(|(bound, n)| (seconds(bound), n)).collect();
            family.encode_family(&[("route", name.as_str())])?.encode_histogram::<NoLabelSet>(
                histogram.sum().as_secs_f64(),
                histogram.count(),
                &buckets,
                None,
            )?;
        }
        Ok(())
    }
}
