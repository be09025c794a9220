use std::path::PathBuf;

use anyhow::Context as _;
use clap::Args;
use rushline_journal::{IfAbsent, Loss};

use super::{Context, context::say, output::Output};
use crate::service::notices::Notifier;

#[derive(Args)]
pub struct Backup {
    /// Must not exist yet
    file: PathBuf,
}

#[derive(Args)]
pub struct Restore {
    file: PathBuf,
    /// Only check the backup, and that the store is empty
    #[arg(long)]
    dry_run: bool,
}

impl Backup {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        if !self.file.exists() {
            // The name may be that of a side file, which the store is not using just now.
            Output::new(&self.file, Some(&context.config()?.store))?;
        }
        let entries = rushline_journal::back_up(&*context.store(IfAbsent::Fail)?, &self.file)?;
        Ok(say!("Backed up {entries} entries to {}.", self.file.display())?)
    }
}

impl Restore {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (backup, entries) = rushline_journal::open_backup(&self.file)?;
        let config = context.config()?;
        let (location, notifier) = (&config.store, Notifier::new(&config)?);
        // Whoever restores to a place that has lost everything knows of that.
        let loss = location.loss().with_context(|| location.unusable())?;
        let emptied = loss.filter(|loss| loss.stored == 0);
        if self.dry_run {
            let store = if emptied.is_some() { None } else { context.store_if_any()? };
            store.map_or(Ok(()), |store| rushline_journal::ensure_empty(&*store))?;
        } else {
            if emptied.is_some() {
                location.accept_loss().context("cannot empty the head file")?;
            }
            let store = context.store(IfAbsent::Create)?;
            rushline_journal::copy(&backup, &*store)?;
            // Whatever takes the first turn, a server or a command, can make offers.
            notifier.add_channels(store).context("restored, but cannot start the notices")?;
        }
        let verb = if self.dry_run { "Would restore" } else { "Restored" };
        say!("{verb} {entries} entries to {location}.")?;
        if let Some(Loss { seen, .. }) = emptied.filter(|loss| loss.seen > entries) {
            say!("The journal that was there had reached entry {seen}; the rest is lost.")?;
        }
        Ok(())
    }
}
