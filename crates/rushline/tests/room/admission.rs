//! Who reaches the origin.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use http::Request;
use hyper_util::rt::{TokioExecutor, TokioIo};

use crate::{
    mock::Mock,
    rig::{Rig, closed_port, config},
    support::{Client, Site, eventually},
    visitor::{Visitor, count, crowd, header},
};

#[test]
fn of_600_first_requests_at_once_a_room_of_20_admits_20() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let rig = Rig::new("room.capacity = 20");
    let mut wires: Vec<_> = (0..600).map(|_| rig.connect()).collect();

    wires.iter_mut().for_each(|wire| _ = wire.request("GET /hold", ""));
    eventually("the rest are told", || count(&rig.served, "held_total") == 580);
    rig.origin.release();

    let admitted = wires.iter_mut().map(|wire| wire.read()).filter(|it| it.subject() == "200");
    assert_eq!((admitted.count(), rig.origin.runs()), (20, 20));
    assert_eq!(count(&rig.served, "waiting"), 0);
}

#[test]
fn a_cookieless_flood_adds_nobody_to_the_line_and_does_not_stop_it() {
    let Rig { served, origin, .. } = &Rig::new("room.capacity = 1");
    let (line, is_over) = (crowd::<6>(served), AtomicBool::new(false));
    let flood = |path, accept| {
        let client = Client::new(served.public).with("Accept", accept);
        (0..50_000).take_while(|_| !is_over.load(Relaxed)).for_each(|_| drop(client.get(path)));
    };

    thread::scope(|scope| {
        scope.spawn(|| flood("/", "text/html"));
        scope.spawn(|| flood("/", "*/*"));
        scope.spawn(|| flood("/.rushline/status", "*/*"));
        for (gone, visitor) in (0..).zip(&line[..5]) {
            eventually("the flood goes on", || count(served, "held_total") > 50 * (gone + 1));
            assert_eq!(count(served, "waiting") + count(served, "asleep"), 5 - gone);
            visitor.leave(served);
            assert_eq!(line[gone as usize + 1].place(served), "in");
        }
        is_over.store(true, Relaxed);
    });
    assert_eq!(origin.runs(), 5);
}

#[test]
fn turns_given_to_people_who_have_left_are_taken_back() {
    let Rig { served, .. } = &Rig::new("room.capacity = 2\nroom.turn = '1s'");
    let [a, b, _c, _d, e] = crowd(served);
    a.leave(served);
    b.leave(served);

    e.until(served, "in");
    eventually("only they are inside", || count(served, "inside") == 1);
    assert_eq!((count(served, "waiting"), count(served, "asleep")), (0, 2));
}

#[test]
fn a_browser_that_drops_cookies_gets_an_explanation_and_no_place() {
    let Rig { served, .. } = &Rig::new("room.capacity = 1");
    let _inside = Visitor::arrive(served);
    let browser = Client::new(served.public).with("Accept", "text/html");

    let page = browser.get(header(&browser.get("/apply"), "location"));

    assert!(page.status == 429 && page.text.contains("This site needs a cookie"), "{page:?}");
    assert!(!page.text.contains("http-equiv") && !page.text.contains("<script"));
    assert_eq!((header(&page, "refresh"), count(served, "waiting")), ("", 0));
}

#[test]
fn no_spelling_of_a_guarded_path_gets_round_the_room() {
    let routes = "[[route]]\nname = 'apply'\npath = '/apply'\n\
                  [[route]]\nname = 'static'\npath = '/static/*'\nroom = false";
    let rig = Rig::new(&format!("room.capacity = 0\n{routes}"));
    let spellings = ["/apply", "//apply", "/./apply", "/static/../apply", "/%61pply"];
    let others = ["/static/%2e%2e/x", "/static/..;/x", "/.rushline/status/../../apply"];

    for path in spellings.into_iter().chain(others) {
        let answer = rig.ask(&format!("GET {path}"), "").summary();
        assert!(["429 waiting", "400 bad_request"].contains(&&*answer), "{path}: {answer}");
    }
    let open = rig.ask("GET /static/a.css", "");
    assert_eq!((open.summary(), open.header("rushline-pass")), ("200 run 1".into(), ""));
}

#[tokio::test]
async fn a_pass_among_several_http2_cookie_fields_is_honoured() {
    let Rig { served, origin, .. } = &Rig::new("room.capacity = 1");
    let [inside, _waiting] = crowd(served);
    let stream = TokioIo::new(tokio::net::TcpStream::connect(served.public).await.unwrap());
    let (mut sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    let fields = ["a=1", &inside.cookie, "sid=7"];
    let request = Request::get("http://site.test/");
    let request = fields.iter().fold(request, |request, &pair| request.header("cookie", pair));

    let response = sender.send_request(request.body(String::new()).unwrap()).await.unwrap();

    assert_eq!(response.status(), 200);
    assert_eq!(origin.last().all("cookie"), [fields.join("; ")]);
}

#[test]
fn a_pass_is_enough_for_repeats_to_run_once() {
    let rig = Rig::new("room.capacity = 2\n[[route]]\nname = 'all'");
    let [ann, bo] =
        crowd(&rig.served).map(|it| format!("Cookie: {}\r\nAccept: text/html\r\n", it.cookie));

    let mut wires = [&ann, &ann, &bo].map(|cookie| rig.send("GET /hold", cookie));
    rig.until("all", "repeats_total", 1);
    rig.origin.until_holding(2);
    rig.origin.release();

    let [first, repeat, other] = wires.each_mut().map(|wire| wire.read().text());
    assert!(first == repeat && first != other);
}

#[test]
fn admission_stops_while_the_origin_is_down_and_resumes_by_itself() {
    let (socket, address) = closed_port();
    let site = Site::configured(&config(address, "room.capacity = 2"));
    let served = &site.serve();
    let inside = Visitor::arrive(served);
    inside.until(served, "origin_down");
    eventually("the room knows", || count(served, "admitting") == 0);

    let newcomer = Visitor::arrive(served);
    assert_eq!((count(served, "inside"), count(served, "waiting")), (1, 1));

    socket.listen(16).unwrap();
    let _origin = Mock::on(socket.into(), |visit| visit.answer());
    newcomer.until(served, "in");
    assert_eq!(inside.place(served), "in");
}

#[test]
fn the_cookie_is_secure_where_a_trusted_proxy_says_https() {
    for (settings, is_secure) in [
        ("", false),
        ("trusted_proxies = ['127.0.0.1']", true),
        ("public_url = 'https://site.test'", true),
    ] {
        let rig = Rig::new(&format!("{settings}\nroom.capacity = 0"));
        let answer = rig.ask("GET /", "X-Forwarded-Proto: https\r\n");
        assert_eq!(answer.header("set-cookie").ends_with("SameSite=None; Secure"), is_secure);
    }
}
