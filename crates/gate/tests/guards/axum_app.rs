//! The layers in an axum server, over real connections.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::Router;
use axum::extract::State;
use axum::routing::{any, get};
use rushline_gate::{Bulkhead, Repeats};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use crate::site::pass;

/// Handlers write once, wait for the test's leave, and write again.
struct Work {
    began: AtomicUsize,
    ended: AtomicUsize,
    leave: Semaphore,
}

async fn handler(State(work): State<Arc<Work>>) -> &'static str {
    work.began.fetch_add(1, SeqCst);
    drop(work.leave.acquire().await);
    work.ended.fetch_add(1, SeqCst);
    "done"
}

async fn serve(app: Router<Arc<Work>>) -> (SocketAddr, Arc<Work>) {
    let work = Arc::new(Work { began: 0.into(), ended: 0.into(), leave: Semaphore::new(0) });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app.with_state(Arc::clone(&work))).into_future());
    (address, work)
}

async fn send(address: SocketAddr, line: &str, headers: &str) -> TcpStream {
    let mut client = TcpStream::connect(address).await.unwrap();
    let head = format!("{line} HTTP/1.1\r\nhost: test\r\nconnection: close\r\n{headers}\r\n");
    client.write_all(head.as_bytes()).await.unwrap();
    client
}

async fn is_done(mut client: TcpStream) -> bool {
    let mut answer = String::new();
    client.read_to_string(&mut answer).await.unwrap();
    answer.ends_with("done")
}

async fn until(condition: impl Fn() -> bool) {
    for _ in 0..6_000 {
        if condition() {
            return;
        }
        pass(5).await;
    }
    panic!("the condition never held");
}

#[tokio::test(flavor = "multi_thread")]
async fn one_limit_spans_every_connection_and_route() {
    for on_router in [false, true] {
        let bulkhead = Bulkhead::new(3).queue(100);
        let app = if on_router {
            Router::new()
                .route("/0", get(handler))
                .route("/1", get(handler))
                .layer(bulkhead.clone())
        } else {
            Router::new().route("/{any}", get(handler).layer(bulkhead.clone()))
        };
        let (address, work) = serve(app).await;
        let mut clients = Vec::new();
        for client in 0..20 {
            clients.push(send(address, &format!("GET /{}", client % 2), "").await);
        }
        until(|| bulkhead.stats().queued == 17 && work.began.load(SeqCst) == 3).await;
        work.leave.add_permits(20);
        for client in clients {
            assert!(is_done(client).await);
        }
        assert_eq!(bulkhead.stats().peak, 3);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handler_outlives_its_client_and_the_repeat_does_not_run_it_again() {
    const FORM: &str = "cookie: sessionid=1\r\naccept: text/html\r\n\
                        content-type: application/x-www-form-urlencoded\r\ncontent-length: 0\r\n";
    let (repeats, bulkhead) = (Repeats::new(), Bulkhead::new(5));
    let app = Router::new().route("/", any(handler).layer(bulkhead.clone())).layer(repeats.clone());
    let (address, work) = serve(app).await;
    let first = send(address, "POST /", FORM).await;
    until(|| work.began.load(SeqCst) == 1).await;
    drop(first);
    until(|| bulkhead.stats().abandoned == 1).await;
    let repeat = send(address, "POST /", FORM).await;
    until(|| repeats.stats().repeats == 1).await;
    assert_eq!(bulkhead.stats().running, 1);
    work.leave.add_permits(1);
    assert!(is_done(repeat).await);
    assert_eq!((work.began.load(SeqCst), work.ended.load(SeqCst)), (1, 1));
}
