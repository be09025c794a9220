use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

impl Entry for (bool, Time) {
    fn counts(&self) -> bool {
        self.0
    }

    fn due(&self) -> Time {
        self.1
    }
}

fn assert_same(tree: &Tree<(bool, Time)>, model: &BTreeMap<u64, (bool, Time)>) {
    let entries = || model.iter().map(|(&key, &value)| (key, value));
    assert!(tree.iter().eq(entries()));
    assert!(tree.counting().eq(entries().filter(|entry| entry.1.0)));
    assert!(tree.due_by(50).eq(entries().filter(|entry| entry.1.1 <= 50)));
    assert_eq!(tree.next_due(), entries().map(|entry| entry.1.1).min());
    let mut rank = 0;
    for (key, value) in entries() {
        assert_eq!((tree.get(key), tree.ranked(key)), (Some(value), Some((value, rank))));
        rank += u32::from(value.0);
    }
    assert_eq!((tree.len() as usize, tree.counted()), (model.len(), rank));
}

#[test]
fn it_agrees_with_a_plain_map_and_its_clones_stay_as_they_were() {
    let mut random = StdRng::seed_from_u64(1);
    let (mut tree, mut model) = (Tree::default(), BTreeMap::new());
    for round in 0..40 {
        let earlier = (tree.clone(), model.clone());
        let start = random.random_range(0..4000);
        for step in 0..2000 {
            let key = if round % 2 == 0 { start + step } else { random.random_range(0..6000) };
            let value = (random.random(), random.random_range(0..5000));
            if round % 3 == 2 {
                assert_eq!(tree.remove(key), model.remove(&key));
            } else {
                assert_eq!(tree.update(key, |_| Some(value)), model.insert(key, value));
            }
        }
        assert_same(&tree, &model);
        assert_same(&earlier.0, &earlier.1);
        if round % 7 == 0 {
            tree = Tree::of_sorted(tree.iter());
        }
    }
}
