use std::path::PathBuf;

use clap::Args;

use super::{Context, context::say};
use crate::journal::{self, IfAbsent};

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
        let entries = journal::back_up(&*context.store(IfAbsent::Fail)?, &self.file)?;
        Ok(say!("Backed up {entries} entries to {}.", self.file.display())?)
    }
}

impl Restore {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (backup, entries) = journal::open_backup(&self.file)?;
        if !self.dry_run {
            journal::copy(&backup, &*context.store(IfAbsent::Create)?)?;
        } else if let Some(store) = context.store_if_any()? {
            journal::ensure_empty(&*store)?;
        }
        let verb = if self.dry_run { "Would restore" } else { "Restored" };
        Ok(say!("{verb} {entries} entries to {}.", context.config()?.store)?)
    }
}
