use anyhow::ensure;
use clap::Args;
use rushline_journal::IfAbsent;
use rushline_ledger::{Id, Ledger};
use rushline_sheets::{Format, write_rows};

use super::{Context, context::say};
use crate::{
    config::Config,
    service::{Change, Signer, link_path},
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
        if !self.revoke && !self.revoke_all {
            let driver = context.load(store.clone())?;
            self.people.iter().try_for_each(|it| driver.machine().known_account(it).map(drop))?;
            return self.print(&context.config()?, &Signer::of(&*store)?, driver.machine());
        }
        context.change(self.dry_run, &Change::revoke_links(self.people.clone()))??;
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
