//! Runs a repeated request once.

mod flight;
mod print;
mod table;

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use http::Request;
use http::request::Parts;
use parking_lot::Mutex;

use self::flight::{Flight, Flights, Joined, Pilot, Recording};
use self::print::{Effect, Kind, Print};
pub use self::print::{IGNORED_COOKIES, IGNORED_HEADERS};
use self::table::Earlier;
use crate::body::Body;
use crate::call::Call;
use crate::clock::now;
use crate::layer::{Answer, Guard, Next};
use crate::monitor::Monitor;
use crate::names::Names;
use crate::refusal::{Format, Refusal};
use crate::stats::{Meter, Stats};
use crate::visitor::{USUAL_SESSIONS, Visitor};

/// Which of a visitor's requests run once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    /// GET, HEAD, a browser's form submission, and any request with an `Idempotency-Key`.
    #[default]
    Browser,
    /// Any request. Two equal API writes may both be meant, so choose this with care.
    All,
    /// None: while one request of a visitor runs, any other is refused with 409.
    One,
    /// None.
    Off,
}

/// Gives a repeated request the answer of the one already running, so that reloading or clicking
/// twice costs the service nothing.
///
/// A repeat comes from the same [`Visitor`], with the same method, target, body, headers and
/// cookies, apart from [`IGNORED_HEADERS`] and [`IGNORED_COOKIES`]. A request with no visitor, or
/// with a body over 1 MiB, is never merged.
///
/// - A request runs to its end even if its client leaves.
/// - An answer that nobody received is kept for the next repeat, for the [`window`](Self::window).
///   One that was delivered is forgotten, unless it has an `Idempotency-Key`. A 502 to 504 is never
///   kept.
/// - A read after a write never joins a read from before it, and a different form submission
///   separates two equal ones.
/// - An answer over 1 MiB goes to one client. For the others a read runs again, and a write is
///   answered [`AlreadyDone`](Refusal::AlreadyDone).
///
/// Clones share their memory of requests, even after their settings diverge. Use clones of one
/// `Repeats` across an application, so that a write on any route outdates reads on all of them.
///
/// ```
/// use axum::{Router, routing::get};
/// use rushline_gate::Repeats;
///
/// #[derive(Clone)]
/// struct User { id: u64 }
///
/// let app: Router = Router::new()
///     .route("/timetable", get(async || "Monday, 10:00"))
///     .layer(Repeats::new().visitor(|request| request.extensions.get::<User>().map(|user| user.id)));
/// ```
#[derive(Clone)]
pub struct Repeats(Arc<Settings>);

type Identify = dyn Fn(&Parts) -> Option<Visitor> + Send + Sync;

#[derive(Clone)]
struct Settings {
    table: Arc<Mutex<Flights>>,
    identify: Option<Arc<Identify>>,
    session_cookies: Names,
    ignored_headers: Names,
    ignored_cookies: Names,
    merge: Merge,
    /// Under [`Merge::One`], who has a request running, and in which scope.
    monitor: Monitor,
    scope: String,
    window: Duration,
    remember: Duration,
    meter: Meter,
}

impl Default for Repeats {
    fn default() -> Self {
        Self(Arc::new(Settings {
            table: Arc::new(Mutex::new(Flights::new())),
            identify: None,
            session_cookies: USUAL_SESSIONS.clone(),
            ignored_headers: Names::new(IGNORED_HEADERS),
            ignored_cookies: Names::new(IGNORED_COOKIES),
            merge: Merge::default(),
            monitor: Monitor::new(),
            scope: String::new(),
            window: Duration::from_secs(3),
            remember: Duration::from_mins(10),
            meter: Meter::default(),
        }))
    }
}

impl Repeats {
    /// Merges what a browser repeats, and tells visitors apart by their session cookies or
    /// `Authorization`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tells visitors apart by what `identify` returns instead. Each counts as a session for
    /// [`Pool::per_session`](crate::Pool::per_session).
    #[must_use]
    pub fn visitor<Id: Hash>(
        self,
        identify: impl Fn(&Parts) -> Option<Id> + Send + Sync + 'static,
    ) -> Self {
        let identify = move |request: &Parts| Some(Visitor::new(identify(request)?).into_session());
        self.with(|settings| settings.identify = Some(Arc::new(identify)))
    }

    /// Replaces [`SESSION_COOKIES`](crate::SESSION_COOKIES). Here and in the lists of what to
    /// ignore, letter case does not matter, and one `*` stands for any run of characters.
    #[must_use]
    pub fn session_cookies(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.with(|settings| settings.session_cookies = Names::new(names))
    }

    /// Lets a repeat differ in these headers, besides [`IGNORED_HEADERS`].
    #[must_use]
    pub fn ignore_headers(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.with(|settings| {
            settings.ignored_headers = Names::new(IGNORED_HEADERS);
            settings.ignored_headers.extend(names);
        })
    }

    /// Lets a repeat differ in these cookies, besides [`IGNORED_COOKIES`].
    #[must_use]
    pub fn ignore_cookies(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.with(|settings| {
            settings.ignored_cookies = Names::new(IGNORED_COOKIES);
            settings.ignored_cookies.extend(names);
        })
    }

    /// Chooses which requests run once.
    #[must_use]
    pub fn merge(self, merge: Merge) -> Self {
        self.with(|settings| settings.merge = merge)
    }

    /// Under [`Merge::One`], keeps out only the requests that pass a clone of the same scope.
    #[must_use]
    pub fn scope(self, name: impl Into<String>) -> Self {
        self.with(|settings| settings.scope = name.into())
    }

    /// Sets how long an answer that nobody received, or the place in a queue of a client that has
    /// left, is kept for a repeat. The default is three seconds.
    #[must_use]
    pub fn window(self, length: Duration) -> Self {
        self.with(|settings| settings.window = length)
    }

    /// Sets how long the answer to an `Idempotency-Key` is kept. The default is ten minutes. The
    /// oldest go sooner once answers, or their requests, take 64 MiB.
    #[must_use]
    pub fn remember(self, length: Duration) -> Self {
        self.with(|settings| settings.remember = length)
    }

    /// Counts `calls`, `repeats` and `refused`.
    pub fn stats(&self) -> Stats {
        self.0.meter.counters.stats()
    }

    pub(crate) fn metered(self, meter: Meter) -> Self {
        self.with(|settings| settings.meter = meter)
    }

    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// The guard without its count of calls, which in a gate is the bulkhead's.
    pub(crate) async fn run_once<N: Next>(
        self,
        request: Request<Body>,
        next: N,
    ) -> Answer<N::Error> {
        let settings = self.0;
        // Behind a clone of itself, a request would wait for its own answer.
        let outer = request.extensions().get::<Arc<Call>>();
        if outer.is_some_and(|call| call.joinable) && settings.merge != Merge::One {
            return Box::pin(next.run(request)).await;
        }
        let (mut head, mut body) = request.into_parts();
        let (format, kind) = (Format::of(&head.headers), Kind::of(&head, settings.merge));
        let visitor = settings.visitor_of(&head);
        let mut print = None;
        if let Some(visitor) = visitor.clone().filter(|_| kind.merges) {
            if let Err(error) = body.fill().await {
                return Ok(settings.meter.refuse(Refusal::of_request_body(&*error), format));
            }
            let Settings { ignored_headers: headers, ignored_cookies: cookies, .. } = &*settings;
            print = (body.as_bytes()).map(|body| {
                Arc::new(Print::new(visitor, &head, body, kind.keyed, headers, cookies))
            });
        }
        let interest = Call::begin(visitor, print.is_some());
        let call = interest.call();
        let flight = Flight::new(Arc::clone(&call));
        let (entry, exclusive) = match settings.admit(print, kind, &call, &flight) {
            Ok(admitted) => admitted,
            Err(Instead::Refuse(refusal)) => return Ok(refusal.response(format)),
            Err(Instead::Replay(recording)) => return Ok(recording.replay()),
            Err(Instead::Join(joined)) => match Box::pin(joined.answer(format)).await {
                Some(response) => return Ok(response),
                None if kind.effect == Effect::Read => (None, None),
                None => return Ok(Refusal::AlreadyDone.response(format)),
            },
        };
        head.extensions.insert(call);
        let work = Box::pin(next.run(Request::from_parts(head, body)));
        Pilot { settings, flight, kind, format, entry, exclusive }.fly(work, interest).await
    }
}

/// What happens to a request in place of running it.
enum Instead {
    Join(Joined),
    Replay(Arc<Recording>),
    Refuse(Refusal),
}

type Admitted = (Option<(Arc<Print>, table::EntryId)>, Option<crate::monitor::Entry>);

impl Settings {
    fn visitor_of(&self, request: &Parts) -> Option<Visitor> {
        match &self.identify {
            Some(identify) => identify(request),
            None => Visitor::find(&request.headers, &request.extensions, &self.session_cookies),
        }
    }

    fn admit(
        &self,
        print: Option<Arc<Print>>,
        kind: Kind,
        call: &Call,
        flight: &Arc<Flight>,
    ) -> Result<Admitted, Instead> {
        let Some(visitor) = &call.visitor else { return Ok((None, None)) };
        let Meter { counters, observe } = &self.meter;
        let mut exclusive = None;
        if self.merge == Merge::One {
            exclusive = self.monitor.enter(visitor, &self.scope);
            if exclusive.is_none() {
                counters.refused.up();
                if !observe {
                    return Err(Instead::Refuse(Refusal::InProgress));
                }
            }
        }
        if let Some(print) = print {
            let mut table = self.table.lock();
            let Some(earlier) = table.find(&print, now()) else {
                let id = table.begin(Arc::clone(&print), kind.effect, Arc::clone(flight));
                return Ok((Some((print, id)), None));
            };
            let reused = matches!(earlier, Earlier::Different);
            (if reused { &counters.refused } else { &counters.repeats }).up();
            if *observe {
                // Enforced, this would not have run, so it outdates nothing.
                return Ok((None, None));
            }
            return Err(match earlier {
                Earlier::Flying(flight) => Instead::Join(flight.join()),
                Earlier::Answered(recording) => Instead::Replay(recording),
                Earlier::Spent => Instead::Refuse(Refusal::AlreadyDone),
                Earlier::Different => Instead::Refuse(Refusal::KeyReused),
            });
        }
        if kind.effect != Effect::Read {
            self.table.lock().write_began(visitor, kind.effect);
        }
        Ok((None, exclusive))
    }
}

impl Guard for Repeats {
    fn guard<N: Next>(
        self,
        request: Request<Body>,
        next: N,
    ) -> impl Future<Output = Answer<N::Error>> + Send {
        let counters = Arc::clone(&self.0.meter.counters);
        self.run_once(request, move |request: Request<Body>| {
            counters.calls.up();
            next.run(request)
        })
    }
}

impl fmt::Debug for Repeats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repeats")
            .field("merge", &self.0.merge)
            .field("window", &self.0.window)
            .field("remember", &self.0.remember)
            .finish_non_exhaustive()
    }
}
