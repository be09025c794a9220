//! `rushline.toml`.

mod findings;
pub mod gate;
mod load;
pub mod notices;
pub mod pattern;
pub mod room;
mod sign_in;
mod source;
mod store;

use std::{
    net::{Ipv4Addr, SocketAddr},
    num::NonZeroU32,
    path::Path,
};

use anyhow::ensure;
use rushline_journal::Location;
use rushline_ledger::Span;
use serde::Deserialize;

use self::notices::{Mail, Webhook};
pub use findings::Findings;
pub use sign_in::SignIn;

pub const DEFAULT_FILE: &str = "rushline.toml";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    pub private_listen: SocketAddr,
    #[serde(deserialize_with = "store::location")]
    pub store: Location,
    pub server: Server,
    pub public_url: Option<gate::Url>,
    pub trusted_proxies: Vec<gate::Network>,
    pub access_log: bool,
    pub mode: gate::Mode,
    pub nodes: NonZeroU32,
    pub tls: Option<gate::Tls>,
    pub sign_in: SignIn,
    pub mail: Option<Mail>,
    pub webhook: Vec<Webhook>,
    pub room: Option<room::Room>,
    pub origin: Option<gate::Origin>,
    pub repeats: gate::Repeats,
    pub route: Vec<gate::Route>,
    pub outbound: Vec<gate::Outbound>,
}

/// How long clients may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub header_timeout: Span,
    pub body_timeout: Span,
    pub idle_timeout: Span,
    /// How long to go on accepting after SIGTERM, while a load balancer notices `/readyz` failing.
    pub drain_delay: Span,
    /// How long accepted requests then have to finish.
    pub drain_timeout: Span,
}

impl Config {
    /// Reads `file`, or the default file if there is one, and then the environment.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut config: Self = load::layered(file, variables)?;
        let folder = file.and_then(Path::parent).unwrap_or(Path::new(""));
        config.store = config.store.relative_to(folder);
        let tls = config.tls.iter_mut().flat_map(|tls| [&mut tls.cert, &mut tls.key]);
        let origin = config.origin.iter_mut().flat_map(|origin| &mut origin.ca);
        let outbound = config.outbound.iter_mut().flat_map(|outbound| &mut outbound.ca);
        let room = config.room.iter_mut().flat_map(|room| room.files());
        for file in tls.chain(origin).chain(outbound).chain(room) {
            // An error about a file shows its name.
            ensure!(
                !file.to_string_lossy().contains("-----BEGIN"),
                "`key`, `cert` and `ca` take the name of a PEM file, not its text"
            );
            *file = folder.join(&file);
        }
        Ok(config)
    }

    /// What goes before a path in a link. It never comes from a request, whose `Host` anyone can set.
    pub fn public_site(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let listener = || format!("{scheme}://{}", self.listen);
        self.public_url.as_ref().map_or_else(listener, ToString::to_string)
    }

    /// The defaults, with this store and any free ports on loopback.
    pub fn scratch(store: Location) -> Self {
        let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        Self { listen: any_port, private_listen: any_port, store, ..Self::default() }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            private_listen: (Ipv4Addr::LOCALHOST, 8081).into(),
            store: Location::File("rushline.db".into()),
            server: Server::default(),
            public_url: None,
            trusted_proxies: Vec::new(),
            access_log: false,
            mode: gate::Mode::default(),
            nodes: NonZeroU32::MIN,
            tls: None,
            sign_in: SignIn::default(),
            mail: None,
            webhook: Vec::new(),
            room: None,
            origin: None,
            repeats: gate::Repeats::default(),
            route: Vec::new(),
            outbound: Vec::new(),
        }
    }
}

impl Default for Server {
    fn default() -> Self {
        Self {
            header_timeout: Span::seconds(10),
            body_timeout: Span::seconds(10),
            // Longer than the minute for which load balancers usually keep a connection.
            idle_timeout: Span::seconds(75),
            drain_delay: Span::seconds(0),
            drain_timeout: Span::seconds(30),
        }
    }
}
