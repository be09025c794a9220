//! HTTP on one connection, from its first byte to its end.

use std::{convert::Infallible, net::IpAddr, pin::pin, sync::Arc, time::Duration};

use futures_util::FutureExt;

use http::{HeaderValue, Request, Version, header};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_util::{either::Either, sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    face::Face,
    tls::Certificate,
    watchdog::{Activity, Watched},
};
use crate::{config, proxy::Peer};

pub const LARGEST_HEAD: usize = 64 * 1024;
/// Closing an idle connection at once could cut off a request that is already on its way.
const LAST_CALL: Duration = Duration::from_millis(300);

/// What the connections of one listener share.
pub(super) struct Connections<F> {
    face: F,
    tls: Option<Certificate>,
    http: auto::Builder<TokioExecutor>,
    timeouts: config::Server,
    draining: CancellationToken,
}

impl<F: Face> Connections<F> {
    pub fn new(
        face: F,
        tls: Option<Certificate>,
        timeouts: config::Server,
        draining: CancellationToken,
    ) -> Self {
        let mut http = auto::Builder::new(TokioExecutor::new());
        // The watchdog times heads, which spares a timer for each request.
        http.http1().header_read_timeout(None).max_buf_size(LARGEST_HEAD);
        http.http2().max_header_list_size(LARGEST_HEAD as u32);
        Self { face, tls, http, timeouts, draining }
    }

    pub async fn serve(&self, stream: TcpStream, from: IpAddr) {
        let activity = Activity::default();
        if self.draining.is_cancelled() {
            activity.begin_closing();
        }
        let stream = Watched::new(stream, activity.clone());
        let stream = match &self.tls {
            None => Either::Left(stream),
            Some(certificate) => {
                let handshake = Box::pin(certificate.acceptor().accept(stream));
                let Ok(Ok(stream)) = timeout(self.timeouts.header_timeout.0, handshake).await
                else {
                    return;
                };
                Either::Right(Box::new(stream))
            }
        };
        let peer = Arc::new(Peer::new(from, self.tls.is_some()));
        let service = service_fn(|request: Request<Incoming>| {
            let in_progress = activity.begin_request();
            let can_close = request.version() < Version::HTTP_2;
            self.face.answer(request, &peer).map(move |mut response| {
                if can_close && in_progress.is_last() {
                    response
                        .headers_mut()
                        .insert(header::CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response.map(|body| in_progress.until_end_of(body)))
            })
        });
        let mut connection =
            pin!(self.http.serve_connection_with_upgrades(TokioIo::new(stream), service));
        // In a task of its own, so that its timers are not polled for every request.
        let watching = watch(activity.clone(), self.timeouts, self.draining.child_token());
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            verdict = AbortOnDropHandle::new(tokio::spawn(watching)) => match verdict {
                Ok(Verdict::Drain) => connection.as_mut().graceful_shutdown(),
                Ok(Verdict::Stalled) | Err(_) => return,
            },
        }
        tokio::select! {
            _ = connection => {}
            () = activity.stalled(self.timeouts) => {}
        }
    }
}

enum Verdict {
    Stalled,
    Drain,
}

async fn watch(
    activity: Activity,
    timeouts: config::Server,
    draining: CancellationToken,
) -> Verdict {
    let last_call = async {
        draining.cancelled().await;
        activity.begin_closing();
        sleep(LAST_CALL).await;
    };
    tokio::select! {
        () = activity.stalled(timeouts) => Verdict::Stalled,
        () = last_call => Verdict::Drain,
    }
}
