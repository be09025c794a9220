//! A waiting room: as many people are inside as the site can take, and the rest stand in one line.
//!
//! ```
//! use axum::{Router, body::Body, http::Request, routing::get};
//! use rushline_gate::room::Room;
//! use tower::ServiceExt;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let room = Room::new(1);
//! let app = Router::new().route("/", get("Tickets")).layer(room.clone());
//!
//! let visit = || app.clone().oneshot(Request::new(Body::empty()));
//! assert_eq!(visit().await.unwrap().status(), 200);
//! assert_eq!(visit().await.unwrap().status(), 429);
//! assert_eq!(room.census().inside, 1);
//! # }
//! ```
//!
//! [`Room::following`] makes a room that needs no number.
//!
//! Put it around the whole application, outside the other guards: it answers some paths under
//! `/.rushline/` itself. [`Room::new`] keeps the line in memory. To keep it elsewhere, implement
//! [`Keeper`] around a [`Line`], which does no I/O and changes only by [`Event`]s.

mod keeper;
mod layer;
mod line;
mod notice;
mod open_polls;
mod pacer;
mod pacing;
mod page;
mod token;
mod visit;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

pub use rushline_words::Language;

pub use self::keeper::{Decision, Keeper, Undecided};
pub use self::line::{
    Admission, Amendment, Census, Command, Draw, Event, Flow, Hold, Line, Overrides, Position,
    Rules, Sighting, Standing, Ticket, Time, time_of,
};
pub use self::pacer::Pacer;
use self::pacing::Pacing;
pub use self::page::{BadTemplate, Look};
pub use self::token::Secret;
use crate::Pool;

/// The waiting room, as a layer. Clones share one line.
#[derive(Clone)]
pub struct Room(Arc<Settings>);

#[derive(Clone)]
struct Settings {
    keeper: Arc<dyn Keeper>,
    secret: Secret,
    look: Look,
    is_https: bool,
    held: Arc<AtomicU64>,
    open_polls: Arc<open_polls::OpenPolls>,
    most_open_polls: u32,
    pacing: Arc<Pacing>,
}

/// What the application knows about a request. Put it in the request's extensions, in a layer
/// outside the room, for the room's own paths too.
#[derive(Clone, Default)]
pub struct Arrival {
    /// The request goes through as if there were no room.
    pub skips: bool,
    /// The request goes through in any case, and is counted as if it had not.
    pub is_observed: bool,
    /// The request came over HTTPS. See [`Room::https`].
    pub is_https: bool,
    /// Who is signed in. They have one place, however many browsers they open.
    pub person: Option<String>,
    /// When they may take a place. Until then they go in only while there is space and no line.
    pub joining: Joining,
    /// The language of the waiting page, in place of the one that `Accept-Language` likes best.
    pub language: Option<Language>,
    /// More for the waiting page, which is asked for again at each of its polls.
    pub aside: Option<Aside>,
    /// Who is signed in and how to sign out, for every page of the room's.
    pub account: Option<Aside>,
}

/// When someone may take a place in line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Joining {
    /// At once.
    #[default]
    Now,
    /// They see a countdown to this. If it is no later than [`Rules::opens`], they are in the shuffle.
    From(SystemTime),
    /// The line is for other people.
    Never,
}

/// Writes a fragment of HTML. It goes into the page as it is, so it must escape any user's text.
pub type Aside = Arc<dyn Fn(Language) -> String + Send + Sync>;

impl Room {
    /// A room for `capacity` people, with the other defaults of [`Rules::new`].
    pub fn new(capacity: u32) -> Self {
        Self::with_rules(Rules::new(capacity))
    }

    /// A room with no capacity. Nobody sees it until calls queue for this pool. A line then forms,
    /// and moves as fast as the pool takes the load.
    ///
    /// ```
    /// use axum::{Router, routing::get};
    /// use rushline_gate::{Pool, Room};
    ///
    /// let threads = Pool::new(200);
    /// let app: Router = Router::new()
    ///     .route("/", get("Tickets").layer(threads.bulkhead(200).queue(1_000)))
    ///     .layer(Room::following(&threads));
    /// ```
    pub fn following(pool: &Pool) -> Self {
        Self::with_rules(Rules::paced()).paced_by(pool)
    }

    /// A room whose line is in memory.
    ///
    /// ```
    /// use rushline_gate::room::{Room, Rules};
    /// use std::time::{Duration, SystemTime};
    ///
    /// let opens = Some(SystemTime::now() + Duration::from_hours(1));
    /// let room = Room::with_rules(Rules { opens, idle: Duration::from_mins(2), ..Rules::new(500) });
    /// ```
    pub fn with_rules(rules: Rules) -> Self {
        let keeper = keeper::InMemory::new();
        drop(keeper.decide(Command::Configure(rules)));
        Self::kept_by(Arc::new(keeper), Secret::new(rand::random()))
    }

    /// A room whose line is kept elsewhere.
    pub fn kept_by(keeper: Arc<dyn Keeper>, secret: Secret) -> Self {
        Self(Arc::new(Settings {
            keeper,
            secret,
            look: Look::default(),
            is_https: false,
            held: Arc::default(),
            open_polls: Arc::default(),
            most_open_polls: 500,
            pacing: Arc::new(Pacing::of(Pool::new(usize::MAX))),
        }))
    }

    /// Names the pool that the room follows while its rules are [paced](Rules::paced).
    #[must_use]
    pub fn paced_by(mut self, pool: &Pool) -> Self {
        Arc::make_mut(&mut self.0).pacing = Arc::new(Pacing::of(pool.clone()));
        self
    }

    /// Changes the waiting page.
    ///
    /// ```
    /// use rushline_gate::room::{Look, Room};
    ///
    /// let page = "<html lang={{lang}}><title>{{title}}</title>{{head}}<main>{{status}}</main>";
    /// let room = Room::new(500).look(Look::default().name("Spring concert").template(page)?);
    /// # Ok::<(), rushline_gate::room::BadTemplate>(())
    /// ```
    #[must_use]
    pub fn look(mut self, look: Look) -> Self {
        Arc::make_mut(&mut self.0).look = look;
        self
    }

    /// Says that visitors come over HTTPS, so that the cookie can be `SameSite=None; Secure`. Without
    /// that, someone who returns from a sign-in or payment page by POST comes without their pass.
    #[must_use]
    pub fn https(mut self, is_https: bool) -> Self {
        Arc::make_mut(&mut self.0).is_https = is_https;
        self
    }

    /// Caps the requests that are kept open because their sender's turn is about a second away.
    /// The default is 500. The others are told to ask again, while their slot may stand empty.
    #[must_use]
    pub fn open_polls(mut self, most: u32) -> Self {
        Arc::make_mut(&mut self.0).most_open_polls = most;
        self
    }

    /// Changes the capacity, pauses or stops admission, or posts a message.
    ///
    /// ```
    /// use rushline_gate::room::{Amendment, Room};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let room = Room::new(500);
    /// room.amend(Amendment { capacity: Some(Some(200)), ..Amendment::default() }).await.unwrap();
    /// assert_eq!(room.census().capacity, 200);
    /// # }
    /// ```
    pub async fn amend(&self, amendment: Amendment) -> Result<(), Undecided> {
        self.keeper().decide(Command::Amend(amendment)).await
    }

    /// The path of a link that skips the line and leads to `target`. See [`Secret::link`].
    pub fn link(&self, lasts: Duration, target: &str) -> String {
        let (line, now) = self.keeper().view();
        self.secret().link(&line, now + line::millis(lasts), target)
    }

    /// How many people are where.
    pub fn census(&self) -> Census {
        self.keeper().view().0.census()
    }

    /// Whether this [`Arrival::person`] has a pass or a place, so that [`Joining`] cannot matter.
    pub fn has_placed(&self, person: &str) -> bool {
        let (line, now) = self.keeper().view();
        line.standing(self.secret().ticket_of(person), now) != Standing::Outside
    }

    /// Frees the slot of an [`Arrival::person`] who has signed out. A place in line is passed over
    /// until they are back, in any browser.
    pub async fn sign_out(&self, person: &str) -> Result<(), Undecided> {
        self.keeper().decide(Command::StepAway(self.secret().ticket_of(person))).await
    }

    /// How many requests for the site were told to wait, or when observed, would have been.
    pub fn held(&self) -> u64 {
        self.0.held.load(Relaxed)
    }

    /// The keeper of its line, which takes any other [`Command`].
    pub fn keeper(&self) -> &dyn Keeper {
        &*self.0.keeper
    }

    fn secret(&self) -> &Secret {
        &self.0.secret
    }
}

impl fmt::Debug for Room {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Room").field(&self.census()).finish()
    }
}
