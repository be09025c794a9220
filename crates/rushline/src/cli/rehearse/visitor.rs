//! One made-up person's visit.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::StatusCode;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use rushline_ledger::Id;

use super::{
    Crowd, Plan,
    browser::{Browser, Reply},
    outcome::Outcome,
    students::RECORD,
    waiting::Passage,
};

/// Inside a room people hurry, and their requests are this far apart at most.
const LONGEST_PAUSE_INSIDE: Duration = Duration::from_secs(1);

pub struct Visitor {
    number: u32,
    random: SmallRng,
    /// When each of their requests is due, the last one first.
    schedule: Vec<Duration>,
}

/// What a person's next step depends on.
#[derive(Default)]
pub(super) struct Memory {
    /// The seats and places on waitlists that they got on this visit.
    pub has: Vec<Id>,
    pub steps_taken: u32,
    /// Their record as JSON, once they have asked for it.
    pub record: Bytes,
}

pub(super) fn person_id(number: u32) -> Id {
    format!("rehearsal-{:06}", number + 1).into()
}

impl Visitor {
    /// `None` if there are too few requests for this person to get one.
    pub(super) fn new(number: u32, plan: Plan) -> Option<Self> {
        let mut random = SmallRng::seed_from_u64(plan.seed ^ (u64::from(number) + 1) << 24);
        let people = u64::from(plan.people);
        let requests =
            plan.requests / people + u64::from(u64::from(number) < plan.requests % people);
        let mut schedule: Vec<_> =
            (0..requests).map(|_| plan.over.mul_f64(random.random())).collect();
        schedule.sort_unstable_by(|one, other| other.cmp(one));
        (requests > 0).then_some(Self { number, random, schedule })
    }

    /// Reads their record and cancels at once, and then pauses before each of two applications.
    pub fn student(number: u32, arrival: Duration) -> Self {
        let mut random = SmallRng::seed_from_u64(rand::random());
        let [one, other] = [(); 2].map(|()| Duration::from_millis(random.random_range(500..2500)));
        Self {
            number,
            random,
            schedule: vec![arrival + one + other, arrival + one, arrival, arrival],
        }
    }

    pub(super) fn arrival(&self) -> Duration {
        self.schedule.last().copied().unwrap_or_default()
    }

    /// Takes a student into the room, and leaves them there.
    pub async fn enter(number: u32, crowd: &Crowd) {
        Self { schedule: vec![Duration::ZERO], ..Self::student(number, Duration::ZERO) }
            .stay(crowd)
            .await;
    }

    pub(super) async fn visit(self, crowd: Arc<Crowd>) {
        if let Some((mut browser, passage)) = self.stay(&crowd).await
            && browser.has_met_a_room(&crowd)
        {
            Box::pin(passage.end(&crowd, &mut browser)).await;
        }
    }

    /// Signs in and sends their requests. `None` if they could not sign in.
    async fn stay(mut self, crowd: &Crowd) -> Option<(Browser, Passage)> {
        let (mut browser, mut memory) = (Browser::default(), Memory::default());
        let mut passage = Passage::default();
        let (mut planned, mut due) = (self.arrival(), self.arrival());
        if let Some(link) = crowd.scenario.sign_in(self.number) {
            // Its time, or its failure, counts against their first request.
            let reply = Box::pin(browser.send(crowd, &link)).await;
            if reply.status != Some(StatusCode::SEE_OTHER) {
                crowd.count("sign-in", &reply, Outcome::Failed, due);
                crowd.count_never_sent(self.schedule.len().saturating_sub(1));
                return None;
            }
        }
        while let Some(next) = self.schedule.pop() {
            let pause = next - std::mem::replace(&mut planned, next);
            due += if browser.has_met_a_room(crowd) && !crowd.scenario.is_patient() {
                pause.min(LONGEST_PAUSE_INSIDE)
            } else {
                pause
            };
            crowd.until(due).await;
            // Boxed, so that the thousands who are between requests take little memory.
            let step = self.step(crowd, &mut browser, &mut passage, &mut memory, &mut due);
            if Box::pin(step).await.is_none() {
                crowd.count_never_sent(self.schedule.len() + 1);
                break;
            }
        }
        Some((browser, passage))
    }

    /// `None` if they gave up. Time spent in a waiting room moves `due` on, and is reported apart.
    async fn step(
        &mut self,
        crowd: &Crowd,
        browser: &mut Browser,
        passage: &mut Passage,
        memory: &mut Memory,
        due: &mut Duration,
    ) -> Option<()> {
        let step = crowd.scenario.next(self.number, memory, &mut self.random);
        memory.steps_taken += 1;
        let Some(step) = step else {
            crowd.count_never_sent(1);
            return Some(());
        };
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
            crowd.count(step.action, reply, crowd.scenario.outcome(reply), *due);
        }
        let succeeded = replies.iter().any(Reply::is_success);
        memory.has.extend(step.gains.filter(|item| succeeded && !memory.has.contains(item)));
        // Not every answer is kept, since thousands of people would each hold a page.
        if step.action == RECORD {
            memory.record = replies.into_iter().next().unwrap_or_default().body;
        }
        Some(())
    }
}
