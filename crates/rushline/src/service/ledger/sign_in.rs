//! Who may sign in, signing up by a mailed link, and signing out.

use rushline_journal::Unavailable;
use rushline_ledger::{BY_SELF, Edit, Id, Ledger, Millis, Person, Seq, Session};
use serde::{Deserialize, Serialize};

use super::{Caller, LedgerService, caller::Proof};
use crate::service::ServiceError;

/// How someone has shown who they are.
pub enum Credential {
    PersonalLink { generation: Seq },
    Mailed(MailedLink),
    Provider,
}

/// What a mailed link holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct MailedLink {
    pub address: Id,
    pub name: String,
    pub next: String,
    /// The last entry when it was sent. A revocation or a sign-out after that ends it.
    pub seq: Seq,
}

#[derive(Clone, Debug)]
pub enum SignInError {
    DeadLink,
    NotListed(Id),
    TooOften,
    Busy,
}

impl From<Unavailable> for SignInError {
    fn from(_: Unavailable) -> Self {
        Self::Busy
    }
}

impl LedgerService {
    /// Gives the person's name and session. `earlier` is whoever the browser was signed in as:
    /// their session is carried on or ended, so that signing out leaves no copy that works.
    pub async fn sign_in(
        &self,
        person: Id,
        credential: Credential,
        earlier: Option<Caller>,
    ) -> Result<(String, Session), SignInError> {
        let before = earlier.as_ref().map(|caller| caller.proof.clone());
        let look = move |ledger: &Ledger, now| {
            let name = admitted(ledger, &person, &credential, now)?.name.clone();
            let new = ledger.new_session(&person, rand::random());
            Ok::<_, SignInError>(match before.filter(|proof| proof.is_valid(ledger)) {
                Some(Proof::Person { id, session: Some(same) }) if id == person => {
                    (name, same, false)
                }
                // Ending a sibling's session would end the link that they share.
                Some(Proof::Person { id, .. }) => (name, new, !credential.is_also_for(ledger, &id)),
                _ => (name, new, false),
            })
        };
        let (name, session, ends_earlier) = self.journal().read(look).await??;
        if let Some(earlier) = earlier.filter(|_| ends_earlier) {
            // The browser is about to lose that cookie in any case.
            let _ = self.sign_out(&earlier).await;
        }
        Ok((name, session))
    }

    /// Ends a person's session, for every copy of it.
    pub async fn sign_out(&self, caller: &Caller) -> Result<(), ServiceError> {
        let Proof::Person { id, session: Some(session) } = caller.proof.clone() else {
            return Err(ServiceError::Unauthenticated);
        };
        self.take_turn(caller, 1, move |ledger, now| ledger.sign_out(&id, &session, now)).await
    }

    pub async fn mailed_link(
        &self,
        address: Id,
        name: String,
        next: String,
    ) -> Result<MailedLink, SignInError> {
        Ok(MailedLink { address, name, next, seq: self.journal().read(|it, _| it.seq()).await? })
    }

    /// The id and name of everyone at a link's address. With nobody there, the address signs up.
    pub async fn people_of(&self, link: &MailedLink) -> Result<Vec<(Id, String)>, SignInError> {
        let (ledger, copy) = (self.journal().read(|ledger, _| ledger.clone()).await?, link.clone());
        let people = tokio::task::spawn_blocking(move || copy.people(&ledger)).await;
        let (people, link) = (people.map_err(|_| SignInError::Busy)??, link.clone());
        if !people.is_empty() {
            return Ok(people);
        }
        let id = self.journal().write(1, move |ledger, now| link.sign_up(ledger, now)).await??;
        Ok(vec![(id, String::new())])
    }
}

fn admitted<'a>(
    ledger: &'a Ledger,
    person: &Id,
    credential: &Credential,
    now: Millis,
) -> Result<&'a Person, SignInError> {
    let is_current = match credential {
        Credential::PersonalLink { generation } => ledger.link_generation(person) == *generation,
        Credential::Mailed(link) => ledger.link_generation(person) <= link.seq,
        Credential::Provider => true,
    };
    if !is_current {
        return Err(SignInError::DeadLink);
    }
    let account =
        ledger.known_account(person).map_err(|_| SignInError::NotListed(person.clone()))?;
    // Each sign-out adds a journal entry and is never refused, so sign-ins are limited instead.
    if ledger.allowance_spent_until(person, now).is_some() {
        return Err(SignInError::TooOften);
    }
    Ok(account.person())
}

impl Credential {
    fn is_also_for(&self, ledger: &Ledger, person: &str) -> bool {
        matches!(self, Self::Mailed(link) if link.is_for(ledger.account(person).person()))
    }
}

impl MailedLink {
    fn is_for(&self, person: &Person) -> bool {
        person.email.trim().eq_ignore_ascii_case(&self.address)
    }

    /// When any of them signs out, the link ends for all, or the next person at that computer
    /// could choose another.
    fn people(&self, ledger: &Ledger) -> Result<Vec<(Id, String)>, SignInError> {
        let theirs = ledger.accounts().filter(|(_, account)| self.is_for(account.person()));
        let theirs: Vec<_> =
            theirs.map(|(id, it)| (id.clone(), it.person().name.clone())).collect();
        let has_signed_out = |id: &Id| ledger.last_sign_out(id) > self.seq;
        if has_signed_out(&self.address) || theirs.iter().any(|(id, _)| has_signed_out(id)) {
            return Err(SignInError::DeadLink);
        }
        Ok(theirs)
    }

    /// Gives the address a record, with the address as its id.
    fn sign_up(&self, ledger: &mut Ledger, now: Millis) -> Result<Id, SignInError> {
        let id = self.address.clone();
        if ledger.link_generation(&id) > self.seq {
            return Err(SignInError::DeadLink);
        }
        let record = match ledger.account(&id).record.as_deref() {
            Some(known) if known.email.is_empty() || known.email == id => known.clone(),
            // A record would put them on the list. Without one, they get in only if they have seats.
            None if ledger.admits_only_listed() => return Ok(id),
            None => Person { name: self.name.clone(), ..Person::new(id.clone()) },
            // Staff have given this id another address.
            Some(_) => return Err(SignInError::NotListed(id)),
        };
        let people = vec![Person { email: id.to_string(), ..record }.into()];
        let edited = ledger.edit(BY_SELF, &Edit { people, ..Edit::default() }, now);
        edited.map(|_| id).map_err(|_| SignInError::Busy)
    }
}
