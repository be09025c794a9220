//! Who is inside and who waits. No I/O, no clock and no randomness of its own.

mod allowance;
mod decide;
mod event;
mod passes;
mod places;
mod replay;
mod rules;
mod standing;
mod throughput;
mod timing;
mod tree;

use serde::{Deserialize, Serialize};

pub(crate) use self::rules::millis;
use self::{
    allowance::Allowance,
    passes::{Kind, Pass, Passes},
    places::{Place, Places},
    throughput::Throughput,
    tree::{Entry, Tree},
};
pub use self::{
    event::{Command, Event, Sighting},
    rules::{Admission, Amendment, Overrides, Rules, time_of},
    standing::{Census, Draw, Flow, Hold, Position, Standing},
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
    passes: Passes,
    /// The ticket that each link in use has let in.
    links: Tree<u64>,
    /// Links of another generation are void.
    generation: u32,
    /// When every pass was last ended.
    emptied_at: Time,
    awaits_draw: bool,
    draw: Option<Draw>,
    /// The node that cannot reach the origin.
    origin_down_for: Option<u64>,
    /// When one node last reached the origin although another could not.
    origin_disputed_at: Time,
    #[serde(rename = "pace")]
    throughput: Throughput,
    allowance: Allowance,
    /// The time of the last event, and each clock's reading then.
    at: Time,
    /// The clock by which places expire. It stops while the room is not running.
    place_clock: Time,
    /// The clock by which passes expire. It also stops while they cannot be used.
    pass_clock: Time,
    #[serde(skip)]
    events: Vec<Event>,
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

    /// How many people are where.
    pub fn census(&self) -> Census {
        Census {
            capacity: self.capacity(),
            is_paced: self.is_paced(),
            inside: self.passes.counted(),
            called: self.passes.called(),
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

    /// Whether it calls people at the [pace](Command::Pace) that it is given.
    pub fn is_paced(&self) -> bool {
        self.rules.is_paced && self.overrides.capacity.is_none()
    }

    /// How it moves, if it is paced, has people in it and is not held.
    pub fn flow(&self) -> Option<Flow> {
        (self.is_paced() && self.waiting() > 0 && self.hold().is_none()).then(|| Flow {
            pace: f64::from(self.allowance.per_minute().unwrap_or(0)) / 60.0,
            called: self.passes.called(),
        })
    }

    /// Whether someone outside is owed a pass for a first page that they were given at this time.
    /// A paced line keeps nothing of first requests, so that a calm day's do not wait for it.
    pub(crate) fn owes_pass(&self, ticket: Ticket, went_in_at: Time, now: Time) -> bool {
        self.is_paced()
            && self.hold() != Some(Hold::Stopped)
            && went_in_at > self.emptied_at
            // Within this time, a pass that they have had and ended is still remembered.
            && now - went_in_at < self.rules.unused().min(GRACE)
            && !self.is_in_grace(ticket)
    }

    /// Whether a newcomer would go straight in, or in a paced room, while the site has headroom.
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
