use std::{cmp::Reverse, collections::BinaryHeap};

use http::StatusCode;

use super::*;

const PAGE: Duration = Duration::from_millis(100);

/// Where in a request's way the ten workers are, and so where it queues for one.
#[derive(Clone, Copy)]
enum Bottleneck {
    Site,
    Connections,
    Crowd,
    /// The crowd sends on time, and is too busy to read the answers.
    CrowdReading,
}

/// A step against ten workers, whose requests take `costs` in turn.
fn step(rate: u32, bottleneck: Bottleneck, costs: &[Duration]) -> Step {
    let search = Search {
        within: Duration::from_secs(2),
        step: Duration::from_secs(6),
        max_rate: rate,
        max_time: Duration::MAX,
        connections: 10,
        seed: 1,
        people: 1,
        requests: 1,
    };
    let mut trial = Trial::new(rate, search, Some(PAGE));
    let mut free_at = BinaryHeap::from([Reverse(Duration::ZERO); 10]);
    let (mut costs, mut running) = (costs.iter().cycle(), Vec::<Exchange>::new());
    while let Some(due) = trial.next_due() {
        running.extract_if(.., |it| it.reply.received <= due).for_each(|it| trial.count_answer(it));
        trial.count_sent();
        let started = free_at.pop().unwrap().0.max(due);
        let received = started + *costs.next().unwrap();
        free_at.push(Reverse(received));
        let (begun, sent) = match bottleneck {
            Bottleneck::Site | Bottleneck::CrowdReading => (due, due),
            Bottleneck::Connections => (due, started),
            Bottleneck::Crowd => (started, started),
        };
        let reply = Reply { status: Some(StatusCode::OK), sent, received, ..Reply::default() };
        running.push(Exchange { path: PathAndQuery::from_static("/"), due, begun, reply });
    }
    running.into_iter().for_each(|it| trial.count_answer(it));
    trial.finish(if matches!(bottleneck, Bottleneck::CrowdReading) { 1.0 } else { 0.1 })
}

#[test]
fn no_step_is_credited_with_more_than_the_site_can_serve() {
    let mixed = [30, 80, 50, 300, 40].map(Duration::from_millis);
    let rare_and_slow = [vec![PAGE / 5; 19], vec![Duration::from_millis(1620)]].concat();
    for costs in [&[PAGE][..], &mixed, &rare_and_slow] {
        for rate in 1..200 {
            let step = step(rate, Bottleneck::Site, costs);

            assert!(step.served_per_second <= 102.0 || !step.is_good(), "{step:?}");
            assert!(rate > 90 || step.is_good(), "{step:?}");
            assert!(rate < 115 || step.limit == Some(Limit::Site), "{step:?}");
        }
    }
}

#[test]
fn a_step_far_past_capacity_is_cut_short() {
    let step = step(200, Bottleneck::Site, &[PAGE]);

    assert!(step.sent < 400, "{step:?}");
    assert_eq!(step.shortfall, Some(Shortfall::FellBehind));
}

#[test]
fn the_limit_is_where_the_requests_queued() {
    for rate in [110, 200] {
        let limit = |bottleneck| step(rate, bottleneck, &[PAGE]).limit;

        assert_eq!(limit(Bottleneck::Connections), Some(Limit::Connections));
        assert_eq!(limit(Bottleneck::Crowd), Some(Limit::Crowd));
        assert_eq!(limit(Bottleneck::CrowdReading), Some(Limit::Crowd));
    }
    // The site took twice its usual time, and only that filled the connections.
    assert_eq!(step(100, Bottleneck::Connections, &[PAGE * 2]).limit, Some(Limit::Site));
}
