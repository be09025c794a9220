//! What the made-up people have come to do, and the requests that do it.

use bytes::Bytes;
use http::{Request, header, request::Builder, uri::PathAndQuery};
use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};
use rushline_ledger::Id;
use serde_json::json;

use super::{Demand, pages::Pages};

pub enum Scenario {
    /// Take seats through `/v1`, as a portal with this key does for them.
    Api { key: String, demand: Demand },
    /// Sign in by personal link, and take seats through the pages' forms.
    Pages(Box<Pages>),
    /// Look at the pages of some site.
    Browse { paths: Vec<PathAndQuery> },
}

/// One thing that a person does.
pub(super) struct Step {
    pub action: &'static str,
    pub request: Request<Bytes>,
    /// The seat or waitlist place that they have if it succeeds.
    pub gains: Option<Id>,
    /// Whether an impatient person might send it twice at once.
    pub is_click: bool,
}

impl Scenario {
    /// What a person does before anything else.
    pub(super) fn sign_in(&self, person: &str) -> Option<Request<Bytes>> {
        let Self::Pages(pages) = self else { return None };
        pages.sign_in(person)
    }

    /// Whether everyone passes through a room. At another site, only its cookie can tell.
    pub(super) fn has_room(&self) -> bool {
        matches!(self, Self::Pages(pages) if pages.has_room)
    }

    /// `has` is their seats and places on waitlists, less any that this step gives up.
    pub(super) fn next(
        &self,
        person: &str,
        has: &mut Vec<Id>,
        random: &mut SmallRng,
    ) -> Option<Step> {
        match self {
            Self::Browse { paths } => {
                let request = finish(Request::get(paths.choose(random)?.clone()), String::new())?;
                Some(Step { action: "get", request, gains: None, is_click: true })
            }
            Self::Pages(pages) => pages.next(has, random),
            Self::Api { key, demand } => {
                let (action, item) = intend(demand, has, random)?;
                let is_click = action == "apply";
                let body =
                    json!({"items": [item], "waitlist": is_click && random.random_bool(0.1)});
                let request = Request::post(format!("/v1/people/{person}/{action}"))
                    .header(header::AUTHORIZATION, format!("Bearer {key}"))
                    .header(header::CONTENT_TYPE, "application/json")
                    .header("idempotency-key", random.random::<u64>());
                let request = finish(request, body.to_string())?;
                Some(Step { action, request, gains: is_click.then_some(item), is_click })
            }
        }
    }
}

/// The same intentions, whether a portal carries them out or the pages do.
pub(super) fn intend(
    demand: &Demand,
    has: &mut Vec<Id>,
    random: &mut SmallRng,
) -> Option<(&'static str, Id)> {
    Some(match random.random_range(0..100) {
        0..35 => ("check", demand.pick(random)?.clone()),
        35..50 if !has.is_empty() => ("cancel", has.swap_remove(random.random_range(0..has.len()))),
        _ => ("apply", demand.pick(random)?.clone()),
    })
}

pub(super) fn finish(request: Builder, body: String) -> Option<Request<Bytes>> {
    request.body(body.into()).ok()
}
