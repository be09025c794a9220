//! The rules as plain controls, to and from the keys of a rules.toml.

use rushline_sheets::values::{print_list, read_list};
use toml::{Table, Value};

use super::text::{list, present};
use crate::web::Fields;

const KEYS: [&str; 9] = [
    "time_zone",
    "max_credits",
    "clashes",
    "people",
    "waitlist",
    "offer_for",
    "max_quantity",
    "cancel_until",
    "waitlist_until",
];
const PHASE: [&str; 4] = ["groups", "opens", "closes", "max_credits"];
const LIMIT: [&str; 3] = ["tag", "max", "per"];

/// The rules, or one phase or limit of them.
#[derive(Default)]
pub struct Controls(pub Table);

impl Controls {
    /// Whatever is not what its key takes stays text, for the importer to refuse.
    pub fn sent(fields: &Fields) -> Self {
        let row = |prefix: &str, keys: &[&str]| {
            let entry = |key| fields.given(&format!("{prefix}{key}")).map(|it| typed(key, it));
            present(keys.iter().map(|&key| (key, entry(key))))
        };
        let rows = |name: &'static str, keys: &'static [&str]| {
            let prefixes = (0..).map(move |index| format!("{name}.{index}."));
            let sent =
                prefixes.take_while(|it| fields.exact(&format!("{it}{}", keys[0])).is_some());
            let filled = sent.filter_map(|prefix| {
                let row = row(&prefix, keys);
                // A limit's period is a menu, so it has a value even in a row that was left blank.
                let is_blank = row.keys().all(|key| key == "per");
                (!is_blank || fields.given(&format!("{prefix}always")).is_some()).then_some(row)
            });
            (name, list(filled.map(Value::Table)))
        };
        let mut table = row("", &KEYS);
        table.extend(present([rows("phase", &PHASE), rows("limit", &LIMIT)]));
        Self(table)
    }

    pub fn text(&self, key: &str) -> String {
        match self.0.get(key) {
            None => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(Value::Array(names)) => {
                print_list(&names.iter().filter_map(Value::as_str).collect::<Vec<_>>())
            }
            Some(other) => other.to_string(),
        }
    }

    /// The type and value of a time's input. A picker has no place for an offset or for seconds.
    pub fn time(&self, key: &str) -> (&'static str, String) {
        let text = self.text(key);
        let picked = text.replacen(' ', "T", 1);
        if text.is_empty() || jiff::civil::DateTime::strptime("%FT%H:%M", &picked).is_ok() {
            ("datetime-local", picked)
        } else {
            ("text", text)
        }
    }

    /// With a blank one at the end, to fill in.
    pub fn rows(&self, key: &str) -> Vec<Self> {
        let rows = self.0.get(key).and_then(Value::as_array).into_iter().flatten();
        rows.filter_map(Value::as_table).cloned().map(Self).chain([Self::default()]).collect()
    }
}

fn typed(key: &str, text: &str) -> Value {
    let value = match key {
        "max" | "max_quantity" => text.parse().ok().map(Value::Integer),
        "max_credits" => text.parse().ok().map(Value::Float),
        "groups" => read_list(text).ok().and_then(|names| Value::try_from(names).ok()),
        "opens" | "closes" | "cancel_until" | "waitlist_until" => {
            let picked = jiff::civil::DateTime::strptime("%FT%H:%M", text).ok();
            picked.map(|time| time.strftime("%F %H:%M").to_string().into())
        }
        _ => None,
    };
    value.unwrap_or_else(|| text.into())
}
