//! A made-up person's requests to the pages.

use http::{Request, header};
use rand::{RngExt, rngs::SmallRng};
use rushline_ledger::{Id, Ledger};

use super::{
    Demand,
    scenario::{Step, intend},
};
use crate::service::Signer;

/// The words that someone types of an item's name.
const WORDS_TYPED: usize = 2;

pub struct Pages {
    pub signer: Signer,
    /// As it was just before the rush.
    pub ledger: Ledger,
    pub demand: Demand,
    pub has_room: bool,
}

impl Pages {
    pub(super) fn next(&self, has: &mut Vec<Id>, random: &mut SmallRng) -> Option<Step> {
        let (action, item) = intend(&self.demand, has, random)?;
        if action == "check" {
            return self.look(&item, random);
        }
        let (applies, key) = (action == "apply", random.random::<u64>().to_string());
        let waitlist = (applies && random.random_bool(0.1)).then_some(("waitlist", "1"));
        let form = encoded([("key", &*key), ("item", &*item)].into_iter().chain(waitlist));
        let request = Request::post(format!("/{action}"))
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        Some(Step::new(action, request, form)?.gaining(applies.then_some(item)))
    }

    fn look(&self, id: &str, random: &mut SmallRng) -> Option<Step> {
        let (action, query) = match random.random_range(0..10) {
            0..6 => {
                let item = &self.ledger.catalogue().get(id)?.item;
                let name = [&item.course, item.title.as_str(), id]
                    .into_iter()
                    .find(|it| !it.is_empty())?;
                let words: Vec<_> = name.split_whitespace().take(WORDS_TYPED).collect();
                ("search", encoded([("q", &*words.join(" "))]))
            }
            6..9 => ("item", encoded([("id", id)])),
            _ => ("timetable", String::new()),
        };
        Step::new(action, Request::get(format!("/{action}?{query}")), String::new())
    }
}

fn encoded<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}
