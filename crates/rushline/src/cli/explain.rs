use anyhow::{Context as _, ensure};
use clap::Args;
use rushline_journal::IfAbsent;

use super::{Context, context::say};
use crate::service::history::{self, Question, Reader};

#[derive(Args)]
pub struct Explain {
    person: String,
    /// Show only what concerns this item
    item: Option<String>,
    /// Leave out other people's ids and staff's notes, so that it can be sent to the person
    #[arg(long)]
    for_them: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (location, store) = (context.config()?.store, context.store(IfAbsent::Fail)?);
        // The explanation passes over most entries, and must not pass over one that it cannot read.
        context.load(store.clone())?;
        let reader = if self.for_them { Reader::Themselves } else { Reader::Staff };
        let question = Question { person: &self.person, item: self.item.as_deref(), reader };
        let explanation = history::run(&*store, question).with_context(|| location.unusable())?;
        ensure!(
            !explanation.lines.is_empty(),
            "the journal has no request from {}{}\n\
             try:   checking the id; a request that was answered `busy` or `too_fast`, \
             or only checked, is not recorded",
            self.person,
            self.item.map(|item| format!(" about {item}")).unwrap_or_default(),
        );
        match self.json {
            true => Ok(say!("{}", serde_json::to_string(&explanation)?)?),
            false => Ok(say!("{explanation}")?),
        }
    }
}
