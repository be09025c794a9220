//! Mail and webhooks about what happens to people's seats while they are away.
//!
//! For each channel, a [`Courier`] follows the ledger's journal and keeps what it has yet to
//! deliver in the [`Outbox`], which all nodes share. No decision ever waits for any of this.

mod channel;
mod config;
mod courier;
mod letter;
mod mailer;
mod metrics;
mod notice;
mod outbox;
mod webhook;

use std::{sync::Arc, time::Duration};

use prometheus_client::registry::Registry;
use rushline_ledger::Seq;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{
    channel::Channel,
    courier::Courier,
    metrics::{Meters, Metrics},
    outbox::Outbox,
};
pub use self::{
    channel::Undelivered,
    config::{Mail, Secret, Webhook},
    mailer::{Letter, Mailer, is_loopback},
    webhook::remote_for,
};
use crate::{
    check::Findings,
    config::Config,
    desk::Desk,
    journal::{Journal, Unavailable},
};

const RETRY: Duration = Duration::from_secs(2);

pub struct Notifier {
    channels: Vec<(Arc<Channel>, Meters)>,
    metrics: Metrics,
    couriers: TaskTracker,
    stopping: CancellationToken,
}

impl Notifier {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let metrics = Metrics::default();
        let channels = Channel::all(config)?.into_iter().map(|channel| {
            let meters = metrics.of(&channel.name);
            (Arc::new(channel), meters)
        });
        let (channels, couriers, stopping) =
            (channels.collect(), TaskTracker::new(), CancellationToken::new());
        Ok(Self { channels, metrics, couriers, stopping })
    }

    /// Call before serving: a channel that the store has not seen starts from the journal's end.
    pub fn start(&self, desk: &Desk) {
        if self.channels.is_empty() {
            return;
        }
        let (desk, channels) = (desk.clone(), self.channels.clone());
        let (couriers, stopping) = (self.couriers.clone(), self.stopping.clone());
        // This takes its place in the queue now, ahead of any request.
        let mut end = journal_end(&desk);
        self.couriers.spawn(async move {
            let (outbox, end) = loop {
                match open(&desk, end).await {
                    Ok(opened) => break opened,
                    Err(error) => tracing::warn!(%error, "notices wait for the store"),
                }
                if stopping.run_until_cancelled(tokio::time::sleep(RETRY)).await.is_none() {
                    return;
                }
                end = journal_end(&desk);
            };
            for (channel, meters) in channels {
                let courier = Courier::new(channel, desk.clone(), outbox.clone(), meters, end);
                couriers.spawn(courier.run(stopping.clone()));
            }
        });
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.metrics.register(registry);
    }

    /// Records what was delivered, and lets another node take over at once.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.couriers.close();
        self.couriers.wait().await;
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}

fn journal_end(desk: &Desk) -> impl Future<Output = Result<Seq, Unavailable>> + use<> {
    desk.journal().write(1, |ledger, _| ledger.seq())
}

async fn open(
    desk: &Desk,
    end: impl Future<Output = Result<Seq, Unavailable>>,
) -> anyhow::Result<(Arc<Journal<Outbox>>, Seq)> {
    let end = end.await?;
    let outbox = Journal::start(desk.journal().store().clone())?;
    outbox.loaded().await?;
    Ok((Arc::new(outbox), end))
}

pub fn check(config: &Config, findings: &mut Findings) -> anyhow::Result<()> {
    findings.facts.extend(Channel::all(config)?.iter().map(Channel::to_string));
    Ok(())
}
