//! Made-up records and requests, from a world so small that they keep colliding.

use std::sync::Arc;

use jiff::{
    SignedDuration,
    civil::{Date, Weekday, date},
};
use rand::{prelude::*, rngs::Xoshiro256PlusPlus};
use rushline_ledger::*;

pub const SECOND: i64 = 1000;
pub const DAY: i64 = 86_400 * SECOND;
const ITEMS: u32 = 7;
const PEOPLE: u32 = 12;
const GROUPS: &[&str] = &["senior", "Senior", "bio", "BIO"];
const TAGS: &[&str] = &["lab", "Lab", "gym"];

#[derive(Clone, Debug)]
pub enum Command {
    Ask(Ask),
    Edit(Edit),
    Withdraw(Id, Option<Id>),
    /// Creates the key, or revokes it if it exists.
    ToggleKey(u8),
    RevokeLinks(Option<Id>),
}

pub struct Dice {
    rng: Xoshiro256PlusPlus,
    pub now: Millis,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: SeedableRng::seed_from_u64(seed), now: Millis(1_800_000_000 * SECOND) }
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        self.rng.random_range(0..limit)
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.rng).unwrap().clone()
    }

    pub fn maybe<T>(&mut self, odds: u32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(odds).then(|| make(self))
    }

    pub fn up_to<T>(&mut self, most: u32, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| make(self)).collect()
    }

    /// Lands on a whole second or just before one, since that is where every deadline is.
    pub fn step_clock(&mut self) {
        let step = match self.below(200) {
            0 => DAY - self.pick(&[0, 5]) * SECOND,
            1..=10 => -self.pick(&[1, 5]) * SECOND,
            11..=70 => SECOND,
            _ => return,
        };
        let early = i64::from(self.one_in(4));
        self.now = Millis(self.next_second().0 + step - early);
    }

    pub fn opening_edit(&mut self) -> Command {
        let items = (0..ITEMS).map(|number| self.item(format!("item{number}").into()));
        let mut edit = Edit::items(items.collect::<Vec<_>>());
        edit.people =
            (1..PEOPLE).map(|it| Arc::new(self.person(format!("who{it}.").into()))).collect();
        edit.rules = Some(Arc::new(self.rules()));
        // One edit may not give a pool two capacities.
        for pool in edit.items.iter_mut().filter_map(|item| Arc::make_mut(item).pool.as_mut()) {
            pool.capacity = 3;
        }
        Command::Edit(edit)
    }

    /// `seen` lets people ask about what they hold, as real ones do.
    pub fn command(&mut self, seen: &Ledger) -> Command {
        let (item, person) = (self.item_id(), self.person_id());
        match self.below(200) {
            0..=5 => Command::Edit(Edit::items([self.item(item)])),
            6..=9 => {
                let old = seen.catalogue().get(&item).map(|stock| Item::clone(&stock.item));
                let old = old.unwrap_or_else(|| Item::new(item));
                let capacity = Some(self.below(5));
                Command::Edit(Edit::items([Item { capacity, cancelled: None, ..old }]))
            }
            10..=13 => {
                let people = Edit::people([self.person(person)]);
                Command::Edit(Edit { lists_people: self.one_in(4), ..people })
            }
            14..=17 => Command::Edit(Edit::rules(self.rules())),
            18 => Command::Withdraw(item, (!self.one_in(4)).then(|| self.item_id())),
            19 if self.one_in(2) => Command::RevokeLinks(self.maybe(2, |_| person)),
            19 => Command::ToggleKey(self.below(2) as u8),
            _ => Command::Ask(self.ask(person, seen)),
        }
    }

    pub fn person_id(&mut self) -> Id {
        format!("who{}.", self.below(PEOPLE)).into()
    }

    fn item_id(&mut self) -> Id {
        if self.one_in(80) { "nothing".into() } else { format!("item{}", self.below(ITEMS)).into() }
    }

    fn ask(&mut self, person: Id, seen: &Ledger) -> Ask {
        let seats = || seen.seats_of(seen.account(&person));
        let held: Vec<_> = seats().map(|(item, ..)| item.id.clone()).collect();
        let has_hold = seats().any(|(_, seat, _)| seat.pending().is_some());
        let own = |dice: &mut Self| match held.is_empty() || dice.one_in(6) {
            true => dice.item_id(),
            false => dice.pick(&held),
        };
        let count = self.pick(&[1, 1, 1, 1, 1, 1, 2, 3]);
        let mut ask = Ask::new(Action::Apply, self.pick(&["portal", "app"]), &person, [""; 0]);
        if self.one_in(if has_hold { 2 } else { 40 }) {
            (ask.action, ask.items) = (Action::Confirm, (0..count).map(|_| own(self)).collect());
        } else if self.one_in(if held.is_empty() { 20 } else { 3 }) {
            (ask.action, ask.items) = (Action::Cancel, (0..count).map(|_| own(self)).collect());
        } else {
            ask.items = (0..count).map(|_| self.item_id()).collect();
            ask.drop = self.up_to(2, own).into_iter().collect();
            ask.waitlist = !self.one_in(4);
            ask.quantity = self.maybe(6, |dice| dice.below(4));
            ask.credits = self.maybe(10, |dice| dice.credits(4));
            ask.hold_ms = self.maybe(5, |dice| dice.pick(&[1, 3, 10]) * SECOND);
        }
        if self.one_in(15) {
            let rules = Code::ALL.iter().copied().filter(|code| code.is_rule());
            ask.overrides = rules.filter(|_| self.one_in(2)).collect();
            ask.reason = Some("the dean agreed".into());
        }
        if self.one_in(2) { ask.keyed(&self.below(60).to_le_bytes()) } else { ask }
    }

    fn item(&mut self, id: Id) -> Item {
        let choices = [
            CreditChoice::Fixed(self.credits(4)),
            CreditChoice::Between(Credits::whole(1), Credits::whole(3)),
            CreditChoice::OneOf(vec![Credits::whole(2), Credits::whole(4)]),
        ];
        let course = |name: &str| Requirement::Course(name.into());
        let either = Requirement::Any(vec![course("M 1"), course("M 2")]);
        let requirements = [either.clone(), Requirement::All(vec![either, course("C 1")])];
        let reserve = |dice: &mut Self| Reserve {
            group: dice.group(),
            seats: 1 + dice.below(2),
            until: (!dice.one_in(4)).then(|| dice.soon().into()),
        };
        let pool = |dice: &mut Self| Pool {
            name: dice.pick(&["shared", "shared", "other"]).into(),
            capacity: 1 + dice.below(5),
        };
        let mut reserved = self.maybe(3, |dice| dice.up_to(3, reserve)).unwrap_or_default();
        // A sheet cannot name a group twice.
        let mut groups = std::collections::HashSet::new();
        reserved.retain(|reserve| groups.insert(reserve.group.to_lowercase()));
        Item {
            course: self.pick(&["", "", "", "A", "B"]).into(),
            term: self.pick(&["fall", "fall", "fall", "fall", "spring"]).into(),
            credits: (!self.one_in(6)).then(|| self.pick(&choices)),
            capacity: (!self.one_in(12)).then(|| self.pick(&[0, 1, 1, 1, 2, 2, 2, 3, 4])),
            meetings: self.up_to(2, Self::meeting),
            tags: self.up_to(2, |dice| dice.pick(TAGS).into()),
            opens: self.maybe(12, |dice| dice.soon().into()),
            closes: self.maybe(20, |dice| dice.soon().into()),
            open_to: self.maybe(10, Self::group).into_iter().collect(),
            requires: self.maybe(10, |dice| dice.pick(&requirements)),
            reserved,
            pool: self.maybe(3, pool),
            ..Item::new(id)
        }
    }

    fn meeting(&mut self) -> Meeting {
        let (hour, hours) = (self.pick(&[0, 9, 10, 11, 23]), self.pick(&[1, 1, 2]));
        if self.one_in(3) {
            let start = self.date().at(hour, 0, 0, 0);
            let end = start.saturating_add(SignedDuration::from_hours(hours.into()));
            return Meeting::Dated(Dated { start, end });
        }
        let days = [Weekday::Sunday, Weekday::Monday, Weekday::Tuesday];
        Meeting::Weekly(Weekly {
            days: days.into_iter().filter(|_| self.one_in(2)).collect(),
            start: hour as u16 * 60,
            end: (hour + hours) as u16 * 60,
            from: self.maybe(3, Self::date),
            until: self.maybe(3, Self::date),
        })
    }

    fn person(&mut self, id: Id) -> Person {
        Person {
            groups: self.up_to(3, Self::group),
            max_credits: self.maybe(6, |dice| dice.credits(9)),
            completed: self.up_to(3, |dice| dice.pick(&["M 1", "m2", "c 1"]).into()),
            opens: self.maybe(10, |dice| dice.soon().into()),
            blocked: self.maybe(15, |_| "fees".into()),
            ..Person::new(id)
        }
    }

    fn rules(&mut self) -> Rules {
        use WaitlistMode::{Enrol, Off, Offer};
        let phase = |dice: &mut Self| Phase {
            groups: dice.maybe(3, Self::group).into_iter().collect(),
            opens: dice.maybe(2, Self::soon),
            closes: dice.maybe(2, Self::soon),
            max_credits: dice.maybe(2, |dice| dice.credits(6)),
        };
        let limit = |dice: &mut Self| Limit {
            tag: dice.pick(TAGS).into(),
            max: 1 + dice.below(2),
            per: dice.pick(&[Period::Day, Period::Week, Period::Term]),
        };
        Rules {
            time_zone: None,
            max_credits: self.maybe(2, |dice| dice.credits(6) + Credits::whole(3)),
            clashes: self.pick(&[Clashes::All, Clashes::All, Clashes::Weekly, Clashes::Off]),
            people: self.maybe(3, |dice| dice.pick(&[People::Anyone, People::Listed])),
            waitlist: self.pick(&[Enrol, Enrol, Enrol, Enrol, Enrol, Offer, Offer, Offer, Off]),
            offer_for_ms: self.pick(&[2, 8]) * SECOND,
            max_quantity: 1 + self.below(3),
            cancel_until: self.maybe(6, Self::soon),
            waitlist_until: self.maybe(8, Self::soon),
            phases: self.maybe(2, |dice| dice.up_to(4, phase)).unwrap_or_default(),
            limits: self.up_to(2, limit),
        }
    }

    fn group(&mut self) -> Id {
        self.pick(GROUPS).into()
    }

    fn credits(&mut self, most: u32) -> Credits {
        Credits::from_hundredths(self.below(most + 1) * 100 + self.pick(&[0, 0, 0, 50]))
    }

    /// A Sunday, Monday or Tuesday.
    fn date(&mut self) -> Date {
        date(2027, 3, self.pick(&[1, 2, 7, 8, 9]))
    }

    fn soon(&mut self) -> Millis {
        self.next_second().plus((i64::from(self.below(14)) - 2) * SECOND)
    }

    fn next_second(&self) -> Millis {
        Millis((self.now.0 + SECOND - 1) / SECOND * SECOND)
    }
}
