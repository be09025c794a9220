//! Which runs a repeat can have and which answers are kept, with no clock and no tasks.

use std::{
    collections::{BTreeMap, BTreeSet, hash_map},
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashMap;

use super::{
    fingerprint::Fingerprint,
    kind::{Effect, Sharing},
    sender::SenderId,
};

/// The memory for kept answers, and as much again for the requests that they answer.
const BUDGET: usize = 64 << 20;
/// What an entry costs beyond its fingerprint's own bytes.
const OVERHEAD: usize = 500;
/// How long before its first connection is seen to close a repeat may arrive.
const LEAD: Duration = Duration::from_millis(20);
/// A write is given longer, since running it twice does harm.
const WRITE_LEAD: Duration = Duration::from_millis(50);

/// A fingerprint's hash and a run's number, so that equal runs lie together, oldest first.
type Key = (u64, u64);

/// `F` is a request in flight and `A` an answer.
pub(super) struct Table<F, A> {
    /// What a repeat can have. A run that can only be taken over is here while it has no client.
    entries: BTreeMap<Key, Box<Entry<F, A>>>,
    /// By their fingerprint's hash, all the running requests that can be taken over.
    groups: HashMap<u64, Group>,
    /// Only senders with a run or a kept answer: nobody else's writes can outdate anything.
    senders: HashMap<SenderId, Activity>,
    by_expiry: BTreeSet<(Instant, Key)>,
    /// The entries that hold an answer, by their expiry.
    answered: BTreeSet<(Instant, Key)>,
    fingerprint_bytes: usize,
    answer_bytes: usize,
    budget: usize,
    runs: u64,
}

/// A request that the table knows of, from [`Table::begin`] to [`Table::end`].
#[derive(Clone)]
pub(super) struct Run {
    pub fingerprint: Arc<Fingerprint>,
    number: u64,
    effect: Effect,
    /// The sender's writes so far. Any later one outdates the run.
    seen: Writes,
}

struct Entry<F, A> {
    run: Run,
    state: State<F, A>,
}

enum State<F, A> {
    InFlight(F),
    Kept(Kept<A>),
}

/// The memory of a finished request.
pub(super) struct Kept<A> {
    pub until: Instant,
    /// The answer and its size, unless it was too large.
    pub answer: Option<(A, usize)>,
    /// Whether its client was told 504, and may look at that page for minutes.
    pub is_late: bool,
}

struct Group {
    running: usize,
    since: Instant,
    /// Whether one has ended while others ran. Then they come from many clients, not one person.
    has_turnover: bool,
}

#[derive(Default)]
struct Activity {
    /// Its runs and kept answers.
    uses: usize,
    writes: Writes,
    /// When the last deliberate write began, and its fingerprint's hash if it has one.
    last_deliberate: Option<(Instant, Option<u64>)>,
    last_offered: Key,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Writes {
    begun: u64,
    ended: u64,
    deliberate: u64,
}

impl Activity {
    fn begin(&mut self, effect: Effect, hash: Option<u64>, now: Instant) {
        self.writes.begun += u64::from(effect != Effect::Read);
        if effect == Effect::Deliberate {
            self.writes.deliberate += 1;
            self.last_deliberate = Some((now, hash));
        }
    }
}

/// The earlier request that a new one repeats.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Earlier<F, A> {
    InFlight(F),
    Answered(A),
    /// A write that has run, and whose answer is gone.
    Spent,
    /// The same key with another body.
    Different,
}

impl Run {
    fn key(&self) -> Key {
        (self.fingerprint.hash, self.number)
    }
}

impl<F, A> Entry<F, A> {
    /// A late answer waits for minutes, in which a neighbour may well send an equal form.
    fn is_for(&self, repeat: &Fingerprint) -> bool {
        let is_late = matches!(self.state, State::Kept(Kept { is_late: true, .. }));
        *self.run.fingerprint == *repeat
            && (!is_late || self.run.fingerprint.browser == repeat.browser)
    }

    /// Whether nothing that the sender has done since stands between this and a repeat.
    fn is_current(&self, writes: Writes) -> bool {
        let Run { fingerprint, effect, seen, .. } = &self.run;
        match (effect, &self.state) {
            _ if fingerprint.sharing == Sharing::ByKey => true,
            (Effect::Read, _) => *seen == writes,
            (_, State::Kept(Kept { is_late: false, .. })) => seen.begun == writes.begun,
            _ => seen.deliberate == writes.deliberate,
        }
    }
}

impl<F: Clone, A: Clone> Table<F, A> {
    pub(super) fn new() -> Self {
        Self {
            entries: BTreeMap::new(),
            groups: HashMap::default(),
            senders: HashMap::default(),
            by_expiry: BTreeSet::new(),
            answered: BTreeSet::new(),
            fingerprint_bytes: 0,
            answer_bytes: 0,
            budget: BUDGET,
            runs: 0,
        }
    }

    /// Finds what `fingerprint` repeats. A run that is taken over, and an unkeyed answer, are handed out
    /// once.
    pub(super) fn find(
        &mut self,
        fingerprint: &Fingerprint,
        now: Instant,
    ) -> Option<Earlier<F, A>> {
        self.trim(Some(now));
        loop {
            let from = self.entries.range((fingerprint.hash, 0)..);
            let mut equal = from.take_while(|(key, _)| key.0 == fingerprint.hash);
            let (&key, entry) = equal.find(|(_, entry)| entry.is_for(fingerprint))?;
            let earlier = match &entry.state {
                _ if entry.run.fingerprint.body != fingerprint.body => Some(Earlier::Different),
                _ if !entry.is_current(self.writes(entry.run.fingerprint.sender)) => None,
                State::InFlight(flight) => Some(Earlier::InFlight(flight.clone())),
                State::Kept(Kept { answer: Some((answer, _)), .. }) => {
                    Some(Earlier::Answered(answer.clone()))
                }
                State::Kept(_) => (entry.run.effect != Effect::Read).then_some(Earlier::Spent),
            };
            let stays = matches!(
                (fingerprint.sharing, &earlier),
                (Sharing::ByKey, Some(_)) | (Sharing::Join, Some(Earlier::InFlight(_)))
            );
            if !stays {
                self.remove(key);
            }
            if earlier.is_some() {
                return earlier;
            }
        }
    }

    /// How long a request that repeats nothing should wait for the client of an equal run to be
    /// seen leaving. Reads sent together, or by a crowd, do not wait.
    pub(super) fn lead(
        &self,
        fingerprint: &Fingerprint,
        effect: Effect,
        now: Instant,
    ) -> Option<Duration> {
        let group = self.groups.get(&fingerprint.hash)?;
        match effect {
            Effect::Read if group.has_turnover || now < group.since + LEAD => None,
            Effect::Read => Some(LEAD),
            Effect::Background | Effect::Deliberate => Some(WRITE_LEAD),
        }
    }

    /// The sender's latest run on offer, if it asks what `fingerprint` asks and still differs from it.
    pub(super) fn near_miss(&self, fingerprint: &Fingerprint) -> Option<Arc<Fingerprint>> {
        let latest = &self
            .entries
            .get(&self.senders.get(&fingerprint.sender)?.last_offered)?
            .run
            .fingerprint;
        (latest.subject == fingerprint.subject).then(|| Arc::clone(latest))
    }

    /// Enters a request for which [`find`](Self::find) has just found nothing.
    pub(super) fn begin(
        &mut self,
        fingerprint: Arc<Fingerprint>,
        effect: Effect,
        now: Instant,
    ) -> Run {
        let activity = self.senders.entry(fingerprint.sender).or_default();
        activity.uses += 1;
        activity.begin(effect, Some(fingerprint.hash), now);
        if fingerprint.sharing == Sharing::TakeOver {
            let new = Group { running: 0, since: now, has_turnover: false };
            self.groups.entry(fingerprint.hash).or_insert(new).running += 1;
        }
        self.runs += 1;
        Run { fingerprint, number: self.runs, effect, seen: activity.writes }
    }

    /// Lets repeats have a run: from its start if they join it, or else once its client has left.
    pub(super) fn offer(&mut self, run: &Run, flight: F, now: Instant) {
        let (Some(activity), mut run) =
            (self.senders.get_mut(&run.fingerprint.sender), run.clone())
        else {
            return;
        };
        if run.fingerprint.sharing == Sharing::TakeOver && run.effect != Effect::Read {
            // A form that came while this one's client still waited was a neighbour's. One that
            // came just now may be what the client left for.
            let is_another = |hash| hash != Some(run.fingerprint.hash);
            let is_replaced = run.seen.deliberate != activity.writes.deliberate
                && (activity.last_deliberate)
                    .is_some_and(|(at, hash)| now < at + LEAD && is_another(hash));
            if is_replaced {
                return;
            }
            run.seen = activity.writes;
        }
        activity.last_offered = run.key();
        self.entries.insert(run.key(), Box::new(Entry { run, state: State::InFlight(flight) }));
    }

    /// Notes the start of a write that is no [`Run`].
    pub(super) fn write_began(&mut self, sender: SenderId, effect: Effect, now: Instant) {
        if let Some(activity) = self.senders.get_mut(&sender) {
            activity.begin(effect, None, now);
        }
    }

    /// Notes the end of any write: a read that began during it may not have seen it.
    pub(super) fn write_ended(&mut self, sender: SenderId) {
        if let Some(activity) = self.senders.get_mut(&sender) {
            activity.writes.ended += 1;
        }
    }

    /// Ends a run. Its answer is kept only if it was still on offer.
    pub(super) fn end(&mut self, run: &Run, kept: Option<Kept<A>>) {
        let (fingerprint, key) = (&run.fingerprint, run.key());
        if fingerprint.sharing == Sharing::TakeOver
            && let hash_map::Entry::Occupied(mut equal) = self.groups.entry(fingerprint.hash)
        {
            let group = equal.get_mut();
            (group.running, group.has_turnover) = (group.running - 1, true);
            if group.running == 0 {
                equal.remove();
            }
        }
        let (Some(mut entry), Some(kept)) = (self.entries.remove(&key), kept) else {
            return self.release(fingerprint.sender);
        };
        let writes = self.writes(fingerprint.sender);
        if !entry.is_current(writes) {
            return self.release(fingerprint.sender);
        }
        self.by_expiry.insert((kept.until, key));
        self.fingerprint_bytes += fingerprint.size() + OVERHEAD;
        if let Some((_, size)) = kept.answer {
            self.answered.insert((kept.until, key));
            self.answer_bytes += size;
        }
        (entry.run.seen, entry.state) = (writes, State::Kept(kept));
        self.entries.insert(key, entry);
        self.trim(None);
    }

    fn writes(&self, sender: SenderId) -> Writes {
        self.senders.get(&sender).map(|activity| activity.writes).unwrap_or_default()
    }

    /// Forgets what has expired by `now`, and then the next to expire until the rest fit. An answer
    /// goes before its entry does, so that a write is not run twice because its answer was large.
    fn trim(&mut self, now: Option<Instant>) {
        while let Some(&(until, key)) = self.by_expiry.first()
            && (Some(until) <= now || self.fingerprint_bytes > self.budget)
        {
            self.by_expiry.pop_first();
            self.remove(key);
        }
        while self.answer_bytes > self.budget
            && let Some((_, key)) = self.answered.pop_first()
        {
            if let Some(State::Kept(kept)) = self.entries.get_mut(&key).map(|it| &mut it.state) {
                self.answer_bytes -= kept.answer.take().map_or(0, |(_, size)| size);
            }
        }
    }

    fn remove(&mut self, key: Key) {
        if let Some(Entry { run, state: State::Kept(kept) }) = self.entries.remove(&key).as_deref()
        {
            self.by_expiry.remove(&(kept.until, key));
            self.answered.remove(&(kept.until, key));
            self.fingerprint_bytes -= run.fingerprint.size() + OVERHEAD;
            self.answer_bytes -= kept.answer.as_ref().map_or(0, |&(_, size)| size);
            self.release(run.fingerprint.sender);
        }
    }

    fn release(&mut self, sender: SenderId) {
        if let hash_map::Entry::Occupied(mut activity) = self.senders.entry(sender) {
            activity.get_mut().uses -= 1;
            if activity.get().uses == 0 {
                activity.remove();
            }
        }
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "any instant will do")]
mod tests {
    use super::*;
    use crate::names::Names;
    use crate::repeats::sender::Sender;

    fn fingerprint(sharing: Sharing, key: usize) -> Arc<Fingerprint> {
        let request = http::Request::post("/").header("idempotency-key", key).body(()).unwrap();
        let (request, none) = (&request.into_parts().0, Names::default());
        let sender = Sender::new(request, None, "192.0.2.1".parse().ok());
        let from = sender.id(&none).zip(sender.scope(sharing)).unwrap();
        Arc::new(Fingerprint::new(from, sharing, request, b"", &none, &none))
    }

    fn keep(
        table: &mut Table<(), usize>,
        sharing: Sharing,
        key: usize,
        size: usize,
        until: Instant,
    ) {
        let run = table.begin(fingerprint(sharing, key), Effect::Background, until);
        table.offer(&run, (), until);
        table.end(&run, Some(Kept { until, answer: Some((key, size)), is_late: false }));
    }

    fn small_table() -> Table<(), usize> {
        Table { budget: 10_000, ..Table::new() }
    }

    #[test]
    fn a_write_is_still_known_once_its_answer_has_made_room() {
        let (mut table, now) = (small_table(), Instant::now());
        for key in 0..5 {
            keep(&mut table, Sharing::ByKey, key, 4_000, now + Duration::from_secs(key as u64 + 1));
        }
        assert_eq!(table.find(&fingerprint(Sharing::ByKey, 0), now), Some(Earlier::Spent));
        assert_eq!(table.find(&fingerprint(Sharing::ByKey, 4), now), Some(Earlier::Answered(4)));
    }

    #[test]
    fn a_crowd_that_leaves_does_not_push_out_a_remembered_answer() {
        let (mut table, now) = (small_table(), Instant::now());
        keep(&mut table, Sharing::ByKey, 0, 4_000, now + Duration::from_mins(10));
        for key in 1..100 {
            keep(&mut table, Sharing::TakeOver, key, 4_000, now + Duration::from_secs(3));
        }
        assert_eq!(table.find(&fingerprint(Sharing::ByKey, 0), now), Some(Earlier::Answered(0)));
    }

    #[test]
    fn it_stays_within_its_budget_and_ends_up_empty() {
        for sharing in [Sharing::Join, Sharing::TakeOver, Sharing::ByKey] {
            let (mut table, until) = (small_table(), Instant::now());
            (0..1_000).for_each(|key| keep(&mut table, sharing, key, 900, until));
            assert!(table.entries.len() < 25 && table.answer_bytes <= 10_000);
            assert_eq!(table.find(&fingerprint(sharing, 999), until), None);
            assert!(table.entries.is_empty() && table.senders.is_empty());
            assert!(table.groups.is_empty() && table.answered.is_empty());
            assert_eq!((table.fingerprint_bytes, table.answer_bytes), (0, 0));
        }
    }
}
