//! Accepting connections, no more of them than there are open files for.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use prometheus_client::{metrics::gauge::Gauge, registry::Registry};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
};

use super::{Tasks, connection::Connections, handler::Handler, tls::Certificate};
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

    pub fn serve(self, handler: impl Handler, most: u64, timeouts: config::Server, tasks: &Tasks) {
        let connections =
            Arc::new(Connections::new(handler, self.tls.clone(), timeouts, tasks.draining.clone()));
        let places = Arc::new(Semaphore::new(most.clamp(1, u32::MAX.into()) as usize));
        tasks.running.spawn(self.accept(connections, places, tasks.clone()));
    }

    async fn accept(
        self,
        connections: Arc<Connections<impl Handler>>,
        places: Arc<Semaphore>,
        tasks: Tasks,
    ) {
        let start = |stream: std::net::TcpStream, from: SocketAddr, place| {
            let (connections, open) = (connections.clone(), self.open.clone());
            open.inc();
            let serve = async move {
                if let Ok(stream) = TcpStream::from_std(stream) {
                    connections.serve(stream, from.ip()).await;
                }
                open.dec();
                drop(place);
            };
            tasks.running.spawn_on(serve, tasks.cores.next());
        };
        let next = async || {
            // Without a place, a client waits in the kernel's backlog.
            let place = places.clone().acquire_owned().await.ok();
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
        while let Ok((stream, from)) = socket.accept() {
            if stream.set_nonblocking(true).is_ok() {
                start(stream, from, None);
            }
        }
    }
}
