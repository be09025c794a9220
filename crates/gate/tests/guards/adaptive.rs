//! The limit that a pool finds, the controlled queue, and calls that cost the service nothing.

use std::sync::Arc;

use http::Request;
use rushline_gate::{Body, Bulkhead, Gate, Pool, Reason, Repeats};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tower::{Layer, ServiceExt};

use crate::site::{Client, Site, anonymous, from, get, ms, pass};

fn fetch(session: &str, target: &str) -> Request<Body> {
    from(session, "GET", target).body(Body::empty()).unwrap()
}

fn shared() -> Bulkhead {
    let bulkhead = Bulkhead::adaptive();
    _ = bulkhead.pool().clone().session_share(6);
    bulkhead
}

/// Five workers take 50 ms for a page. After `calm` ms of 50 people a second, 250 a second come for
/// 30 s, and leave after 3 s. Gives how many of those who came in the last 10 s got their page.
#[expect(clippy::disallowed_methods, reason = "the clock is paused")]
async fn surge_after(calm: u64, gate: Gate) -> usize {
    let workers = Arc::new(Semaphore::new(5));
    let site = gate.layer(tower::service_fn(move |request: Request<Body>| {
        let workers = Arc::clone(&workers);
        async move {
            let _worker = workers.acquire().await;
            pass(if request.uri() == "/" { 50 } else { 1 }).await;
            Ok::<_, std::convert::Infallible>(http::Response::new(Body::empty()))
        }
    }));
    let (began, mut people) = (Instant::now(), Vec::new());
    for person in (0..).take_while(|_| began.elapsed() < ms(calm + 30_000)) {
        let (site, session) = (site.clone(), format!("p{person}"));
        let visit = tokio::spawn(async move {
            let page = tokio::time::timeout(ms(3_000), site.clone().oneshot(get(&session, "/")));
            let is_served = page.await.is_ok_and(|it| it.unwrap().status() == 200);
            if is_served && person % 3 == 0 {
                tokio::spawn(site.oneshot(fetch(&session, "/style.css")));
            }
            is_served
        });
        people.extend((began.elapsed() >= ms(calm + 20_000)).then_some(visit));
        pass(if began.elapsed() < ms(calm) { 20 } else { 4 }).await;
    }
    let mut served = 0;
    for person in people {
        served += usize::from(person.await.unwrap());
    }
    served
}

async fn surge(gate: Gate) -> usize {
    surge_after(5_000, gate).await
}

#[tokio::test(start_paused = true)]
async fn a_gate_that_has_seen_little_or_nothing_meets_a_surge_too() {
    for calm in [0, 300] {
        let gate = |observe| Gate::new(Repeats::new(), Bulkhead::adaptive()).observe(observe);
        let served = surge_after(calm, gate(false)).await;
        assert!(served > 900, "{served} after {calm} ms");
        let observing = gate(true);
        surge_after(calm, observing.clone()).await;
        assert!(observing.stats().refused > 2_000, "{:?}", observing.stats());
    }
}

#[tokio::test(start_paused = true)]
async fn a_surge_is_served_at_the_services_capacity_with_no_number_given() {
    let bulkhead = Bulkhead::adaptive();
    assert!(surge(Gate::new(Repeats::new(), bulkhead.clone())).await > 900);
    let policy = bulkhead.pool().policy().unwrap();
    assert!((3..=10).contains(&bulkhead.limit_in_effect()), "{policy:?}");
    assert!((45..60).contains(&policy.base_latency().unwrap().as_millis()));
    assert!(bulkhead.is_standing());
    pass(10_000).await;
    assert!(!bulkhead.is_standing());
    assert_eq!((bulkhead.stats().running, bulkhead.stats().queued), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn the_right_limit_serves_nobody_unless_its_queue_is_controlled() {
    let gate = |is_controlled| {
        let bulkhead = Bulkhead::new(5).queue(10_000).controlled_queue(is_controlled);
        Gate::new(Repeats::new(), bulkhead)
    };
    assert!(surge(gate(false)).await < 300);
    assert!(surge(gate(true)).await > 900);
}

#[tokio::test(start_paused = true)]
async fn observing_shows_the_limit_that_it_would_set_and_whom_it_would_refuse() {
    let bulkhead = Bulkhead::adaptive();
    let gate = Gate::new(Repeats::new(), bulkhead.clone()).observe(true);
    assert_eq!(surge(gate.clone()).await, 0);
    let policy = bulkhead.pool().policy().unwrap();
    assert!((4..=15).contains(&policy.limit()), "{policy:?}");
    assert_eq!((policy.reason(), policy.is_full()), (Reason::LatencyRose, true));
    assert!(gate.stats().refused > 2_000 && gate.stats().queued == 0, "{:?}", gate.stats());
}

#[tokio::test(start_paused = true)]
async fn one_visitors_parallel_calls_and_abandoned_polls_hold_up_nothing() {
    let bulkhead = shared();
    let site = Site::behind(bulkhead.clone());
    for _ in 0..10 {
        assert!(site.ask(get("a", "/page?ms=20")).await.starts_with("run"));
        site.send(fetch("a", "/poll?ms=25000")).await.leave().await;
    }
    let mut calls = Vec::new();
    for _ in 0..40 {
        calls.push(site.send(fetch("a", "/api?ms=300")).await);
    }
    assert_eq!((bulkhead.stats().running, bulkhead.stats().waited), (50, 0));
}

#[tokio::test(start_paused = true)]
async fn long_polls_stop_counting_against_the_found_limit_but_not_against_a_ceiling() {
    let pool = Pool::new(100).adaptive(true);
    let bulkhead = pool.bulkhead(usize::MAX).queue(500);
    let site = Site::behind(bulkhead.clone());
    site.ask(anonymous("/?ms=20")).await;
    let mut polls = Vec::new();
    for _ in 0..60 {
        polls.push(site.send(anonymous("/poll?ms=25000")).await);
    }
    pass(1_500).await;
    assert_eq!((pool.load().running, pool.running()), (0, 60));
    for _ in 0..60 {
        polls.push(site.send(anonymous("/poll?ms=25000")).await);
    }
    assert_eq!((pool.running(), pool.load().queued), (100, 20));
}

#[tokio::test(start_paused = true)]
async fn a_page_gets_past_the_long_polls_that_a_new_gate_meets_first() {
    let bulkhead = Bulkhead::adaptive();
    let site = Site::behind(bulkhead.clone());
    let mut clients = Vec::new();
    for _ in 0..500 {
        clients.push(site.send(anonymous("/poll?ms=25000")).await);
    }
    clients.push(site.send(get("a", "/?ms=20")).await);
    pass(1_000).await;
    assert_eq!((site.started(), site.finished(), bulkhead.stats().refused), (501, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_route_that_holds_no_slot_counts_against_streams_and_its_own_limit() {
    let pool = Pool::new(1).streams(3);
    let (polls, pages) = (pool.bulkhead(2).hold_slot(false), pool.bulkhead(1));
    let (polling, site) = (Site::behind(polls.clone()), Site::behind(pages));
    let held =
        [polling.send(anonymous("/?ms=500")).await, polling.send(anonymous("/?ms=500")).await];
    assert_eq!(polling.ask(anonymous("/")).await, "busy");
    assert_eq!(site.ask(anonymous("/")).await, "run 1");
    _ = (polls.clone().limit(9), pool.streams(2));
    assert_eq!(polling.ask(anonymous("/")).await, "busy");
    assert_eq!(polls.stats().streams, 2);
    futures_util::future::join_all(held.map(Client::text)).await;
    assert_eq!((polls.stats().streams, polls.stats().running), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_page_that_hangs_is_held_to_the_limit_and_recovers_while_others_go_on() {
    let bulkhead = Bulkhead::adaptive().timeout(ms(5_000));
    let site = Site::behind(bulkhead.clone());
    for _ in 0..100 {
        site.ask(get("a", "/report?ms=10")).await;
    }
    for _ in 0..1_000 {
        site.send(get("a", "/report?ms=9999999")).await.leave().await;
        assert!(site.ask(get("b", "/home?ms=20")).await.starts_with("run"));
    }
    assert!((64..110).contains(&bulkhead.stats().running), "{:?}", bulkhead.stats());
    let mut answers = Vec::new();
    for _ in 0..100 {
        answers.push(site.ask(get("a", "/report?ms=10")).await);
        pass(100).await;
    }
    assert!(answers[..10].contains(&"busy".into()) && !answers[60..].contains(&"busy".into()));
}

#[tokio::test(start_paused = true)]
async fn a_service_that_hangs_altogether_is_sent_little_more_than_the_limit() {
    let bulkhead = Bulkhead::adaptive();
    let site = Site::behind(bulkhead.clone());
    for _ in 0..100 {
        site.ask(anonymous("/?ms=10")).await;
    }
    for _ in 0..3_000 {
        site.send(anonymous("/?ms=9999999")).await;
        pass(9).await;
    }
    assert!(bulkhead.stats().running < 80 && bulkhead.is_standing(), "{:?}", bulkhead.stats());
}
