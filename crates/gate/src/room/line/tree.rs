//! An ordered map that also knows each entry's rank and which entries are due, and clones for free.

use std::sync::Arc;

use serde::de::{SeqAccess, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Time;

const WIDTH: usize = 32;

pub(super) trait Entry: Copy {
    /// Whether it adds to the rank of the entries after it.
    fn counts(&self) -> bool {
        false
    }

    fn due(&self) -> Time {
        Time::MAX
    }
}

impl Entry for u64 {}

/// A B-tree whose clones share each node until one of them changes it.
#[derive(Clone, Debug)]
pub(super) struct Tree<V> {
    root: Child<V>,
    len: u32,
}

#[derive(Clone, Debug)]
struct Child<V> {
    /// Parts its keys from those of the child before it.
    from: u64,
    counted: u32,
    due: Time,
    node: Arc<Node<V>>,
}

#[derive(Clone, Debug)]
enum Node<V> {
    Leaf(Vec<(u64, V)>),
    Branch(Vec<Child<V>>),
}

impl<V: Entry> Default for Tree<V> {
    fn default() -> Self {
        Self { root: Child::of(0, Node::Leaf(Vec::new())), len: 0 }
    }
}

impl<V: Entry> Tree<V> {
    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn counted(&self) -> u32 {
        self.root.counted
    }

    pub fn next_due(&self) -> Option<Time> {
        Some(self.root.due).filter(|&due| due < Time::MAX)
    }

    pub fn get(&self, key: u64) -> Option<V> {
        let mut node = &*self.root.node;
        loop {
            match node {
                Node::Branch(children) => node = &children.get(holder(children, key))?.node,
                Node::Leaf(entries) => {
                    return entries.iter().find(|entry| entry.0 == key).map(|entry| entry.1);
                }
            }
        }
    }

    /// An entry, and how many before it count.
    pub fn ranked(&self, key: u64) -> Option<(V, u32)> {
        let (mut node, mut rank) = (&*self.root.node, 0);
        loop {
            match node {
                Node::Branch(children) => {
                    let (before, rest) = children.split_at(holder(children, key));
                    rank += before.iter().map(|child| child.counted).sum::<u32>();
                    node = &rest.first()?.node;
                }
                Node::Leaf(entries) => {
                    for &(other, value) in entries {
                        if other == key {
                            return Some((value, rank));
                        }
                        rank += u32::from(value.counts());
                    }
                    return None;
                }
            }
        }
    }

    pub fn insert(&mut self, key: u64, value: V) {
        self.update(key, |_| Some(value));
    }

    pub fn remove(&mut self, key: u64) -> Option<V> {
        self.update(key, |_| None)
    }

    /// Replaces an entry, or its absence, and gives what was there.
    pub fn update(&mut self, key: u64, change: impl FnOnce(Option<V>) -> Option<V>) -> Option<V> {
        let (old, new) = self.root.update(key, change);
        self.len = self.len + u32::from(new.is_some()) - u32::from(old.is_some());
        if self.len == 0 {
            *self = Self::default();
        } else if let Some(second) = self.root.split(key) {
            self.root = Child::of(0, Node::Branch(vec![self.root.clone(), second]));
        }
        old
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, V)> {
        self.walk(|_| true)
    }

    pub fn counting(&self) -> impl Iterator<Item = (u64, V)> {
        self.walk(|child| child.counted > 0).filter(|(_, value)| value.counts())
    }

    pub fn due_by(&self, time: Time) -> impl Iterator<Item = (u64, V)> {
        self.walk(move |child| child.due <= time).filter(move |(_, value)| value.due() <= time)
    }

    /// In order, the entries of the leaves that `enters` lets it reach.
    fn walk(&self, enters: impl Fn(&Child<V>) -> bool) -> impl Iterator<Item = (u64, V)> {
        let mut ahead = Vec::from_iter(enters(&self.root).then_some(&self.root));
        let leaves = std::iter::from_fn(move || {
            loop {
                match &*ahead.pop()?.node {
                    Node::Leaf(entries) => return Some(entries),
                    Node::Branch(children) => {
                        ahead.extend(children.iter().rev().filter(|child| enters(child)));
                    }
                }
            }
        });
        leaves.flatten().copied()
    }
}

/// The child that holds `key`, or would. A scan beats a search, which waits for memory at each step.
fn holder<V>(children: &[Child<V>], key: u64) -> usize {
    children.iter().skip(1).take_while(|child| child.from <= key).count()
}

impl<V: Entry> Child<V> {
    fn of(from: u64, node: Node<V>) -> Self {
        Self { from, counted: node.counted(), due: node.due(), node: Arc::new(node) }
    }

    fn update(
        &mut self,
        key: u64,
        change: impl FnOnce(Option<V>) -> Option<V>,
    ) -> (Option<V>, Option<V>) {
        let (old, new) = match Arc::make_mut(&mut self.node) {
            Node::Leaf(entries) => {
                let at = entries.iter().take_while(|entry| entry.0 < key).count();
                let old = entries.get(at).filter(|entry| entry.0 == key).map(|entry| entry.1);
                let new = change(old);
                match (old, new) {
                    (Some(_), Some(new)) => entries[at].1 = new,
                    (Some(_), None) => _ = entries.remove(at),
                    (None, Some(new)) => {
                        // Doubling would leave a large part of a long line's memory unused.
                        if entries.len() == entries.capacity() {
                            entries.reserve_exact(4);
                        }
                        entries.insert(at, (key, new));
                    }
                    (None, None) => {}
                }
                (old, new)
            }
            Node::Branch(children) => {
                let at = holder(children, key);
                let changed = children[at].update(key, change);
                if children[at].node.len() == 0 {
                    children.remove(at);
                } else if let Some(next) = children[at].split(key) {
                    children.insert(at + 1, next);
                }
                changed
            }
        };
        let weight = |value: Option<V>| u32::from(value.is_some_and(|value| value.counts()));
        let due = |value: Option<V>| value.map_or(Time::MAX, |value| value.due());
        self.counted = self.counted + weight(new) - weight(old);
        if due(new) <= self.due {
            self.due = due(new);
        } else if due(old) == self.due {
            self.due = self.node.due();
        }
        (old, new)
    }

    /// Gives up part of a node that `newest` has filled. Keys that only rise leave full nodes.
    fn split(&mut self, newest: u64) -> Option<Self> {
        fn cut<T>(items: &mut Vec<T>, key: impl Fn(&T) -> u64, newest: u64) -> (u64, Vec<T>) {
            let is_rising = items.last().is_some_and(|last| key(last) == newest);
            let rest = items.split_off(if is_rising { WIDTH - 1 } else { WIDTH / 2 });
            items.shrink_to_fit();
            (rest.first().map_or(newest, key), rest)
        }
        if self.node.len() < WIDTH {
            return None;
        }
        let next = match Arc::make_mut(&mut self.node) {
            Node::Leaf(entries) => {
                let (from, rest) = cut(entries, |entry| entry.0, newest);
                Self::of(from, Node::Leaf(rest))
            }
            Node::Branch(children) => {
                let (from, rest) = cut(children, |child| child.from, newest);
                Self::of(from, Node::Branch(rest))
            }
        };
        (self.counted, self.due) = (self.node.counted(), self.node.due());
        Some(next)
    }
}

impl<V: Entry> Node<V> {
    fn len(&self) -> usize {
        match self {
            Self::Leaf(entries) => entries.len(),
            Self::Branch(children) => children.len(),
        }
    }

    fn counted(&self) -> u32 {
        match self {
            Self::Leaf(entries) => entries.iter().map(|entry| u32::from(entry.1.counts())).sum(),
            Self::Branch(children) => children.iter().map(|child| child.counted).sum(),
        }
    }

    fn due(&self) -> Time {
        match self {
            Self::Leaf(entries) => entries.iter().map(|entry| entry.1.due()).min(),
            Self::Branch(children) => children.iter().map(|child| child.due).min(),
        }
        .unwrap_or(Time::MAX)
    }
}

impl<V: Entry> FromIterator<(u64, V)> for Tree<V> {
    fn from_iter<I: IntoIterator<Item = (u64, V)>>(entries: I) -> Self {
        let mut tree = Self::default();
        entries.into_iter().for_each(|(key, value)| tree.insert(key, value));
        tree
    }
}

impl<V: Entry + Serialize> Serialize for Tree<V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut list = to.serialize_seq(Some(self.len as usize))?;
        self.iter().try_for_each(|entry| list.serialize_element(&entry))?;
        list.end()
    }
}

impl<'de, V: Entry + Deserialize<'de>> Deserialize<'de> for Tree<V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self::default())
    }
}

impl<'de, V: Entry + Deserialize<'de>> Visitor<'de> for Tree<V> {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a list of entries")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = list.next_element()? {
            self.insert(key, value);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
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
        }
    }
}
