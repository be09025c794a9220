//! Threads take a connection one at a time, for a statement or for a whole turn.

use std::{
    sync::{Arc, Weak},
    thread,
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};

use super::{PostgresUrl, StoreError, link::Link};

/// Longer than any one call holds a connection.
const PATIENCE: Duration = Duration::from_secs(20);
/// Well under the second after which a silent holder of the lock counts as frozen.
const HEARTBEAT: Duration = Duration::from_millis(200);
/// A turn that sends nothing for this long is stuck, even though its process runs.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

pub(super) struct Shared {
    user: Mutex<()>,
    /// Locked only for an exchange, so that the heartbeat can get at it during a turn.
    link: Arc<Mutex<Link>>,
}

pub(super) struct Held<'a> {
    _user: MutexGuard<'a, ()>,
    link: &'a Mutex<Link>,
}

impl Shared {
    pub fn new(url: Arc<PostgresUrl>) -> std::io::Result<Self> {
        Ok(Self { user: Mutex::new(()), link: Arc::new(Mutex::new(Link::new(url)?)) })
    }

    pub fn hold(&self) -> Result<Held<'_>, StoreError> {
        let busy = || StoreError::Unavailable("its connection has been busy for too long".into());
        Ok(Held { _user: self.user.try_lock_for(PATIENCE).ok_or_else(busy)?, link: &self.link })
    }

    /// Sends heartbeats during a long turn, such as a large import, so that it is not taken for frozen.
    pub fn start_heartbeats(&self) -> std::io::Result<()> {
        let link = Arc::downgrade(&self.link);
        thread::Builder::new().name("heartbeat".into()).spawn(move || heartbeat(&link)).map(drop)
    }
}

impl Held<'_> {
    pub fn link(&self) -> MutexGuard<'_, Link> {
        self.link.lock()
    }
}

fn heartbeat(link: &Weak<Mutex<Link>>) {
    loop {
        thread::sleep(HEARTBEAT);
        let Some(link) = link.upgrade() else { return };
        if let Some(mut link) = link.try_lock()
            && link
                .turn_used_at
                .is_some_and(|at| (HEARTBEAT..LONGEST_SILENCE).contains(&at.elapsed()))
        {
            // A failure ends the turn, which its holder finds out when it commits.
            drop(link.run(async |db| db.batch_execute("SELECT").await));
        }
    }
}
