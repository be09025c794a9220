//! The line while a node drains, and after it has started again.

use std::{thread::sleep, time::Duration};

use rustix::process::Signal;
use serde_json::Value;

use crate::{
    mock::Mock,
    postgres::Postgres,
    rig::{Rig, config},
    support::{Served, Site, eventually},
    visitor::{Visitor, count, crowd, places},
    wire::Wire,
};

/// At the front of the line, a silence of 11 s at most puts someone to sleep.
const LONG_SILENCE: Duration = Duration::from_secs(13);
const SETTINGS: &str = "room.capacity = 1\nserver.drain_timeout = '10m'";

fn send(served: &Served, visitor: &Visitor, line: &str, headers: &str) -> Wire {
    let mut wire = Wire::to(served.public);
    wire.request(line, &format!("Cookie: {}\r\n{headers}", visitor.cookie));
    wire
}

fn begin_draining(served: &Served) {
    served.signal(Signal::TERM);
    eventually("it drains", || served.log().contains("draining"));
}

/// Answers `/events` with an event stream and `/socket` with a WebSocket, until it is released.
fn streaming_origin() -> Mock {
    Mock::with(|visit| {
        let head = match visit.request.subject() {
            "/events" => "200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked",
            "/socket" => "101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket",
            _ => return visit.answer(),
        };
        visit.wire.write(format!("HTTP/1.1 {head}\r\n\r\n6\r\n:ping\n\r\n"));
        visit.hold();
        visit.wire.write("0\r\n\r\n");
        false
    })
}

/// The last in line is the first to ask, which must gain them nothing.
#[track_caller]
fn goes_on_in_order(site: &Site, [inside, first, second, last]: &[Visitor; 4]) {
    let status: Value = serde_json::from_str(&site.ok(&["room", "status", "--json"])).unwrap();
    assert!(status["waiting"] == 3 && status["asleep"] == 0, "{status}");
    let served = &site.serve();
    inside.leave(served);
    assert_eq!(places(served, [last, second, first]), ["1", "0", "in"]);
}

#[test]
fn event_streams_and_websockets_do_not_hold_up_a_restart() {
    let Rig { served, site, origin } = Rig::before(streaming_origin(), SETTINGS);
    let people = crowd(&served);
    let mut events = send(&served, &people[0], "GET /events", "");
    let upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\n";
    let mut socket = send(&served, &people[0], "GET /socket", upgrade);
    assert_eq!(socket.head().unwrap().subject(), "101");
    let head = events.head().unwrap();
    origin.until_holding(2);

    begin_draining(&served);

    assert!(events.body(head).is_none(), "the stream was waited for, or looks complete");
    assert!(served.stop().success());
    goes_on_in_order(&site, &people);
}

#[test]
fn a_stream_that_answers_a_write_is_left_to_finish() {
    let Rig { served, origin, site: _site } = Rig::before(streaming_origin(), SETTINGS);
    let mut events = send(&served, &Visitor::arrive(&served), "POST /events", "");
    let head = events.head().unwrap();

    begin_draining(&served);
    eventually("the port is shut", || std::net::TcpStream::connect(served.public).is_err());
    origin.release();

    assert_eq!(events.body(head).unwrap().text(), ":ping\n");
}

#[test]
fn nobody_falls_asleep_while_a_slow_request_keeps_the_port_shut() {
    let Rig { served, site, origin } = Rig::new(SETTINGS);
    let people = crowd(&served);
    let mut slow = send(&served, &people[0], "GET /hold", "");
    origin.until_holding(1);

    begin_draining(&served);
    sleep(LONG_SILENCE);
    origin.release();

    assert_eq!(slow.read().subject(), "200");
    assert!(served.stop().success());
    goes_on_in_order(&site, &people);
}

#[test]
fn during_the_drain_delay_newcomers_get_places_and_nobody_falls_asleep() {
    let Rig { served, site, origin: _origin } =
        Rig::new("room.capacity = 1\nserver.drain_delay = '10m'");
    let [inside, first, second] = crowd(&served);

    // A load balancer now sends it next to nothing.
    begin_draining(&served);
    sleep(LONG_SILENCE);
    let last = Visitor::arrive(&served);

    assert_eq!(last.place(&served), "2");
    drop(served);
    goes_on_in_order(&site, &[inside, first, second, last]);
}

#[test]
fn the_line_runs_on_while_one_node_drains_and_stands_while_all_do() {
    let (postgres, origin) = (Postgres::start(), Mock::new());
    let site = Site::configured(&config(origin.address, &(postgres.setting() + SETTINGS)));
    let [one, other] = &[(); 2].map(|()| site.serve());
    let [inside, silent, polling] = crowd(one);
    let _slow = send(one, &inside, "GET /hold?1", "");
    origin.until_holding(1);

    begin_draining(one);
    polling.until(other, "0");
    assert_eq!(count(other, "asleep"), 1);
    assert!(!one.log().contains("stopped"));

    let _slow = send(other, &inside, "GET /hold?2", "");
    origin.until_holding(2);
    let last = Visitor::arrive(other);
    assert_eq!(places(other, [&silent, &polling, &last]), ["0", "1", "2"]);
    begin_draining(other);
    sleep(LONG_SILENCE);
    goes_on_in_order(&site, &[inside, silent, polling, last]);
}
