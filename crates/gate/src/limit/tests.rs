use proptest::prelude::*;

use super::*;

/// A policy and a crowd that takes every slot, up to `crowd`.
struct Fed {
    policy: AdaptiveLimit,
    now: Instant,
}

impl Fed {
    #[expect(clippy::disallowed_methods, reason = "any instant will do to count from")]
    fn new() -> Self {
        Self { policy: AdaptiveLimit::new(), now: Instant::now() }
    }

    fn call(&mut self, crowd: usize, millis: impl Fn(u64) -> u64, failed: bool) -> usize {
        let running = self.policy.limit().min(crowd);
        let latency = Duration::from_millis(millis(running as u64));
        self.now += latency / running as u32;
        self.policy.record(Sample { ended: self.now, latency, running, failed });
        self.policy.review(running, false, self.now);
        self.policy.limit()
    }

    /// Has found a site of ten workers and 100 ms a call.
    fn in_a_surge() -> Self {
        let mut fed = Self::new();
        for call in 0..3_000 {
            fed.call(if call < 300 { 5 } else { 200 }, |running| 10 * running.max(10), false);
        }
        assert!(fed.policy.is_full() || fed.policy.reason() == Reason::TryingLower);
        fed
    }
}

#[test]
fn timeouts_in_a_row_never_raise_the_limit_and_soon_lower_it() {
    for warm_up in 0..400 {
        let mut fed = if warm_up == 0 { Fed::new() } else { Fed::in_a_surge() };
        (0..warm_up * 7).for_each(|_| _ = fed.call(200, |running| 10 * running.max(10), false));
        let mut limits = vec![fed.policy.limit()];
        limits.extend((0..200).map(|_| fed.call(1_000, |_| 2_000, true)));
        assert!(limits.is_sorted_by(|before, after| before >= after), "{limits:?}");
        assert_eq!((limits[200], fed.policy.reason()), (1, Reason::Failures));
        assert!(fed.call(1, |_| 100, false) >= 5, "it is back at the first success");
    }
}

#[test]
fn one_fast_reply_is_no_base() {
    for fast in [0, 1, 20, 300] {
        let mut fed = Fed::new();
        for call in 0..1_000 {
            let limit = fed.call(50, |_| if call == fast { 5 } else { 200 }, false);
            assert!(limit >= 50 && !fed.policy.is_full(), "{limit} at call {call}");
        }
        assert!(fed.policy.base_latency() > Some(Duration::from_millis(190)));
    }
}

#[test]
fn a_cut_that_does_not_help_is_undone_and_gives_a_new_base() {
    let mut fed = Fed::in_a_surge();
    let mut reasons = Vec::new();
    let limits: Vec<_> = (0..1_000)
        .map(|_| {
            reasons.push(fed.policy.reason());
            fed.call(200, |running| 30 * running.max(10), false)
        })
        .collect();
    assert!(reasons.contains(&Reason::CutDidNotHelp), "{limits:?}");
    assert!(
        limits[500..].iter().filter(|limit| (10..=14).contains(*limit)).count() > 350,
        "{limits:?}"
    );
    assert!((270..340).contains(&fed.policy.base_latency().unwrap().as_millis()));
}

#[test]
fn a_limit_that_was_found_ends_half_a_minute_after_its_crowd() {
    let mut fed = Fed::in_a_surge();
    let limits: Vec<_> = (0..700).map(|_| fed.call(2, |_| 100, false)).collect();
    assert!(limits[500] < 20 && limits[699] == 64, "{limits:?}");
    assert_eq!(fed.policy.reason(), Reason::Calm);

    let mut silent = Fed::in_a_surge();
    silent.policy.review(0, false, silent.now + Duration::from_secs(35));
    assert_eq!(silent.policy.limit(), 64);
}

proptest! {
    #[test]
    fn any_samples_leave_a_limit_of_at_least_one(
        runs in prop::collection::vec((0..64_u32, 0..64_u32, any::<bool>(), 1..200_usize), 1..30),
    ) {
        let mut fed = Fed::new();
        for (latency, running, failed, calls) in runs {
            for _ in 0..calls {
                fed.now += Duration::from_millis(30);
                let (latency, running) = (Duration::from_secs((1 << latency) - 1), (1 << running) - 1);
                fed.policy.record(Sample { ended: fed.now, latency, running, failed });
                fed.policy.review(running, failed, fed.now);
                prop_assert!(fed.policy.limit() >= 1);
            }
        }
    }
}
