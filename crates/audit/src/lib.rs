//! Replays the journal and checks every promise.
//!
//! This crate takes the ledger's data types and none of its reasoning. It keeps its own books and
//! has its own reading of each rule, so that a fault in the ledger cannot hide itself.

mod books;
mod calendar;
mod decisions;
mod plan;
mod report;
mod rules;
mod snapshot;
mod waitlists;

use std::{collections::HashMap, sync::mpsc, thread};

use rushline_journal::{Batch, Machine, Scan, Store, StoreError, load_snapshot};
use rushline_ledger::{Cause, Decision, Event, Id, Key, Ledger, Millis, RequestKey, Seq};

use books::Books;
pub use report::{Fault, Finding, Report};
use waitlists::Watch;

const KEYS_LAST_MS: i64 = 24 * 60 * 60 * 1000;
/// How many batches may be read before they are checked.
const READ_AHEAD: usize = 64;

/// Audits the journal as far as it went at the start. Damage is a finding, not an error.
pub fn run(store: &dyn Store) -> Result<Report, StoreError> {
    let mut auditor = Auditor::default();
    let (mut snapshot, mut damage) = match load_snapshot::<Ledger>(store) {
        Ok(snapshot) => (snapshot, None),
        Err(error) => (None, Some(damage_in(error)?)),
    };
    let replayed = each_batch(store, |batch, events| {
        auditor.pass_time_to(batch.at, matches!(events, [Event::ClockSet { .. }]));
        events.iter().for_each(|event| auditor.observe(event));
        if let Some(snapshot) = snapshot.take_if(|it| it.head.seq == batch.last_seq) {
            auditor.compare_with(&snapshot.machine);
        }
    });
    match replayed {
        Ok(()) => auditor.finish(),
        Err(error) => damage = Some(damage_in(error)?),
    }
    if let Some(how) = damage {
        auditor.report.add_damage(&how);
    }
    Ok(auditor.report)
}

fn damage_in(error: StoreError) -> Result<String, StoreError> {
    match error {
        StoreError::Damaged(how) => Ok(how),
        other => Err(other),
    }
}

/// Reading takes as long as checking, so it has a thread of its own.
fn each_batch(
    store: &dyn Store,
    mut check: impl FnMut(&Batch, &[Event]),
) -> Result<(), StoreError> {
    let (sender, read) = mpsc::sync_channel(READ_AHEAD);
    thread::scope(|scope| {
        scope.spawn(move || {
            Scan::new(store, Ledger::JOURNAL, 0)
                .map(|batch| batch.and_then(|batch| Ok((batch.events::<Event>()?, batch))))
                .try_for_each(|parsed| sender.send(parsed).ok())
        });
        read.into_iter().try_for_each(|parsed| parsed.map(|(events, batch)| check(&batch, &events)))
    })
}

#[derive(Default)]
struct Auditor {
    books: Books,
    watch: Watch,
    used_keys: HashMap<[u8; 16], KeyUse>,
    report: Report,
}

struct KeyUse {
    request: [u8; 8],
    seq: Seq,
    until: Millis,
}

impl Auditor {
    fn pass_time_to(&mut self, at: Millis, is_set: bool) {
        let (seq, before) = (self.books.seq, self.books.now);
        if at != before {
            self.check_at_rest();
        }
        if at < before && is_set {
            self.go_back_to(at);
        } else if at < before && seq > 0 {
            let detail = format!("the entry before it was made later, at {before}");
            self.report.add(Fault::TimeWentBack, seq + 1, at, detail);
        }
        self.books.now = at;
    }

    fn go_back_to(&mut self, at: Millis) {
        self.used_keys.retain(|_, used| self.books.now < used.until);
        self.used_keys.values_mut().for_each(|it| it.until = it.until.min(at.plus(KEYS_LAST_MS)));
        self.books.restart_holds_made_after(at);
        self.watch.note_rules(&self.books.rules);
        for (item, listing) in self.books.items.iter().enumerate() {
            self.watch.note_item(item, &listing.record);
        }
    }

    fn observe(&mut self, event: &Event) {
        if let Event::Decision(Decision {
            action: Cause::Apply | Cause::Cancel | Cause::Confirm,
            ..
        }) = event
        {
            self.check_at_rest();
        }
        self.books.seq += 1;
        self.report.entries += 1;
        match event {
            Event::Decision(decision) => {
                let who = self.books.person_named(&decision.person);
                self.check_decision(who, decision);
                if let Some(key) = decision.key {
                    self.check_key(key);
                }
                self.books.enter(who, decision);
                self.watch.note_decision(&self.books, who, decision);
                return;
            }
            Event::Item(edited) => {
                let item = self.books.put_item(&edited.record);
                self.watch.note_item(item, &edited.record);
            }
            Event::Person(edited) => {
                let who = self.books.person_named(&edited.record.id);
                self.books.people[who].record = Some(edited.record.clone());
                self.watch.note_person(&self.books, who);
            }
            Event::Rules(edited) => {
                self.books.rules = edited.record.clone();
                self.watch.note_rules(&edited.record);
            }
            Event::PeopleListed => self.books.has_list_of_people = true,
            &Event::KeyCreated { ref by, ref name, role, hash } => {
                self.check_caller_is_named(by);
                self.books.keys.insert(name.clone(), Key { name: name.clone(), role, hash });
            }
            Event::KeyRevoked { by, name } => {
                self.check_caller_is_named(by);
                self.books.keys.remove(name);
            }
            Event::Format { format } => self.books.format = self.books.format.max(*format),
            Event::LinksRevoked(revoked) => {
                self.books.links_revoked.insert(revoked.person.clone(), self.books.seq);
            }
            Event::SignedOut(_) => {}
            // The audit goes by the clock, not by the ledger's entry that a time has come.
            Event::Released { .. } | Event::PhaseChanged | Event::ClockSet { .. } => {}
        }
        self.watch.forget_place();
    }

    /// Before each request and after each turn, the ledger has nothing left to do by itself.
    fn check_at_rest(&mut self) {
        while let Some((who, item, until)) = self.books.take_overdue() {
            let (person, item) = (&self.books.people[who].id, self.books.id_of(item));
            let detail = format!("{person} still holds {item}, which was due to lapse at {until}");
            self.find(Fault::NeverLapsed, detail);
        }
        self.check_waitlists_are_served();
    }

    fn check_caller_is_named(&mut self, by: &Id) {
        if self.books.format >= 2 && by.is_empty() {
            self.find(Fault::NoCaller, "a key was created or revoked by nobody".into());
        }
    }

    fn finish(&mut self) {
        self.watch.doubt_everything();
        self.check_at_rest();
    }

    fn check_key(&mut self, key: RequestKey) {
        let (seq, now) = (self.books.seq, self.books.now);
        self.report.keyed += 1;
        if self.used_keys.len() == self.used_keys.capacity() {
            self.used_keys.retain(|_, used| now < used.until);
            self.used_keys.reserve(self.used_keys.len());
        }
        let used = KeyUse { request: key.request, seq, until: now.plus(KEYS_LAST_MS) };
        if let Some(first) = self.used_keys.insert(key.id, used).filter(|first| now < first.until) {
            let detail = format!("its idempotency key had already acted in entry {}", first.seq);
            self.find(Fault::ActedTwice, detail);
        }
    }

    /// Records a finding against the latest entry.
    fn find(&mut self, fault: Fault, detail: String) {
        self.report.add(fault, self.books.seq, self.books.now, detail);
    }
}
