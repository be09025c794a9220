//! Slots are used, even where visits are over in seconds.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::RngExt;
use rushline_gate::room::{Command, Rules, Sighting, Time};

use crate::crowd::{Crowd, Habits, due_by, ticket};

const STEP: Time = 20;

/// All come within 5 s. One in ten gives up within 30 s, one in twenty sleeps, and one in twenty
/// has no JavaScript. Gives the share of slot time that was not used while there was a line.
fn unused(seed: u64, people: usize, capacity: u32, visit: Range<Time>) -> f64 {
    let mut crowd = Crowd::new(seed, Rules::new(capacity));
    for _ in 0..people {
        let (random, mut habits) = (&mut crowd.random, Habits::default());
        let comes = random.random_range(0..5000);
        habits.gives_up_at =
            random.random_bool(0.1).then(|| comes + random.random_range(1..30_000));
        (habits.sleeps, habits.reloads) = (random.random_bool(0.05), random.random_bool(0.05));
        crowd.add(comes, habits);
    }
    let (mut leaving, mut inside, mut now) = (BTreeMap::<_, Vec<_>>::new(), 0, 0);
    let (mut used, mut offered) = (0_u32, 0_u32);
    while !crowd.is_done() {
        for person in due_by(&mut leaving, now) {
            crowd.line.decide(&Command::Leave(ticket(person)), now);
            inside -= 1;
        }
        for person in crowd.step(now, || true) {
            leaving.entry(now + crowd.random.random_range(visit.clone())).or_default().push(person);
            inside += 1;
        }
        assert!(inside <= capacity, "seed {seed} at {now}");
        if crowd.line.waiting() > 0 {
            (used, offered) = (used + inside, offered + capacity);
        }
        now += STEP;
    }
    let unused = 1.0 - f64::from(used) / f64::from(offered);
    println!(
        "{people} people, {capacity} slots, visits of {visit:?} ms: {:.1}% unused, a line for {} s, \
         {:.1} polls each, {} open at most",
        unused * 100.0,
        Time::from(offered / capacity) * STEP / 1000,
        crowd.polls as f64 / people as f64,
        crowd.most_open
    );
    crowd.assert_fair(&format!("seed {seed}"));
    unused
}

#[test]
fn of_20_000_people_nobody_is_overtaken_and_500_slots_are_used() {
    assert!(unused(1, 20_000, 500, 1000..4000) < 0.15);
}

#[test]
fn slots_are_used_in_rooms_of_other_sizes_and_speeds() {
    let rooms = [(400, 10, 1000..4000), (6000, 100, 200..1800), (1500, 100, 5000..40_000)];
    for (seed, (people, capacity, visit)) in (0..).zip(rooms) {
        assert!(unused(seed, people, capacity, visit) < 0.15);
    }
}

#[test]
fn a_turn_is_not_cut_short_because_long_visits_end_in_a_wave() {
    let mut line = Crowd::new(0, Rules::new(100)).line;
    for now in (0..330_000).step_by(50) {
        line.settle(now, || 0);
        if now < 15_000 {
            line.decide(&Command::Arrive(ticket(now as usize / 50)), now);
        }
        if now % 1000 == 0 && now < 305_000 {
            let waiting = (100..300).map(ticket).filter(|&it| !line.is_unclaimed(it));
            line.see(waiting.map(|it| (it, Sighting::Poll(2))).collect::<Vec<_>>(), now);
        }
    }
    assert_eq!(line.census().called, 100);
}
