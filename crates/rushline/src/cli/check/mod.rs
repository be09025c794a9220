//! `rushline check`: the limits in effect, and mistakes that would show only on the day.

mod limits;

use anyhow::{Context as _, ensure};
use rushline_journal::{Machine, clock};
use rushline_ledger::Ledger;

use super::{Context, context::say};
use crate::{
    config::Findings,
    server::checks,
    service::checks::{data, store},
};

pub fn run(context: &Context) -> anyhow::Result<()> {
    let (config, mut findings) = (context.config()?, Findings::default());
    limits::check(&config, &mut findings)?;
    config.tls.as_ref().map(crate::net::Identity::load).transpose()?;
    checks::describe(
        &config,
        &crate::proxy::Proxy::default().prepare(&config)?.plan,
        &mut findings,
    )?;
    context.ensure_no_loss()?;
    let store = context.store_if_any()?;
    crate::service::room::check::check(&config, store.clone(), &mut findings)?;
    match store {
        None => findings.facts.push("data: none; the store does not exist yet".into()),
        Some(store) => {
            rushline_journal::verify(&*store, Ledger::JOURNAL)
                .with_context(|| config.store.unusable())?;
            store::check(&*store, &mut findings).with_context(|| config.store.unusable())?;
            data::check(context.load(store)?.machine(), clock::now(), &mut findings);
        }
    }
    say!("{}", findings.to_string().trim_end())?;
    ensure!(findings.mistakes.is_empty(), "mistakes found: {}", findings.mistakes.len());
    Ok(say!("No mistakes found.")?)
}
