//! Which rate to try next: double until a step fails, then bisect.

use super::step::{Limit, Step};

const FIRST: u32 = 10;
/// The search ends once a failed step is within this share of the best good one.
const PRECISION: f64 = 0.07;

/// `None` if the search is over.
pub(super) fn next(steps: &[Step], max_rate: u32) -> Option<u32> {
    let (good, bad) = match (best(steps), lowest_failure(steps)) {
        (None, None) => return Some(FIRST.min(max_rate)),
        (Some(good), None) => return (good < max_rate).then(|| (good * 2).min(max_rate)),
        (None, Some(bad)) => {
            let is_hopeless = bad.rate == 1 || bad.limit == Some(Limit::Paths);
            return (!is_hopeless).then_some(bad.rate.div_ceil(3));
        }
        (Some(good), Some(bad)) => (good, bad.rate),
    };
    if f64::from(bad - good) > (f64::from(good) * PRECISION).max(1.0) {
        return Some(good.midpoint(bad));
    }
    // One failure may be a pause of the site or of this machine, so it is tried again.
    (failures(steps).count() == 1).then_some(bad)
}

/// The highest rate that was served well.
pub(super) fn best(steps: &[Step]) -> Option<u32> {
    steps.iter().filter(|step| step.is_good()).map(|step| step.rate).max()
}

pub(super) fn lowest_failure(steps: &[Step]) -> Option<&Step> {
    failures(steps).min_by_key(|step| step.rate)
}

/// The steps above the best one. A failure at or below it has been disproved.
fn failures(steps: &[Step]) -> impl Iterator<Item = &Step> {
    let best = best(steps);
    steps.iter().filter(move |step| Some(step.rate) > best)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `is_good` is given the rate and the number of steps so far.
    fn search(max_rate: u32, is_good: impl Fn(u32, usize) -> bool) -> Vec<Step> {
        let mut steps = Vec::new();
        while let Some(rate) = next(&steps, max_rate) {
            let limit = (!is_good(rate, steps.len())).then_some(Limit::Site);
            steps.push(Step { rate, limit, ..Step::default() });
        }
        steps
    }

    #[test]
    fn any_capacity_is_found_closely_in_few_steps_and_never_far_exceeded() {
        for capacity in 1..5000 {
            let steps = search(5000, |rate, _| rate <= capacity);

            let found = f64::from(best(&steps).unwrap());
            assert!(found * (1.0 + PRECISION) >= f64::from(capacity), "{found} of {capacity}");
            assert!(steps.len() <= 15, "{} steps for {capacity}", steps.len());
            assert!(steps.iter().all(|step| step.rate <= FIRST.max(2 * capacity)));
        }
    }

    #[test]
    fn one_step_that_fails_by_chance_does_not_end_the_climb() {
        for unlucky in 0..6 {
            let steps = search(5000, |rate, nth| rate <= 500 && nth != unlucky);

            assert!(best(&steps) > Some(467), "{:?} after step {unlucky}", best(&steps));
        }
    }

    #[test]
    fn the_search_stays_between_one_and_the_highest_rate() {
        let rates = |steps: Vec<Step>| steps.iter().map(|it| it.rate).collect::<Vec<_>>();

        assert_eq!(rates(search(50, |_, _| true)), [10, 20, 40, 50]);
        assert_eq!(rates(search(3, |_, _| true)), [3]);
        assert_eq!(rates(search(50, |_, _| false)), [10, 4, 2, 1]);
    }
}
