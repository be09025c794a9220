//! Who is signed in. Sessions stay in this process, so that they work while the store is away.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::sent::SentForms;
use crate::service::Caller;

const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
/// Counted for each key, so that one key cannot push out the sessions of another.
const MOST_PER_KEY: usize = 64;

#[derive(Default)]
pub struct Sessions(Mutex<VecDeque<Arc<Session>>>);

pub struct Session {
    /// Of the cookie's value. Hashes compare in constant time.
    hash: blake3::Hash,
    began: Instant,
    pub caller: Caller,
    /// What the next page says of the last change.
    pub notice: Mutex<Option<String>>,
    pub sent: SentForms,
}

pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 20]>())
}

impl Sessions {
    /// Gives the value for the cookie.
    pub fn begin(&self, caller: Caller, now: Instant) -> String {
        let (secret, mut sessions) = (new_secret(), self.0.lock());
        sessions.retain(|session| session.is_alive(now));
        let is_theirs = |session: &Arc<Session>| session.caller.name == caller.name;
        if sessions.iter().filter(|it| is_theirs(it)).count() >= MOST_PER_KEY
            && let Some(oldest) = sessions.iter().position(is_theirs)
        {
            sessions.remove(oldest);
        }
        let hash = blake3::hash(secret.as_bytes());
        sessions.push_back(Arc::new(Session {
            hash,
            began: now,
            caller,
            notice: Mutex::new(None),
            sent: SentForms::default(),
        }));
        secret
    }

    pub fn find(&self, secret: &str, now: Instant) -> Option<Arc<Session>> {
        let hash = blake3::hash(secret.as_bytes());
        self.0.lock().iter().find(|session| session.hash == hash && session.is_alive(now)).cloned()
    }

    pub fn end(&self, session: &Session) {
        self.0.lock().retain(|other| other.hash != session.hash);
    }
}

impl Session {
    fn is_alive(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.began) < LIFETIME
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_ends_by_itself() {
        let (sessions, now) = (Sessions::default(), Instant::now());
        let secret = sessions.begin(Caller::start_up_link(), now);
        assert!(sessions.find(&secret, now + LIFETIME / 2).is_some());
        assert!(sessions.find(&secret, now + LIFETIME).is_none());
    }

    #[test]
    fn signing_in_again_and_again_pushes_out_only_ones_own_sessions() {
        let (sessions, now) = (Sessions::default(), Instant::now());
        let mut other = Caller::start_up_link();
        other.name = "other".into();
        let (others, own) =
            (sessions.begin(other, now), sessions.begin(Caller::start_up_link(), now));
        for _ in 0..MOST_PER_KEY {
            sessions.begin(Caller::start_up_link(), now);
        }
        assert!(sessions.find(&others, now).is_some());
        assert!(sessions.find(&own, now).is_none());
        assert_eq!(sessions.0.lock().len(), MOST_PER_KEY + 1);
    }
}
