//! Which requests are in flight and which answers are kept, with no clock and no tasks.

use std::collections::BTreeMap;
use std::collections::hash_map;
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;

use super::print::{Effect, Print};
use crate::visitor::Visitor;

/// The memory for kept answers, and as much again for the requests that they answer.
const BUDGET: usize = 64 << 20;
/// What an entry costs beyond its print's own bytes.
const OVERHEAD: usize = 400;

/// Tells an entry from a later one for the same print.
pub(super) type EntryId = u64;

/// `F` is a request in flight and `A` an answer.
pub(super) struct Table<F, A> {
    entries: HashMap<Arc<Print>, Entry<F, A>>,
    /// Only visitors with an entry: nobody else's writes can outdate anything.
    visitors: HashMap<Visitor, Activity>,
    by_expiry: BTreeMap<(Instant, EntryId), Arc<Print>>,
    /// The entries that hold an answer, oldest first.
    answered: BTreeMap<EntryId, Arc<Print>>,
    print_bytes: usize,
    answer_bytes: usize,
    budget: usize,
    last_id: EntryId,
}

struct Entry<F, A> {
    id: EntryId,
    effect: Effect,
    /// The visitor's writes when the request arrived, or for a kept write when it ended.
    seen: Writes,
    state: State<F, A>,
}

enum State<F, A> {
    Flying(F),
    Kept(Kept<A>),
}

/// The memory of a finished request.
pub(super) struct Kept<A> {
    pub until: Instant,
    /// The answer and its size, unless it was too large.
    pub answer: Option<(A, usize)>,
}

#[derive(Default)]
struct Activity {
    entries: usize,
    writes: Writes,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Writes {
    begun: u64,
    ended: u64,
    deliberate: u64,
}

impl Writes {
    fn begin(&mut self, effect: Effect) {
        self.begun += u64::from(effect != Effect::Read);
        self.deliberate += u64::from(effect == Effect::Deliberate);
    }
}

/// The earlier request that a new one repeats.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Earlier<F, A> {
    Flying(F),
    Answered(A),
    /// A write that has run, and whose answer is gone.
    Spent,
    /// The same key with another body.
    Different,
}

impl<F, A> Entry<F, A> {
    /// Whether nothing that the visitor has done since stands between this and a repeat.
    fn is_current(&self, writes: Writes) -> bool {
        match (self.effect, &self.state) {
            (Effect::Read, _) => self.seen == writes,
            (_, State::Flying(_)) => self.seen.deliberate == writes.deliberate,
            (_, State::Kept(_)) => self.seen.begun == writes.begun,
        }
    }
}

impl<F: Clone, A: Clone> Table<F, A> {
    pub(super) fn new() -> Self {
        Self {
            entries: HashMap::default(),
            visitors: HashMap::default(),
            by_expiry: BTreeMap::new(),
            answered: BTreeMap::new(),
            print_bytes: 0,
            answer_bytes: 0,
            budget: BUDGET,
            last_id: 0,
        }
    }

    /// Finds what `print` repeats. An unkeyed answer is handed out once.
    pub(super) fn find(&mut self, print: &Print, now: Instant) -> Option<Earlier<F, A>> {
        self.trim(Some(now));
        let (known, entry) = self.entries.get_key_value(print)?;
        if print.keyed && known.body != print.body {
            return Some(Earlier::Different);
        }
        let earlier = match &entry.state {
            _ if !print.keyed && !entry.is_current(self.writes(&print.visitor)) => None,
            State::Flying(flight) => return Some(Earlier::Flying(flight.clone())),
            State::Kept(Kept { answer: Some((answer, _)), .. }) => {
                Some(Earlier::Answered(answer.clone()))
            }
            State::Kept(_) => (entry.effect != Effect::Read).then_some(Earlier::Spent),
        };
        if !print.keyed || earlier.is_none() {
            self.remove(print);
        }
        earlier
    }

    /// Enters a request for which [`find`](Self::find) has just found nothing.
    pub(super) fn begin(&mut self, print: Arc<Print>, effect: Effect, flight: F) -> EntryId {
        let activity = self.visitors.entry(print.visitor.clone()).or_default();
        activity.entries += 1;
        activity.writes.begin(effect);
        self.last_id += 1;
        let (id, seen) = (self.last_id, activity.writes);
        self.entries.insert(print, Entry { id, effect, seen, state: State::Flying(flight) });
        id
    }

    /// Notes the start of a write that has no entry.
    pub(super) fn write_began(&mut self, visitor: &Visitor, effect: Effect) {
        if let Some(activity) = self.visitors.get_mut(visitor) {
            activity.writes.begin(effect);
        }
    }

    /// Notes the end of any write: a read that began during it may not have seen it.
    pub(super) fn write_ended(&mut self, visitor: &Visitor) {
        if let Some(activity) = self.visitors.get_mut(visitor) {
            activity.writes.ended += 1;
        }
    }

    /// Ends the flight `id`, unless a later request has taken its place.
    pub(super) fn end(&mut self, print: &Arc<Print>, id: EntryId, kept: Option<Kept<A>>) {
        let writes = kept.as_ref().map(|_| self.writes(&print.visitor));
        let Some(entry) = self.entries.get_mut(print).filter(|entry| entry.id == id) else {
            return;
        };
        match kept.zip(writes).filter(|&(_, writes)| print.keyed || entry.is_current(writes)) {
            None => self.remove(print),
            Some((kept, writes)) => {
                self.by_expiry.insert((kept.until, id), Arc::clone(print));
                self.print_bytes += print.size() + OVERHEAD;
                if let Some((_, size)) = kept.answer {
                    self.answered.insert(id, Arc::clone(print));
                    self.answer_bytes += size;
                }
                (entry.seen, entry.state) = (writes, State::Kept(kept));
                self.trim(None);
            }
        }
    }

    fn writes(&self, visitor: &Visitor) -> Writes {
        self.visitors.get(visitor).map(|activity| activity.writes).unwrap_or_default()
    }

    /// Forgets what has expired by `now`, and then the oldest until the rest fit. An answer goes
    /// before its entry does, so that a write is not run twice just because its answer was large.
    fn trim(&mut self, now: Option<Instant>) {
        while let Some(first) = self.by_expiry.first_entry()
            && (Some(first.key().0) <= now || self.print_bytes > self.budget)
        {
            let print = first.remove();
            self.remove(&print);
        }
        while self.answer_bytes > self.budget
            && let Some((_, print)) = self.answered.pop_first()
        {
            if let Some(Entry { state: State::Kept(kept), .. }) = self.entries.get_mut(&print) {
                self.answer_bytes -= kept.answer.take().map_or(0, |(_, size)| size);
            }
        }
    }

    fn remove(&mut self, print: &Print) {
        let Some((print, entry)) = self.entries.remove_entry(print) else { return };
        if let State::Kept(kept) = entry.state {
            self.by_expiry.remove(&(kept.until, entry.id));
            self.answered.remove(&entry.id);
            self.print_bytes -= print.size() + OVERHEAD;
            self.answer_bytes -= kept.answer.map_or(0, |(_, size)| size);
        }
        if let hash_map::Entry::Occupied(mut activity) = self.visitors.entry(print.visitor.clone())
        {
            activity.get_mut().entries -= 1;
            if activity.get().entries == 0 {
                activity.remove();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::names::Names;

    fn keyed(key: usize) -> Arc<Print> {
        let request = http::Request::post("/").header("idempotency-key", key).body(()).unwrap();
        let none = Names::default();
        Arc::new(Print::new(Visitor::new(1), &request.into_parts().0, b"", true, &none, &none))
    }

    fn remembering(count: usize, answer_size: usize, until: Instant) -> Table<(), usize> {
        let mut table = Table { budget: 10_000, ..Table::new() };
        for key in 0..count {
            let print = keyed(key);
            let id = table.begin(Arc::clone(&print), Effect::Background, ());
            table.end(&print, id, Some(Kept { until, answer: Some((key, answer_size)) }));
        }
        table
    }

    #[test]
    fn a_write_is_still_known_once_its_answer_has_made_room() {
        let now = Instant::now();
        let mut table = remembering(5, 4_000, now + Duration::from_secs(1));
        assert_eq!(table.find(&keyed(0), now), Some(Earlier::Spent));
        assert_eq!(table.find(&keyed(4), now), Some(Earlier::Answered(4)));
    }

    #[test]
    fn it_stays_within_its_budget_and_ends_up_empty() {
        let until = Instant::now();
        let mut table = remembering(1_000, 900, until);
        assert!(table.entries.len() < 25 && table.answer_bytes <= 10_000);
        assert_eq!(table.find(&keyed(999), until), None);
        assert!(table.entries.is_empty() && table.visitors.is_empty() && table.answered.is_empty());
        assert_eq!((table.print_bytes, table.answer_bytes), (0, 0));
    }
}
