//! Gives each range of times the days and dates that stand beside it.

use jiff::{SignedDuration, civil::Date};
use rushline_ledger::{Dated, Meeting, Weekly};

use super::{
    Doubt, Schedule,
    parts::{End, Part, Times},
};
use crate::Message;
use crate::values::{
    Spelling,
    clock::{DAY, Hours},
    dates::{Written, has_no_year},
    days::{bit_of, days_of},
};

type Range = (Option<Written>, Option<Written>);

/// What goes with one range of times.
#[derive(Clone, Default)]
struct When {
    days: Option<u8>,
    dates: Vec<Written>,
    ranges: Vec<Range>,
}

pub fn schedule(parts: &[Part], spelling: &Spelling) -> Result<Schedule, Message> {
    let mut schedule = Schedule::default();
    for entry in entries(parts) {
        read_entry(&entry, spelling, &mut schedule)?;
    }
    let is_explained = |part: &Part| is_times(part) || *part == Part::Unset;
    if !parts.is_empty() && !parts.iter().any(is_explained) {
        schedule.doubt = Some(Doubt::NoTime);
    }
    Ok(schedule)
}

fn is_times(part: &Part) -> bool {
    matches!(part, Part::Times(_))
}

fn is_day(part: &Part) -> bool {
    matches!(part, Part::Days(_) | Part::Date(_))
}

fn is_range(part: &Part) -> bool {
    matches!(part, Part::Dates(..))
}

/// Whether parts of a kind are written before their times, rather than after.
fn leads(parts: &[Part], is_kind: fn(&Part) -> bool) -> bool {
    parts.iter().take_while(|part| !is_times(part)).any(is_kind)
}

/// Splits at breaks. A piece with no time, as in `Mon | 10:00-11:00`, joins a neighbour.
fn entries(parts: &[Part]) -> Vec<Vec<Part>> {
    let (mut entries, mut carried) = (Vec::<Vec<Part>>::new(), Vec::new());
    let ranges_lead = leads(parts, is_range);
    for piece in parts.split(|part| *part == Part::Break) {
        if piece.iter().any(is_times) {
            carried.extend(piece);
            entries.push(std::mem::take(&mut carried));
        } else if piece.contains(&Part::Unset) {
            carried.clear();
        } else if piece.iter().any(|part| is_day(part) || is_range(part)) {
            let goes_back = |last: &&mut Vec<Part>| match piece.iter().any(is_day) {
                true => !last.iter().any(is_day),
                false => !ranges_lead,
            };
            entries.last_mut().filter(goes_back).unwrap_or(&mut carried).extend(piece);
        }
    }
    entries
}

fn read_entry(entry: &[Part], spelling: &Spelling, schedule: &mut Schedule) -> Result<(), Message> {
    let gaps: Vec<_> = entry.split(is_times).collect();
    let (days_lead, ranges_lead) = (leads(entry, is_day), leads(entry, is_range));
    let times = entry.iter().filter_map(|part| match part {
        Part::Times(times) => Some(*times),
        _ => None,
    });
    for (index, times) in times.enumerate() {
        let (before, after) = gaps.split_at(index + 1);
        // Times with nothing of their own share what their neighbour has.
        let nearest = |leads: bool, is_kind: fn(&Part) -> bool| {
            let has_kind = |gap: &&&[Part]| gap.iter().any(is_kind);
            let gap =
                if leads { before.iter().rfind(has_kind) } else { after.iter().find(has_kind) };
            gap.copied().unwrap_or_default()
        };
        let mut when = When::default();
        when.take_days(nearest(days_lead, is_day), days_lead);
        when.take_ranges(nearest(ranges_lead, is_range));
        if let [last] = after
            && days_lead
        {
            when.take_dates(last);
            if ranges_lead {
                when.take_ranges(last);
            }
        }

        if when.days.is_some() || !when.dates.is_empty() || when.is_one_date() {
            add_meetings(times, &when, spelling, schedule)?;
        } else if times.hours()?.end > 0 {
            if let Some([.., Part::Word] | [Part::Number, ..]) = before.last() {
                return Err("has a time after something that is no day or date; \
                    write days like MWF, TuTh, Mon or 월, or TBA for none"
                    .into());
            }
            schedule.doubt = Some(Doubt::NoDay);
        }
    }
    Ok(())
}

impl When {
    /// Takes the days nearest to the times: others, beyond some word, are part of a name.
    fn take_days(&mut self, gap: &[Part], days_lead: bool) {
        let mut runs = gap.split(|part| *part == Part::Word).filter_map(|run| {
            let days = run.iter().filter_map(|part| match part {
                Part::Days(bits) => Some(*bits),
                _ => None,
            });
            days.reduce(|all, bits| all | bits)
        });
        self.days = if days_lead { runs.next_back() } else { runs.next() };
        self.take_dates(gap);
    }

    fn take_dates(&mut self, gap: &[Part]) {
        self.dates.extend(gap.iter().filter_map(|part| match part {
            Part::Date(date) => Some(*date),
            _ => None,
        }));
    }

    fn take_ranges(&mut self, gap: &[Part]) {
        for part in gap {
            match (*part, self.ranges.last_mut()) {
                (Part::Dates(None, until), Some((_, open @ None))) => *open = until,
                (Part::Dates(from, until), _) => self.ranges.push((from, until)),
                _ => {}
            }
        }
    }

    fn is_one_date(&self) -> bool {
        matches!(self.ranges[..], [(Some(from), Some(until))] if from == until)
    }
}

fn add_meetings(
    times: Times,
    when: &When,
    spelling: &Spelling,
    schedule: &mut Schedule,
) -> Result<(), Message> {
    if let End::At { clock, day, date: Some(last) } = times.end {
        let [first] = when.dates[..] else {
            return Err("ends on a date but does not start on one; give both dates".into());
        };
        let (first, last) = first.range(last, spelling)?;
        let repeats =
            |days: &u8| days.count_ones() > 1 || first.duration_until(last).as_hours() >= 168;
        return schedule.add(match when.days.filter(repeats).filter(|_| day.is_none()) {
            Some(days) => match times.hours()? {
                Hours { end: 0, .. } => return Ok(()),
                hours => weekly(days, hours, Some(first), Some(last)),
            },
            None if first == last => {
                times.hours().and_then(|it| dated(first, it.start, last, it.end))?
            }
            None => dated(first, times.start.minutes()?, last, clock.minutes()?)?,
        });
    }

    let hours = match (times.end, when.days) {
        (End::At { clock, day: Some(last), .. }, Some(first)) if first != last => {
            let (start, end) = (times.start.minutes()?, clock.minutes()?);
            if last != (first << 1 | first >> 6) & 0x7f || end > start || start == DAY {
                return Err("runs for more than a day; give its dates".into());
            }
            Hours { start, end: end + DAY, assumes_afternoon: false }
        }
        _ => times.hours()?,
    };
    // Registrars write 0:00-0:00 where no time is set.
    if hours.end == 0 {
        return Ok(());
    }
    if hours.assumes_afternoon {
        schedule.doubt = Some(Doubt::Afternoon);
    }
    check_half(times, hours, spelling)?;

    let one_date = when.ranges.first().and_then(|range| range.0).filter(|_| when.days.is_none());
    for written in when.dates.iter().copied().chain(one_date.filter(|_| when.dates.is_empty())) {
        let date = written.date(spelling)?;
        let fits = |days: u8| has_no_year(date) || days & bit_of(date.weekday()) != 0;
        if when
            .days
            .is_some_and(|days| !fits(days) || days.count_ones() as usize > when.dates.len())
        {
            return Err("has days and a date that do not agree; \
                correct one, or write `from` or `until` before the date"
                .into());
        }
        schedule.add(dated(date, hours.start, date, hours.end)?)?;
    }
    if let Some(days) = when.days.filter(|_| when.dates.is_empty()) {
        for &range in if when.ranges.is_empty() { &[(None, None)] } else { &when.ranges[..] } {
            let date = |written: Option<Written>| written.map(|it| it.date(spelling)).transpose();
            let (from, until) = match range {
                (Some(from), Some(until)) => {
                    from.range(until, spelling).map(|(from, until)| (Some(from), Some(until)))?
                }
                (from, until) => (date(from)?, date(until)?),
            };
            schedule.add(weekly(days, hours, from, until))?;
        }
    }
    Ok(())
}

/// Where a sheet writes 2:00 for the afternoon, 6:30 may well be the evening.
fn check_half(times: Times, hours: Hours, spelling: &Spelling) -> Result<(), String> {
    let last = match times.end {
        End::At { clock, .. } => clock,
        End::After(_) => times.start,
    };
    let seen = &spelling.seen;
    seen.omitted_pm.update(|earlier| earlier || hours.assumes_afternoon);
    seen.past_twelve
        .update(|earlier| earlier || times.start.is_past_twelve() || last.is_past_twelve());
    let is_settled =
        hours.assumes_afternoon || times.start.names_its_half() || last.names_its_half();
    if spelling.omits_pm && !is_settled && (60..8 * 60).contains(&hours.start) {
        return Err(
            "could be morning or evening, since this sheet leaves out pm; add am or pm".into()
        );
    }
    Ok(())
}

fn weekly(days: u8, hours: Hours, from: Option<Date>, until: Option<Date>) -> Meeting {
    Meeting::Weekly(Weekly { days: days_of(days), start: hours.start, end: hours.end, from, until })
}

fn dated(first: Date, start: u16, last: Date, end: u16) -> Result<Meeting, String> {
    let at = |date: Date, minutes: u16| {
        date.at(0, 0, 0, 0).checked_add(SignedDuration::from_mins(minutes.into())).ok()
    };
    match (at(first, start), at(last, end)) {
        (Some(start), Some(end)) if start < end => Ok(Meeting::Dated(Dated { start, end })),
        _ => Err("does not end after it starts; correct the times".into()),
    }
}
