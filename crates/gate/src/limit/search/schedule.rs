//! When the next routine trial is due. Each costs throughput, so they grow rare while nothing changes.

const LONGEST_REST: f64 = 12.0;
/// A cut costs several times what a raise does.
const BETWEEN_CUTS: f64 = 24.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    rest: f64,
    since_trial: f64,
    since_cut: f64,
}

impl Schedule {
    pub fn new() -> Self {
        Self { rest: 1.0, since_trial: 0.0, since_cut: 0.0 }
    }

    /// A site that is serving everyone needs no trial.
    pub fn pass(&mut self, length: f64, is_pressed: bool) {
        if is_pressed {
            self.since_trial += length;
            self.since_cut += length;
        }
    }

    pub fn is_due(&self) -> bool {
        self.since_trial >= self.rest
    }

    pub fn is_cut_due(&self) -> bool {
        self.is_due() && self.since_cut > BETWEEN_CUTS
    }

    pub fn end_trial(&mut self) {
        self.since_trial = 0.0;
        if self.since_cut <= BETWEEN_CUTS {
            self.rest = (2.0 * self.rest).clamp(2.0, LONGEST_REST);
        }
    }

    /// `is_sure` says whether the cut went below the point where the site is full.
    pub fn end_cut(&mut self, is_sure: bool) {
        self.since_cut = if is_sure { 0.0 } else { 0.9 * BETWEEN_CUTS };
    }

    /// Something has changed, so check again soon.
    pub fn hasten(&mut self) {
        self.rest = 1.0;
    }

    /// Makes a cut the next trial, and at once.
    pub fn doubt_base(&mut self) {
        (self.rest, self.since_cut) = (0.1, f64::INFINITY);
    }
}
