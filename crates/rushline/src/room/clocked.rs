//! The line as one server takes turns on it. Time counts against people only if they can reach it.

use rushline_gate::room::{Event, Line, Time};
use rushline_ledger::Millis;
use serde::{Deserialize, Serialize};

use crate::journal::{Machine, Mark};

/// The line itself tells whether a longer silence was an outage, or everyone has gone home.
const SHORT_SILENCE: Time = 60_000;

/// A node that is starting or stopping decides what it is asked, but leaves the line's clocks
/// standing. Any node that is ready keeps them running for all.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Clocked {
    pub line: Line,
    /// This node's own state, which is not stored.
    #[serde(skip)]
    pub is_ready: bool,
}

impl Machine for Clocked {
    type Event = Event;

    const JOURNAL: &'static str = Line::JOURNAL;
    const SNAPSHOT_LAYOUT: u32 = Line::SNAPSHOT_LAYOUT;
    const KEEPS_HISTORY: bool = Line::KEEPS_HISTORY;

    fn replay(&mut self, event: &Event, at: Millis) {
        Machine::replay(&mut self.line, event, at);
    }

    fn replay_mark(&mut self, mark: &Mark, at: Millis) {
        self.line.replay_mark(mark, at);
    }

    fn settle(&mut self, now: Millis) {
        let silence = self.line.busy_at().map(|last| now.0 - last);
        if !self.is_ready && silence.is_some_and(|silence| silence < SHORT_SILENCE) {
            self.line.record(Event::Interrupted {}, now.0);
        }
        Machine::settle(&mut self.line, now);
    }

    fn wake_at(&self) -> Option<Millis> {
        Machine::wake_at(&self.line).filter(|_| self.is_ready)
    }

    fn take_events(&mut self) -> impl Iterator<Item = Event> {
        Machine::take_events(&mut self.line)
    }
}

#[cfg(test)]
mod tests {
    use rushline_gate::room::{Command, Rules, Ticket};

    use super::*;

    #[test]
    fn only_the_turns_of_a_ready_node_put_people_to_sleep() {
        let mut node = Clocked::default();
        node.line.decide(&Command::Configure(Rules::new(0)), 0);
        node.line.decide(&Command::Arrive(Ticket(1)), 0);

        (1..=30).for_each(|second| node.settle(Millis(second * 1000)));
        assert_eq!((node.line.census().asleep, node.wake_at()), (0, None));

        node.is_ready = true;
        (31..40).for_each(|second| node.settle(Millis(second * 1000)));
        assert_eq!(node.line.census().asleep, 0);
        node.settle(Millis(40_000));
        assert_eq!(node.line.census().asleep, 1);
    }
}
