//! The console, for the people who run sign-ups or a gate: one more face on the same commands.

mod download;
mod form;
mod frame;
mod history;
mod items;
mod keys;
mod links;
mod overview;
mod people;
mod pulse;
mod record;
mod room;
mod routes;
mod rules;
mod seat;
mod sent;
mod session;
mod show;
mod sign_in;
mod staff;
mod upload;
mod withdraw;
mod work;

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, OnceLock},
};

use axum::response::Response;
use parking_lot::Mutex;

use self::{pulse::Pulse, session::Sessions, upload::Shelf, work::Lane};
pub use self::{
    pulse::{Timed, Traffic},
    routes::{Access, catalogue},
};
use crate::{
    api::Api,
    check::{self, Findings},
    config::Config,
    identity, notify,
    problem::Problem,
    proxy::{Plan, Proxy},
};

/// A problem becomes a page on its way out.
type Page = Result<Response, Problem>;

pub struct Console {
    /// As it was at the start, with the addresses that were bound.
    config: Config,
    proxy: Proxy,
    /// A gate serves without its store until that can be used.
    api: OnceLock<Api>,
    /// Makes an operator of whoever can read what this process printed.
    token: String,
    sessions: Sessions,
    pulse: Pulse,
    uploads: Shelf,
    /// What `check` says of the configuration now in effect.
    config_findings: Mutex<Findings>,
    /// For a page's look through the ledger.
    brief: Lane,
    /// For files and for the journal, so that pages do not wait behind them.
    long: Lane,
}

impl Console {
    pub fn new(config: Config, proxy: Proxy) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            config,
            proxy,
            api: OnceLock::new(),
            token: session::new_secret(),
            sessions: Sessions::default(),
            pulse: Pulse::new()?,
            uploads: Shelf::default(),
            config_findings: Mutex::default(),
            brief: Lane::new(2),
            long: Lane::new(2),
        }))
    }

    /// Gives the console its ledger.
    pub fn open(&self, api: Api) {
        self.api.get_or_init(|| api);
    }

    pub fn note_plan(&self, plan: &Plan) {
        let mut findings = Findings::default();
        check::gate::describe(plan, &mut findings);
        // A mistake in these stops the server from starting.
        drop(identity::check(&self.config, &mut findings));
        drop(notify::check(&self.config, &mut findings));
        *self.config_findings.lock() = findings;
    }

    /// The way in, for as long as this process runs. Print it; never log it.
    pub fn link(&self) -> String {
        let mut address = self.config.private_listen;
        if address.ip().is_unspecified() {
            address = SocketAddr::from((Ipv4Addr::LOCALHOST, address.port()));
        }
        format!("http://{address}/console/enter?token={}", self.token)
    }

    /// Where the requests that the charts show are counted.
    pub fn traffic(&self) -> Arc<Traffic> {
        self.pulse.traffic.clone()
    }
}
