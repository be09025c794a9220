//! Puts a configuration into effect, at the start and again on SIGHUP.

use std::{collections::HashMap, net::SocketAddr};

use anyhow::ensure;

use super::{Server, checks};
use crate::{
    config::{Config, Findings},
    net::{Identity, Listener},
    proxy::Prepared,
};

impl Server {
    /// Changes nothing unless all of `config` can be used.
    pub fn reload(&mut self, config: &Config) -> anyhow::Result<()> {
        let started = &self.config;
        ensure!(
            config.origin.is_some() == started.origin.is_some()
                && config.tls.is_some() == started.tls.is_some(),
            "adding or removing `[origin]` or `[tls]` takes a restart"
        );
        let fixed = [
            ("listen", config.listen != started.listen),
            ("private_listen", config.private_listen != started.private_listen),
            ("store", config.store.to_string() != started.store.to_string()),
            ("server", config.server != started.server),
            ("sign_in", config.sign_in != started.sign_in),
            ("mail", config.mail != started.mail),
            ("webhook", config.webhook != started.webhook),
        ];
        let identity = config.tls.as_ref().map(Identity::load).transpose()?;
        self.apply_gate(self.proxy.prepare(config)?)?;
        if let Some((certificate, identity)) = self.certificate.as_ref().zip(identity) {
            certificate.replace(identity);
        }
        for (key, _) in fixed.into_iter().filter(|(_, changed)| *changed) {
            tracing::warn!("the change to `{key}` takes effect at the next restart");
        }
        Ok(())
    }

    /// Applies the gate's settings, and starts and drains outbound listeners to match.
    pub(super) fn apply_gate(&mut self, prepared: Prepared<'_>) -> anyhow::Result<()> {
        let mut bound = HashMap::<SocketAddr, Listener>::new();
        for outbound in &prepared.plan.outbound {
            if !self.outbound.contains_key(&outbound.listen) {
                let listener = Listener::bind("outbound.listen", outbound.listen)?;
                tracing::info!(outbound = outbound.route.name, listen = %listener.address, "listening");
                bound.insert(outbound.listen, listener);
            }
        }
        for finding in prepared.plan.findings() {
            tracing::warn!("{finding}");
        }
        let mut findings = Findings::default();
        // A mistake in the parts that a reload leaves alone has stopped the server from starting.
        drop(checks::describe(&self.config, &prepared.plan, &mut findings));
        self.console.set_config_findings(findings);
        self.proxy.apply(prepared);

        let mut earlier = std::mem::take(&mut self.outbound);
        for (listen, front) in self.proxy.outbound() {
            let started = bound.remove(&listen).map(|listener| {
                let tasks = self.outbound_tasks.child();
                listener.serve(front, self.files.for_public(true), self.config.server, &tasks);
                tasks.draining.drop_guard()
            });
            self.outbound
                .extend(started.or_else(|| earlier.remove(&listen)).map(|it| (listen, it)));
        }
        Ok(())
    }
}
