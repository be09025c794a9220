//! What is asked of a line, and what happens to it.

use serde::{Deserialize, Serialize};

use super::{Amendment, Overrides, Rules, Ticket};

/// Something to decide.
#[derive(Clone, Debug)]
pub enum Command {
    /// A first request, which goes in for a few seconds if there is space and no line.
    Try(Ticket),
    /// Someone with a signed pass goes in, joins the line or wakes up.
    Arrive(Ticket),
    /// Someone joins the line even if the room has space, since the site has none.
    Join(Ticket),
    /// Gives up a pass or a place.
    Leave(Ticket),
    /// Gives up a pass. A place is kept, and passed over until they arrive again.
    StepAway(Ticket),
    /// Counts a form from someone whose pass has ended.
    LateForm {
        /// Who sent it.
        ticket: Ticket,
        /// The count is kept for at least this much longer.
        millis: i64,
    },
    /// Someone opened a link that skips the line. Whoever opened it before loses their pass.
    Invite {
        /// The link's id.
        link: u64,
        /// Who opened it.
        ticket: Ticket,
    },
    /// Replaces the rules.
    Configure(Rules),
    /// Changes the overrides.
    Amend(Amendment),
    /// Empties the line.
    Reset {
        /// Also ends every pass, and every link made so far.
        everyone: bool,
    },
    /// How fast one node can take people from a paced line, for the next 3 seconds. The lowest of
    /// the nodes' paces is in effect, and with none, nobody is called.
    Pace {
        /// Tells the nodes apart.
        node: u64,
        /// In people.
        per_minute: u32,
    },
    /// What one node sees of the service behind the room.
    Origin {
        /// Tells the nodes apart.
        node: u64,
        /// Whether it cannot be reached.
        is_down: bool,
    },
}

/// A sign of life, which nobody waits to have stored. Of two, keep the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sighting {
    /// A first request is still being answered.
    Answering,
    /// A poll, whose sender was told to poll again within this many seconds.
    Poll(u8),
    /// A request that was let through.
    Request,
    /// A request that a paced room let through without a pass, which its sender now gets.
    Entry,
}

/// The only way in which a line changes. `places` are numbers in line.
///
/// Every variant has braces, without which serde would skip fields that it does not know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Event {
    /// New rules.
    Configured { rules: Rules },
    /// New overrides.
    Amended { overrides: Overrides },
    /// The line was emptied.
    Reset { everyone: bool },
    /// The room opened, and the line was shuffled.
    Drawn { seed: u64 },
    /// The service went down or came back.
    Origin { node: u64, is_down: bool },
    /// A node set its pace.
    Paced { node: u64, per_minute: u32 },
    /// The room is running.
    Tick {},
    /// The room has not been running since the event before, so that time counts against nobody.
    Interrupted {},
    /// Took a slot for a first request.
    Tried { ticket: Ticket },
    /// Got a pass, or used theirs.
    Entered { tickets: Vec<Ticket> },
    /// Got a pass by a link.
    Invited { link: u64, ticket: Ticket },
    /// A turn or a first request's slot lasts at least this much longer.
    Extended { ticket: Ticket, millis: i64 },
    /// Took the last place.
    Joined { ticket: Ticket, every: u8 },
    /// Polled, and will again within `every` seconds.
    Seen { every: u8, places: Vec<u64> },
    /// Each has a slot reserved, for `turn` milliseconds or else for [`Rules::turn`].
    Called { places: Vec<u64>, turn: Option<i64> },
    /// Fell asleep, or were asleep and are now forgotten.
    Silent { places: Vec<u64> },
    /// Their pass, turn or moment of grace ran out.
    Lapsed { tickets: Vec<Ticket> },
    /// Sent a form in their moment of grace, which lasts at least this much longer.
    LateForm { ticket: Ticket, millis: i64 },
    /// Gave up their pass or place.
    Left { ticket: Ticket },
}
