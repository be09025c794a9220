//! One person's history, in enough detail to settle an appeal.

pub(super) mod prefilter;
pub mod recent;
mod replay;
mod words;

use std::{collections::BTreeSet, fmt, sync::Arc};

use rushline_journal::{Batch, Entry, Machine, Scan, Store, StoreError};
use rushline_ledger::{Decision, Event, Id, Ledger, Millis, Outcome, Refusal, Rules, Seq};
use rushline_sheets::values::Zone;
use serde::Serialize;

pub use self::words::Description;
use self::{
    prefilter::{Prefilter, Wanted},
    replay::Replay,
};

#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    pub person: &'a str,
    /// Leaves out what does not concern this item.
    pub item: Option<&'a str>,
    pub reader: Reader,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Staff,
    /// Is not shown other people's ids, callers' names or the reasons for overrides.
    Themselves,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// The zone of every time that is given as text.
    pub time_zone: String,
    /// Oldest first.
    pub lines: Vec<Line>,
    /// What they hold and wait for now.
    pub standing: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub seq: Seq,
    pub at: Millis,
    /// `at` as a local date and time, to the millisecond.
    pub time: String,
    /// Such as "asked for BIO-1".
    pub what: String,
    /// An outcome, a refusal's code, or `passed_over`.
    pub code: &'static str,
    pub answer: String,
    /// The facts behind the answer, such as when the last seat went.
    pub notes: Vec<String>,
}

/// Hands over a person's entries and the wanted ones, and gives the number of the last one read.
fn read<'a>(
    batches: impl IntoIterator<Item = Result<Batch, StoreError>>,
    person: &str,
    wanted: impl IntoIterator<Item = Wanted<'a>>,
    mut take: impl FnMut(Entry<Event>),
) -> Result<Seq, StoreError> {
    let prefilter = Prefilter::new(Some(person), wanted);
    batches.into_iter().try_fold(0, |_, batch| {
        let batch = batch?;
        prefilter.entries(&batch)?.into_iter().for_each(&mut take);
        Ok(batch.last_seq)
    })
}

/// Reads the journal twice: to learn which items concern the person, and then to replay those.
pub fn run(store: &dyn Store, question: Question) -> Result<Explanation, StoreError> {
    let (scan, mut scope) = (|| Scan::new(store, Ledger::JOURNAL, 0), Scope::default());
    let wanted = [Wanted::Rules, Wanted::Pooled];
    let end = read(scan(), question.person, wanted, |entry| scope.note(entry.event, question))?;
    let followed = scope.followed();
    // On a machine without the rules' zone, the explanation says that its times are in UTC.
    let mut replay = Replay::new(question, &followed, Zone::of(&scope.rules).unwrap_or_default());
    if !scope.items.is_empty() {
        let records = scope.items.iter().map(Id::as_str).chain([question.person]);
        let wanted =
            followed.iter().map(|item| Wanted::Naming(item)).chain(records.map(Wanted::Record));
        let wanted = wanted.chain([Wanted::Rules, Wanted::PeopleListed, Wanted::ClockSet]);
        // A later decision could be about an item that the first reading did not see.
        let batches = scan().take_while(|it| !it.as_ref().is_ok_and(|it| it.first_seq > end));
        read(batches, question.person, wanted, |entry| replay.follow(entry))?;
    }
    Ok(replay.finish())
}

/// The part of the journal that an explanation needs.
#[derive(Default)]
struct Scope {
    rules: Arc<Rules>,
    /// The items in the person's decisions.
    items: BTreeSet<Id>,
    /// Items that had no room for them.
    contested: BTreeSet<Id>,
    /// Each pool with each item that was ever in it.
    pools: BTreeSet<(Id, Id)>,
}

impl Scope {
    fn note(&mut self, event: Event, question: Question) {
        match event {
            Event::Rules(edited) => self.rules = edited.record,
            Event::Item(edited) => {
                let item = edited.record;
                self.pools.extend(item.pool.iter().map(|it| (it.name.clone(), item.id.clone())));
            }
            Event::Decision(decision) if decision.person == question.person => {
                self.items.extend(items_in(&decision).cloned());
                if question.covers(items_in(&decision)) {
                    self.contested.extend(lacked_room(&decision).cloned());
                }
            }
            _ => {}
        }
    }

    /// The items in which other people's seats matter: the contested ones, and those in their pools.
    fn followed(&self) -> BTreeSet<&str> {
        let theirs = self.pools.iter().filter(|(_, item)| self.contested.contains(item));
        let pools: BTreeSet<_> = theirs.map(|(pool, _)| pool).collect();
        let sharing = self.pools.iter().filter(|(pool, _)| pools.contains(pool)).map(|it| &it.1);
        self.contested.iter().chain(sharing).map(Id::as_str).collect()
    }
}

impl Question<'_> {
    fn covers<'a>(&self, items: impl IntoIterator<Item = &'a Id>) -> bool {
        self.item.is_none_or(|wanted| items.into_iter().any(|item| item == wanted))
    }
}

fn items_in(decision: &Decision) -> impl Iterator<Item = &Id> {
    let moved = decision.added.iter().chain(&decision.dropped).map(|grant| &grant.item);
    decision.items.iter().chain(&decision.drop).chain(moved)
}

/// The item that was full, if that decided the answer.
fn lacked_room(decision: &Decision) -> Option<&Id> {
    use rushline_ledger::Deadline::WaitlistUntil;
    match decision.refusal.as_deref() {
        Some(Refusal::Full { item, .. } | Refusal::Closed { item, rule: WaitlistUntil, .. }) => {
            Some(item)
        }
        _ => decision.items.first().filter(|_| decision.outcome == Outcome::Waitlisted),
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "Times are in {}. Entries were decided in the order of their numbers.",
            self.time_zone
        )?;
        for Line { seq, time, what, answer, notes, .. } in &self.lines {
            write!(out, "\n\n{time}  entry {seq}  {what}\n    {answer}")?;
            notes.iter().try_for_each(|note| write!(out, "\n    {note}"))?;
        }
        out.write_str("\n\nNow:")?;
        if self.standing.is_empty() {
            out.write_str(" no seat, and no place on a waitlist.")?;
        }
        self.standing.iter().try_for_each(|line| write!(out, "\n    {line}"))
    }
}
