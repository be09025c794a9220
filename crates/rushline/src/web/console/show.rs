//! Values as the console's pages write them.

use std::fmt::Display;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rushline_ledger::{Code, Ledger, Millis, Refusal};
use rushline_sheets::{Field, values::Zone};
pub use rushline_words::grouped as count;

/// Ids go in the query, since a browser would rewrite one such as `..` in a path.
pub fn link(page: &str, name: &str, value: &str) -> String {
    format!("/console/{page}?{}", pair(name, value))
}

pub fn pair(name: &str, value: &str) -> String {
    format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
}

/// Whether two values, of any types, are written the same.
pub fn is_same(one: impl Display, other: impl Display) -> bool {
    let [one, other] = [one.to_string(), other.to_string()];
    one == other
}

pub fn zone(ledger: &Ledger) -> Zone {
    Zone::of(ledger.rules()).unwrap_or_default()
}

pub fn time(zone: &Zone, at: Millis) -> String {
    zone.local(at).strftime("%a %-d %b %Y, %H:%M").to_string()
}

pub fn refusal(ledger: &Ledger, refusal: &Refusal) -> String {
    refusal.sentence(&|at| time(&zone(ledger), at)).to_string()
}

pub fn milliseconds(ms: f64) -> String {
    match ms {
        ..10.0 => format!("{ms:.1} ms"),
        ..1000.0 => format!("{ms:.0} ms"),
        _ => format!("{:.1} s", ms / 1000.0),
    }
}

pub fn rule(code: Code) -> &'static str {
    match code {
        Code::Full => "Capacity",
        Code::CreditLimit => "Credit cap",
        Code::Limit => "Limit on seats",
        Code::Clash => "Time clash",
        Code::SameCourse => "One seat per course",
        Code::NotOpen => "Opening time",
        Code::Closed => "Closing time",
        Code::NotEligible => "Who it is open to",
        Code::Prerequisite => "Prerequisites",
        Code::Blocked => "Blocked person",
        other => other.name(),
    }
}

/// A field's label, and a hint on how to write it.
pub fn field(field: Field) -> (&'static str, &'static str) {
    match field {
        Field::Id => ("Id", "Any short text that no other has. It cannot be changed later."),
        Field::Title => ("Title", ""),
        Field::Course => ("Course", "A person holds one item of a course."),
        Field::Term => ("Term", "Clashes and limits count within one term."),
        Field::Credits => ("Credits", "3, 1-4, or 2 or 4"),
        Field::Capacity => ("Capacity", "Empty for no limit. Lowering it removes nobody."),
        Field::Meetings => ("When it meets", "MWF 10:00-10:50, or 2027-03-05 09:00-10:00"),
        Field::Days => ("Days of the week", ""),
        Field::Date => ("Date", ""),
        Field::Start => ("Start time", ""),
        Field::End => ("End time", ""),
        Field::From => ("First date", ""),
        Field::Until => ("Last date", ""),
        Field::Tags => ("Tags", "tennis; indoor"),
        Field::Opens => ("Opens", "An opening time of its own: 2027-03-29 09:00"),
        Field::Closes => ("Closes", "2027-04-02 17:00"),
        Field::OpenTo => ("Open to groups", "senior; biology. Empty for everyone."),
        Field::Requires => ("Prerequisites", "(MATH 18 or MATH 31) and CSE 12"),
        Field::Reserved => ("Reserved seats", "biology=10 until 2027-04-01 09:00"),
        Field::Pool => ("Shared capacity", "ml-shared=40, on each item that shares it"),
        Field::Cancelled => ("Cancelled", "Empty this to bring the item back."),
        Field::Name => ("Name", ""),
        Field::Email => ("Email", ""),
        Field::Groups => ("Groups", "senior; biology"),
        Field::MaxCredits => ("Credit cap", "Takes the place of the cap in the rules."),
        Field::Completed => ("Completed courses", "MATH 18; CSE 12"),
        Field::Blocked => ("Blocked", "A reason here stops them from applying."),
        Field::Person => ("Person’s id", ""),
        Field::Item => ("Item’s id", ""),
        Field::Quantity => ("Number of seats", ""),
        Field::HeldUntil => ("Held until", ""),
    }
}

/// One page of a long list.
pub struct Paged<T> {
    pub rows: Vec<T>,
    pub total: usize,
    /// How many rows come before this page.
    pub skipped: usize,
    parameter: &'static str,
    /// The list's address, with a query.
    address: String,
}

const PAGE: usize = 100;

impl<T> Paged<T> {
    pub fn new(
        all: impl Iterator<Item = T>,
        (address, parameter): (String, &'static str),
        fields: &crate::web::Fields,
    ) -> Self {
        let skipped = fields.text(parameter).parse().unwrap_or(0);
        let mut page = Self { rows: Vec::new(), total: 0, skipped, parameter, address };
        for entry in all {
            if page.total >= skipped && page.rows.len() < PAGE {
                page.rows.push(entry);
            }
            page.total += 1;
        }
        page.skipped = skipped.min(page.total);
        page
    }

    pub fn earlier(&self) -> Option<String> {
        (self.skipped > 0).then(|| self.starting(self.skipped.saturating_sub(PAGE)))
    }

    pub fn later(&self) -> Option<String> {
        (self.skipped + PAGE < self.total).then(|| self.starting(self.skipped + PAGE))
    }

    fn starting(&self, skipped: usize) -> String {
        format!("{}&{}={skipped}", self.address, self.parameter)
    }
}
