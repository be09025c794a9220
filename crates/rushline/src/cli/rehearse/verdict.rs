//! The pass mark of a rehearsal.

use std::fmt;

use serde::Serialize;

use super::Summary;

/// A reason why a rehearsal did not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    RequestsFailed,
    Throttled,
    TooFewServed,
    PollsFailed,
    Overtaken,
    AuditFindings,
}

/// `throttled` is the number of requests that got a 429.
pub(super) fn faults(summary: &Summary, throttled: u64) -> Vec<Fault> {
    let Summary { requests, served, refused, failed, .. } = *summary;
    let faults = [
        (Fault::RequestsFailed, failed > 0),
        (Fault::Throttled, throttled > 0),
        // Real traffic has its redirects and missing pages, and some people leave any line.
        (Fault::TooFewServed, served == 0 || (served + refused) * 3 < requests),
        (Fault::PollsFailed, summary.failed_polls > 0),
        (Fault::Overtaken, summary.room.as_ref().is_some_and(|room| room.overtaken > 0)),
        (Fault::AuditFindings, !summary.findings.is_empty()),
    ];
    faults.into_iter().filter_map(|(fault, is_so)| is_so.then_some(fault)).collect()
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::RequestsFailed => "Requests got a 5xx, or no answer.",
            Self::Throttled => {
                "Requests got a 429. If a limit on each address or person did that, \
                 lift it for the rehearsal or use more --people."
            }
            Self::TooFewServed => {
                "Too little was served to show anything. Check that --paths names pages that \
                 open with no sign-in or redirect, and that any waiting room lets people in."
            }
            Self::PollsFailed => "The waiting room did not answer people who were in its line.",
            Self::Overtaken => "People in line were overtaken.",
            Self::AuditFindings => "The audit found a broken promise.",
        })
    }
}
