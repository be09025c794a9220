//! Dated items for courts, rooms and appointments, made from a pattern.

use std::collections::HashSet;

use jiff::{
    SignedDuration, ToSpan,
    civil::{Date, DateTime},
};
use rushline_ledger::{Dated, Days, Id, Item, Meeting, Span};

use crate::{
    Errors, Fault, Field, Import, Message,
    fields::Fields,
    table::clean,
    values::{
        Spelling, has_no_year, local_moment, read_date, read_days, read_hours, read_id, read_list,
    },
};

const MOST_SLOTS: usize = 200_000;

#[derive(Clone, Debug, clap::Args)]
pub struct Slots {
    /// What is booked: 'Court 1' 'Court 2'
    #[arg(required = true, value_name = "NAME")]
    pub names: Vec<String>,
    /// The first date
    #[arg(long, value_name = "DATE", value_parser = date)]
    pub from: Date,
    /// The last date [default: the first]
    #[arg(long, value_name = "DATE", value_parser = date)]
    pub until: Option<Date>,
    /// The days of the week, such as Mon-Fri
    #[arg(long, default_value = "daily", value_parser = read_days)]
    pub days: Days,
    /// The hours of each day, such as 09:00-12:00,13:00-17:00
    #[arg(long)]
    pub hours: String,
    /// The length of a slot, such as 45m
    #[arg(long, value_name = "DURATION")]
    pub length: Span,
    /// How long before its start a slot opens, such as 7d [default: at once]
    #[arg(long, value_name = "DURATION")]
    pub opens_before: Option<Span>,
    /// Seats in each slot
    #[arg(long, default_value_t = 1)]
    pub capacity: u32,
    /// Tags, which a [[limit]] can count
    #[arg(long, visible_alias = "tag")]
    pub tags: Vec<String>,
    /// Groups that may book [default: everyone]
    #[arg(long, value_name = "GROUPS")]
    pub open_to: Vec<String>,
    /// The term that limits and clashes are counted in
    #[arg(long, value_parser = read_id)]
    pub term: Option<Id>,
}

fn date(text: &str) -> Result<Date, String> {
    let date = read_date(text, &Spelling::default()).ok().filter(|&date| !has_no_year(date));
    date.ok_or_else(|| "write a date like 2027-03-29".into())
}

impl Slots {
    /// The slots as items to import. Each closes when it starts.
    pub fn import(&self) -> Result<Import, Errors> {
        let list = |option, texts: &[String]| {
            let lists = texts
                .iter()
                .map(|text| read_list(&clean(text)).map_err(|it| bad(option, text, it)));
            lists.collect::<Result<Vec<_>, _>>().map(|lists| lists.concat())
        };
        let pattern = Item {
            term: self.term.clone().unwrap_or_default(),
            capacity: Some(self.capacity),
            tags: list("--tags", &self.tags)?,
            open_to: list("--open-to", &self.open_to)?,
            ..Item::default()
        };
        let (mut items, mut ids) = (Vec::new(), HashSet::new());
        for times in self.times()? {
            for name in &self.names {
                let item = self.slot(&clean(name), times, &pattern)?;
                if !ids.insert(item.id.clone()) {
                    let problem = "would be made twice; give distinct names";
                    return Err(bad("id", &item.id, problem).into());
                }
                items.push(item);
            }
        }

        let mut given = Fields::default();
        let always = [Field::Title, Field::Capacity, Field::Meetings, Field::Closes];
        let if_given = [
            self.term.is_some().then_some(Field::Term),
            self.opens_before.map(|_| Field::Opens),
            self.tags.first().map(|_| Field::Tags),
            self.open_to.first().map(|_| Field::OpenTo),
        ];
        always.into_iter().chain(if_given.into_iter().flatten()).for_each(|field| given.add(field));
        Ok(Import::slots(items, given))
    }

    fn times(&self) -> Result<Vec<Dated>, Fault> {
        let hours =
            read_hours(&self.hours).map_err(|problem| bad("--hours", &self.hours, problem))?;
        let minutes = self.length.millis() / 60_000;
        if minutes == 0 || self.length.millis() % 60_000 != 0 {
            return Err(bad(
                "--length",
                &self.length.to_string(),
                "is not whole minutes; write it like 45m",
            ));
        }
        let starts = hours.iter().flat_map(|&(start, end)| {
            (i64::from(start)..=i64::from(end) - minutes).step_by(minutes as usize)
        });
        let mut starts: Vec<_> = starts.collect();
        starts.sort_unstable();
        if starts.windows(2).any(|pair| pair[1] - pair[0] < minutes) {
            return Err(bad("--hours", &self.hours, "overlap; give each hour once"));
        }
        let dates =
            self.from.series(1.day()).take_while(|&it| it <= self.until.unwrap_or(self.from));
        let dates = dates.filter(|date| self.days.contains(date.weekday()));
        let at = |date: Date, minutes| {
            date.at(0, 0, 0, 0).saturating_add(SignedDuration::from_mins(minutes))
        };
        let times = dates.flat_map(|date| {
            starts
                .iter()
                .map(move |&start| Dated { start: at(date, start), end: at(date, start + minutes) })
        });
        let times: Vec<_> = times.take(MOST_SLOTS + 1).collect();
        match times.len().saturating_mul(self.names.len()) {
            0 => {
                Err(Fault::new("no slot fits; check --from, --until, --days, --hours and --length"))
            }
            1..=MOST_SLOTS => Ok(times),
            _ => Err(Fault::new(format!(
                "that is over {MOST_SLOTS} slots; add fewer dates at a time"
            ))),
        }
    }

    fn slot(&self, name: &str, times: Dated, pattern: &Item) -> Result<Item, Fault> {
        let words = name.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
        let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
        let id = read_id(&slug)
            .and_then(|_| read_id(&format!("{slug}-{}", times.start.strftime("%F-%H%M"))));
        // By the wall clock, so that a slot opens at the same hour across a change of the clocks.
        let before = |span: Span| -> DateTime { times.start.saturating_sub(span.0) };
        Ok(Item {
            id: id.map_err(|_| {
                bad("name", name, "cannot begin an id; use up to 180 bytes, with a letter or digit")
            })?,
            title: name.into(),
            meetings: vec![Meeting::Dated(times)],
            opens: self.opens_before.map(before).map(local_moment),
            closes: Some(local_moment(times.start)),
            ..pattern.clone()
        })
    }
}

fn bad(option: &str, value: &str, problem: impl Into<Message>) -> Fault {
    Fault::new(problem).in_cell(option, value)
}
