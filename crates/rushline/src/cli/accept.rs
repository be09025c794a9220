use std::sync::Arc;

use crate::service::room::StoredLine;
use anyhow::Context as _;
use clap::Subcommand;
use rushline_journal::{Driver, IfAbsent, Machine, Store};
use rushline_ledger::Ledger;

use super::{
    Context,
    context::{BY, say},
};
use crate::service::{checks::store::Times, notices::Outbox};

#[derive(Subcommand)]
pub enum Command {
    /// Go on from a journal that has lost entries, or that was replaced on purpose
    Loss {
        /// Only say what is lost
        #[arg(long)]
        dry_run: bool,
    },
    /// Take the clock as right, on every node, even if the store's time is later
    Clock {
        /// Only show both times
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let location = context.config()?.store;
        match self {
            Self::Loss { dry_run } => {
                let Some(loss) = location.loss().with_context(|| location.unusable())? else {
                    return Ok(say!("No entries are known to be lost.")?);
                };
                if !dry_run {
                    location.accept_loss().context("cannot empty the head file")?;
                }
                Ok(say!("{} that {loss}.", if dry_run { "Would accept" } else { "Accepted" })?)
            }
            Self::Clock { dry_run } => {
                let store = context.store(IfAbsent::Fail)?;
                let Times { last, clock } =
                    Times::of(&*store).with_context(|| location.unusable())?;
                if !dry_run {
                    // The ledger goes last, or the line could take a jump forwards for a silence.
                    set_clock::<StoredLine>(&store)?;
                    set_clock::<Outbox>(&store)?;
                    set_clock::<Ledger>(&store)?;
                }
                let verb = if dry_run { "Would set" } else { "Set" };
                Ok(say!("{verb} the store's time to {clock}. Its last entry was made at {last}.")?)
            }
        }
    }
}

fn set_clock<M: Machine>(store: &Arc<dyn Store>) -> anyhow::Result<()> {
    let mut driver = Driver::<M>::open(store.clone()).context("cannot read the store")?;
    driver.set_clock(BY).context("cannot write to the store")
}
