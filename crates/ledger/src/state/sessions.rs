//! Which of a person's sessions have ended. Beginning one stores nothing.

use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::{Event, Id, Millis, Seq, SignedOut};

/// One sign-out more ends every session that began before the oldest of these.
const MOST_SIGN_OUTS: usize = 32;

/// One sign-in. Its holder keeps it, where they cannot change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    id: u32,
    /// The journal's end when it began.
    since: Seq,
    generation: Seq,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SignOuts {
    /// Each session's id and the entry that ended it, oldest first.
    recent: Vec<(u32, Seq)>,
    all_before: Seq,
}

impl SignOuts {
    pub fn add(&mut self, session: u32, seq: Seq) {
        if self.recent.len() >= MOST_SIGN_OUTS {
            self.all_before = self.recent.remove(0).1;
        }
        self.recent.push((session, seq));
    }

    fn have_ended(&self, session: &Session) -> bool {
        session.since < self.all_before || self.recent.iter().any(|&(id, _)| id == session.id)
    }
}

impl Ledger {
    pub fn new_session(&self, person: &str, random: u32) -> Session {
        Session { id: random, since: self.seq, generation: self.link_generation(person) }
    }

    /// Whether it was neither signed out nor revoked.
    pub fn is_signed_in(&self, person: &str, session: &Session) -> bool {
        session.generation == self.link_generation(person)
            && !self.activity.get(person).is_some_and(|it| it.sign_outs.have_ended(session))
    }

    /// The entry of their last sign-out, or 0.
    pub fn last_sign_out(&self, person: &str) -> Seq {
        let last = self.activity.get(person).and_then(|it| it.sign_outs.recent.last());
        last.map_or(0, |&(_, seq)| seq)
    }

    pub fn sign_out(&mut self, person: &Id, session: &Session, now: Millis) {
        if self.is_signed_in(person, session) {
            let ended = SignedOut { person: person.clone(), session: session.id };
            self.record(Event::SignedOut(ended), now);
        }
    }
}
