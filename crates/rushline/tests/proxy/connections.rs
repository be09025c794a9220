//! Connections to the origin: reusing them, losing them, and not getting one.

use std::{cell::RefCell, io::Write, time::Duration};

use socket2::SockRef;

use crate::{
    mock::Mock,
    rig::{FORM, Rig, closed_port, config},
    support::{Client, Site, eventually},
};

#[test]
fn a_read_is_resent_when_a_kept_connection_closes_under_it() {
    let rig = Rig::before(Mock::with(|visit| visit.reuse == 0 && visit.answer()), "");
    assert_eq!(rig.ask("GET /", "").summary(), "200 run 1");
    assert_eq!(rig.ask("GET /", "").summary(), "200 run 3");
    assert_eq!(rig.origin.connections(), [0, 0, 1]);
}

#[test]
fn a_read_is_resent_only_once() {
    let rig = Rig::before(Mock::with(|visit| visit.run == 1 && visit.answer()), "");
    rig.ask("GET /", "");
    assert_eq!(rig.ask("GET /", "").summary(), "502 origin_failed");
    assert_eq!(rig.origin.runs(), 3);
}

#[test]
fn a_write_that_may_have_arrived_is_never_resent() {
    let origin = Mock::with(|visit| {
        match visit.request.subject() {
            "/warm" => return visit.answer(),
            "/reset" => {
                SockRef::from(visit.wire.0.get_ref()).set_linger(Some(Duration::ZERO)).unwrap()
            }
            "/garbage" => _ = visit.wire.write("not HTTP\r\n\r\n"),
            _ => {}
        }
        visit.receive();
        false
    });
    let rig = Rig::before(origin, "");
    for path in ["/reset", "/garbage", "/close"] {
        for (method, body) in [("POST", ""), ("POST", "0123456789"), ("DELETE", "")] {
            rig.ask("GET /warm", "");
            let before = rig.origin.runs();
            let length = format!("Content-Length: {}\r\n", body.len());
            let answer = rig.send(&format!("{method} {path}"), &length).write(body).read();
            assert_eq!(answer.summary(), "502 origin_failed");
            assert!(answer.text().contains("may have been processed"));
            assert_eq!(rig.origin.runs(), before + 1);
        }
    }
}

#[test]
fn a_small_answer_that_breaks_off_is_refused_as_of_unknown_outcome() {
    let origin = Mock::with(|visit| {
        let framing = match visit.request.subject() {
            "/length" => "Content-Length: 9\r\n\r\nhalf",
            _ => "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
        };
        visit.wire.write(format!("HTTP/1.1 200 OK\r\n{framing}"));
        false
    });
    let rig = Rig::before(origin, "");
    for (line, headers) in [("POST /length", FORM), ("POST /chunks", FORM), ("GET /length", "")] {
        for _ in 0..20 {
            let answer = rig.ask(line, headers);
            assert_eq!(answer.subject(), "502", "{line}");
            assert!(answer.text().contains("origin_failed"));
            assert!(answer.text().contains("may have been processed"));
        }
    }
    let counts = ["errors_total", "running"].map(|metric| rig.count("default", metric));
    assert_eq!((counts, rig.origin.runs()), ([60, 0], 60));
}

/// A browser that gets no byte on a kept connection sends its form again.
#[test]
fn a_large_answer_that_breaks_off_has_a_head_and_does_not_look_complete() {
    let origin = Mock::with(|visit| {
        visit.wire.write("HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\n\r\nhalf");
        false
    });
    let rig = Rig::before(origin, "");
    for _ in 0..20 {
        let mut wire = rig.send("POST /", FORM);
        let head = wire.head().expect("a head");
        assert!(wire.body(head).is_none());
    }
    rig.until("default", "errors_total", 20);
    rig.until("default", "running", 0);
}

#[test]
fn a_stream_that_breaks_off_does_not_look_complete() {
    let origin = Mock::with(|visit| {
        visit.wire.write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n");
        visit.hold();
        false
    });
    let rig = Rig::before(origin, "");
    let mut wire = rig.send("GET /", "");
    let head = wire.head().unwrap();
    rig.origin.release();
    assert!(wire.body(head).is_none());
}

#[test]
fn an_origin_that_sends_interim_responses_without_end_is_cut_off() {
    let origin = Mock::with(|visit| {
        let interim = "HTTP/1.1 100 Continue\r\n\r\n".repeat(100);
        if visit.request.subject() == "/some" {
            visit.wire.write(&interim);
            return visit.answer();
        }
        while visit.wire.0.get_mut().write_all(interim.as_bytes()).is_ok() {}
        false
    });
    let rig = Rig::before(origin, "origin.timeout = '10s'");
    assert_eq!(rig.ask("GET /some", "").summary(), "200 run 1");
    assert_eq!(rig.ask("GET /endless", "").summary(), "502 origin_failed");
    assert_eq!((rig.count("default", "running"), rig.origin.runs()), (0, 2));
}

#[test]
fn bytes_after_an_answer_never_reach_the_next_person() {
    let origin = Mock::with(|visit| {
        let answer = |body| format!("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n{body}");
        visit.wire.write(answer("yours") + &answer("stray"));
        true
    });
    let rig = Rig::before(origin, "");
    for _ in 0..2 {
        assert_eq!(rig.ask("GET /", "").summary(), "200 yours");
    }
}

#[test]
fn an_early_answer_to_a_large_upload_reaches_the_client() {
    let origin = Mock::with(|visit| {
        visit.wire.write("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno");
        visit.receive()
    });
    let rig = Rig::before(origin, "");
    let mut wire = rig.send("PUT /", "Content-Length: 900000000\r\n");
    assert_eq!(wire.write(vec![0; 1_100_000]).read().summary(), "413 no");
    rig.until("default", "running", 0);
}

#[test]
fn an_upload_that_breaks_off_holds_its_slot_until_the_origin_has_noticed() {
    let origin = Mock::with(|visit| {
        if !visit.receive() {
            visit.hold();
        }
        false
    });
    let rig = Rig::before(origin, "");
    let mut wire = rig.send("PUT /", "Transfer-Encoding: chunked\r\n");
    wire.write("200000\r\n").write(vec![0; 0x200000]).write("\r\n");
    drop(wire);
    rig.origin.until_holding(1);
    assert_eq!(rig.count("default", "running"), 1);
    rig.origin.release();
    rig.until("default", "running", 0);
    assert_eq!(rig.count("default", "errors_total"), 0);
}

#[test]
fn a_connection_that_ntlm_signed_in_serves_only_its_own_client() {
    let rig = Rig::new("trusted_proxies = ['127.0.0.1']");
    let mut signed_in = rig.connect();
    signed_in.request("GET /", "Authorization: NTLM TlRMTVNTUAAB\r\n").read();
    rig.ask("GET /", "");
    signed_in.request("GET /", "").read();
    signed_in.request("GET /", "X-Forwarded-For: 192.0.2.7\r\n").read();
    drop(signed_in);
    rig.ask("GET /", "");
    assert_eq!(rig.origin.connections(), [0, 1, 0, 1, 1]);
}

/// Answers with the name that its connection has signed in as, by `Authorization: NTLM name`.
fn windows_site() -> Mock {
    thread_local!(static CONNECTION: RefCell<(bool, String)> = RefCell::default());
    Mock::with(|visit| {
        CONNECTION.with_borrow_mut(|(is_challenged, name)| {
            match visit.request.header("authorization").strip_prefix("NTLM ") {
                Some("hello") => (*is_challenged, *name) = (true, String::new()),
                Some(given) if *is_challenged => (*is_challenged, *name) = (false, given.into()),
                _ => {}
            }
            if name.is_empty() {
                visit.wire.write(
                    "HTTP/1.1 401 No\r\nWWW-Authenticate: NTLM\r\nContent-Length: 0\r\n\r\n",
                );
            } else {
                visit.wire.respond("", &name);
            }
        });
        true
    })
}

#[test]
fn people_who_share_an_address_and_a_load_balancers_connection_do_not_share_a_sign_in() {
    for settings in ["trusted_proxies = ['127.0.0.1']", ""] {
        let rig = Rig::before(windows_site(), settings);
        let mut balancer = rig.connect();
        let mut ask = |headers: &str| {
            balancer
                .request("GET /", &format!("X-Forwarded-For: 192.0.2.7\r\n{headers}"))
                .read()
                .summary()
        };
        assert_eq!(ask("Authorization: NTLM hello\r\n"), "401 ");
        assert_eq!(ask("Authorization: NTLM ann\r\n"), "200 ann");
        for neighbour in ["", "Cookie: sid=bob\r\n", "Authorization: NTLM bob\r\n"] {
            assert_eq!(ask(neighbour), "401 ", "{neighbour}");
        }

        // A session, even one that began during the handshake, spares her signing in each time.
        ask("Authorization: NTLM hello\r\n");
        assert_eq!(ask("Authorization: NTLM ann\r\nCookie: sid=ann\r\n"), "200 ann");
        assert_eq!([ask(""), ask("Cookie: sid=bob\r\n")], ["401 "; 2]);
        assert_eq!(ask("Cookie: sid=ann\r\n"), "200 ann");
    }
}

#[test]
fn an_origin_that_refuses_connections_is_marked_down_and_found_again_without_traffic() {
    let (socket, address) = closed_port();
    let site = Site::configured(&config(address, ""));
    let served = site.serve();
    let client = Client::new(served.public);
    let first = client.with("Accept", "text/html").get("/");
    assert!(first.status == 502 && first.text.contains("was not processed"), "{first:?}");
    eventually("it is down", || client.get("/").answer() == "origin_down");
    socket.listen(16).unwrap();
    Mock::on(socket.into(), |visit| visit.answer());
    eventually("it is up", || served.metric("rushline_gate_down{route=\"default\"}") == 0.0);
    assert_eq!(client.get("/").text, "run 1");
}
