//! Applies events. This cannot fail, and makes no choices.
//!
//! An event about a pass or a place that does not exist is a bug. A debug build asserts against it,
//! and a release build skips it.

use super::timing::next_poll_within;
use super::tree::{Entry, Tree};
use super::{
    Allowance, Draw, Event, GRACE, Kind, Line, PROVISIONAL, Pass, Place, Places, Throughput,
    Ticket, Time, millis, time_of,
};

impl Line {
    /// Applies an event that was decided at `at`, here or elsewhere.
    pub fn replay(&mut self, event: &Event, at: Time) {
        if !matches!(event, Event::Interrupted {}) {
            self.advance(at);
        }
        self.at = self.at.max(at);
        let (place_clock, pass_clock) = (self.place_clock, self.pass_clock);
        match *event {
            Event::Tick {} | Event::Interrupted {} => {}
            Event::Configured { rules } => {
                self.rules = rules;
                self.awaits_draw |= rules.opens.is_some_and(|opens| time_of(opens) > at);
            }
            Event::Amended { ref overrides } => self.overrides = overrides.clone(),
            Event::Reset { everyone } => self.reset(everyone),
            Event::Drawn { seed } => {
                let people = self.places.in_order.len();
                self.places.shuffle(seed, self.next_number);
                self.next_number += u64::from(people);
                (self.awaits_draw, self.draw) = (false, Some(Draw { at, seed, people }));
            }
            Event::Origin { node, is_down } => {
                if self.origin_down_for.is_some_and(|other| other != node) {
                    self.origin_disputed_at = at;
                }
                self.origin_down_for = is_down.then_some(node);
            }
            Event::Paced { node, per_minute } => self.allowance.set(node, per_minute),
            Event::Tried { ticket } => {
                let until = pass_clock + PROVISIONAL.min(self.rules.unused());
                self.passes.insert(ticket.0, Pass::new(Kind::Provisional, until));
            }
            Event::Entered { ref tickets } => tickets.iter().for_each(|&it| self.enter(it, None)),
            Event::Invited { link, ticket } => {
                if let Some(earlier) = self.links.get(link) {
                    self.passes.remove(earlier);
                }
                self.links.insert(link, ticket.0);
                self.enter(ticket, Some(link));
            }
            Event::Extended { ticket, millis } => {
                debug_assert!(self.passes.get(ticket.0).is_some(), "an extended pass exists");
                let extend =
                    |pass: Pass| Pass { until: pass.until.max(pass_clock + millis), ..pass };
                self.passes.update(ticket.0, |pass| pass.map(extend));
            }
            Event::Joined { ticket, every } => {
                let place = Place::new(ticket, self.waiting(), every, place_clock);
                self.places.add(self.next_number, place);
                self.next_number += 1;
            }
            Event::Seen { every, ref places } => {
                for &number in places {
                    self.places.change(number, |place| place.polled(every, place_clock));
                }
            }
            Event::Called { ref places, turn } => {
                let turn = turn.unwrap_or(millis(self.rules.turn));
                places.iter().for_each(|&number| self.call(number, turn));
            }
            Event::Silent { ref places } => {
                for &number in places {
                    match self.places.in_order.get(number) {
                        Some(Place { is_awake: true, .. }) => {
                            self.places.change(number, Place::asleep)
                        }
                        _ => _ = self.places.remove(number),
                    }
                }
            }
            Event::Lapsed { ref tickets } => {
                for &ticket in tickets {
                    debug_assert!(self.passes.get(ticket.0).is_some(), "a lapsed pass exists");
                    self.end_pass(ticket);
                }
            }
            Event::LateForm { ticket, millis } => {
                let mut pass = self.passes.get(ticket.0).unwrap_or(Pass::new(Kind::Ended, 0));
                pass.until = pass.until.max(pass_clock + millis);
                pass.late_forms = pass.late_forms.saturating_add(1);
                self.passes.insert(ticket.0, pass);
            }
            Event::Left { ticket } => {
                self.end_pass(ticket);
                self.give_up_place(ticket);
            }
        }
    }

    /// Takes `now` as the time of the last event, even if it is earlier. No time passes for anyone.
    pub fn set_clock(&mut self, now: Time) {
        (self.at, self.origin_disputed_at) = (now, self.origin_disputed_at.min(now));
        self.emptied_at = self.emptied_at.min(now);
        self.awaits_draw |= self.rules.opens.is_some_and(|opens| time_of(opens) > now);
    }

    fn advance(&mut self, at: Time) {
        let (place_clock, pass_clock) = self.clocks(at);
        if self.waiting() == 0 || self.awaits_draw {
            self.throughput = Throughput::default();
        } else if self.hold().is_none() {
            self.throughput.advance(place_clock - self.place_clock);
        }
        match self.flow() {
            Some(_) => self.allowance.advance(place_clock - self.place_clock),
            None => self.allowance = Allowance::default(),
        }
        (self.place_clock, self.pass_clock) = (place_clock, pass_clock);
    }

    fn enter(&mut self, ticket: Ticket, link: Option<u64>) {
        let (clock, rules) = (self.pass_clock, self.rules);
        let before = self.passes.update(ticket.0, |pass| {
            let (ends, link) = match pass.map(|pass| pass.kind) {
                Some(Kind::Inside { ends, link }) => (ends, link),
                _ => (clock + millis(rules.longest), link),
            };
            let until = ends.min(clock + millis(rules.idle));
            Some(Pass::new(Kind::Inside { ends, link }, until))
        });
        if before.is_none_or(|pass| matches!(pass.kind, Kind::Ended)) {
            self.give_up_place(ticket);
        }
    }

    fn call(&mut self, number: u64, turn: Time) {
        let Some(place) = self.places.remove(number) else { return };
        if self.is_paced() {
            self.allowance.take_one();
            self.throughput.count_one(self.roomful());
        }
        // Someone who was far back may have been told to wait for longer than a turn lasts.
        let next_poll = place.seen() + next_poll_within(place.every) - self.place_clock;
        let until = self.pass_clock + turn.max(next_poll);
        self.passes.insert(place.ticket.0, Pass::new(Kind::Called(number, place), until));
    }

    fn end_pass(&mut self, ticket: Ticket) {
        let Some(pass) = self.passes.remove(ticket.0) else { return };
        let frees_slot = pass.counts() && !matches!(pass.kind, Kind::Provisional);
        if frees_slot && self.hold().is_none() && !self.is_paced() {
            self.throughput.count_one(self.roomful());
            if let Kind::Inside { ends, .. } = pass.kind {
                let began = ends - millis(self.rules.longest);
                self.throughput.count_visit((self.pass_clock - began).max(0));
            }
        }
        match pass.kind {
            Kind::Provisional | Kind::Ended => {}
            Kind::Called(number, place) => self.places.add(number, place.asleep()),
            Kind::Inside { link, .. } => {
                if let Some(link) = link {
                    self.links.remove(link);
                }
                let until = self.pass_clock + GRACE;
                self.passes.insert(ticket.0, Pass::new(Kind::Ended, until));
            }
        }
    }

    fn give_up_place(&mut self, ticket: Ticket) {
        if let Some(number) = self.places.number(ticket) {
            self.places.remove(number);
        }
    }

    fn reset(&mut self, everyone: bool) {
        let stays = |pass: &Pass| !everyone && !pass.is_called();
        self.passes = Tree::of_sorted(self.passes.iter().filter(|(_, pass)| stays(pass))).into();
        self.places = Places::default();
        if everyone {
            (self.links, self.emptied_at) = (Tree::default(), self.at);
            self.generation = self.generation.wrapping_add(1);
        }
    }
}
