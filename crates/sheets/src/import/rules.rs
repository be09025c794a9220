//! rules.toml.

use std::{collections::BTreeSet, fmt::Display, num::NonZeroU32, ops::Range, sync::Arc};

use rushline_ledger::{
    Clashes, Credits, Edit, Id, Item, Limit, Millis, People, Period, Person, Phase, Rules, Span,
    WaitlistMode,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use toml::{Spanned, Value};

use super::{
    Run, dry_run,
    records::{Record, about, resolve},
};
use crate::{
    Errors, Fault,
    diagnostic::{Place, with_remedy},
    fault::shorten,
    table::{clean, decode},
    values::{Edge, Spelling, Zone, read_id, read_moment},
};

const LARGEST: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    time_zone: Option<Spanned<String>>,
    max_credits: Option<Loose<Credits>>,
    #[serde(default)]
    clashes: Loose<Clashes>,
    people: Option<Loose<People>>,
    #[serde(default)]
    waitlist: Loose<WaitlistMode>,
    offer_for: Option<Spanned<Span>>,
    max_quantity: Option<Loose<NonZeroU32>>,
    cancel_until: Option<Spanned<Value>>,
    waitlist_until: Option<Spanned<Value>>,
    #[serde(default)]
    phase: Vec<PhaseTable>,
    #[serde(default)]
    limit: Vec<LimitTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PhaseTable {
    #[serde(default)]
    groups: Vec<Spanned<String>>,
    opens: Option<Spanned<Value>>,
    closes: Option<Spanned<Value>>,
    max_credits: Option<Loose<Credits>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitTable {
    tag: Spanned<String>,
    max: Loose<u32>,
    #[serde(default)]
    per: Loose<Period>,
}

/// A keyword in any letter case, or a number with or without quotes.
#[derive(Clone, Copy, Default)]
struct Loose<T>(T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = match Value::deserialize(from)? {
            Value::String(text) => {
                let text = text.trim().to_lowercase();
                let number =
                    text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Float));
                number.unwrap_or(Value::String(text))
            }
            other => other,
        };
        T::deserialize(value).map(Self).map_err(|error| D::Error::custom(error.message()))
    }
}

struct Source<'a> {
    spelling: Spelling,
    name: &'a str,
    text: &'a str,
}

pub fn read(name: &str, bytes: &[u8]) -> Result<Rules, Fault> {
    if bytes.len() > LARGEST {
        return Err(Fault::new(format!("{name} is over 1 MB; is it the right file?")));
    }
    let not_utf8 =
        |fault| Fault { problem: "the text is not UTF-8; save it as UTF-8".into(), ..fault };
    let text = decode(bytes, None).map_err(not_utf8)?;
    let source = Source { spelling: Spelling::default(), name, text: &text };
    let file: File = toml::from_str(&text)
        .map_err(|error| source.fault_at(error.span(), with_remedy(error.message())))?;
    let rules = source.rules(&file);
    source.spelling.learned().map_or(rules, |spelling| Source { spelling, ..source }.rules(&file))
}

impl Source<'_> {
    fn rules(&self, file: &File) -> Result<Rules, Fault> {
        let named = |name: &Spanned<String>| {
            Zone::named(name.get_ref().trim()).map_err(|it| self.fault(name, it))
        };
        let zone = file.time_zone.as_ref().map(named).transpose()?;
        let time_zone = zone.as_ref().map(|zone| zone.name().to_owned());
        let (zone, usual) = (zone.unwrap_or_default(), Rules::default());
        if let Some(offer_for) = file.offer_for.as_ref().filter(|it| it.get_ref().millis() == 0) {
            return Err(
                self.fault(offer_for, "leaves no time to accept; give a length like \"24h\"")
            );
        }
        // Read every time before failing, since any of them may show the order of the dates.
        let cancel_until = self.time(&file.cancel_until, Edge::End, &zone);
        let waitlist_until = self.time(&file.waitlist_until, Edge::End, &zone);
        let phases: Vec<_> = file.phase.iter().map(|it| self.phase(it, &zone)).collect();
        let limit = |table: &LimitTable| {
            Ok(Limit { tag: self.name(&table.tag)?, max: table.max.0, per: table.per.0 })
        };
        Ok(Rules {
            time_zone,
            max_credits: file.max_credits.map(|it| it.0),
            clashes: file.clashes.0,
            people: file.people.map(|it| it.0),
            waitlist: file.waitlist.0,
            offer_for_ms: file
                .offer_for
                .as_ref()
                .map_or(usual.offer_for_ms, |it| it.get_ref().millis()),
            max_quantity: file.max_quantity.map_or(usual.max_quantity, |it| it.0.get()),
            cancel_until: cancel_until?,
            waitlist_until: waitlist_until?,
            phases: phases.into_iter().collect::<Result<_, _>>()?,
            limits: file.limit.iter().map(limit).collect::<Result<_, Fault>>()?,
        })
    }

    fn phase(&self, table: &PhaseTable, zone: &Zone) -> Result<Phase, Fault> {
        let opens = self.time(&table.opens, Edge::Start, zone);
        let (closes, opens) = (self.time(&table.closes, Edge::End, zone)?, opens?);
        if let Some(written) = table.closes.as_ref().filter(|_| closes <= opens) {
            return Err(self.fault(written, "is not after the phase opens; correct one of them"));
        }
        let groups = table.groups.iter().map(|group| self.name(group)).collect::<Result<_, _>>()?;
        Ok(Phase { groups, opens, closes, max_credits: table.max_credits.map(|it| it.0) })
    }

    fn name(&self, name: &Spanned<String>) -> Result<Id, Fault> {
        read_id(&clean(name.get_ref()))
            .map_err(|_| self.fault(name, "cannot be a name; correct it"))
    }

    /// In quotes, or as one of TOML's own dates.
    fn time(
        &self,
        value: &Option<Spanned<Value>>,
        edge: Edge,
        zone: &Zone,
    ) -> Result<Option<Millis>, Fault> {
        let Some(value) = value else { return Ok(None) };
        let text = value.get_ref().as_str().or(self.text.get(value.span())).unwrap_or_default();
        let moment = read_moment(&clean(text), edge, &self.spelling);
        let at = moment.and_then(|mut moment| Ok(zone.resolve(&mut moment).map(|()| moment.at)?));
        at.map(Some).map_err(|problem| self.fault(value, problem))
    }

    fn fault<T>(&self, value: &Spanned<T>, problem: impl Display) -> Fault {
        let written = shorten(self.text.get(value.span()).unwrap_or_default());
        self.fault_at(Some(value.span()), format!("{written} {problem}"))
    }

    fn fault_at(&self, span: Option<Range<usize>>, problem: String) -> Fault {
        let place = match span {
            Some(span) => Place::of(self.name, self.text, span, true),
            None => Place::anywhere_in(self.name),
        };
        Fault { place: Some(place.into()), ..Fault::new(problem) }
    }
}

pub fn apply(rules: &Arc<Rules>, run: &mut Run) -> Result<(), Errors> {
    let before = run.ledger.clone();
    let (old, mut edit) = (before.rules(), Edit { rules: Some(rules.clone()), ..Edit::default() });
    if old.time_zone != rules.time_zone {
        let zone = Zone::of(rules).map_err(Fault::new)?;
        let items = before.catalogue().iter().map(|stock| &*stock.item);
        edit.items = moved::<Item>(items, &zone, run);
        let people = before.accounts().filter_map(|(_, account)| account.record.as_deref());
        edit.people = moved::<Person>(people, &zone, run);
        edit.people.sort_unstable_by(|one, other| one.id.cmp(&other.id));
        let (items, people, zone) = (edit.items.len(), edit.people.len(), zone.name());
        if items + people > 0 {
            let note =
                format!("local times now follow {zone} on {items} items and {people} people");
            run.report.note(note);
        }
    }
    let has_times =
        rules.cancel_until.or(rules.waitlist_until).is_some() || !rules.phases.is_empty();
    if has_times && rules.time_zone.is_none() {
        run.report.note("local times are in UTC, since time_zone is not set");
    }
    run.report.counted = "rules";
    *if *old == **rules { &mut run.report.unchanged } else { &mut run.report.changed } = 1;
    run.edit(&edit)?;
    // Shown even when it is no dry run, since a key that was left out is a rule removed.
    run.report.detail("changes", changes(old, rules));
    if run.is_dry_run {
        dry_run::new_clashes(run, |one, other| one.clashes_with(other, old.clashes));
    }
    Ok(())
}

/// The records whose local times fall at other instants in `zone`.
fn moved<'a, T: Record + 'a>(
    records: impl Iterator<Item = &'a T>,
    zone: &Zone,
    run: &mut Run,
) -> Vec<Arc<T>> {
    let moved = records.filter_map(|old| {
        let mut new = old.clone();
        run.faults.extend(resolve(&mut new, zone).into_iter().map(|fault| about(old, fault)));
        (new != *old).then(|| Arc::new(new))
    });
    moved.collect()
}

fn changes(old: &Rules, new: &Rules) -> Vec<String> {
    let [old, new] = [old, new].map(|rules| serde_json::json!(rules));
    let keys = [&old, &new].into_iter().filter_map(|it| it.as_object()).flat_map(|it| it.keys());
    let keys: BTreeSet<_> = keys.filter(|&key| old[key] != new[key]).collect();
    let show = |value: &serde_json::Value| {
        if value.is_null() { "not set".into() } else { value.to_string() }
    };
    keys.into_iter()
        .map(|key| format!("{key}: {} -> {}", show(&old[key]), show(&new[key])))
        .collect()
}
