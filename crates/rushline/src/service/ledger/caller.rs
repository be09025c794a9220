//! Who is asking, and what they may ask.

use rushline_ledger::{BY_SELF, Id, Key, Ledger, Role, Session};

use crate::service::ServiceError;

/// The caller that the journal names for whoever used the link that `serve` printed.
pub(super) const BY_CONSOLE: &str = "console link";
pub const BY_COMMAND_LINE: &str = "command line";

#[derive(Clone, Debug)]
pub struct Caller {
    pub name: Id,
    /// A signed-in person counts as a viewer, of their own record only.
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

impl Caller {
    pub(super) fn of_key(key: &Key) -> Self {
        Self { name: key.name.clone(), role: key.role, proof: Proof::Key(key.hash) }
    }

    pub(crate) fn of_person(id: Id, session: Option<Session>) -> Self {
        Self { name: BY_SELF.into(), role: Role::Viewer, proof: Proof::Person { id, session } }
    }

    /// The operator who used the link that `serve` printed.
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
                Err(ServiceError::Forbidden("You can see and change only your own record.".into()))
            }
            _ => Ok(()),
        }
    }

    /// Fails unless they are staff with at least this role.
    pub fn require(&self, needed: Role) -> Result<(), ServiceError> {
        self.require_to(needed, "do this")
    }

    pub(super) fn require_to(&self, needed: Role, to: &str) -> Result<(), ServiceError> {
        let (has, takes) = (self.role.name(), needed.name());
        let denial = match self.person() {
            Some(_) => format!("Only staff, with a key, can {to}."),
            None if self.role >= needed => return Ok(()),
            None => format!("A key with the role {has} cannot {to}. That takes {takes}."),
        };
        Err(ServiceError::Forbidden(denial.into()))
    }
}

impl Proof {
    /// Checked when a command's turn comes, since a key or a session can be revoked while it waits.
    pub(super) fn is_valid(&self, ledger: &Ledger) -> bool {
        match self {
            Self::Key(hash) => ledger.keys().with_hash(hash).is_some(),
            Self::Person { id, session } => session.is_none_or(|it| ledger.is_signed_in(id, &it)),
            Self::StartUpLink => true,
        }
    }
}
