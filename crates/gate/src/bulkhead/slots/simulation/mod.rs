//! Seeded surges against sites of many shapes.

mod site;
mod world;

use self::site::Overload::{self, Backlog, Refuse, Taper, Thrash};
use self::world::Costs::{self, Cycle, Equal, Exponential, Mixed};
use self::world::{Phase, Scenario};

const fn site(workers: usize, mean: f64, costs: Costs, overload: Overload) -> Scenario {
    Scenario {
        workers,
        mean,
        costs,
        overload,
        errors: 0.0,
        hangs: 0.0,
        polls: 0,
        nodes: 1,
        ceiling: usize::MAX,
    }
}

const fn phase(length: f64, load: f64, speed: f64) -> Phase {
    Phase { length, load, speed, workers: 1, burst: None }
}

/// Calm, a surge, the site at half its speed, the site at full speed again, and calm.
const SURGE: [Phase; 5] = [
    phase(10.0, 0.5, 1.0),
    phase(25.0, 3.0, 1.0),
    phase(35.0, 3.0, 0.5),
    phase(25.0, 3.0, 1.0),
    phase(15.0, 0.5, 1.0),
];

/// Over `seeds` runs, the site delivers nine tenths of its capacity in each overload, and nearly
/// everything otherwise.
#[track_caller]
fn assert_holds(scenario: Scenario, phases: &[Phase], seeds: u64) {
    assert_delivers(0.9, scenario, phases, seeds);
}

#[track_caller]
fn assert_delivers(share: f64, scenario: Scenario, phases: &[Phase], seeds: u64) {
    let runs: Vec<_> = (0..seeds).map(|seed| scenario.run(phases, seed)).collect();
    for (at, phase) in phases.iter().enumerate() {
        let mean = runs.iter().map(|run| run[at].delivered).sum::<f64>() / seeds as f64;
        let least = if phase.load > 1.0 { share } else { 0.97 };
        assert!(mean >= least, "{mean:.2} in phase {at} of {scenario:?}: {runs:.2?}");
    }
}

fn on_both(check: impl Fn(Overload)) {
    [Backlog, Thrash].into_iter().for_each(check);
}

#[test]
fn a_small_site_is_at_its_capacity_five_seconds_after_each_change() {
    let phases = [
        phase(10.0, 0.5, 1.0),
        phase(15.0, 3.0, 1.0),
        phase(15.0, 3.0, 0.5),
        phase(15.0, 0.5, 1.0),
    ];
    on_both(|overload| {
        for seed in 0..10 {
            let run = site(10, 0.1, Cycle, overload).run(&phases, seed);
            let [calm, surge, slowed, after] = run[..] else { panic!() };
            assert!(
                surge.delivered.min(slowed.delivered) >= 0.9,
                "{overload:?}, seed {seed}: {run:.2?}"
            );
            assert!(calm.delay.max(after.delay) < 0.05, "{overload:?}, seed {seed}: {run:.2?}");
            assert_eq!(calm.refused, 0);
        }
    });
}

#[test]
fn a_second_surge_is_met_as_quickly_as_the_first() {
    let (calm, surge) = (phase(40.0, 0.5, 1.0), phase(15.0, 3.0, 1.0));
    on_both(|overload| {
        assert_holds(site(10, 0.1, Cycle, overload), &[calm, surge, calm, surge], 4)
    });
}

#[test]
fn sites_of_few_workers_hold() {
    on_both(|overload| {
        assert_holds(site(2, 0.002, Equal, overload), &SURGE, 1);
        // Chance alone tips two workers that thrash at half of their capacity, so the calm is calmer.
        let phases = [phase(10.0, 0.3, 1.0), SURGE[1], SURGE[2], SURGE[3]];
        assert_holds(site(2, 5.0, Exponential, overload), &phases, 4);
        assert_holds(site(7, 0.7, Exponential, overload), &SURGE, 8);
    });
}

#[test]
fn a_site_of_2000_workers_holds() {
    let phases = [phase(6.0, 0.5, 1.0), phase(9.0, 2.0, 1.0), phase(9.0, 1.1, 0.5)];
    on_both(|overload| assert_holds(site(2_000, 5.0, Exponential, overload), &phases, 1));
}

#[test]
fn pages_of_very_mixed_cost_hold() {
    on_both(|overload| assert_holds(site(16, 0.08, Mixed, overload), &SURGE, 5));
}

#[test]
fn a_fast_error_page_is_not_taken_for_health_or_for_overload() {
    on_both(|overload| {
        assert_holds(Scenario { errors: 0.5, ..site(24, 0.2, Exponential, overload) }, &SURGE, 5)
    });
    assert_holds(site(24, 0.2, Exponential, Refuse), &SURGE, 5);
}

#[test]
fn a_cold_start_in_a_surge_finds_the_capacity_even_under_a_ceiling_that_is_too_high() {
    on_both(|overload| {
        for ceiling in [usize::MAX, 50] {
            assert_holds(
                Scenario { ceiling, ..site(12, 0.15, Exponential, overload) },
                &SURGE[1..3],
                10,
            );
        }
    });
}

#[test]
fn a_cold_start_in_a_tenfold_surge_recovers() {
    let phases = [phase(7.0, 10.0, 1.0), phase(20.0, 10.0, 1.0)];
    on_both(|overload| {
        for seed in 0..4 {
            let run = site(10, 0.1, Cycle, overload).run(&phases, seed);
            assert!(run[1].delivered >= 0.9, "{overload:?}, seed {seed}: {run:.2?}");
        }
    });
}

#[test]
fn two_hundred_long_polls_take_nothing_from_the_pages() {
    on_both(|overload| {
        assert_holds(Scenario { polls: 200, ..site(12, 0.15, Exponential, overload) }, &SURGE, 8)
    });
}

#[test]
fn a_page_that_hangs_takes_nothing_from_the_others() {
    on_both(|overload| {
        assert_holds(Scenario { hangs: 0.1, ..site(12, 0.15, Exponential, overload) }, &SURGE, 8)
    });
}

#[test]
fn the_limit_follows_workers_that_come_and_go() {
    let surge = phase(25.0, 5.0, 1.0);
    let phases = [SURGE[0], surge, Phase { workers: 4, ..surge }, surge];
    on_both(|overload| assert_holds(site(12, 0.15, Exponential, overload), &phases, 2));
}

#[test]
fn a_surge_that_is_slight_or_tenfold_is_held_too() {
    on_both(|overload| {
        for surge in [phase(40.0, 1.2, 1.0), phase(15.0, 10.0, 1.0)] {
            assert_holds(site(12, 0.15, Exponential, overload), &[SURGE[0], surge], 2);
        }
    });
}

#[test]
fn a_site_that_fills_up_gradually_gives_most_of_what_it_has() {
    assert_delivers(0.8, site(12, 0.15, Exponential, Taper), &SURGE, 8);
}

#[test]
fn three_gates_share_a_site() {
    on_both(|overload| {
        assert_delivers(
            0.85,
            Scenario { nodes: 3, ..site(36, 0.15, Exponential, overload) },
            &SURGE[..3],
            2,
        )
    });
}

/// The figures in the manual, on seeds that no other test uses.
#[test]
#[ignore = "takes minutes without --release"]
fn sweep() {
    let plain = |overload| site(20, 0.25, Exponential, overload);
    for overload in [Backlog, Thrash] {
        for (scenario, phases, seeds) in [
            (site(2, 0.002, Exponential, overload), &SURGE[..4], 10),
            (site(3, 5.0, Exponential, overload), &SURGE[..4], 40),
            (plain(overload), &SURGE[..4], 40),
            (site(2_000, 5.0, Exponential, overload), &SURGE[..4], 2),
            (site(30, 0.1, Mixed, overload), &SURGE[..4], 10),
            (Scenario { errors: 0.5, ..plain(overload) }, &SURGE[..4], 40),
            (plain(overload), &SURGE[1..2], 40),
            (Scenario { polls: 200, ..plain(overload) }, &SURGE[..4], 40),
            (Scenario { hangs: 0.1, ..plain(overload) }, &SURGE[..4], 40),
            (Scenario { nodes: 3, workers: 60, ..plain(overload) }, &SURGE[..4], 10),
            (plain(if overload == Backlog { Taper } else { Refuse }), &SURGE[..4], 40),
        ] {
            let runs = (1_000..1_000 + seeds)
                .flat_map(|seed| scenario.run(phases, seed).into_iter().zip(phases));
            let shares: Vec<_> =
                runs.filter(|(_, phase)| phase.load > 1.0).map(|it| it.0.delivered).collect();
            let mean = shares.iter().sum::<f64>() / shares.len() as f64;
            let low = shares.iter().filter(|&&share| share < 0.9).count();
            println!(
                "{mean:.2}, {low} of {} under 0.90, {} phases: {scenario:?}",
                shares.len(),
                phases.len()
            );
            assert!(mean > 0.8);
        }
    }
    for scenario in
        [site(3, 5.0, Exponential, Backlog), plain(Backlog), site(30, 0.1, Mixed, Backlog)]
    {
        let is_refused = |&seed: &u64| scenario.run(&[phase(30.0, 0.8, 1.0)], seed)[0].refused > 0;
        println!(
            "{} of 100 refused anyone at 0.8: {scenario:?}",
            (1_000..1_100).filter(is_refused).count()
        );
    }
}

#[test]
fn a_healthy_site_has_nobody_refused() {
    let sites = [
        (2, 5.0, Equal),
        (2, 0.004, Exponential),
        (10, 0.1, Cycle),
        (24, 0.2, Exponential),
        (16, 0.08, Mixed),
        (300, 3.0, Exponential),
    ];
    for (workers, mean, costs) in sites {
        let scenario = site(workers, mean, costs, Backlog);
        // A second, or three pages in a row.
        let moment = f64::max(1.0, 3.0 * mean) / scenario.unit();
        let bursts = |every, squeeze, load| Phase {
            burst: Some((every * moment, squeeze)),
            ..phase(15.0, load, 1.0)
        };
        let steady = phase(20.0, if matches!(costs, Mixed) { 0.6 } else { 0.8 }, 1.0);
        let phases =
            [steady, bursts(5.0, 100.0, 0.5), phase(10.0, 0.1, 1.0), bursts(4.0, 3.0, 0.6), steady];
        for seed in 0..3 {
            let run = scenario.run(&phases, seed);
            assert!(
                run.iter().all(|tally| tally.refused == 0),
                "seed {seed} of {scenario:?}: {run:.2?}"
            );
        }
    }
}
