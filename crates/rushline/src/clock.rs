//! The one place that reads the wall clock.

use rushline_ledger::Millis;

pub fn now() -> Millis {
    jiff::Timestamp::now().into()
}
