//! What counts as a repeat, with only `origin.url` set unless a test says otherwise.

use std::collections::BTreeSet;

use crate::{
    mock::Mock,
    rig::{FORM, Rig},
    support::eventually,
    wire::Wire,
};

const PAGE: &str = "Accept: text/html\r\n";

/// Sends a request for each of `headers`, each once the one before has been hung up.
fn reload(rig: &Rig, line: &str, headers: impl IntoIterator<Item = String>) -> Wire {
    let mut latest = None;
    for (press, headers) in headers.into_iter().enumerate() {
        if latest.take().is_some() {
            rig.until("default", "abandoned", rig.origin.runs());
        }
        latest = Some(rig.send(line, &headers));
        eventually("it runs or repeats", || {
            rig.origin.runs() + rig.count("default", "repeats_total") == press + 1
        });
    }
    latest.unwrap()
}

/// Sends equal requests whose clients all stay, and gives the different answers.
fn side_by_side(rig: &Rig, count: usize, line: &str, headers: &str) -> BTreeSet<String> {
    let clients: Vec<_> = (0..count).map(|_| rig.send(line, headers)).collect();
    eventually("each runs or repeats", || {
        rig.origin.runs() + rig.count("default", "repeats_total") == count
    });
    rig.origin.release();
    clients.into_iter().map(|mut client| client.read().header("set-cookie").into()).collect()
}

#[test]
fn reloads_and_double_clicks_run_once_with_any_cookie_or_none() {
    for who in [
        "Cookie: JSESSIONID=1\r\n",
        "",
        "Cookie: i_like_gitea=1\r\n",
        "Authorization: Basic b2s=\r\n",
    ] {
        for (line, kind) in [("GET /hold", PAGE), ("GET /hold", ""), ("POST /hold", FORM)] {
            let rig = Rig::new("");
            let again = |press| format!("{who}{kind}Cache-Control: max-age={press}\r\n");
            let mut latest = reload(&rig, line, (0..5).map(again));
            rig.origin.release();
            let seen = (latest.read().summary(), rig.origin.runs());
            assert_eq!(seen, ("200 run 1".into(), 1), "{line} {who}");
        }
    }
}

#[test]
fn a_first_visit_through_a_room_is_taken_over_too() {
    let rig = Rig::new("[room]\ncapacity = 100");
    let mut latest = reload(&rig, "GET /hold", vec![PAGE.to_owned(); 4]);
    rig.origin.release();
    assert_eq!(latest.read().summary(), "200 run 1");
}

#[test]
fn browsers_behind_one_password_or_one_address_get_a_session_each() {
    for who in ["Authorization: Basic b2ZmaWNl\r\n", "Cookie: lang=en\r\n", ""] {
        for (line, kind) in [("GET /hold", PAGE), ("POST /hold", FORM)] {
            let sessions = side_by_side(&Rig::new(""), 2, line, &format!("{who}{kind}"));
            assert_eq!(sessions.len(), 2, "{line} {who}");
        }
    }
}

#[test]
fn a_visitors_parallel_fetches_each_run_and_their_page_loads_join() {
    for (kind, runs) in [
        ("Accept: */*\r\n", 5),
        ("Accept: text/html\r\nSec-Fetch-Mode: cors\r\n", 5),
        ("Accept: */*\r\nSec-Fetch-Mode: navigate\r\n", 1),
        (PAGE, 1),
    ] {
        let headers = format!("Cookie: sid=1\r\n{kind}");
        assert_eq!(side_by_side(&Rig::new(""), 5, "GET /hold", &headers).len(), runs, "{kind}");
    }
}

#[test]
fn five_people_at_one_address_who_all_reload_get_five_pages_from_five_runs() {
    let rig = Rig::new("");
    let press = || [(); 5].map(|()| rig.send("GET /hold", PAGE));
    let mut people = press();
    rig.origin.until_holding(5);
    for round in 1..=4 {
        drop(people);
        rig.until("default", "abandoned", 5);
        people = press();
        rig.until("default", "repeats_total", 5 * round);
    }
    rig.origin.release();
    let pages = BTreeSet::from(people.map(|mut person| person.read().text()));
    assert_eq!((pages.len(), rig.origin.runs()), (5, 5));
}

#[test]
fn requests_whose_cookies_differ_never_merge_and_check_says_so() {
    let rig = Rig::new("");
    let rotating = (1..=2).map(|value| format!("{PAGE}Cookie: session={value}\r\n"));
    let mut latest = reload(&rig, "GET /hold", rotating);
    rig.origin.release();
    assert_eq!(latest.read().summary(), "200 run 2");
    let said = rig.site.ok(&["check"]);
    assert!(said.contains("if a cookie changes between two reloads, both run"), "{said}");
}

#[test]
fn a_load_balancers_stamps_and_ports_do_not_keep_reloads_apart() {
    for cookie in ["Cookie: sid=1\r\n", ""] {
        let rig = Rig::new("trusted_proxies = ['127.0.0.1']\naccess_log = true");
        let stamped = |press| {
            let stamps = ["x-appgw-trace-id", "x-varnish", "x-timer", "x-arr-log-id"];
            let stamps = stamps.map(|name| format!("{name}: {press}\r\n")).concat();
            format!("{PAGE}{cookie}{stamps}X-Forwarded-For: 192.0.2.1:5000{press}\r\n")
        };
        let mut latest = reload(&rig, "GET /hold", (0..3).map(stamped));
        rig.origin.release();
        assert_eq!(latest.read().summary(), "200 run 1");
        assert!(rig.served.log().contains(r#""client":"192.0.2.1""#));
    }
}

#[test]
fn another_address_behind_a_load_balancer_takes_over_nothing() {
    for settings in ["trusted_proxies = ['127.0.0.1']", ""] {
        let rig = Rig::new(settings);
        let from = |host| format!("{PAGE}X-Forwarded-For: 192.0.2.{host}:50000\r\n");
        let mut latest = reload(&rig, "GET /hold", [1, 2].map(from));
        rig.origin.release();
        assert_eq!(latest.read().summary(), "200 run 2");
    }
}

#[test]
fn the_log_names_once_a_header_that_alone_keeps_reloads_apart() {
    for cookie in ["Cookie: sid=1\r\n", ""] {
        let rig = Rig::new("");
        let stamped = |press| format!("{PAGE}{cookie}X-Edge-Serial: secret{press}\r\n");
        reload(&rig, "GET /hold", (0..4).map(stamped));
        let log = rig.served.log();
        assert_eq!(log.matches(r#""header":"x-edge-serial""#).count(), 1, "{log}");
        assert!(log.contains("repeats.ignore_headers") && !log.contains("secret"));
    }
}

#[test]
fn a_key_is_asked_again_until_its_answer_is_final() {
    let origin = Mock::with(|visit| {
        let status = ["429 Slow Down", "202 Accepted", "202 Accepted", "201 Created", "500 Twice"];
        let status = status[(visit.run - 1) % status.len()];
        visit.wire.write(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n"));
        true
    });
    let rig = Rig::before(origin, "");
    let keyed = "Authorization: Bearer abc\r\nIdempotency-Key: 1\r\n";
    let statuses = [(); 6].map(|()| rig.ask("POST /", keyed).subject().to_owned());
    assert_eq!(statuses, ["429", "202", "202", "201", "201", "201"]);
}

#[test]
fn reloading_a_forms_timeout_page_after_the_window_does_not_order_again() {
    for cookie in ["Cookie: sid=1\r\n", "Cookie: _ga=1\r\n", ""] {
        let rig = Rig::new("origin.timeout = '1s'\nrepeats.window = '0s'");
        let form = format!("{FORM}{cookie}");
        assert_eq!(rig.ask("POST /hold", &form).subject(), "504");
        rig.origin.release();
        rig.until("default", "running", 0);
        assert_eq!(rig.ask("POST /hold", &form).summary(), "200 run 1");
        assert_eq!(rig.origin.runs(), 1);
    }
}

#[test]
fn a_late_answer_is_not_for_a_neighbour_whose_browser_can_be_told_apart() {
    let rig = Rig::new("origin.timeout = '1s'");
    let form = |browser| format!("{FORM}Cookie: _ga={browser}\r\n");
    assert_eq!(rig.ask("POST /hold", &form(1)).subject(), "504");
    rig.origin.release();
    rig.until("default", "running", 0);
    assert_eq!(rig.ask("POST /hold", &form(2)).summary(), "200 run 2");
}

#[test]
fn a_connection_that_carried_ntlm_neither_takes_over_nor_is_taken_over() {
    let rig = Rig::new("");
    let signed_in = || {
        let mut wire = rig.send("GET /", "Authorization: NTLM TlRMTVNTUAAB\r\n");
        wire.read();
        wire.request("GET /hold", PAGE);
        wire
    };
    let clients: [&dyn Fn() -> Wire; 3] = [&signed_in, &|| rig.send("GET /hold", PAGE), &signed_in];
    for (client, holding) in clients.into_iter().zip(1..) {
        let wire = client();
        rig.origin.until_holding(holding);
        drop(wire);
        rig.until("default", "abandoned", holding);
    }
    assert_eq!(rig.count("default", "repeats_total"), 0);
}
