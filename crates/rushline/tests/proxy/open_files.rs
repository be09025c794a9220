//! A gate that may have 1,024 files open, and meets more connections than that.

use std::{io::Read, net::SocketAddr, process::Command};

use bytes::Bytes;
use http::Request;
use http_body_util::Empty;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::{io::AsyncWriteExt, time::timeout};

use crate::{
    mock::Mock,
    rig::{Rig, config},
    support::{PATIENCE, Site, binary, eventually},
    tls::{certify, connect},
    wire::Wire,
};

const FILES: usize = 1_024;
/// More connections than there are files.
const CROWD: usize = 1_100;
const POLL: &str = "GET /.rushline/status";
/// So that only a lack of files can close a connection.
const PATIENT: &str =
    "server = { header_timeout = '10m', body_timeout = '10m', idle_timeout = '10m' }\n";
const TLS: &str = "tls.cert = 'cert.pem'\ntls.key = 'key.pem'\n";

fn serve(site: Site, origin: Mock) -> Rig {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut limited = Command::new("sh");
    limited.arg("-c").arg(format!(r#"ulimit -n {FILES} && exec "$0" serve"#)).arg(binary());
    limited.env_remove("RUSHLINE_UNDER_TEST").current_dir(site.path(""));
    Rig { served: site.serve_by(limited), site, origin }
}

fn limited(origin: Mock, settings: &str) -> Rig {
    serve(Site::configured(&config(origin.address, &format!("{PATIENT}{settings}"))), origin)
}

fn files(rig: &Rig, metric: &str) -> usize {
    rig.served.metric(&format!("rushline_files_{metric}")) as usize
}

/// A connection that is not idle, and holds no other file.
fn half_a_head(address: SocketAddr) -> Wire {
    let mut wire = Wire::to(address);
    wire.write("GET /");
    wire
}

fn is_closed(wire: &mut Wire) -> bool {
    wire.0.read(&mut [0]).is_ok_and(|count| count == 0)
}

#[track_caller]
fn assert_healthy(rig: &Rig, target: &str) {
    assert_eq!(rig.ask(&format!("GET {target}"), "").subject(), "200");
    assert_eq!(rig.served.private_client().get("/healthz").status, 200);
    assert!(!rig.served.log().contains("Too many open files"));
}

/// Asks for each target and leaves, once the gate has passed the request on or refused it.
fn abandon(rig: &Rig, targets: impl Iterator<Item = String>) {
    let targets: Vec<_> = targets.collect();
    let handled = || rig.count("default", "calls_total") + rig.count("default", "refused_total");
    for batch in targets.chunks(50) {
        let before = handled();
        let ask = |target| rig.send(&format!("GET {target}"), "");
        let _clients: Vec<_> = batch.iter().map(ask).collect();
        eventually("each is passed on or refused", || handled() == before + batch.len());
    }
}

/// A different word for each number.
fn word(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect()
}

#[test]
fn waiters_who_keep_their_connections_lock_nobody_out() {
    let rig = limited(Mock::new(), "room.capacity = 1");
    let pass = format!("Rushline-Pass: {}\r\n", rig.ask(POLL, "").header("rushline-pass"));
    assert_eq!(rig.ask("GET /", &pass).subject(), "200");

    let wait = |_| {
        let mut wire = rig.connect();
        let place = wire.request(POLL, "").read().header("rushline-pass").to_owned();
        (wire, place)
    };
    let mut waiters: Vec<_> = (0..CROWD).map(wait).collect();
    // Those who were told to close leave the gate just at the point of telling them.
    let _more = [(); 20].map(|()| rig.connect());

    assert_eq!(rig.ask("GET /", &pass).subject(), "200");
    let newcomer = rig.ask("GET /", "");
    assert_eq!((newcomer.subject(), newcomer.header("connection")), ("429", "close"));
    let (first, place) = &mut waiters[0];
    let poll = first.request(POLL, &format!("Rushline-Pass: {place}\r\n")).read();
    assert!(poll.text().contains("waiting") && is_closed(first), "{poll:?}");
    let told = files(&rig, "told_to_close_total");
    let logged = rig.served.log().matches("clients were told to close").count();
    assert!(logged > 0 && logged < told / 10, "{logged} lines for {told}");
}

#[test]
fn the_longest_idle_make_way_and_no_request_is_cut_off() {
    for sends_a_request in [true, false] {
        let rig = limited(Mock::new(), "");
        let mut running = rig.send("GET /hold", "");
        let mut half_a_head = half_a_head(rig.served.public);
        let mut half_a_body = rig.send("PUT /", "Content-Length: 2\r\n");
        half_a_body.write("a");
        let idle = |_| {
            let mut wire = rig.connect();
            assert!(!sends_a_request || wire.request("GET /", "").read().subject() == "200");
            wire
        };
        let mut crowd: Vec<_> = (0..CROWD).map(idle).collect();

        assert_healthy(&rig, "/");
        assert!(is_closed(&mut crowd[0]));
        // One that was answered while the listener was full has rightly been told to close.
        if !sends_a_request {
            assert_eq!(crowd[CROWD - 1].request("GET /", "").read().subject(), "200");
        }
        rig.origin.release();
        for wire in [
            &mut running,
            half_a_head.write(" HTTP/1.1\r\nHost: a\r\n\r\n"),
            half_a_body.write("b"),
        ] {
            assert_eq!(wire.read().subject(), "200");
        }
        assert!(files(&rig, "idle_closed_total") > 0);
    }
}

#[tokio::test]
async fn idle_tls_connections_make_way_even_if_their_clients_have_vanished() {
    const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
    for (protocol, greeting) in [("http/1.1", b"".as_slice()), ("h2", HTTP2_PREFACE)] {
        let origin = Mock::new();
        let site = Site::configured(&config(origin.address, &format!("{PATIENT}{TLS}")));
        let certificate = certify(&site);
        let rig = serve(site, origin);
        let mut crowd = Vec::new();
        for _ in 0..CROWD {
            let stream = connect(rig.served.public, &certificate, protocol.as_bytes());
            let mut stream = timeout(PATIENCE, stream).await.unwrap().unwrap();
            stream.write_all(greeting).await.unwrap();
            crowd.push(stream);
        }
        assert!(files(&rig, "idle_closed_total") > 0);
    }
}

#[tokio::test]
async fn a_waiter_on_http2_is_told_to_go_away_and_its_other_requests_finish() {
    let rig = limited(
        Mock::new(),
        "room.capacity = 0\nroute = [{name = 'a', path = '/hold', room = false}]",
    );
    let _crowd: Vec<_> = (0..FILES * 9 / 16).map(|_| rig.connect()).collect();
    let stream = tokio::net::TcpStream::connect(rig.served.public).await.unwrap();
    let handshake =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.unwrap();
    let connection = tokio::spawn(connection);
    let get = |path| Request::get(format!("http://site.test{path}")).body(Empty::<Bytes>::new());

    let held = sender.send_request(get("/hold").unwrap());
    let waiting = timeout(PATIENCE, sender.send_request(get("/").unwrap()));
    assert_eq!(waiting.await.unwrap().unwrap().status(), 429);
    rig.origin.release();

    assert_eq!(held.await.unwrap().status(), 200);
    timeout(PATIENCE, connection).await.unwrap().unwrap().unwrap();
}

#[test]
fn when_no_connection_is_idle_each_answer_makes_way_for_a_newcomer() {
    let rig = limited(Mock::new(), "");
    let mut crowd: Vec<_> = (0..CROWD).map(|_| half_a_head(rig.served.public)).collect();
    eventually("all places are taken", || rig.served.log().contains("new connections had to wait"));

    assert_eq!(crowd[0].write(" HTTP/1.1\r\nHost: a\r\n\r\n").read().header("connection"), "close");
    assert!(is_closed(&mut crowd[0]));
}

#[test]
fn the_private_listener_answers_while_every_other_file_is_busy() {
    let rig = limited(Mock::new(), "");
    let _crowd: Vec<_> = (0..CROWD).map(|_| half_a_head(rig.served.public)).collect();
    let _idle: Vec<_> = (0..CROWD).map(|_| Wire::to(rig.served.private)).collect();

    assert_eq!(rig.served.private_client().get("/healthz").status, 200);
    assert!(rig.served.log().contains("new connections had to wait"));
}

#[test]
fn abandoned_calls_to_a_page_that_hangs_leave_files_for_the_rest() {
    for settings in ["mode = 'observe'", "origin.adaptive = false", ""] {
        let rig = limited(Mock::new(), &format!("origin.queue = {CROWD}\n{settings}"));
        assert_healthy(&rig, "/");
        abandon(&rig, (0..CROWD).map(|number| format!("/?page=hold&n={number}")));

        assert_healthy(&rig, "/?page=home");
        assert!(rig.origin.peak() < FILES / 2, "{}", rig.origin.peak());
        assert_eq!(files(&rig, "calls_closed_total"), 0);
        rig.origin.release();
        eventually("the page is called again", || {
            rig.ask("GET /?page=hold&n=1", "").subject() == "200"
        });
    }
}

#[test]
fn abandoned_calls_to_many_pages_are_closed_and_go_on_counting_against_the_limit() {
    let origin = Mock::with(|visit| {
        if visit.request.subject().ends_with("/midway") {
            visit.wire.write("HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\n\r\n");
            visit.hold();
            return false;
        }
        visit.answer()
    });
    let threads = CROWD + 2;
    let settings = format!("origin.threads = {threads}\norigin.queue = 0\norigin.adaptive = false");
    let rig = limited(origin, &settings);
    let mut awaited = rig.send("GET /hold", "");
    rig.origin.until_holding(1);
    let ending = |number| ["hold", "midway"][number % 2];
    abandon(&rig, (0..CROWD).map(|number| format!("/{}/{}", word(number), ending(number))));

    assert_healthy(&rig, "/");
    eventually("the oldest are closed", || files(&rig, "calls_closed_total") >= CROWD - FILES / 2);
    let mut last = rig.send("GET /last/hold", "");
    rig.origin.until_holding(threads);
    assert_eq!(rig.ask("GET /", "").summary(), "503 busy");

    rig.origin.release();
    assert_eq!([awaited.read().subject(), last.read().subject()], ["200"; 2]);
    rig.until("default", "running", 0);
}

#[test]
fn people_who_stay_for_a_page_that_hangs_leave_files_for_the_rest() {
    let rig = limited(Mock::new(), "mode = 'observe'");
    let mut crowd: Vec<_> = (0..CROWD).map(|_| rig.send("GET /hold", "")).collect();

    assert_healthy(&rig, "/");
    assert_eq!(crowd[CROWD - 1].read().summary(), "503 busy");
    rig.origin.release();
    assert_eq!(crowd[0].read().subject(), "200");
}

#[test]
fn people_who_stay_for_many_pages_that_hang_do_not_stop_the_gate_answering() {
    let rig = limited(Mock::new(), "mode = 'observe'");
    let ask = |number| rig.send(&format!("GET /{}/hold", word(number)), "");
    let _early: Vec<_> = (0..100).map(ask).collect();
    rig.origin.until_holding(100);
    assert_healthy(&rig, "/");

    let mut crowd: Vec<_> = (100..CROWD).map(ask).collect();

    assert_eq!(crowd.last_mut().unwrap().read().summary(), "503 busy");
    assert_healthy(&rig, "/");
}

#[test]
fn tunnels_are_counted_and_never_closed_as_idle() {
    let origin = Mock::with(|visit| {
        if visit.request.header("upgrade").is_empty() {
            return visit.answer();
        }
        visit.wire.write("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n");
        while let Some(byte) = visit.wire.bytes(1) {
            visit.wire.write(byte);
        }
        false
    });
    let rig = limited(origin, "");
    let open = |_| {
        let mut wire = rig.send("GET /socket", "Connection: upgrade\r\nUpgrade: echo\r\n");
        (wire.head().unwrap().subject() == "101").then_some(wire)
    };
    let mut tunnels: Vec<_> = (0..CROWD).filter_map(open).collect();
    let _idle: Vec<_> = (0..200).map(|_| rig.connect()).collect();

    assert_healthy(&rig, "/");
    assert!((FILES / 4..FILES / 2).contains(&tunnels.len()), "{}", tunnels.len());
    for tunnel in &mut tunnels {
        assert_eq!(tunnel.write("x").bytes(1).unwrap(), b"x");
    }
}

#[test]
fn a_burst_to_a_healthy_page_waits_for_files_and_is_not_refused() {
    let rig = limited(Mock::new(), "mode = 'observe'");
    let mut crowd: Vec<_> =
        (0..CROWD).map(|_| rig.send("POST /", "Content-Length: 0\r\n")).collect();

    assert!(crowd.iter_mut().all(|wire| wire.read().subject() == "200"));
}
