use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

type Label = (&'static str, String);

#[derive(Default)]
pub struct Metrics {
    attempts: Family<[Label; 2], Counter>,
    waiting: Family<[Label; 1], Gauge>,
    lag: Family<[Label; 1], Gauge>,
}

/// One channel's metrics.
pub struct Meters {
    pub sent: Counter,
    pub failed: Counter,
    pub given_up: Counter,
    pub skipped: Counter,
    waiting: Gauge,
    lag: Gauge,
}

impl Metrics {
    pub fn register(&self, registry: &mut Registry) {
        let Self { attempts, waiting, lag } = self;
        registry.register("notices", "Tries at mail and webhooks on this node", attempts.clone());
        registry.register("notices_waiting", "Notices yet to be delivered", waiting.clone());
        registry.register("notices_lag_seconds", "The age of the oldest of them", lag.clone());
    }

    pub fn of(&self, channel: &str) -> Meters {
        let channel = || ("channel", channel.to_owned());
        let counter = |result: &str| {
            self.attempts.get_or_create(&[channel(), ("result", result.into())]).clone()
        };
        Meters {
            sent: counter("sent"),
            failed: counter("failed"),
            given_up: counter("given_up"),
            skipped: counter("skipped"),
            waiting: self.waiting.get_or_create(&[channel()]).clone(),
            lag: self.lag.get_or_create(&[channel()]).clone(),
        }
    }
}

impl Meters {
    pub fn show(&self, waiting: usize, lag_ms: i64) {
        self.waiting.set(waiting as i64);
        self.lag.set(lag_ms / 1000);
    }
}
