//! How made-up people stand in a waiting room's line, and whether it treated them fairly.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Uri};
use rand::{RngExt, rngs::SmallRng};
use rushline_gate::Room;
use serde::Serialize;

use super::{
    Crowd,
    browser::{Browser, Reply},
    tally::Times,
};

/// People are let in in order, but another node may learn of it this much later.
const SPREAD: Duration = Duration::from_millis(250);

/// One person's way through the room, as they saw it. Times are into the rush.
#[derive(Clone, Debug, Default)]
pub(super) struct Passage {
    /// When they sent the request that gave them a place or let them straight in, and its answer.
    placed: Option<(Duration, Duration)>,
    /// When they sent the last poll that said to go on waiting.
    last_held: Duration,
    entered: Option<Duration>,
    /// When they sent the first request that was held.
    held_since: Option<Duration>,
    /// Their place does not follow from when they came: they were early, and so shuffled.
    shuffled: bool,
    slept: bool,
    gave_up: bool,
    polls: u64,
}

#[derive(Debug, Serialize)]
pub struct RoomSummary {
    pub admitted: usize,
    pub waited: usize,
    pub slept: usize,
    pub gave_up: usize,
    pub polls: u64,
    /// Of those who waited, stayed awake and got in.
    pub wait_p50_s: f64,
    pub wait_p99_s: f64,
    pub wait_max_s: f64,
    /// People who kept polling, and still waited after someone who came later got in.
    pub overtaken: usize,
}

impl Passage {
    /// Polls until they are let in. `None` if they give up.
    pub async fn wait(
        &mut self,
        crowd: &Crowd,
        browser: &mut Browser,
        held: &Reply,
        random: &mut SmallRng,
    ) -> Option<()> {
        let may_tire = !crowd.scenario.is_patient();
        let (refreshes, mut sleeps) =
            (random.random_bool(0.2), may_tire && random.random_bool(0.05));
        let share = if random.random_bool(0.1) { random.random::<f64>() / 20.0 } else { 1.0 };
        let gives_up = held.sent + crowd.plan.patience.mul_f64(share);
        self.held_since = self.held_since.or(Some(held.sent).filter(|_| self.entered.is_none()));
        let (mut pause, mut heard) = (self.note(held), held.received);
        loop {
            let pause_taken = match pause {
                Duration::ZERO => Duration::ZERO,
                _ if std::mem::take(&mut sleeps) => pause * 4 + Duration::from_secs(5),
                _ if refreshes => pause.mul_f64(random.random_range(0.2..1.0)),
                _ => pause,
            };
            if may_tire && heard + pause_taken > gives_up {
                self.gave_up = true;
                return None;
            }
            crowd.until(heard + pause_taken).await;
            let reply = browser.send(crowd, &request(Method::GET, "/.rushline/status")).await;
            self.polls += 1;
            self.slept |=
                !pause.is_zero() && reply.received - heard > pause * 3 + Room::LONGEST_POLL;
            if reply.answer.state == "inside" {
                self.got_in(&reply);
                return Some(());
            }
            if !reply.status.is_some_and(|status| status.is_success()) {
                crowd.tally.lock().count_failed_poll(&reply);
            }
            (pause, heard) = (self.note(&reply).max(Duration::from_secs(1)), reply.received);
        }
    }

    pub fn got_in(&mut self, reply: &Reply) {
        if self.entered.is_none() {
            self.entered = Some(reply.received);
            self.placed.get_or_insert((reply.sent, reply.received));
            // A request that failed says nothing about the order of the line.
            self.shuffled |= reply.status.is_none_or(|status| status.is_server_error());
        }
    }

    /// Those who gave up just stop polling. The others say that they are done.
    pub async fn end(self, crowd: &Crowd, browser: &mut Browser) {
        if !self.gave_up {
            browser.send(crowd, &request(Method::POST, "/.rushline/leave")).await;
        }
        crowd.tally.lock().passages.push(self);
    }

    /// Records an answer that did not let them in, and gives how long it says to wait.
    fn note(&mut self, reply: &Reply) -> Duration {
        match reply.answer.state.as_str() {
            "waiting" if self.entered.is_none() => {
                self.placed.get_or_insert((reply.sent, reply.received));
                self.last_held = reply.sent;
            }
            // A browser is sent straight on with its new cookie.
            "new" => return Duration::ZERO,
            "waiting" => {}
            _ => self.shuffled = true,
        }
        Duration::from_secs(reply.answer.retry_after.into())
    }
}

impl RoomSummary {
    /// `None` if nobody met a room.
    pub(super) fn of(passages: &[Passage]) -> Option<Self> {
        let count = |is: fn(&Passage) -> bool| passages.iter().filter(|it| is(it)).count();
        let mut waits = Times::default();
        for passage in passages.iter().filter(|passage| !passage.slept) {
            if let Some((came, entered)) = passage.held_since.zip(passage.entered) {
                waits.add(entered.saturating_sub(came));
            }
        }
        let seconds = |share| waits.quantile_ms(share).round() / 1000.0;
        (!passages.is_empty()).then(|| Self {
            admitted: count(|it| it.entered.is_some()),
            waited: count(|it| it.held_since.is_some()),
            slept: count(|it| it.slept),
            gave_up: count(|it| it.gave_up),
            polls: passages.iter().map(|passage| passage.polls).sum(),
            wait_p50_s: seconds(0.5),
            wait_p99_s: seconds(0.99),
            wait_max_s: seconds(1.0),
            overtaken: overtaken(passages),
        })
    }
}

/// One person is behind another if they asked for a place after the other was given theirs.
fn overtaken(passages: &[Passage]) -> usize {
    let in_order = || passages.iter().filter(|passage| !passage.shuffled);
    let mut entries: Vec<_> =
        in_order().filter_map(|it| Some((it.placed?.0, it.entered?))).collect();
    entries.sort_unstable();
    // Each entry becomes the earliest that anyone from there back got in.
    entries.iter_mut().rfold(Duration::MAX, |earliest, (_, entered)| {
        *entered = earliest.min(*entered);
        *entered
    });
    let was_overtaken = |passage: &&Passage| {
        let Some((_, placed)) = passage.placed.filter(|_| !passage.slept) else { return false };
        let behind = entries.get(entries.partition_point(|&(asked, _)| asked <= placed));
        behind.is_some_and(|&(_, entered)| entered + SPREAD < passage.last_held)
    };
    in_order().filter(was_overtaken).count()
}

fn request(method: Method, path: &'static str) -> Request<Bytes> {
    let mut request = Request::default();
    (*request.method_mut(), *request.uri_mut()) = (method, Uri::from_static(path));
    request
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passage(came: u64, last_held: u64, entered: u64) -> Passage {
        let [came, last_held, entered] = [came, last_held, entered].map(Duration::from_secs);
        Passage {
            placed: Some((came, came)),
            last_held,
            entered: Some(entered),
            ..Passage::default()
        }
    }

    #[test]
    fn someone_is_overtaken_only_if_told_to_wait_after_a_later_arrival_got_in() {
        let (later, noticed_late, held_back) =
            (passage(2, 3, 5), passage(1, 4, 9), passage(1, 7, 9));
        let asleep = Passage { slept: true, ..held_back.clone() };

        assert_eq!(overtaken(&[later.clone(), noticed_late, asleep]), 0);
        assert_eq!(overtaken(&[passage(0, 0, 1), held_back, later, passage(3, 9, 11)]), 1);
    }
}
