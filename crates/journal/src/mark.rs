//! Entries about a journal itself. Any journal can hold them, each in a batch of its own.

use rushline_ledger::{Id, Millis};
use serde::{Deserialize, Serialize};

use super::{Batch, FORMAT, StoreError};

/// The format of a journal until its first [`Mark::Format`].
pub(super) const FIRST_FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Mark {
    /// The entries from here on are of this format. An older release that is running stops here.
    Format { format: u32 },
    /// An operator vouched for this entry's time, which alone may be earlier than the last, `from`.
    ClockSet { by: Id, from: Millis },
}

const OPENINGS: [&str; 2] = [r#"[{"type":"format","#, r#"[{"type":"clock_set","#];

impl Mark {
    /// The mark that `batch` holds, if any. A format that this release does not know is an error.
    pub(super) fn of(batch: &Batch) -> Result<Option<Self>, StoreError> {
        if !OPENINGS.iter().any(|opening| batch.entries.starts_with(opening)) {
            return Ok(None);
        }
        match batch.events()?.pop() {
            Some(Self::Format { format }) if format > FORMAT => Err(StoreError::newer(format)),
            mark => Ok(mark),
        }
    }
}
