//! Whether one decision was right, given the books just before it.

use rushline_ledger::{
    Cause, Code, CreditChoice, Deadline, Decision, Id, Joined, Outcome, Refusal, WaitlistMode,
};

use super::{
    Auditor, Fault,
    books::{Books, Holder, PersonNo},
    plan::{ItemNos, Plan, counted_credits, held_among, items_among},
    rules::{Breach, breaches},
};

impl Auditor {
    pub(super) fn check_decision(&mut self, who: PersonNo, decision: &Decision) {
        let report = &mut self.report;
        report.decisions += 1;
        report.grants += u64::from(!decision.added.is_empty());
        report.overrides += u64::from(!decision.overrode.is_empty());
        report.refusals += u64::from(decision.refusal.is_some());
        report.promotions += u64::from(decision.action == Cause::Promote);
        report.holds += u64::from(decision.until.is_some());

        let books = &self.books;
        let mut case = Case { books, who: &books.people[who], decision, found: Vec::new() };
        report.oversold += case.examine();
        for (fault, detail) in case.found {
            report.add(fault, books.seq, books.now, detail);
        }
        self.check_turn_had_come(who, decision);
    }
}

struct Case<'a> {
    books: &'a Books,
    who: &'a Holder,
    decision: &'a Decision,
    found: Vec<(Fault, String)>,
}

/// All that a decision should change.
#[derive(Default)]
struct Change<'a> {
    seats: Plan<'a>,
    confirmed: ItemNos,
    left: ItemNos,
    joined: Option<Joined>,
}

impl<'a> Case<'a> {
    /// Gives the number of seats oversold.
    fn examine(&mut self) -> u64 {
        let (books, decision) = (self.books, self.decision);
        let done = Plan::recorded(books, self.who, decision);
        let due = match (&decision.refusal, decision.action) {
            (Some(refusal), _) => self.refused(refusal),
            (None, Cause::Apply) if decision.outcome == Outcome::Waitlisted => self.waitlisted(),
            (None, Cause::Apply) => Some(self.granting(self.asked())),
            (None, Cause::Cancel) => Some(self.giving_up_items()),
            (None, Cause::Confirm) => self.confirmed(),
            (None, Cause::Promote) => self.promoted(),
            (None, Cause::Lapse) => self.lapsed(),
            (None, Cause::Withdraw) => self.withdrawn(),
        };
        if !due.is_some_and(|due| self.is_exactly(&due, &done)) {
            let (person, items) = (&decision.person, decision.items.join(", "));
            let detail = format!("this is not what {person} asked for or was due in {items}");
            self.found.push((Fault::WrongChange, detail));
        }
        // What a confirmation gives up was judged with the hold, and a withdrawal is not a choice.
        if done.taking.is_empty() && !matches!(decision.action, Cause::Apply | Cause::Cancel) {
            return 0;
        }
        breaches(books, self.who, &done).iter().map(|breach| self.answer_for(breach)).sum()
    }

    fn is_exactly(&self, due: &Change, done: &Plan) -> bool {
        let (books, decision) = (self.books, self.decision);
        due.seats.moves_the_same_seats_as(done)
            && decision.added.len() == done.taking.len()
            && decision.dropped.len() == done.freed().len()
            && items_among(books, &decision.confirmed) == due.confirmed
            && items_among(books, &decision.left) == due.left
            && decision.joined == due.joined
    }

    /// Reports a breach unless someone overrode it. Gives the number of seats oversold.
    fn answer_for(&mut self, breach: &Breach) -> u64 {
        let Decision { by, person, overrode, .. } = self.decision;
        if breach.can_be_waived && overrode.contains(&breach.code) && !by.is_empty() {
            return 0;
        }
        let (item, rule) = (self.books.id_of(breach.item), breach.code.name());
        self.found.push(match (breach.code, breach.excess) {
            (Code::Full, 0) => {
                (Fault::BrokenRule, format!("{person} got a seat in {item} reserved for others"))
            }
            (Code::Full, excess) => {
                (Fault::Oversold, format!("{person} got {excess} more of {item} than was free"))
            }
            _ => (Fault::BrokenRule, format!("`{rule}` should have stopped {person} in {item}")),
        });
        breach.excess
    }

    fn refused(&mut self, refusal: &Refusal) -> Option<Change<'a>> {
        if !self.is_true(refusal) {
            let (person, code) = (&self.decision.person, refusal.code().name());
            let detail = format!("`{code}` did not apply to {person}, who was told: {refusal}");
            self.found.push((Fault::UnjustRefusal, detail));
        }
        Some(Change::default())
    }

    fn is_true(&self, refusal: &Refusal) -> bool {
        let (books, who, decision) = (self.books, self.who, self.decision);
        let breaks = |code: Code, item: Option<&Id>| {
            let plan = match decision.action {
                Cause::Apply => self.asked(),
                Cause::Cancel => self.giving_up_items().seats,
                _ => return false,
            };
            let is_named = |breach: &Breach| item.is_none_or(|id| id == books.id_of(breach.item));
            breaches(books, who, &plan).iter().any(|breach| breach.code == code && is_named(breach))
        };
        match refusal {
            Refusal::UnknownItem { item } => {
                (decision.items.contains(item) || decision.drop.contains(item))
                    && books.item_named(item).is_none()
            }
            Refusal::UnknownPerson { .. } => {
                let is_stranger = who.record.is_none() && who.has_nothing();
                (is_stranger && books.admits_only_listed()) || breaks(Code::UnknownPerson, None)
            }
            Refusal::Full { item, .. } => breaks(Code::Full, Some(item)) && !self.wants_to_wait(),
            Refusal::Closed { item, rule: Deadline::WaitlistUntil, .. } => {
                breaks(Code::Full, Some(item)) && self.have_waitlists_closed()
            }
            Refusal::CreditLimit { item, .. }
            | Refusal::Limit { item, .. }
            | Refusal::Clash { item, .. }
            | Refusal::SameCourse { item, .. }
            | Refusal::NotOpen { item, .. }
            | Refusal::Closed { item, .. }
            | Refusal::NotEligible { item, .. }
            | Refusal::Prerequisite { item, .. } => breaks(refusal.code(), Some(item)),
            Refusal::Blocked { .. } => breaks(Code::Blocked, None),
            Refusal::Expired { item } => {
                decision.action == Cause::Confirm
                    && decision.items.contains(item)
                    && held_among(books, who, [item]).is_empty()
            }
            Refusal::InvalidCredits { item, .. } => books.item_named(item).is_some_and(|item| {
                let (record, asked) = (&books.items[item].record, decision.asked.credits);
                let has_choice = !matches!(record.credits, None | Some(CreditChoice::Fixed(_)));
                (has_choice || decision.items.len() == 1)
                    && asked.is_some_and(|it| it != counted_credits(record, asked))
            }),
            // These answers are never recorded.
            Refusal::KeyReused | Refusal::Busy => false,
        }
    }

    fn waitlisted(&mut self) -> Option<Change<'a>> {
        let (books, decision) = (self.books, self.decision);
        let [item] = items_among(books, &decision.items)[..] else { return None };
        let mut broken = breaches(books, self.who, &self.asked());
        if broken.iter().all(|breach| breach.code != Code::Full) {
            let (person, id) = (&decision.person, books.id_of(item));
            let detail = format!("{person} was put on the waitlist of {id}, which had room");
            self.found.push((Fault::UnjustRefusal, detail));
        }
        broken.retain(|breach| breach.code != Code::Full);
        if self.have_waitlists_closed() {
            broken.push(Breach { code: Code::Closed, item, can_be_waived: true, excess: 0 });
        }
        broken.iter().for_each(|breach| _ = self.answer_for(breach));

        let wait = self.who.wait(item);
        let place = books.items[item].waiting_before(wait.map_or(books.seq, |it| it.since)) + 1;
        let wants = Joined {
            quantity: decision.asked.quantity.unwrap_or(1),
            credits: decision.asked.credits,
        };
        let is_repeat = wait.is_some_and(|wait| wait.wants == wants && wait.drop == decision.drop);
        (self.wants_to_wait() && decision.position == u32::try_from(place).ok())
            .then(|| Change { joined: (!is_repeat).then_some(wants), ..Change::default() })
    }

    fn confirmed(&mut self) -> Option<Change<'a>> {
        let (books, who) = (self.books, self.who);
        let named = items_among(books, &self.decision.items);
        let (mut confirmed, mut replaced) = (ItemNos::new(), Vec::new());
        for &item in &named {
            let seat = who.seat(item)?;
            let Some(hold) = &seat.unconfirmed else { continue };
            if hold.until <= books.now {
                let (person, id, until) = (&who.id, books.id_of(item), hold.until);
                let detail = format!("{person} confirmed {id}, whose time had ended at {until}");
                self.found.push((Fault::ConfirmedLate, detail));
            }
            confirmed.push(item);
            let is_spared = |other| {
                named.contains(&other) && who.seat(other).is_some_and(|it| it.seq > seat.seq)
            };
            let goes = |id: &&Id| books.item_named(id).is_some_and(|other| !is_spared(other));
            replaced.extend(hold.replaces.iter().filter(goes));
        }
        let seats = Plan::giving_up(held_among(books, who, replaced));
        confirmed.retain(|item| !seats.leaving.contains(item));
        Some(Change { seats, confirmed, ..Change::default() })
    }

    fn promoted(&self) -> Option<Change<'a>> {
        let (books, decision) = (self.books, self.decision);
        let wait = self.who.wait(books.item_named(decision.items.first()?)?)?;
        let plan = Plan::awaited(books, self.who, wait);
        let until = plan.is_tentative.then(|| books.now.plus(books.rules.offer_for_ms));
        (books.do_waitlists_move() && decision.until == until && decision.drop == wait.drop)
            .then(|| self.granting(plan))
    }

    fn lapsed(&self) -> Option<Change<'a>> {
        let seats = self.giving_up_items().seats;
        let has_run_out = |&item| {
            let hold = self.who.seat(item).and_then(|seat| seat.unconfirmed.as_ref());
            hold.is_some_and(|hold| hold.until <= self.books.now)
        };
        seats.leaving.iter().all(has_run_out).then(|| Change { seats, ..Change::default() })
    }

    /// Staff choose where people move to, so only the rules limit what is added.
    fn withdrawn(&self) -> Option<Change<'a>> {
        let (books, decision) = (self.books, self.decision);
        let [item] = items_among(books, &decision.items)[..] else { return None };
        books.items[item].record.cancelled.as_ref()?;
        let from = self.giving_up_items();
        let taking = Plan::recorded(books, self.who, decision).taking;
        let is_new = taking.iter().all(|take| self.who.seat(take.item).is_none());
        let mut change = self.granting(Plan { taking, ..from.seats });
        change.left.extend(from.left);
        is_new.then_some(change)
    }

    fn asked(&self) -> Plan<'a> {
        let Decision { items, drop, asked, .. } = self.decision;
        Plan::asked(self.books, self.who, items, drop, *asked)
    }

    fn granting(&self, seats: Plan<'a>) -> Change<'a> {
        let mut left: ItemNos = seats.taking.iter().map(|take| take.item).collect();
        left.retain(|item| self.who.wait(*item).is_some());
        left.sort_unstable();
        Change { seats, left, ..Change::default() }
    }

    fn giving_up_items(&self) -> Change<'a> {
        let mut left = items_among(self.books, &self.decision.items);
        left.retain(|item| self.who.wait(*item).is_some());
        let seats = Plan::giving_up(held_among(self.books, self.who, &self.decision.items));
        Change { seats, left, ..Change::default() }
    }

    fn wants_to_wait(&self) -> bool {
        self.decision.asked.waitlist
            && self.books.rules.waitlist != WaitlistMode::Off
            && matches!(items_among(self.books, &self.decision.items)[..],
                [item] if self.who.seat(item).is_none())
    }

    fn have_waitlists_closed(&self) -> bool {
        self.books.rules.waitlist_until.is_some_and(|until| until <= self.books.now)
    }
}
