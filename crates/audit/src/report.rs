//! What an audit checked, and what it found.

use std::fmt;

use rushline_ledger::{Millis, Seq};
use serde::Serialize;

/// One fault in the ledger could otherwise fill memory with findings.
const MOST_LISTED: usize = 1000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub entries: u64,
    pub decisions: u64,
    /// Decisions that gave seats, including holds, offers and promotions.
    pub grants: u64,
    pub overrides: u64,
    pub refusals: u64,
    pub promotions: u64,
    /// Decisions that gave seats to be confirmed: holds and offers.
    pub holds: u64,
    /// Decisions with an idempotency key.
    pub keyed: u64,
    /// The entry at which a snapshot was compared with the journal.
    pub snapshot: Option<Seq>,
    /// Seats given beyond an item's or a pool's capacity without an override.
    pub oversold: u64,
    /// The first thousand, in the journal's order.
    pub findings: Vec<Finding>,
    pub findings_not_listed: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub fault: Fault,
    /// The entry at fault or, for something left undone, the last one before it was due.
    pub seq: Seq,
    /// `None` for an entry that could not be read.
    pub at: Option<Millis>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Oversold,
    BrokenRule,
    UnjustRefusal,
    /// An entry changes something other than what was asked or due.
    WrongChange,
    OutOfOrder,
    JumpedWaitlist,
    Unserved,
    ConfirmedLate,
    NeverLapsed,
    ActedTwice,
    NoCaller,
    TimeWentBack,
    BrokenChain,
    SnapshotDiffers,
}

impl Report {
    pub fn finding_count(&self) -> u64 {
        self.findings.len() as u64 + self.findings_not_listed
    }

    pub fn found_damage(&self) -> bool {
        self.findings.iter().any(|finding| finding.fault == Fault::BrokenChain)
    }

    /// Always listed, since it ends the audit.
    pub(super) fn add_damage(&mut self, how: &str) {
        let detail = format!("{how}; nothing from here on could be checked");
        let seq = self.entries + 1;
        self.findings.push(Finding { fault: Fault::BrokenChain, seq, at: None, detail });
    }

    pub(super) fn add(&mut self, fault: Fault, seq: Seq, at: Millis, detail: String) {
        if self.findings.len() < MOST_LISTED {
            self.findings.push(Finding { fault, seq, at: Some(at), detail });
        } else {
            self.findings_not_listed += 1;
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checked = [
            (self.entries, "entries: the hash chain, and the order of their times"),
            (self.decisions, "decisions: each changes what was asked, and nothing else"),
            (self.grants, "grants: capacity, pools, reserved seats and every rule"),
            (self.overrides, "overrides: each names its caller and the rules waived"),
            (self.refusals, "refusals: the reason given was true at the time"),
            (self.promotions, "promotions: nobody eligible was passed over or left waiting"),
            (self.holds, "holds and offers: none outlasted its time"),
            (self.keyed, "idempotency keys: none acted twice"),
        ];
        writeln!(out, "Checked:")?;
        for (count, what) in checked {
            writeln!(out, "{count:>10} {what}")?;
        }
        if let Some(seq) = self.snapshot {
            writeln!(out, "{:>10} snapshot: the same state as the journal's at entry {seq}", 1)?;
        }
        for finding in &self.findings {
            writeln!(out, "{finding}")?;
        }
        if self.findings_not_listed > 0 {
            writeln!(out, "... and {} more.", self.findings_not_listed)?;
        }
        match self.finding_count() {
            0 => write!(out, "No findings. Nothing was oversold."),
            count => write!(out, "Findings: {count}. Seats oversold: {}.", self.oversold),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fault = match self.fault {
            Fault::Oversold => "oversold",
            Fault::BrokenRule => "rule broken",
            Fault::UnjustRefusal => "refused without cause",
            Fault::WrongChange => "wrong change",
            Fault::OutOfOrder => "waitlist out of order",
            Fault::JumpedWaitlist => "waitlist jumped",
            Fault::Unserved => "waitlist not served",
            Fault::ConfirmedLate => "confirmed late",
            Fault::NeverLapsed => "never lapsed",
            Fault::ActedTwice => "acted twice",
            Fault::NoCaller => "no caller",
            Fault::TimeWentBack => "time went back",
            Fault::BrokenChain => "broken chain",
            Fault::SnapshotDiffers => "snapshot differs",
        };
        let at = self.at.map(|at| format!(" at {at}")).unwrap_or_default();
        write!(out, "entry {}{at}: {fault}: {}", self.seq, self.detail)
    }
}
