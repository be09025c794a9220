use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Credits, Moment};
use crate::{Id, is_default};

#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Person {
    #[serde_with(skip_apply)]
    pub id: Id,
    pub name: String,
    pub email: String,
    pub groups: Vec<Id>,
    /// Takes the place of the rules' cap. A phase's lower cap still holds.
    pub max_credits: Option<Credits>,
    pub completed: Vec<Id>,
    /// Their own appointment. With phases, they also need an open phase.
    pub opens: Option<Moment>,
    /// Why they may not apply. Empty if no reason was given.
    pub blocked: Option<String>,
    /// Columns that are shown and exported but decide nothing.
    pub kept: BTreeMap<String, String>,
}

/// Stands in for someone who has no record.
pub(crate) static ANYONE: Person = Person {
    id: Id::const_new(""),
    name: String::new(),
    email: String::new(),
    groups: Vec::new(),
    max_credits: None,
    completed: Vec::new(),
    opens: None,
    blocked: None,
    kept: BTreeMap::new(),
};

impl Person {
    pub fn new(id: impl Into<Id>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Letter case does not matter.
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| super::same_name(own, group))
    }

    /// Whether a list of groups, where empty means everyone, includes this person.
    pub fn is_among(&self, groups: &[Id]) -> bool {
        groups.is_empty() || groups.iter().any(|group| self.is_in(group))
    }
}
