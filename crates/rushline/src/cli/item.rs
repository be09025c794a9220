use clap::{Subcommand, builder::NonEmptyStringValueParser};

use super::{Context, context::say};
use crate::service::Change;

#[derive(Subcommand)]
pub enum Command {
    /// Withdraw an item, and free or move its people
    Cancel {
        id: String,
        /// Kept in the journal, and shown with the item
        #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
        reason: String,
        /// Move people here, earliest first, as far as its capacity and the rules allow
        #[arg(long, value_name = "ID")]
        move_to: Option<String>,
        /// Only say what would happen to each person
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let Self::Cancel { id, reason, move_to, dry_run } = self;
        let change = Change::cancel_item(&id, &reason, move_to.as_deref());
        let done = context.change(dry_run, &change.map_err(anyhow::Error::msg)?)??;
        for person in &done.moved {
            say!("{person}\tmoved to {}", move_to.as_deref().unwrap_or_default())?;
        }
        for (person, why_not_moved) in &done.freed {
            match why_not_moved {
                Some(refusal) => say!("{person}\tfreed, not moved: {refusal}")?,
                None => say!("{person}\tfreed")?,
            }
        }
        for person in &done.no_longer_waiting {
            say!("{person}\ttaken off the waitlist")?;
        }
        say!(
            "{} {id}: {} moved, {} freed, {} taken off the waitlist.",
            if dry_run { "Would cancel" } else { "Cancelled" },
            done.moved.len(),
            done.freed.len(),
            done.no_longer_waiting.len(),
        )?;
        Ok(())
    }
}
