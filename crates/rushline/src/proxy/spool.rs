//! The disk space for the site's slow downloads.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rushline_gate::Spool;

use crate::config::gate::SpoolLimits;

const BETWEEN_WARNINGS: Duration = Duration::from_mins(10);

/// A spool that logs its errors.
pub fn logged() -> Spool {
    let warned = Mutex::new(None::<Instant>);
    Spool::new().on_error(move |error| {
        let mut warned = warned.lock();
        if warned.is_none_or(|warned| warned.elapsed() > BETWEEN_WARNINGS) {
            *warned = Some(Instant::now());
            tracing::warn!(
                %error,
                "a slow download could not use the disk, so it holds its slot; set TMPDIR to a \
                 writable directory on a disk with room to spare"
            );
        }
    })
}

pub fn limited(spool: &Spool, limits: SpoolLimits) -> Spool {
    let bytes = |mib| u64::from(mib) << 20;
    spool.clone().limit(bytes(limits.total_mib)).per_response(bytes(limits.response_mib))
}
