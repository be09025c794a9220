//! A request about seats, and what must hold for it to be decided at all.

use rushline_ledger::{Action, Answer, Ask, BY_SELF, Holding, Ledger, Millis};

use crate::service::ServiceError;

/// A request to decide, or only to try.
#[derive(Clone, Debug)]
pub enum Command {
    Ask(Ask),
    /// From a form, which showed this of its one item. It means nothing once that has changed.
    AskOf(Ask, Holding),
    Check(Ask),
}

impl Command {
    pub fn from_form(ask: Ask, shown: Option<Holding>) -> Self {
        match shown {
            Some(shown) => Self::AskOf(ask, shown),
            None => Self::Ask(ask),
        }
    }

    pub(super) fn ask(&self) -> &Ask {
        let (Self::Ask(ask) | Self::AskOf(ask, _) | Self::Check(ask)) = self;
        ask
    }

    pub(super) fn is_check(&self) -> bool {
        matches!(self, Self::Check(_))
    }

    /// Refuses what is not to be recorded. A repeat records nothing, and gets its first answer.
    pub(super) fn admit(&self, ledger: &Ledger, now: Millis) -> Result<(), ServiceError> {
        let ask = self.ask();
        let is_new = || !self.is_check() && ledger.recall(ask, now).is_none();
        if let (Self::AskOf(_, shown), Some(item)) = (self, ask.items.first()) {
            let now_has = ledger.holding(&ask.person, item);
            // Cancelling or confirming what is gone does no harm, and has its own answer.
            let is_harmless = now_has.is_none() && ask.action != Action::Apply;
            if now_has != Some(*shown) && !is_harmless && is_new() {
                return Err(ServiceError::Changed { shown: *shown, now_has });
            }
        }
        if ask.by == BY_SELF
            && let Some(until) = ledger.allowance_spent_until(&ask.person, now)
            && is_new()
        {
            return Err(ServiceError::allowance_spent(until, now));
        }
        Ok(())
    }

    pub(super) fn run(&self, ledger: &mut Ledger, now: Millis) -> Answer {
        if self.is_check() { ledger.check(self.ask(), now) } else { ledger.ask(self.ask(), now) }
    }
}
