//! One place that notices go to, behind a bulkhead of its own.

use std::{collections::HashSet, fmt, sync::Arc};

use anyhow::{Context, ensure};
use rushline_gate::Bulkhead;
use rushline_journal::clock;
use rushline_ledger::Ledger;

use super::{
    Mailer,
    email::EmailWriter,
    metrics::{Meters, Metrics},
    notice::Notice,
    webhook::Hook,
};
use crate::{config::Config, service::LedgerService};

/// Mail providers refuse a sender who opens many more connections than this.
pub const AT_ONCE: usize = 4;
const GIVE_UP_AFTER_MS: i64 = 3 * 24 * 3600 * 1000;

pub struct Channel {
    /// Its name in the outbox, the log and the metrics.
    pub name: String,
    pub meters: Meters,
    route: Route,
    bulkhead: Bulkhead,
}

enum Route {
    Mail(Box<Mailer>, EmailWriter),
    Webhook(Box<Hook>),
}

#[derive(Debug)]
pub enum Undelivered {
    /// There is nobody to tell, or nothing left to tell them.
    Needless,
    Temporary(String),
    Permanent(String),
}

impl Channel {
    pub fn all(config: &Config, metrics: &Metrics) -> anyhow::Result<Vec<Arc<Self>>> {
        let mut channels = Vec::new();
        let mut add = |name: String, route, timeout| {
            let (meters, bulkhead) = (metrics.of(&name), Bulkhead::new(AT_ONCE).timeout(timeout));
            channels.push(Arc::new(Self { name, meters, route, bulkhead }));
        };
        if let Some(mail) = &config.mail {
            let route = Route::Mail(Mailer::new(mail)?.into(), EmailWriter::new(config, mail)?);
            add("mail".into(), route, mail.timeout.0);
        }
        let mut names = HashSet::new();
        for (number, webhook) in (1..).zip(&config.webhook) {
            let hook = Hook::new(webhook).with_context(|| format!("[[webhook]] {number}"))?;
            let digest =
                hex::encode(&blake3::hash(webhook.url.expose().as_bytes()).as_bytes()[..4]);
            let name = format!("webhook-{}", webhook.name.as_ref().unwrap_or(&digest));
            ensure!(
                name.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter)),
                "[[webhook]] {number}: a `name` is made of letters, digits, `-`, `_` and `.`"
            );
            ensure!(
                names.insert(name.clone()),
                "[[webhook]] {number} repeats another; give each a `url` or a `name` of its own"
            );
            add(name, Route::Webhook(hook.into()), webhook.timeout.0);
        }
        Ok(channels)
    }

    pub async fn deliver(
        &self,
        notice: Arc<Notice>,
        service: &LedgerService,
    ) -> Result<(), Undelivered> {
        if clock::now() > notice.at.plus(GIVE_UP_AFTER_MS) {
            return Err(Undelivered::Permanent("it is more than three days old".into()));
        }
        let sent = match &self.route {
            Route::Webhook(hook) => self.bulkhead.run(hook.call(&notice)).await,
            Route::Mail(mailer, writer) => {
                let writer = writer.clone();
                let write = move |ledger: &Ledger, _| writer.write(&notice, ledger);
                let email = service.journal().read(write).await.map_err(Undelivered::temporary)?;
                self.bulkhead.run(mailer.send(email?)).await
            }
        };
        sent.map_err(Undelivered::temporary)?
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.route {
            Route::Mail(mailer, _) => write!(out, "{}: {mailer}", self.name),
            Route::Webhook(hook) => {
                write!(out, "{}: signed, to {}", self.name, hook.url.host_str().unwrap_or_default())
            }
        }
    }
}

impl Undelivered {
    pub fn temporary(error: impl fmt::Display) -> Self {
        Self::Temporary(format!("{error:#}"))
    }
}
