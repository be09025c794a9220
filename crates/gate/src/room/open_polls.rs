//! Polls that are kept open until their sender's turn comes, a moment from now.

use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::{Room, Sighting, Standing, Ticket};

const LONGEST: u8 = 2;

/// Whose polls are open. Each takes a connection, so they are few, and one for each visitor.
#[derive(Default)]
pub(super) struct OpenPolls(Mutex<HashSet<Ticket>>);

struct OpenPoll<'a>(&'a OpenPolls, Ticket);

impl OpenPolls {
    fn open(&self, ticket: Ticket, most: u32) -> Option<OpenPoll<'_>> {
        let mut open = self.0.lock();
        (open.len() < most as usize && open.insert(ticket)).then(|| OpenPoll(self, ticket))
    }
}

impl Drop for OpenPoll<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}

impl Room {
    /// The longest that the room keeps a request open for a turn that is about to come.
    pub const LONGEST_POLL: Duration = Duration::from_secs(LONGEST as u64);

    /// Ends when they are no longer in a moving line, or have waited long enough for one poll.
    pub(super) async fn until_called(&self, ticket: Ticket, ahead: u32) {
        let most = self.0.most_open_polls;
        // Those further back must leave the connections to those who are called first.
        let Some(_open) = self.0.open_polls.open(ticket, most).filter(|_| ahead < most) else {
            return;
        };
        self.keeper().note(ticket, Sighting::Poll(LONGEST), false);
        let called = async {
            while let Some(pause) = self.next_look(ticket) {
                sleep(pause).await;
                self.keep_pace();
            }
        };
        let _ = timeout(Self::LONGEST_POLL, called).await;
    }

    /// Halves the remaining wait, where waking every open poll at every change of the line would
    /// cost hundreds of looks for each.
    fn next_look(&self, ticket: Ticket) -> Option<Duration> {
        let (line, now) = self.keeper().view();
        let Standing::Waiting(position) = line.standing(ticket, now) else { return None };
        let wait = line.called_in(position.ahead)?;
        Some(Duration::from_millis((wait / 2).clamp(10, 100).unsigned_abs()))
    }
}
