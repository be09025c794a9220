//! How often this node has given each answer.

use prometheus_client::metrics::{counter::Counter, family::Family};
use rushline_ledger::{Answer, Code, Outcome};

/// A counter for each answer, looked up once so that counting takes no lock.
pub(super) struct Answers {
    pub family: Family<[(&'static str, &'static str); 1], Counter>,
    counters: Vec<(Result<Outcome, Code>, Counter)>,
}

impl Answers {
    pub fn new() -> Self {
        let family = Family::<_, Counter>::default();
        let counter = |name| family.get_or_create(&[("answer", name)]).clone();
        let outcomes = [Outcome::Granted, Outcome::Waitlisted, Outcome::Held, Outcome::Cancelled];
        let outcomes = outcomes.map(|outcome| (Ok(outcome), counter(outcome.name())));
        let refusals = Code::ALL.iter().map(|&code| (Err(code), counter(code.name())));
        Self { counters: outcomes.into_iter().chain(refusals).collect(), family }
    }

    pub fn totals(&self) -> impl Iterator<Item = (Result<Outcome, Code>, u64)> {
        self.counters.iter().map(|(answer, counter)| (*answer, counter.get()))
    }

    pub fn count(&self, answer: &Answer) {
        let given = answer.result.as_ref().copied().map_err(|refusal| refusal.code());
        self.counters.iter().find(|it| it.0 == given).map(|it| it.1.inc());
    }
}
