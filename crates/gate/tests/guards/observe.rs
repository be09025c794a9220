use rushline_gate::{Breaker, Bulkhead, Gate, Repeats};

use crate::site::{Site, anonymous, get, ms};

#[tokio::test(start_paused = true)]
async fn observing_changes_nothing_and_counts_what_enforcing_would_do() {
    let bulkhead = Bulkhead::new(2).queue(1).timeout(ms(100));
    let gate = Gate::new(Repeats::new(), bulkhead).observe(true);
    let site = Site::behind(gate.clone());
    let mut clients = Vec::new();
    for session in ["a", "a", "b", "c", "d"] {
        clients.push(site.send(get(session, "/?ms=200")).await);
    }
    for (at, client) in clients.into_iter().enumerate() {
        assert_eq!(client.text().await, format!("run {}", at + 1));
    }
    let stats = gate.stats();
    assert_eq!((stats.repeats, stats.waited, stats.refused), (1, 1, 2));
    assert_eq!((stats.timeouts, stats.peak, stats.running), (5, 5, 0));
}

#[tokio::test(start_paused = true)]
async fn an_observed_breaker_refuses_nobody() {
    let gate = Gate::new(Repeats::new(), Bulkhead::new(9)).breaker(Breaker::new()).observe(true);
    let site = Site::behind(gate.clone());
    for run in 1..=8 {
        assert_eq!(site.ask(anonymous("/?status=502")).await, format!("run {run}"));
    }
    assert_eq!(gate.stats().refused, 3);
}
