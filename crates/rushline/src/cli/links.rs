use anyhow::{Context as _, ensure};
use clap::Args;
use rushline_journal::IfAbsent;
use rushline_ledger::{Id, Ledger};
use rushline_sheets::{Format, write_rows};

use super::{
    Context,
    context::{BY, say},
};
use crate::{
    config::Config,
    service::{Signer, link_path},
};

#[derive(Args)]
pub struct Links {
    /// Only these people [default: everyone with a record or a seat]
    #[arg(value_name = "PERSON")]
    people: Vec<Id>,
    /// End the links and sessions of the people named. Run `links` again for their new ones
    #[arg(long, requires = "people", group = "revoking")]
    revoke: bool,
    /// End everyone's links and sessions
    #[arg(long, conflicts_with = "people", group = "revoking")]
    revoke_all: bool,
    /// Only say what would be revoked
    #[arg(long, requires = "revoking")]
    dry_run: bool,
}

impl Links {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let store = context.store(IfAbsent::Fail)?;
        let mut driver = context.load(store.clone())?;
        for person in &self.people {
            driver.machine().known_account(person).map_err(|why| anyhow::anyhow!("{why}"))?;
        }
        if !self.revoke && !self.revoke_all {
            return self.print(&context.config()?, &Signer::of(&*store)?, driver.machine());
        }
        if !self.dry_run {
            let revoke = |ledger: &mut Ledger, now| {
                let everyone = self.revoke_all.then_some(None);
                for person in self.people.iter().cloned().map(Some).chain(everyone) {
                    ledger.revoke_links(BY, person, now);
                }
            };
            driver.write(revoke).context("cannot write to the store")?;
        }
        let whose = if self.revoke_all { "everyone".into() } else { self.people.join(", ") };
        let verb = if self.dry_run { "Would revoke" } else { "Revoked" };
        Ok(say!("{verb} the links and sessions of {whose}.")?)
    }

    fn print(&self, config: &Config, signer: &Signer, ledger: &Ledger) -> anyhow::Result<()> {
        let everyone = ledger.accounts().map(|(id, _)| id).take_while(|_| self.people.is_empty());
        let mut people = self.people.iter().chain(everyone).peekable();
        ensure!(people.peek().is_some(), "there are no people\ntry:   rushline import people FILE");
        let site = config.public_site();
        if config.public_url.is_none() {
            eprintln!("warning: without `public_url`, the links lead to {site}");
        }
        let mut rows = people.map(|person| {
            let link = site.clone() + &link_path(signer, ledger, person);
            Ok(vec![person.as_str().into(), link.into()])
        });
        write_rows("links", &["person", "link"], &mut rows, Format::Csv, &mut std::io::stdout())
    }
}
