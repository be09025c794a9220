use http::Request;
use rushline_gate::{Body, Bulkhead, Gate, Merge, Repeats, Timeout, Visitor};
use tower::ServiceBuilder;

use crate::site::{Site, anonymous, form, from, get, keyed, ms, pass, post};

fn site() -> Site {
    Site::behind(Repeats::new())
}

/// The answers to two requests, the second sent while the first runs.
async fn overlapping(site: &Site, first: Request<Body>, second: Request<Body>) -> [String; 2] {
    let (first, second) = (site.send(first).await, site.send(second).await);
    [first.text().await, second.text().await]
}

#[tokio::test(start_paused = true)]
async fn a_reload_storm_runs_once_however_long_the_page_takes() {
    let gate = Gate::new(Repeats::new(), Bulkhead::new(5));
    let site = Site::behind(gate.clone());
    for _ in 0..20 {
        site.send(get("a", "/?ms=30000")).await.leave().await;
        assert_eq!(gate.stats().abandoned, 1);
        pass(1_000).await;
    }
    let last = site.send(get("a", "/?ms=30000")).await;
    assert_eq!(gate.stats().abandoned, 0);
    assert_eq!(last.text().await, "run 1");
    assert_eq!((gate.stats().calls, gate.stats().repeats), (1, 20));
}

#[tokio::test(start_paused = true)]
async fn nobody_receives_another_visitors_cookie_or_body() {
    let site = site();
    let target = "/me?ms=100";
    let mut clients = Vec::new();
    let signed_out = || get("deleted", target);
    for request in [
        anonymous(target),
        anonymous(target),
        get("a", target),
        get("b", target),
        signed_out(),
        signed_out(),
    ] {
        clients.push(site.send(request).await);
    }
    for (at, client) in clients.into_iter().enumerate() {
        assert_eq!(client.response().await.headers()["set-cookie"], format!("sid=fresh{}", at + 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_pass_or_the_applications_own_id_makes_a_visitor_and_authorization_does_not() {
    let page = || Request::get("/?ms=9").header("accept", "text/html");
    let with = |name, value| page().header(name, value).body(Body::empty()).unwrap();
    let passing = || {
        let office = page().header("authorization", "Basic b2ZmaWNl");
        office.extension(Visitor::new(7)).body(Body::empty()).unwrap()
    };
    assert_eq!(overlapping(&site(), passing(), passing()).await, ["run 1", "run 1"]);
    for shared in ["Basic b2ZmaWNl", "Bearer abc", "NTLM TlRMTVNTUAAB", "Negotiate YIIC", "Bearer"]
    {
        let [first, second] = [(); 2].map(|()| with("authorization", shared));
        assert_eq!(overlapping(&site(), first, second).await, ["run 1", "run 2"]);
    }
    let own = Site::behind(Repeats::new().visitor(|request| request.headers.get("user").cloned()));
    assert_eq!(overlapping(&own, with("user", "7"), with("user", "7")).await, ["run 1", "run 1"]);
}

#[tokio::test(start_paused = true)]
async fn an_unreceived_answer_is_kept_for_the_window_and_a_delivered_one_is_not() {
    let site = site();
    site.send(get("a", "/?ms=100")).await.leave().await;
    pass(2_000).await;
    assert_eq!(site.ask(get("a", "/?ms=100")).await, "run 1");
    assert_eq!(site.ask(get("a", "/?ms=100")).await, "run 2");
    site.send(get("a", "/?ms=100")).await.leave().await;
    pass(3_200).await;
    assert_eq!(site.ask(get("a", "/?ms=100")).await, "run 4");
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_is_not_final_is_shared_but_never_remembered() {
    let statuses = [202, 408, 409, 425, 429, 502, 503, 504].map(|it| format!("status={it}"));
    for query in statuses.into_iter().chain(["status=403&retry=5".into()]) {
        let (site, target) = (site(), format!("/?ms=100&{query}"));
        let request = || keyed("k", &target, "");
        assert_eq!(overlapping(&site, request(), request()).await, ["run 1"; 2], "{query}");
        assert_eq!(site.ask(request()).await, "run 2", "{query}");
    }
    for target in ["/?status=201", "/?status=303", "/?status=422", "/?status=500"] {
        let site = site();
        site.ask(keyed("k", target, "")).await;
        assert_eq!(site.ask(keyed("k", target, "")).await, "run 1", "{target}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_answer_to_a_write_that_timed_out_is_remembered_for_one_repeat() {
    let site = Site::behind(Gate::new(Repeats::new(), Bulkhead::new(9).timeout(ms(400))));
    let pay = || form("a", "/?ms=1000", "pay");
    assert_eq!(site.ask(pay()).await, "origin_timeout");
    pass(300_000).await;
    site.ask(post("a", "/heartbeat")).await;
    assert_eq!(site.ask(pay()).await, "run 1");
    assert_eq!(site.ask(pay()).await, "origin_timeout");
    pass(601_000).await;
    assert_eq!((site.ask(pay()).await.as_str(), site.started()), ("origin_timeout", 4));

    pass(1_000).await;
    site.ask(form("a", "/", "cancel")).await;
    assert_eq!((site.ask(pay()).await.as_str(), site.started()), ("origin_timeout", 6));
}

#[tokio::test(start_paused = true)]
async fn the_answer_to_a_read_that_timed_out_is_kept_only_for_the_window() {
    let site = Site::behind(Gate::new(Repeats::new(), Bulkhead::new(9).timeout(ms(400))));
    site.ask(get("a", "/?ms=1000")).await;
    pass(4_000).await;
    assert_eq!(site.ask(get("a", "/?ms=1000")).await, "origin_timeout");
}

#[tokio::test(start_paused = true)]
async fn the_repeat_of_a_write_whose_answer_broke_off_unheard_is_told_so() {
    for site in [site(), Site::behind(Gate::new(Repeats::new(), Bulkhead::new(9)))] {
        let pay = || form("a", "/?ms=100&breaks=5", "pay");
        site.send(pay()).await.leave().await;
        pass(500).await;
        assert_eq!((site.ask(pay()).await.as_str(), site.started()), ("origin_failed", 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_header_that_alone_keeps_requests_apart_is_reported() {
    let load = |headers: &[(&'static str, &'static str)]| {
        let mut request = get("a", "/?ms=9");
        for &(name, value) in headers {
            request.headers_mut().append(name, value.parse().unwrap());
        }
        request
    };
    let cases: [(&[_], &[_], &[&str]); 6] = [
        (&[("x-stamp", "1"), ("z", "")], &[("z", ""), ("x-stamp", "2")], &["x-stamp"]),
        (&[("z", "")], &[("x-stamp", "2"), ("z", "")], &["x-stamp"]),
        (&[("x-stamp", "1"), ("z", "1")], &[("x-stamp", "2"), ("z", "2")], &[]),
        (&[("range", "bytes=0-")], &[("range", "bytes=9-")], &[]),
        (&[("cookie", "token=1")], &[("cookie", "token=2")], &[]),
        (&[("x-varnish", "1")], &[("x-varnish", "2")], &[]),
    ];
    for (first, second, expected) in cases {
        let (report, reported) = std::sync::mpsc::sync_channel(9);
        let repeats =
            Repeats::new().on_near_miss(move |name| report.send(name.to_owned()).unwrap());
        overlapping(&Site::behind(repeats), load(first), load(second)).await;
        assert_eq!(reported.try_iter().collect::<Vec<_>>(), expected, "{second:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_is_remembered_and_refused_with_another_body() {
    let site = site();
    assert_eq!(site.ask(keyed("k", "/", "one")).await, "run 1");
    assert_eq!(site.ask(post("a", "/other")).await, "run 2");
    pass(590_000).await;
    assert_eq!(site.ask(keyed("k", "/", "one")).await, "run 1");
    assert_eq!(site.ask(keyed("k", "/", "another")).await, "key_reused");
    assert_eq!(site.ask(keyed("l", "/", "one")).await, "run 3");
    pass(11_000).await;
    assert_eq!(site.ask(keyed("k", "/", "one")).await, "run 4");
}

#[tokio::test(start_paused = true)]
async fn api_writes_merge_only_where_asked() {
    let twice = async |merge, request: fn() -> Request<Body>| {
        overlapping(&Site::behind(Repeats::new().merge(merge)), request(), request()).await
    };
    assert_eq!(twice(Merge::Browser, || post("a", "/?ms=9")).await, ["run 1", "run 2"]);
    assert_eq!(twice(Merge::All, || post("a", "/?ms=9")).await, ["run 1", "run 1"]);
    assert_eq!(twice(Merge::Off, || get("a", "/?ms=9")).await, ["run 1", "run 2"]);
}

#[tokio::test(start_paused = true)]
async fn one_at_a_time_refuses_any_second_request_until_the_first_has_finished() {
    let site = Site::behind(Repeats::new().merge(Merge::One));
    site.send(post("a", "/?ms=100")).await.leave().await;
    assert_eq!(site.ask(get("a", "/other")).await, "in_progress");
    assert_eq!(site.ask(get("b", "/other")).await, "run 2");
    pass(100).await;
    assert_eq!(site.ask(get("a", "/other")).await, "run 3");
}

#[tokio::test(start_paused = true)]
async fn a_read_after_a_write_never_gets_an_answer_from_before_it() {
    let site = site();
    let before = site.send(get("a", "/?ms=500")).await;
    site.ask(post("a", "/write")).await;
    let after = site.send(get("a", "/?ms=500")).await;
    assert_eq!([before.text().await, after.text().await], ["run 1", "run 3"]);

    site.send(get("a", "/?ms=10")).await.leave().await;
    pass(100).await;
    site.ask(post("a", "/write")).await;
    assert_eq!(site.ask(get("a", "/?ms=10")).await, "run 6");

    let write = site.send(post("a", "/write?ms=100")).await;
    let _during = site.send(get("a", "/?ms=500")).await;
    write.text().await;
    assert_eq!(site.ask(get("a", "/?ms=500")).await, "run 9");
}

#[tokio::test(start_paused = true)]
async fn another_form_separates_two_clicks_and_a_beacon_does_not() {
    let apply = || form("a", "/?ms=500", "apply");
    for (between, runs) in [(form("a", "/", "cancel"), "run 3"), (post("a", "/beacon"), "run 1")] {
        let site = site();
        site.send(apply()).await.leave().await;
        site.ask(between).await;
        assert_eq!(site.ask(apply()).await, runs);
    }
}

#[tokio::test(start_paused = true)]
async fn a_multipart_form_merges_though_its_boundary_changes() {
    let upload = |boundary: &str, value: &str| {
        from("a", "POST", "/?ms=9")
            .header("accept", "text/html")
            .header("content-type", format!("multipart/form-data; boundary={boundary}"))
            .body(Body::from(format!("--{boundary}\r\n\r\n{value}\r\n--{boundary}--")))
            .unwrap()
    };
    assert_eq!(
        overlapping(&site(), upload("A1", "x"), upload("B22", "x")).await,
        ["run 1", "run 1"]
    );
    assert_eq!(
        overlapping(&site(), upload("A1", "x"), upload("B22", "y")).await,
        ["run 1", "run 2"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_repeat_inherits_the_place_in_the_queue() {
    let site = Site::behind(Gate::new(Repeats::new(), Bulkhead::new(1).queue(5)));
    let _running = site.send(anonymous("/?ms=1000")).await;
    let early = site.send(get("a", "/")).await;
    let late = site.send(get("b", "/")).await;
    early.leave().await;
    pass(500).await;
    assert_eq!(site.ask(get("a", "/")).await, "run 2");
    assert_eq!(late.text().await, "run 3");
}

#[tokio::test(start_paused = true)]
async fn a_queued_request_that_nobody_wants_is_not_sent() {
    let gate = Gate::new(Repeats::new(), Bulkhead::new(1).queue(5));
    let site = Site::behind(gate.clone());
    let _running = site.send(anonymous("/?ms=1000")).await;
    for request in [get("a", "/"), get("b", "/"), anonymous("/")] {
        site.send(request).await.leave().await;
    }
    assert_eq!(gate.stats().queued, 2);
    pass(2_000).await;
    assert_eq!((site.started(), gate.stats().running), (1, 0));
    assert_eq!(site.ask(get("b", "/")).await, "run 2");
    pass(5_000).await;
    assert_eq!((site.started(), gate.stats().queued), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_retry_after_a_timeout_joins_the_write_that_is_still_running() {
    let gate = Gate::new(Repeats::new(), Bulkhead::new(9).timeout(ms(400)));
    let stack = ServiceBuilder::new().layer(Repeats::new()).layer(Timeout::new(ms(400)));
    for site in [Site::behind(gate), Site::behind(stack)] {
        let pay = || form("a", "/?ms=1000", "pay");
        assert_eq!(overlapping(&site, pay(), pay()).await, ["origin_timeout"; 2]);
        assert_eq!(site.ask(pay()).await, "origin_timeout");
        assert_eq!(site.ask(pay()).await, "run 1");
        assert_eq!(site.started(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_answer_goes_to_the_newest_and_its_write_is_not_run_again() {
    let target = "/?ms=9&chunks=30&size=100000";
    let site = site();
    let [first, newest] = overlapping(&site, keyed("k", target, ""), keyed("k", target, "")).await;
    assert_eq!((first.as_str(), newest.len()), ("already_done", 3_000_000));
    assert_eq!(site.ask(keyed("k", target, "")).await, "already_done");
    assert_eq!(site.started(), 1);

    let reads = overlapping(&site, get("a", target), get("a", target)).await;
    assert_eq!(reads.map(|text| text.len()), [3_000_000; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_streamed_answer_is_shared_and_an_event_stream_is_not() {
    for (target, runs) in [("/?ms=9&chunks=3&gap=9", 1), ("/?ms=9&chunks=3&gap=9&events=1", 2)] {
        let site = site();
        assert_eq!(overlapping(&site, get("a", target), get("a", target)).await, ["xxx"; 2]);
        assert_eq!(site.started(), runs);
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_request_is_not_merged() {
    let upload = || {
        let body = crate::site::trickle(3, 600_000, 0);
        from("a", "PUT", "/?ms=99").header("idempotency-key", "k").body(body).unwrap()
    };
    assert_eq!(overlapping(&site(), upload(), upload()).await, ["run 1", "run 2"]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_or_a_panic_reaches_those_who_joined_and_is_forgotten() {
    for target in ["/?ms=9&fail=1", "/?ms=9&panic=1"] {
        let site = site();
        let (_first, repeat) =
            (site.send(get("a", target)).await, site.send(get("a", target)).await);
        assert_eq!(repeat.text().await, "origin_failed");
        site.send(get("a", target)).await;
        assert_eq!(site.started(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_clone_inside_itself_does_not_wait_for_its_own_answer() {
    let repeats = Repeats::new();
    let site =
        Site::behind(ServiceBuilder::new().layer(repeats.clone()).layer(repeats.merge(Merge::All)));
    assert_eq!(overlapping(&site, get("a", "/?ms=9"), get("a", "/?ms=9")).await, ["run 1"; 2]);
    assert_eq!(overlapping(&site, post("a", "/?ms=9"), post("a", "/?ms=9")).await, ["run 2"; 2]);
}
