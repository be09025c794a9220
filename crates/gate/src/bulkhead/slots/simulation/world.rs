//! A crowd, the slots of one or more gates, and a site. Times are in seconds.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use slab::Slab;

use super::super::{CallId, Claim, Kind, Outcome, REVIEW_EVERY, Slots, Wake};
use super::site::{Overload, Site};
use crate::limit::AdaptiveLimit;

const TIMEOUT: f64 = 60.0;
const POLL: f64 = 25.0;

/// The cost of each page, as a multiple of the mean.
#[derive(Clone, Copy, Debug)]
pub enum Costs {
    Equal,
    /// Five pages in turn, of which one costs ten times another.
    Cycle,
    Exponential,
    /// Nine in ten are small files, and one in a hundred costs 600 times as much.
    Mixed,
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub workers: usize,
    pub mean: f64,
    pub costs: Costs,
    pub overload: Overload,
    /// Requests for a page that fails at once, for each other request.
    pub errors: f64,
    /// Requests for a page that hangs, for each other request, from the second phase on.
    pub hangs: f64,
    pub polls: usize,
    pub nodes: usize,
    pub ceiling: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Phase {
    /// In the scenario's [units](Scenario::unit). The first five are not measured.
    pub length: f64,
    /// Arrivals, as a multiple of the site's first capacity.
    pub load: f64,
    pub speed: f64,
    /// As a multiple of the scenario's.
    pub workers: usize,
    /// Everyone who is due in this many units comes in the first `1 / squeeze` of them.
    pub burst: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Work delivered in time, as a share of the most possible.
    pub delivered: f64,
    pub refused: u64,
    /// The mean time that people waited for the gate, as a multiple of the mean cost.
    pub delay: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Plain(f64),
    Error,
    Hung,
    Poll,
}

struct Request {
    page: Page,
    node: usize,
    came: f64,
    call: CallId,
    is_waiting: bool,
    has_failed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Arrive,
    Poll,
    Review,
    /// With the time at which the request came, since its number is reused.
    GiveUp(usize, u64),
    End(usize),
}

type Woken = Rc<RefCell<Vec<(usize, bool)>>>;

struct Waiter(usize, Woken);

impl Wake for Waiter {
    fn wake(self, is_granted: bool) {
        self.1.borrow_mut().push((self.0, is_granted));
    }
}

impl Scenario {
    pub fn capacity(&self) -> f64 {
        self.workers as f64 / self.mean
    }

    /// The time that the site needs to show what it can do: a hundred calls, and ten in a row.
    pub fn unit(&self) -> f64 {
        let (calls, in_a_row) = match self.costs {
            Costs::Equal | Costs::Cycle => (100.0, 10.0),
            Costs::Exponential => (300.0, 10.0),
            Costs::Mixed => (1000.0, 60.0),
        };
        (calls / self.capacity()).max(in_a_row * self.mean).max(1.0)
    }

    fn patience(&self) -> f64 {
        let slowest = if matches!(self.costs, Costs::Mixed) { 300.0 } else { 30.0 };
        (slowest * self.mean).max(3.0)
    }

    pub fn run(self, phases: &[Phase], seed: u64) -> Vec<Tally> {
        let mut world = World::new(self, seed);
        phases.iter().map(|phase| world.run(phase)).collect()
    }
}

struct World {
    scenario: Scenario,
    dice: StdRng,
    site: Site,
    gates: Vec<Slots<Waiter>>,
    requests: Slab<Request>,
    events: BinaryHeap<Reverse<(u64, Event)>>,
    woken: Woken,
    epoch: Instant,
    now: f64,
    started: usize,
    /// Since the phase was last measured.
    offered: f64,
    delivered: f64,
    waited: (f64, f64),
}

impl World {
    #[expect(clippy::disallowed_methods, reason = "any instant will do to count from")]
    fn new(scenario: Scenario, seed: u64) -> Self {
        let gate = |_| {
            let mut slots = Slots::new(scenario.ceiling);
            slots.policy.insert(AdaptiveLimit::new()).set_nodes(scenario.nodes as u32);
            let id = slots.add_partition(usize::MAX);
            slots.partitions[id].queue = 10_000;
            slots.partitions[id].control(true);
            slots.reconsider(Instant::now());
            slots
        };
        let mut world = Self {
            scenario,
            dice: StdRng::seed_from_u64(seed),
            site: Site::new(scenario.workers, scenario.overload),
            gates: (0..scenario.nodes).map(gate).collect(),
            requests: Slab::new(),
            events: BinaryHeap::new(),
            woken: Woken::default(),
            epoch: Instant::now(),
            now: 0.0,
            started: 0,
            offered: 0.0,
            delivered: 0.0,
            waited: (0.0, 0.0),
        };
        world.after(0.0, Event::Arrive);
        world.after(0.0, Event::Review);
        for _ in 0..scenario.polls {
            let start = world.dice.random_range(0.0..2.0);
            world.after(start, Event::Poll);
        }
        world
    }

    fn run(&mut self, phase: &Phase) -> Tally {
        let (unit, began) = (self.scenario.unit(), self.now);
        let refused = |world: &Self| world.gates.iter().map(|gate| gate.refused).sum::<u64>();
        let refused_before = refused(self);
        (self.site.speed, self.site.workers) = (phase.speed, phase.workers * self.scenario.workers);
        self.run_until(began + 5.0 * unit, phase, began);
        (self.offered, self.delivered, self.waited) = (0.0, 0.0, (0.0, 0.0));
        self.run_until(began + phase.length * unit, phase, began);
        let most = self.site.workers as f64 * phase.speed * (phase.length - 5.0) * unit;
        Tally {
            delivered: self.delivered / most.min(self.offered),
            refused: refused(self) - refused_before,
            delay: self.waited.0 / self.waited.1 / self.scenario.mean,
        }
    }

    fn run_until(&mut self, end: f64, phase: &Phase, began: f64) {
        while self.now < end {
            let Reverse((due, event)) = *self.events.peek().unwrap();
            let answer = self.site.next_end().filter(|&at| at <= due as f64 / 1e9);
            self.now = answer.unwrap_or(due as f64 / 1e9).max(self.now);
            self.site.advance(self.now);
            if answer.is_some() {
                let request = self.site.end();
                self.end(request);
            } else {
                self.events.pop();
                self.handle(event, phase, began);
            }
            while let Some((request, is_granted)) = { self.woken.borrow_mut().pop() } {
                if is_granted { self.start(request) } else { self.leave(request) }
            }
        }
    }

    fn handle(&mut self, event: Event, phase: &Phase, began: f64) {
        let Scenario { errors, hangs, mean, .. } = self.scenario;
        match event {
            Event::Arrive => {
                let cost = self.cost() * mean;
                self.offered += cost;
                self.enter(Page::Plain(cost));
                for (share, page) in [(errors, Page::Error), (hangs * began.min(1.0), Page::Hung)] {
                    if self.dice.random_bool(share) {
                        self.enter(page);
                    }
                }
                let mut gap = self.exponential() / (phase.load * self.scenario.capacity());
                if let Some((every, squeeze)) = phase.burst {
                    let every = every * self.scenario.unit();
                    gap /= squeeze;
                    if (self.now - began + gap) % every > every / squeeze {
                        gap += every - every / squeeze;
                    }
                }
                self.after(gap, Event::Arrive);
            }
            Event::Poll => self.enter(Page::Poll),
            Event::Review => {
                let now = self.instant();
                self.gates
                    .iter_mut()
                    .filter(|gate| gate.needs_review())
                    .for_each(|it| it.review(now));
                self.after(
                    REVIEW_EVERY.as_secs_f64().max(self.scenario.mean / 20.0),
                    Event::Review,
                );
            }
            Event::GiveUp(id, came) => {
                let is_there = |it: &Request| it.is_waiting && it.came.to_bits() == came;
                if self.requests.get(id).is_some_and(is_there) {
                    self.leave(id);
                }
            }
            Event::End(id) => self.end(id),
        }
    }

    fn enter(&mut self, page: Page) {
        let (now, node) = (self.instant(), self.dice.random_range(0..self.gates.len()));
        let kind = match page {
            Page::Plain(_) => Kind { id: 0, is_page: false },
            Page::Error => Kind { id: 1, is_page: false },
            Page::Hung => Kind { id: 2, is_page: false },
            Page::Poll => Kind { id: 3, is_page: false },
        };
        let (id, came) = (self.requests.vacant_key(), self.now);
        let waiter = || Waiter(id, Rc::clone(&self.woken));
        let claim = Claim { kind, ..Claim::default() };
        let Some((call, ticket)) = self.gates[node].enter(claim, None, waiter, now) else {
            return self.again(page, 1.0);
        };
        let is_waiting = ticket.is_some();
        self.requests.insert(Request { page, node, came, call, is_waiting, has_failed: false });
        if is_waiting {
            self.after(self.scenario.patience(), Event::GiveUp(id, came.to_bits()));
        } else {
            self.start(id);
        }
    }

    fn start(&mut self, id: usize) {
        let request = &mut self.requests[id];
        request.is_waiting = false;
        self.waited = (self.waited.0 + self.now - request.came, self.waited.1 + 1.0);
        let (lasts, has_failed) = match request.page {
            Page::Plain(mut cost) => {
                if let Costs::Cycle = self.scenario.costs {
                    self.started += 1;
                    cost *= [0.3, 0.8, 0.5, 3.0, 0.4][self.started % 5];
                    request.page = Page::Plain(cost);
                }
                if self.site.begin(id, cost) {
                    return;
                }
                (0.001, true)
            }
            Page::Error => (0.001, true),
            Page::Hung => (TIMEOUT, true),
            Page::Poll => (POLL, false),
        };
        request.has_failed = has_failed;
        self.after(lasts, Event::End(id));
    }

    fn end(&mut self, id: usize) {
        let (Request { page, node, came, call, has_failed, .. }, now) =
            (self.requests.remove(id), self.instant());
        let outcome = if has_failed { Outcome::Failed } else { Outcome::Answered };
        self.gates[node].leave(call, outcome, now);
        if let Page::Plain(cost) = page
            && !has_failed
            && self.now - came <= self.scenario.patience()
        {
            self.delivered += cost;
        }
        self.again(page, 0.01);
    }

    fn leave(&mut self, id: usize) {
        let (Request { page, node, call, .. }, now) = (self.requests.remove(id), self.instant());
        self.gates[node].leave(call, Outcome::Unknown, now);
        self.again(page, 1.0);
    }

    fn again(&mut self, page: Page, pause: f64) {
        if page == Page::Poll {
            self.after(pause, Event::Poll);
        }
    }

    fn cost(&mut self) -> f64 {
        match self.scenario.costs {
            Costs::Equal | Costs::Cycle => 1.0,
            Costs::Exponential => self.exponential(),
            Costs::Mixed => match self.dice.random_range(0..100) {
                0 => 3000.0 / 52.5,
                1..10 => 200.0 / 52.5,
                _ => 5.0 / 52.5,
            },
        }
    }

    fn exponential(&mut self) -> f64 {
        -(1.0 - self.dice.random::<f64>()).ln()
    }

    fn after(&mut self, wait: f64, event: Event) {
        self.events.push(Reverse((((self.now + wait) * 1e9) as u64, event)));
    }

    fn instant(&self) -> Instant {
        self.epoch + Duration::from_secs_f64(self.now)
    }
}
