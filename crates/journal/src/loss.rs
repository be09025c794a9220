//! Noticing that a store no longer has entries that it once had.

use std::fmt;

use rushline_ledger::Seq;

use super::{Head, Machine, Page, Purpose, Store, StoreError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loss {
    /// The last entry that is known to have been stored.
    pub seen: Seq,
    /// Where the journal ends now.
    pub stored: Seq,
}

impl Loss {
    /// What is lost, if the journal of `M` does not lead through `head`.
    pub fn find<M: Machine>(
        store: &dyn Store,
        purpose: Purpose,
        head: Head,
    ) -> Result<Option<Self>, StoreError> {
        if head.seq == 0 {
            return Ok(None);
        }
        Ok(Self::shown_by::<M>(&store.read(purpose, M::JOURNAL, head.seq, 0)?, head))
    }

    /// For a page that was read after `head`.
    pub(super) fn shown_by<M: Machine>(page: &Page, head: Head) -> Option<Self> {
        let is_lost = page.start() != head && !is_forgotten::<M>(page, head);
        is_lost.then_some(Self { seen: head.seq, stored: page.end })
    }

    /// For a store that has no journal at all.
    pub(super) fn of_everything(head: Head) -> Option<Self> {
        (head.seq > 0).then_some(Self { seen: head.seq, stored: 0 })
    }
}

/// Whether the journal was cut behind a snapshot, past `head`.
pub(super) fn is_forgotten<M: Machine>(page: &Page, head: Head) -> bool {
    !M::KEEPS_HISTORY
        && page.anchor.is_none()
        && page.end > head.seq
        && page.batches.first().is_none_or(|next| next.first_seq > 1)
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seen, stored } = self;
        write!(out, "the journal had reached entry {seen}, and ")?;
        match stored < seen {
            true => write!(out, "is shorter now: it ends at {stored}"),
            false => write!(out, "now has another entry of that number"),
        }
    }
}
