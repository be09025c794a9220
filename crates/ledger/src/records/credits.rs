use std::{fmt, iter::Sum, ops::Add};

use serde::{Deserialize, Serialize, Serializer};

/// An amount of credit, exact to 0.01. Written as a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "f64")]
pub struct Credits(u32);

impl Credits {
    pub const fn from_hundredths(hundredths: u32) -> Self {
        Self(hundredths)
    }

    pub const fn whole(credits: u16) -> Self {
        Self(credits as u32 * 100)
    }

    pub const fn hundredths(self) -> u32 {
        self.0
    }
}

impl TryFrom<f64> for Credits {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let hundredths = (number * 100.0).round();
        let is_exact = (hundredths - number * 100.0).abs() < 1e-4;
        if is_exact && (0.0..=f64::from(u32::MAX)).contains(&hundredths) {
            Ok(Self(hundredths as u32))
        } else {
            Err(format!(
                "{number} is not a number of credits: use 0 or more, with at most 2 decimals"
            ))
        }
    }
}

impl From<Credits> for f64 {
    fn from(credits: Credits) -> f64 {
        f64::from(credits.0) / 100.0
    }
}

impl Add for Credits {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sum for Credits {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self(0), Add::add)
    }
}

impl fmt::Display for Credits {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        f64::from(*self).fmt(out)
    }
}

impl Serialize for Credits {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 % 100 {
            0 => to.serialize_u32(self.0 / 100),
            _ => to.serialize_f64((*self).into()),
        }
    }
}

/// The credits that an item can be taken for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CreditChoice {
    Fixed(Credits),
    /// Any amount from the first to the second.
    Between(Credits, Credits),
    /// In rising order.
    OneOf(Vec<Credits>),
}

impl CreditChoice {
    pub fn lowest(&self) -> Credits {
        match self {
            Self::Fixed(lowest) | Self::Between(lowest, _) => *lowest,
            Self::OneOf(amounts) => amounts.iter().copied().min().unwrap_or_default(),
        }
    }

    pub fn offers(&self, wanted: Credits) -> bool {
        match self {
            Self::Fixed(amount) => *amount == wanted,
            Self::Between(lowest, highest) => (*lowest..=*highest).contains(&wanted),
            Self::OneOf(amounts) => amounts.contains(&wanted),
        }
    }
}

impl fmt::Display for CreditChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(amount) => write!(out, "{amount}"),
            Self::Between(lowest, highest) => write!(out, "{lowest} to {highest}"),
            Self::OneOf(amounts) => {
                let amounts: Vec<_> = amounts.iter().map(Credits::to_string).collect();
                out.write_str(&amounts.join(" or "))
            }
        }
    }
}
