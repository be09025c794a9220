//! The console, for the people who run sign-ups or a gate.

mod download;
mod form;
mod frame;
mod history;
mod items;
mod keys;
mod links;
mod overview;
mod people;
mod record;
mod remedies;
mod room;
mod routes;
mod rules;
mod sampler;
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
use rushline_gate::Bulkhead;

pub use self::routes::{Access, catalogue};
use self::{sampler::Sampler, session::Sessions, upload::UploadCache};
use crate::{
    config::{Config, Findings},
    proxy::Proxy,
    web::{App, Problem, Traffic},
};

/// A problem becomes a page on its way out.
type Page = Result<Response, Problem>;

pub struct Console {
    /// As it was at the start, with the addresses that were bound.
    config: Config,
    proxy: Proxy,
    /// A gate serves without its store until that can be used.
    app: OnceLock<App>,
    /// The secret in the start-up link, which signs in as an operator.
    token: String,
    sessions: Sessions,
    sampler: Sampler,
    uploads: UploadCache,
    /// What `check` says of the configuration now in effect.
    config_findings: Mutex<Findings>,
    /// For pages that read the ledger.
    brief: Bulkhead,
    /// For files and for the journal, so that pages do not wait behind them.
    long: Bulkhead,
}

impl Console {
    pub fn new(config: Config, proxy: Proxy) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            config,
            proxy,
            app: OnceLock::new(),
            token: session::new_secret(),
            sessions: Sessions::default(),
            sampler: Sampler::new()?,
            uploads: UploadCache::default(),
            config_findings: Mutex::default(),
            brief: work::bulkhead(),
            long: work::bulkhead(),
        }))
    }

    /// Gives the console its ledger.
    pub fn open(&self, app: App) {
        self.app.get_or_init(|| app);
    }

    pub fn set_config_findings(&self, findings: Findings) {
        *self.config_findings.lock() = findings;
    }

    /// The sign-in link, valid for as long as this process runs. Print it; never log it.
    pub fn link(&self) -> String {
        let mut address = self.config.private_listen;
        if address.ip().is_unspecified() {
            address = SocketAddr::from((Ipv4Addr::LOCALHOST, address.port()));
        }
        format!("http://{address}/console/enter?token={}", self.token)
    }

    /// Where the requests that the charts show are counted.
    pub fn traffic(&self) -> Arc<Traffic> {
        self.sampler.traffic.clone()
    }
}
