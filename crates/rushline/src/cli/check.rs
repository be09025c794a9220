use anyhow::{Context as _, ensure};
use rushline_ledger::Ledger;

use super::{Context, context::say};
use crate::{
    check::{self, Findings},
    clock,
    journal::{self, Machine},
};

pub fn run(context: &Context) -> anyhow::Result<()> {
    let (config, mut findings) = (context.config()?, Findings::default());
    check::limits::check(&config, &mut findings)?;
    check::gate::check(&config, &mut findings)?;
    crate::identity::check(&config, &mut findings)?;
    crate::notify::check(&config, &mut findings)?;
    context.ensure_no_loss()?;
    let store = context.store_if_any()?;
    crate::room::check::check(&config, store.clone(), &mut findings)?;
    match store {
        None => findings.facts.push("data: none; the store does not exist yet".into()),
        Some(store) => {
            journal::verify(&*store, Ledger::JOURNAL).with_context(|| config.store.unusable())?;
            check::store::check(&*store, &mut findings).with_context(|| config.store.unusable())?;
            check::data::check(context.load(store)?.machine(), clock::now(), &mut findings);
        }
    }
    say!("{}", findings.to_string().trim_end())?;
    ensure!(findings.mistakes.is_empty(), "mistakes found: {}", findings.mistakes.len());
    Ok(say!("No mistakes found.")?)
}
