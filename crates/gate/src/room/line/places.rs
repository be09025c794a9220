//! The places in line, by number and by ticket.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::tree::{Entry, Tree};
use super::{Ticket, Time};

/// How long someone silent keeps their place.
const KEPT_ASLEEP: Time = 2 * 3_600_000;

/// Sixteen bytes, since there may be millions.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
pub(super) struct Place {
    pub ticket: Ticket,
    /// When they were last seen, in seconds, rounded up.
    seen: u32,
    /// The [`root`] of how far back they started, from which their progress follows.
    start: u16,
    /// The seconds within which they were told to poll.
    pub every: u8,
    pub is_awake: bool,
}

type Packed = (Ticket, u32, u16, u8, bool);

impl From<Packed> for Place {
    fn from((ticket, seen, start, every, is_awake): Packed) -> Self {
        Self { ticket, seen, start, every, is_awake }
    }
}

impl From<Place> for Packed {
    fn from(Place { ticket, seen, start, every, is_awake }: Place) -> Self {
        (ticket, seen, start, every, is_awake)
    }
}

impl Place {
    pub fn new(ticket: Ticket, ahead: u32, every: u8, clock: Time) -> Self {
        Self { ticket, seen: 0, start: root(ahead), every, is_awake: true }.polled(every, clock)
    }

    pub fn polled(self, every: u8, clock: Time) -> Self {
        let seen = u32::try_from(clock.saturating_add(999) / 1000).unwrap_or(u32::MAX);
        Self { seen, every, is_awake: true, ..self }
    }

    pub fn asleep(self) -> Self {
        Self { is_awake: false, ..self }
    }

    pub fn seen(self) -> Time {
        Time::from(self.seen) * 1000
    }

    /// From 0 to 100.
    pub fn progress(self, ahead: u32) -> u8 {
        let left = (u64::from(ahead) + 1) * 256 * 100 / u64::from(self.start).pow(2).max(1);
        100 - left.min(100) as u8
    }
}

/// Sixteen times the square root of a position, which keeps it to a thousandth in two bytes.
fn root(ahead: u32) -> u16 {
    u16::try_from(((u64::from(ahead) + 1) * 256).isqrt()).unwrap_or(u16::MAX)
}

impl Entry for Place {
    fn counts(&self) -> bool {
        self.is_awake
    }

    /// Three polls can be missed, and the fourth can be slow.
    fn due(&self) -> Time {
        self.seen() + Time::from(self.every) * 3000 + if self.is_awake { 4000 } else { KEPT_ASLEEP }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Places {
    pub in_order: Tree<Place>,
    numbers: Tree<u64>,
}

impl Places {
    fn of(in_order: Tree<Place>) -> Self {
        let mut numbers = Vec::with_capacity(in_order.len() as usize);
        numbers.extend(in_order.iter().map(|(number, place)| (place.ticket.0, number)));
        numbers.sort_unstable();
        Self { in_order, numbers: Tree::of_sorted(numbers.into_iter()) }
    }

    pub fn number(&self, ticket: Ticket) -> Option<u64> {
        self.numbers.get(ticket.0)
    }

    pub fn add(&mut self, number: u64, place: Place) {
        debug_assert!(self.number(place.ticket).is_none(), "a ticket has one place");
        self.in_order.insert(number, place);
        self.numbers.insert(place.ticket.0, number);
    }

    pub fn change(&mut self, number: u64, change: impl FnOnce(Place) -> Place) {
        debug_assert!(self.in_order.get(number).is_some(), "a changed place exists");
        self.in_order.update(number, |place| place.map(change));
    }

    pub fn remove(&mut self, number: u64) -> Option<Place> {
        debug_assert!(self.in_order.get(number).is_some(), "a removed place exists");
        let place = self.in_order.remove(number)?;
        self.numbers.remove(place.ticket.0);
        Some(place)
    }

    /// Numbers them again from `first`, in the order of a hash of the seed and each ticket.
    pub fn shuffle(&mut self, seed: u64, first: u64) {
        let lot = |place: &Place| {
            let drawn = blake3::hash([seed, place.ticket.0].map(u64::to_be_bytes).as_flattened());
            u64::from_be_bytes(drawn.as_bytes().first_chunk().copied().unwrap_or_default())
        };
        let mut places = Vec::with_capacity(self.in_order.len() as usize);
        places.extend(std::mem::take(self).in_order.iter().map(|(_, it)| (lot(&it), it)));
        places.sort_unstable_by_key(|&(lot, place)| (lot, place.ticket));
        let mut ahead = 0;
        let renumbered = (first..).zip(places).map(|(number, (_, place))| {
            let start = root(ahead);
            ahead += u32::from(place.is_awake);
            (number, Place { start, ..place })
        });
        *self = Self::of(Tree::of_sorted(renumbered));
    }
}

impl Serialize for Places {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.in_order.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Places {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Tree::deserialize(from).map(Self::of)
    }
}
