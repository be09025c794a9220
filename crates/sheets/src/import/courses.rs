//! The courses sheet, which fills in the items of each course and is not stored itself.

use std::collections::{BTreeMap, HashMap};

use rushline_ledger::{Edit, Id, Item, same_name};

use super::{
    Run,
    cells::{Cells, Reading},
    dry_run,
    records::differences,
};
use crate::{
    Errors, Fault, Field,
    fault::{shorten, some_of},
    values::{is_sequence, optional, read_credits, read_list, read_requires},
};

#[derive(Clone, Debug)]
pub struct Course {
    line: usize,
    /// What its items get. An empty field leaves theirs alone.
    fills: Item,
    /// Credits written for a whole sequence of courses, such as `4-4-4`. They are not used.
    sequence: Option<String>,
}

pub fn read(reading: &mut Reading) -> Vec<Course> {
    let rows = reading.rows(read_row).into_iter();
    rows.filter_map(|(course, is_good)| is_good.then_some(course)).collect()
}

fn read_row(cells: &mut Cells) -> Course {
    let mut sequence = None;
    let fills = Item {
        course: cells.id(Field::Course),
        title: cells.text(Field::Title).unwrap_or_default().into(),
        credits: cells.read(Field::Credits, |text| {
            sequence = is_sequence(text).then(|| text.to_owned());
            if sequence.is_some() { Ok(None) } else { optional(text, read_credits) }
        }),
        requires: cells.read(Field::Requires, read_requires),
        tags: cells.read(Field::Tags, read_list),
        ..Item::default()
    };
    Course { line: cells.line(), fills, sequence }
}

pub fn apply(courses: &[Course], run: &mut Run) -> Result<(), Errors> {
    let before = run.ledger.catalogue().clone();
    let mut rows: HashMap<String, Vec<&Course>> = HashMap::new();
    for course in courses {
        rows.entry(key(&course.fills.course)).or_default().push(course);
    }
    let mut items: BTreeMap<String, Vec<&Item>> = BTreeMap::new();
    for stock in before.iter().filter(|stock| !stock.item.course.is_empty()) {
        items.entry(key(&stock.item.course)).or_default().push(&stock.item);
    }

    let (mut edit, mut unlisted) = (Edit::default(), Vec::new());
    for (key, items) in &items {
        let Some([first, repeats @ ..]) = rows.get(key).map(Vec::as_slice) else {
            unlisted.extend(items.first().map(|item| item.course.to_string()));
            continue;
        };
        let faults = run.faults.len();
        run.faults.extend(repeats.iter().flat_map(|repeat| first.disagreements(repeat)));
        for &item in items.iter().filter(|_| faults == run.faults.len()).collect::<Vec<_>>() {
            edit.items.extend(run.count(Some(item), first.fill(item)));
        }
    }

    let is_matched = |course: &&Course| items.contains_key(&key(&course.fills.course));
    let name = |course: &Course| course.fills.course.to_string();
    let unmatched: Vec<_> = courses.iter().filter(|it| !is_matched(it)).map(name).collect();
    let sequence = |course: &Course| {
        Some(format!("{} ({}, line {})", name(course), course.sequence.as_ref()?, course.line))
    };
    let (unread, unused): (Vec<_>, Vec<_>) = courses.iter().partition(is_matched);
    let [unread, unused] = [unread, unused].map(|it| it.into_iter().filter_map(sequence).collect());
    run.report.counted = "items";
    run.report.note(format!(
        "{} of {} rows matched items",
        courses.len() - unmatched.len(),
        courses.len()
    ));
    run.edit(&edit)?;
    for (title, names) in [
        ("rows that matched no item", unmatched),
        ("courses that have items but no row", unlisted),
        ("credits left as they were, being given per course of a sequence", unread),
        ("unmatched rows with credits per course of a sequence", unused),
    ] {
        if !names.is_empty() {
            run.report.note(format!(
                "{title}: {}, such as {}",
                names.len(),
                some_of(&names[..names.len().min(5)], 5)
            ));
        }
        if run.is_dry_run {
            run.report.detail(title, names.iter().map(|name| shorten(name)).collect());
        }
    }
    if run.is_dry_run {
        dry_run::item_changes(run, &before);
    }
    Ok(())
}

impl Course {
    fn fill(&self, item: &Item) -> Item {
        let (fills, mut item) = (&self.fills, item.clone());
        if !fills.title.is_empty() {
            item.title.clone_from(&fills.title);
        }
        item.credits = fills.credits.clone().or(item.credits);
        item.requires = fills.requires.clone().or(item.requires);
        let is_new = |tag: &&Id| !item.tags.iter().any(|own| same_name(own, tag));
        let tags: Vec<_> = fills.tags.iter().filter(is_new).cloned().collect();
        item.tags.extend(tags);
        item
    }

    fn disagreements(&self, repeat: &Self) -> impl Iterator<Item = Fault> {
        let fields = differences(&self.fills, &repeat.fills).into_iter();
        fields.filter(|(field, ..)| field != Field::Course.name()).map(|(field, one, other)| {
            let (one, line, course) = (shorten(&one), self.line, &self.fills.course);
            let problem =
                format!("differs from \"{one}\" on line {line}, which is also {course}; keep one");
            Fault::new(problem).on_line(repeat.line).in_cell(&field, &other)
        })
    }
}

/// Letter case and spaces do not matter, as in prerequisites.
fn key(course: &str) -> String {
    course.chars().filter(|letter| !letter.is_whitespace()).flat_map(char::to_lowercase).collect()
}
