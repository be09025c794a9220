use rushline_gate::{Breaker, Bulkhead, Gate, Repeats};
use tower::ServiceBuilder;

use crate::site::{Site, anonymous, get, ms, pass};

async fn open(site: &Site) {
    for _ in 0..5 {
        site.ask(anonymous("/?status=503")).await;
    }
    assert_eq!(site.ask(anonymous("/")).await, "origin_down");
}

#[tokio::test(start_paused = true)]
async fn timeouts_open_it_and_a_good_trial_closes_it() {
    let bulkhead = Bulkhead::new(50).timeout(ms(100));
    let gate = Gate::new(Repeats::new(), bulkhead).breaker(Breaker::new());
    let site = Site::behind(gate.clone());
    for visitor in ["a", "b", "c", "d", "e"] {
        assert_eq!(site.ask(get(visitor, "/?ms=200")).await, "origin_timeout");
    }
    assert_eq!(site.ask(anonymous("/")).await, "origin_down");
    pass(1_000).await;
    assert_eq!(site.ask(anonymous("/?ms=200")).await, "origin_timeout");
    assert_eq!(site.ask(anonymous("/")).await, "origin_down");
    pass(1_000).await;
    assert_eq!(site.ask(anonymous("/")).await, "run 7");
    assert_eq!(site.ask(anonymous("/")).await, "run 8");
    let stats = gate.stats();
    assert_eq!((stats.calls, stats.timeouts, stats.refused, stats.errors), (8, 6, 2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_dropped_trial_makes_way_for_another() {
    let breaker = Breaker::new();
    let site = Site::behind(breaker.clone());
    open(&site).await;
    pass(1_000).await;
    let trial = site.send(anonymous("/?ms=5000")).await;
    assert_eq!(site.ask(anonymous("/")).await, "origin_down");
    trial.leave().await;
    assert_eq!(site.ask(anonymous("/")).await, "run 7");
    assert!(!breaker.is_open());
}

#[tokio::test(start_paused = true)]
async fn a_page_with_a_bug_one_unlucky_visitor_or_a_full_bulkhead_does_not_open_it() {
    let breaker = Breaker::new();
    let site = Site::behind(breaker.clone());
    let full = Site::behind(ServiceBuilder::new().layer(breaker.clone()).layer(Bulkhead::new(0)));
    for (site, session, target) in
        [(&full, "", "/"), (&site, "a", "/?status=502"), (&site, "", "/?status=500")]
    {
        for _ in 0..30 {
            site.ask(get(session, target)).await;
            assert!(!breaker.is_open(), "{target}");
        }
    }
}
