//! Who is inside and who waits. No I/O, no clock and no randomness of its own.

mod decide;
mod event;
mod places;
mod replay;
mod rules;
mod standing;
mod throughput;
mod tree;

use serde::{Deserialize, Serialize};

pub(crate) use self::rules::millis;
pub use self::{
    event::{Command, Event, Sighting},
    rules::{Admission, Amendment, Overrides, Rules, time_of},
    standing::{Census, Draw, Hold, Position, Standing},
};
use self::{
    places::{Place, Places},
    throughput::Throughput,
    tree::{Entry, Tree},
};

/// Milliseconds since 1970 began in UTC.
pub type Time = i64;

/// How long a first request holds a slot, for its sender to return the pass.
pub(crate) const PROVISIONAL: Time = 5000;
/// How long after a pass has ended a form is still let through.
pub(crate) const GRACE: Time = 120_000;
/// How many forms it lets through: a double click, and one correction.
pub(crate) const FORMS_IN_GRACE: u8 = 3;
/// With less than this left, a sighting cannot wait to be stored with the others.
const URGENT_WITHIN: Time = 2500;
const QUICKEST_POLL: u8 = 2;
const SLOWEST_POLL: u8 = 60;

/// One visitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket(pub u64);

/// The state of a room. It changes only by [`Event`]s, and cloning it costs next to nothing.
///
/// A later release reads what an earlier one serialised: new fields have defaults.
///
/// ```
/// use rushline_gate::room::{Command, Line, Rules, Standing, Ticket};
///
/// let (mut line, mut copy, now) = (Line::default(), Line::default(), 0);
/// line.decide(&Command::Configure(Rules::new(1)), now);
/// for visitor in 1..=3 {
///     line.decide(&Command::Arrive(Ticket(visitor)), now);
/// }
///
/// line.take_events().iter().for_each(|event| copy.replay(event, now));
/// assert!(matches!(copy.standing(Ticket(3), now), Standing::Waiting(it) if it.ahead == 1));
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Line {
    rules: Rules,
    overrides: Overrides,
    places: Places,
    next_number: u64,
    /// By ticket.
    passes: Tree<Pass>,
    /// The ticket that each link in use has let in.
    links: Tree<u64>,
    /// Links of another generation are void.
    generation: u32,
    awaits_draw: bool,
    draw: Option<Draw>,
    /// The node that cannot reach the origin.
    origin_down_for: Option<u64>,
    /// When one node last reached the origin although another could not.
    origin_disputed_at: Time,
    #[serde(rename = "pace")]
    throughput: Throughput,
    /// The time of the last event, and each clock's reading then.
    at: Time,
    /// The clock by which places expire. It stops while the room is not running.
    place_clock: Time,
    /// The clock by which passes expire. It also stops while they cannot be used.
    pass_clock: Time,
    #[serde(skip)]
    events: Vec<Event>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pass {
    kind: Kind,
    until: Time,
    /// The forms sent since it ended.
    #[serde(default)]
    late_forms: u8,
}

impl Pass {
    fn new(kind: Kind, until: Time) -> Self {
        Self { kind, until, late_forms: 0 }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Kind {
    Provisional,
    /// The place is theirs again if they miss their turn.
    Called(u64, Place),
    /// A guest came by a link, and takes no slot.
    Inside {
        ends: Time,
        link: Option<u64>,
    },
    Ended,
}

impl Entry for Pass {
    fn counts(&self) -> bool {
        !matches!(self.kind, Kind::Ended | Kind::Inside { link: Some(_), .. })
    }

    fn due(&self) -> Time {
        self.until
    }
}

impl Line {
    /// The rules, before any overrides.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// What the operator has changed.
    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    /// The last shuffle.
    pub fn draw(&self) -> Option<Draw> {
        self.draw
    }

    /// The time of the last event, while someone has a pass or a place that an outage could use up.
    pub fn busy_at(&self) -> Option<Time> {
        (self.passes.len() > 0 || self.waiting() > 0).then_some(self.at)
    }

    /// Takes time in proportion to the number inside.
    pub fn census(&self) -> Census {
        let called = self.passes.counting().filter(|(_, it)| matches!(it.kind, Kind::Called(..)));
        Census {
            capacity: self.capacity(),
            inside: self.passes.counted(),
            called: called.count() as u32,
            guests: self.links.len(),
            waiting: self.waiting(),
            asleep: self.places.in_order.len() - self.waiting(),
        }
    }

    /// Where a visitor stands.
    pub fn standing(&self, ticket: Ticket, now: Time) -> Standing {
        let (place_clock, pass_clock) = self.clocks(now);
        match self.passes.get(ticket.0) {
            None | Some(Pass { kind: Kind::Ended, .. }) => {}
            Some(Pass { kind, until, .. }) => {
                let is_new = !matches!(kind, Kind::Inside { .. });
                return Standing::Inside {
                    is_urgent: is_new || until - pass_clock < URGENT_WITHIN,
                };
            }
        }
        match self.places.number(ticket).and_then(|number| self.places.in_order.ranked(number)) {
            None => Standing::Outside,
            Some((place, _)) if !place.is_awake => Standing::Asleep,
            Some((place, ahead)) => Standing::Waiting(Position {
                ahead,
                progress: place.progress(ahead),
                is_urgent: place.due() - place_clock < URGENT_WITHIN,
                silence: place_clock - place.seen(),
                every: place.every,
            }),
        }
    }

    /// Whether a slot is reserved for them that they have not yet turned into a pass.
    pub fn is_unclaimed(&self, ticket: Ticket) -> bool {
        matches!(
            self.passes.get(ticket.0),
            Some(Pass { kind: Kind::Provisional | Kind::Called(..), .. })
        )
    }

    /// The link that let them in, if they are a guest.
    pub(crate) fn link_of(&self, ticket: Ticket) -> Option<u64> {
        match self.passes.get(ticket.0)?.kind {
            Kind::Inside { link, .. } => link,
            _ => None,
        }
    }

    /// Whether their pass ended a moment ago.
    pub fn is_in_grace(&self, ticket: Ticket) -> bool {
        matches!(self.passes.get(ticket.0), Some(Pass { kind: Kind::Ended, .. }))
    }

    /// The forms that they have sent since their pass ended.
    pub(crate) fn late_forms(&self, ticket: Ticket) -> u8 {
        self.passes.get(ticket.0).map_or(0, |pass| pass.late_forms)
    }

    /// Whether a link has let in someone who is still inside.
    pub(crate) fn is_in_use(&self, link: u64) -> bool {
        self.links.get(link).is_some()
    }

    /// Why nobody is being let in, if that is so.
    pub fn hold(&self) -> Option<Hold> {
        match self.overrides.admission {
            Admission::Stopped => Some(Hold::Stopped),
            _ if self.awaits_draw => Some(Hold::Early),
            Admission::Paused => Some(Hold::Paused),
            Admission::Open => self.origin_down_for.map(|_| Hold::OriginDown),
        }
    }

    /// Whether a newcomer would go straight in.
    pub fn is_free(&self) -> bool {
        self.free_slots() > 0 && self.waiting() == 0
    }

    /// Whether every place is taken.
    pub fn is_full(&self) -> bool {
        self.places.in_order.len() >= self.rules.places
    }

    /// The people in line who are awake.
    pub fn waiting(&self) -> u32 {
        self.places.in_order.counted()
    }

    /// How many people a second have lately gone in from the line, if that is known.
    pub fn rate(&self) -> Option<f64> {
        self.throughput.rate(self.capacity()).filter(|_| self.hold().is_none())
    }

    /// The seconds within which to poll again: a small part of the shortest likely wait.
    pub fn poll_every(&self, ahead: u32, now: Time) -> u8 {
        let extra = match self.rules.opens.filter(|_| self.awaits_draw) {
            // Any of them may be drawn first, but a crowd cannot all ask at once.
            Some(opens) => ((time_of(opens) - now) / 4000).max(Time::from(self.waiting() / 5000)),
            None => {
                let brisk = (f64::from(self.capacity()) / 60.0).max(2.0);
                (f64::from(ahead) / self.rate().unwrap_or(0.0).max(brisk) / 8.0) as Time
            }
        };
        let quickest = self.within_a_turn(QUICKEST_POLL);
        quickest + extra.clamp(0, Time::from(SLOWEST_POLL - quickest)) as u8
    }

    /// These seconds between polls, or fewer, so that several polls fit into a turn.
    pub(crate) fn within_a_turn(&self, seconds: u8) -> u8 {
        (self.rules.turn.as_secs() / 3).min(seconds.into()).max(1) as u8
    }

    pub(crate) fn generation(&self) -> u32 {
        self.generation
    }

    fn capacity(&self) -> u32 {
        self.overrides.capacity.unwrap_or(self.rules.capacity)
    }

    fn free_slots(&self) -> u32 {
        if self.hold().is_some() {
            0
        } else {
            self.capacity().saturating_sub(self.passes.counted())
        }
    }

    fn passes_are_frozen(&self) -> bool {
        self.origin_down_for.is_some() || self.overrides.admission == Admission::Stopped
    }

    /// The readings of the place clock and the pass clock.
    fn clocks(&self, now: Time) -> (Time, Time) {
        let elapsed = now.saturating_sub(self.at).max(0);
        let for_passes = if self.passes_are_frozen() { 0 } else { elapsed };
        (self.place_clock + elapsed, self.pass_clock + for_passes)
    }
}
