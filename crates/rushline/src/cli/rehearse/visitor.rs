//! One made-up person's visit.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use rushline_ledger::Id;

use super::{
    Crowd, Plan,
    browser::{Browser, Reply},
    waiting,
};

/// In a room people do not dawdle: they stay for their requests, this far apart at most.
const LONGEST_PAUSE_INSIDE: Duration = Duration::from_secs(1);

pub(super) struct Visitor {
    number: u32,
    random: SmallRng,
    /// When each of their requests is due, the last one first.
    schedule: Vec<Duration>,
}

pub(super) fn person_id(number: u32) -> Id {
    format!("rehearsal-{:06}", number + 1).into()
}

impl Visitor {
    /// `None` if there are too few requests for this person to get one.
    pub fn new(number: u32, plan: Plan) -> Option<Self> {
        let mut random = SmallRng::seed_from_u64(plan.seed ^ (u64::from(number) + 1) << 24);
        let people = u64::from(plan.people);
        let requests =
            plan.requests / people + u64::from(u64::from(number) < plan.requests % people);
        let mut schedule: Vec<_> =
            (0..requests).map(|_| plan.over.mul_f64(random.random())).collect();
        schedule.sort_unstable_by(|one, other| other.cmp(one));
        (requests > 0).then_some(Self { number, random, schedule })
    }

    pub fn arrival(&self) -> Duration {
        self.schedule.last().copied().unwrap_or_default()
    }

    pub async fn visit(mut self, crowd: Arc<Crowd>) {
        let (mut browser, mut has) = (Browser::default(), Vec::new());
        let mut passage = waiting::Passage::default();
        let (mut planned, mut due) = (self.arrival(), self.arrival());
        if let Some(link) = crowd.scenario.sign_in(&person_id(self.number)) {
            // Its time counts against their first request.
            let reply = Box::pin(browser.send(&crowd, &link)).await;
            if reply.status != Some(StatusCode::SEE_OTHER) {
                crowd.tally.lock().count("sign-in", &Reply { status: None, ..reply }, due);
                return crowd.progress.inc(self.schedule.len() as u64);
            }
        }
        while let Some(next) = self.schedule.pop() {
            let pause = next - std::mem::replace(&mut planned, next);
            due += if browser.has_met_a_room(&crowd) {
                pause.min(LONGEST_PAUSE_INSIDE)
            } else {
                pause
            };
            crowd.until(due).await;
            // Boxed, so that the thousands who are between requests take little memory.
            let step = self.step(&crowd, &mut browser, &mut passage, &mut has, &mut due);
            if Box::pin(step).await.is_none() {
                crowd.progress.inc(self.schedule.len() as u64 + 1);
                break;
            }
        }
        if browser.has_met_a_room(&crowd) {
            Box::pin(passage.end(&crowd, &mut browser)).await;
        }
    }

    /// `None` if they gave up. Time spent in a waiting room moves `due` on, and is reported apart.
    async fn step(
        &mut self,
        crowd: &Crowd,
        browser: &mut Browser,
        passage: &mut waiting::Passage,
        has: &mut Vec<Id>,
        due: &mut Duration,
    ) -> Option<()> {
        let step = crowd.scenario.next(&person_id(self.number), has, &mut self.random)?;
        // A double click uses up one of their later requests.
        let is_double = step.is_click && !self.schedule.is_empty() && self.random.random_bool(0.1);
        let replies = loop {
            let replies = browser.click(crowd, &step.request, is_double).await;
            match replies.iter().find(|reply| reply.is_held()) {
                Some(held) => passage.wait(crowd, browser, held, &mut self.random).await?,
                None => break replies,
            }
            *due = crowd.start.elapsed();
        };
        if is_double {
            self.schedule.remove(self.random.random_range(0..self.schedule.len()));
        }
        for reply in &replies {
            passage.got_in(reply);
            crowd.tally.lock().count(step.action, reply, *due);
            crowd.progress.inc(1);
        }
        let succeeded = replies.iter().any(Reply::is_success);
        has.extend(step.gains.filter(|item| succeeded && !has.contains(item)));
        Some(())
    }
}
