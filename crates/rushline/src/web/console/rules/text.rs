//! Rules as the keys of a rules.toml, which is what both of the editors hand to the importer.

use rushline_ledger::{Millis, Moment, Rules, Span};
use rushline_sheets::values::{Zone, local_moment, print_moment};
use serde::Serialize;
use toml::{Table, Value};

/// Importing this gives the same rules.
pub fn table(rules: &Rules) -> Table {
    let zone = Zone::of(rules).unwrap_or_default();
    let time = |at: Option<Millis>| at.map(|at| local_time(&zone, at).into());
    let offer_for = Span(std::time::Duration::from_millis(rules.offer_for_ms.unsigned_abs()));
    let phases = rules.phases.iter().map(|phase| {
        Value::Table(present([
            ("groups", value(&phase.groups).filter(|_| !phase.groups.is_empty())),
            ("opens", time(phase.opens)),
            ("closes", time(phase.closes)),
            ("max_credits", value(&phase.max_credits)),
        ]))
    });
    present([
        ("time_zone", value(&rules.time_zone)),
        ("max_credits", value(&rules.max_credits)),
        ("clashes", value(&rules.clashes)),
        ("people", value(&rules.people)),
        ("waitlist", value(&rules.waitlist)),
        ("offer_for", Some(offer_for.to_string().into())),
        ("max_quantity", Some(rules.max_quantity.into())),
        ("cancel_until", time(rules.cancel_until)),
        ("waitlist_until", time(rules.waitlist_until)),
        ("phase", list(phases)),
        ("limit", list(rules.limits.iter().filter_map(value))),
    ])
}

pub fn present<'a>(entries: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

pub fn list(values: impl Iterator<Item = Value>) -> Option<Value> {
    Some(values.collect::<Vec<_>>()).filter(|values| !values.is_empty()).map(Value::Array)
}

fn value(value: &impl Serialize) -> Option<Value> {
    Value::try_from(value).ok()
}

/// By the wall clock, unless that would read back as another instant or as none.
fn local_time(zone: &Zone, at: Millis) -> String {
    let mut local = local_moment(zone.local(at));
    let reads_back = at.0 % 1000 == 0 && zone.resolve(&mut local).is_ok();
    print_moment(&if reads_back { local } else { Moment::from(at) })
}

#[cfg(test)]
mod tests {
    use rushline_ledger::Ledger;
    use rushline_sheets::Import;

    use super::*;

    fn imported(text: &str) -> Rules {
        let (import, mut ledger) = (Import::rules("rules", text.as_bytes()), Ledger::default());
        import.unwrap().apply(&mut ledger, "test", Millis(0)).unwrap();
        ledger.rules().clone()
    }

    #[test]
    fn rules_read_back_from_their_text() {
        let full = r#"
            time_zone = "America/Los_Angeles"
            max_credits = 17.25
            clashes = "weekly"
            people = "listed"
            waitlist = "offer"
            offer_for = "2d 90m"
            max_quantity = 4
            cancel_until = "2027-11-07T01:30:00-08:00"
            waitlist_until = "2027-04-09T17:00:00.250Z"
            phase = [{ groups = ["a \"b\"", "4학년"], opens = "2027-03-29 09:00:30", max_credits = 9 }, {}]
            limit = [{ tag = "tennis", max = 2, per = "week" }]
        "#;
        for rules in [imported(""), imported(full)] {
            assert_eq!(imported(&table(&rules).to_string()), rules);
        }
    }
}
