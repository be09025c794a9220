//! A made-up person's requests to the pages.

use bytes::Bytes;
use http::{Request, header};
use rand::{RngExt, rngs::SmallRng};
use rushline_ledger::{Id, Ledger};

use super::{
    Demand,
    scenario::{Step, finish, intend},
};
use crate::service::{Signer, link_path};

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
    pub(super) fn sign_in(&self, person: &str) -> Option<Request<Bytes>> {
        finish(Request::get(link_path(&self.signer, &self.ledger, person)), String::new())
    }

    pub(super) fn next(&self, has: &mut Vec<Id>, random: &mut SmallRng) -> Option<Step> {
        let (action, item) = intend(&self.demand, has, random)?;
        if action == "check" {
            return self.look(&item, random);
        }
        let (is_click, key) = (action == "apply", random.random::<u64>().to_string());
        let waitlist = (is_click && random.random_bool(0.1)).then_some(("waitlist", "1"));
        let form = encoded([("key", &*key), ("item", &*item)].into_iter().chain(waitlist));
        let request = Request::post(format!("/{action}"))
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let gains = is_click.then_some(item);
        Some(Step { action, request: finish(request, form)?, gains, is_click })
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
        let request = finish(Request::get(format!("/{action}?{query}")), String::new())?;
        Some(Step { action, request, gains: None, is_click: false })
    }
}

fn encoded<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}
