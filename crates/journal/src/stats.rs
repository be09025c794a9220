use prometheus_client::{
    metrics::{
        counter::Counter,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

/// Clones share their counts.
#[derive(Clone, Debug)]
pub struct Stats {
    pub seq: Gauge,
    pub queued: Gauge,
    pub store_up: Gauge,
    pub clock_skew: Gauge,
    pub commit_seconds: Histogram,
    pub doubtful_commits: Counter,
    pub replaced_tails: Counter,
    pub snapshots: Counter,
}

impl Default for Stats {
    fn default() -> Self {
        Self {
            seq: Gauge::default(),
            queued: Gauge::default(),
            store_up: Gauge::default(),
            clock_skew: Gauge::default(),
            commit_seconds: Histogram::new(exponential_buckets(0.00025, 2.0, 14)),
            doubtful_commits: Counter::default(),
            replaced_tails: Counter::default(),
            snapshots: Counter::default(),
        }
    }
}

impl Stats {
    pub fn register(&self, registry: &mut Registry, journal: &'static str) {
        let registry = registry.sub_registry_with_prefix(journal);
        registry.register("seq", "The last entry that this node has seen", self.seq.clone());
        registry.register("queued", "Commands waiting for a turn", self.queued.clone());
        registry.register("store_up", "1 while the store takes writes", self.store_up.clone());
        registry.register_with_unit(
            "clock_skew",
            "How far the time in use is ahead of the store's clock",
            Unit::Seconds,
            self.clock_skew.clone(),
        );
        registry.register_with_unit(
            "commit",
            "Time to commit a turn",
            Unit::Seconds,
            self.commit_seconds.clone(),
        );
        registry.register(
            "doubtful_commits",
            "Commits that had to be looked up",
            self.doubtful_commits.clone(),
        );
        registry.register(
            "replaced_tails",
            "Times the store lost answered entries",
            self.replaced_tails.clone(),
        );
        registry.register("snapshots", "Snapshots written", self.snapshots.clone());
    }
}
