//! HTTP on one connection, from its first byte to its end.

use std::{convert::Infallible, pin::pin, time::Duration};

use axum::{Router, body::Body};
use http::{HeaderValue, Request, Version, header};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{net::TcpStream, time::sleep};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::watchdog::{Activity, Watched};
use crate::config;

pub const LARGEST_HEAD: usize = 64 * 1024;
/// Closing an idle connection at once could cut off a request that is already on its way.
const LAST_CALL: Duration = Duration::from_millis(300);

/// What the connections of one listener share.
pub(super) struct Connections {
    routes: Router,
    http: auto::Builder<TokioExecutor>,
    timeouts: config::Server,
    draining: CancellationToken,
}

impl Connections {
    pub fn new(routes: Router, timeouts: config::Server, draining: CancellationToken) -> Self {
        let mut http = auto::Builder::new(TokioExecutor::new());
        // The watchdog times heads, which spares a timer for each request.
        http.http1().header_read_timeout(None).max_buf_size(LARGEST_HEAD);
        http.http2().max_header_list_size(LARGEST_HEAD as u32);
        Self { routes, http, timeouts, draining }
    }

    pub async fn serve(&self, stream: TcpStream) {
        let activity = Activity::default();
        let draining = self.draining.child_token();
        let service = service_fn(|request: Request<Incoming>| {
            let (in_progress, draining) = (activity.begin_request(), draining.clone());
            let can_close = request.version() < Version::HTTP_2;
            let response = self.routes.clone().oneshot(request.map(Body::new));
            async move {
                let Ok(mut response) = response.await;
                if can_close && draining.is_cancelled() {
                    response
                        .headers_mut()
                        .insert(header::CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response.map(|body| in_progress.until_end_of(body)))
            }
        });
        let stream = TokioIo::new(Watched::new(stream, activity.clone()));
        let mut connection = pin!(self.http.serve_connection(stream, service));
        let mut stalled = pin!(activity.stalled(self.timeouts));
        let last_call = async {
            draining.cancelled().await;
            sleep(LAST_CALL).await;
        };
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = &mut stalled => return,
            () = last_call => connection.as_mut().graceful_shutdown(),
        }
        tokio::select! {
            _ = connection => {}
            () = stalled => {}
        }
    }
}
