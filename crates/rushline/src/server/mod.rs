//! The listeners, what each one serves, and how the server starts and stops.

pub mod checks;
mod health;
mod public;
mod reload;
mod room;
mod seats;
mod signals;
mod timed;

use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use tokio::{sync::oneshot, time::timeout};
use tokio_util::sync::DropGuard;

pub use self::signals::{Order, Signals};
use self::{health::Health, seats::Seats, timed::Timed};
use crate::{
    config::Config,
    net::{Certificate, Cores, Files, Identity, Listener, Tasks},
    proxy::Proxy,
    service::LedgerService,
    web::console::Console,
};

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
    files: &'static Files,
    seats: Seats,
    health: Arc<Health>,
    certificate: Option<Certificate>,
    tasks: Tasks,
    /// Drained last, because the requests being finished may still call out.
    outbound_tasks: Tasks,
    /// Dropping a guard drains the listener on that address.
    outbound: HashMap<SocketAddr, DropGuard>,
}

impl Server {
    pub async fn start(config: &Config) -> anyhow::Result<Self> {
        let (proxy, files) = (Proxy::default(), Files::of_process());
        let prepared = proxy.prepare(config)?;
        let certificate =
            config.tls.as_ref().map(Identity::load).transpose()?.map(Certificate::watch);
        let public = Listener::bind("listen", config.listen)?.with_tls(certificate.clone());
        let private = Listener::bind("private_listen", config.private_listen)?;
        let health = Arc::new(Health::new(proxy.clone()));
        health.register(|registry| {
            proxy.register_metrics(registry);
            files.register_metrics(registry);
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
            files,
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
        let Self { config, console, files, seats, tasks, .. } = self;
        tokio::spawn(
            self.outbound_tasks.draining.clone().run_until_cancelled_owned(files.maintain()),
        );
        tokio::spawn(
            tasks.draining.clone().run_until_cancelled_owned(console.clone().keep_sampling()),
        );
        let serve_privately = || {
            let seats = seats.clone();
            let routes = self.health.clone().routes().merge(console.routes());
            let routes = routes.fallback(|request| seats.answer_privately(request));
            private.serve(routes, files.for_private(), config.server, tasks);
        };
        let Some(site) = self.proxy.site() else {
            let opened = seats.open().await?;
            public.serve(
                Timed(opened.public.clone(), console.traffic()),
                files.for_public(false),
                config.server,
                tasks,
            );
            serve_privately();
            return seats.loaded(&opened.service).await;
        };
        let site = Timed(site, console.traffic());
        // The line lives in the store, so a gate with a room cannot start without it.
        let opened = if config.room.is_some() { Some(seats.open().await?) } else { None };
        public.serve(site, files.for_public(true), config.server, tasks);
        if let Some(opened) = opened {
            serve_privately();
            return seats.loaded(&opened.service).await;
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
    pub fn service(&self) -> Option<&LedgerService> {
        self.seats.service()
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
        if let Some(service) = self.service() {
            service.close().await;
        }
        tracing::info!("stopped");
    }
}
