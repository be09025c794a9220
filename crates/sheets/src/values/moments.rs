//! Points in time, which follow the rules' time zone unless they carry an offset.

use jiff::{
    SignedDuration, Timestamp,
    civil::DateTime,
    tz::{AmbiguousOffset, TimeZone},
};
use rushline_ledger::{Millis, Moment, Rules};

use super::{
    Spelling,
    atoms::{Atom, atoms, plain, skip},
    clock::{Form, clock},
    dates::{date, not_a_date},
    days::day_word,
};
use crate::Message;

/// Which end of its day a date with no time means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Start,
    End,
}

/// The zone in which local times are read.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Zone {
    pub fn named(name: &str) -> Result<Self, String> {
        let unknown = |_| "is no known time zone; use a name such as America/Los_Angeles".into();
        TimeZone::get(name).map(Self).map_err(unknown)
    }

    pub fn of(rules: &Rules) -> Result<Self, String> {
        let Some(name) = &rules.time_zone else { return Ok(Self::default()) };
        let lacking =
            |_| format!("this machine lacks the rules' time zone, {name}; install tzdata");
        Self::named(name).map_err(lacking)
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn local(&self, time: Millis) -> DateTime {
        self.0.to_datetime(time.timestamp())
    }

    /// Works out the instant of a local time. A moment with an offset already has its own.
    pub fn resolve(&self, moment: &mut Moment) -> Result<(), String> {
        let Some(local) = moment.local else { return Ok(()) };
        let time = self.0.to_ambiguous_timestamp(local);
        let problem = match time.offset() {
            AmbiguousOffset::Gap { .. } => "is skipped when the clocks go forward",
            AmbiguousOffset::Fold { .. } => "happens twice when the clocks go back",
            AmbiguousOffset::Unambiguous { .. } => "is out of range",
        };
        moment.at = time.unambiguous().map(Millis::from).map_err(|_| {
            format!(
                "{problem} in {}; choose another time, or add an offset like -08:00",
                self.name()
            )
        })?;
        Ok(())
    }
}

/// A moment whose instant is still to be worked out by [`Zone::resolve`].
pub fn local_moment(local: DateTime) -> Moment {
    Moment { at: Millis::default(), local: Some(local) }
}

pub fn read_moment(text: &str, edge: Edge, spelling: &Spelling) -> Result<Moment, Message> {
    let text = plain(text);
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Ok(Millis::from(instant).into());
    }
    let zoned = text.strip_suffix(']').and_then(|text| text.split_once('['));
    let zoned = zoned.or_else(|| Some((text.strip_suffix("UTC")?, "UTC")));
    let mut moment = local_moment(local(zoned.map_or(&text, |zoned| zoned.0), edge, spelling)?);
    if let Some((_, zone)) = zoned {
        Zone::named(zone)?.resolve(&mut moment)?;
        moment.local = None;
    }
    Ok(moment)
}

fn local(text: &str, edge: Edge, spelling: &Spelling) -> Result<DateTime, Message> {
    fn past_weekday<'s, 'a>(atoms: &'s [Atom<'a>]) -> &'s [Atom<'a>] {
        match skip(atoms, ",.()") {
            [Atom::Word(word), rest @ ..]
                if *word == "at" || day_word(word, &Spelling::default()).is_some() =>
            {
                skip(rest, ",.()")
            }
            rest => rest,
        }
    }
    let unreadable = || not_a_date(text, "2027-03-29 09:00");
    let atoms = atoms(text);
    let (written, rest) = date(past_weekday(&atoms)).ok_or_else(unreadable)?;
    if !written.has_year() {
        return Err("has no year; write it like 2027-03-29 09:00".into());
    }
    let rest = past_weekday(rest);
    let seconds = match clock(rest) {
        None if rest.is_empty() => i64::from(edge == Edge::End) * 24 * 60 * 60,
        Some((time, rest)) if time.form > Form::Hour && skip(rest, "").is_empty() => {
            i64::from(time.minutes()?) * 60 + i64::from(time.second)
        }
        _ => return Err(unreadable()),
    };
    let midnight = written.date(spelling)?.at(0, 0, 0, 0);
    midnight.checked_add(SignedDuration::from_secs(seconds)).map_err(|_| unreadable())
}

pub fn print_moment(moment: &Moment) -> String {
    match moment.local {
        Some(local) if local.second() == 0 => local.strftime("%F %H:%M").to_string(),
        Some(local) => local.strftime("%F %T").to_string(),
        None => moment.at.timestamp().to_string(),
    }
}
