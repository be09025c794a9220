//! Items, people and rules that are each valid, but do not fit together.

use std::collections::{BTreeSet, HashSet};

use rushline_ledger::{Id, Item, Ledger, Millis, Period, Person, same_name};
use rushline_sheets::{Remedy, some_of};

use crate::config::Findings;

const EXAMPLES: usize = 5;

pub fn check(ledger: &Ledger, now: Millis, findings: &mut Findings) {
    let stocks = ledger.catalogue().iter().filter(|stock| stock.item.cancelled.is_none());
    let items: Vec<&Item> = stocks.map(|stock| &*stock.item).collect();
    let mut people: Vec<&Person> =
        ledger.accounts().filter_map(|(_, it)| it.record.as_deref()).collect();
    people.sort_unstable_by_key(|person| &person.id);
    let mut check = Check { ledger, items, people, findings };
    check.describe();
    check.credits();
    check.limits();
    check.groups();
    check.times(now);
    check.capacities();
}

struct Check<'a> {
    ledger: &'a Ledger,
    items: Vec<&'a Item>,
    people: Vec<&'a Person>,
    findings: &'a mut Findings,
}

impl<'a> Check<'a> {
    fn describe(&mut self) {
        let (ledger, rules) = (self.ledger, self.ledger.rules());
        let taken: u64 = ledger.catalogue().iter().map(|stock| stock.taken).sum();
        let (items, people, keys) =
            (self.items.len(), self.people.len(), ledger.keys().iter().count());
        let unlimited = self.items_where(|item| item.capacity.is_none() && item.pool.is_none());
        let cap = rules.max_credits.map_or("none".into(), |cap| format!("{cap} in each term"));
        let who = if ledger.admits_only_listed() { "listed people only" } else { "any id" };
        let why = match (rules.people, ledger.admits_only_listed()) {
            (Some(_), _) => "set by `people` in the rules",
            (None, true) => "because people were imported",
            (None, false) => "until people are imported",
        };
        self.findings.facts.extend([
            format!("data: {items} items, {people} people, {taken} seats taken, {keys} keys"),
            format!(
                "items with no limit on seats: {}",
                examples(unlimited).unwrap_or("none".into())
            ),
            format!("who may apply: {who} ({why})"),
            format!("credit cap: {cap}"),
            format!("time zone: {}", rules.time_zone.as_deref().unwrap_or("UTC (none is set)")),
            format!("phases: {}; limits by tag: {}", rules.phases.len(), rules.limits.len()),
        ]);
    }

    fn credits(&mut self) {
        let rules = self.ledger.rules();
        let has_cap = rules.max_credits.is_some()
            || rules.phases.iter().any(|phase| phase.max_credits.is_some())
            || self.people.iter().any(|person| person.max_credits.is_some());
        if let Some(items) = examples(self.items_where(|item| has_cap && item.credits.is_none())) {
            self.findings.mistakes.push(Remedy::GiveCredits.after(format!(
                "there is a credit cap, but these items have no credits and would not count \
                 towards it: {items}; "
            )));
        }
    }

    fn limits(&mut self) {
        for limit in &self.ledger.rules().limits {
            let (tag, per) = (&limit.tag, limit.per.name());
            let is_tagged = |item: &Item| item.tags.iter().any(|own| same_name(own, tag));
            if !self.items.is_empty() && !self.items.iter().any(|item| is_tagged(item)) {
                let warning = format!("no item has the tag {tag}, so its limit does nothing");
                self.findings.warnings.push(warning);
            }
            let undated = self.items_where(|item| {
                limit.per != Period::Term && is_tagged(item) && item.date().is_none()
            });
            let what = format!("the limit on {tag} is per {per}, but these items have no date");
            self.mistake(&what, undated);
        }
    }

    fn groups(&mut self) {
        let rules = self.ledger.rules();
        let known = self.people.iter().flat_map(|person| &person.groups);
        let known: HashSet<_> = known.map(|group| group.to_lowercase()).collect();
        let of_items = self.items.iter().flat_map(|item| {
            item.open_to.iter().chain(item.reserved.iter().map(|reserve| &reserve.group))
        });
        let named = rules.phases.iter().flat_map(|phase| &phase.groups).chain(of_items);
        let empty: BTreeSet<_> =
            named.filter(|group| !known.contains(&group.to_lowercase())).collect();
        self.warn("nobody is in these groups", Vec::from_iter(empty));

        let has_no_phase = |person: &&&Person| {
            !rules.phases.is_empty() && rules.phases_of(person).next().is_none()
        };
        let left_out = self.people.iter().filter(has_no_phase).map(|person| &person.id).collect();
        self.warn("no phase includes these people, so they can never apply", left_out);

        if self.ledger.admits_only_listed() && self.people.is_empty() && !self.items.is_empty() {
            let mistake = "only listed people may apply, and none are imported";
            self.findings.mistakes.push(mistake.into());
        }
        if self.people.iter().all(|person| person.completed.is_empty()) {
            let advanced = self.items_where(|item| item.requires.is_some());
            self.warn("nobody has a `completed` course, so nobody can take these items", advanced);
        }
    }

    fn times(&mut self, now: Millis) {
        let phases = &self.ledger.rules().phases;
        let backwards = self.items_where(|item| {
            item.opens.zip(item.closes).is_some_and(|(opens, closes)| closes.at <= opens.at)
        });
        self.mistake("these items close before they open", backwards);
        if !phases.is_empty()
            && phases.iter().all(|phase| phase.closes.is_some_and(|end| end <= now))
        {
            self.findings.warnings.push("every phase has closed, so nobody can apply".into());
        }
    }

    fn capacities(&mut self) {
        let reserved = self.items_where(|item| {
            let reserved: u64 = item.reserved.iter().map(|reserve| u64::from(reserve.seats)).sum();
            reserved > item.capacity.unwrap_or(0).into()
        });
        self.mistake("these items reserve more seats than their capacity, or have none", reserved);
        let over = self.ledger.catalogue().iter().filter(|stock| {
            stock.item.capacity.is_some_and(|capacity| stock.taken > capacity.into())
        });
        let over = over.map(|stock| &stock.item.id).collect();
        self.warn("these items are over capacity, by an override or a lowered capacity", over);
    }

    fn items_where(&self, is_odd: impl Fn(&Item) -> bool) -> Vec<&'a Id> {
        self.items.iter().filter(|item| is_odd(item)).map(|item| &item.id).collect()
    }

    /// Warns that `what` is true of these ids, if there are any.
    fn warn(&mut self, what: &str, ids: Vec<&Id>) {
        self.findings.warnings.extend(examples(ids).map(|ids| format!("{what}: {ids}")));
    }

    fn mistake(&mut self, what: &str, ids: Vec<&Id>) {
        self.findings.mistakes.extend(examples(ids).map(|ids| format!("{what}: {ids}").into()));
    }
}

fn examples(ids: Vec<&Id>) -> Option<String> {
    (!ids.is_empty()).then(|| some_of(&ids, EXAMPLES))
}
