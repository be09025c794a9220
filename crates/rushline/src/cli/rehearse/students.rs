//! The demo's students, who come again and again.

use http::Request;
use rand::{RngExt, rngs::SmallRng};
use serde_json::{Value, json};

use super::{Demand, scenario::Step, visitor::Memory};

pub(super) const RECORD: &str = "record";

pub struct Students {
    /// The path of each one's personal link, by number.
    pub links: Vec<String>,
    pub demand: Demand,
}

impl Students {
    /// They read their record, give up what it lists so that seats keep coming free, and apply.
    pub(super) fn next(&self, memory: &Memory, random: &mut SmallRng) -> Option<Step> {
        let (action, body) = match memory.steps_taken {
            0 => return Step::new(RECORD, Request::get("/v1/people/me"), String::new()),
            1 => {
                let record: Value = serde_json::from_slice(&memory.record).ok()?;
                let had = ["seats", "waiting"].into_iter().filter_map(|it| record[it].as_array());
                let had: Vec<_> = had.flatten().map(|entry| &entry["item"]).collect();
                (!had.is_empty()).then(|| ("cancel", json!({"items": had})))?
            }
            _ => {
                let item = self.demand.pick(random)?;
                ("apply", json!({"items": [item], "waitlist": random.random_bool(0.4)}))
            }
        };
        Step::new(action, Request::post(format!("/v1/people/me/{action}")), body.to_string())
    }
}
