//! Mail and webhooks about what happens to people's seats while they are away.
//!
//! For each channel, a [`Dispatcher`] follows the ledger's journal and keeps what it has yet to
//! deliver in the [`Outbox`], which all nodes share. No decision ever waits for any of this.

mod channel;
mod dispatcher;
mod email;
mod mailer;
mod metrics;
mod notice;
mod outbox;
mod webhook;

use std::{sync::Arc, time::Duration};

use prometheus_client::registry::Registry;
use rushline_journal::{Driver, Failure, Journal, Machine, Purpose, Store};
use rushline_ledger::Ledger;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{channel::Channel, dispatcher::Dispatcher, metrics::Metrics};
pub use self::{
    channel::Undelivered,
    mailer::{Email, Mailer},
    outbox::Outbox,
};
use super::LedgerService;
use crate::config::{Config, Findings};

const RETRY: Duration = Duration::from_secs(2);

pub struct Notifier {
    channels: Vec<Arc<Channel>>,
    metrics: Metrics,
    dispatchers: TaskTracker,
    stopping: CancellationToken,
}

impl Notifier {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let metrics = Metrics::default();
        let channels = Channel::all(config, &metrics)?;
        let (dispatchers, stopping) = Default::default();
        Ok(Self { channels, metrics, dispatchers, stopping })
    }

    /// Starts each channel that the store has not seen at the journal's end. Blocks.
    ///
    /// Call this before the ledger decides anything, since offers that fell due are made at once.
    pub fn add_channels(&self, store: Arc<dyn Store>) -> Result<(), Failure> {
        add_channels(&self.channels, store)
    }

    pub fn start(&self, service: &LedgerService) {
        if self.channels.is_empty() {
            return;
        }
        let (service, channels) = (service.clone(), self.channels.clone());
        let (dispatchers, stopping) = (self.dispatchers.clone(), self.stopping.clone());
        self.dispatchers.spawn(async move {
            let outbox = loop {
                match open(&service).await {
                    Ok(outbox) => break outbox,
                    Err(error) => tracing::warn!(%error, "notices wait for the store"),
                }
                if stopping.run_until_cancelled(tokio::time::sleep(RETRY)).await.is_none() {
                    return;
                }
            };
            for channel in channels {
                let dispatcher = Dispatcher::new(channel, service.clone(), outbox.clone());
                dispatchers.spawn(dispatcher.run(stopping.clone()));
            }
        });
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.metrics.register(registry);
    }

    /// Records what was delivered, and lets another node take over at once.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.dispatchers.close();
        self.dispatchers.wait().await;
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}

fn add_channels(channels: &[Arc<Channel>], store: Arc<dyn Store>) -> Result<(), Failure> {
    let mut names: Vec<_> = channels.iter().map(|channel| &channel.name).collect();
    if names.is_empty() {
        return Ok(());
    }
    let end = store.read(Purpose::Side, Ledger::JOURNAL, 0, 0)?.end;
    let mut driver = Driver::<Outbox>::open(store)?;
    names.retain(|name| driver.machine().queue(name).is_none());
    if names.is_empty() {
        return Ok(());
    }
    driver.write(|outbox, now| names.iter().for_each(|name| outbox.add(name, end, now)))
}

async fn open(service: &LedgerService) -> anyhow::Result<Arc<Journal<Outbox>>> {
    let outbox = Journal::start(service.journal().store().clone())?;
    outbox.loaded().await?;
    Ok(Arc::new(outbox))
}

pub fn check(config: &Config, findings: &mut Findings) -> anyhow::Result<()> {
    let channels = Channel::all(config, &Metrics::default())?;
    findings.facts.extend(channels.iter().map(ToString::to_string));
    Ok(())
}
