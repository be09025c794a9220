//! Accepting connections, no more of them than there are open files for.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use prometheus_client::{metrics::gauge::Gauge, registry::Registry};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::{
    Tasks,
    connection::Connections,
    files::{Place, Share},
    handler::Handler,
    tls::Certificate,
};
use crate::config;

/// The kernel lowers this to its own limit.
const BACKLOG: u32 = 65_535;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct Listener {
    /// Its key in the configuration.
    name: &'static str,
    pub address: SocketAddr,
    socket: TcpListener,
    open: Gauge,
    tls: Option<Certificate>,
}

impl Listener {
    pub fn bind(name: &'static str, address: SocketAddr) -> anyhow::Result<Self> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            // Accepted connections inherit this.
            socket.set_nodelay(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        let socket = bind().with_context(|| format!("cannot listen on {address} (`{name}`)"))?;
        let address = socket.local_addr()?;
        Ok(Self { name, address, socket, open: Gauge::default(), tls: None })
    }

    pub fn with_tls(self, tls: Option<Certificate>) -> Self {
        Self { tls, ..self }
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        let registry = registry.sub_registry_with_prefix(self.name);
        registry.register("connections", "Connections open", self.open.clone());
    }

    pub fn serve(
        self,
        handler: impl Handler,
        share: Share,
        timeouts: config::Server,
        tasks: &Tasks,
    ) {
        let (tls, draining) = (self.tls.clone(), tasks.draining.clone());
        let connections = Arc::new(Connections::new(handler, tls, timeouts, share, draining));
        tasks.running.spawn(self.accept(connections, tasks.clone()));
    }

    async fn accept(self, connections: Arc<Connections<impl Handler>>, tasks: Tasks) {
        let start = |stream: std::net::TcpStream, from: SocketAddr, place: Place| {
            let (connections, place) = (connections.clone(), place.counted_in(&self.open));
            let serve = async move {
                connections.serve(TcpStream::from_std(stream).ok()?, from.ip(), place).await
            };
            tasks.running.spawn_on(serve, tasks.cores.next());
        };
        let next = async || {
            let place = connections.place().await;
            // Taken off this thread's runtime, for the one that will serve it.
            let accepted = self.socket.accept().await;
            (accepted.and_then(|(stream, from)| Ok((stream.into_std()?, from))), place)
        };
        while let Some((accepted, place)) = tasks.draining.run_until_cancelled(next()).await {
            match accepted {
                Ok((stream, from)) => start(stream, from, place),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!(listener = self.name, %error, "could not accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        // To its client, a connection in the backlog has been accepted already.
        let Ok(socket) = self.socket.into_std() else { return };
        while let (place, Ok((stream, from))) = (connections.place().await, socket.accept()) {
            if stream.set_nonblocking(true).is_ok() {
                start(stream, from, place);
            }
        }
    }
}
