//! A sheet's conventions, such as the order of its dates. A cell that is clear about one decides it
//! for the cells that are ambiguous.

use std::cell::Cell;

use super::DateOrder;

#[derive(Debug, Default)]
pub struct Spelling {
    pub(super) order: Option<DateOrder>,
    /// For dates that are written without one.
    pub(super) year: Option<i16>,
    /// Days are single letters, so `SU` is Saturday and Sunday.
    pub(super) letters: bool,
    /// Afternoons are written without pm, so an early hour could be either.
    pub(super) omits_pm: bool,
    pub(super) seen: Seen,
}

#[derive(Debug, Default)]
pub(super) struct Seen {
    pub day_first: Cell<bool>,
    pub month_first: Cell<bool>,
    pub either_first: Cell<bool>,
    pub letters: Cell<bool>,
    pub capital_su: Cell<bool>,
    pub omitted_pm: Cell<bool>,
    pub past_twelve: Cell<bool>,
}

impl Spelling {
    pub fn new(order: Option<DateOrder>, year: Option<i16>) -> Self {
        Self { order, year, ..Self::default() }
    }

    /// What to read the sheet again with, if clear cells showed how to read ambiguous ones.
    pub fn learned(&self) -> Option<Self> {
        let seen = &self.seen;
        let order = match (seen.either_first.get(), seen.day_first.get(), seen.month_first.get()) {
            (true, true, false) => Some(DateOrder::Dmy),
            (true, false, true) => Some(DateOrder::Mdy),
            _ => None,
        };
        let letters = seen.letters.get() && seen.capital_su.get();
        let omits_pm = seen.omitted_pm.get() && !seen.past_twelve.get();
        (order.is_some() || letters || omits_pm).then(|| Self {
            letters,
            omits_pm,
            ..Self::new(order.or(self.order), self.year)
        })
    }
}
