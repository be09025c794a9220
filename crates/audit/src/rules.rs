//! Every rule that a plan would break.

use std::sync::LazyLock;

use rushline_ledger::{Code, Credits, Id, Millis, Person, Phase, Requirement};
use smallvec::SmallVec;

use super::{
    books::{Books, Holder, Holding, ItemNo, Listing},
    plan::{Plan, Reserves, Take, counted_credits},
};

static UNLISTED: LazyLock<Person> = LazyLock::new(Person::default);

pub(super) struct Breach {
    pub code: Code,
    pub item: ItemNo,
    /// False for what no override can allow.
    pub can_be_waived: bool,
    /// Seats beyond the capacity of the item or its pool.
    pub excess: u64,
}

pub(super) type Breaches = SmallVec<[Breach; 2]>;

pub(super) fn breaches(books: &Books, who: &Holder, plan: &Plan) -> Breaches {
    let case = Case { books, who, person: who.record.as_deref().unwrap_or(&UNLISTED), plan };
    let mut found = Breaches::new();
    let breach = |code, item| Breach { code, item, can_be_waived: true, excess: 0 };

    if case.has_come(books.rules.cancel_until) {
        let granted = case.seats_in(&plan.leaving).filter(|seat| seat.unconfirmed.is_none());
        found.extend(granted.map(|seat| breach(Code::Closed, seat.item)));
    }
    for (index, take) in plan.taking.iter().enumerate() {
        let (item, earlier) = (take.item, &plan.taking[..index]);
        let never = |code| Breach { can_be_waived: false, ..breach(code, item) };
        if who.record.is_none() && books.admits_only_listed() {
            found.push(never(Code::UnknownPerson));
        }
        if books.items[item].record.cancelled.is_some() {
            found.push(never(Code::Closed));
        }
        let broken = case.alone(take).into_iter().chain(case.beside_others(take, earlier));
        found.extend(broken.filter(|rule| rule.1).map(|(code, _)| breach(code, item)));
        if plan.is_new_request {
            found.extend(case.outside_phases().map(|code| breach(code, item)));
        }
        if let Some(excess) = case.lack_of_room(take, earlier) {
            found.push(Breach { excess, ..breach(Code::Full, item) });
        }
    }
    found
}

/// Whether two group or tag names are one.
pub(super) fn alike(one: &str, other: &str) -> bool {
    one == other || lower_case(one).eq(lower_case(other))
}

fn lower_case(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_lowercase)
}

struct Case<'a, 'p> {
    books: &'a Books,
    who: &'a Holder,
    person: &'a Person,
    plan: &'a Plan<'p>,
}

impl<'a> Case<'a, '_> {
    fn alone(&self, take: &Take) -> [(Code, bool); 6] {
        let (item, person) = (&self.books.items[take.item].record, self.person);
        let is_early = [item.opens, person.opens].iter().flatten().any(|it| self.books.now < it.at);
        [
            (Code::Blocked, person.blocked.is_some()),
            (Code::NotOpen, is_early && self.plan.is_new_request),
            (Code::Closed, self.has_come(item.closes.map(|closes| closes.at))),
            (Code::NotEligible, !self.is_included_by(&item.open_to)),
            (Code::Prerequisite, item.requires.as_ref().is_some_and(|it| !self.has_completed(it))),
            (Code::Limit, take.quantity > self.books.rules.max_quantity),
        ]
    }

    fn beside_others(&self, take: &Take, earlier: &[Take]) -> [(Code, bool); 4] {
        let (books, rules) = (self.books, &self.books.rules);
        let new = &books.items[take.item];
        let kept = self.who.seats.iter().filter(|seat| !self.plan.leaving.contains(&seat.item));
        let others: SmallVec<[(&Listing, u32, Credits); 8]> = kept
            .map(|seat| (&books.items[seat.item], seat.quantity, seat.credits))
            .chain(earlier.iter().map(|it| (&books.items[it.item], it.quantity, it.credits)))
            .filter(|(other, ..)| other.record.term == new.record.term)
            .collect();

        let course = &new.record.course;
        let repeats = !course.is_empty() && others.iter().any(|it| it.0.record.course == *course);
        let clashes = others.iter().any(|it| it.0.calendar.overlaps(&new.calendar, rules.clashes));
        let passes_limit = rules.limits.iter().any(|limit| {
            let counts = |other: &Listing| {
                other.record.tags.iter().any(|tag| alike(tag, &limit.tag))
                    && other.calendar.shares(limit.per, &new.calendar)
            };
            let held = others.iter().filter(|it| counts(it.0)).map(|it| u64::from(it.1));
            counts(new) && held.sum::<u64>() + u64::from(take.quantity) > limit.max.into()
        });
        let worth = |listing: &Listing, chosen| {
            u64::from(counted_credits(&listing.record, Some(chosen)).hundredths())
        };
        let adds = worth(new, take.credits);
        let total = adds + others.iter().map(|it| worth(it.0, it.2)).sum::<u64>();
        [
            (Code::SameCourse, repeats),
            (Code::Clash, clashes),
            (Code::Limit, passes_limit),
            (Code::CreditLimit, adds > 0 && total > self.cap_in_hundredths()),
        ]
    }

    fn outside_phases(&self) -> Option<Code> {
        let is_open = |phase: &Phase| self.has_begun(phase) && !self.has_come(phase.closes);
        if self.books.rules.phases.is_empty() || self.phases().any(is_open) {
            return None;
        }
        let are_over = self.phases().count() > 0 && self.phases().all(|it| self.has_begun(it));
        Some(if are_over { Code::Closed } else { Code::NotOpen })
    }

    /// The most generous of the open phases, or else of those that closed last.
    fn cap_in_hundredths(&self) -> u64 {
        let amount = |cap: Option<Credits>| cap.map_or(u64::MAX, |cap| cap.hundredths().into());
        let own = self.person.max_credits;
        let usual = amount(own.or(self.books.rules.max_credits));
        let begun = || self.phases().filter(|phase| self.has_begun(phase));
        let lasted_to = |phase: &Phase| phase.closes.unwrap_or(Millis(i64::MAX)).min(self.after());
        let latest = begun().map(lasted_to).max();
        let in_force = begun().filter(|phase| Some(lasted_to(phase)) == latest);
        let caps = in_force.map(|phase| match phase.max_credits {
            None => usual,
            cap => amount(cap).min(amount(own)),
        });
        caps.max().unwrap_or(usual)
    }

    /// `Some(0)` if there are seats enough, but they are kept for others.
    fn lack_of_room(&self, take: &Take, earlier: &[Take]) -> Option<u64> {
        let (books, wanted) = (self.books, u64::from(take.quantity));
        let listing = &books.items[take.item];
        let freed = || self.seats_in(self.plan.freed());
        let returned = freed().find(|seat| seat.item == take.item);
        let taken = listing.taken.saturating_sub(returned.map_or(0, |seat| seat.quantity.into()));
        let empty = listing.record.capacity.map(|seats| u64::from(seats).saturating_sub(taken));

        let empty_in_pool = listing.record.pool.as_ref().map(|pool| {
            let seats = |item: ItemNo, quantity: u32| {
                if books.items[item].pool() == Some(&pool.name) { quantity.into() } else { 0 }
            };
            let more: u64 = earlier.iter().map(|it| seats(it.item, it.quantity)).sum();
            let fewer: u64 = freed().map(|it| seats(it.item, it.quantity)).sum();
            (u64::from(pool.capacity) + fewer)
                .saturating_sub(books.taken_in_pool(&pool.name) + more)
        });
        let room = empty.into_iter().chain(empty_in_pool).min()?;
        if wanted > room {
            return Some(wanted - room);
        }

        // A grant draws on one group's seats at most.
        let (mut kept_back, mut own) = (0, 0);
        for reserve in &listing.record.reserved {
            if self.has_come(reserve.until.map(|until| until.at)) {
                continue;
            }
            let is_this = |group: Option<&Id>| group.is_some_and(|it| alike(it, &reserve.group));
            let back = returned.filter(|seat| is_this(seat.reserved.as_ref()));
            let unfilled = (u64::from(reserve.seats) + back.map_or(0, |it| u64::from(it.quantity)))
                .saturating_sub(listing.taken_by(&reserve.group));
            kept_back += unfilled;
            let is_drawn_on = match take.draws_on {
                Reserves::Any => true,
                Reserves::Only(group) => is_this(group),
            };
            if is_drawn_on && self.belongs_to(&reserve.group) {
                own = unfilled.max(own);
            }
        }
        (wanted > empty?.saturating_sub(kept_back) + own).then_some(0)
    }

    fn has_completed(&self, requirement: &Requirement) -> bool {
        fn bare(course: &str) -> impl Iterator<Item = char> {
            course.split_whitespace().flat_map(lower_case)
        }
        match requirement {
            Requirement::All(parts) => parts.iter().all(|part| self.has_completed(part)),
            Requirement::Any(parts) => parts.iter().any(|part| self.has_completed(part)),
            Requirement::Course(course) => {
                self.person.completed.iter().any(|done| bare(done).eq(bare(course)))
            }
        }
    }

    fn seats_in(&self, items: &'a [ItemNo]) -> impl Iterator<Item = &'a Holding> {
        items.iter().filter_map(|&item| self.who.seat(item))
    }

    fn phases(&self) -> impl Iterator<Item = &'a Phase> {
        self.books.rules.phases.iter().filter(|phase| self.is_included_by(&phase.groups))
    }

    fn belongs_to(&self, group: &str) -> bool {
        self.person.groups.iter().any(|own| alike(own, group))
    }

    fn is_included_by(&self, groups: &[Id]) -> bool {
        groups.is_empty() || groups.iter().any(|group| self.belongs_to(group))
    }

    fn has_begun(&self, phase: &Phase) -> bool {
        phase.opens.is_none() || self.has_come(phase.opens)
    }

    fn has_come(&self, time: Option<Millis>) -> bool {
        time.is_some_and(|time| time < self.after())
    }

    /// The first instant that is still to come.
    fn after(&self) -> Millis {
        self.books.now.plus(1)
    }
}
