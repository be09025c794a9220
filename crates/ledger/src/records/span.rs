use std::{fmt, str::FromStr, time::Duration};

use jiff::{SignedDuration, SpanRelativeTo};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// Far enough from any overflow that adding one to a clock is safe.
const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 366);

/// A length of time as people write it: `250ms`, `10m`, `1h 30m`, `7d`. At most a year.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct Span(pub Duration);

impl Span {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn millis(self) -> i64 {
        i64::try_from(self.0.as_millis()).unwrap_or(i64::MAX)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = text.trim().parse::<jiff::Span>();
        match span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())) {
            Ok(length) if (SignedDuration::ZERO..=LONGEST).contains(&length) => {
                Ok(Self(length.unsigned_abs()))
            }
            _ => Err(format!(
                "{text:?} is not a length of time up to a year, such as \"500ms\", \"10m\" or \"7d\""
            )),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:#}", SignedDuration::from_millis(self.millis()))
    }
}
