//! The HTTP/1.1 client that calls origins.
//!
//! It runs in the task of the request that it serves and writes straight from that request's
//! headers, so a call costs no task, channel or second header map.

mod exchange;
mod headers;
mod link;
mod pinned;
mod pool;
mod request;
mod response;
mod target;
mod upload;

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;
use http::request::Parts;
use http::{Method, Response, StatusCode};
use http_body::Body as _;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rushline_gate::{Awaited, Body, Refusal};
use tokio::io::{AsyncWriteExt, copy_bidirectional};

use self::exchange::Exchange;
use self::link::Link;
pub use self::pinned::{Claim, Pinned, signs_in};
pub use self::pool::Origin;
pub use self::request::{Forwarding, host_of, upgrade_of};
use self::response::Framing;
pub use self::response::is_event_stream;
pub use self::target::Target;
use self::upload::Upload;
use super::{burst, files::Tracked};

/// Where a connection goes when its response has ended.
enum ReturnTo {
    Pool(Arc<Origin>),
    Peer(Box<Claim>, StatusCode),
}

/// A request on its way to an origin.
pub struct Sending {
    head: request::Head,
    body: Body,
    length: Option<u64>,
    bodiless_answer: bool,
    /// Only what changes nothing may be sent twice.
    safe: bool,
    awaited: Option<Awaited>,
    origin: Arc<Origin>,
}

impl Sending {
    pub fn new(
        origin: Arc<Origin>,
        request: &Parts,
        body: Body,
        forwarding: Option<&Forwarding<'_>>,
    ) -> Self {
        let length = body.size_hint().exact();
        Self {
            head: request::write_head(request, length, &origin.target, forwarding),
            body,
            length,
            bodiless_answer: request.method == Method::HEAD,
            safe: request.method.is_safe(),
            awaited: Awaited::of(&request.extensions),
            origin,
        }
    }

    /// A request needs a `claim` if its client's connection has carried NTLM or Negotiate. With
    /// `insist`, tries to connect even while the origin counts as down.
    pub async fn send(
        self,
        claim: Option<Box<Claim>>,
        insist: bool,
    ) -> Result<Response<Body>, Refusal> {
        let Self { head, mut body, length, bodiless_answer, safe, awaited, origin } = self;
        let head_bytes = Bytes::from(head.bytes);
        let resendable = body.as_bytes().filter(|_| safe).cloned();
        burst::join().await;
        let mut tracked = match origin.files.filter(|files| files.tracks_calls()) {
            Some(files) => Some(Box::pin(files.track(&head_bytes, awaited)).await?),
            None => None,
        };
        let pinned = claim.as_ref().and_then(|claim| claim.take_link());
        let claim = claim.filter(|claim| pinned.is_some() || claim.signs_in);
        let (mut link, mut reused) = match pinned.or_else(|| origin.take_idle(resendable.is_some()))
        {
            Some(link) => (link, true),
            None => Box::pin(origin.next_link(resendable.is_some(), insist)).await?,
        };
        let (exchange, answer) = loop {
            let upload = Upload::new(head_bytes.clone(), body, length);
            let mut exchange = Exchange::new(link, upload, tracked);
            let answer = poll_fn(|cx| match exchange.poll_closed(cx) {
                Poll::Ready(release) => Poll::Ready(Err(release)),
                Poll::Pending => exchange.poll_head(cx, bodiless_answer).map(Ok),
            });
            let answer = match answer.await {
                Ok(answer) => answer,
                Err(release) => {
                    drop(exchange);
                    let _ = release.await;
                    return Err(Refusal::OriginFailed);
                }
            };
            if let Some(refusal) = exchange.upload.client_fault() {
                return Err(refusal);
            }
            body = match (answer, &resendable) {
                (Ok(answer), _) => break (exchange, answer),
                // The origin closed an idle connection just as it was reused.
                (Err(_), Some(again)) if reused && !exchange.has_received() => again.clone().into(),
                (Err(error), _) => {
                    tracing::warn!(origin = %origin.target.authority, %error, "no answer");
                    return Err(Refusal::OriginFailed);
                }
            };
            tracked = exchange.tracked.take();
            drop(exchange);
            (link, reused) = (Box::pin(origin.connect(insist)).await?, false);
        };
        let mut response = answer.response.map(|()| Body::empty());
        let switches = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        if let Some(tracked) = &exchange.tracked {
            tracked.answered(switches || is_event_stream(response.headers()));
        }
        if switches {
            let Exchange { link, tracked, .. } = exchange;
            response.extensions_mut().insert(Switched(Arc::new(Mutex::new(Some((link, tracked))))));
            return if head.upgrades { Ok(response) } else { Err(Refusal::OriginFailed) };
        }
        let return_to = match claim {
            _ if !answer.keeps_alive || answer.framing == Framing::UntilClose => None,
            Some(claim) => Some(ReturnTo::Peer(claim, response.status())),
            None => Some(ReturnTo::Pool(origin)),
        };
        *response.body_mut() = exchange.into_body(answer.framing, return_to);
        Ok(response)
    }
}

/// The origin's end of a connection that has switched protocols, in the extensions of its 101.
#[derive(Clone)]
pub struct Switched(Arc<Mutex<Option<TunnelEnd>>>);
type TunnelEnd = (Box<Link>, Option<Tracked>);

impl Switched {
    /// Carries bytes both ways until both sides have finished, or either fails.
    pub async fn tunnel(self, client: OnUpgrade) {
        let link = self.0.lock().take();
        let (Some((link, _tracked)), Ok(client)) = (link, client.await) else { return };
        let (Link { mut io, unread, file: _file, .. }, mut client) = (*link, TokioIo::new(client));
        if client.write_all(&unread).await.is_ok() && client.flush().await.is_ok() {
            drop(unread);
            let _ = copy_bidirectional(&mut client, &mut io).await;
        }
    }
}
