//! A request about seats: who may make it, its limits, and what must hold for it to be decided.

use rushline_ledger::{
    Action, Answer, Ask, BY_SELF, Holding, LONGEST_ID, Ledger, Millis, Role, is_id,
};

use super::Caller;
use crate::service::ServiceError;

const MOST_ITEMS: usize = 100;
const LONGEST_KEY: usize = 255;
pub(super) const LONGEST_REASON: usize = 1000;
/// A longer hold would be a way around the deadline for cancelling.
const LONGEST_OWN_HOLD_MS: i64 = 15 * 60 * 1000;

/// A well-formed request that its caller may make.
#[derive(Clone, Debug)]
pub struct Command {
    ask: Ask,
    pub(super) is_check: bool,
    shown: Option<Holding>,
}

impl Command {
    /// To be decided and recorded. With a `key`, a repeat gets the first answer.
    pub fn decide(caller: &Caller, ask: Ask, key: Option<&[u8]>) -> Result<Self, ServiceError> {
        if caller.person().is_none() {
            caller.require_to(Role::Backend, "change seats")?;
        }
        Ok(Self { is_check: false, ..Self::check(caller, ask, key)? })
    }

    /// Only to be tried, which any role may do.
    pub fn check(caller: &Caller, ask: Ask, key: Option<&[u8]>) -> Result<Self, ServiceError> {
        if !ask.overrides.is_empty() {
            caller.require_to(Role::Operator, "override a rule")?;
        }
        mistake_in(&ask).map_or(check_key(key), |mistake| Err(ServiceError::invalid(mistake)))?;
        ask.items.iter().try_for_each(|item| check_id("items", item))?;
        ask.drop.iter().try_for_each(|item| check_id("drop", item))?;
        caller.may_see(&ask.person)?;
        if let Some(denial) = caller.person().and_then(|_| for_staff_only(&ask)) {
            return Err(ServiceError::Forbidden(denial.into()));
        }
        let ask = Ask { by: caller.name.clone(), ..ask };
        let ask = if let Some(key) = key { ask.keyed(key) } else { ask };
        Ok(Self { ask, is_check: true, shown: None })
    }

    /// For a form that showed this of its one item, and means nothing once that has changed.
    pub fn if_still(self, shown: Option<Holding>) -> Self {
        Self { shown, ..self }
    }

    pub fn ask(&self) -> &Ask {
        &self.ask
    }

    /// Refuses what is not to be recorded. A repeat records nothing, and gets its first answer.
    pub(super) fn admit(&self, ledger: &Ledger, now: Millis) -> Result<(), ServiceError> {
        let ask = &self.ask;
        let is_new = || !self.is_check && ledger.recall(ask, now).is_none();
        if let Some((shown, item)) = self.shown.zip(ask.items.first()) {
            let now_has = ledger.holding(&ask.person, item);
            // Cancelling or confirming what is gone does no harm, and has its own answer.
            let is_harmless = now_has.is_none() && ask.action != Action::Apply;
            if now_has != Some(shown) && !is_harmless && is_new() {
                return Err(ServiceError::Changed { shown, now_has });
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
        if self.is_check { ledger.check(&self.ask, now) } else { ledger.ask(&self.ask, now) }
    }
}

pub fn check_id(field: &str, id: &str) -> Result<(), ServiceError> {
    let rule = || {
        format!("`{field}`: an id is 1 to {LONGEST_ID} bytes of text, without control characters.")
    };
    if is_id(id) { Ok(()) } else { Err(ServiceError::invalid(rule())) }
}

pub fn check_key(key: Option<&[u8]>) -> Result<(), ServiceError> {
    let rule = || format!("An Idempotency-Key is 1 to {LONGEST_KEY} bytes.");
    let fits = key.is_none_or(|key| (1..=LONGEST_KEY).contains(&key.len()));
    if fits { Ok(()) } else { Err(ServiceError::invalid(rule())) }
}

fn for_staff_only(ask: &Ask) -> Option<&'static str> {
    if ask.reason.is_some() {
        return Some("Only staff can override a rule or give a reason.");
    }
    (ask.hold_ms > Some(LONGEST_OWN_HOLD_MS))
        .then_some("You can hold a seat for 15 minutes at most.")
}

fn mistake_in(ask: &Ask) -> Option<String> {
    let has_terms = !ask.drop.is_empty()
        || ask.waitlist
        || ask.quantity.is_some()
        || ask.credits.is_some()
        || ask.hold_ms.is_some();
    let reason = ask.reason.as_deref().unwrap_or_default();
    Some(if ask.items.is_empty() || ask.items.len().max(ask.drop.len()) > MOST_ITEMS {
        format!("`items` takes 1 to {MOST_ITEMS} ids, and `drop` up to {MOST_ITEMS}.")
    } else if has_terms && ask.action != Action::Apply {
        "`drop`, `waitlist`, `quantity`, `credits` and `hold` belong to apply and check only."
            .into()
    } else if ask.quantity == Some(0) {
        "`quantity` is at least 1. To give seats up, cancel.".into()
    } else if ask.hold_ms == Some(0) {
        "`hold` must be longer than nothing.".into()
    } else if ask.waitlist && (ask.items.len() > 1 || ask.hold_ms.is_some()) {
        "`waitlist` takes one item at a time, without `hold`.".into()
    } else if let Some(code) = ask.overrides.iter().find(|code| !code.is_rule()) {
        format!("`override`: {} is not a rule that can be waived.", code.name())
    } else if !ask.overrides.is_empty() && reason.trim().is_empty() {
        "`override` needs a `reason`, which the journal keeps.".into()
    } else if reason.len() > LONGEST_REASON {
        format!("`reason` is at most {LONGEST_REASON} bytes.")
    } else {
        return None;
    })
}
