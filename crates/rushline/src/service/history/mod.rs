//! One person's history, in enough detail to settle an appeal.

mod prefilter;
pub mod recent;
mod story;
mod words;

use std::{collections::BTreeSet, fmt, sync::Arc};

use rushline_journal::{Entry, Store, StoreError};
use rushline_ledger::{Decision, Event, Id, Millis, Outcome, Refusal, Rules, Seq};
use rushline_sheets::values::Zone;
use serde::Serialize;

use self::prefilter::{Prefilter, field};
use story::Story;

const RULES: &str = r#""type":"rules""#;
const PEOPLE_LISTED: &str = r#""type":"people_listed""#;
const CLOCK_SET: &str = r#""type":"clock_set""#;
const POOL: &str = r#""pool":{"#;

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

/// Every decision about a person, oldest first.
pub fn decisions(store: &dyn Store, person: &str) -> Result<Vec<Entry<Decision>>, StoreError> {
    let mut found = Vec::new();
    Prefilter::new(person, []).scan(store, Seq::MAX, |Entry { seq, at, event }| match event {
        Event::Decision(event) if event.person == person => found.push(Entry { seq, at, event }),
        _ => {}
    })?;
    Ok(found)
}

/// Reads the journal twice: for the items that concern the person, and then for their story.
pub fn run(store: &dyn Store, question: Question) -> Result<Explanation, StoreError> {
    let mut cast = Cast::default();
    let prefilter = Prefilter::new(question.person, [RULES.into(), POOL.into()]);
    let end = prefilter.scan(store, Seq::MAX, |entry| cast.note(entry.event, question))?;
    // On a machine without the rules' zone, the explanation says that its times are in UTC.
    let mut story = Story::new(question, Zone::of(&cast.rules).unwrap_or_default());
    if !cast.items.is_empty() {
        Prefilter::new(question.person, cast.marks(question.person))
            .scan(store, end, |entry| story.follow(entry))?;
    }
    Ok(story.finish())
}

/// What a person's story involves.
#[derive(Default)]
struct Cast {
    rules: Arc<Rules>,
    items: BTreeSet<Id>,
    /// Items that had no room for them, so that other people's seats matter.
    contested: BTreeSet<Id>,
    /// Each pool with each item that was ever in it.
    pools: BTreeSet<(Id, Id)>,
}

impl Cast {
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

    /// Text that every entry of the story has one of.
    fn marks(&self, person: &str) -> Vec<String> {
        let theirs = self.pools.iter().filter(|(_, item)| self.contested.contains(item));
        let pools: BTreeSet<_> = theirs.map(|(pool, _)| pool).collect();
        let sharing = self.pools.iter().filter(|(pool, _)| pools.contains(pool)).map(|it| &it.1);
        let contested = self.contested.iter().chain(sharing).map(|item| prefilter::quoted(item));
        let records = self.items.iter().map(Id::as_str).chain([person]).map(|id| field("id", id));
        contested
            .chain(records)
            .chain([RULES, PEOPLE_LISTED, CLOCK_SET].map(String::from))
            .collect()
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
