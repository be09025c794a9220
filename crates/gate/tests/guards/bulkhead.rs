use bytes::Bytes;
use http::{HeaderMap, Request, Version};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use rushline_gate::{Body, BoxError, Bulkhead, Pool, Refusal, StreamSlot, Timeout};
use tower::ServiceBuilder;

use crate::site::{Site, anonymous, form, get, ms, pass, read, trickle};

fn site(bulkhead: &Bulkhead) -> Site {
    Site::behind(bulkhead.clone())
}

#[tokio::test(start_paused = true)]
async fn calls_run_in_arrival_order_and_the_overflow_is_refused() {
    let bulkhead = Bulkhead::new(1).queue(3);
    let site = site(&bulkhead);
    let mut clients = Vec::new();
    for _ in 0..4 {
        clients.push(site.send(anonymous("/?ms=100")).await);
    }
    assert!(bulkhead.is_full());
    let refused = site.send(anonymous("/")).await.response().await;
    assert_eq!(refused.status(), 503);
    assert!(refused.headers().contains_key("retry-after"));
    assert_eq!((bulkhead.stats().running, bulkhead.stats().queued), (1, 3));
    for (at, client) in clients.into_iter().enumerate() {
        assert_eq!(client.text().await, format!("run {}", at + 1));
    }
    let stats = bulkhead.stats();
    assert_eq!(
        (stats.calls, stats.waited, stats.refused, stats.peak, stats.running),
        (4, 3, 1, 1, 0)
    );
    assert_eq!(stats.latency.count(), 4);
    assert!(stats.latency.quantile(0.5) >= Some(ms(100)));
}

#[tokio::test(start_paused = true)]
async fn a_refused_browser_gets_a_page_that_says_nothing_was_processed() {
    let request = Request::get("/").header("accept", "application/xml, text/html;q=0.9");
    let site = site(&Bulkhead::new(0));
    let page = site.send(request.body(Body::empty()).unwrap()).await.response().await;
    assert_eq!(page.headers()["content-type"], "text/html; charset=utf-8");
    assert_eq!(page.headers()["cache-control"], "no-store");
    assert!(read(page).await.contains("was not processed"));
    let problem = site.send(anonymous("/")).await.response().await;
    assert_eq!(problem.headers()["content-type"], "application/problem+json");
    assert!(read(problem).await.contains(r#""code":"busy""#));
}

#[tokio::test(start_paused = true)]
async fn an_error_or_a_panic_frees_the_slot() {
    let bulkhead = Bulkhead::new(1);
    let site = site(&bulkhead);
    assert!(site.send(anonymous("/?fail=1")).await.0.await.unwrap().is_err());
    assert!(site.send(anonymous("/?panic=1")).await.0.await.unwrap_err().is_panic());
    site.send(anonymous("/?ms=10&panic=1")).await.leave().await;
    pass(20).await;
    assert_eq!(site.ask(anonymous("/?status=500")).await, "run 4");
    let stats = bulkhead.stats();
    assert_eq!((stats.errors, stats.running, stats.abandoned), (2, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_slot_is_held_until_the_service_finishes_though_the_client_left() {
    let bulkhead = Bulkhead::new(1);
    let site = site(&bulkhead);
    site.send(anonymous("/?ms=200")).await.leave().await;
    assert_eq!((bulkhead.stats().running, bulkhead.stats().abandoned), (1, 1));
    assert_eq!(site.ask(anonymous("/")).await, "busy");
    pass(200).await;
    assert_eq!((site.finished(), bulkhead.stats().running, bulkhead.stats().abandoned), (1, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_slot_is_held_past_the_timeout_whichever_layer_set_it() {
    let (built_in, stacked) = (Bulkhead::new(1).timeout(ms(100)), Bulkhead::new(1));
    let stack = ServiceBuilder::new().layer(stacked.clone()).layer(Timeout::new(ms(100)));
    for (site, bulkhead) in [(site(&built_in), &built_in), (Site::behind(stack), &stacked)] {
        assert_eq!(site.ask(anonymous("/?ms=500")).await, "origin_timeout");
        assert_eq!(site.ask(anonymous("/")).await, "busy");
        assert_eq!(bulkhead.stats().abandoned, 1);
        pass(500).await;
        assert_eq!((site.finished(), bulkhead.stats().running), (1, 0));
    }
    assert_eq!((built_in.stats().timeouts, built_in.stats().errors), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_cancelling_timeout_frees_the_slot_and_bounds_a_stalled_body() {
    let bulkhead = Bulkhead::new(1).timeout(ms(100)).cancel_at_timeout();
    let site = site(&bulkhead);
    assert_eq!(site.ask(anonymous("/?ms=500")).await, "origin_timeout");
    let stalled = site.send(anonymous("/?chunks=1&gap=5000")).await.response().await;
    assert!(stalled.into_body().collect().await.is_err());
    pass(1_000).await;
    assert_eq!((site.finished(), bulkhead.stats().running), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn whoever_leaves_the_queue_or_waits_too_long_never_runs() {
    let bulkhead = Bulkhead::new(1).queue(5).queue_timeout(ms(100));
    let site = site(&bulkhead);
    let running = site.send(anonymous("/?ms=500")).await;
    site.send(anonymous("/")).await.leave().await;
    assert_eq!(bulkhead.stats().queued, 0);
    assert_eq!(site.ask(anonymous("/")).await, "busy");
    running.text().await;
    pass(10).await;
    assert_eq!((site.started(), bulkhead.stats().running), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_slot_is_held_while_the_body_streams() {
    let site = site(&Bulkhead::new(2));
    let first = site.send(anonymous("/?chunks=10&gap=100")).await.response().await;
    let _second = site.send(anonymous("/?chunks=20&gap=100")).await.response().await;
    pass(100).await;
    assert_eq!(site.ask(anonymous("/")).await, "busy");
    assert_eq!(read(first).await, "xxxxxxxxxx");
    assert_eq!(site.ask(anonymous("/")).await, "run 3");
}

#[tokio::test(start_paused = true)]
async fn leaving_during_the_body_frees_the_slot_only_when_the_service_is_done() {
    let bulkhead = Bulkhead::new(1);
    let site = site(&bulkhead);
    drop(site.send(anonymous("/?chunks=5&gap=100")).await.response().await);
    pass(400).await;
    assert_eq!((bulkhead.stats().running, bulkhead.stats().abandoned), (1, 1));
    pass(150).await;
    assert_eq!(bulkhead.stats().running, 0);

    drop(site.send(anonymous("/?chunks=999999&gap=1000")).await.response().await);
    pass(35_000).await;
    assert_eq!(bulkhead.stats().running, 0, "an endless body is cut off");
}

#[tokio::test(start_paused = true)]
async fn a_slow_client_holds_no_slot() {
    let bulkhead = Bulkhead::new(1);
    let site = site(&bulkhead);
    let uploader = site.send(Request::post("/").body(trickle(5, 10, 1_000)).unwrap()).await;
    let unread = site.send(anonymous("/?chunks=50&size=10000&gap=1")).await.response().await;
    pass(1_000).await;
    assert_eq!(bulkhead.stats().running, 0);
    assert_eq!(read(unread).await.len(), 500_000);
    assert_eq!(uploader.text().await, "run 2");
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stops_reading_a_large_body_is_cut_off_with_an_error() {
    let bulkhead = Bulkhead::new(1);
    let site = site(&bulkhead);
    let unread = site.send(anonymous("/?chunks=100&size=100000&gap=1")).await.response().await;
    pass(30_000).await;
    assert_eq!(bulkhead.stats().running, 1);
    pass(31_000).await;
    assert_eq!(bulkhead.stats().running, 0);
    assert!(unread.into_body().collect().await.is_err());
}

#[tokio::test(start_paused = true)]
async fn an_upload_that_keeps_moving_does_not_time_out() {
    let site = site(&Bulkhead::new(1).timeout(ms(500)));
    let upload = Request::post("/").body(trickle(40, 200_000, 100)).unwrap();
    assert_eq!(site.ask(upload).await, "run 1");
}

#[tokio::test(start_paused = true)]
async fn a_grpc_stream_starts_at_once_and_its_trickle_ends_at_the_timeout() {
    let bulkhead = Bulkhead::new(1).timeout(ms(500));
    let site = site(&bulkhead);
    let call = |version, content_type, gap| {
        let head = Request::post("/").version(version).header("content-type", content_type);
        head.body(trickle(100, 1, gap)).unwrap()
    };
    for gap in [100, 1_000_000] {
        let stream = site.send(call(Version::HTTP_2, "application/grpc+proto", gap)).await;
        assert_eq!(bulkhead.stats().running, 1);
        assert_eq!(stream.text().await, "origin_timeout");
        pass(1).await;
        assert_eq!(bulkhead.stats().running, 0);
    }
    for (version, content_type) in
        [(Version::HTTP_11, "application/grpc"), (Version::HTTP_2, "application/grpc-web")]
    {
        let upload = site.send(call(version, content_type, 100)).await;
        assert_eq!(bulkhead.stats().running, 0);
        assert!(upload.text().await.starts_with("run"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_breaks_off_at_once_is_a_refusal_and_later_an_error() {
    let bulkhead = Bulkhead::new(1);
    let site = site(&bulkhead);
    assert_eq!(site.ask(anonymous("/?breaks=5")).await, "origin_failed");
    assert_eq!(site.ask(form("a", "/?breaks=900", "")).await, "origin_failed");
    let streamed = site.send(anonymous("/?breaks=900")).await.response().await;
    assert!(streamed.into_body().collect().await.is_err());
    assert_eq!((bulkhead.stats().errors, bulkhead.stats().running), (3, 0));
}

#[tokio::test(start_paused = true)]
async fn a_request_body_that_breaks_off_never_runs() {
    let site = site(&Bulkhead::new(1));
    let frames = [Ok(Frame::data(Bytes::from("half"))), Err("hung up")];
    let body = StreamBody::new(futures_util::stream::iter(frames));
    assert_eq!(site.ask(Request::post("/").body(Body::new(body)).unwrap()).await, "bad_request");
    assert_eq!(site.started(), 0);
}

#[tokio::test(start_paused = true)]
async fn trailers_pass_in_both_directions() {
    let echo = tower::service_fn(async |request: Request<Body>| {
        Ok::<_, BoxError>(http::Response::new(request.into_body()))
    });
    let trailers = HeaderMap::from_iter([(http::header::ETAG, 7.into())]);
    let body = Body::from("data").with_trailers(std::future::ready(Some(Ok(trailers.clone()))));
    let guarded = ServiceBuilder::new().layer(Bulkhead::new(1)).service(echo);
    let response = tower::ServiceExt::oneshot(guarded, Request::new(body)).await.unwrap();
    let echoed = response.into_body().collect().await.unwrap();
    assert_eq!(echoed.trailers(), Some(&trailers));
    assert_eq!(echoed.to_bytes(), "data");
}

#[tokio::test(start_paused = true)]
async fn overdue_slots_come_back_one_at_a_time_and_all_at_once_after_an_answer() {
    let bulkhead = Bulkhead::new(4).timeout(ms(100)).give_up(ms(1_000));
    let site = site(&bulkhead);
    for _ in 0..4 {
        site.send(anonymous("/?ms=99999999")).await;
    }
    pass(900).await;
    assert_eq!(bulkhead.stats().running, 4);
    pass(200).await;
    assert_eq!(bulkhead.stats().running, 3);
    pass(1_000).await;
    assert_eq!(bulkhead.stats().running, 2);
    assert_eq!(site.ask(anonymous("/")).await, "run 5");
    assert_eq!((bulkhead.stats().running, bulkhead.stats().abandoned), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn open_streams_move_to_a_cap_of_their_own() {
    let bulkhead = Pool::new(1).streams(2).bulkhead(1);
    let site = site(&bulkhead);
    let events = site.send(anonymous("/?events=1&chunks=99&gap=1000")).await.response().await;
    let socket = site.send(anonymous("/?status=101")).await.response().await;
    assert!(socket.extensions().get::<StreamSlot>().is_some());
    assert_eq!((bulkhead.stats().running, bulkhead.stats().streams), (0, 2));
    assert_eq!(site.ask(anonymous("/?status=101")).await, "busy");
    drop((events, socket));
    assert_eq!(bulkhead.stats().streams, 0);
}

#[tokio::test(start_paused = true)]
async fn one_session_waits_for_its_own_slots_and_holds_up_nobody() {
    let bulkhead = Pool::new(10).per_session(2).bulkhead(10);
    let site = site(&bulkhead);
    let mut greedy = Vec::new();
    for _ in 0..8 {
        greedy.push(site.send(get("a", "/?ms=100")).await);
    }
    assert_eq!((bulkhead.stats().running, bulkhead.stats().queued), (2, 6));
    assert_eq!(site.ask(get("b", "/")).await, "run 3");
    for client in greedy {
        assert!(client.text().await.starts_with("run"));
    }
    assert_eq!(bulkhead.stats().peak, 3);
}

#[tokio::test(start_paused = true)]
async fn a_changed_limit_applies_at_once_and_forgets_no_held_slot() {
    let bulkhead = Bulkhead::new(1).queue(9);
    let site = site(&bulkhead);
    for _ in 0..4 {
        site.send(anonymous("/?ms=100")).await;
    }
    let bulkhead = bulkhead.limit(3).limit(1);
    assert_eq!((bulkhead.stats().running, bulkhead.stats().queued), (3, 1));
    pass(98).await;
    assert_eq!((bulkhead.stats().running, bulkhead.stats().queued), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn run_takes_a_borrowing_future_and_frees_its_slot_on_every_exit() {
    let bulkhead = Bulkhead::new(1).timeout(ms(100));
    let mut word = String::new();
    assert_eq!(bulkhead.run(async { word.push_str("borrowed") }).await, Ok(()));
    let (slow, refused) = tokio::join!(bulkhead.run(pass(500)), bulkhead.run(async {}));
    assert_eq!((slow, refused), (Err(Refusal::Timeout), Err(Refusal::Busy)));
    assert!(tokio::time::timeout(ms(10), bulkhead.run(pass(50))).await.is_err());
    let stats = bulkhead.stats();
    assert_eq!((stats.calls, stats.timeouts, stats.refused, stats.running), (3, 1, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn the_longest_durations_mean_never() {
    let never = std::time::Duration::MAX;
    let site = site(&Bulkhead::new(1).queue(1).timeout(never).give_up(never).queue_timeout(never));
    let first = site.send(anonymous("/?ms=86400000")).await;
    assert_eq!(site.ask(anonymous("/")).await, "run 2");
    assert_eq!(first.text().await, "run 1");
}
