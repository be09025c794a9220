//! A guarded service that does what each request's query tells it to.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::request::Builder;
use http::{Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use rushline_gate::{Body, BoxError, Refusal};
use tokio::task::JoinHandle;
use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt};

pub type Origin = BoxCloneSyncService<Request<Body>, Response<Body>, BoxError>;

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub async fn pass(millis: u64) {
    tokio::time::sleep(ms(millis)).await;
}

#[derive(Default)]
struct Runs {
    started: AtomicUsize,
    finished: AtomicUsize,
}

#[derive(Clone)]
pub struct Site {
    guarded: Origin,
    runs: Arc<Runs>,
}

impl Site {
    pub fn behind<L>(layer: L) -> Self
    where
        L: Layer<Origin>,
        L::Service:
            Service<Request<Body>, Response = Response<Body>, Error = BoxError, Future: Send>,
        L::Service: Clone + Send + Sync + 'static,
    {
        let runs = Arc::<Runs>::default();
        let counted = Arc::clone(&runs);
        let origin = tower::service_fn(move |request| serve(request, Arc::clone(&counted)));
        Self { guarded: Origin::new(layer.layer(Origin::new(origin))), runs }
    }

    pub fn started(&self) -> usize {
        self.runs.started.load(SeqCst)
    }

    pub fn finished(&self) -> usize {
        self.runs.finished.load(SeqCst)
    }

    /// Sends a request, and lets it get as far as it can without time passing.
    pub async fn send(&self, request: Request<Body>) -> Client {
        let client = Client(tokio::spawn(self.guarded.clone().oneshot(request)));
        pass(1).await;
        client
    }

    pub async fn ask(&self, request: Request<Body>) -> String {
        self.send(request).await.text().await
    }
}

/// Answers `run N` after `ms`, with `status`, and then `chunks` of `size` bytes, `gap` ms apart.
/// The body fails `breaks` ms after its last byte.
async fn serve(request: Request<Body>, runs: Arc<Runs>) -> Result<Response<Body>, BoxError> {
    let query = request.uri().query().unwrap_or_default().to_owned();
    let number = |name: &str| {
        let value = query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        value.map(|value| value.parse::<u64>().unwrap())
    };
    let run = runs.started.fetch_add(1, SeqCst) + 1;
    request.into_body().collect().await?;
    if let Some(millis) = number("ms") {
        pass(millis).await;
    }
    runs.finished.fetch_add(1, SeqCst);
    match (number("fail"), number("panic")) {
        (Some(_), _) => return Err("failed".into()),
        (_, Some(_)) => panic!("as asked"),
        _ => {}
    }
    let mut response = Response::builder()
        .status(number("status").unwrap_or(200) as u16)
        .header("set-cookie", format!("sid=fresh{run}"));
    if number("events").is_some() {
        response = response.header("content-type", "text/event-stream");
    }
    if let Some(seconds) = number("retry") {
        response = response.header("retry-after", seconds);
    }
    let body = match number("chunks") {
        Some(chunks) => trickle(chunks, number("size").unwrap_or(1), number("gap").unwrap_or(0)),
        None => Body::from(format!("run {run}")),
    };
    let body = match number("breaks") {
        Some(millis) => {
            Body::new(StreamBody::new(BodyStream::new(body).chain(stream::once(async move {
                pass(millis).await;
                Err("broke off".into())
            }))))
        }
        None => body,
    };
    Ok(response.body(body)?)
}

pub fn trickle(chunks: u64, size: u64, gap: u64) -> Body {
    Body::new(StreamBody::new(stream::iter(0..chunks).then(move |_| async move {
        pass(gap).await;
        Ok::<_, BoxError>(Frame::data(Bytes::from(vec![b'x'; size as usize])))
    })))
}

pub struct Client(pub JoinHandle<Result<Response<Body>, BoxError>>);

impl Client {
    pub async fn leave(self) {
        self.0.abort();
        let _ = self.0.await;
        pass(1).await;
    }

    pub async fn response(self) -> Response<Body> {
        self.0.await.unwrap().unwrap()
    }

    /// The body, or the code of the refusal.
    pub async fn text(self) -> String {
        let response = self.response().await;
        match response.extensions().get::<Refusal>() {
            Some(refusal) => refusal.code().to_owned(),
            None => read(response).await,
        }
    }
}

pub async fn read(response: Response<Body>) -> String {
    String::from_utf8(response.into_body().collect().await.unwrap().to_bytes().into()).unwrap()
}

pub fn anonymous(target: &str) -> Request<Body> {
    Request::get(target).body(Body::empty()).unwrap()
}

pub fn from(session: &str, method: &str, target: &str) -> Builder {
    Request::builder().method(method).uri(target).header("cookie", format!("JSESSIONID={session}"))
}

/// A page load.
pub fn get(session: &str, target: &str) -> Request<Body> {
    from(session, "GET", target).header("accept", "text/html").body(Body::empty()).unwrap()
}

pub fn post(session: &str, target: &str) -> Request<Body> {
    from(session, "POST", target).body(Body::from("{}")).unwrap()
}

pub fn keyed(key: &str, target: &str, body: &'static str) -> Request<Body> {
    from("a", "POST", target).header("idempotency-key", key).body(Body::from(body)).unwrap()
}

pub fn form(session: &str, target: &str, body: &'static str) -> Request<Body> {
    from(session, "POST", target)
        .header("content-type", "application/x-www-form-urlencoded")
        .header("accept", "text/html,*/*")
        .body(Body::from(body))
        .unwrap()
}
