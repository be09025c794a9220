//! What every command starts from.

use std::{path::PathBuf, sync::Arc};

use anyhow::Context as _;
use rushline_journal::{Driver, IfAbsent, Store, StoreError, clock};
use rushline_ledger::Ledger;

use crate::{config::Config, service::Change};

/// The caller that the journal names for what is done from the command line.
pub const BY: &str = crate::service::BY_COMMAND_LINE;

/// Like `println!`, but gives an error where that would panic on a closed pipe.
macro_rules! say {
    ($($words:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($words)*)
    }};
}
pub(super) use say;

pub struct Context {
    pub config_file: Option<PathBuf>,
}

impl Context {
    pub fn config(&self) -> anyhow::Result<Config> {
        Config::load(self.config_file.as_deref())
    }

    pub fn store(&self, if_absent: IfAbsent) -> anyhow::Result<Arc<dyn Store>> {
        let location = self.config()?.store;
        location.open(if_absent).with_context(|| location.unusable())
    }

    /// For commands that must not create a store, such as a dry run.
    pub fn store_if_any(&self) -> anyhow::Result<Option<Arc<dyn Store>>> {
        match self.store(IfAbsent::Fail) {
            Err(error) if matches!(error.downcast_ref(), Some(StoreError::Absent)) => Ok(None),
            opened => opened.map(Some),
        }
    }

    pub fn ensure_no_loss(&self) -> anyhow::Result<()> {
        let location = self.config()?.store;
        let loss =
            location.loss().and_then(|loss| loss.map_or(Ok(()), |it| Err(StoreError::Lost(it))));
        loss.with_context(|| location.unusable())
    }

    /// The ledger as it stands, ready to take turns beside any server.
    pub fn ledger(&self, if_absent: IfAbsent) -> anyhow::Result<Driver<Ledger>> {
        self.load(self.store(if_absent)?)
    }

    /// A copy of the ledger to try things on, which is empty if there is no store yet.
    pub fn ledger_copy(&self) -> anyhow::Result<Ledger> {
        let driver = self.store_if_any()?.map(|store| self.load(store)).transpose()?;
        Ok(driver.map(|driver| driver.machine().clone()).unwrap_or_default())
    }

    /// Takes one turn on the store, or for a dry run, does the same to a copy.
    pub fn change<R>(&self, dry_run: bool, change: &Change<R>) -> anyhow::Result<R> {
        if dry_run {
            return Ok(change.apply(&mut self.ledger_copy()?, BY, clock::now()));
        }
        let apply = |ledger: &mut Ledger, now| change.apply(ledger, BY, now);
        self.ledger(IfAbsent::Create)?.write(apply).context("cannot write to the store")
    }

    pub fn load(&self, store: Arc<dyn Store>) -> anyhow::Result<Driver<Ledger>> {
        let location = self.config()?.store;
        Driver::open(store).with_context(|| location.unusable())
    }
}
