//! People from a seed who stand in a clockless line as the room's layer has them do.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use rushline_gate::room::{Command, Line, Position, Room, Rules, Sighting, Standing, Ticket, Time};

/// Sightings that are not urgent are stored this far apart.
const SIGHTINGS_EVERY: Time = 800;
const MOST_OPEN_POLLS: u32 = 1000;

#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// When they go away without a word, if they are still in line.
    pub gives_up_at: Option<Time>,
    /// Misses several polls, once.
    pub sleeps: bool,
    /// Has no JavaScript.
    pub reloads: bool,
}

#[derive(Default)]
struct Person {
    habits: Habits,
    slept: bool,
    /// Each counts the answers given so far, to everyone.
    placed: Option<u64>,
    last_refused: u64,
    admitted: Option<u64>,
}

pub struct Crowd {
    pub line: Line,
    pub random: StdRng,
    pub polls: u64,
    pub most_open: usize,
    people: Vec<Person>,
    due: BTreeMap<Time, Vec<usize>>,
    /// Whose polls are open, by who came first, and until when.
    open: BTreeMap<(u64, usize), Time>,
    sightings: Vec<(Ticket, Sighting)>,
    answers: u64,
}

pub fn ticket(person: usize) -> Ticket {
    Ticket((person as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// Removes what is due.
pub fn due_by<T>(agenda: &mut BTreeMap<Time, Vec<T>>, now: Time) -> Vec<T> {
    let later = agenda.split_off(&(now + 1));
    std::mem::replace(agenda, later).into_values().flatten().collect()
}

impl Crowd {
    pub fn new(seed: u64, rules: Rules) -> Self {
        let mut line = Line::default();
        line.decide(&Command::Configure(rules), 0);
        Self {
            line,
            random: StdRng::seed_from_u64(seed),
            polls: 0,
            most_open: 0,
            people: Vec::new(),
            due: BTreeMap::new(),
            open: BTreeMap::new(),
            sightings: Vec::new(),
            answers: 0,
        }
    }

    /// Someone who first asks at this time. People are numbered from 0.
    pub fn add(&mut self, at: Time, habits: Habits) {
        self.due.entry(at).or_default().push(self.people.len());
        self.people.push(Person { habits, ..Person::default() });
    }

    /// Someone who was let in and refused by the site takes a place.
    pub fn send_back(&mut self, person: usize, now: Time) {
        self.line.decide(&Command::Leave(ticket(person)), now);
        self.line.decide(&Command::Join(ticket(person)), now);
        self.answers += 1;
        self.people[person] = Person { placed: Some(self.answers), ..Person::default() };
        self.due.entry(now + 1000).or_default().push(person);
    }

    pub fn is_done(&self) -> bool {
        self.due.is_empty() && self.open.is_empty()
    }

    /// Gives those who are let in now. `has_headroom` is asked for each who has no place yet.
    pub fn step(&mut self, now: Time, mut has_headroom: impl FnMut() -> bool) -> Vec<usize> {
        self.line.settle(now, || 0);
        if now % SIGHTINGS_EVERY == 0 {
            self.line.see(self.sightings.drain(..), now);
        }
        let mut admitted = Vec::new();
        let called = self.line.census().called as usize;
        let ended = self.open.iter().enumerate().filter(|&(rank, (&(_, person), &until))| {
            until <= now || rank < called && self.line.is_unclaimed(ticket(person))
        });
        for key in ended.map(|(_, (&key, _))| key).collect::<Vec<_>>() {
            self.open.remove(&key);
            admitted.extend(self.answer(key.1, false, now));
        }
        for person in due_by(&mut self.due, now) {
            if self.people[person].habits.gives_up_at.is_some_and(|time| time <= now) {
                continue;
            }
            self.polls += 1;
            let is_new = self.people[person].placed.is_none();
            let command = if is_new && !has_headroom() { Command::Join } else { Command::Arrive };
            self.line.decide(&command(ticket(person)), now);
            admitted.extend(self.answer(person, true, now));
        }
        self.line.see(admitted.iter().map(|&person| (ticket(person), Sighting::Request)), now);
        self.line.take_events();
        self.most_open = self.most_open.max(self.open.len());
        admitted
    }

    fn answer(&mut self, index: usize, may_stay_open: bool, now: Time) -> Option<usize> {
        let (person, line) = (&mut self.people[index], &self.line);
        self.answers += 1;
        let placed = *person.placed.get_or_insert(self.answers);
        let standing = line.standing(ticket(index), now);
        let Standing::Waiting(Position { ahead, .. }) = standing else {
            assert!(matches!(standing, Standing::Inside { .. }), "lost their place: {standing:?}");
            person.admitted = Some(self.answers);
            return Some(index);
        };
        if may_stay_open && ahead < MOST_OPEN_POLLS && line.is_imminent(ahead) {
            self.sightings.push((ticket(index), Sighting::Poll(2)));
            self.open.insert((placed, index), now + Room::LONGEST_POLL.as_millis() as Time);
            return None;
        }
        let every = if person.habits.reloads { Line::reload_every } else { Line::poll_every };
        let every = every(line, ahead, now);
        self.sightings.push((ticket(index), Sighting::Poll(every)));
        person.last_refused = self.answers;
        let mut pause = Time::from(every - self.random.random_range(0..=every / 4)) * 1000;
        if person.habits.sleeps && !std::mem::replace(&mut person.slept, true) {
            pause = pause * 4 + 5000;
        }
        self.due.entry(now + pause + self.random.random_range(0..50)).or_default().push(index);
        None
    }

    /// Everyone who stayed got in, and nobody who kept polling was told to wait after someone who
    /// came later had got in.
    #[track_caller]
    pub fn assert_fair(&self, name: &str) {
        let mut latest_first: Vec<_> = self.people.iter().collect();
        latest_first.sort_by_key(|person| std::cmp::Reverse(person.placed));
        let mut first_in = u64::MAX;
        for person in latest_first {
            assert!(person.admitted.is_some() || person.habits.gives_up_at.is_some(), "{name}");
            assert!(person.slept || person.last_refused < first_in, "{name}: overtaken");
            first_in = first_in.min(person.admitted.unwrap_or(u64::MAX));
        }
    }
}
