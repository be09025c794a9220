//! Mail and webhooks, through the built binary.
#![cfg(test)]

mod mail;
#[path = "../support/postgres.rs"]
mod postgres;
mod smtp;
#[path = "../support/mod.rs"]
mod support;
mod webhooks;

use rushline_ledger::{Ask, Edit, Item, Person};
use support::{Served, Site, item};

/// A site where each of `people` has a seat in `pottery`, and an address made from their id.
fn pottery_class(toml: &str, people: &[&str]) -> Site {
    let site = Site::configured(toml);
    let pottery = Item { title: "Pottery".into(), ..item("pottery", people.len() as u32) };
    site.edit(&Edit::items([pottery, item("weaving", 1)]));
    let record = |id: &str| Person { email: format!("{id}@example.org"), ..Person::new(id) };
    site.edit(&Edit::people(people.iter().chain(&["w1", "w2"]).map(|id| record(id))));
    let apply = |ledger: &mut rushline_ledger::Ledger, now| {
        for person in people {
            assert!(ledger.ask(&Ask::apply("test", person, ["pottery"]), now).changed);
        }
    };
    site.change(apply);
    site
}

fn cancel(site: &Site, item: &str) {
    site.ok(&["item", "cancel", item, "--reason", "The kiln broke"]);
}

fn tries(served: &Served, channel: &str, result: &str) -> f64 {
    served.metric(&format!(r#"rushline_notices_total{{channel="{channel}",result="{result}"}}"#))
}

fn waiting(served: &Served, channel: &str) -> f64 {
    served.metric(&format!(r#"rushline_notices_waiting{{channel="{channel}"}}"#))
}
