//! Why a limit moves.

use serde::{Serialize, Serializer};

/// Why an [`AdaptiveLimit`](super::AdaptiveLimit) last moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It has not.
    Start,
    /// Up: it was reached, and the service had room for more.
    HasRoom,
    /// Down: the service slowed under its load.
    LatencyRose,
    /// Down: calls timed out or failed.
    Failures,
    /// Up, for a trial.
    TryingHigher,
    /// Down, for a trial.
    TryingLower,
    /// After a trial, to where more calls at once get no more done.
    Full,
    /// Back up: latency did not follow a cut, so it is the service's own, and the new base.
    CutDidNotHelp,
    /// Up: the crowd has gone.
    Calm,
}

impl Reason {
    /// Every reason.
    pub const ALL: [Self; 9] = [
        Self::Start,
        Self::HasRoom,
        Self::LatencyRose,
        Self::Failures,
        Self::TryingHigher,
        Self::TryingLower,
        Self::Full,
        Self::CutDidNotHelp,
        Self::Calm,
    ];

    /// Its stable name, which is also how it is serialised.
    pub fn code(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::HasRoom => "has_room",
            Self::LatencyRose => "latency_rose",
            Self::Failures => "failures",
            Self::TryingHigher => "trying_higher",
            Self::TryingLower => "trying_lower",
            Self::Full => "full",
            Self::CutDidNotHelp => "cut_did_not_help",
            Self::Calm => "calm",
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.code())
    }
}
