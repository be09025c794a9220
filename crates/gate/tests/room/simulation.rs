//! A crowd from a seed. It is judged only by what its people were told.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use rushline_gate::room::{Command, Line, Rules, Sighting, Standing, Ticket, Time};

/// Sightings are stored in bulk, this far apart.
const STEP: Time = 500;
const MINUTE: Time = 60_000;

struct Plan {
    people: usize,
    rules: Rules,
    arrive_within: Time,
    /// One in three goes away without a word, at most this long after arriving.
    patience: Time,
    stay: std::ops::Range<Time>,
    /// Keeps a copy of the line up to date from its events and snapshots.
    is_followed: bool,
}

#[derive(Default)]
struct Person {
    goes_silent_at: Option<Time>,
    /// Each counts the polls made so far, by everyone.
    arrived: u64,
    last_refused: u64,
    admitted: Option<u64>,
    /// A sample of the estimates that they were given: when, and how long.
    estimates: Vec<(Time, f64)>,
}

#[derive(Clone, Copy)]
enum Deed {
    Poll,
    Leave,
    /// Their pass has been idle for as long as it lasts.
    Lapse,
}

struct World {
    plan: Plan,
    random: StdRng,
    line: Line,
    people: Vec<Person>,
    agenda: BTreeMap<Time, Vec<(usize, Deed)>>,
    sightings: Vec<(Ticket, Sighting)>,
    polls: u64,
    /// People who have been told to come in, and whose pass has not ended.
    inside: u32,
    /// The least of that while there was a line.
    emptiest: u32,
    /// Each wait that was estimated at a minute or more, over its estimate.
    errors: Vec<f64>,
}

fn ticket(person: usize) -> Ticket {
    Ticket((person as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

impl World {
    fn run(seed: u64, plan: Plan) -> Self {
        let mut world = Self {
            random: StdRng::seed_from_u64(seed),
            line: Line::default(),
            people: Vec::new(),
            agenda: BTreeMap::new(),
            sightings: Vec::new(),
            polls: 0,
            inside: 0,
            emptiest: u32::MAX,
            errors: Vec::new(),
            plan,
        };
        world.line.decide(&Command::Configure(world.plan.rules), 0);
        for person in 0..world.plan.people {
            let arrives = world.random.random_range(0..world.plan.arrive_within);
            let patience = world.random.random_range(2 * STEP..world.plan.patience);
            let goes_silent_at = (person % 3 == 0).then_some(arrives + patience);
            world.people.push(Person { goes_silent_at, ..Person::default() });
            world.schedule(arrives, person, Deed::Poll);
        }
        let (mut copy, mut now) = (Line::default(), 0);
        while !world.agenda.is_empty() || world.line.waiting() > 0 {
            world.step(now);
            let events = world.line.take_events();
            if world.plan.is_followed {
                events.iter().for_each(|event| copy.replay(event, now));
                if now % MINUTE == 0 {
                    assert_eq!(stored(&copy), stored(&world.line), "seed {seed}");
                    let (census, text) = (copy.census(), stored(&copy));
                    assert_eq!(serde_json::from_str::<Line>(&text).unwrap().census(), census);
                }
            }
            assert!(world.inside <= world.plan.rules.capacity, "seed {seed} at {now}");
            now += STEP;
        }
        assert_eq!(world.overtaken(), 0, "seed {seed}");
        world
    }

    fn schedule(&mut self, at: Time, person: usize, deed: Deed) {
        self.agenda.entry((at + STEP - 1) / STEP * STEP).or_default().push((person, deed));
    }

    fn step(&mut self, now: Time) {
        self.line.settle(now, || 0);
        self.line.see(self.sightings.drain(..), now);
        for (person, deed) in self.agenda.remove(&now).unwrap_or_default() {
            match deed {
                Deed::Poll => self.poll(person, now),
                Deed::Leave => self.line.decide(&Command::Leave(ticket(person)), now),
                Deed::Lapse => {}
            }
            self.inside -= u32::from(!matches!(deed, Deed::Poll));
        }
        if self.line.waiting() > 0 {
            self.emptiest = self.emptiest.min(self.inside);
        }
    }

    fn poll(&mut self, index: usize, now: Time) {
        let (person, ticket) = (&mut self.people[index], ticket(index));
        if person.goes_silent_at.is_some_and(|silent| silent <= now) {
            return;
        }
        self.polls += 1;
        if person.arrived == 0 {
            person.arrived = self.polls;
            self.line.decide(&Command::Arrive(ticket), now);
        }
        let standing = self.line.standing(ticket, now);
        let Standing::Waiting(position) = standing else {
            assert!(matches!(standing, Standing::Inside { .. }), "lost their place: {standing:?}");
            return self.enter(index, now);
        };
        person.last_refused = self.polls;
        if let Some(rate) = self.line.rate().filter(|_| self.polls.is_multiple_of(20)) {
            person.estimates.push((now, f64::from(position.ahead + 1) / rate * 1000.0));
        }
        let every = self.line.poll_every(position.ahead, now);
        if position.is_news(every) {
            self.sightings.push((ticket, Sighting::Poll(every)));
        }
        let pause = Time::from(every) * self.random.random_range(750..=1000);
        self.schedule(now + pause, index, Deed::Poll);
    }

    fn enter(&mut self, index: usize, now: Time) {
        let person = &mut self.people[index];
        (person.admitted, self.inside) = (Some(self.polls), self.inside + 1);
        let long = person.estimates.iter().filter(|&&(_, wait)| wait >= MINUTE as f64);
        self.errors.extend(long.map(|&(at, wait)| (now - at) as f64 / wait));
        self.line.see([(ticket(index), Sighting::Request)], now);
        if person.goes_silent_at.is_some() {
            self.schedule(now + self.plan.rules.idle.as_millis() as Time, index, Deed::Lapse);
        } else {
            let stay = self.random.random_range(self.plan.stay.clone());
            self.schedule(now + stay, index, Deed::Leave);
        }
    }

    /// How many were told to wait after someone who came later had been let in.
    fn overtaken(&self) -> usize {
        let mut latest_first: Vec<_> = self.people.iter().collect();
        latest_first.sort_by_key(|person| std::cmp::Reverse(person.arrived));
        let mut first_in = u64::MAX;
        let was_overtaken = |person: &&&Person| {
            let was = person.last_refused > first_in;
            first_in = first_in.min(person.admitted.unwrap_or(u64::MAX));
            was
        };
        latest_first.iter().filter(was_overtaken).count()
    }

    fn assert_everyone_who_stayed_got_in(&self) {
        assert!(self.people.iter().all(|it| it.admitted.is_some() || it.goes_silent_at.is_some()));
    }
}

fn stored(line: &Line) -> String {
    serde_json::to_string(line).unwrap()
}

#[test]
fn of_100_000_people_nobody_is_overtaken_and_the_room_stays_full() {
    let plan = Plan {
        people: 100_000,
        rules: Rules { idle: Duration::from_mins(2), ..Rules::new(10_000) },
        arrive_within: 2 * MINUTE,
        patience: 2 * MINUTE,
        stay: MINUTE / 4..2 * MINUTE,
        is_followed: false,
    };
    let mut world = World::run(1, plan);

    world.assert_everyone_who_stayed_got_in();
    let left_the_line = world.people.iter().filter(|person| person.admitted.is_none()).count();
    world.errors.sort_by(f64::total_cmp);
    let [low, median, high] = [5, 50, 95].map(|it| world.errors[world.errors.len() * it / 100]);
    println!(
        "{} polls; {left_the_line} left the line; at least {} inside; \
         waits were {low:.2}, {median:.2} and {high:.2} of their estimates",
        world.polls, world.emptiest
    );
    assert!(left_the_line > 25_000);
    assert!((9_000..=10_000).contains(&world.emptiest));
    assert!(low > 0.3 && (0.8..1.2).contains(&median) && high < 1.5);
}

#[test]
fn any_small_room_keeps_order_and_its_copies_agree() {
    for seed in 0..12 {
        let mut random = StdRng::seed_from_u64(seed);
        let rules = Rules {
            turn: Duration::from_secs(random.random_range(1..40)),
            idle: Duration::from_secs(random.random_range(10..30)),
            ..Rules::new(random.random_range(1..40))
        };
        let plan = Plan {
            people: rules.capacity as usize * 12,
            rules,
            arrive_within: random.random_range(1..MINUTE),
            patience: MINUTE,
            stay: 1..9000,
            is_followed: true,
        };
        World::run(seed, plan).assert_everyone_who_stayed_got_in();
    }
}
