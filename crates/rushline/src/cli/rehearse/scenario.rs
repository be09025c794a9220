//! What the made-up people have come to do, and the requests that do it.

use bytes::Bytes;
use http::{Request, header, request::Builder, uri::PathAndQuery};
use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};
use rushline_ledger::Id;
use serde_json::json;

use super::{
    Demand, Students,
    browser::Reply,
    outcome::Outcome,
    pages::Pages,
    visitor::{Memory, person_id},
};
use crate::service::link_path;

pub enum Scenario {
    /// Take seats through `/v1`, as a portal with this key does for them.
    Api { key: String, demand: Demand },
    /// Sign in by personal link, and take seats through the pages' forms.
    Pages(Box<Pages>),
    /// Sign in by personal link, and change seats through `/v1`, behind a room.
    Students(Students),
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

impl Step {
    pub fn new(action: &'static str, request: Builder, body: String) -> Option<Self> {
        Some(Self {
            action,
            request: request.body(body.into()).ok()?,
            gains: None,
            is_click: false,
        })
    }

    /// An application, if there is an `item` to gain.
    pub fn gaining(self, item: Option<Id>) -> Self {
        Self { is_click: item.is_some(), gains: item, ..self }
    }
}

impl Scenario {
    /// What a person does before anything else.
    pub(super) fn sign_in(&self, number: u32) -> Option<Request<Bytes>> {
        let link = match self {
            Self::Pages(pages) => link_path(&pages.signer, &pages.ledger, &person_id(number)),
            Self::Students(students) => students.links.get(number as usize)?.clone(),
            Self::Api { .. } | Self::Browse { .. } => return None,
        };
        Request::get(link).body(Bytes::new()).ok()
    }

    /// Whether everyone passes through a room. At another site, only its cookie can tell.
    pub(super) fn has_room(&self) -> bool {
        matches!(self, Self::Students(_)) || matches!(self, Self::Pages(pages) if pages.has_room)
    }

    /// Whether people never hurry, and never fall asleep in line or give up.
    pub(super) fn is_patient(&self) -> bool {
        matches!(self, Self::Students(_))
    }

    pub(super) fn outcome(&self, reply: &Reply) -> Outcome {
        match self {
            Self::Browse { .. } => Outcome::of_page(reply),
            Self::Api { .. } | Self::Pages(_) | Self::Students(_) => Outcome::of_decision(reply),
        }
    }

    /// `None` if they have nothing to do just now.
    pub(super) fn next(
        &self,
        number: u32,
        memory: &mut Memory,
        random: &mut SmallRng,
    ) -> Option<Step> {
        match self {
            Self::Browse { paths } => {
                let step =
                    Step::new("get", Request::get(paths.choose(random)?.clone()), String::new());
                Some(Step { is_click: true, ..step? })
            }
            Self::Pages(pages) => pages.next(&mut memory.has, random),
            Self::Students(students) => students.next(memory, random),
            Self::Api { key, demand } => {
                let (action, item) = intend(demand, &mut memory.has, random)?;
                let applies = action == "apply";
                let body = json!({"items": [item], "waitlist": applies && random.random_bool(0.1)});
                let request = Request::post(format!("/v1/people/{}/{action}", person_id(number)))
                    .header(header::AUTHORIZATION, format!("Bearer {key}"))
                    .header(header::CONTENT_TYPE, "application/json")
                    .header("idempotency-key", random.random::<u64>());
                Some(Step::new(action, request, body.to_string())?.gaining(applies.then_some(item)))
            }
        }
    }
}

/// The same intentions, whether a portal carries them out or the pages do. `has` is their seats and
/// places on waitlists, and loses the one that they cancel.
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
