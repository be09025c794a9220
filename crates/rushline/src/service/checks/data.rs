//! Items, people and rules that are each valid, but do not fit together.

use std::collections::{BTreeSet, HashSet};

use rushline_ledger::{Id, Item, Ledger, Millis, Period, Person, same_name};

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

impl Check<'_> {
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
            format!("items with no limit on seats: {}", unlimited.unwrap_or("none".into())),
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
        let without = self.items_where(|item| has_cap && item.credits.is_none());
        self.findings.mistakes.extend(without.map(|items| {
            format!(
                "there is a credit cap, but these items have no credits and would not count \
                 towards it: {items}; import them with a `credits` column or `--default credits=N`"
            )
        }));
    }

    fn limits(&mut self) {
        for limit in &self.ledger.rules().limits {
            let (tag, per) = (&limit.tag, limit.per.name());
            let is_tagged = |item: &Item| item.tags.iter().any(|own| same_name(own, tag));
            if !self.items.is_empty() && !self.items.iter().any(|item| is_tagged(item)) {
                self.findings
                    .warnings
                    .push(format!("no item has the tag {tag}, so its limit does nothing"));
            }
            let undated = self.items_where(|item| {
                limit.per != Period::Term && is_tagged(item) && item.date().is_none()
            });
            self.findings.mistakes.extend(undated.map(|items| {
                format!("the limit on {tag} is per {per}, but these items have no date: {items}")
            }));
        }
    }

    fn groups(&mut self) {
        let rules = self.ledger.rules();
        let known: HashSet<_> = self
            .people
            .iter()
            .flat_map(|person| &person.groups)
            .map(|it| it.to_lowercase())
            .collect();
        let of_items = self.items.iter().flat_map(|item| {
            item.open_to.iter().chain(item.reserved.iter().map(|reserve| &reserve.group))
        });
        let named = rules.phases.iter().flat_map(|phase| &phase.groups).chain(of_items);
        let empty: BTreeSet<_> =
            named.filter(|group| !known.contains(&group.to_lowercase())).collect();
        let empty = some_of(empty.into_iter());
        self.findings
            .warnings
            .extend(empty.map(|groups| format!("nobody is in these groups: {groups}")));

        let phaseless = self
            .people
            .iter()
            .filter(|person| !rules.phases.is_empty() && rules.phases_of(person).next().is_none());
        self.findings.warnings.extend(some_of(phaseless.map(|person| &person.id)).map(|people| {
            format!("no phase includes these people, so they can never apply: {people}")
        }));

        if self.ledger.admits_only_listed() && self.people.is_empty() && !self.items.is_empty() {
            self.findings
                .mistakes
                .push("only listed people may apply, and none are imported".into());
        }
        if self.people.iter().all(|person| person.completed.is_empty()) {
            self.findings.warnings.extend(self.items_where(|item| item.requires.is_some()).map(
                |items| {
                    format!(
                        "nobody has a `completed` course, so nobody can take these items: {items}"
                    )
                },
            ));
        }
    }

    fn times(&mut self, now: Millis) {
        let phases = &self.ledger.rules().phases;
        let backwards = self.items_where(|item| {
            item.opens.zip(item.closes).is_some_and(|(opens, closes)| closes.at <= opens.at)
        });
        self.findings
            .mistakes
            .extend(backwards.map(|items| format!("these items close before they open: {items}")));
        if !phases.is_empty()
            && phases.iter().all(|phase| phase.closes.is_some_and(|end| end <= now))
        {
            self.findings.warnings.push("every phase has closed, so nobody can apply".into());
        }
    }

    fn capacities(&mut self) {
        let over_reserved = self.items_where(|item| {
            let reserved: u64 = item.reserved.iter().map(|reserve| u64::from(reserve.seats)).sum();
            reserved > item.capacity.unwrap_or(0).into()
        });
        self.findings.mistakes.extend(over_reserved.map(|items| {
            format!("these items reserve more seats than their capacity, or have none: {items}")
        }));
        let over = self.ledger.catalogue().iter().filter(|stock| {
            stock.item.capacity.is_some_and(|capacity| stock.taken > capacity.into())
        });
        self.findings.warnings.extend(some_of(over.map(|stock| &stock.item.id)).map(|items| {
            format!("these items are over capacity, by an override or a lowered capacity: {items}")
        }));
    }

    fn items_where(&self, is_odd: impl Fn(&Item) -> bool) -> Option<String> {
        some_of(self.items.iter().filter(|item| is_odd(item)).map(|item| &item.id))
    }
}

/// The first few ids and a count of the rest, or `None` if there are none.
fn some_of<'a>(mut ids: impl Iterator<Item = &'a Id>) -> Option<String> {
    let first: Vec<_> = ids.by_ref().take(EXAMPLES).map(Id::as_str).collect();
    match (first.len(), ids.count()) {
        (0, _) => None,
        (_, 0) => Some(first.join(", ")),
        (_, more) => Some(format!("{} and {more} more", first.join(", "))),
    }
}
