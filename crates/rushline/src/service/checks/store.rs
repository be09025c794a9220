//! Whether the store's time can be trusted.

use rushline_journal::{AHEAD_LIMIT, JOURNALS, Purpose, Store, StoreError};
use rushline_ledger::{Millis, Seq};

use crate::config::Findings;

#[derive(Default)]
pub struct Times {
    /// Of the latest entry at the end of any journal.
    pub last: Millis,
    pub clock: Millis,
}

impl Times {
    pub fn of(store: &dyn Store) -> Result<Self, StoreError> {
        JOURNALS.iter().try_fold(Self::default(), |times, journal| {
            let page = store.read(Purpose::Side, journal, Seq::MAX, 0)?;
            Ok(Self { last: times.last.max(page.start().at), clock: page.now })
        })
    }
}

pub fn check(store: &dyn Store, findings: &mut Findings) -> Result<(), StoreError> {
    let Times { last, clock } = Times::of(store)?;
    if last > clock.plus(AHEAD_LIMIT) {
        let mistake = format!(
            "the store's time is ahead: its last entry was made at {last}, and its clock says \
             {clock}. Openings and deadlines follow the later; set the clock, or if it is right, \
             run `rushline accept clock`"
        );
        findings.mistakes.push(mistake.into());
    }
    Ok(())
}
