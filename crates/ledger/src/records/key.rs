use serde::{Deserialize, Serialize};

use crate::Id;

/// A program or member of staff that may call the ledger. The secret itself is never kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub name: Id,
    pub role: Role,
    #[serde(with = "hex::serde")]
    pub hash: [u8; 32],
}

/// Each role can do all that those before it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads.
    Viewer,
    /// Applies and cancels for anyone.
    Backend,
    /// Overrides rules and edits records.
    Operator,
}

impl Key {
    /// A secret is long and random, so a fast hash is enough.
    pub fn hash_of(secret: &[u8]) -> [u8; 32] {
        blake3::hash(secret).into()
    }
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Backend => "backend",
            Self::Operator => "operator",
        }
    }
}
