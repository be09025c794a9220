//! When people are to ask again and how long a slot waits for them, so that slots are used.
//!
//! Polls get closer together toward the front, where the last one is kept open until the turn
//! comes. Whoever has gone is then known to be late before a slot is reserved for them.

use super::{Line, Time, millis, time_of};

const QUICKEST_POLL: u8 = 2;
const SLOWEST_POLL: u8 = 60;
/// A page that reloads itself, for want of JavaScript, must stand long enough to be read.
const QUICKEST_RELOAD: u8 = 8;
/// A turn that is nearer than this could come before a poll a second from now.
const IMMINENT: Time = 1250;
const SHORTEST_TURN: Time = 1000;
/// Turns that were kept for longer could all be taken up at once.
const PACED_TURN: Time = 5000;
/// A paced line polls like that of a room this large, since the site may turn out to be fast.
const PACED_POLLING: u32 = 1000;

/// How long after a poll the next has surely come, if it comes at all.
pub(super) fn next_poll_within(every: u8) -> Time {
    Time::from(every) * 1500 + 1000
}

impl Line {
    /// How many people a second have lately gone in from the line, if that is known.
    pub fn rate(&self) -> Option<f64> {
        self.throughput.rate(self.roomful()).filter(|_| self.hold().is_none())
    }

    /// The seconds within which to poll again: a small part of the shortest likely wait.
    pub fn poll_every(&self, ahead: u32, now: Time) -> u8 {
        let extra = match self.rules.opens.filter(|_| self.awaits_draw) {
            // Any of them may be drawn first, but a crowd cannot all ask at once.
            Some(opens) => ((time_of(opens) - now) / 4000).max(Time::from(self.waiting() / 5000)),
            None => (f64::from(ahead) / self.brisk_rate() / 8.0) as Time,
        };
        let quickest = self.within_a_turn(QUICKEST_POLL);
        let usual = quickest + extra.clamp(0, Time::from(SLOWEST_POLL - quickest)) as u8;
        self.before_the_call(ahead, usual)
    }

    /// As [`Self::poll_every`], for a page that reloads itself.
    pub fn reload_every(&self, ahead: u32, now: Time) -> u8 {
        let readable = self.before_the_call(ahead, self.within_a_turn(QUICKEST_RELOAD));
        self.poll_every(ahead, now).max(readable)
    }

    /// Whether their turn is so near that their poll had better be answered when it comes.
    pub fn is_imminent(&self, ahead: u32) -> bool {
        self.called_in(ahead).is_some_and(|wait| wait <= IMMINENT)
    }

    /// How long until someone is likely to be called, if that is known.
    pub(crate) fn called_in(&self, ahead: u32) -> Option<Time> {
        self.speed().map(|speed| ((f64::from(ahead) + 1.0) / speed * 1000.0) as Time)
    }

    /// How long a slot waits for someone who is called now: at most a tenth of the usual visit.
    /// Where that is short, so is the wait for the next slot after a missed turn.
    pub(crate) fn turn(&self) -> Time {
        let longest = match self.throughput.visit(self.capacity()) {
            _ if self.is_paced() => PACED_TURN,
            Some(visit) => (visit / 10).max(SHORTEST_TURN),
            None => Time::MAX,
        };
        millis(self.rules.turn).min(longest)
    }

    /// The number of people by which the rate is judged.
    pub(super) fn roomful(&self) -> u32 {
        if self.is_paced() { 100 } else { self.capacity() }
    }

    /// The recent rate, or the present pace if that is faster.
    fn speed(&self) -> Option<f64> {
        let pace = self.flow().map(|flow| flow.pace).filter(|&pace| pace > 0.0);
        self.rate().into_iter().chain(pace).reduce(f64::max)
    }

    /// A rate that the line may well reach. Until it has stood for a while, visits may yet turn
    /// out to be very short.
    fn brisk_rate(&self) -> f64 {
        let visit = self.throughput.age().clamp(4.0, 60.0);
        let people = if self.is_paced() { PACED_POLLING } else { self.capacity() };
        (f64::from(people) / visit).max(2.0).max(self.speed().unwrap_or(0.0))
    }

    /// These seconds between polls, or fewer, so that several polls fit into a turn.
    fn within_a_turn(&self, seconds: u8) -> u8 {
        (self.rules.turn.as_secs() / 3).min(seconds.into()).max(1) as u8
    }

    /// These seconds between polls, or fewer, so that the next poll comes before the call.
    fn before_the_call(&self, ahead: u32, seconds: u8) -> u8 {
        self.called_in(ahead).map_or(seconds, |wait| (wait / 1500).clamp(1, seconds.into()) as u8)
    }
}
