//! For each channel: how far it has read, what it has yet to deliver, and which node does so.

use std::{collections::BTreeMap, sync::Arc};

use rushline_journal::{Machine, Mark};
use rushline_ledger::{Millis, Seq};
use serde::{Deserialize, Serialize};

use super::notice::Notice;

pub const LEASE_MS: i64 = 10_000;
/// Any more stay in the ledger's journal, ahead of the cursor, until there is room.
pub const MOST_WAITING: usize = 10_000;
const FIRST_RETRY_MS: i64 = 1000;
const LONGEST_RETRY_MS: i64 = 30 * 60 * 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Outbox {
    #[serde(rename = "trays")]
    queues: BTreeMap<String, Queue>,
    #[serde(skip)]
    unstored: Vec<Round>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Queue {
    /// The last entry of the ledger's journal whose notices were put in.
    cursor: Seq,
    holder: u64,
    held_until: Millis,
    waiting: BTreeMap<Seq, Waiting>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Waiting {
    notice: Arc<Notice>,
    failures: u32,
    due: Millis,
}

/// A channel's queue, as one node sees it.
pub struct QueueState {
    pub cursor: Seq,
    pub is_open: bool,
    pub has_due: bool,
    pub waiting: usize,
    pub lag_ms: i64,
}

/// What one node has done on one channel since its last round. Each round renews its lease.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Round {
    pub channel: String,
    pub node: u64,
    pub cursor: Seq,
    pub found: Vec<Arc<Notice>>,
    /// Delivered, or given up.
    pub finished: Vec<Seq>,
    pub failed: Vec<Seq>,
    /// Gives the lease up.
    pub is_last: bool,
}

impl Outbox {
    pub fn queue(&self, channel: &str) -> Option<&Queue> {
        self.queues.get(channel)
    }

    /// Starts a channel after entry `cursor`, unless it has started.
    pub fn add(&mut self, channel: &str, cursor: Seq, now: Millis) {
        if self.queue(channel).is_none() {
            self.report(
                &Round { channel: channel.into(), cursor, is_last: true, ..Round::default() },
                now,
            );
        }
    }

    /// Records the round, unless another node holds the channel.
    pub fn report(&mut self, round: &Round, now: Millis) -> Option<&Queue> {
        if self.queue(&round.channel).is_some_and(|queue| !queue.is_open_to(round.node, now)) {
            return None;
        }
        self.replay(round, now);
        self.unstored.push(round.clone());
        self.queue(&round.channel)
    }
}

impl Queue {
    /// Whether this node holds the lease, or the lease has run out.
    fn is_open_to(&self, node: u64, now: Millis) -> bool {
        self.holder == node || now >= self.held_until
    }

    pub fn state(&self, node: u64, now: Millis) -> QueueState {
        let oldest = self.waiting.values().next();
        QueueState {
            cursor: self.cursor,
            is_open: self.is_open_to(node, now),
            has_due: self.waiting.values().any(|waiting| waiting.due <= now),
            waiting: self.waiting.len(),
            lag_ms: oldest.map_or(0, |oldest| now.0.saturating_sub(oldest.notice.at.0)),
        }
    }

    /// What may be sent now. Those that have failed least go first, and among them the oldest.
    pub fn due(&self, now: Millis) -> Vec<Arc<Notice>> {
        let mut due: Vec<_> = self.waiting.values().filter(|waiting| waiting.due <= now).collect();
        due.sort_by_key(|waiting| waiting.failures);
        due.into_iter().map(|waiting| waiting.notice.clone()).collect()
    }
}

impl Machine for Outbox {
    type Event = Round;

    const JOURNAL: &'static str = "outbox";
    const SNAPSHOT_LAYOUT: u32 = 1;
    const KEEPS_HISTORY: bool = false;

    fn replay(&mut self, round: &Round, at: Millis) {
        let queue = self.queues.entry(round.channel.clone()).or_default();
        queue.holder = round.node;
        queue.held_until = if round.is_last { at } else { at.plus(LEASE_MS) };
        // Another node may have read the same entries between this one's reading and its turn.
        for notice in round.found.iter().filter(|notice| notice.seq > queue.cursor) {
            let waiting = Waiting { notice: notice.clone(), failures: 0, due: at };
            queue.waiting.insert(notice.seq, waiting);
        }
        queue.cursor = queue.cursor.max(round.cursor);
        for seq in &round.finished {
            queue.waiting.remove(seq);
        }
        for seq in &round.failed {
            if let Some(waiting) = queue.waiting.get_mut(seq) {
                let pause = FIRST_RETRY_MS << waiting.failures.min(20);
                waiting.due = at.plus(pause.min(LONGEST_RETRY_MS));
                waiting.failures = waiting.failures.saturating_add(1);
            }
        }
    }

    fn replay_mark(&mut self, mark: &Mark, at: Millis) {
        if let Mark::ClockSet { .. } = mark {
            for queue in self.queues.values_mut() {
                queue.held_until = queue.held_until.min(at.plus(LEASE_MS));
                queue.waiting.values_mut().for_each(|waiting| waiting.due = waiting.due.min(at));
            }
        }
    }

    fn take_events(&mut self) -> impl Iterator<Item = Round> {
        self.unstored.drain(..)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round(node: u64, found: &[Seq]) -> Round {
        let notice = |&seq| {
            let at = Millis(0);
            let json = serde_json::json!({"type": "granted", "seq": seq, "at": at, "person": "p", "item": "i"});
            Arc::new(serde_json::from_value(json).unwrap())
        };
        let cursor = found.last().copied().unwrap_or(0);
        Round { node, cursor, found: found.iter().map(notice).collect(), ..Round::default() }
    }

    fn due(outbox: &Outbox, now: i64) -> Vec<Seq> {
        outbox.queue("").unwrap().due(Millis(now)).iter().map(|notice| notice.seq).collect()
    }

    #[test]
    fn one_node_holds_a_channel_until_it_leaves_or_falls_silent() {
        let mut outbox = Outbox::default();
        assert!(outbox.report(&round(1, &[]), Millis(0)).is_some());
        assert!(outbox.report(&round(2, &[]), Millis(LEASE_MS - 1)).is_none());
        let last = Round { is_last: true, ..round(2, &[]) };
        assert!(outbox.report(&last, Millis(LEASE_MS)).is_some());
        assert!(outbox.report(&round(1, &[]), Millis(LEASE_MS)).is_some());
    }

    #[test]
    fn what_was_delivered_is_not_put_in_again_by_a_node_that_read_it_late() {
        let mut outbox = Outbox::default();
        outbox.report(&round(1, &[5]), Millis(0));
        outbox.report(&Round { finished: vec![5], ..round(1, &[]) }, Millis(0));
        outbox.report(&round(2, &[5, 6]), Millis(LEASE_MS));
        assert_eq!(due(&outbox, LEASE_MS), [6]);
    }

    #[test]
    fn a_failure_waits_longer_each_time_and_goes_behind_the_rest() {
        let (mut outbox, failed) = (Outbox::default(), Round { failed: vec![1], ..round(1, &[]) });
        outbox.report(&round(1, &[1, 2]), Millis(0));
        for pause in (0..80).map(|failures| 1000 << failures.min(11)) {
            outbox.report(&failed, Millis(0));
            assert_eq!(due(&outbox, pause.min(LONGEST_RETRY_MS) - 1), [2]);
            assert_eq!(due(&outbox, pause.min(LONGEST_RETRY_MS)), [2, 1]);
        }
    }

    #[test]
    fn a_snapshot_keeps_what_is_waiting() {
        let mut outbox = Outbox::default();
        outbox.report(&round(1, &[1, 2]), Millis(0));
        let bytes = rmp_serde::to_vec_named(&outbox).unwrap();
        assert_eq!(due(&rmp_serde::from_slice(&bytes).unwrap(), 0), [1, 2]);
    }
}
