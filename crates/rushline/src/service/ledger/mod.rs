//! A server's one way to the ledger. Every face of it makes these same calls.

mod caller;
mod command;
mod opening;

use std::sync::Arc;

use arc_swap::ArcSwap;
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};
use rushline_journal::{Journal, Store, Unavailable};
use rushline_ledger::{Answer, Code, Holding, Key, Keys, Ledger, Millis, Outcome, Role};

use self::caller::Proof;
use super::{
    history::recent::{Histories, History},
    search::{Listing, Listings},
};
pub use caller::{BY_COMMAND_LINE, BY_CONSOLE, Caller, key_name};
pub use command::Command;
pub use opening::Opening;

/// Clones share one ledger.
#[derive(Clone)]
pub struct LedgerService(Arc<Inner>);

struct Inner {
    journal: Journal<Ledger>,
    /// Lets a request be turned away before its body is read. The ledger has the last word.
    keys_seen: ArcSwap<Keys>,
    answers: Answers,
    listings: Listings,
    histories: Histories,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceError {
    Unauthenticated,
    /// A person asked for what only staff may do.
    Forbidden(&'static str),
    /// What a form showed of an item is no longer so.
    Changed {
        shown: Holding,
        now_has: Option<Holding>,
    },
    /// A person has stored as much as they may for now.
    AllowanceSpent {
        seconds: u32,
    },
    Unavailable(Unavailable),
}

impl LedgerService {
    pub fn open(store: Arc<dyn Store>) -> std::io::Result<Self> {
        let journal = Journal::start(store)?;
        Ok(Self(Arc::new(Inner {
            journal,
            keys_seen: ArcSwap::default(),
            answers: Answers::new(),
            listings: Listings::default(),
            histories: Histories::default(),
        })))
    }

    pub fn journal(&self) -> &Journal<Ledger> {
        &self.0.journal
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.journal().register_metrics(registry);
        let help = "Answers to apply, cancel and confirm, by outcome or refusal";
        registry.register("decisions", help, self.0.answers.family.clone());
    }

    /// How often this node has given each answer.
    pub fn answers(&self) -> impl Iterator<Item = (Result<Outcome, Code>, u64)> {
        let Answers { outcomes, refusals, .. } = &self.0.answers;
        let outcomes = outcomes.iter().map(|(outcome, count)| (Ok(*outcome), count.get()));
        outcomes.chain(refusals.iter().map(|(code, count)| (Err(*code), count.get())))
    }

    /// Whose key this is, or was: each command finds out in its own turn whether it was revoked.
    /// Before anything else is done for the caller, [`Self::confirm`] them.
    pub async fn recognise(&self, secret: &[u8]) -> Result<Caller, ServiceError> {
        let hash = Key::hash_of(secret);
        let find = |keys: &Keys| keys.with_hash(&hash).map(Caller::of_key);
        if let Some(caller) = find(&self.0.keys_seen.load()) {
            return Ok(caller);
        }
        // Another process may have made the key a moment ago.
        let keys = Arc::new(self.journal().read(|ledger, _| ledger.keys().clone()).await?);
        self.0.keys_seen.store(keys.clone());
        find(&keys).ok_or(ServiceError::Unauthenticated)
    }

    /// Fails if their key or session has ended, on any node.
    pub async fn confirm(&self, caller: &Caller) -> Result<(), ServiceError> {
        self.read(caller, |_, _| ()).await
    }

    /// For what has to work while the store cannot say: a caller then keeps their rights.
    pub async fn is_revoked(&self, caller: &Caller) -> bool {
        self.confirm(caller).await == Err(ServiceError::Unauthenticated)
    }

    /// Ends a person's session, for every copy of it.
    pub async fn sign_out(&self, caller: &Caller) -> Result<(), ServiceError> {
        let Proof::Person { id, session: Some(session) } = caller.proof.clone() else {
            return Err(ServiceError::Unauthenticated);
        };
        self.take_turn(caller, 1, move |ledger, now| ledger.sign_out(&id, &session, now)).await
    }

    /// Looks at the ledger between turns. See [`Journal::read`].
    pub async fn read<R: Send + 'static>(
        &self,
        caller: &Caller,
        look: impl FnOnce(&Ledger, Millis) -> R + Send + 'static,
    ) -> Result<R, ServiceError> {
        let proof = caller.proof.clone();
        let seen =
            self.journal().read(move |ledger, now| proof.stands(ledger).then(|| look(ledger, now)));
        seen.await?.ok_or(ServiceError::Unauthenticated)
    }

    /// The catalogue as it is now.
    pub async fn listing(&self, caller: &Caller) -> Result<Arc<Listing>, ServiceError> {
        Ok(self.0.listings.keep(self.read(caller, |ledger, _| ledger.catalogue().clone()).await?))
    }

    /// The catalogue as it was at most a second ago, which seldom has to be waited for.
    pub async fn recent_listing(&self) -> Result<Arc<Listing>, Unavailable> {
        self.0.listings.recent(self.journal()).await
    }

    /// Up to `most` of the decisions about a person, after passing over the newest `skip`.
    pub async fn history(
        &self,
        caller: &Caller,
        person: &str,
        (skip, most): (usize, usize),
    ) -> Result<History, ServiceError> {
        caller.may_see(person)?;
        self.confirm(caller).await?;
        Ok(self.0.histories.of(self.journal().store().clone(), person.into(), skip, most).await?)
    }

    /// Changes the ledger in a turn, for staff. See [`Journal::write`].
    pub async fn write<R: Send + 'static>(
        &self,
        caller: &Caller,
        commands: usize,
        change: impl FnMut(&mut Ledger, Millis) -> R + Send + 'static,
    ) -> Result<R, ServiceError> {
        if caller.person().is_some() {
            return Err(ServiceError::Forbidden("Only staff can do this."));
        }
        self.take_turn(caller, commands, change).await
    }

    async fn take_turn<R: Send + 'static>(
        &self,
        caller: &Caller,
        commands: usize,
        mut change: impl FnMut(&mut Ledger, Millis) -> R + Send + 'static,
    ) -> Result<R, ServiceError> {
        let proof = caller.proof.clone();
        let decide =
            move |ledger: &mut Ledger, now| proof.stands(ledger).then(|| change(ledger, now));
        self.journal().write(commands, decide).await?.ok_or(ServiceError::Unauthenticated)
    }

    pub async fn run(&self, caller: &Caller, command: Command) -> Result<Answer, ServiceError> {
        caller.may_ask(command.ask())?;
        if let Command::Check(ask) = command {
            return self.read(caller, move |ledger, now| ledger.check(&ask, now)).await;
        }
        let decide = move |ledger: &mut Ledger, now| {
            command.admit(ledger, now).map(|()| command.run(ledger, now))
        };
        let answer = self.take_turn(caller, 1, decide).await??;
        self.0.answers.count(&answer);
        Ok(answer)
    }

    /// Runs commands one after another in a single turn. Each stands or falls by itself.
    pub async fn run_all(
        &self,
        caller: &Caller,
        commands: Vec<Command>,
    ) -> Result<Vec<Answer>, ServiceError> {
        commands.iter().try_for_each(|command| caller.may_ask(command.ask()))?;
        let commands = Arc::new(commands);
        let queued = commands.clone();
        let decide = move |ledger: &mut Ledger, now| {
            queued.iter().try_for_each(|command| command.admit(ledger, now))?;
            Ok::<Vec<_>, ServiceError>(
                queued.iter().map(|command| command.run(ledger, now)).collect(),
            )
        };
        let answers = self.take_turn(caller, commands.len(), decide).await??;
        for (command, answer) in commands.iter().zip(&answers) {
            if !command.is_check() {
                self.0.answers.count(answer);
            }
        }
        Ok(answers)
    }
}

impl ServiceError {
    pub fn allowance_spent(until: Millis, now: Millis) -> Self {
        Self::AllowanceSpent { seconds: (until.0 - now.0).unsigned_abs().div_ceil(1000) as u32 }
    }
}

impl From<Unavailable> for ServiceError {
    fn from(why: Unavailable) -> Self {
        Self::Unavailable(why)
    }
}

/// Makes a key, and the secret that goes with it.
pub fn new_key(name: &str, role: Role) -> (Key, String) {
    let secret = format!("rl_{}", hex::encode(rand::random::<[u8; 24]>()));
    (Key { name: name.into(), role, hash: Key::hash_of(secret.as_bytes()) }, secret)
}

/// A counter for each answer, looked up once so that counting takes no lock.
struct Answers {
    family: Family<[(&'static str, &'static str); 1], Counter>,
    outcomes: Vec<(Outcome, Counter)>,
    refusals: Vec<(Code, Counter)>,
}

impl Answers {
    fn new() -> Self {
        let family = Family::<_, Counter>::default();
        let counter = |name| family.get_or_create(&[("answer", name)]).clone();
        let outcomes = [Outcome::Granted, Outcome::Waitlisted, Outcome::Held, Outcome::Cancelled];
        let outcomes = outcomes.map(|outcome| (outcome, counter(outcome.name()))).into();
        let refusals = Code::ALL.iter().map(|&code| (code, counter(code.name()))).collect();
        Self { family, outcomes, refusals }
    }

    fn count(&self, answer: &Answer) {
        let counter = match &answer.result {
            Ok(outcome) => self.outcomes.iter().find(|it| it.0 == *outcome).map(|it| &it.1),
            Err(refusal) => self.refusals.iter().find(|it| it.0 == refusal.code()).map(|it| &it.1),
        };
        counter.map(Counter::inc);
    }
}
