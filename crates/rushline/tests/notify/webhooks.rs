use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    Router,
    response::{IntoResponse, Redirect},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Method, StatusCode, request::Parts};
use parking_lot::Mutex;
use ring::hmac;
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};

use crate::{cancel, postgres::Postgres, pottery_class, support::eventually, tries, waiting};

/// Takes calls at `/` and refuses them while it is down. It never answers at `/stuck`, redirects at
/// `/moved`, and says too much at `/huge`. As a proxy, it opens no tunnel.
struct Receiver {
    url: String,
    calls: Arc<Mutex<Vec<(Parts, String)>>>,
    is_down: Arc<AtomicBool>,
    _runtime: Runtime,
}

impl Receiver {
    fn start() -> Self {
        let (calls, is_down) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<AtomicBool>::default());
        let (kept, down) = (calls.clone(), is_down.clone());
        let answer = move |request: Parts, body: String| async move {
            match request.uri.path() {
                "/stuck" => std::future::pending().await,
                "/moved" => return Redirect::temporary("/").into_response(),
                "/huge" => return vec![0_u8; (16 << 20) + 1].into_response(),
                _ => {}
            }
            if down.load(Ordering::SeqCst) {
                return StatusCode::INTERNAL_SERVER_ERROR.into_response();
            }
            let is_tunnel = request.method == Method::CONNECT;
            kept.lock().push((request, body));
            if is_tunnel { StatusCode::FORBIDDEN } else { StatusCode::NO_CONTENT }.into_response()
        };
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Self { url, calls, is_down, _runtime: runtime }
    }

    fn section(&self, name: &str, path: &str) -> String {
        format!(
            "[[webhook]]\nname = '{name}'\nurl = '{}{path}'\nsecret = 'whsec_c2VjcmV0'\n",
            self.url
        )
    }

    fn people(&self) -> BTreeSet<String> {
        let person = |body| serde_json::from_str::<Value>(body).unwrap()["person"].to_string();
        let calls = self.calls.lock();
        let people = calls.iter().map(|(_, body)| body.as_str()).map(person);
        people.collect()
    }
}

#[test]
fn a_call_is_signed_and_retried_and_a_dead_webhook_holds_up_no_other() {
    let receiver = Receiver::start();
    receiver.is_down.store(true, Ordering::SeqCst);
    let dead = receiver.section("dead", "/stuck") + "timeout = '1h'\n";
    let site = pottery_class(&(dead + &receiver.section("live", "/in/?token=a%20b")), &["s1"]);
    let served = site.serve();
    cancel(&site, "pottery");
    eventually("a refusal", || tries(&served, "webhook-live", "failed") >= 1.0);
    receiver.is_down.store(false, Ordering::SeqCst);
    eventually("the call", || tries(&served, "webhook-live", "sent") == 1.0);
    eventually("the other still waits", || waiting(&served, "webhook-dead") == 1.0);

    let (request, body) = receiver.calls.lock().remove(0);
    let header = |name: &str| request.headers[name].to_str().unwrap();
    let signed = format!("{}.{}.{body}", header("webhook-id"), header("webhook-timestamp"));
    let tag = BASE64_STANDARD.decode(header("webhook-signature").strip_prefix("v1,").unwrap());
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, b"secret"), signed.as_bytes(), &tag.unwrap())
        .unwrap();
    assert_eq!(request.uri, "/in/?token=a%20b");
    let body: Value = serde_json::from_str(&body).unwrap();
    let expected = json!({
        "type": "item_cancelled", "seq": site.driver().machine().seq(), "at": body["at"],
        "person": "s1", "item": "pottery", "reason": "The kiln broke",
    });
    assert_eq!(body, expected);
}

#[test]
fn calls_go_through_the_egress_proxy_except_to_this_machine() {
    let (proxy, near) = (Receiver::start(), Receiver::start());
    let far = |scheme| {
        format!(
            "[[webhook]]\nname = '{scheme}'\nurl = '{scheme}://hooks.test/t0ken'\nsecret = 'a'\n"
        )
    };
    let site = pottery_class(&(far("http") + &far("https") + &near.section("near", "/")), &["s1"]);
    let mut serve = site.command(&["serve"]);
    serve.env("HTTP_PROXY", &proxy.url).env("HTTPS_PROXY", &proxy.url).env("RUST_LOG", "trace");
    serve.env_remove("NO_PROXY").env_remove("no_proxy");
    let served = site.serve_by(serve);
    cancel(&site, "pottery");

    eventually("each call", || {
        [("webhook-http", "sent"), ("webhook-https", "failed"), ("webhook-near", "sent")]
            .iter()
            .all(|(channel, result)| tries(&served, channel, result) >= 1.0)
    });
    let asked: BTreeSet<_> =
        proxy.calls.lock().iter().map(|(it, _)| format!("{} {}", it.method, it.uri)).collect();
    assert_eq!(Vec::from_iter(asked), ["CONNECT hooks.test:443", "POST http://hooks.test/t0ken"]);
    assert_eq!(near.people().len(), 1);
    eventually("the cause is logged", || served.log().contains("error sending request"));
    assert!(!served.log().contains("t0ken"), "{}", served.log());
}

#[test]
fn a_redirect_is_not_followed_and_a_huge_answer_is_not_read() {
    let receiver = Receiver::start();
    let hooks = receiver.section("moved", "/moved") + &receiver.section("huge", "/huge");
    let site = pottery_class(&hooks, &["s1"]);
    let served = site.serve();
    cancel(&site, "pottery");

    for cause in ["it answered 307", "over 16 MiB"] {
        eventually(cause, || served.log().contains(cause));
    }
    assert!(receiver.calls.lock().is_empty());
}

#[test]
fn more_notices_than_the_outbox_holds_all_arrive_from_two_nodes() {
    let receiver = Receiver::start();
    let people: Vec<_> = (0..12_000).map(|number| format!("s{number}")).collect();
    let people: Vec<_> = people.iter().map(String::as_str).collect();
    let site = pottery_class(&receiver.section("a", "/"), &people);
    let nodes = [site.serve(), site.serve()];
    cancel(&site, "pottery");
    eventually("every call", || {
        // A batch of up to 1,000 entries is taken in whole.
        assert!(nodes.iter().all(|node| waiting(node, "webhook-a") <= 11_000.0));
        receiver.calls.lock().len() >= people.len() && receiver.people().len() == people.len()
    });
    // A node that stalls past its lease may repeat some, but two at once would repeat all.
    assert!(receiver.calls.lock().len() < people.len() * 3 / 2);
}

#[test]
fn another_node_on_postgres_delivers_what_a_killed_one_left() {
    let (receiver, postgres) = (Receiver::start(), Postgres::start());
    receiver.is_down.store(true, Ordering::SeqCst);
    let toml = format!("{}\n{}", postgres.setting(), receiver.section("a", "/"));
    let site = pottery_class(&toml, &["s1", "s2", "s3"]);
    let first = site.serve();
    cancel(&site, "pottery");
    eventually("a refusal", || tries(&first, "webhook-a", "failed") >= 1.0);
    let _second = site.serve();
    drop(first);
    receiver.is_down.store(false, Ordering::SeqCst);
    eventually("every call", || receiver.people().len() == 3);
}

#[test]
fn what_happens_while_no_server_runs_is_sent_by_the_next() {
    let receiver = Receiver::start();
    let site = pottery_class(&receiver.section("a", "/"), &["s1"]);
    assert!(site.serve().stop().success());
    cancel(&site, "pottery");
    let _served = site.serve();
    eventually("the call", || receiver.people().len() == 1);
}

#[test]
fn a_notice_is_not_skipped_because_a_lost_entry_had_its_number() {
    let (receiver, postgres) = (Receiver::start(), Postgres::start());
    let site = pottery_class(&(postgres.setting() + &receiver.section("a", "/")), &["s1", "s2"]);
    let served = site.serve();
    let ends = postgres.sql("SELECT journal, max(last_seq) FROM batches GROUP BY 1");
    cancel(&site, "pottery");
    eventually("both calls", || tries(&served, "webhook-a", "sent") == 2.0);

    // As a failover would, to both journals at once.
    let cuts = ends.lines().map(|row| row.split_once('|').unwrap()).map(|(journal, end)| {
        format!("DELETE FROM batches WHERE journal = '{journal}' AND first_seq > {end};")
    });
    postgres.sql(&format!("BEGIN; LOCK batches; {} COMMIT", cuts.collect::<String>()));
    cancel(&site, "pottery");

    eventually("both again", || receiver.calls.lock().len() >= 4);
}
