use std::{collections::BTreeMap, fmt};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Clashes, CreditChoice, Credits, Meeting, Millis, Moment, Period, meeting::day_number};
use crate::{Id, is_default};

/// Something with seats: a section of a course, a court for an hour, a show.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Item {
    #[serde_with(skip_apply)]
    pub id: Id,
    pub title: String,
    /// A person holds one item of a course. Empty for none.
    pub course: Id,
    /// Credits, clashes, limits and courses are counted among items of one term.
    pub term: Id,
    pub credits: Option<CreditChoice>,
    /// `None` for no limit.
    pub capacity: Option<u32>,
    pub meetings: Vec<Meeting>,
    pub tags: Vec<Id>,
    pub opens: Option<Moment>,
    pub closes: Option<Moment>,
    /// A person needs one of these groups. Empty for everyone.
    pub open_to: Vec<Id>,
    pub requires: Option<Requirement>,
    pub reserved: Vec<Reserve>,
    pub pool: Option<Pool>,
    /// Why the item was withdrawn.
    pub cancelled: Option<String>,
    /// Columns that are shown and exported but decide nothing.
    pub kept: BTreeMap<String, String>,
}

/// Seats within an item's capacity that only one group can take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reserve {
    pub group: Id,
    pub seats: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub until: Option<Moment>,
}

/// A capacity shared by every item that names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    pub name: Id,
    pub capacity: u32,
}

/// The courses that a person must have completed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requirement {
    Course(Id),
    All(Vec<Requirement>),
    Any(Vec<Requirement>),
}

impl Item {
    /// Its title, or else its course, or else its id.
    pub fn name(&self) -> &str {
        [&self.title, self.course.as_str()]
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or(&self.id)
    }

    /// Its name with its id, which tells it from others of that name.
    pub fn label(&self) -> String {
        match self.name() {
            name if name == self.id => name.into(),
            name => format!("{name} ({})", self.id),
        }
    }

    pub fn new(id: impl Into<Id>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// What a seat counts for: the amount chosen while the item offers it, or else the lowest.
    pub fn credits_for(&self, chosen: Option<Credits>) -> Credits {
        self.credits.as_ref().map_or_else(Credits::default, |choice| {
            chosen.filter(|&amount| choice.offers(amount)).unwrap_or_else(|| choice.lowest())
        })
    }

    pub fn clashes_with(&self, other: &Self, counted: Clashes) -> bool {
        let counts = |meeting: &&Meeting| match counted {
            Clashes::All => true,
            Clashes::Weekly => matches!(meeting, Meeting::Weekly(_)),
            Clashes::Off => false,
        };
        self.term == other.term
            && self.meetings.iter().filter(counts).any(|mine| {
                other.meetings.iter().filter(counts).any(|theirs| mine.clashes_with(theirs))
            })
    }

    /// The day of the first dated meeting.
    pub fn date(&self) -> Option<Date> {
        let dates = self.meetings.iter().filter_map(|meeting| match meeting {
            Meeting::Dated(dated) => Some(dated.start.date()),
            Meeting::Weekly(_) => None,
        });
        dates.min()
    }

    /// Equal for items that one limit counts together. Items with no date share one period.
    pub(crate) fn period(&self, per: Period) -> Option<i64> {
        match per {
            Period::Term => None,
            Period::Day => self.date().map(day_number),
            Period::Week => self.date().map(|date| day_number(date).div_euclid(7)),
        }
    }

    pub(crate) fn pool_name(&self) -> Option<&Id> {
        self.pool.as_ref().map(|pool| &pool.name)
    }
}

impl Reserve {
    pub fn holds_at(&self, now: Millis) -> bool {
        self.until.is_none_or(|until| now < until.at)
    }
}

impl Requirement {
    /// Letter case and spaces do not matter: `cse12` meets `CSE 12`.
    pub fn is_met_by(&self, completed: &[Id]) -> bool {
        fn letters(name: &str) -> impl Iterator<Item = char> {
            name.chars().filter(|letter| !letter.is_whitespace()).flat_map(char::to_lowercase)
        }
        match self {
            Self::Course(course) => completed.iter().any(|done| letters(done).eq(letters(course))),
            Self::All(parts) => parts.iter().all(|part| part.is_met_by(completed)),
            Self::Any(parts) => parts.iter().any(|part| part.is_met_by(completed)),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, joiner) = match self {
            Self::Course(course) => return out.write_str(course),
            Self::All(parts) => (parts, " and "),
            Self::Any(parts) => (parts, " or "),
        };
        for (index, part) in parts.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { joiner })?;
            match part {
                Self::Course(course) => out.write_str(course)?,
                nested => write!(out, "({nested})")?,
            }
        }
        Ok(())
    }
}
