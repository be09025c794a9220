//! A ledger with a clock, and short ways to ask it things.

use jiff::civil::Weekday;
pub use rushline_ledger::*;

pub const MINUTE: i64 = 60_000;
pub const DAY: i64 = 24 * 60 * MINUTE;

pub struct Office {
    pub ledger: Ledger,
    pub now: Millis,
}

impl Office {
    pub fn new(items: impl IntoIterator<Item = Item>) -> Self {
        let mut office = Self { ledger: Ledger::default(), now: Millis(0) };
        office.edit(Edit::items(items));
        office
    }

    pub fn with_rules(
        items: impl IntoIterator<Item = Item>,
        change: impl FnOnce(&mut Rules),
    ) -> Self {
        let mut office = Self::new(items);
        office.change_rules(change);
        office
    }

    pub fn edit(&mut self, edit: Edit) {
        self.ledger.edit("registrar", &edit, self.now).unwrap();
    }

    pub fn change_rules(&mut self, change: impl FnOnce(&mut Rules)) {
        let mut rules = self.ledger.rules().clone();
        change(&mut rules);
        self.edit(Edit::rules(rules));
    }

    /// Adds a record without closing the ledger to those who have none.
    pub fn describe(&mut self, person: Person) {
        self.edit(Edit { lists_people: false, ..Edit::people([person]) });
    }

    pub fn at(&mut self, millis: i64) -> &mut Self {
        self.now = Millis(millis);
        self.ledger.settle(self.now);
        self
    }

    pub fn answer(&mut self, ask: &Ask) -> Answer {
        self.ledger.ask(ask, self.now)
    }

    /// The name of the outcome, or the refusal's code.
    pub fn ask(&mut self, ask: Ask) -> &'static str {
        self.answer(&ask).result.map_or_else(|refusal| refusal.code().name(), Outcome::name)
    }

    pub fn apply(&mut self, person: &str, items: &str) -> &'static str {
        self.ask(apply(person, items))
    }

    pub fn cancel(&mut self, person: &str, items: &str) -> &'static str {
        self.ask(Ask { action: Action::Cancel, ..apply(person, items) })
    }

    pub fn confirm(&mut self, person: &str, items: &str) -> &'static str {
        self.ask(Ask { action: Action::Confirm, ..apply(person, items) })
    }

    #[track_caller]
    pub fn seat(&mut self, people: &str, items: &str) {
        people.split(' ').for_each(|person| assert_eq!(self.apply(person, items), "granted"));
    }

    #[track_caller]
    pub fn line_up(&mut self, people: &str, item: &str) {
        people
            .split(' ')
            .for_each(|it| assert_eq!(self.ask(waiting(apply(it, item))), "waitlisted"));
    }

    pub fn holders(&self, item: &str) -> String {
        spaced(self.ledger.holders(item).into_iter().map(|(person, _)| person))
    }

    pub fn waiters(&self, item: &str) -> String {
        spaced(self.stock(item).waitlist().iter().map(|waiter| &waiter.person))
    }

    pub fn seats(&self, person: &str) -> String {
        spaced(self.ledger.seats_of(self.ledger.account(person)).map(|(item, ..)| &item.id))
    }

    pub fn free(&self, item: &str) -> u64 {
        self.ledger.catalogue().free(self.stock(item)).unwrap()
    }

    fn stock(&self, item: &str) -> &Stock {
        self.ledger.catalogue().get(item).unwrap()
    }
}

fn spaced<'a>(ids: impl Iterator<Item = &'a Id>) -> String {
    ids.map(Id::as_str).collect::<Vec<_>>().join(" ")
}

pub fn ids<C: FromIterator<Id>>(spaced: &str) -> C {
    spaced.split(' ').map(Id::from).collect()
}

pub fn apply(person: &str, items: &str) -> Ask {
    Ask::apply("portal", person, items.split(' '))
}

pub fn swap(person: &str, from: &str, to: &str) -> Ask {
    Ask { drop: ids(from), ..apply(person, to) }
}

pub fn waiting(ask: Ask) -> Ask {
    Ask { waitlist: true, ..ask }
}

pub fn holding(ask: Ask) -> Ask {
    Ask { hold_ms: Some(5 * MINUTE), ..ask }
}

pub fn several(quantity: u32, ask: Ask) -> Ask {
    Ask { quantity: Some(quantity), ..ask }
}

/// An item worth 3 credits.
pub fn item(id: &str, capacity: u32) -> Item {
    let credits = Some(CreditChoice::Fixed(Credits::whole(3)));
    Item { capacity: Some(capacity), credits, ..Item::new(id) }
}

/// Times are written like 1030 for half past ten.
pub fn on_monday(start: u16, end: u16, item: Item) -> Item {
    let [start, end] = [start, end].map(|time| time / 100 * 60 + time % 100);
    let days = [Weekday::Monday].into_iter().collect();
    Item {
        meetings: vec![Meeting::Weekly(Weekly { days, start, end, from: None, until: None })],
        ..item
    }
}

pub fn pooled(capacity: u32, item: Item) -> Item {
    Item { pool: Some(Pool { name: "shared".into(), capacity }), ..item }
}

pub fn member(id: &str, groups: &str) -> Person {
    Person { groups: ids(groups), ..Person::new(id) }
}

pub fn moment(millis: i64) -> Option<Moment> {
    Some(Millis(millis).into())
}
