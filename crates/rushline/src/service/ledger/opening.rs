//! When a person's time to apply begins.

use rushline_ledger::{Ledger, Millis, Phase};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// Also once every phase is over, when people still come to see or cancel their seats.
    Begun,
    At(Millis),
    /// There are phases to come, and none includes them.
    Never,
}

impl Opening {
    /// From their next phase and their own appointment. An item may open later still.
    pub fn of(ledger: &Ledger, person: &str, now: Millis) -> Self {
        let (rules, person) = (ledger.rules(), ledger.account(person).person());
        let is_to_come = |phase: &Phase| phase.closes.is_none_or(|closes| now < closes);
        let first = rules.phases_of(person).filter(|it| is_to_come(it)).map(|it| it.opens).min();
        if first.is_none() && rules.phases.iter().any(is_to_come) {
            return Self::Never;
        }
        let opens = first.flatten().max(person.opens.map(|opens| opens.at));
        opens.filter(|&at| at > now).map_or(Self::Begun, Self::At)
    }
}
