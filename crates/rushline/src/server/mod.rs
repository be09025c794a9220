//! The listeners, what each one serves, and how the server starts and stops.

mod connection;
mod health;
mod listener;
mod watchdog;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use prometheus_client::registry::Registry;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::connection::LARGEST_HEAD;
use self::{health::Health, listener::Listener};
use crate::{
    api::{self, Api},
    config::Config,
    desk::Desk,
    journal::IfAbsent,
};

/// Open files kept back from clients, for the store and the logs.
const SPARE_FILES: u64 = 32;

/// A server that has loaded its store and is answering.
pub struct Server {
    pub public: SocketAddr,
    pub private: SocketAddr,
    pub desk: Desk,
    health: Arc<Health>,
    tasks: Tasks,
    drain_delay: Duration,
    drain_timeout: Duration,
}

/// Every listener and connection, and the signal for them to finish.
#[derive(Clone, Default)]
struct Tasks {
    running: TaskTracker,
    draining: CancellationToken,
}

impl Server {
    pub async fn start(config: &Config) -> anyhow::Result<Self> {
        let limits = connection_limits()?;
        let public = Listener::bind("listen", config.listen)?;
        let private = Listener::bind("private_listen", config.private_listen)?;

        let location = config.store.clone();
        let opened = tokio::task::spawn_blocking(move || location.open(IfAbsent::Create)).await?;
        let desk = Desk::open(opened.with_context(|| config.store.unusable())?)?;
        let mut registry = Registry::with_prefix("rushline");
        desk.register_metrics(&mut registry);
        public.register_metrics(&mut registry);
        private.register_metrics(&mut registry);
        let health = Arc::new(Health::new(registry));

        let api = Api { desk: desk.clone(), body_timeout: config.server.body_timeout.0 };
        let api = api::routes().with_state(api);
        let server = Self {
            public: public.address,
            private: private.address,
            desk,
            health: health.clone(),
            tasks: Tasks::default(),
            drain_delay: config.server.drain_delay.0,
            drain_timeout: config.server.drain_timeout.0,
        };
        public.serve(api.clone(), limits.public, config.server, &server.tasks);
        private.serve(api.merge(health.routes()), limits.private, config.server, &server.tasks);

        server.desk.journal().loaded().await.with_context(|| config.store.unusable())?;
        server.health.set_ready(true);
        tracing::info!(listen = %server.public, private_listen = %server.private, "ready");
        Ok(server)
    }

    /// Finishes what was accepted, and stops.
    pub async fn stop(self) {
        self.health.set_ready(false);
        tracing::info!("draining");
        tokio::time::sleep(self.drain_delay).await;
        self.tasks.draining.cancel();
        self.tasks.running.close();
        if tokio::time::timeout(self.drain_timeout, self.tasks.running.wait()).await.is_err() {
            tracing::warn!(
                connections = self.tasks.running.len(),
                "stopping with requests unfinished"
            );
        }
        self.desk.journal().close().await;
        tracing::info!("stopped");
    }
}

/// The signals that a server acts on. Take them before starting, so that none is missed.
pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub fn take() -> std::io::Result<Self> {
        // Unhandled, these two would kill the process: a closed terminal, and a limit on file size.
        const FILE_TOO_LARGE: i32 = 25;
        drop((signal(SignalKind::hangup())?, signal(SignalKind::from_raw(FILE_TOO_LARGE))?));
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    pub async fn stop_requested(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

pub struct ConnectionLimits {
    pub open_files: u64,
    pub public: u64,
    pub private: u64,
}

/// Raises the limit on open files as far as it goes, and shares it between the listeners, so that
/// a flood on the public one cannot fail health checks.
pub fn connection_limits() -> anyhow::Result<ConnectionLimits> {
    let open_files =
        rlimit::increase_nofile_limit(1 << 20).context("cannot raise the limit on open files")?;
    let connections = open_files.saturating_sub(SPARE_FILES);
    let private = connections / 4;
    Ok(ConnectionLimits { open_files, public: connections - private, private })
}
