//! The operator's controls on a running server.

use std::sync::Arc;

use rushline_gate::room::{Amendment, Command, Undecided};
use rushline_ledger::Role;

use super::{ActiveRoom, BadOrder, LinkOrder, Report, Rooms, vetted};
use crate::service::{Caller, ServiceError, Unavailable};

/// The room, for a caller who may change it.
pub struct Control(Arc<ActiveRoom>);

impl Rooms {
    pub fn control(&self, caller: &Caller) -> Result<Control, ServiceError> {
        caller.require(Role::Operator)?;
        self.active().map(Control).ok_or(ServiceError::NoRoom)
    }

    /// Shows everything that any node has decided.
    pub async fn report(&self) -> Result<Report, ServiceError> {
        Control(self.active().ok_or(ServiceError::NoRoom)?).amend(Amendment::default()).await
    }

    /// The room as it is, or if the store is away, as it was.
    pub async fn latest(&self) -> Option<Report> {
        self.report().await.ok().or_else(|| self.glance())
    }

    /// The room as this node saw it a moment ago, even while the store is away.
    pub fn glance(&self) -> Option<Report> {
        self.active().map(|active| Report::of(&active.room.keeper().view().0))
    }
}

impl Control {
    pub async fn amend(&self, amendment: Amendment) -> Result<Report, ServiceError> {
        self.decide(Command::Amend(vetted(amendment)?)).await
    }

    /// Empties the line, and with `everyone` also ends every pass and link.
    pub async fn reset(&self, everyone: bool) -> Result<Report, ServiceError> {
        self.decide(Command::Reset { everyone }).await
    }

    pub async fn links(&self, order: &LinkOrder) -> Result<Vec<String>, ServiceError> {
        // A reset on another node would void links made from an older view.
        self.amend(Amendment::default()).await?;
        let (line, now) = self.0.room.keeper().view();
        Ok(order.make(&self.0.base, &self.0.secret, &line, now)?)
    }

    async fn decide(&self, command: Command) -> Result<Report, ServiceError> {
        let keeper = self.0.room.keeper();
        keeper.decide(command).await.map_err(|why| match why {
            Undecided::Busy => Unavailable::Busy,
            Undecided::Away => Unavailable::OutcomeUnknown,
        })?;
        Ok(Report::of(&keeper.view().0))
    }
}

impl From<BadOrder> for ServiceError {
    fn from(mistake: BadOrder) -> Self {
        Self::invalid(format!("Nothing was changed: {mistake}."))
    }
}
