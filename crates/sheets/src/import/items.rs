//! The items sheet.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use rushline_ledger::{Edit, Id, Item, Moment, Pool, Stock};

use super::{
    Run,
    cells::{Cells, Reading},
    dry_run,
    records::{Draft, Record, has_local_times, merge, record_fields},
    schedule,
    years::Years,
};
use crate::{
    Errors, Fault, Field, Remedy,
    fault::shorten,
    item_fields,
    values::{
        Doubt, Edge, Schedule, optional, print_moment, print_pool, read_capacity, read_credits,
        read_flag, read_id, read_list, read_moment, read_pool, read_requires, read_reserved,
    },
};

impl Record for Item {
    record_fields!(item_fields:
        Title => title, Course => course, Term => term, Credits => credits,
        Capacity => capacity, Meetings => meetings, Tags => tags, Opens => opens,
        Closes => closes, OpenTo => open_to, Requires => requires, Reserved => reserved,
        Pool => pool, Cancelled => cancelled,
    );

    fn moments(&mut self) -> impl Iterator<Item = (Field, &mut Moment)> {
        let releases =
            self.reserved.iter_mut().map(|reserve| (Field::Reserved, &mut reserve.until));
        let own = [(Field::Opens, &mut self.opens), (Field::Closes, &mut self.closes)];
        own.into_iter()
            .chain(releases)
            .filter_map(|(field, moment)| Some((field, moment.as_mut()?)))
    }
}

pub fn read(reading: &mut Reading) -> Vec<Draft<Item>> {
    let mut doubts: BTreeMap<Doubt, (usize, usize)> = BTreeMap::new();
    let rows = reading.rows(read_row).into_iter().map(|((draft, doubt), is_good)| {
        if let Some(doubt) = doubt {
            doubts.entry(doubt).or_insert((draft.line, 0)).1 += 1;
        }
        (draft, is_good)
    });
    let rows = rows.collect();
    for (doubt, (line, count)) in doubts {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        reading.report.note(format!("{}: line {line}{others}", doubt.reading()));
    }

    let column = reading.columns.name_of(Field::Meetings).to_owned();
    merge(rows, reading, |first, later| {
        let mut all = Schedule { meetings: first.record.meetings.clone(), doubt: None };
        let added = later.record.meetings.iter().try_for_each(|&meeting| all.add(meeting));
        if added.is_ok() {
            first.record.meetings = all.meetings;
            let is_meetings = |written: &&(Field, String)| written.0 == Field::Meetings;
            first.written.extend(later.written.iter().filter(is_meetings).take(1).cloned());
        }
        later.record.meetings.clone_from(&first.record.meetings);
        added.map_err(|problem| Fault::new(problem).in_cell(&column, ""))
    })
}

fn read_row(cells: &mut Cells) -> (Draft<Item>, Option<Doubt>) {
    let spelling = cells.spelling;
    let name = |text: &str| optional(text, read_id).map(Option::unwrap_or_default);
    let moment = |edge| move |text: &str| optional(text, |text| read_moment(text, edge, spelling));
    let (schedule, meetings_written) = schedule::read(cells);
    let item = Item {
        id: cells.id(Field::Id),
        title: cells.text(Field::Title).unwrap_or_default().into(),
        course: cells.read(Field::Course, name),
        term: cells.read(Field::Term, name),
        credits: cells.read(Field::Credits, |text| optional(text, read_credits)),
        capacity: cells.read(Field::Capacity, read_capacity),
        meetings: schedule.meetings,
        tags: cells.read(Field::Tags, read_list),
        opens: cells.read(Field::Opens, moment(Edge::Start)),
        closes: cells.read(Field::Closes, moment(Edge::End)),
        open_to: cells.read(Field::OpenTo, read_list),
        requires: cells.read(Field::Requires, read_requires),
        reserved: cells.read(Field::Reserved, |text| read_reserved(text, spelling)),
        pool: cells.read(Field::Pool, |text| optional(text, read_pool)),
        cancelled: cells.text(Field::Cancelled).and_then(|text| read_flag(&text)),
        kept: cells.kept(),
    };
    let mut draft = Draft::new(cells.line(), cells.given, item);
    draft.written.extend(meetings_written.map(|text| (Field::Meetings, text)));
    if cells.faults.is_empty() {
        draft.written.extend(dry_run::written(cells, &SHOWN));
    }
    (draft, schedule.doubt)
}

/// The fields, besides meetings, that can be written in many ways.
const SHOWN: [Field; 6] = [
    Field::Credits,
    Field::Capacity,
    Field::Opens,
    Field::Closes,
    Field::Requires,
    Field::Reserved,
];

pub fn apply(drafts: &[Draft<Item>], run: &mut Run) -> Result<(), Errors> {
    let (before, zone) = (run.ledger.catalogue().clone(), run.zone()?);
    let mut years = Years::new(&before, drafts, zone.local(run.now).date());
    let (mut edit, mut pools, mut uses_zone) = (Edit::default(), HashMap::new(), false);
    let mut unlimited = 0;
    for draft in drafts {
        let stock = before.get(&draft.record.id);
        let old = stock.map(|stock| &*stock.item);
        let Some(mut item) = draft.over(old, &zone, run) else { continue };
        years.fill_in(&mut item, old);
        let says_nothing = draft.text_of(Field::Capacity).is_none() && item.pool.is_none();
        unlimited += usize::from(old.is_none() && item.capacity.is_none() && says_nothing);
        uses_zone |= has_local_times(&mut item);
        let fault = check(draft, &item, stock, run.import.options.force);
        match fault.or_else(|| check_pool(draft, &mut pools)) {
            Some(fault) => run.faults.push(fault.on_line(draft.line)),
            None => edit.items.extend(run.count(old, item)),
        }
    }
    // An item that only inherits its pool follows a new capacity for it.
    for item in &mut edit.items {
        let new =
            item.pool.as_ref().and_then(|pool| pools.get(&pool.name).filter(|it| it.0 != pool));
        if let Some(&(pool, _)) = new {
            Arc::make_mut(item).pool = Some(pool.clone());
        }
    }
    run.report.counted = "items";
    run.report.notes.extend(years.note());
    if unlimited > 0 {
        run.report.note(format!("new items with no capacity, so no limit: {unlimited}"));
    }
    if uses_zone {
        run.note_zone(&zone);
    }
    run.edit(&edit)?;
    if run.is_dry_run {
        dry_run::items(run, &before, drafts);
    }
    Ok(())
}

fn check(
    draft: &Draft<Item>,
    item: &Item,
    stock: Option<&Stock>,
    may_blank: bool,
) -> Option<Fault> {
    if let (Some(opens), Some(closes)) = (item.opens, item.closes)
        && closes.at < opens.at
    {
        let problem = "is before the item opens; correct one of them";
        return Some(Fault::new(problem).in_cell("closes", &print_moment(&closes)));
    }
    let stock = stock?;
    if let Some(text) = draft.text_of(Field::Meetings).filter(|_| !draft.given.has(Field::Meetings))
        && !item.meetings.is_empty()
    {
        let problem = "has no times to go with it; give `meetings`, or `start` and `end` as well";
        return Some(Fault::new(problem).in_cell("meetings", text));
    }
    let says_unlimited = draft.text_of(Field::Capacity).is_some();
    if let (Some(old), None, false) =
        (stock.item.capacity, item.capacity, may_blank || says_unlimited)
    {
        let problem = format!(
            "is empty, which would lift the capacity of {old} from {}; \
             fill it in, write `unlimited`, or ",
            item.id
        );
        return Some(Fault::new(Remedy::AllowEmptyCapacity.after(problem)).in_cell("capacity", ""));
    }
    let reason =
        item.cancelled.as_ref().filter(|_| stock.taken > 0 || !stock.waitlist().is_empty())?;
    let problem = format!("would cancel {}, which people hold or wait for; ", shorten(&item.id));
    Some(Fault::new(Remedy::CancelItem.after(problem)).in_cell("cancelled", reason))
}

fn check_pool<'a>(
    draft: &'a Draft<Item>,
    pools: &mut HashMap<&'a Id, (&'a Pool, usize)>,
) -> Option<Fault> {
    let pool = draft.record.pool.as_ref()?;
    let (first, line) = *pools.entry(&pool.name).or_insert((pool, draft.line));
    (first != pool).then(|| {
        let problem =
            format!("differs from {} on line {line}; give a pool one capacity", print_pool(first));
        Fault::new(problem).in_cell("pool", &print_pool(pool))
    })
}
