//! The operator's controls on a running server.

use std::sync::Arc;

use http::StatusCode;
use rushline_gate::room::{Amendment, Command, Undecided};
use rushline_journal::Unavailable;

use super::{ActiveRoom, BadOrder, LinkOrder, Report, Rooms, vetted};
use crate::web::Problem;

pub struct Control(Arc<ActiveRoom>);

impl Rooms {
    pub fn control(&self) -> Result<Control, Problem> {
        let detail =
            "There is no waiting room. Add `[room]` to the configuration, and send SIGHUP.";
        let absent = || Problem::new(StatusCode::NOT_FOUND, "no_room", detail);
        self.active().map(Control).ok_or_else(absent)
    }

    /// The room as it is, or if the store is away, as it was.
    pub async fn latest(&self) -> Option<Report> {
        self.control().ok()?.report().await.ok().or_else(|| self.glance())
    }

    /// The room as this node saw it a moment ago, even while the store is away.
    pub fn glance(&self) -> Option<Report> {
        self.active().map(|active| Report::of(&active.room.keeper().view().0))
    }
}

impl Control {
    /// Shows everything that any node has decided.
    pub async fn report(&self) -> Result<Report, Problem> {
        self.amend(Amendment::default()).await
    }

    pub async fn amend(&self, amendment: Amendment) -> Result<Report, Problem> {
        self.decide(Command::Amend(vetted(amendment)?)).await
    }

    /// Empties the line, and with `everyone` also ends every pass and link.
    pub async fn reset(&self, everyone: bool) -> Result<Report, Problem> {
        self.decide(Command::Reset { everyone }).await
    }

    pub async fn links(&self, order: &LinkOrder) -> Result<Vec<String>, Problem> {
        // A reset on another node would void links made from an older view.
        self.report().await?;
        let (line, now) = self.0.room.keeper().view();
        Ok(order.make(&self.0.base, &self.0.secret, &line, now)?)
    }

    async fn decide(&self, command: Command) -> Result<Report, Problem> {
        let keeper = self.0.room.keeper();
        keeper.decide(command).await.map_err(|why| match why {
            Undecided::Busy => Unavailable::Busy,
            Undecided::Away => Unavailable::OutcomeUnknown,
        })?;
        Ok(Report::of(&keeper.view().0))
    }
}

impl From<BadOrder> for Problem {
    fn from(mistake: BadOrder) -> Self {
        Self::bad_request(format!("Nothing was changed: {mistake}."))
    }
}
