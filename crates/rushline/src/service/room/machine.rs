//! The line as a machine on a journal of its own. Time counts against people only if they can
//! reach it.

use rushline_gate::room::{Event, Line, Secret, Time};
use rushline_journal::{Machine, Mark, Store, StoreError};
use rushline_ledger::Millis;
use serde::{Deserialize, Serialize};

/// While anyone is inside or in line, the journal is never silent for longer than this.
const HEARTBEAT: Time = 2000;
/// So a silence of this length was an outage, and is not held against them.
const SHORTEST_OUTAGE: Time = 3 * HEARTBEAT;
/// After a longer outage, people are taken to have left.
const LONGEST_OUTAGE: Time = 3_600_000;

/// A process that is not serving decides what it is asked, but leaves the line's clocks standing.
/// Any node that is ready keeps them running for all.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoredLine {
    pub line: Line,
    /// This process's own state, which is not stored.
    #[serde(skip)]
    pub is_ready: bool,
}

impl Machine for StoredLine {
    type Event = Event;

    const JOURNAL: &'static str = "room";
    const SNAPSHOT_LAYOUT: u32 = 1;
    const KEEPS_HISTORY: bool = false;

    fn replay(&mut self, event: &Event, at: Millis) {
        self.line.replay(event, at.0);
    }

    fn replay_mark(&mut self, mark: &Mark, at: Millis) {
        if let Mark::ClockSet { .. } = mark {
            self.line.set_clock(at.0);
        }
    }

    fn settle(&mut self, Millis(now): Millis) {
        let outage = if self.is_ready { SHORTEST_OUTAGE } else { Time::MIN }..LONGEST_OUTAGE;
        let line = &mut self.line;
        match line.busy_at().map(|last| now - last) {
            Some(silence) if outage.contains(&silence) => line.record(Event::Interrupted {}, now),
            Some(HEARTBEAT..) => line.record(Event::Tick {}, now),
            _ => {}
        }
        line.settle(now, rand::random);
    }

    fn wake_at(&self) -> Option<Millis> {
        let heartbeat = self.line.busy_at().map(|last| last + HEARTBEAT);
        self.line.wake_at().into_iter().chain(heartbeat).min().map(Millis).filter(|_| self.is_ready)
    }

    fn take_events(&mut self) -> impl Iterator<Item = Event> {
        self.line.take_events().into_iter()
    }
}

pub fn secret_of(store: &dyn Store) -> Result<Secret, StoreError> {
    store.secret("room", rand::random()).map(Secret::new)
}

#[cfg(test)]
mod tests {
    use rushline_gate::room::{Command, Rules, Standing, Ticket};

    use super::*;

    fn node(capacity: u32, people: u64, is_ready: bool) -> StoredLine {
        let mut line = Line::default();
        line.decide(&Command::Configure(Rules::new(capacity)), 0);
        (1..=people).for_each(|id| line.decide(&Command::Arrive(Ticket(id)), 0));
        StoredLine { line, is_ready }
    }

    #[test]
    fn an_outage_ends_no_pass_and_puts_nobody_to_sleep() {
        let (mut node, mut now) = (node(1, 2, true), 20 * 60_000);
        node.settle(Millis(now));
        assert_eq!((node.line.census().inside, node.line.census().waiting), (1, 1));

        while node.line.standing(Ticket(1), now) != Standing::Outside {
            now = node.wake_at().unwrap().0;
            node.settle(Millis(now));
        }
        assert_eq!(now, 25 * 60_000);
    }

    #[test]
    fn only_the_turns_of_a_ready_node_put_people_to_sleep() {
        let mut node = node(0, 1, false);
        (1..=30).for_each(|second| node.settle(Millis(second * 1000)));
        assert_eq!((node.line.census().asleep, node.wake_at()), (0, None));

        node.is_ready = true;
        (31..40).for_each(|second| node.settle(Millis(second * 1000)));
        assert_eq!(node.line.census().asleep, 0);
        node.settle(Millis(40_000));
        assert_eq!(node.line.census().asleep, 1);
    }
}
