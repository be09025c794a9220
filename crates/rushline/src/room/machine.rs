//! The line as a machine on a journal of its own.

use rushline_gate::room::{Event, Line, Secret, Time};
use rushline_ledger::Millis;

use crate::journal::{Machine, Mark, Store, StoreError};

/// While anyone is inside or in line, the journal is never silent for longer than this.
const HEARTBEAT: Time = 2000;
/// So a silence of this length was an outage, and is not held against them. After an hour they
/// have gone home.
const OUTAGE: std::ops::Range<Time> = 3 * HEARTBEAT..3_600_000;

impl Machine for Line {
    type Event = Event;

    const JOURNAL: &'static str = "room";
    const SNAPSHOT_LAYOUT: u32 = 1;
    const KEEPS_HISTORY: bool = false;

    fn replay(&mut self, event: &Event, at: Millis) {
        self.replay(event, at.0);
    }

    fn replay_mark(&mut self, mark: &Mark, at: Millis) {
        if let Mark::ClockSet { .. } = mark {
            self.set_clock(at.0);
        }
    }

    fn settle(&mut self, Millis(now): Millis) {
        match self.busy_at().map(|last| now - last) {
            Some(silence) if OUTAGE.contains(&silence) => self.record(Event::Interrupted {}, now),
            Some(HEARTBEAT..) => self.record(Event::Tick {}, now),
            _ => {}
        }
        self.settle(now, rand::random);
    }

    fn wake_at(&self) -> Option<Millis> {
        let heartbeat = self.busy_at().map(|last| last + HEARTBEAT);
        self.wake_at().into_iter().chain(heartbeat).min().map(Millis)
    }

    fn take_events(&mut self) -> impl Iterator<Item = Event> {
        self.take_events().into_iter()
    }
}

pub fn secret_of(store: &dyn Store) -> Result<Secret, StoreError> {
    store.secret("room", rand::random()).map(Secret::new)
}

#[cfg(test)]
mod tests {
    use rushline_gate::room::{Command, Rules, Standing, Ticket};

    use super::*;

    #[test]
    fn an_outage_ends_no_pass_and_puts_nobody_to_sleep() {
        let mut line = Line::default();
        line.decide(&Command::Configure(Rules::new(1)), 0);
        [1, 2].into_iter().for_each(|id| line.decide(&Command::Arrive(Ticket(id)), 0));
        let mut now = 20 * 60_000;
        Machine::settle(&mut line, Millis(now));
        assert_eq!((line.census().inside, line.census().waiting), (1, 1));

        while line.standing(Ticket(1), now) != Standing::Outside {
            now = Machine::wake_at(&line).unwrap().0;
            Machine::settle(&mut line, Millis(now));
        }
        assert_eq!(now, 25 * 60_000);
    }
}
