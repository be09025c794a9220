//! Clients that are slow, oversized or too many.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    process::Command,
    time::Duration,
};

use crate::support::{PATIENCE, Site, eventually, item};

/// Sends this, and gives all that comes back before the server hangs up.
fn until_closed(address: SocketAddr, sent: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    // The server may hang up before all of it is sent.
    drop(stream.write_all(sent.as_bytes()));
    let mut received = Vec::new();
    if let Err(error) = stream.read_to_end(&mut received) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8(received).unwrap()
}

#[test]
fn a_client_that_stops_at_any_point_is_hung_up_on() {
    let timeouts = "[server]\nheader_timeout = '1s'\nbody_timeout = '1s'\nidle_timeout = '1s'";
    let site = Site::configured(timeouts);
    let (key, server) = (site.key("backend"), site.serve());
    let head = format!("POST /v1/batch HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key}\r\n");
    let stops = [
        String::new(),
        head.clone(),
        format!("{head}Content-Length: 2\r\n\r\n["),
        format!("{head}Content-Length: 2\r\n\r\n[]"),
    ];

    let received =
        crate::support::all_at_once(4, |index| until_closed(server.public, &stops[index]));

    assert!(received[2].starts_with("HTTP/1.1 408"), "{}", received[2]);
    assert!(received[3].starts_with("HTTP/1.1 200"), "{}", received[3]);
}

#[test]
fn an_oversized_request_is_refused_before_it_is_read() {
    let site = Site::new();
    let (key, server) = (site.key("backend"), site.serve());
    let head = format!("POST /v1/batch HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key}\r\n");

    let huge_body =
        until_closed(server.public, &format!("{head}Content-Length: 9999999999\r\n\r\n"));
    let huge_head = until_closed(server.public, &format!("{head}X: {}", "x".repeat(200_000)));

    assert!(
        huge_body.starts_with("HTTP/1.1 413") && huge_body.contains("too_large"),
        "{huge_body}"
    );
    assert!(huge_head.starts_with("HTTP/1.1 431"), "{huge_head}");
}

#[test]
fn the_open_file_limit_is_raised_and_reaching_it_is_survived() {
    let site = Site::with_items([item("x", 5)]);
    let key = site.key("backend");
    let mut limited = Command::new("sh");
    let script = r#"ulimit -S -n 40 && ulimit -H -n 200 && exec "$0" serve"#;
    limited.args(["-c", script, env!("CARGO_BIN_EXE_rushline")]).current_dir(site.path(""));
    let server = site.serve_by(limited);

    let flood: Vec<_> = (0..300).map(|_| TcpStream::connect(server.public).unwrap()).collect();

    eventually("more are open than at first allowed", || {
        server.metric("rushline_listen_connections") > 40.0
    });
    assert_eq!(server.private_client().with_key(&key).apply("a", "x").answer(), "granted");
    drop(flood);
    assert_eq!(server.client(&key).apply("b", "x").answer(), "granted");
}

#[test]
fn a_draining_server_fails_readiness_but_goes_on_answering() {
    let site = Site::configured("[server]\ndrain_delay = '10m'");
    let (key, server) = (site.key("viewer"), site.serve());
    assert_eq!(server.private_client().get("/readyz").status, 200);

    server.signal(rustix::process::Signal::TERM);

    eventually("readiness fails", || server.private_client().get("/readyz").status == 503);
    assert_eq!(server.private_client().get("/healthz").status, 200);
    assert_eq!(server.client(&key).get("/v1/items").status, 200);
}

#[test]
fn a_connection_goes_on_working_after_each_pause() {
    let site = Site::new();
    let mut verbose = site.command(&["serve"]);
    verbose.env("RUST_LOG", "rushline::net=trace");
    let server = site.serve_by(verbose);
    let pauses = || server.log().matches("gave back its buffers").count();
    let mut stream = TcpStream::connect(server.public).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();

    let request = "GET /sign-in HTTP/1.1\r\nHost: a\r\n";
    for count in 1..=2 {
        stream.write_all(format!("{request}\r\n").as_bytes()).unwrap();
        eventually("the buffers are given back", || pauses() >= count);
    }
    // A pause as long, in the middle of a head, must lose none of it.
    stream.write_all(request.as_bytes()).unwrap();
    std::thread::sleep(Duration::from_millis(1_300));
    stream.write_all(b"Connection: close\r\n\r\n").unwrap();

    let mut received = String::new();
    stream.read_to_string(&mut received).unwrap();
    assert_eq!(received.matches("HTTP/1.1 200").count(), 3, "{received}");
}

#[test]
fn a_connection_outlives_a_request_that_was_refused_before_its_body_came() {
    let site = Site::new();
    let server = site.serve();
    let mut stream = TcpStream::connect(server.public).unwrap();
    stream.write_all(b"POST /v1/batch HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n").unwrap();
    stream.read_exact(&mut [0]).unwrap();

    stream.write_all(b"[]GET /sign-in HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n").unwrap();
    let mut received = String::new();
    stream.read_to_string(&mut received).unwrap();
    assert!(received.contains(" 401 ") && received.contains("HTTP/1.1 200"), "{received}");
}
