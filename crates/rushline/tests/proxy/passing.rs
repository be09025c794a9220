//! What passes through unchanged, and what stops at the gate.

use std::io::Read;

use crate::{mock::Mock, rig::Rig};

#[test]
fn the_target_reaches_the_origin_byte_for_byte() {
    let rig = Rig::new("[[route]]\nname = 'a'\npath = '/a/*'");
    for target in
        ["/", "/a?", "//a/./b/../%2f%2E;x=1?q=%zz&a=b+c&&|[]", "/v1/items", "/metrics", "/é?é"]
    {
        assert_eq!(rig.ask(&format!("GET {target}"), "").subject(), "200");
        assert_eq!(rig.origin.last().line, format!("GET {target} HTTP/1.1"));
    }
    rig.ask("OPTIONS *", "");
    assert_eq!(rig.origin.last().line, "OPTIONS * HTTP/1.1");
    rig.ask("PURGE http://other.test/x", "");
    let seen = rig.origin.last();
    assert_eq!((seen.subject(), seen.all("host")), ("/x", vec!["other.test"]));
}

#[test]
fn hop_by_hop_headers_stop_and_the_rest_pass() {
    let rig = Rig::before(
        Mock::with(|visit| {
            let headers = "Connection: x-hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\n\
                           Set-Cookie: a=1\r\nSet-Cookie: b=2\r\nContent-Encoding: br\r\n";
            visit
                .wire
                .write("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n")
                .respond(headers, "x");
            true
        }),
        "",
    );
    let sent = "Connection: X-Hop, x-forwarded-for, upgrade\r\nX-Hop: 1\r\nTE: gzip\r\nUpgrade: h2c\r\n\
                Proxy-Authorization: a\r\nX-Mine: 1\r\nX-Mine: 2\r\n";
    let (answer, seen) = (rig.ask("GET /", sent), rig.origin.last());
    for name in ["connection", "x-hop", "te", "upgrade", "proxy-authorization", "keep-alive"] {
        assert_eq!((seen.header(name), answer.header(name)), ("", ""), "{name}");
    }
    assert_eq!((seen.all("x-mine"), seen.header("host")), (vec!["1", "2"], "site.test"));
    assert_eq!(seen.header("x-forwarded-for"), "127.0.0.1");
    assert_eq!(answer.all("set-cookie"), ["a=1", "b=2"]);
    assert_eq!((answer.summary().as_str(), answer.header("content-encoding")), ("200 x", "br"));
}

#[test]
fn forwarding_headers_are_believed_only_from_a_trusted_proxy() {
    let sent = "X-Forwarded-For: 192.0.2.1\r\nX-Forwarded-Proto: https\r\nX-Forwarded-Host: shop.test\r\n\
                Forwarded: for=192.0.2.1\r\nX_Real_IP: 192.0.2.1\r\n";
    let names =
        ["x-forwarded-for", "x-forwarded-proto", "x-forwarded-host", "forwarded", "x_real_ip"];
    for (settings, expected) in [
        ("", ["127.0.0.1", "http", "site.test", "", ""]),
        (
            "trusted_proxies = ['127.0.0.1']",
            ["192.0.2.1, 127.0.0.1", "https", "shop.test", "for=192.0.2.1", "192.0.2.1"],
        ),
    ] {
        let rig = Rig::new(settings);
        rig.ask("GET /", sent);
        assert_eq!(names.map(|name| rig.origin.last().all(name).join("|")), expected);
    }
}

#[test]
fn the_origin_the_client_and_the_log_see_one_request_id() {
    let rig = Rig::new("access_log = true");
    let ids =
        [(); 2].map(|()| rig.ask("GET /page?token=secret", "").header("x-request-id").to_owned());
    assert_ne!(ids[0], ids[1]);
    assert_eq!(rig.origin.last().all("x-request-id"), [&ids[1]]);
    assert_eq!(rig.ask("GET /", "X-Request-Id: mine\r\n").header("x-request-id"), "mine");
    let log = rig.served.log();
    let line = log.lines().find(|line| line.contains(&ids[0])).unwrap();
    assert!(line.contains(r#""path":"/page","route":"default","status":200"#), "{line}");
    assert!(!log.contains("secret"));
}

#[test]
fn large_bodies_pass_both_ways_in_either_framing() {
    let rig = Rig::before(
        Mock::with(|visit| {
            visit.receive();
            visit.wire.respond("", &visit.request.body);
            true
        }),
        "",
    );
    let mut wire = rig.connect();
    for size in [0, 1, 70_000, 5_000_000] {
        let body: Vec<u8> = (0..size).map(|at| (at % 251) as u8).collect();
        wire.request("PUT /", &format!("Content-Length: {size}\r\n")).write(&body);
        assert!(wire.read().body == body, "{size} by length");
        wire.request("GET /", "Cookie: sid=1\r\nTransfer-Encoding: chunked\r\n");
        for chunk in body.chunks(30_000) {
            wire.write(format!("{:x}\r\n", chunk.len())).write(chunk).write("\r\n");
        }
        assert!(wire.write("0\r\n\r\n").read().body == body, "{size} in chunks");
    }
}

#[test]
fn an_answer_streams_as_it_is_written_with_its_trailers() {
    for content_type in ["text/plain", "text/event-stream"] {
        let origin = Mock::with(move |visit| {
            visit.wire.write(format!(
                "HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nTrailer: sum\r\n\
                 Transfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n"
            ));
            visit.hold();
            visit.wire.write("4\r\nlast\r\n0\r\nSum: 9\r\n\r\n");
            true
        });
        let rig = Rig::before(origin, "");
        let mut wire = rig.send("GET /", "Cookie: sid=1\r\nTE: trailers\r\n");
        let head = wire.head().unwrap();
        assert_eq!(wire.chunk().unwrap(), b"first");
        let is_stream = usize::from(content_type == "text/event-stream");
        assert_eq!(
            (rig.count("default", "running"), rig.count("default", "streams")),
            (1 - is_stream, is_stream)
        );
        rig.origin.release();
        let rest = wire.body(head).unwrap();
        assert_eq!(
            (rest.text().as_str(), rest.trailers),
            ("last", vec![("sum".into(), "9".into())])
        );
    }
}

#[test]
fn answers_without_a_body_or_a_length_leave_the_connection_usable() {
    let origin = Mock::with(|visit| {
        let answer = match visit.request.subject() {
            "/head" => "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n",
            "/304" => "HTTP/1.1 304 Not Modified\r\nContent-Length: 99\r\n\r\n",
            "/204" => "HTTP/1.1 204 Nothing Here\r\n\r\n",
            _ => "HTTP/1.0 200 OK\r\n\r\nuntil the end",
        };
        visit.wire.write(answer);
        visit.request.subject() != "/old"
    });
    let rig = Rig::before(origin, "");
    let mut wire = rig.connect();
    assert_eq!(wire.request("HEAD /head", "").head().unwrap().header("content-length"), "99");
    assert_eq!(wire.request("GET /304", "").head().unwrap().subject(), "304");
    assert_eq!(wire.request("GET /204", "").read().line, "HTTP/1.1 204 Nothing Here");
    for _ in 0..2 {
        assert_eq!(wire.request("GET /old", "").read().summary(), "200 until the end");
    }
    assert_eq!(rig.origin.connections(), [0, 0, 0, 0, 1]);
}

#[test]
fn a_client_that_expects_100_continue_gets_it() {
    let rig = Rig::new("");
    let mut wire = rig.send("POST /", "Expect: 100-continue\r\nContent-Length: 2\r\n");
    assert_eq!(wire.read().subject(), "100");
    assert_eq!(wire.write("hi").read().summary(), "200 run 1");
    assert_eq!(rig.origin.last().text(), "hi");
}

#[test]
fn a_switched_connection_carries_bytes_both_ways_and_holds_no_slot() {
    let origin = Mock::with(|visit| {
        if visit.request.header("upgrade") != "websocket" {
            return visit.answer();
        }
        visit.wire.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nhello\r\n");
        while let Some(line) = visit.wire.line() {
            visit.wire.write(format!("{}\r\n", line.to_uppercase()));
        }
        false
    });
    let rig = Rig::before(origin, "origin.threads = 1\norigin.streams = 1");
    let upgrade = "Connection: keep-alive, Upgrade\r\nUpgrade: websocket\r\n";
    let mut socket = rig.send("GET /", upgrade);
    assert_eq!(socket.read().header("upgrade"), "websocket");
    assert_eq!(socket.line().unwrap(), "hello");
    assert_eq!(socket.write("ping\r\n").line().unwrap(), "PING");
    assert_eq!(rig.ask("GET /", "").summary(), "200 run 2");
    assert_eq!(rig.ask("GET /", upgrade).summary(), "503 busy");
    drop(socket);
    rig.until("default", "streams", 0);
}

#[test]
fn a_malformed_or_stalled_request_is_refused_and_never_sent() {
    let rig = Rig::new("server.body_timeout = '200ms'\nserver.header_timeout = '2s'");
    for (request, status) in [
        ("GET / HTTP/1.1\r\n\r\n", "400"),
        ("GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n", "400"),
        ("CONNECT site.test:443 HTTP/1.1\r\nHost: site.test\r\n\r\n", "400"),
        ("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nxx", "400"),
        ("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", "400"),
        ("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", "400"),
        ("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf", "408"),
    ] {
        assert_eq!(rig.connect().write(request).read().subject(), status, "{request}");
    }
    let mut silent = rig.connect();
    assert_eq!(silent.write("GET / HT").0.read(&mut [0]).unwrap(), 0);
    assert_eq!((rig.origin.runs(), rig.count("default", "peak")), (0, 0));
}

#[test]
fn a_body_framed_in_two_ways_reaches_the_origin_in_one() {
    let rig = Rig::new("");
    let mut wire = rig.send("POST /", "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n");
    wire.write("3\r\nabc\r\n0\r\n\r\n").read();
    let seen = rig.origin.last();
    assert_eq!((seen.all("content-length"), seen.header("transfer-encoding")), (vec!["3"], ""));
}
