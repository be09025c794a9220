//! The passes and reserved slots, by ticket.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::tree::{Entry, Tree};
use super::{Place, Time};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pass {
    pub kind: Kind,
    pub until: Time,
    /// The forms sent since it ended.
    #[serde(default)]
    pub late_forms: u8,
}

impl Pass {
    pub fn new(kind: Kind, until: Time) -> Self {
        Self { kind, until, late_forms: 0 }
    }

    pub fn is_called(self) -> bool {
        matches!(self.kind, Kind::Called(..))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Kind {
    Provisional,
    /// The place is theirs again if they miss their turn.
    Called(u64, Place),
    /// A guest came by a link, and takes no slot.
    Inside {
        ends: Time,
        link: Option<u64>,
    },
    Ended,
}

impl Entry for Pass {
    fn counts(&self) -> bool {
        !matches!(self.kind, Kind::Ended | Kind::Inside { link: Some(_), .. })
    }

    fn due(&self) -> Time {
        self.until
    }
}

/// Counts those who are called as they change, since there may be a million others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Tree<Pass>", into = "Tree<Pass>")]
pub(super) struct Passes {
    all: Tree<Pass>,
    called: u32,
}

impl Passes {
    pub fn called(&self) -> u32 {
        self.called
    }

    pub fn insert(&mut self, ticket: u64, pass: Pass) {
        self.update(ticket, |_| Some(pass));
    }

    pub fn remove(&mut self, ticket: u64) -> Option<Pass> {
        self.update(ticket, |_| None)
    }

    /// Replaces a pass, or its absence, and gives what was there.
    pub fn update(
        &mut self,
        ticket: u64,
        change: impl FnOnce(Option<Pass>) -> Option<Pass>,
    ) -> Option<Pass> {
        let count = |pass: Option<Pass>| u32::from(pass.is_some_and(Pass::is_called));
        self.all.update(ticket, |old| {
            let new = change(old);
            self.called = self.called + count(new) - count(old);
            new
        })
    }
}

impl Deref for Passes {
    type Target = Tree<Pass>;

    fn deref(&self) -> &Tree<Pass> {
        &self.all
    }
}

impl From<Tree<Pass>> for Passes {
    fn from(all: Tree<Pass>) -> Self {
        Self { called: all.counting().filter(|(_, pass)| pass.is_called()).count() as u32, all }
    }
}

impl From<Passes> for Tree<Pass> {
    fn from(passes: Passes) -> Self {
        passes.all
    }
}
