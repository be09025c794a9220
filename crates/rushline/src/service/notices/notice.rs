//! The journal entries that someone should hear about.

use std::sync::LazyLock;

use rushline_journal::{Entry, Head, Machine, Scan, Store, StoreError};
use rushline_ledger::{Cause, Decision, Event, Id, Ledger, Millis, Outcome, Seq};
use serde::{Deserialize, Serialize};

use crate::service::history::prefilter::{Prefilter, Wanted};

/// The most entries read before progress is saved in the outbox.
const MOST_READ: u64 = 200_000;

static PREFILTER: LazyLock<Prefilter> =
    LazyLock::new(|| Prefilter::new(None, [Cause::Promote, Cause::Withdraw].map(Wanted::Caused)));

/// Also a webhook's body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notice {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub seq: Seq,
    pub at: Millis,
    pub person: Id,
    pub item: Id,
    /// When an offer lapses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Millis>,
    /// The seats that a swap gave up, or will on confirming.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instead_of: Vec<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<Id>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_waiting: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Granted,
    Offered,
    ItemCancelled,
}

impl Notice {
    fn of(decision: Decision, seq: Seq, at: Millis) -> Option<Self> {
        let (kind, instead_of) = match (decision.action, decision.outcome) {
            (Cause::Promote, Outcome::Offered) => (Kind::Offered, decision.drop.to_vec()),
            (Cause::Promote, _) => {
                (Kind::Granted, decision.dropped.iter().map(|seat| seat.item.clone()).collect())
            }
            (Cause::Withdraw, _) => (Kind::ItemCancelled, Vec::new()),
            (Cause::Apply | Cause::Cancel | Cause::Confirm | Cause::Lapse, _) => return None,
        };
        let item = decision.items.first()?.clone();
        let added = decision.added.iter().map(|seat| &seat.item);
        Some(Self {
            moved_to: added.into_iter().find(|&added| *added != item).cloned(),
            was_waiting: kind == Kind::ItemCancelled && decision.left.contains(&item),
            person: decision.person,
            until: decision.until,
            reason: decision.reason,
            kind,
            seq,
            at,
            item,
            instead_of,
        })
    }

    /// Reads on from `after` until it has about `wanted` notices, and says how far it got, if it read
    /// anything. Blocks.
    pub fn find(
        store: &dyn Store,
        after: Seq,
        wanted: usize,
    ) -> Result<(Vec<Self>, Option<Head>), StoreError> {
        let (mut notices, mut read_to) = (Vec::new(), None);
        for batch in Scan::new(store, Ledger::JOURNAL, after) {
            let batch = batch?;
            for Entry { seq, at, event } in PREFILTER.entries(&batch)? {
                if let Event::Decision(decision) = event
                    && seq > after
                {
                    notices.extend(Self::of(decision, seq, at));
                }
            }
            read_to = Some(batch.head());
            if notices.len() >= wanted || batch.last_seq.saturating_sub(after) >= MOST_READ {
                break;
            }
        }
        Ok((notices, read_to))
    }
}
