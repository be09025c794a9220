//! Names, times, amounts and refusals as one reader says them.

use std::{borrow::Cow, fmt::Write, sync::Arc};

use jiff::{
    civil::{Date, DateTime, Weekday},
    tz::TimeZone,
};
use rushline_ledger::{
    CreditChoice, Credits, DayNames, Deadline, Id, Meeting, Millis, Refusal, Wording,
};
use rushline_words::{Language, Phrase, Words};

use super::PHRASES;
use crate::service::search::Listing;

pub struct Locale {
    language: Language,
    words: Words,
    /// For the names of items that are only mentioned.
    pub listing: Arc<Listing>,
    pub zone: TimeZone,
    pub now: Millis,
    pub today: Date,
}

/// Minutes after midnight.
pub fn clock(minutes: u16) -> String {
    format!("{:02}:{:02}", minutes / 60 % 24, minutes % 60)
}

impl Locale {
    pub fn new(language: Language, listing: Arc<Listing>, now: Millis) -> Self {
        let (words, zone) = (PHRASES.open(language), TimeZone::UTC);
        Self {
            language,
            words,
            listing,
            today: zone.to_datetime(now.timestamp()).date(),
            zone,
            now,
        }
    }

    /// Stays in UTC if this machine lacks the zone. Every time names its zone, so none misleads.
    pub fn in_zone(self, name: Option<&str>) -> Self {
        let Some(zone) = name.and_then(|name| TimeZone::get(name).ok()) else { return self };
        Self { today: zone.to_datetime(self.now.timestamp()).date(), zone, ..self }
    }

    pub fn say(&self, id: &str) -> Cow<'static, str> {
        self.words.say(id)
    }

    pub fn fill<'a>(&self, id: &'a str) -> Phrase<'a> {
        self.words.fill(id)
    }

    /// A message about one number.
    pub fn count<'a>(&self, id: &'a str, count: impl Count) -> Phrase<'a> {
        self.fill(id).with("count", count.value())
    }

    /// A message about one instant.
    pub fn at<'a>(&self, id: &'a str, time: &Millis) -> Phrase<'a> {
        self.fill(id).with("time", self.time(*time))
    }

    /// A message about one item.
    pub fn about<'a>(&self, id: &'a str, item: &str) -> Phrase<'a> {
        self.fill(id).with("item", self.label(item))
    }

    /// A name that tells an item from others of the same title.
    pub fn label(&self, id: &str) -> String {
        let Some(stock) = self.listing.catalogue.get(id) else { return id.into() };
        match (stock.item.name(), &stock.item.meetings[..]) {
            (name, [Meeting::Dated(only)]) if name != id => {
                format!("{name} ({})", self.local(only.start))
            }
            _ => stock.item.label(),
        }
    }

    pub fn labels<'a>(&self, ids: impl IntoIterator<Item = &'a Id>) -> String {
        ids.into_iter().map(|id| self.label(id)).collect::<Vec<_>>().join(", ")
    }

    pub fn weekday(&self, day: Weekday) -> &'static str {
        match self.language {
            Language::English => DayNames::of(day).english,
            Language::Korean => DayNames::of(day).korean,
        }
    }

    /// The year is left out while it is this one.
    pub fn date(&self, date: Date) -> String {
        let (weekday, is_this_year) =
            (self.weekday(date.weekday()), date.year() == self.today.year());
        match (self.language, is_this_year) {
            (Language::English, true) => format!("{weekday} {}", date.strftime("%-d %b")),
            (Language::English, false) => format!("{weekday} {}", date.strftime("%-d %b %Y")),
            (Language::Korean, true) => format!("{}({weekday})", date.strftime("%-m월 %-d일")),
            (Language::Korean, false) => {
                format!("{}({weekday})", date.strftime("%Y년 %-m월 %-d일"))
            }
        }
    }

    fn local(&self, time: DateTime) -> String {
        format!("{} {:02}:{:02}", self.date(time.date()), time.hour(), time.minute())
    }

    pub fn instant(&self, time: Millis, clock: &str) -> String {
        let time = time.timestamp().to_zoned_datetime(self.zone.clone());
        format!("{} {} {}", self.date(time.date()), time.strftime(clock), time.strftime("%Z"))
    }

    pub fn meeting(&self, meeting: &Meeting) -> String {
        match meeting {
            Meeting::Weekly(weekly) => {
                let mut text = String::with_capacity(32);
                weekly.days.iter().for_each(|day| text.extend([self.weekday(day), " "]));
                let _ = write!(text, "{}–{}", clock(weekly.start), clock(weekly.end));
                text
            }
            Meeting::Dated(dated) if dated.end.date() == dated.start.date() => {
                format!("{}–{}", self.local(dated.start), dated.end.strftime("%H:%M"))
            }
            Meeting::Dated(dated) => {
                format!("{} – {}", self.local(dated.start), self.local(dated.end))
            }
        }
    }

    /// The dates between which a weekly meeting runs.
    pub fn span(&self, meeting: &Meeting) -> Option<String> {
        let Meeting::Weekly(weekly) = meeting else { return None };
        let date = |date: Option<Date>| date.map(|date| self.date(date)).unwrap_or_default();
        let id = match (weekly.from, weekly.until) {
            (None, None) => return None,
            (Some(_), None) => "from-date",
            (None, Some(_)) => "until-date",
            (Some(_), Some(_)) => "between-dates",
        };
        Some(
            self.fill(id)
                .with("from", date(weekly.from))
                .with("until", date(weekly.until))
                .to_string(),
        )
    }

    pub fn credit_choice(&self, choice: &CreditChoice) -> String {
        let phrase = match choice {
            CreditChoice::Fixed(amount) => self.count("credits", amount),
            CreditChoice::Between(least, most) => {
                self.fill("credits-choice").with("choice", format!("{least}–{most}"))
            }
            CreditChoice::OneOf(amounts) => {
                let amounts: Vec<_> = amounts.iter().map(Credits::to_string).collect();
                self.fill("credits-choice").with("choice", amounts.join(" / "))
            }
        };
        phrase.to_string()
    }

    pub fn refusal(&self, refusal: &Refusal) -> String {
        refusal.sentence(self).to_string()
    }

    /// A few words for a list. `None` where the seat count already says it.
    pub fn hint(&self, refusal: &Refusal) -> Option<String> {
        let phrase = match refusal {
            Refusal::Clash { with, .. } => self.about("hint-clash", with),
            Refusal::SameCourse { with, .. } => self.about("hint-same-course", with),
            Refusal::CreditLimit { .. } => self.fill("hint-credit-limit"),
            Refusal::Limit { .. } => self.fill("hint-limit"),
            Refusal::NotEligible { .. } => self.fill("hint-not-eligible"),
            Refusal::Prerequisite { .. } => self.fill("hint-prerequisite"),
            Refusal::Full { reserved: 1.., .. } => self.fill("hint-reserved"),
            Refusal::Closed { rule: Deadline::Item | Deadline::Phase, .. } => {
                self.fill("hint-closed")
            }
            _ => return None,
        };
        Some(phrase.to_string())
    }

    /// What a countdown shows until its script takes over.
    pub fn time_left(&self, until: &Millis) -> String {
        let seconds = until.0.saturating_sub(self.now.0).max(0).unsigned_abs().div_ceil(1000);
        let clock = format!("{}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
        match seconds / 86_400 {
            0 => clock,
            days => format!("{days}{} {clock}", self.say("days-short")),
        }
    }
}

impl Wording for Locale {
    fn applicant(&self) -> Option<Language> {
        Some(self.language)
    }

    fn item<'a>(&self, id: &'a str) -> Cow<'a, str> {
        self.label(id).into()
    }

    fn time(&self, at: Millis) -> String {
        self.instant(at, "%H:%M")
    }
}

/// A number for a message. Templates pass theirs by reference.
pub trait Count {
    fn value(&self) -> f64;
}

macro_rules! counts {
    ($($number:ty),*) => {$(impl Count for $number { fn value(&self) -> f64 { *self as f64 } })*};
}
counts!(u32, u64, usize);

impl Count for Credits {
    fn value(&self) -> f64 {
        (*self).into()
    }
}

impl<T: Count> Count for &T {
    fn value(&self) -> f64 {
        (*self).value()
    }
}
