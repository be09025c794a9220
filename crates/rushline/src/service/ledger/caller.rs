//! Who is asking, and what they may ask.

use rushline_ledger::{Ask, BY_SELF, Id, Key, LONGEST_ID, Ledger, Role, Session, is_id};

use crate::service::ServiceError;

/// The caller that the journal names for whoever used the link that `serve` printed.
pub const BY_CONSOLE: &str = "console link";
pub const BY_COMMAND_LINE: &str = "command line";

/// A longer hold would be a way around the deadline for cancelling.
const LONGEST_OWN_HOLD_MS: i64 = 15 * 60 * 1000;

#[derive(Clone, Debug)]
pub struct Caller {
    pub name: Id,
    /// The least, for a person. See [`Self::person`].
    pub role: Role,
    pub(super) proof: Proof,
}

#[derive(Clone, Debug)]
pub(super) enum Proof {
    Key([u8; 32]),
    /// Without a session, a proxy vouches for each request and there is nothing to revoke.
    Person {
        id: Id,
        session: Option<Session>,
    },
    StartUpLink,
}

/// Checks the name of a new key.
pub fn key_name(name: &str) -> Result<String, String> {
    if [BY_COMMAND_LINE, BY_CONSOLE, BY_SELF].contains(&name) {
        return Err("the journal uses that name for a caller that has no key".into());
    }
    is_id(name).then(|| name.into()).ok_or(format!("a name is 1 to {LONGEST_ID} bytes of text"))
}

impl Caller {
    pub(super) fn of_key(key: &Key) -> Self {
        Self { name: key.name.clone(), role: key.role, proof: Proof::Key(key.hash) }
    }

    pub(crate) fn of_person(id: Id, session: Option<Session>) -> Self {
        Self { name: BY_SELF.into(), role: Role::Viewer, proof: Proof::Person { id, session } }
    }

    /// Whoever can read what `serve` prints, and so runs the server.
    pub fn start_up_link() -> Self {
        Self { name: BY_CONSOLE.into(), role: Role::Operator, proof: Proof::StartUpLink }
    }

    /// The one record that they may see and change, if they are a signed-in person.
    pub fn person(&self) -> Option<&Id> {
        match &self.proof {
            Proof::Person { id, .. } => Some(id),
            Proof::Key(_) | Proof::StartUpLink => None,
        }
    }

    pub fn key_hash(&self) -> Option<[u8; 32]> {
        match self.proof {
            Proof::Key(hash) => Some(hash),
            Proof::Person { .. } | Proof::StartUpLink => None,
        }
    }

    pub fn may_see(&self, person: &str) -> Result<(), ServiceError> {
        match self.person() {
            Some(own) if own != person => {
                Err(ServiceError::Forbidden("You can see and change only your own record."))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn may_ask(&self, ask: &Ask) -> Result<(), ServiceError> {
        if self.person().is_none() {
            return Ok(());
        }
        self.may_see(&ask.person)?;
        if !ask.overrides.is_empty() || ask.reason.is_some() {
            return Err(ServiceError::Forbidden(
                "Only staff can override a rule or give a reason.",
            ));
        }
        if ask.hold_ms.is_some_and(|hold| hold > LONGEST_OWN_HOLD_MS) {
            return Err(ServiceError::Forbidden("You can hold a seat for 15 minutes at most."));
        }
        Ok(())
    }
}

impl Proof {
    /// Asked when a command's turn comes, since a key or a session can be revoked while it waits.
    pub(super) fn stands(&self, ledger: &Ledger) -> bool {
        match self {
            Self::Key(hash) => ledger.keys().with_hash(hash).is_some(),
            Self::Person { id, session } => session.is_none_or(|it| ledger.is_signed_in(id, &it)),
            Self::StartUpLink => true,
        }
    }
}
