//! Replays the part of the journal that concerns a person, and notes the facts at each decision.

use std::collections::{BTreeSet, HashMap};

use rushline_journal::Entry;
use rushline_ledger::{
    Cause, Decision, Event, Id, Item, Ledger, Millis, Outcome, Refusal, Seq, Stock, Wording,
};
use rushline_sheets::values::Zone;

use super::{
    Explanation, Line, Question, Reader, items_in, lacked_room,
    words::{self, Description, Words},
};

/// How many of those ahead on a waitlist are named.
const MOST_NAMED: usize = 5;

pub(super) struct Replay<'a> {
    question: Question<'a>,
    words: Words,
    followed: &'a BTreeSet<&'a str>,
    /// Has all of this person's seats, and other people's only in the `followed` items.
    ledger: Ledger,
    lines: Vec<Line>,
    /// For each item, the last seat given and the last change to its capacity.
    last_seat: HashMap<Id, (When, Id)>,
    resized: HashMap<Id, When>,
    /// When this person got each item.
    got: HashMap<Id, When>,
    record_edited: Option<When>,
    /// For each waitlist, the line that says why they were last passed over, and how often.
    passed_over: HashMap<Id, (usize, u64)>,
}

pub(super) type When = (Seq, Millis);

impl<'a> Replay<'a> {
    pub fn new(question: Question<'a>, followed: &'a BTreeSet<&'a str>, zone: Zone) -> Self {
        Self {
            question,
            words: Words { zone, reader: question.reader },
            followed,
            ledger: Ledger::default(),
            lines: Vec::new(),
            last_seat: HashMap::new(),
            resized: HashMap::new(),
            got: HashMap::new(),
            record_edited: None,
            passed_over: HashMap::new(),
        }
    }

    pub fn follow(&mut self, Entry { seq, at, mut event }: Entry<Event>) {
        let when = (seq, at);
        match &mut event {
            Event::Decision(decision) => {
                if decision.person == self.question.person {
                    self.tell(decision, when);
                } else {
                    if decision.action == Cause::Promote {
                        self.note_if_passed_over(decision, when);
                    }
                    keep_only(self.followed, decision);
                }
                for grant in &decision.added {
                    self.last_seat.insert(grant.item.clone(), (when, decision.person.clone()));
                }
                // Nobody repeats a request to this ledger, so it need not remember answers.
                decision.key = None;
            }
            Event::Item(edited) => {
                let (new, old) = (&edited.record, self.ledger.catalogue().get(&edited.record.id));
                let room = |it: &Item| (it.capacity, it.pool.clone(), it.reserved.clone());
                if old.is_some_and(|old| room(&old.item) != room(new)) {
                    self.resized.insert(new.id.clone(), when);
                }
            }
            Event::Person(edited) if edited.record.id == self.question.person => {
                self.record_edited = Some(when);
            }
            Event::Rules(_) | Event::PeopleListed | Event::ClockSet { .. } => {}
            _ => return,
        }
        self.ledger.replay(&event, at);
    }

    pub fn finish(self) -> Explanation {
        let (ledger, question) = (&self.ledger, self.question);
        let account = ledger.account(question.person);
        let seats = ledger.seats_of(account).filter(|(item, ..)| question.covers([&item.id]));
        let seats = seats.map(|(item, seat, _)| self.words.seat(&item.id, seat));
        let waits = ledger.waits_of(account).filter(|(item, _)| question.covers([&item.id]));
        let waits = waits.map(|(item, position)| {
            let ahead = self.ahead(&item.id, position).map(|it| format!(" {it}"));
            let place = words::ordinal(position);
            format!("{place} on the waitlist of {}.{}", item.id, ahead.unwrap_or_default())
        });
        let standing = seats.chain(waits).collect();
        Explanation { time_zone: self.words.zone.name().into(), lines: self.lines, standing }
    }

    fn tell(&mut self, decision: &Decision, when @ (seq, at): When) {
        if self.question.covers(items_in(decision)) {
            let mut notes = Vec::new();
            if let Some(stock) =
                lacked_room(decision).and_then(|it| self.ledger.catalogue().get(it))
            {
                notes.extend(self.how_it_filled(stock));
                let position = decision.position.unwrap_or_default() as usize;
                notes.extend(self.ahead(&stock.item.id, position));
            }
            notes.extend(decision.refusal.as_ref().and_then(|it| self.facts_behind(it, at)));
            let described = Description::of(decision, &self.words, self.question.reader);
            notes.extend(Some(described.notes.join(" ")).filter(|note| !note.is_empty()));
            let refusal = decision.refusal.as_ref().map(|refusal| refusal.code().name());
            self.lines.push(Line {
                seq,
                at,
                time: self.words.time(at),
                what: described.request,
                code: refusal.unwrap_or(decision.outcome.name()),
                answer: described.answer.join(" "),
                notes,
            });
        }
        self.got.extend(decision.added.iter().map(|grant| (grant.item.clone(), when)));
        for item in &decision.left {
            self.passed_over.remove(item);
        }
    }

    /// Someone else moves up. If this person had waited longer for the same seats, says why not them.
    fn note_if_passed_over(&mut self, promotion: &Decision, (seq, at): When) -> Option<()> {
        let (ledger, person) = (&self.ledger, self.question.person);
        let theirs = ledger.catalogue().get(promotion.items.first()?)?;
        let joined = |stock: &Stock, person: &str| {
            let mut waits = ledger.waits_of(ledger.account(person));
            let (_, position) = waits.find(|(item, _)| item.id == stock.item.id)?;
            Some(stock.waitlist().get(position.checked_sub(1)?)?.since)
        };
        let other_joined = joined(theirs, &promotion.person)?;
        for (item, _) in ledger.waits_of(ledger.account(person)) {
            let is_passed = self.question.covers([&item.id])
                && share_seats(item, &theirs.item)
                && joined(ledger.catalogue().get(&item.id)?, person)? < other_joined;
            let Some(why) = ledger.held_back(person, &item.id, at).filter(|_| is_passed) else {
                continue;
            };
            let answer = format!("Passed over, keeping their place: {}", why.sentence(&self.words));
            if let Some((line, times)) = self.passed_over.get_mut(&item.id)
                && let Some(line) = self.lines.get_mut(*line).filter(|line| line.answer == answer)
            {
                line.notes.truncate(line.notes.len() - usize::from(*times > 1));
                *times += 1;
                let last = self.words.when((seq, at));
                line.notes.push(format!("This happened {times} times, the last at {last}."));
                continue;
            }
            let to = self.words.to(&promotion.person);
            let what = format!("a seat in {} went{to} from further back", theirs.item.id);
            let (time, notes) = (self.words.time(at), self.facts_behind(&why, at));
            let notes = notes.into_iter().collect();
            self.passed_over.insert(item.id.clone(), (self.lines.len(), 1));
            self.lines.push(Line { seq, at, time, what, code: "passed_over", answer, notes });
        }
        Some(())
    }

    fn how_it_filled(&self, stock: &Stock) -> Vec<String> {
        let item = &stock.item;
        let is_own_limit = item.capacity.is_some_and(|capacity| stock.taken >= capacity.into());
        let sharing = self.ledger.catalogue().iter().map(|other| &other.item);
        let last = sharing
            .filter(|other| other.id == item.id || (!is_own_limit && share_seats(item, other)))
            .filter_map(|other| Some((self.last_seat.get(&other.id)?, &other.id)))
            .max_by_key(|((when, _), _)| *when);
        let mut notes = Vec::new();
        if let Some(((when, person), id)) = last {
            let place = if *id == item.id { String::new() } else { format!(", in {id},") };
            let (to, when) = (self.words.to(person), self.words.when(*when));
            notes.push(format!("The last seat went{to}{place} at {when}."));
        }
        let is_later = |resized: &&When| last.is_none_or(|((when, _), _)| *resized > when);
        if let Some(resized) = self.resized.get(&item.id).filter(is_later) {
            let when = self.words.when(*resized);
            notes.push(format!("Staff changed the seats of {} at {when}.", item.id));
        }
        notes
    }

    fn ahead(&self, item: &str, position: usize) -> Option<String> {
        let count = position.checked_sub(1).filter(|&count| count > 0)?;
        let waiters = self.ledger.catalogue().get(item)?.waitlist().iter();
        let named = words::list(waiters.take(count.min(MOST_NAMED)).map(|it| &it.person), "");
        let more = if count > MOST_NAMED {
            format!(" and {} more", count - MOST_NAMED)
        } else {
            String::new()
        };
        (self.question.reader == Reader::Staff).then(|| format!("Ahead: {named}{more}."))
    }

    fn facts_behind(&self, refusal: &Refusal, at: Millis) -> Option<String> {
        let (ledger, words) = (&self.ledger, &self.words);
        let account = ledger.account(self.question.person);
        let record = |facts: String| match self.record_edited {
            Some(when) => Some(format!("Their record, from {}, {facts}.", words.when(when))),
            None => Some("They had no record.".into()),
        };
        match refusal {
            Refusal::NotOpen { opens: Some(opens), .. } => {
                Some(format!("That was {} too early.", words::gap(at, *opens)))
            }
            Refusal::Closed { closed: Some(closed), .. } => {
                Some(format!("That was {} after it closed.", words::gap(*closed, at)))
            }
            Refusal::Clash { with, .. } | Refusal::SameCourse { with, .. } => {
                let got = self.got.get(with)?;
                let is_held = ledger.seats_of(account).any(|(item, ..)| item.id == *with);
                is_held.then(|| format!("They had held {with} since {}.", words.when(*got)))
            }
            Refusal::CreditLimit { item, .. } | Refusal::Limit { item, tag: Some(_), .. } => {
                let term = &ledger.catalogue().get(item)?.item.term;
                let held = ledger.seats_of(account).filter(|(other, ..)| other.term == *term);
                let held = held.map(|(other, seat, credits)| {
                    let kind = if seat.state() == Outcome::Granted { "" } else { ", unconfirmed" };
                    match refusal {
                        Refusal::CreditLimit { .. } => {
                            format!("{} ({credits} credits{kind})", other.id)
                        }
                        _ => words::seats(words, &other.id, seat.quantity),
                    }
                });
                Some(format!("They held {}.", words::list(held, "nothing")))
            }
            Refusal::NotEligible { .. }
            | Refusal::NotOpen { opens: None, .. }
            | Refusal::Full { reserved: 1.., .. } => {
                record(format!("put them in {}", words::list(&account.person().groups, "no group")))
            }
            Refusal::Prerequisite { .. } => {
                let completed = words::list(&account.person().completed, "no course");
                record(format!("gave {completed} as completed"))
            }
            Refusal::Blocked { .. } | Refusal::UnknownPerson { .. } => {
                record("blocked them".into())
            }
            _ => None,
        }
    }
}

/// Leaves out a decision's changes to other items, whose earlier entries were not replayed.
fn keep_only(items: &BTreeSet<&str>, decision: &mut Decision) {
    let is_kept = |item: &Id| items.contains(item.as_str());
    decision.added.retain(|grant| is_kept(&grant.item));
    decision.dropped.retain(|grant| is_kept(&grant.item));
    decision.confirmed.retain(is_kept);
    decision.left.retain(is_kept);
    decision.joined.take_if(|_| !decision.items.first().is_some_and(is_kept));
}

fn share_seats(one: &Item, other: &Item) -> bool {
    let pools = one.pool.as_ref().zip(other.pool.as_ref());
    one.id == other.id || pools.is_some_and(|(one, other)| one.name == other.name)
}
