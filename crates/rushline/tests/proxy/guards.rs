//! Repeats, limits, timeouts and breakers, as configured.

use crate::{mock::Mock, rig::Rig, support::eventually, wire::Wire};

#[test]
fn nobody_receives_another_persons_cookie_or_page() {
    let rig = Rig::new("");
    let mut people = Vec::new();
    for cookie in ["", "", "Cookie: sid=a\r\n", "Cookie: sid=b\r\n"] {
        people.push(rig.send("GET /me?hold", cookie));
        rig.origin.until_holding(people.len());
    }
    rig.origin.release();
    for (mut person, run) in people.into_iter().zip(1..) {
        let answer = person.read();
        assert_eq!(answer.all("set-cookie"), [format!("sid=new{run}")]);
        assert_eq!(answer.text(), format!("run {run}"));
    }
}

#[test]
fn the_configured_session_cookie_and_repeat_policies_apply() {
    let rig = Rig::new(
        "[repeats]\nsession_cookies = ['mine']\nignore_headers = ['X-Nonce']\n\
         [[route]]\nname = 'all'\npath = '/all'\nrepeats = 'all'\n\
         [[route]]\nname = 'one'\npath = '/one/*'\nrepeats = 'one'",
    );
    let from = |nonce| format!("Cookie: mine=1\r\nX-Nonce: {nonce}\r\n");
    let writes = [1, 2].map(|nonce| rig.send("DELETE /all?hold", &from(nonce)));
    rig.until("all", "repeats_total", 1);
    let _running = rig.send("GET /one/hold", &from(3));
    rig.origin.until_holding(2);
    assert_eq!(rig.ask("GET /one/other", &from(4)).summary(), "409 in_progress");
    rig.origin.release();
    let [first, second] = writes.map(|mut write| write.read().summary());
    assert_eq!((first, rig.origin.runs()), (second, 2));
}

#[test]
fn a_limit_counts_requests_whose_clients_left_or_timed_out_and_spares_other_routes() {
    let rig = Rig::new(
        "origin.threads = 60\n\
         [[route]]\nname = 'slow'\npath = '/hold'\nlimit = '5%'\nqueue = 0\ntimeout = '1s'",
    );
    let leavers = [(); 2].map(|()| rig.send("GET /hold?left", ""));
    rig.origin.until_holding(2);
    drop(leavers);
    assert_eq!(rig.ask("GET /hold?late", "").summary(), "504 origin_timeout");
    for _ in 0..30 {
        assert_eq!(rig.ask("GET /hold", "").summary(), "503 busy");
    }
    rig.until("slow", "abandoned", 3);
    assert_eq!(rig.ask("GET /quick", "").subject(), "200");
    rig.origin.release();
    rig.until("slow", "running", 0);
    assert_eq!((rig.origin.peak(), rig.count("slow", "refused_total")), (3, 30));
}

#[test]
fn a_slot_is_held_while_the_origin_still_sends() {
    let origin = Mock::with(|visit| {
        visit.wire.write("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nha");
        visit.hold();
        visit.wire.write("lf");
        true
    });
    let rig = Rig::before(origin, "[[route]]\nname = 'all'\nlimit = 2\nqueue = 0");
    let (mut reader, mut leaver) = (rig.send("GET /", ""), rig.send("GET /", ""));
    let head = reader.head().unwrap();
    leaver.head().unwrap();
    drop(leaver);
    rig.until("all", "abandoned", 1);
    assert_eq!(rig.ask("GET /", "").summary(), "503 busy");
    rig.origin.release();
    assert_eq!(reader.body(head).unwrap().text(), "half");
    assert_eq!(rig.ask("GET /", "").summary(), "200 half");
}

#[test]
fn no_spelling_of_a_path_gets_around_its_limit() {
    let rig = Rig::new(
        "[[route]]\nname = 'static'\npath = '/static/*'\nroom = false\n\
         [[route]]\nname = 'apply'\npath = '/apply'\nlimit = 1\nqueue = 0",
    );
    let _running = rig.send("GET /apply?hold", "");
    rig.origin.until_holding(1);
    for path in
        ["//apply", "/./apply", "/x/../apply", "/%61pply", "/apply;v=1", "/x/..;/apply", "/Apply/"]
    {
        assert_eq!(rig.ask(&format!("GET {path}"), "").summary(), "503 busy", "{path}");
    }
    for path in ["/static/../apply", "/static/..;/apply", "/static/%2e%2e%2fapply"] {
        assert_eq!(rig.ask(&format!("GET {path}"), "").summary(), "400 bad_request", "{path}");
    }
    assert_eq!(rig.origin.runs(), 1);
}

#[test]
fn the_database_pool_caps_all_routes_and_one_session_gets_a_part() {
    let rig = Rig::new(
        "origin.threads = 500\norigin.db_connections = 7\norigin.connections_per_request = 3\n\
         origin.per_session = 2\n[[route]]\nname = 'a'\npath = '/a/*'",
    );
    let greedy =
        [1, 2, 3, 4].map(|page| rig.send(&format!("GET /a/hold?{page}"), "Cookie: sid=1\r\n"));
    rig.until("a", "queued", 2);
    let others = [(); 2].map(|()| rig.send("GET /hold", ""));
    rig.until("default", "queued", 1);
    rig.origin.until_holding(3);
    rig.origin.release();
    for mut client in greedy.into_iter().chain(others) {
        assert_eq!(client.read().subject(), "200");
    }
    assert_eq!(rig.origin.peak(), 3);
}

#[test]
fn a_lost_request_is_given_up_so_that_the_route_recovers() {
    let rig = Rig::new(
        "origin.give_up = '600ms'\n[[route]]\nname = 'all'\nlimit = 1\ntimeout = '500ms'\nqueue = 0",
    );
    assert_eq!(rig.ask("GET /hold", "").summary(), "504 origin_timeout");
    eventually("the slot is back", || rig.ask("GET /", "").subject() == "200");
    rig.origin.until_holding(1);
}

#[test]
fn a_failing_route_opens_its_own_breaker_and_recovers_though_a_trial_is_abandoned() {
    let origin = Mock::with(|visit| {
        if !visit.request.subject().ends_with("fail") {
            return visit.answer();
        }
        visit.wire.write("HTTP/1.1 503 Down\r\nContent-Length: 0\r\n\r\n");
        true
    });
    let rig = Rig::before(origin, "[[route]]\nname = 'pay'\npath = '/pay/*'\ntimeout = '500ms'");
    for _ in 0..20 {
        assert_eq!(rig.ask("GET /fail", "").summary(), "503 ");
    }
    eventually("it opens", || rig.ask("GET /pay/fail", "").summary() == "503 origin_down");
    assert_eq!(rig.ask("GET /", "").subject(), "200");
    let mut trial = None;
    eventually("a trial starts", || {
        trial = Some(rig.send("GET /pay/hold", ""));
        rig.count("pay", "running") == 1 && rig.origin.last().subject() == "/pay/hold"
    });
    drop(trial);
    eventually("it closes", || rig.ask("GET /pay/", "").subject() == "200");
    assert_eq!(rig.count("pay", "down"), 0);
}

#[test]
fn a_hung_outside_service_costs_only_the_timeout_and_recovers_by_itself() {
    let service = Mock::new();
    let rig = Rig::new(&format!(
        "origin.threads = 1\n[[outbound]]\nname = 'pay'\nlisten = '127.0.0.1:0'\n\
         url = 'http://{}/api'\nlimit = 1\ntimeout = '300ms'",
        service.address
    ));
    let _origin_is_full = rig.send("GET /hold", "");
    rig.origin.until_holding(1);
    let call =
        || Wire::to(rig.outbound()).request("GET /hold", "Authorization: Bearer key\r\n").read();
    for _ in 0..5 {
        assert_eq!(call().summary(), "504 origin_timeout");
    }
    assert_eq!((rig.count("pay", "down"), rig.count("pay", "running")), (1, 0));
    service.release();
    eventually("it recovers", || call().subject() == "200");
    let seen = service.last();
    assert_eq!((seen.subject(), seen.header("host")), ("/api/hold", &*service.address.to_string()));
    assert_eq!((seen.header("x-forwarded-for"), seen.header("authorization")), ("", "Bearer key"));
}

#[test]
fn observing_passes_everything_and_counts_what_it_would_have_done() {
    let rig = Rig::new("mode = 'observe'\n[[route]]\nname = 'all'\nlimit = 2\nqueue = 1");
    let mut clients = Vec::new();
    for session in ["a", "a", "b", "c"] {
        clients.push(
            rig.send("GET /hold", &format!("Cookie: sid={session}\r\nAccept: text/html\r\n")),
        );
        rig.origin.until_holding(clients.len());
    }
    let counts = ["repeats_total", "waited_total", "refused_total", "peak"];
    assert_eq!(counts.map(|metric| rig.count("all", metric)), [1, 1, 1, 4]);
    rig.origin.release();
    for (mut client, run) in clients.into_iter().zip(1..) {
        assert_eq!(client.read().text(), format!("run {run}"));
    }
}
