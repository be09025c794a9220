use clap::Subcommand;
use rushline_sheets::Slots;

use super::{Context, import::carry_out};

#[derive(Subcommand)]
pub enum Command {
    /// Make dated items for courts, rooms or appointments; each closes when it starts
    Add {
        #[command(flatten)]
        slots: Slots,
        /// Only list the slots
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let Self::Add { slots, dry_run } = self;
        carry_out(slots.import(), "cannot add the slots", dry_run, context)
    }
}
