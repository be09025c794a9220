//! The listeners, what each one serves, and how the server starts and stops.

mod connection;
mod cores;
mod face;
pub mod gate_api;
mod health;
mod listener;
mod reload;
mod seats;
mod streams;
mod tls;
mod unread;
mod watchdog;

use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::oneshot,
    time::timeout,
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

pub use self::{connection::LARGEST_HEAD, face::Face, tls::Identity};
use self::{cores::Cores, health::Health, listener::Listener, seats::Seats, tls::Certificate};
use crate::{
    config::Config,
    console::{Console, Timed},
    desk::Desk,
    proxy::Proxy,
};

/// Open files kept back from clients, for the store and the logs.
const SPARE_FILES: u64 = 32;
const MOST_PRIVATE: u64 = 4096;
/// How long a gate, which is serving already, waits for its store before it calls itself ready.
const STORE_PATIENCE: Duration = Duration::from_secs(5);

/// A server that is answering.
pub struct Server {
    pub public: SocketAddr,
    pub private: SocketAddr,
    pub proxy: Proxy,
    pub console: Arc<Console>,
    /// As it was at the start.
    config: Config,
    limits: ConnectionLimits,
    seats: Seats,
    health: Arc<Health>,
    certificate: Option<Certificate>,
    tasks: Tasks,
    /// Drained last, because the requests being finished may still call out.
    outbound_tasks: Tasks,
    /// Dropping a guard drains the listener on that address.
    outbound: HashMap<SocketAddr, DropGuard>,
}

/// Listeners and their connections, and the signal for them to finish.
#[derive(Clone)]
struct Tasks {
    cores: Arc<Cores>,
    running: TaskTracker,
    draining: CancellationToken,
}

impl Tasks {
    fn on(cores: Arc<Cores>) -> Self {
        Self { cores, running: TaskTracker::new(), draining: CancellationToken::new() }
    }

    /// A part that can also be drained by itself.
    fn child(&self) -> Self {
        Self { draining: self.draining.child_token(), ..self.clone() }
    }

    async fn drain(&self) {
        self.draining.cancel();
        self.running.close();
        self.running.wait().await;
    }
}

impl Server {
    pub async fn start(config: &Config) -> anyhow::Result<Self> {
        let proxy = Proxy::default();
        let prepared = proxy.prepare(config)?;
        let certificate =
            config.tls.as_ref().map(Identity::load).transpose()?.map(Certificate::watch);
        let public = Listener::bind("listen", config.listen)?.with_tls(certificate.clone());
        let private = Listener::bind("private_listen", config.private_listen)?;
        let health = Arc::new(Health::new(proxy.clone()));
        health.register(|registry| {
            proxy.register_metrics(registry);
            public.register_metrics(registry);
            private.register_metrics(registry);
        });
        let bound =
            Config { listen: public.address, private_listen: private.address, ..config.clone() };
        let console = Console::new(bound, proxy.clone())?;
        let cores = Arc::new(Cores::start().context("cannot start threads")?);
        let mut server = Self {
            public: public.address,
            private: private.address,
            config: config.clone(),
            limits: connection_limits()?,
            seats: Seats::new(config, proxy.clone(), health.clone(), console.clone())?,
            proxy,
            console,
            health,
            certificate,
            tasks: Tasks::on(cores.clone()),
            outbound_tasks: Tasks::on(cores),
            outbound: HashMap::new(),
        };
        server.apply_gate(prepared)?;
        server.serve(public, private).await?;
        server.set_ready(true);
        tracing::info!(listen = %server.public, private_listen = %server.private, "ready");
        Ok(server)
    }

    async fn serve(&self, public: Listener, private: Listener) -> anyhow::Result<()> {
        let Self { config, console, limits, seats, tasks, .. } = self;
        tokio::spawn(
            tasks.draining.clone().run_until_cancelled_owned(console.clone().keep_sampling()),
        );
        let serve_privately = || {
            let seats = seats.clone();
            let routes = self.health.clone().routes().merge(console.routes());
            let routes = routes.fallback(|request| seats.answer_privately(request));
            private.serve(routes, limits.private, config.server, tasks);
        };
        let Some(site) = self.proxy.site() else {
            let opened = seats.open().await?;
            public.serve(
                Timed(opened.public.clone(), console.traffic()),
                limits.public,
                config.server,
                tasks,
            );
            serve_privately();
            return seats.loaded(&opened.desk).await;
        };
        let site = Timed(site, console.traffic());
        // The line lives in the store, so a gate with a room cannot start without it.
        let opened = if config.room.is_some() { Some(seats.open().await?) } else { None };
        public.serve(site, limits.proxied(), config.server, tasks);
        if let Some(opened) = opened {
            serve_privately();
            return seats.loaded(&opened.desk).await;
        }
        let (failed, first_attempt) = oneshot::channel();
        let opening = seats.clone().open_when_possible(|| _ = failed.send(()));
        tokio::spawn(tasks.draining.clone().run_until_cancelled_owned(opening));
        serve_privately();
        drop(timeout(STORE_PATIENCE, first_attempt).await);
        Ok(())
    }

    fn set_ready(&self, is_ready: bool) {
        self.health.set_ready(is_ready);
        self.proxy.rooms.set_ready(is_ready);
    }

    /// The ledger. Only a gate can be without it, while its store cannot be used.
    pub fn desk(&self) -> Option<&Desk> {
        self.seats.desk()
    }

    /// Finishes what was accepted, and stops.
    pub async fn stop(self) {
        self.set_ready(false);
        tracing::info!("draining");
        tokio::time::sleep(self.config.server.drain_delay.0).await;
        let drained = async {
            self.tasks.drain().await;
            self.outbound_tasks.drain().await;
        };
        if timeout(self.config.server.drain_timeout.0, drained).await.is_err() {
            let connections = self.tasks.running.len() + self.outbound_tasks.running.len();
            tracing::warn!(connections, "stopping with requests unfinished");
        }
        self.seats.notifier.stop().await;
        self.proxy.rooms.close().await;
        if let Some(desk) = self.desk() {
            desk.journal().close().await;
        }
        tracing::info!("stopped");
    }
}

/// The signals that a server acts on. Take them before starting, so that none is missed.
pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
}

#[derive(PartialEq, Eq)]
pub enum Order {
    Stop,
    Reload,
}

impl Signals {
    pub fn take() -> std::io::Result<Self> {
        // Unhandled, a limit on file size would kill the process.
        const FILE_TOO_LARGE: i32 = 25;
        drop(signal(SignalKind::from_raw(FILE_TOO_LARGE))?);
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    pub async fn next(&mut self) -> Order {
        tokio::select! {
            _ = self.terminate.recv() => Order::Stop,
            _ = self.interrupt.recv() => Order::Stop,
            _ = self.hangup.recv() => Order::Reload,
        }
    }

    pub async fn stop_requested(&mut self) {
        while self.next().await != Order::Stop {}
    }
}

pub struct ConnectionLimits {
    pub open_files: u64,
    pub public: u64,
    pub private: u64,
}

impl ConnectionLimits {
    /// The public share where each request needs a second connection, to an origin.
    pub fn proxied(&self) -> u64 {
        self.public / 2
    }
}

/// Raises the limit on open files as far as it goes, and shares it between the listeners, so that
/// a flood on the public one cannot fail health checks.
pub fn connection_limits() -> anyhow::Result<ConnectionLimits> {
    let open_files =
        rlimit::increase_nofile_limit(1 << 20).context("cannot raise the limit on open files")?;
    let connections = open_files.saturating_sub(SPARE_FILES);
    let private = (connections / 4).min(MOST_PRIVATE);
    Ok(ConnectionLimits { open_files, public: connections - private, private })
}
