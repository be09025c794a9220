//! Clients that send or read slowly, or not at all.

use std::{
    io::Write,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
    time::Duration,
};

use parking_lot::RwLock;

use crate::{mock::Mock, rig::Rig, support::eventually, wire::Wire};

/// HTTP/2 by hand, since a library would open its window.
struct Http2(Wire);

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const WINDOW_UPDATE: u8 = 8;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

impl Http2 {
    fn connect(rig: &Rig, window: u32) -> Self {
        let mut client = Self(rig.connect());
        client.0.write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
        client.frame(SETTINGS, 0, 0, &[[0, 4].as_slice(), &window.to_be_bytes()].concat());
        client
    }

    fn frame(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        let length = (payload.len() as u32).to_be_bytes();
        self.0.write([&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat());
    }

    fn request(&mut self, stream: u32, flags: u8, fields: &[(&str, &str)]) {
        let mut block = Vec::new();
        for (name, value) in [(":scheme", "http"), (":authority", "site.test")].iter().chain(fields)
        {
            block.extend([0, name.len() as u8].into_iter().chain(name.bytes()));
            block.extend([value.len() as u8].into_iter().chain(value.bytes()));
        }
        self.frame(HEADERS, flags | END_HEADERS, stream, &block);
    }

    fn get(&mut self, stream: u32, path: &str) {
        self.request(stream, END_STREAM, &[(":method", "GET"), (":path", path)]);
    }

    /// The flags and payload of the next frame of this kind.
    fn next(&mut self, kind: u8) -> Option<(u8, Vec<u8>)> {
        loop {
            let head = self.0.bytes(9)?;
            let length = u32::from_be_bytes([0, head[0], head[1], head[2]]);
            let payload = self.0.bytes(length as usize)?;
            if head[3] == kind {
                return Some((head[4], payload));
            }
        }
    }

    /// Whether the server has hung up. If not, it has just answered a ping.
    fn is_closed(&mut self) -> bool {
        self.frame(PING, 0, 0, &[0; 8]);
        self.next(PING).is_none()
    }
}

#[test]
fn a_trickled_body_holds_no_slot_whatever_its_content_type() {
    let rig = Rig::new("origin.threads = 1\norigin.queue = 0\nserver.body_timeout = '5m'");
    let mut old = rig.send(
        "POST /",
        "Content-Type: application/grpc\r\nContent-Length: 2\r\nExpect: 100-continue\r\n",
    );
    assert_eq!(old.read().subject(), "100");
    old.write("a");
    let mut new = Http2::connect(&rig, 100);
    new.request(1, 0, &[(":method", "POST"), (":path", "/"), ("content-type", "application/grpc")]);
    new.frame(DATA, 0, 1, b"a");
    assert!(!new.is_closed());
    assert_eq!(rig.ask("GET /", "").summary(), "200 run 1");
    assert_eq!(old.write("b").read().summary(), "200 run 2");
    new.frame(DATA, END_STREAM, 1, b"b");
    assert_eq!(new.next(DATA).unwrap().1, b"run 3");
}

#[test]
fn a_large_upload_that_stalls_gives_back_its_slot_at_the_timeout() {
    let origin = Mock::with(|visit| {
        visit.wire.0.get_ref().set_read_timeout(None).unwrap();
        visit.answer()
    });
    let rig = Rig::before(origin, "origin.timeout = '500ms'\nserver.body_timeout = '5m'");
    let mut wire = rig.send("PUT /", "Content-Length: 9000000\r\n");
    assert_eq!(wire.write(vec![0; 1_100_000]).read().summary(), "504 origin_timeout");
    rig.until("default", "running", 0);
}

#[test]
fn an_http2_client_that_reads_nothing_is_closed_though_it_pings() {
    let rig = Rig::new("server.idle_timeout = '500ms'");
    // Its window takes none of the answer, a part of it, or all of it.
    for window in [0, 2, 100] {
        let mut client = Http2::connect(&rig, window);
        client.get(1, "/");
        client.next(HEADERS).unwrap();
        eventually("it is closed", || client.is_closed());
    }
    let (mut client, mut stream) = (Http2::connect(&rig, 0), 1);
    client.get(stream, "/");
    client.next(HEADERS).unwrap();
    eventually("it is closed though it goes on asking", || {
        stream += 2;
        client.request(stream, END_STREAM, &[(":method", "HEAD"), (":path", "/")]);
        client.next(HEADERS).is_none()
    });
}

#[test]
fn an_http2_client_that_reads_slowly_or_awaits_an_answer_stays() {
    let origin = Mock::with(|visit| {
        if visit.request.subject() == "/hold" {
            visit.hold();
        }
        visit.wire.respond("", [0; 30]);
        true
    });
    let rig = Rig::before(origin, "server.idle_timeout = '2s'");
    let (mut reader, mut waiter) = (Http2::connect(&rig, 1), Http2::connect(&rig, 0));
    waiter.get(1, "/");
    waiter.get(3, "/hold");
    reader.get(1, "/");
    for _ in 0..30 {
        assert_eq!(reader.next(DATA).unwrap().1, [0]);
        thread::sleep(Duration::from_millis(120));
        reader.frame(WINDOW_UPDATE, 0, 1, &1_u32.to_be_bytes());
    }
    assert!(!waiter.is_closed());
}

#[test]
fn uploads_past_the_memory_for_reading_ahead_wait_for_it_and_hold_no_slot() {
    const SIZE: usize = 1_000_000;
    let origin = Mock::with(|visit| {
        let length = visit.request.header("content-length").parse().unwrap();
        let is_whole = visit.wire.bytes(length).is_some();
        visit.wire.respond("", format!("run {}", visit.run));
        is_whole
    });
    let rig = Rig::before(origin, "origin.threads = 20\nserver.body_timeout = '5m'");
    let all_but_one = vec![0; SIZE - 1];
    let (begun, finishing) = (AtomicUsize::new(0), RwLock::new(()));
    let upload = || {
        let mut wire = rig.send("PUT /", &format!("Content-Length: {SIZE}\r\n"));
        // The gate may stop reading, so this counts once it has had the chance to take a slot.
        wire.0.get_ref().set_write_timeout(Some(Duration::from_secs(2))).unwrap();
        let mut unsent = all_but_one.as_slice();
        while !unsent.is_empty()
            && let Ok(sent) = wire.0.get_mut().write(unsent)
        {
            unsent = &unsent[sent..];
        }
        begun.fetch_add(1, SeqCst);
        drop(finishing.read());
        wire.0.get_ref().set_write_timeout(None).unwrap();
        wire.write(unsent).write([0]).read().subject().to_owned()
    };
    thread::scope(|scope| {
        let unfinished = finishing.write();
        let uploads: Vec<_> = (0..330).map(|_| scope.spawn(upload)).collect();
        eventually("all have begun", || begun.load(SeqCst) == 330);
        for run in 1..=100 {
            let form = rig.send("POST /", "Content-Length: 2\r\n").write("hi").read();
            assert_eq!(form.summary(), format!("200 run {run}"));
        }
        assert_eq!(rig.count("default", "peak"), 1);
        drop(unfinished);
        uploads.into_iter().for_each(|upload| assert_eq!(upload.join().unwrap(), "200"));
    });
}
