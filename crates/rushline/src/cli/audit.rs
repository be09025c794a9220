use anyhow::{Context as _, ensure};
use clap::Args;
use rushline_journal::{IfAbsent, StoreError};

use super::{Context, context::say};

#[derive(Args)]
pub struct Audit {
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let location = context.config()?.store;
        context.ensure_no_loss()?;
        let report = rushline_audit::run(&*context.store(IfAbsent::Fail)?)
            .with_context(|| location.unusable())?;
        let text = if self.json { serde_json::to_string(&report)? } else { report.to_string() };
        // A reader that leaves early, such as `head`, must not turn findings into success.
        let printed = say!("{text}");
        if report.found_damage() {
            let damage =
                StoreError::Damaged(format!("it is whole only up to entry {}", report.entries));
            return Err(damage).context(location.unusable());
        }
        ensure!(report.findings.is_empty(), "the journal does not keep every promise");
        Ok(printed?)
    }
}
