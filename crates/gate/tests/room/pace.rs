//! A crowd of ten times a site's capacity, a clockless line and the pacer, on a model of the gate.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, UNIX_EPOCH};

use rand::{RngExt, rngs::StdRng};
use rushline_gate::Load;
use rushline_gate::room::{Command, Pacer, Rules, Sighting, Time};

use crate::crowd::{Crowd, Habits, due_by, ticket};

const STEP: Time = 10;

#[derive(Clone, Copy, Debug)]
struct Plan {
    workers: usize,
    /// The mean, in milliseconds, as is `think`.
    page: f64,
    pages: u32,
    think: f64,
    /// How many requests each page after the first makes.
    later_requests: u32,
    /// The crowd is enough to fill the site for this long.
    seconds: Time,
    come_within: Time,
    /// The site runs at half speed through the second quarter of that.
    slows: bool,
    /// The crowd comes before the room opens.
    is_early: bool,
    /// No queue shows for this many milliseconds, as while the gate has yet to find its limit.
    blind_for: Time,
    /// Each has a share of the workers, and of the requests.
    nodes: usize,
}

const USUAL: Plan = Plan {
    workers: 10,
    page: 100.0,
    pages: 5,
    think: 2000.0,
    later_requests: 1,
    seconds: 120,
    come_within: 12,
    slows: false,
    is_early: false,
    blind_for: 0,
    nodes: 1,
};

#[derive(Clone, Copy)]
struct Click {
    person: usize,
    /// `None` for what a page loads besides itself.
    page: Option<u32>,
    is_newcomers: bool,
}

/// Workers behind a queue. Once that has stood for 3 s, a long wait is refused.
#[derive(Default)]
struct Node {
    load: Load,
    pacer: Pacer,
    queue: VecDeque<(Time, Click)>,
    emptied_at: Time,
    running: BTreeMap<Time, Vec<Click>>,
}

#[derive(Default)]
struct Outcome {
    /// Workers, at each step while there was a line, but for the first 15 s after an opening.
    busy: usize,
    available: usize,
    requests: u32,
    refused: u32,
}

fn exponential(random: &mut StdRng, mean: f64) -> f64 {
    -mean * (1.0 - random.random::<f64>()).ln()
}

impl Node {
    /// Gives the clicks that have ended, and whether each was served.
    fn step(&mut self, page: f64, random: &mut StdRng, now: Time) -> Vec<(Click, bool)> {
        let mut ended: Vec<_> =
            due_by(&mut self.running, now).into_iter().map(|it| (it, true)).collect();
        let load = &mut self.load;
        (load.running, load.finished) =
            (load.running - ended.len(), load.finished + ended.len() as u64);
        load.is_standing = now - self.emptied_at > 3000;
        while let Some(&(since, click)) = self.queue.front() {
            if load.is_standing && (now - since) as f64 > (4.0 * page).max(1250.0) {
                load.refused += 1;
                ended.push((click, false));
            } else if load.running < load.limit {
                load.running += 1;
                let takes = page / 2.0 + exponential(random, page / 2.0);
                self.running.entry(now + takes as Time - STEP / 2).or_default().push(click);
            } else {
                break;
            }
            self.queue.pop_front();
        }
        load.queued = self.queue.len();
        if self.queue.is_empty() {
            self.emptied_at = now;
        }
        ended
    }

    fn take(&mut self, click: Click, now: Time) {
        self.queue.push_back((now, click));
        self.load.queued += 1;
    }
}

/// Gives the share of its capacity at which the site ran, and of requests from inside that it refused.
fn run(seed: u64, plan: Plan) -> (f64, f64) {
    let length = plan.seconds * 1000;
    let opens = if plan.is_early { plan.come_within * 1000 } else { 0 };
    let time = UNIX_EPOCH + Duration::from_millis(opens.unsigned_abs());
    let mut crowd = Crowd::new(seed, Rules { opens: Some(time), ..Rules::paced() });
    let each = 1 + (plan.pages - 1) * plan.later_requests;
    for _ in 0..(length as f64 * plan.workers as f64 / plan.page) as u32 / each {
        let comes = crowd.random.random_range(0..plan.come_within * 1000);
        let gives_up = crowd.random.random_bool(0.05).then_some(comes + length / 4);
        crowd.add(comes, Habits { gives_up_at: gives_up, ..Habits::default() });
    }
    let mut nodes: Vec<Node> = (0..plan.nodes).map(|_| Node::default()).collect();
    nodes.iter_mut().for_each(|node| node.load.limit = plan.workers / plan.nodes);
    let (mut clicks, mut outcome) = (BTreeMap::<_, Vec<Click>>::new(), Outcome::default());
    let mut now = 0;
    while !(crowd.is_done() && clicks.is_empty() && nodes.iter().all(|it| it.load.running == 0)) {
        let is_slow = plan.slows && (length / 4..length / 2).contains(&now);
        let page = if is_slow { plan.page * 2.0 } else { plan.page };
        let is_newcomers = crowd.line.is_free();
        let entrance = &mut nodes[crowd.random.random_range(0..plan.nodes)];
        let admitted =
            crowd.step(now, || now < plan.blind_for || entrance.pacer.has_headroom(entrance.load));
        let firsts =
            admitted.into_iter().map(|person| Click { person, page: Some(1), is_newcomers });
        for click in firsts.chain(due_by(&mut clicks, now)) {
            nodes[crowd.random.random_range(0..plan.nodes)].take(click, now);
        }
        for (id, node) in (0..).zip(&mut nodes) {
            for (click, is_served) in node.step(page, &mut crowd.random, now) {
                if click.is_newcomers && !is_served {
                    crowd.send_back(click.person, now);
                    continue;
                }
                (outcome.requests, outcome.refused) =
                    (outcome.requests + 1, outcome.refused + u32::from(!is_served));
                if let Some(page) = click.page.filter(|&page| page < plan.pages) {
                    let think = plan.think * crowd.random.random_range(0.5..1.5);
                    let requests = (0..plan.later_requests).map(|number| Click {
                        page: (number == 0).then_some(page + 1),
                        is_newcomers: false,
                        ..click
                    });
                    clicks.entry(now + think as Time).or_default().extend(requests);
                }
            }
            if now % Pacer::EVERY.as_millis() as Time == 0
                && let Some(per_minute) = node.pacer.pace(node.load, crowd.line.flow(), now)
            {
                crowd.line.decide(&Command::Pace { node: id, per_minute }, now);
            }
            if crowd.line.waiting() > 0 && (!plan.is_early || now > opens + 15_000) {
                outcome.busy += node.load.running;
                outcome.available += node.load.limit;
            }
        }
        now += STEP;
    }
    if !plan.is_early {
        crowd.assert_fair(&format!("seed {seed}, {plan:?}"));
    }
    let used = outcome.busy as f64 / outcome.available as f64;
    let refused = f64::from(outcome.refused) / f64::from(outcome.requests);
    println!("{:.0}% used, {:.2}% refused: seed {seed}, {plan:?}", used * 100.0, refused * 100.0);
    (used, refused)
}

#[track_caller]
fn assert_full_and_working(plans: impl IntoIterator<Item = Plan>) {
    for (seed, plan) in (0..).zip(plans) {
        let (used, refused) = run(seed, plan);
        assert!(used > 0.8 && refused < 0.01, "seed {seed}, {plan:?}");
    }
}

#[test]
fn visits_of_any_length_fill_the_site_and_do_not_flood_it() {
    let visits = [(1, 0.0, 120), (2, 8000.0, 120), (5, 2000.0, 120), (10, 5000.0, 300)];
    assert_full_and_working(visits.into_iter().flat_map(|(pages, think, seconds)| {
        [1, seconds / 10].map(|come_within| Plan { pages, think, seconds, come_within, ..USUAL })
    }));
}

#[test]
fn the_line_follows_a_site_of_5_pages_a_second() {
    let small = Plan { seconds: 600, come_within: 60, ..USUAL };
    assert_full_and_working(
        [(1, 200.0), (10, 2000.0)]
            .into_iter()
            .flat_map(|(workers, page)| [1, 5].map(|pages| Plan { workers, page, pages, ..small })),
    );
}

#[test]
fn the_line_follows_a_site_of_2_000_pages_a_second() {
    let large = Plan { workers: 200, seconds: 40, come_within: 4, ..USUAL };
    assert_full_and_working([large, Plan { pages: 1, ..large }]);
}

#[test]
fn the_line_follows_a_site_that_slows_to_half_and_recovers() {
    assert_full_and_working([1, 3].map(|pages| Plan { slows: true, pages, ..USUAL }));
}

#[test]
fn a_backlog_from_before_the_line_does_not_slow_it_afterwards() {
    let late = Plan { blind_for: 300, pages: 1, seconds: 30, come_within: 3, ..USUAL };
    assert_full_and_working([late, Plan { blind_for: 1000, pages: 5, ..late }]);
}

#[test]
fn a_shuffled_line_is_released_at_the_sites_pace() {
    let early = Plan { is_early: true, ..USUAL };
    assert_full_and_working([
        early,
        Plan { pages: 1, ..early },
        Plan { workers: 1, page: 50.0, ..early },
    ]);
}

#[test]
fn nodes_that_share_a_line_keep_one_pace() {
    let three = Plan { nodes: 3, workers: 30, seconds: 60, come_within: 6, ..USUAL };
    assert_full_and_working([three, Plan { pages: 1, ..three }]);
}

#[test]
fn calls_that_nobody_answers_do_not_run_the_pace_up() {
    let mut line = Crowd::new(0, Rules::paced()).line;
    let (mut pacer, people) = (Pacer::default(), 0..5000);
    people.clone().for_each(|person| line.decide(&Command::Join(ticket(person)), 0));
    line.see(people.map(|person| (ticket(person), Sighting::Poll(60))), 0);
    for now in (0..60_000).step_by(100) {
        let per_minute = pacer.pace(Load::default(), line.flow(), now).unwrap();
        assert!(per_minute < 60 * 30, "at {now}");
        line.decide(&Command::Pace { node: 0, per_minute }, now);
    }
}

/// Nothing tells how much those who came before the line will ask for.
#[test]
fn later_pages_that_cost_more_than_the_first_overload_the_site_only_at_first() {
    let (used, refused) =
        run(1, Plan { later_requests: 3, seconds: 600, come_within: 60, ..USUAL });
    assert!(used > 0.8 && refused < 0.03);
}
