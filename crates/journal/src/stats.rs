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
        let Self {
            seq,
            queued,
            store_up,
            clock_skew,
            commit_seconds,
            doubtful_commits,
            replaced_tails,
            snapshots,
        } = self.clone();
        let registry = registry.sub_registry_with_prefix(journal);
        registry.register("seq", "The last entry that this node has seen", seq);
        registry.register("queued", "Commands waiting for a turn", queued);
        registry.register("store_up", "1 while the store takes writes", store_up);
        registry.register_with_unit(
            "clock_skew",
            "How far the time in use is ahead of the store's clock",
            Unit::Seconds,
            clock_skew,
        );
        registry.register_with_unit(
            "commit",
            "Time to commit a turn",
            Unit::Seconds,
            commit_seconds,
        );
        registry.register("doubtful_commits", "Commits that had to be looked up", doubtful_commits);
        registry.register(
            "replaced_tails",
            "Times the store lost answered entries",
            replaced_tails,
        );
        registry.register("snapshots", "Snapshots written", snapshots);
    }
}
