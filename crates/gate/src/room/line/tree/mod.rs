//! An ordered map that also knows each entry's rank and which entries are due, and clones for free.

mod stored;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::Time;

/// Nodes have a fixed size, so that the allocator reuses them. With this many entries, those of a
/// line come to just under 512 and 768 bytes.
const WIDTH: usize = 30;

/// Never full between updates, so there is always space for one more.
type Items<T> = ArrayVec<T, WIDTH>;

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
    node: Node<V>,
}

#[derive(Clone, Debug)]
enum Node<V> {
    Leaf(Arc<Items<(u64, V)>>),
    Branch(Arc<Items<Child<V>>>),
}

impl<V: Entry> Default for Tree<V> {
    fn default() -> Self {
        Self { root: Child::of(0, Node::Leaf(Arc::default())), len: 0 }
    }
}

impl<V: Entry> Tree<V> {
    /// From entries whose keys rise. Far quicker than inserting each.
    pub fn of_sorted(entries: impl Iterator<Item = (u64, V)>) -> Self {
        let mut len = 0;
        let mut children = level(entries.inspect(|_| len += 1), |entry| entry.0, Node::Leaf);
        while children.len() > 1 {
            children = level(children.into_iter(), |child| child.from, Node::Branch);
        }
        children.pop().map_or_else(Self::default, |root| Self { root, len })
    }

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
        let mut node = &self.root.node;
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
        let (mut node, mut rank) = (&self.root.node, 0);
        loop {
            match node {
                Node::Branch(children) => {
                    let (before, rest) = children.split_at(holder(children, key));
                    rank += before.iter().map(|child| child.counted).sum::<u32>();
                    node = &rest.first()?.node;
                }
                Node::Leaf(entries) => {
                    for &(other, value) in entries.iter() {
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
            let children = Items::from_iter([self.root.clone(), second]);
            self.root = Child::of(0, Node::Branch(children.into()));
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
                match &ahead.pop()?.node {
                    Node::Leaf(entries) => return Some(entries.as_slice()),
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
        Self { from, counted: node.counted(), due: node.due(), node }
    }

    fn update(
        &mut self,
        key: u64,
        change: impl FnOnce(Option<V>) -> Option<V>,
    ) -> (Option<V>, Option<V>) {
        let (old, new) = match &mut self.node {
            Node::Leaf(entries) => {
                let entries = Arc::make_mut(entries);
                let at = entries.iter().take_while(|entry| entry.0 < key).count();
                let old = entries.get(at).filter(|entry| entry.0 == key).map(|entry| entry.1);
                let new = change(old);
                match (old, new) {
                    (Some(_), Some(new)) => entries[at].1 = new,
                    (Some(_), None) => _ = entries.remove(at),
                    (None, Some(new)) => entries.insert(at, (key, new)),
                    (None, None) => {}
                }
                (old, new)
            }
            Node::Branch(children) => {
                let children = Arc::make_mut(children);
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
        fn cut<T>(items: &mut Items<T>, key: impl Fn(&T) -> u64, newest: u64) -> (u64, Items<T>) {
            let is_rising = items.last().is_some_and(|last| key(last) == newest);
            let rest: Items<T> =
                items.drain(if is_rising { WIDTH - 1 } else { WIDTH / 2 }..).collect();
            (rest.first().map_or(newest, key), rest)
        }
        if self.node.len() < WIDTH {
            return None;
        }
        let next = match &mut self.node {
            Node::Leaf(entries) => {
                let (from, rest) = cut(Arc::make_mut(entries), |entry| entry.0, newest);
                Self::of(from, Node::Leaf(rest.into()))
            }
            Node::Branch(children) => {
                let (from, rest) = cut(Arc::make_mut(children), |child| child.from, newest);
                Self::of(from, Node::Branch(rest.into()))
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

/// Packs items into full nodes.
fn level<V: Entry, T>(
    items: impl Iterator<Item = T>,
    key: fn(&T) -> u64,
    node: fn(Arc<Items<T>>) -> Node<V>,
) -> Vec<Child<V>> {
    let mut items = items.peekable();
    let next = || {
        let from = key(items.peek()?);
        Some(Child::of(from, node(Arc::new(items.by_ref().take(WIDTH - 1).collect()))))
    };
    std::iter::from_fn(next).collect()
}
