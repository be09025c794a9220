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
use rushline_ledger::Ledger;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{
    channel::Channel,
    courier::Courier,
    metrics::{Meters, Metrics},
};
pub use self::{
    channel::Undelivered,
    config::{Mail, Secret, Webhook},
    mailer::{Letter, Mailer, is_loopback},
    outbox::Outbox,
    webhook::remote_for,
};
use crate::{
    check::Findings,
    config::Config,
    desk::Desk,
    journal::{Driver, Failure, Journal, Lane, Machine, Store},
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

    /// Starts each channel that the store has not seen at the journal's end. Blocks.
    ///
    /// Call this before the ledger takes a turn: its first can make offers.
    pub fn add_channels(&self, store: Arc<dyn Store>) -> Result<(), Failure> {
        add_channels(self.channels.iter().map(|(channel, _)| &**channel), store)
    }

    pub fn start(&self, desk: &Desk) {
        if self.channels.is_empty() {
            return;
        }
        let (desk, channels) = (desk.clone(), self.channels.clone());
        let (couriers, stopping) = (self.couriers.clone(), self.stopping.clone());
        self.couriers.spawn(async move {
            let outbox = loop {
                match open(&desk).await {
                    Ok(outbox) => break outbox,
                    Err(error) => tracing::warn!(%error, "notices wait for the store"),
                }
                if stopping.run_until_cancelled(tokio::time::sleep(RETRY)).await.is_none() {
                    return;
                }
            };
            for (channel, meters) in channels {
                let courier = Courier::new(channel, desk.clone(), outbox.clone(), meters);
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

fn add_channels<'a>(
    channels: impl Iterator<Item = &'a Channel>,
    store: Arc<dyn Store>,
) -> Result<(), Failure> {
    let mut names: Vec<_> = channels.map(|channel| &channel.name).collect();
    if names.is_empty() {
        return Ok(());
    }
    let end = store.read(Lane::Side, Ledger::JOURNAL, 0, 0)?.end;
    let mut driver = Driver::<Outbox>::open(store)?;
    names.retain(|name| driver.machine().tray(name).is_none());
    if names.is_empty() {
        return Ok(());
    }
    driver.write(|outbox, now| names.iter().for_each(|name| outbox.add(name, end, now)))
}

async fn open(desk: &Desk) -> anyhow::Result<Arc<Journal<Outbox>>> {
    let outbox = Journal::start(desk.journal().store().clone())?;
    outbox.loaded().await?;
    Ok(Arc::new(outbox))
}

pub fn check(config: &Config, findings: &mut Findings) -> anyhow::Result<()> {
    findings.facts.extend(Channel::all(config)?.iter().map(Channel::to_string));
    Ok(())
}
