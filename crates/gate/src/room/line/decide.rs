//! Turns commands, sightings and the passing of time into events.

use std::collections::BTreeMap;

use super::timing::next_poll_within;
use super::{Command, Event, Kind, Line, PROVISIONAL, Sighting, Standing, Ticket, Time, time_of};

/// How long one node's success with the origin outweighs another's failure.
const DISPUTE: Time = 30_000;

impl Line {
    /// Decides whatever is due. Call it first, before anything else at the same `now`.
    pub fn settle(&mut self, now: Time, random_seed: impl FnOnce() -> u64) {
        if self.awaits_draw && self.opens() <= now {
            self.record(Event::Drawn { seed: random_seed() }, now);
        }
        let (place_clock, pass_clock) = self.clocks(now);
        let tickets: Vec<_> = self.passes.due_by(pass_clock).map(|(id, _)| Ticket(id)).collect();
        if !tickets.is_empty() {
            self.record(Event::Lapsed { tickets }, now);
        }
        let places: Vec<_> = self.places.in_order.due_by(place_clock).map(|it| it.0).collect();
        if !places.is_empty() {
            self.record(Event::Silent { places }, now);
        }
        self.call_next(now);
    }

    /// When something is next due.
    pub fn wake_at(&self) -> Option<Time> {
        let place = self.places.in_order.next_due().map(|due| due - self.place_clock);
        let pass = self.passes.next_due().filter(|_| !self.passes_are_frozen());
        let waits = place.into_iter().chain(pass.map(|due| due - self.pass_clock));
        waits.map(|wait| self.at + wait).chain(self.awaits_draw.then(|| self.opens())).min()
    }

    /// Decides a command. Repeating one changes nothing more, unless it is a reset, a late form
    /// or a pace.
    pub fn decide(&mut self, command: &Command, now: Time) {
        if let Some(event) = self.outcome(command, now) {
            self.record(event, now);
            self.call_next(now);
        }
    }

    /// Takes note of signs of life, in a few events however many there are.
    pub fn see(&mut self, sightings: impl IntoIterator<Item = (Ticket, Sighting)>, now: Time) {
        let (mut tickets, mut polls) = (Vec::new(), BTreeMap::<u8, Vec<u64>>::new());
        let mut space = self.capacity().saturating_sub(self.passes.counted());
        for (ticket, sighting) in sightings {
            match (self.passes.get(ticket.0).map(|pass| pass.kind), sighting) {
                (None | Some(Kind::Ended), Sighting::Poll(every)) => {
                    if let Some(number) = self.places.number(ticket) {
                        polls.entry(every).or_default().push(number);
                    }
                }
                (None | Some(Kind::Ended), Sighting::Entry) if space > 0 => {
                    space -= 1;
                    tickets.push(ticket);
                }
                (None | Some(Kind::Ended), _) => {}
                (_, Sighting::Request | Sighting::Entry) => tickets.push(ticket),
                (Some(Kind::Provisional), Sighting::Answering) => {
                    self.record(Event::Extended { ticket, millis: PROVISIONAL }, now);
                }
                // They were called while this was on its way, and have been told to wait.
                (Some(Kind::Called(..)), Sighting::Poll(every)) => {
                    self.record(Event::Extended { ticket, millis: next_poll_within(every) }, now);
                }
                _ => {}
            }
        }
        for (every, mut places) in polls {
            places.sort_unstable();
            self.record(Event::Seen { every, places }, now);
        }
        if !tickets.is_empty() {
            self.record(Event::Entered { tickets }, now);
        }
        self.call_next(now);
    }

    /// Whether deciding this would change anything.
    pub fn is_changed_by(&self, command: &Command, now: Time) -> bool {
        self.outcome(command, now).is_some()
    }

    /// Applies an event, and keeps it for [`Self::take_events`].
    pub fn record(&mut self, event: Event, now: Time) {
        self.replay(&event, now);
        self.events.push(event);
    }

    /// The events decided since the last call.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    fn outcome(&self, command: &Command, now: Time) -> Option<Event> {
        match *command {
            Command::Try(ticket) => {
                let is_new = self.standing(ticket, now) == Standing::Outside;
                (is_new && self.is_free()).then_some(Event::Tried { ticket })
            }
            Command::Arrive(ticket) => self.arrival(ticket, self.is_free(), now),
            Command::Join(ticket) => self.arrival(ticket, false, now),
            Command::Leave(ticket) => {
                (self.standing(ticket, now) != Standing::Outside).then_some(Event::Left { ticket })
            }
            Command::StepAway(ticket) => match self.standing(ticket, now) {
                Standing::Inside { .. } => Some(Event::Lapsed { tickets: vec![ticket] }),
                Standing::Waiting(_) => {
                    Some(Event::Silent { places: vec![self.places.number(ticket)?] })
                }
                Standing::Outside | Standing::Asleep => None,
            },
            Command::LateForm { ticket, millis } => {
                let is_inside = matches!(self.standing(ticket, now), Standing::Inside { .. });
                (!is_inside).then_some(Event::LateForm { ticket, millis })
            }
            Command::Invite { link, ticket } => {
                let is_inside = matches!(self.standing(ticket, now), Standing::Inside { .. });
                (!is_inside).then_some(Event::Invited { link, ticket })
            }
            Command::Configure(rules) => {
                (rules != self.rules).then_some(Event::Configured { rules })
            }
            Command::Amend(ref amendment) => {
                let overrides = self.overrides.amended(amendment);
                (overrides != self.overrides).then_some(Event::Amended { overrides })
            }
            Command::Reset { everyone } => Some(Event::Reset { everyone }),
            Command::Pace { node, per_minute } => {
                self.flow().map(|_| Event::Paced { node, per_minute })
            }
            Command::Origin { node, is_down } => {
                let is_believed = !is_down || now >= self.origin_disputed_at + DISPUTE;
                (is_believed && is_down != self.origin_down_for.is_some())
                    .then_some(Event::Origin { node, is_down })
            }
        }
    }

    fn arrival(&self, ticket: Ticket, may_enter: bool, now: Time) -> Option<Event> {
        match self.standing(ticket, now) {
            Standing::Waiting(_) | Standing::Inside { .. } => None,
            Standing::Outside if may_enter => Some(Event::Entered { tickets: vec![ticket] }),
            Standing::Outside if self.is_full() => None,
            Standing::Outside => {
                Some(Event::Joined { ticket, every: self.poll_every(self.waiting(), now) })
            }
            Standing::Asleep => {
                let number = self.places.number(ticket)?;
                let (_, ahead) = self.places.in_order.ranked(number)?;
                Some(Event::Seen { every: self.poll_every(ahead, now), places: vec![number] })
            }
        }
    }

    /// Reserves the free slots in order, but none for someone who is a whole turn late.
    fn call_next(&mut self, now: Time) {
        let allowed = if self.is_paced() { self.allowance.people() } else { u32::MAX };
        let count = self.free_slots().min(self.waiting()).min(allowed) as usize;
        if count == 0 {
            return;
        }
        let (turn, (clock, _)) = (self.turn(), self.clocks(now));
        let (mut late, mut places) = (Vec::new(), Vec::new());
        for (number, place) in self.places.in_order.counting() {
            let is_late = place.seen() + next_poll_within(place.every) + turn < clock;
            if is_late { &mut late } else { &mut places }.push(number);
            if places.len() == count {
                break;
            }
        }
        if !late.is_empty() {
            self.record(Event::Silent { places: late }, now);
        }
        if !places.is_empty() {
            self.record(Event::Called { places, turn: Some(turn) }, now);
        }
    }

    fn opens(&self) -> Time {
        self.rules.opens.map_or(0, time_of)
    }
}
