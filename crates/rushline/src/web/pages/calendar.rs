//! `/timetable.ics`: a person's seats, for their own calendar.

use axum::response::IntoResponse;
use http::header;
use ics::{
    Daylight, Event, ICalendar, Standard,
    components::{Parameter, Property},
    escape_text,
    properties::{Description, RRule, Status, Summary},
};
use jiff::{
    SignedDuration, ToSpan,
    civil::{Date, DateTime},
    tz::{Offset, TimeZone},
};
use rushline_ledger::{DayNames, Meeting, Weekly};

use super::{Shown, Visit, card::Card};

/// How long a weekly meeting repeats if nothing says when it ends. The timetable page says so.
pub const USUAL_WEEKS: usize = 16;
/// Bounds the list of clock changes, whatever dates a sheet gives.
const MOST_CHANGES: usize = 60;
const LOCAL: &str = "%Y%m%dT%H%M%S";

/// The first time that a meeting takes place, and how it repeats.
struct Series {
    start: DateTime,
    end: DateTime,
    last_day: Date,
    rule: Option<String>,
}

pub async fn file(visit: Visit) -> Shown {
    let (scene, cards) = visit.look(|ledger, me, _| Card::held(ledger, me)).await?;
    let v = &scene.locale;
    // Without a zone in the rules, times are left as they are on whatever clock the reader has.
    let zone = scene.rules.time_zone.as_ref().and(v.zone.iana_name());
    let stamp = v.now.timestamp().strftime("%Y%m%dT%H%M%SZ").to_string();
    let mut calendar = ICalendar::new("2.0", "-//rushline//EN");
    let (mut first_day, mut last_day, mut events) = (Date::MAX, Date::MIN, Vec::new());
    for card in &cards {
        for (number, meeting) in card.item.meetings.iter().enumerate() {
            let Some(series) = Series::of(meeting, v.today) else { continue };
            first_day = first_day.min(series.start.date());
            last_day = last_day.max(series.last_day);
            // The same in each download, so that importing again updates and does not double.
            let id =
                blake3::hash(format!("{}\n{}\n{number}", visit.me.id, card.item.id).as_bytes());
            let mut event = Event::new(format!("{}@rushline", &id.to_hex()[..32]), stamp.clone());
            for (name, time) in [("DTSTART", series.start), ("DTEND", series.end)] {
                let mut property = Property::new(name, time.strftime(LOCAL).to_string());
                zone.into_iter().for_each(|zone| property.add(Parameter::new("TZID", zone)));
                event.push(property);
            }
            series.rule.into_iter().for_each(|rule| event.push(RRule::new(rule)));
            describe(&mut event, card);
            events.push(event);
        }
    }
    if let Some(zone) = zone.and_then(|name| clock_changes(&v.zone, name, first_day, last_day)) {
        calendar.add_timezone(zone);
    }
    events.into_iter().for_each(|event| calendar.add_event(event));
    let headers = [
        (header::CONTENT_TYPE, "text/calendar; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"timetable.ics\""),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, calendar.to_string()).into_response())
}

fn describe(event: &mut Event, card: &Card) {
    let text = |text: &str| escape_text(text.replace(|it: char| it.is_control() && it != '\n', ""));
    let kept = card.item.kept.iter().filter(|(_, value)| !value.is_empty());
    let kept = kept.map(|(name, value)| format!("{name}: {value}"));
    let lines: Vec<_> = [card.item.id.to_string()].into_iter().chain(kept).collect();
    event.push(Summary::new(text(card.name())));
    event.push(Description::new(text(&lines.join("\n"))));
    event.push(if card.pending().is_some() { Status::tentative() } else { Status::confirmed() });
}

impl Series {
    fn of(meeting: &Meeting, today: Date) -> Option<Self> {
        match meeting {
            Meeting::Weekly(weekly) => Self::weekly(weekly, today),
            Meeting::Dated(it) => {
                Some(Self { start: it.start, end: it.end, last_day: it.end.date(), rule: None })
            }
        }
    }

    fn weekly(weekly: &Weekly, today: Date) -> Option<Self> {
        let from = weekly.from.unwrap_or(today);
        let usual_end = || from.max(today).saturating_add((USUAL_WEEKS as i64 * 7 - 1).days());
        let last_day = weekly.until.unwrap_or_else(usual_end);
        let meets = |day: &Date| weekly.days.contains(day.weekday());
        let first = from.series(1.day()).take(7).find(meets).filter(|&day| day <= last_day)?;
        let days = first.duration_until(last_day).as_hours() as usize / 24 + 1;
        let odd = first.series(1.day()).take(days % 7).filter(meets).count();
        let codes: Vec<_> = weekly.days.iter().map(|day| DayNames::of(day).code).collect();
        let count = days / 7 * codes.len() + odd;
        let at = |minutes: u16| {
            first.at(0, 0, 0, 0).checked_add(SignedDuration::from_mins(minutes.into())).ok()
        };
        let rule = Some(format!("FREQ=WEEKLY;BYDAY={};COUNT={count}", codes.join(",")));
        Some(Self { start: at(weekly.start)?, end: at(weekly.end)?, last_day, rule })
    }
}

/// The zone's offset on the eve of the first day, and each change to it up to the last.
fn clock_changes<'a>(
    zone: &TimeZone,
    name: &'a str,
    first_day: Date,
    last_day: Date,
) -> Option<ics::TimeZone<'a>> {
    let eve = first_day.yesterday().ok()?.to_zoned_datetime(zone.clone()).ok()?;
    let shown = |offset: Offset| {
        let (sign, minutes) =
            (if offset.is_negative() { '-' } else { '+' }, offset.seconds().abs() / 60);
        format!("{sign}{:02}{:02}", minutes / 60, minutes % 60)
    };
    let mut before = eve.offset();
    let start = Standard::new(eve.strftime(LOCAL).to_string(), shown(before), shown(before));
    let mut described = ics::TimeZone::standard(name, start);
    for change in zone.following(eve.timestamp()).take(MOST_CHANGES) {
        let (local, after) = (before.to_datetime(change.timestamp()), change.offset());
        if local.date() > last_day {
            break;
        }
        let local = local.strftime(LOCAL).to_string();
        match change.dst().is_dst() {
            true => described.add_daylight(Daylight::new(local, shown(before), shown(after))),
            false => described.add_standard(Standard::new(local, shown(before), shown(after))),
        }
        before = after;
    }
    Some(described)
}
