//! Whether waitlists moved when they could, and in order.

use std::{
    collections::{BTreeSet, HashSet},
    mem,
    ops::Range,
};

use rushline_ledger::{Cause, Decision, Grant, Item, Millis, Rules, Seq, WaitlistMode};

use super::{
    Auditor, Fault,
    books::{Books, ItemNo, PersonNo},
    plan::{Plan, items_among},
    rules::breaches,
};

/// Which waiters need another look, since looking at all of them after each entry is too slow.
#[derive(Default)]
pub(super) struct Watch {
    /// Items that anyone has waited for since the last look at everything.
    waited_for: BTreeSet<ItemNo>,
    doubted_items: Vec<ItemNo>,
    doubted_people: Vec<PersonNo>,
    /// The one seat that the last entry freed. If the next entry fills it, nothing is in doubt.
    freed: Option<Grant>,
    /// Times that can make someone eligible: for one item or, with `None`, for any.
    times: BTreeSet<(Millis, Option<ItemNo>)>,
    /// Every waiter is looked at by this entry, in case one became eligible in an unforeseen way.
    /// The gap grows with their number, which keeps the audit linear.
    next_full_look: Seq,
    /// The first of some rival items, and how far a run of promotions has got in their waitlists.
    place: Option<(ItemNo, Seq)>,
    /// The first of each set of rival items that was found with a seat owed to a waiter.
    owing: HashSet<ItemNo>,
}

#[derive(Clone, Copy)]
struct Eligible {
    since: Seq,
    who: PersonNo,
    item: ItemNo,
}

impl Watch {
    pub fn note_decision(&mut self, books: &Books, who: PersonNo, decision: &Decision) {
        let counts = |seat: &Grant| (seat.item.clone(), seat.quantity, seat.reserved.clone());
        if let (Some(freed), [seat]) = (self.freed.take(), &decision.added[..])
            && counts(&freed) == counts(seat)
        {
            self.doubted_items.pop();
        }
        if decision.action != Cause::Promote || !decision.dropped.is_empty() {
            self.forget_place();
        }
        if decision.joined.is_some() {
            self.waited_for.extend(items_among(books, &decision.items));
        }
        self.doubted_items.extend(items_among(books, decision.dropped.iter().map(|it| &it.item)));
        if let ([], [seat]) = (&decision.added[..], &decision.dropped[..]) {
            self.freed = books.item_named(&seat.item).map(|_| seat.clone());
        }
        self.note_person(books, who);
    }

    pub fn note_person(&mut self, books: &Books, who: PersonNo) {
        if !books.people[who].waits.is_empty() {
            self.doubted_people.push(who);
        }
    }

    pub fn note_item(&mut self, item: ItemNo, record: &Item) {
        let releases = record.reserved.iter().filter_map(|reserve| reserve.until);
        self.times.extend(releases.map(|release| (release.at, Some(item))));
        self.doubt_everything();
    }

    pub fn note_rules(&mut self, rules: &Rules) {
        let edges = rules.phases.iter().flat_map(|phase| [phase.opens, phase.closes]).flatten();
        self.times.extend(edges.map(|edge| (edge, None)));
        self.doubt_everything();
    }

    pub fn doubt_everything(&mut self) {
        self.next_full_look = 0;
    }

    pub fn forget_place(&mut self) {
        (self.place, self.freed) = (None, None);
    }

    /// One item of each set of rivals whose whole waitlists need a look.
    fn take_doubted_items(&mut self, books: &Books) -> Vec<ItemNo> {
        while self.times.first().is_some_and(|&(time, _)| time <= books.now) {
            match self.times.pop_first() {
                Some((_, Some(item))) => self.doubted_items.push(item),
                _ => self.doubt_everything(),
            }
        }
        let mut items = mem::take(&mut self.doubted_items);
        if books.seq >= self.next_full_look {
            self.waited_for.retain(|&item| !books.items[item].waitlist.is_empty());
            let waiting = self.waited_for.iter().map(|&item| books.items[item].waitlist.len());
            self.next_full_look = books.seq + waiting.sum::<usize>() as Seq;
            items.extend(&self.waited_for);
        }
        items.iter_mut().for_each(|item| *item = books.first_rival(*item));
        items.sort_unstable();
        items.dedup();
        items
    }
}

impl Auditor {
    pub(super) fn check_waitlists_are_served(&mut self) {
        let (books, watch) = (&self.books, &mut self.watch);
        watch.forget_place();
        let items = watch.take_doubted_items(books);
        let in_items = items.into_iter().filter_map(|it| books.first_eligible(it, 0..Seq::MAX));
        let among_people = watch.doubted_people.drain(..).flat_map(|who| {
            let waits = books.people[who].waits.iter();
            waits.filter_map(move |wait| books.eligible(who, wait.item))
        });
        for Eligible { who, item, .. } in in_items.chain(among_people) {
            if watch.owing.insert(books.first_rival(item)) {
                let (person, id) = (&books.people[who].id, books.id_of(item));
                let detail = format!("{person} was left waiting for {id}, and could have had it");
                self.report.add(Fault::Unserved, books.seq, books.now, detail);
            }
        }
    }

    /// Nobody gets a seat that someone who has waited longer could have.
    pub(super) fn check_turn_had_come(&mut self, who: PersonNo, decision: &Decision) {
        let (books, watch) = (&self.books, &mut self.watch);
        if decision.action != Cause::Promote && watch.owing.is_empty() {
            return;
        }
        for item in items_among(books, decision.added.iter().map(|grant| &grant.item)) {
            let rivals = books.first_rival(item);
            let since = books.people[who].wait(item).map_or(Seq::MAX, |wait| wait.since);
            let (fault, from) = match decision.action {
                Cause::Promote => {
                    let place = watch.place.replace((rivals, since));
                    let same_run = place.filter(|&(run, _)| run == rivals);
                    (Fault::OutOfOrder, same_run.map_or(0, |(_, reached)| reached))
                }
                Cause::Apply if watch.owing.remove(&rivals) => (Fault::JumpedWaitlist, 0),
                _ => continue,
            };
            if let Some(first) = books.first_eligible(item, from..since) {
                let detail = format!(
                    "{} got {} ahead of {}, who had waited for {} since entry {}",
                    decision.person,
                    books.id_of(item),
                    books.people[first.who].id,
                    books.id_of(first.item),
                    first.since,
                );
                self.report.add(fault, books.seq, books.now, detail);
            }
        }
    }
}

impl Books {
    pub(super) fn do_waitlists_move(&self) -> bool {
        self.rules.waitlist != WaitlistMode::Off
            && self.rules.waitlist_until.is_none_or(|until| self.now < until)
    }

    fn first_rival(&self, item: ItemNo) -> ItemNo {
        self.rivals(&item).first().copied().unwrap_or(item)
    }

    /// Of those who joined this waitlist or a rival's in a range of entries.
    fn first_eligible(&self, item: ItemNo, joined: Range<Seq>) -> Option<Eligible> {
        let firsts = self.rivals(&item).iter().filter_map(|&item| {
            let listing = &self.items[item];
            let is_full = listing.record.capacity.is_some_and(|it| listing.taken >= it.into());
            if is_full || !self.do_waitlists_move() {
                return None;
            }
            let waiters = listing.waitlist.range(listing.waiting_before(joined.start)..);
            waiters
                .take_while(|(since, _)| joined.contains(since))
                .find_map(|&(_, who)| self.eligible(who, item))
        });
        firsts.min_by_key(|first| first.since)
    }

    fn eligible(&self, who: PersonNo, item: ItemNo) -> Option<Eligible> {
        let holder = &self.people[who];
        let wait = holder.wait(item).filter(|_| self.do_waitlists_move())?;
        let is_eligible = breaches(self, holder, &Plan::awaited(self, holder, wait)).is_empty();
        is_eligible.then_some(Eligible { since: wait.since, who, item })
    }
}
