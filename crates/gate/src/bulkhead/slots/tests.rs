#![expect(clippy::disallowed_methods, reason = "any instant will do to count from")]

use std::time::Duration;

use proptest::prelude::*;

use super::*;

impl Wake for () {
    fn wake(self, _: bool) {}
}

fn enter(
    slots: &mut Slots<()>,
    partition: PartitionId,
    session: u8,
    now: Instant,
) -> Option<CallId> {
    let session = (session > 0).then(|| Visitor::new(session));
    Some(slots.enter(Claim { partition, session, ..Claim::default() }, None, || (), now)?.0)
}

fn is_running(slots: &Slots<()>, id: CallId) -> bool {
    matches!(slots.calls[id].state, State::Running(_))
}

fn with_partitions(ceiling: usize, limits: &[usize], queue: usize) -> Slots<()> {
    let mut slots = Slots::new(ceiling);
    for &limit in limits {
        let id = slots.add_partition(limit);
        slots.partitions[id].queue = queue;
    }
    slots
}

#[test]
fn a_partition_with_a_backlog_does_not_starve_another() {
    let (mut slots, now) = (with_partitions(4, &[4, 4], 100), Instant::now());
    let slow: Vec<_> = (0..104).map(|_| enter(&mut slots, 0, 0, now).unwrap()).collect();
    let quick = enter(&mut slots, 1, 0, now).unwrap();
    slots.leave(slow[0], Outcome::Answered, now);
    assert!(is_running(&slots, quick) && !is_running(&slots, slow[4]));
}

#[test]
fn a_session_borrows_free_slots_but_not_the_last_and_yields_to_those_who_wait() {
    let (mut slots, now) = (with_partitions(10, &[10], 100), Instant::now());
    slots.per_session = PerSession::Share(2);
    let greedy: Vec<_> = (0..20).map(|_| enter(&mut slots, 0, 1, now).unwrap()).collect();
    assert_eq!(slots.running, 9);
    let others = [2, 3].map(|session| enter(&mut slots, 0, session, now).unwrap());
    assert_eq!(others.map(|id| is_running(&slots, id)), [true, false]);
    slots.leave(greedy[0], Outcome::Answered, now);
    assert!(is_running(&slots, others[1]) && !is_running(&slots, greedy[9]));
    others.into_iter().for_each(|id| slots.leave(id, Outcome::Answered, now));
    assert!(is_running(&slots, greedy[9]) && !is_running(&slots, greedy[10]));
}

proptest! {
    #[test]
    fn limits_hold_no_slot_idles_and_each_partition_is_first_in_first_out(
        steps in prop::collection::vec((0..5_u8, 0..3_usize, 0..4_u8, any::<usize>()), 1..300),
    ) {
        const LIMITS: [usize; 3] = [1, 3, 5];
        let (mut slots, now) = (with_partitions(6, &LIMITS, 8), Instant::now());
        slots.per_session = PerSession::Cap(2);
        let mut callers: Vec<(CallId, PartitionId, u8)> = Vec::new();
        for (action, partition, session, pick) in steps {
            if action < 3 {
                callers.extend(enter(&mut slots, partition, session, now).map(|id| (id, partition, session)));
            } else if !callers.is_empty() {
                slots.leave(callers.remove(pick % callers.len()).0, Outcome::Answered, now);
            }
            let held = |from: usize, by: &dyn Fn(PartitionId, u8) -> bool| {
                callers[from..].iter().filter(|it| is_running(&slots, it.0) && by(it.1, it.2)).count()
            };
            let total = held(0, &|_, _| true);
            prop_assert!(total <= 6 && total == slots.running);
            for (at, &(id, partition, session)) in callers.iter().enumerate() {
                let in_partition = held(0, &|other, _| other == partition);
                let in_session = held(0, &|_, other| other > 0 && other == session);
                prop_assert!(in_partition <= LIMITS[partition] && in_session <= 2);
                if !is_running(&slots, id) {
                    prop_assert!(total == 6 || in_partition == LIMITS[partition] || in_session == 2);
                    prop_assert!(held(at, &|later, _| later == partition) == 0 || session > 0);
                }
            }
        }
        callers.into_iter().for_each(|(id, ..)| slots.leave(id, Outcome::Unknown, now));
        prop_assert_eq!((slots.running, slots.waiting, slots.sessions.len()), (0, 0, 0));
    }

    #[test]
    fn a_ceiling_holds_and_every_count_comes_back_whatever_the_policy_is_fed(
        steps in prop::collection::vec((0..8_u8, 0..3_usize, 0..4_u8, any::<usize>(), 0..14_u32), 1..600),
    ) {
        let (mut slots, mut now) = (with_partitions(40, &[usize::MAX, 5, 9], 50), Instant::now());
        (slots.policy, slots.per_session) = (Some(AdaptiveLimit::new()), PerSession::Share(2));
        slots.partitions[2].is_apart = true;
        slots.partitions.iter_mut().for_each(|partition| partition.control(true));
        slots.reconsider(now);
        let mut calls = Vec::new();
        for (action, partition, session, pick, pause) in steps {
            now += Duration::from_millis((1 << pause) / 8);
            let outcome = [Outcome::Answered, Outcome::Failed, Outcome::Unknown][partition];
            let kind = Kind { id: pick as u64 % 3, is_page: pick % 2 == 0 };
            let claim = Claim { partition, session: Some(Visitor::new(session)), kind, is_observed: false };
            match (action, pick.checked_rem(calls.len())) {
                (0 | 1, Some(at)) => slots.leave(calls.swap_remove(at), outcome, now),
                (2, Some(at)) => slots.judge(calls[at], outcome, now),
                (3, Some(at)) => slots.follow_client(calls[at], now),
                _ => calls.extend(slots.enter(claim, None, || (), now).map(|entered| entered.0)),
            }
            prop_assert!(slots.partitions[0].running + slots.partitions[1].running <= 40);
            prop_assert!(slots.partitions[2].running <= 9 && (1..=40).contains(&slots.limit()));
        }
        calls.into_iter().for_each(|id| slots.leave(id, Outcome::Unknown, now));
        prop_assert_eq!((slots.running, slots.working, slots.waiting, slots.sessions.len()), (0, 0, 0, 0));
    }
}
