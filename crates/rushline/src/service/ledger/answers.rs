//! How often this node has given each answer.

use prometheus_client::metrics::{counter::Counter, family::Family};
use rushline_ledger::{Answer, Code, Outcome};

/// A counter for each answer, looked up once so that counting takes no lock.
pub(super) struct Answers {
    pub family: Family<[(&'static str, &'static str); 1], Counter>,
    outcomes: Vec<(Outcome, Counter)>,
    refusals: Vec<(Code, Counter)>,
}

impl Answers {
    pub fn new() -> Self {
        let family = Family::<_, Counter>::default();
        let counter = |name| family.get_or_create(&[("answer", name)]).clone();
        let outcomes = [Outcome::Granted, Outcome::Waitlisted, Outcome::Held, Outcome::Cancelled];
        let outcomes = outcomes.map(|outcome| (outcome, counter(outcome.name()))).into();
        let refusals = Code::ALL.iter().map(|&code| (code, counter(code.name()))).collect();
        Self { family, outcomes, refusals }
    }

    pub fn totals(&self) -> impl Iterator<Item = (Result<Outcome, Code>, u64)> {
        let outcomes = self.outcomes.iter().map(|(outcome, count)| (Ok(*outcome), count.get()));
        outcomes.chain(self.refusals.iter().map(|(code, count)| (Err(*code), count.get())))
    }

    pub fn count(&self, answer: &Answer) {
        let counter = match &answer.result {
            Ok(outcome) => self.outcomes.iter().find(|it| it.0 == *outcome).map(|it| &it.1),
            Err(refusal) => self.refusals.iter().find(|it| it.0 == refusal.code()).map(|it| &it.1),
        };
        counter.map(Counter::inc);
    }
}
