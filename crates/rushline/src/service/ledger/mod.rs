//! A server's ledger. Its journal is visible to the service alone.

mod answers;
mod caller;
mod change;
mod command;
mod opening;
mod reader;
mod sign_in;

use std::sync::Arc;

use arc_swap::ArcSwap;
use prometheus_client::registry::Registry;
use rushline_journal::{Journal, Store, StoreError, Unavailable};
use rushline_ledger::{Answer, Code, Key, Keys, Ledger, Millis, Outcome, Role};

use self::answers::Answers;
pub use self::{
    caller::{BY_COMMAND_LINE, Caller},
    change::{Change, RecordError, key_name, new_key},
    command::{Command, check_id, check_key},
    opening::Opening,
    reader::JournalReader,
    sign_in::{Credential, MailedLink, SignInError},
};
use super::{
    ServiceError, Signer,
    history::recent::{Histories, History},
    search::{Listing, Listings},
};

/// Clones share one ledger.
#[derive(Clone)]
pub struct LedgerService(Arc<Inner>);

struct Inner {
    journal: Journal<Ledger>,
    signer: Signer,
    /// A cache, to refuse an unknown key before the body is read. Each command checks again.
    keys_seen: ArcSwap<Keys>,
    answers: Answers,
    listings: Listings,
    histories: Histories,
}

impl LedgerService {
    pub fn open(store: Arc<dyn Store>, signer: Signer) -> std::io::Result<Self> {
        Ok(Self(Arc::new(Inner {
            journal: Journal::start(store)?,
            signer,
            keys_seen: ArcSwap::default(),
            answers: Answers::new(),
            listings: Listings::default(),
            histories: Histories::default(),
        })))
    }

    pub(super) fn journal(&self) -> &Journal<Ledger> {
        &self.0.journal
    }

    pub async fn loaded(&self) -> Result<(), StoreError> {
        self.journal().loaded().await
    }

    /// Finishes what is queued, and refuses anything more.
    pub async fn close(&self) {
        self.journal().close().await;
    }

    /// Whether a command would be refused as [`Unavailable::Busy`] now.
    pub fn is_busy(&self) -> bool {
        self.journal().is_busy()
    }

    /// Whether a newer release has written to the store.
    pub fn is_outdated(&self) -> bool {
        self.journal().is_outdated()
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.journal().register_metrics(registry);
        let help = "Answers to apply, cancel and confirm, by outcome or refusal";
        registry.register("decisions", help, self.0.answers.family.clone());
    }

    /// How often this node has given each answer.
    pub fn answers(&self) -> impl Iterator<Item = (Result<Outcome, Code>, u64)> {
        self.0.answers.totals()
    }

    /// Whose key this is. It may have been revoked: reads and commands check that themselves,
    /// and anything else must [`Self::confirm`] the caller first.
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

    /// False while the store is unreachable, for what must go on working then.
    pub async fn is_revoked(&self, caller: &Caller) -> bool {
        self.confirm(caller).await == Err(ServiceError::Unauthenticated)
    }

    /// Looks at the ledger between turns. See [`Journal::read`].
    pub async fn read<R: Send + 'static>(
        &self,
        caller: &Caller,
        look: impl FnOnce(&Ledger, Millis) -> R + Send + 'static,
    ) -> Result<R, ServiceError> {
        let proof = caller.proof.clone();
        let seen = self
            .journal()
            .read(move |ledger, now| proof.is_valid(ledger).then(|| look(ledger, now)));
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

    /// The whole journal, for staff.
    pub async fn reader(&self, caller: &Caller) -> Result<JournalReader, ServiceError> {
        caller.require(Role::Viewer)?;
        self.confirm(caller).await?;
        Ok(JournalReader(self.journal().store().clone()))
    }

    /// What makes personal links, each of which acts as its person.
    pub fn link_signer(&self, caller: &Caller) -> Result<Signer, ServiceError> {
        caller.require(Role::Operator).map(|()| self.0.signer.clone())
    }

    /// Makes an operator's change in one turn.
    pub async fn change<R: Send + 'static>(
        &self,
        caller: &Caller,
        change: Change<R>,
    ) -> Result<R, ServiceError> {
        caller.require(Role::Operator)?;
        let by = caller.name.clone();
        self.take_turn(caller, 1, move |ledger, now| change.apply(ledger, &by, now)).await
    }

    async fn take_turn<R: Send + 'static>(
        &self,
        caller: &Caller,
        commands: usize,
        mut change: impl FnMut(&mut Ledger, Millis) -> R + Send + 'static,
    ) -> Result<R, ServiceError> {
        let proof = caller.proof.clone();
        let decide =
            move |ledger: &mut Ledger, now| proof.is_valid(ledger).then(|| change(ledger, now));
        self.journal().write(commands, decide).await?.ok_or(ServiceError::Unauthenticated)
    }

    pub async fn run(&self, caller: &Caller, command: Command) -> Result<Answer, ServiceError> {
        if command.is_check {
            return self.read(caller, move |ledger, now| ledger.check(command.ask(), now)).await;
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
            if !command.is_check {
                self.0.answers.count(answer);
            }
        }
        Ok(answers)
    }
}
