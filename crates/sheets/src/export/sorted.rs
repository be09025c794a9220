//! Sorting in constant memory, by going over the source once for each run of results.

/// A few megabytes of references. A million rows take ten passes.
const RUN: usize = 100_000;

/// What `source` gives, in the order of `key`. No two may have the same key.
pub fn sorted<T, K: Ord, I: Iterator<Item = T>>(
    source: impl Fn() -> I,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = T> {
    in_runs_of(RUN, source, key)
}

fn in_runs_of<T, K: Ord, I: Iterator<Item = T>>(
    length: usize,
    source: impl Fn() -> I,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = T> {
    // The key that the next run starts with, once it is known that there is one.
    let mut next = Some(None);
    let runs = std::iter::from_fn(move || {
        let start = next.take()?;
        let (mut run, mut end) = (Vec::new(), None);
        for item in source() {
            let its_key = Some(key(&item));
            if its_key >= start && (end.is_none() || its_key < end) {
                run.push(item);
            }
            if run.len() > length + length / 4 {
                end = Some(key(run.select_nth_unstable_by_key(length, &key).1));
                run.truncate(length);
            }
        }
        run.sort_unstable_by_key(&key);
        next = end.map(Some);
        Some(run)
    });
    runs.flatten()
}

#[cfg(test)]
mod tests {
    use proptest::{collection::hash_set, prelude::*};

    proptest! {
        #[test]
        fn runs_of_any_length_give_the_whole_order(
            numbers in hash_set(0..500u32, 0..100),
            length in 1..120usize,
        ) {
            let mut expected = Vec::from_iter(&numbers);
            expected.sort();
            let sorted = super::in_runs_of(length, || numbers.iter(), |&&number| number);
            prop_assert_eq!(Vec::from_iter(sorted), expected);
        }
    }
}
