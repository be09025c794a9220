//! One node's access to the line. Requests read a recent copy; one task takes all the turns.

use std::{
    collections::HashMap,
    future::ready,
    mem::take,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use rushline_gate::room::{Command, Decision, Keeper, Line, Sighting, Ticket, Time, Undecided};
use rushline_journal::{Journal, QUEUE_LIMIT, Unavailable};
use rushline_ledger::Millis;
use tokio::{
    sync::{Notify, oneshot},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::StoredLine;

/// How soon what other nodes decide takes effect here.
const REFRESH: Duration = Duration::from_millis(200);
const SIGHTINGS_EVERY: Duration = Duration::from_millis(800);
/// A store that has not answered for this long is away.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct OnJournal {
    pub journal: Journal<StoredLine>,
    view: ArcSwap<View>,
    pending: Mutex<Pending>,
    arrived: Notify,
}

struct View {
    line: Arc<Line>,
    is_ready: bool,
    /// The store's clock, and when it was read.
    now: Time,
    read_at: Instant,
}

/// No more than one for each pass and place.
type Sightings = HashMap<Ticket, Sighting>;

#[derive(Default)]
struct Pending {
    commands: Vec<(Command, oneshot::Sender<Result<(), Undecided>>)>,
    urgent: Sightings,
    routine: Sightings,
}

impl View {
    fn of(&StoredLine { ref line, is_ready }: &StoredLine, now: Millis) -> Self {
        Self { line: Arc::new(line.clone()), is_ready, now: now.0, read_at: Instant::now() }
    }
}

impl OnJournal {
    pub async fn open(journal: Journal<StoredLine>) -> anyhow::Result<Self> {
        journal.loaded().await?;
        let view = ArcSwap::from_pointee(journal.read(View::of).await?);
        Ok(Self { journal, view, pending: Mutex::default(), arrived: Notify::new() })
    }

    /// Takes turns until `closing`, and then a last one.
    pub async fn run(
        &self,
        origin_is_down: impl Fn() -> bool,
        is_ready: &AtomicBool,
        closing: &CancellationToken,
    ) {
        let (node, mut sightings_sent) = (rand::random(), Instant::now());
        loop {
            let _ = timeout(REFRESH, self.arrived.notified()).await;
            let is_last = closing.is_cancelled();
            let (queued, sightings) = {
                let pending = &mut *self.pending.lock();
                let mut sightings = [take(&mut pending.urgent), Sightings::new()];
                if is_last || sightings_sent.elapsed() >= SIGHTINGS_EVERY {
                    (sightings[1], sightings_sent) = (take(&mut pending.routine), Instant::now());
                }
                (take(&mut pending.commands), sightings)
            };
            let (mut commands, replies): (Vec<_>, Vec<_>) = queued.into_iter().unzip();
            let (origin, (line, now)) =
                (Command::Origin { node, is_down: origin_is_down() }, self.view());
            commands.extend(line.is_changed_by(&origin, now).then_some(origin));
            drop(line);
            let outcome = self.take_turn(commands, sightings, is_ready.load(Relaxed)).await;
            let outcome = outcome.map_err(|_| Undecided::Away);
            replies.into_iter().for_each(|reply| _ = reply.send(outcome));
            if is_last {
                return self.journal.close().await;
            }
        }
    }

    async fn take_turn(
        &self,
        commands: Vec<Command>,
        sightings: [Sightings; 2],
        is_ready: bool,
    ) -> Result<(), Unavailable> {
        let sightings: Arc<[_]> = sightings.into_iter().flatten().collect();
        let mut outcome = Ok(());
        if !commands.is_empty() || !sightings.is_empty() || self.view.load().is_ready != is_ready {
            let seen = sightings.clone();
            let turn = self.journal.write(1, move |stored, now| {
                stored.is_ready = is_ready;
                stored.line.see(seen.iter().copied(), now.0);
                commands.iter().for_each(|command| stored.line.decide(command, now.0));
                View::of(stored, now)
            });
            match turn.await {
                Ok(view) => {
                    self.view.store(Arc::new(view));
                    return Ok(());
                }
                Err(why) => outcome = Err(why),
            }
            // Kept for the next turn, except those of people let in while the store is down: they
            // hold no slot, and their number has no limit.
            let kept = sightings
                .iter()
                .filter(|(_, it)| !matches!(it, Sighting::Answering | Sighting::Entry));
            kept.for_each(|&(ticket, sighting)| self.note(ticket, sighting, false));
        }
        self.view.store(Arc::new(self.journal.read(View::of).await?));
        outcome
    }
}

impl Keeper for OnJournal {
    fn view(&self) -> (Arc<Line>, Time) {
        let view = self.view.load();
        (view.line.clone(), view.now + view.read_at.elapsed().as_millis() as Time)
    }

    fn note(&self, ticket: Ticket, sighting: Sighting, is_urgent: bool) {
        let pending = &mut *self.pending.lock();
        let sightings = if is_urgent { &mut pending.urgent } else { &mut pending.routine };
        sightings
            .entry(ticket)
            .and_modify(|known| *known = sighting.max(*known))
            .or_insert(sighting);
        if is_urgent {
            self.arrived.notify_one();
        }
    }

    fn decide(&self, command: Command) -> Decision {
        if self.view.load().read_at.elapsed() > PATIENCE {
            return Box::pin(ready(Err(Undecided::Away)));
        }
        let ((reply, outcome), mut pending) = (oneshot::channel(), self.pending.lock());
        if pending.commands.len() >= QUEUE_LIMIT {
            return Box::pin(ready(Err(Undecided::Busy)));
        }
        pending.commands.push((command, reply));
        self.arrived.notify_one();
        Box::pin(async {
            let outcome = timeout(PATIENCE, outcome).await;
            outcome.ok().and_then(Result::ok).unwrap_or(Err(Undecided::Away))
        })
    }
}
