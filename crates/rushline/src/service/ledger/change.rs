//! What an operator can change. A server and the command line apply the same values, and a dry run
//! applies one to a copy.

use rushline_ledger::{
    BY_SELF, EditError, Id, Key, LONGEST_ID, Ledger, Millis, Refusal, Role, Rules, Withdrawal,
    is_id,
};
use rushline_sheets::{Errors, Fault, Import, Kind, Report};

use super::{
    caller::{BY_COMMAND_LINE, BY_CONSOLE},
    command::LONGEST_REASON,
};

/// Only this module can make one, so nothing else can change a ledger for staff.
pub struct Change<R>(Box<Apply<R>>);

type Apply<R> = dyn Fn(&mut Ledger, &str, Millis) -> R + Send;

pub enum RecordError {
    Unknown(Refusal),
    Faults(Errors),
}

impl<R> Change<R> {
    fn new(apply: impl Fn(&mut Ledger, &str, Millis) -> R + Send + 'static) -> Self {
        Self(Box::new(apply))
    }

    pub fn apply(&self, ledger: &mut Ledger, by: &str, now: Millis) -> R {
        self.0(ledger, by, now)
    }
}

impl Change<Result<Report, Errors>> {
    pub fn import(import: Import) -> Self {
        Self::new(move |ledger, by, now| import.apply(ledger, by, now))
    }

    /// `were_shown` says whether the rules in force are those that the new ones were made from.
    pub fn rules(import: Import, were_shown: impl Fn(&Rules) -> bool + Send + 'static) -> Self {
        Self::new(move |ledger, by, now| {
            let are_same = || import.dry_run(ledger, by, now).is_ok_and(|it| it.changed == 0);
            if !were_shown(ledger.rules()) && !are_same() {
                let conflict = "Someone changed the rules after you opened this page. \
                                Save again to replace theirs with yours.";
                return Err(Fault::new(conflict).into());
            }
            import.apply(ledger, by, now)
        })
    }
}

impl Change<Result<Report, RecordError>> {
    /// Adds or edits one item or person. A mistyped id must not become a new item with no limit.
    pub fn record(kind: Kind, id: Id, patch: Import, is_new: bool) -> Self {
        Self::new(move |ledger, by, now| {
            let (exists, unknown) = match kind {
                Kind::People => {
                    (ledger.account(&id).record.is_some(), ledger.known_account(&id).err())
                }
                _ if ledger.catalogue().get(&id).is_some() => (true, None),
                _ => (false, Some(Refusal::UnknownItem { item: id.clone() })),
            };
            match unknown {
                _ if is_new && exists => {
                    let taken = format!("{id} exists already. Edit it, or choose another id.");
                    Err(RecordError::Faults(Fault::new(taken).into()))
                }
                Some(unknown) if !is_new => Err(RecordError::Unknown(unknown)),
                _ => patch.apply(ledger, by, now).map_err(RecordError::Faults),
            }
        })
    }
}

impl Change<Result<Withdrawal, EditError>> {
    pub fn cancel_item(item: &str, reason: &str, move_to: Option<&str>) -> Result<Self, String> {
        if reason.is_empty() {
            return Err("Cancelling an item needs a reason.".into());
        } else if reason.len() > LONGEST_REASON {
            return Err(format!("A reason is at most {LONGEST_REASON} bytes."));
        }
        let (item, reason, move_to) = (Id::from(item), reason.to_owned(), move_to.map(Id::from));
        Ok(Self::new(move |ledger, by, now| {
            ledger.withdraw(by, &item, &reason, move_to.as_deref(), now)
        }))
    }
}

impl Change<Result<(), EditError>> {
    pub fn create_key(key: Key) -> Self {
        Self::new(move |ledger, by, now| ledger.create_key(by, key.clone(), now))
    }

    pub fn revoke_key(name: Id) -> Self {
        Self::new(move |ledger, by, now| ledger.revoke_key(by, &name, now))
    }
}

impl Change<Result<(), Refusal>> {
    /// Ends the links and sessions of `people`, or with none, everyone's.
    pub fn revoke_links(people: Vec<Id>) -> Self {
        Self::new(move |ledger, by, now| {
            people.iter().try_for_each(|person| ledger.known_account(person).map(drop))?;
            for person in people.iter().cloned().map(Some).chain(people.is_empty().then_some(None))
            {
                ledger.revoke_links(by, person, now);
            }
            Ok(())
        })
    }
}

/// Checks the name of a new key.
pub fn key_name(name: &str) -> Result<String, String> {
    if [BY_COMMAND_LINE, BY_CONSOLE, BY_SELF].contains(&name) {
        return Err("the journal uses that name for a caller that has no key".into());
    }
    is_id(name).then(|| name.into()).ok_or(format!("a name is 1 to {LONGEST_ID} bytes of text"))
}

/// Makes a key, and the secret that goes with it.
pub fn new_key(name: &str, role: Role) -> (Key, String) {
    let secret = format!("rl_{}", hex::encode(rand::random::<[u8; 24]>()));
    (Key { name: name.into(), role, hash: Key::hash_of(secret.as_bytes()) }, secret)
}
