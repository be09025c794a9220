//! HTTP on one connection, from its first byte to its end.

use std::{
    convert::Infallible, mem::MaybeUninit, net::IpAddr, pin::Pin, sync::Arc, time::Duration,
};

use futures_util::FutureExt;
use http::{HeaderValue, Method, Request, Response, StatusCode, Version, header::CONNECTION};
use http_body::Body;
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rushline_gate::Room;
use socket2::SockRef;
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_rustls::server::TlsStream;
use tokio_util::{either::Either, sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    Peer,
    activity::{Activity, Answering, Verdict, Watched},
    files::{Event, Files, Place, Share, Shortage},
    handler::Handler,
    origin::is_event_stream,
    tls::Certificate,
};
use crate::config;

pub const LARGEST_HEAD: usize = 64 * 1024;
/// Closing an idle connection at once could cut off a request that is already on its way.
const CLOSING_GRACE: Duration = Duration::from_millis(300);

type Io = Either<TcpStream, Box<TlsStream<TcpStream>>>;
type Stream = Watched<Io, Place>;

/// What the connections of one listener share.
pub struct Connections<F> {
    handler: F,
    tls: Option<Certificate>,
    http1: http1::Builder,
    http2: http2::Builder<TokioExecutor>,
    timeouts: config::Server,
    share: Share,
    /// In an `Arc`, since cloning the token itself takes a lock.
    draining: Arc<CancellationToken>,
}

impl<F: Handler> Connections<F> {
    pub fn new(
        handler: F,
        tls: Option<Certificate>,
        timeouts: config::Server,
        share: Share,
        draining: CancellationToken,
    ) -> Self {
        let (mut http1, mut http2) =
            (http1::Builder::new(), http2::Builder::new(TokioExecutor::new()));
        // `Activity` times heads, which spares a timer for each request.
        http1.header_read_timeout(None).max_buf_size(LARGEST_HEAD);
        http2.max_header_list_size(LARGEST_HEAD as u32);
        Self { handler, tls, http1, http2, timeouts, share, draining: Arc::new(draining) }
    }

    pub async fn place(&self) -> Place {
        self.share.place().await
    }

    /// A crowd that waits holds many idle connections. The large futures are boxed, and hyper's
    /// buffers given back between requests, so that each costs little more than its socket.
    pub async fn serve(&self, socket: TcpStream, from: IpAddr, place: Place) -> Option<()> {
        let (activity, config::Server { header_timeout, idle_timeout, .. }) =
            (Activity::default(), self.timeouts);
        let _listed = self.share.list(&activity, &place);
        activity.begin_waiting();
        self.await_bytes(&socket, &activity, header_timeout.0).await?;
        let (stream, is_http2) =
            Box::pin(timeout(header_timeout.0, self.handshake(socket))).await.ok()??;
        let mut stream = Watched { io: stream, activity: activity.clone(), _place: place };
        activity.begin_waiting();
        let peer = Arc::new(Peer::new(from, self.tls.is_some()));
        if is_http2 {
            activity.begin_http2();
            return Box::pin(self.serve_http2(stream, &activity, &peer)).await;
        }
        loop {
            stream = Box::pin(self.serve_http1(stream, &activity, &peer)).await?;
            tracing::trace!("an idle connection gave back its buffers");
            let socket = match &stream.io {
                Either::Left(socket) => socket,
                Either::Right(tls) => tls.get_ref().0,
            };
            self.await_bytes(socket, &activity, idle_timeout.0).await?;
            activity.begin_waiting();
        }
    }

    async fn await_bytes(
        &self,
        socket: &TcpStream,
        activity: &Activity,
        patience: Duration,
    ) -> Option<()> {
        tokio::select! {
            biased;
            () = closing_grace(activity, &self.draining) => None,
            ready = timeout(patience, socket.readable()) => ready.ok()?.ok(),
            // The kernel may hold a request that the runtime has not noticed yet.
            () = activity.dismissed() => {
                SockRef::from(socket).peek(&mut [MaybeUninit::uninit()]).ok().map(drop)
            }
        }?;
        activity.end_waiting();
        Some(())
    }

    /// Gives the stream to read requests from, and whether they come in HTTP/2.
    async fn handshake(&self, socket: TcpStream) -> Option<(Io, bool)> {
        let Some(certificate) = &self.tls else {
            let mut first = [0; 4];
            socket.peek(&mut first).await.ok()?;
            return Some((Either::Left(socket), first == *b"PRI "));
        };
        let stream = certificate.acceptor().accept(socket).await.ok()?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Some((Either::Right(Box::new(stream)), is_http2))
    }

    /// Answers requests until they pause, and then gives the stream back.
    async fn serve_http1(
        &self,
        stream: Stream,
        activity: &Activity,
        peer: &Arc<Peer>,
    ) -> Option<Stream> {
        let service = service_fn(|request| self.answer(request, activity, peer));
        let connection = self.http1.serve_connection(TokioIo::new(stream), service);
        let mut connection = connection.with_upgrades();
        let verdict = loop {
            match self.until_verdict(&mut connection, activity, true).await? {
                Verdict::Idle if !activity.confirm_idle() => {}
                verdict => break verdict,
            }
        };
        Pin::new(&mut connection).graceful_shutdown();
        // Only hyper knows for sure that nothing is half read or half sent: it then ends at once.
        if verdict == Verdict::Idle
            && let Some(ended) = activity.keeping_open(|| (&mut connection).now_or_never())
        {
            let parts = ended.ok().and(connection.into_parts())?;
            return parts.read_buf.is_empty().then(|| parts.io.into_inner());
        }
        self.finish(connection, activity).await;
        None
    }

    async fn serve_http2(
        &self,
        stream: Stream,
        activity: &Activity,
        peer: &Arc<Peer>,
    ) -> Option<()> {
        let service = service_fn(|request| self.answer(request, activity, peer));
        let mut connection = self.http2.serve_connection(TokioIo::new(stream), service);
        self.until_verdict(&mut connection, activity, false).await?;
        Pin::new(&mut connection).graceful_shutdown();
        // After GOAWAY hyper waits for the answer to a ping, which a vanished client never sends.
        tokio::select! {
            () = self.finish(connection, activity) => None,
            () = activity.ignores_dismissal(CLOSING_GRACE) => None,
        }
    }

    /// `None` if the connection has ended, or has stalled and is to be dropped.
    async fn until_verdict(
        &self,
        connection: impl Future,
        activity: &Activity,
        may_idle: bool,
    ) -> Option<Verdict> {
        let (watched, timeouts, draining) =
            (activity.clone(), self.timeouts, self.draining.clone());
        // In a task of its own, so that its timers are not polled for every request.
        let watching = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::select! {
                verdict = watched.watch(timeouts, may_idle) => verdict,
                () = watched.dismissed() => Verdict::Idle,
                () = closing_grace(&watched, &draining) => Verdict::Draining,
            }
        }));
        tokio::select! {
            biased;
            _ = connection => None,
            verdict = watching => verdict.ok().filter(|&verdict| verdict != Verdict::Stalled),
        }
    }

    async fn finish(&self, connection: impl Future, activity: &Activity) {
        tokio::select! {
            _ = connection => {}
            _ = activity.watch(self.timeouts, false) => {}
        }
    }

    fn answer(
        &self,
        request: Request<Incoming>,
        activity: &Activity,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Result<Response<Answering<F::Body>>, Infallible>> + Send + use<F>
    {
        let in_progress = activity.begin_request();
        let can_close = request.version() < Version::HTTP_2;
        // An event stream never finishes, so a drain breaks it off and its client connects again.
        // One that answers a write does finish, and cannot be asked for again.
        let draining = (request.method() == Method::GET).then(|| self.draining.clone());
        let shortage = self.share.shortage().map(|it| (it, Room::owns(request.uri().path())));
        self.handler.answer(request, peer).map(move |mut response| {
            let is_dismissed = shortage
                .is_some_and(|(it, is_rooms)| must_make_way(it, is_rooms, response.status()));
            if is_dismissed {
                Files::of_process().note(Event::ToldToClose);
            }
            if can_close && (is_dismissed || in_progress.is_last()) {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            } else if is_dismissed {
                in_progress.dismiss_connection();
            }
            let draining = draining.filter(|_| {
                response.body().size_hint().exact().is_none() && is_event_stream(response.headers())
            });
            Ok(response.map(|body| in_progress.until_end_of(body, draining.as_deref())))
        })
    }
}

/// Whether the client that gets this answer should give up its connection.
fn must_make_way(shortage: Shortage, is_rooms: bool, status: StatusCode) -> bool {
    match status {
        // Whoever waits in line or is turned away has no use for it for some seconds.
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => true,
        // A tunnel, or the next step of NTLM, needs this very connection.
        StatusCode::SWITCHING_PROTOCOLS | StatusCode::UNAUTHORIZED => false,
        // Clients that are never idle would otherwise keep every newcomer in the backlog.
        _ => is_rooms || shortage == Shortage::Full,
    }
}

/// Ends a moment after the server has begun to stop.
async fn closing_grace(activity: &Activity, draining: &CancellationToken) {
    draining.cancelled().await;
    activity.begin_closing();
    sleep(CLOSING_GRACE).await;
}
