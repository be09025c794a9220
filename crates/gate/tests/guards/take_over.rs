//! Requests that name no visitor, and calls that may all be meant.

use std::net::SocketAddr;

use http::Request;
use http::request::Builder;
use rushline_gate::{AuthenticatedConnection, Body, Bulkhead, Gate, Merge, Repeats};
use tokio::time::Instant;

use crate::site::{Site, anonymous, ms, pass};

fn site() -> Site {
    Site::behind(Gate::new(Repeats::new(), Bulkhead::new(99)))
}

fn nameless(method: &str, target: &str) -> Builder {
    let address = SocketAddr::from(([192, 0, 2, 1], rand::random()));
    Request::builder().method(method).uri(target).extension(address).header("accept", "text/html")
}

fn page(target: &str) -> Request<Body> {
    nameless("GET", target).body(Body::empty()).unwrap()
}

fn form(target: &str, body: &'static str) -> Request<Body> {
    let head = nameless("POST", target).header("content-type", "application/x-www-form-urlencoded");
    head.body(Body::from(body)).unwrap()
}

fn with(name: &'static str, value: &str, mut request: Request<Body>) -> Request<Body> {
    request.headers_mut().insert(name, value.parse().unwrap());
    request
}

#[tokio::test(start_paused = true)]
async fn five_people_at_one_address_who_keep_reloading_each_get_a_run_of_their_own() {
    for request in [|| page("/?ms=9000"), || form("/?ms=9000", "buy")] {
        let (site, mut people) = (site(), Vec::new());
        for _ in 0..5 {
            people.push(site.send(request()).await);
        }
        for _ in 0..100 {
            pass(60).await;
            people.remove(0).leave().await;
            people.push(site.send(request()).await);
        }
        let mut answers = Vec::new();
        for person in people {
            answers.push(person.text().await);
        }
        answers.sort();
        assert_eq!(answers, ["run 1", "run 2", "run 3", "run 4", "run 5"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_may_arrive_just_before_its_first_client_is_seen_to_leave() {
    for request in [|| page("/?ms=1000"), || form("/?ms=1000", "buy")] {
        let site = site();
        let mut latest = site.send(request()).await;
        for _ in 0..3 {
            pass(100).await;
            let repeat = site.send(request()).await;
            pass(10).await;
            std::mem::replace(&mut latest, repeat).leave().await;
        }
        assert_eq!((latest.text().await.as_str(), site.started()), ("run 1", 1));
    }
}

#[tokio::test(start_paused = true)]
#[expect(clippy::disallowed_methods, reason = "reads the paused clock")]
async fn reads_sent_together_or_by_a_crowd_start_at_once() {
    let (site, mut clients) = (site(), Vec::new());
    for started in 1..=5 {
        clients.push(site.send(page("/?ms=100")).await);
        assert_eq!(site.started(), started);
    }
    clients.remove(0).text().await;
    let began = Instant::now();
    assert_eq!(site.ask(page("/?ms=100")).await, "run 6");
    assert!(began.elapsed() < ms(105));
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_nobody_received_goes_to_one_client() {
    let site = site();
    site.send(page("/?ms=100")).await.leave().await;
    pass(1_000).await;
    let (first, second) = (site.send(page("/?ms=100")).await, site.send(page("/?ms=100")).await);
    assert_eq!([first.text().await, second.text().await], ["run 1", "run 2"]);
}

#[tokio::test(start_paused = true)]
async fn a_large_or_streamed_answer_is_taken_over_whole() {
    for (query, size) in
        [("chunks=30&size=100000", 3_000_000), ("chunks=9&gap=1000", 9), ("chunks=9&events=1", 9)]
    {
        let (site, target) = (site(), format!("/?ms=100&{query}"));
        site.send(page(&target)).await.leave().await;
        assert_eq!((site.ask(page(&target)).await.len(), site.started()), (size, 1), "{query}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_answer_that_nobody_received_is_read_again_but_not_written_again() {
    let (site, target) = (site(), "/?ms=100&chunks=30&size=100000");
    site.send(page(target)).await.leave().await;
    site.send(form(target, "buy")).await.leave().await;
    pass(1_000).await;
    assert_eq!(site.ask(form(target, "buy")).await, "already_done");
    assert_eq!((site.ask(page(target)).await.len(), site.started()), (3_000_000, 3));
}

#[tokio::test(start_paused = true)]
async fn what_may_be_another_persons_is_not_taken_over() {
    let load = || page("/?ms=100");
    let signed_in = || {
        let mut request = load();
        request.extensions_mut().insert(AuthenticatedConnection);
        request
    };
    let via = |name, values: [&str; 2]| values.map(|value| with(name, value, load()));
    for (case, [first, second]) in [
        [anonymous("/?ms=100"), anonymous("/?ms=100")],
        [signed_in(), load()],
        [load(), signed_in()],
        [signed_in(), signed_in()],
        via("cookie", ["i_like_gitea=1", "i_like_gitea=2"]),
        via("x-forwarded-for", ["198.51.100.1, 10.0.0.1", "198.51.100.2, 10.0.0.1"]),
        via(
            "forwarded",
            ["proto=https;for=\"[2001:db8::1]:1\"", "proto=https;for=\"[2001:db8::2]:1\""],
        ),
        via("x-real-ip", ["198.51.100.1", "198.51.100.2"]),
        via("cf-connecting-ip", ["198.51.100.1", "198.51.100.2"]),
    ]
    .into_iter()
    .enumerate()
    {
        let site = site();
        site.send(first).await.leave().await;
        assert_eq!(site.ask(second).await, "run 2", "case {case}");
    }
    let site = site();
    let [first, second] = via("x-forwarded-for", ["198.51.100.1:1, 10.0.0.1", "198.51.100.1:2"]);
    site.send(first).await.leave().await;
    assert_eq!(site.ask(second).await, "run 1");
}

#[tokio::test(start_paused = true)]
async fn a_read_after_ones_own_write_runs_again_and_after_a_neighbours_does_not() {
    let comment = || form("/", "comment");
    for (write, expected) in [
        (comment(), "run 3"),
        (with("cookie", "theirs=1", comment()), "run 1"),
        (with("user-agent", "Another", comment()), "run 1"),
    ] {
        let site = site();
        site.send(page("/?ms=500")).await.leave().await;
        site.ask(write).await;
        assert_eq!(site.ask(page("/?ms=500")).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_form_separates_two_clicks_only_if_the_first_was_left_for_it() {
    let apply = || form("/?ms=900", "apply");
    // How long after the other form the first client is seen to leave.
    for (lag, expected) in [(None, "run 3"), (Some(5), "run 3"), (Some(100), "run 1")] {
        let site = site();
        let mut first = Some(site.send(apply()).await);
        if let Some(first) = first.take_if(|_| lag.is_none()) {
            first.leave().await;
        }
        site.ask(form("/", "cancel")).await;
        if let Some((first, lag)) = first.zip(lag) {
            pass(lag).await;
            first.leave().await;
        }
        assert_eq!(site.ask(apply()).await, expected, "{lag:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_takes_over_a_place_in_the_queue_and_a_run_that_timed_out() {
    let bulkhead = Bulkhead::new(1).queue(5).timeout(ms(2_000));
    let site = Site::behind(Gate::new(Repeats::new(), bulkhead));
    let _running = site.send(anonymous("/?ms=1000")).await;
    let early = site.send(page("/")).await;
    let late = site.send(anonymous("/")).await;
    early.leave().await;
    assert_eq!([site.ask(page("/")).await, late.text().await], ["run 2", "run 3"]);

    for expected in ["origin_timeout", "origin_timeout", "run 4"] {
        assert_eq!(site.ask(form("/?ms=5000", "buy")).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_api_write_that_names_no_visitor_is_taken_over_only_where_asked() {
    let write = || nameless("DELETE", "/?ms=100").body(Body::empty()).unwrap();
    for (merge, expected) in [(Merge::Browser, "run 3"), (Merge::All, "run 1")] {
        let site = Site::behind(Repeats::new().merge(merge));
        let first = site.send(write()).await;
        let second = site.send(write()).await;
        pass(60).await;
        first.leave().await;
        assert_eq!([site.ask(write()).await, second.text().await], [expected, "run 2"]);
    }
}

#[tokio::test(start_paused = true)]
async fn observing_counts_each_reload_and_holds_up_none() {
    let gate = Gate::new(Repeats::new(), Bulkhead::new(9)).observe(true);
    let site = Site::behind(gate.clone());
    let _neighbour = site.send(form("/?ms=900", "buy")).await;
    for started in 2..=5 {
        site.send(form("/?ms=900", "buy")).await.leave().await;
        assert_eq!(site.started(), started);
    }
    assert_eq!(gate.stats().repeats, 3);
}
