//! A journal that a real ledger writes, turn by turn, and that a test can then tamper with.

use rushline_audit::{Fault, Report};
use rushline_journal::{Batch, Head, Machine};
use rushline_ledger::*;

use crate::support::Site;

/// 09:00 on 29 March 2027 in Los Angeles.
pub const NINE: Millis = Millis(1_806_336_000_000);

pub struct Script {
    pub ledger: Ledger,
    pub now: Millis,
    pub turns: Vec<(Millis, Vec<Event>)>,
}

impl Script {
    pub fn new(items: impl IntoIterator<Item = Item>) -> Self {
        let mut script = Self { ledger: Ledger::default(), now: NINE, turns: Vec::new() };
        script.edit(Edit::items(items));
        script
    }

    pub fn turn(&mut self, act: impl FnOnce(&mut Ledger, Millis)) -> &mut Self {
        self.ledger.settle(self.now);
        act(&mut self.ledger, self.now);
        self.turns.push((self.now, self.ledger.take_events().collect()));
        self
    }

    pub fn at(&mut self, millis_after_nine: i64) -> &mut Self {
        self.now = NINE.plus(millis_after_nine);
        self
    }

    pub fn edit(&mut self, edit: Edit) -> &mut Self {
        self.turn(|ledger, now| _ = ledger.edit("registrar", &edit, now).unwrap())
    }

    pub fn ask(&mut self, ask: Ask) -> &mut Self {
        self.turn(|ledger, now| drop(ledger.ask(&ask, now)))
    }

    pub fn apply(&mut self, person: &str, item: &str) -> &mut Self {
        self.ask(apply(person, item))
    }

    pub fn wait(&mut self, person: &str, item: &str) -> &mut Self {
        self.ask(Ask { waitlist: true, ..apply(person, item) })
    }

    pub fn cancel(&mut self, person: &str, item: &str) -> &mut Self {
        self.ask(Ask::new(Action::Cancel, "portal", person, [item]))
    }

    /// Appends a decision that no ledger made.
    pub fn forge(&mut self, decision: Decision) -> &mut Self {
        self.turns.push((self.now, vec![Event::Decision(decision)]));
        self
    }

    /// Takes the journal's last entry away.
    pub fn pop(&mut self) -> Decision {
        let last = self.turns.last_mut().unwrap().1.pop();
        let Some(Event::Decision(decision)) = last else { panic!("{last:?}") };
        decision
    }

    pub fn batches(&self) -> Vec<Batch> {
        self.turns.iter().fold(Vec::new(), |mut batches, (at, events)| {
            let head = batches.last().map_or(Head::default(), Batch::head);
            batches.extend(Batch::seal(head, *at, events.iter()).unwrap());
            batches
        })
    }

    pub fn site(&self) -> Site {
        site_with(&self.batches())
    }

    pub fn audit(&self) -> Report {
        rushline_audit::run(&*self.site().store()).unwrap()
    }

    pub fn faults(&self) -> Vec<Fault> {
        self.audit().findings.iter().map(|finding| finding.fault).collect()
    }
}

pub fn site_with(batches: &[Batch]) -> Site {
    let site = Site::new();
    site.store().lock(Ledger::JOURNAL, 0).unwrap().0.commit(batches).unwrap();
    site
}

pub fn apply(person: &str, item: &str) -> Ask {
    Ask::apply("portal", person, [item])
}

pub fn on_monday(item: Item) -> Item {
    let days = [jiff::civil::Weekday::Monday].into_iter().collect();
    let weekly = Weekly { days, start: 600, end: 660, from: None, until: None };
    Item { meetings: vec![Meeting::Weekly(weekly)], ..item }
}
