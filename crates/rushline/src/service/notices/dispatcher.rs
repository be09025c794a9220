//! Delivers one channel's notices, for as long as this node holds that channel's lease.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use futures_util::FutureExt;
use rushline_journal::{Head, Journal, Loss, Purpose, Store, StoreError};
use rushline_ledger::{Ledger, Seq};
use tokio::{
    task::{self, JoinError, JoinSet},
    time::{Instant, MissedTickBehavior, interval, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    add_channels,
    channel::{AT_ONCE, Channel, Undelivered},
    notice::Notice,
    outbox::{LEASE_MS, MOST_WAITING, Outbox, Round},
};
use crate::service::LedgerService;

const TICK: Duration = Duration::from_millis(500);
/// Nothing new is sent later than this after a renewal, which leaves a margin for a slow one.
const HALF_LEASE: Duration = Duration::from_millis(LEASE_MS as u64 / 2);
/// So that a service that is down is not called thousands of times a second.
const REST_AFTER_FAILURE: Duration = Duration::from_millis(100);
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

type Sent = Result<(), Undelivered>;

pub struct Dispatcher {
    channel: Arc<Channel>,
    service: LedgerService,
    outbox: Arc<Journal<Outbox>>,
    /// The last entry that this node read. A failover can take it away, with the round.
    read_to: Head,
    /// What has yet to be reported.
    round: Round,
    /// Until when this node may start sending.
    leased_until: Instant,
    ready: VecDeque<Arc<Notice>>,
    sending: JoinSet<Sent>,
    in_flight: HashMap<task::Id, Seq>,
    has_warned: bool,
}

impl Dispatcher {
    pub fn new(
        channel: Arc<Channel>,
        service: LedgerService,
        outbox: Arc<Journal<Outbox>>,
    ) -> Self {
        let round =
            Round { channel: channel.name.clone(), node: rand::random(), ..Round::default() };
        Self {
            channel,
            service,
            outbox,
            read_to: Head::default(),
            round,
            leased_until: Instant::now(),
            ready: VecDeque::new(),
            sending: JoinSet::new(),
            in_flight: HashMap::new(),
            has_warned: false,
        }
    }

    pub async fn run(mut self, stopping: CancellationToken) {
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick() => self.step_or_warn().await,
                () = stopping.cancelled() => break,
                Some(sent) = self.sending.join_next_with_id() => self.note(sent),
            }
            if stopping.is_cancelled() {
                break;
            }
            self.send_more();
        }
        let settled = async {
            while let Some(sent) = self.sending.join_next_with_id().await {
                self.note(sent);
            }
        };
        // Whatever is cut off here, or goes unreported, is sent again.
        drop(timeout(STOP_TIMEOUT, settled).await);
        self.sending.abort_all();
        if self.round.cursor > 0 || Instant::now() < self.leased_until {
            self.round.is_last = true;
            drop(timeout(STOP_TIMEOUT, self.report(Vec::new(), self.round.cursor)).await);
        }
    }

    async fn step_or_warn(&mut self) {
        let failure = self.step().await.err();
        if let Some(error) = failure.as_ref().filter(|_| !self.has_warned) {
            tracing::warn!(channel = self.channel.name, %error, "notices wait for the store");
        }
        self.has_warned = failure.is_some();
    }

    /// Writes to the outbox only when there is something to report, so an idle server writes nothing.
    async fn step(&mut self) -> anyhow::Result<()> {
        let (channel, node) = (self.channel.clone(), self.round.node);
        let look = move |outbox: &Outbox, now| Some(outbox.queue(&channel.name)?.state(node, now));
        let Some(seen) = self.outbox.read(look).await? else {
            let (channel, store) = (self.channel.clone(), self.outbox.store().clone());
            return Ok(task::spawn_blocking(move || add_channels(&[channel], store)).await??);
        };
        self.channel.meters.show(seen.waiting, seen.lag_ms);
        if !seen.is_open {
            self.ready.clear();
            return Ok(());
        }
        let (store, last) = (self.outbox.store().clone(), self.read_to);
        let (after, room) =
            (seen.cursor.max(self.round.cursor), MOST_WAITING.saturating_sub(seen.waiting));
        let read = move || match room {
            _ if !is_stored(&*store, last)? => Ok(None),
            0 => Ok(Some((Vec::new(), None))),
            _ => Notice::find(&*store, after, room).map(Some),
        };
        let Some((found, reached)) = task::spawn_blocking(read).await?? else {
            self.forget_round();
            return Ok(());
        };
        self.read_to = reached.unwrap_or(last);
        let read_to = reached.map_or(after, |head| head.seq);
        let has_news =
            !(found.is_empty() && self.round.finished.is_empty() && self.round.failed.is_empty());
        let has_work = seen.has_due || read_to > seen.cursor;
        let is_lapsing = Instant::now() + 2 * TICK >= self.leased_until;
        let can_send_more = seen.has_due && self.sending.is_empty();
        if has_news || can_send_more || has_work && is_lapsing {
            self.report(found, read_to).await
        } else {
            self.round.cursor = read_to;
            Ok(())
        }
    }

    async fn report(&mut self, found: Vec<Notice>, cursor: Seq) -> anyhow::Result<()> {
        let found = found.into_iter().map(Arc::new).collect();
        let (round, asked_at) = (Round { found, cursor, ..self.round.clone() }, Instant::now());
        let (store, read_to) = (self.outbox.store().clone(), self.read_to);
        let report = move |outbox: &mut Outbox, now| {
            // A cursor past the end of a journal that lost its tail would skip the next notices.
            is_stored(&*store, read_to).ok().filter(|&is_so| is_so)?;
            Some(outbox.report(&round, now)?.due(now))
        };
        self.ready.clear();
        let Some(due) = self.outbox.write(1, report).await? else { return Ok(()) };
        (self.round.cursor, self.leased_until) = (cursor, asked_at + HALF_LEASE);
        self.round.finished.clear();
        self.round.failed.clear();
        let is_unsent = |notice: &Arc<Notice>| self.in_flight.values().all(|&it| it != notice.seq);
        self.ready = due.into_iter().filter(is_unsent).collect();
        Ok(())
    }

    /// Drops the progress made on lost entries, since new entries will reuse their numbers.
    fn forget_round(&mut self) {
        let Round { channel, node, .. } = std::mem::take(&mut self.round);
        (self.round, self.read_to) = (Round { channel, node, ..Round::default() }, Head::default());
        self.ready.clear();
        self.in_flight.clear();
    }

    fn send_more(&mut self) {
        while self.sending.len() < AT_ONCE
            && Instant::now() < self.leased_until
            && let Some(notice) = self.ready.pop_front()
        {
            let (channel, service, seq) = (self.channel.clone(), self.service.clone(), notice.seq);
            let send = async move { channel.deliver(notice, &service).await };
            let task = self.sending.spawn(send.then(async |sent| {
                if matches!(sent, Err(Undelivered::Temporary(_))) {
                    sleep(REST_AFTER_FAILURE).await;
                }
                sent
            }));
            self.in_flight.insert(task.id(), seq);
        }
    }

    fn note(&mut self, joined: Result<(task::Id, Sent), JoinError>) {
        let (task, sent) = joined
            .unwrap_or_else(|lost| (lost.id(), Err(Undelivered::Temporary(lost.to_string()))));
        let Some(seq) = self.in_flight.remove(&task) else { return };
        let (channel, Round { finished, failed, .. }) = (&self.channel.name, &mut self.round);
        let (list, counter) = match sent {
            Ok(()) => (finished, &self.channel.meters.sent),
            Err(Undelivered::Needless) => (finished, &self.channel.meters.skipped),
            Err(Undelivered::Permanent(error)) => {
                tracing::error!(channel, seq, error, "gave up on a notice");
                (finished, &self.channel.meters.given_up)
            }
            Err(Undelivered::Temporary(error)) => {
                // One line a round is enough to tell of a service that is down.
                if failed.is_empty() {
                    tracing::warn!(channel, seq, error, "a notice will be tried again");
                }
                (failed, &self.channel.meters.failed)
            }
        };
        list.push(seq);
        counter.inc();
    }
}

fn is_stored(store: &dyn Store, head: Head) -> Result<bool, StoreError> {
    Ok(Loss::find::<Ledger>(store, Purpose::Side, head)?.is_none())
}
