//! Runs a repeated request once.

mod admission;
mod fingerprint;
mod flight;
mod ignored;
mod kind;
mod recording;
mod sender;
mod table;

use std::fmt;
use std::hash::Hash;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use http::Request;
use http::request::Parts;
use parking_lot::Mutex;

use self::flight::Flights;
pub use self::ignored::{IGNORED_COOKIES, IGNORED_HEADERS};
use crate::body::Body;
use crate::layer::{Answer, Guard, Next};
use crate::monitor::Monitor;
use crate::names::Names;
use crate::stats::{Meter, Stats};
use crate::visitor::{USUAL_SESSIONS, Visitor};

/// Which repeated requests run once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Merge {
    /// GET, HEAD, a browser's form submission, and any request with an `Idempotency-Key`.
    #[default]
    Browser,
    /// Any request, and a visitor's always joins. Two equal API calls may both be meant, so choose
    /// this with care.
    All,
    /// None: while one request of a visitor, or with one `Authorization`, runs, any other is
    /// refused with 409.
    One,
    /// None.
    Off,
}

/// Gives a repeated request the answer of the one already running, so that reloading or clicking
/// twice costs the service nothing.
///
/// A repeat has the same method, target, body, headers and cookies, apart from [`IGNORED_HEADERS`]
/// and [`IGNORED_COOKIES`]. A request with a body over 1 MiB is never merged.
///
/// | Equal requests | Rule |
/// |---|---|
/// | A page load or a form of one [`Visitor`] | Joins the run, even if its client is still there |
/// | Any other GET, HEAD or form from one [`address`](Self::address) | Takes over the run if its client has left, so the answer goes to one client |
/// | With an `Idempotency-Key` | Joins the run, and a final answer is [remembered](Self::remember) |
///
/// - A request runs to its end even if its client leaves.
/// - An answer that nobody received is kept for the next repeat, for the [`window`](Self::window),
///   or is remembered if it is to a write whose client was told 504.
/// - A read after a write never joins a read from before it, and a different form submission
///   separates two equal ones.
/// - An answer over 1 MiB goes to one client. For the others a read runs again, and a write is
///   answered [`AlreadyDone`](crate::Refusal::AlreadyDone).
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

type Find<T> = dyn Fn(&Parts) -> Option<T> + Send + Sync;
type Report = dyn Fn(&str) + Send + Sync;

#[derive(Clone)]
struct Settings {
    table: Arc<Mutex<Flights>>,
    identify: Option<Arc<Find<Visitor>>>,
    locate: Arc<Find<IpAddr>>,
    on_near_miss: Option<Arc<Report>>,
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
            locate: Arc::new(|Parts { extensions, .. }| {
                extensions.get().copied().or_else(|| extensions.get().map(SocketAddr::ip))
            }),
            on_near_miss: None,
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
    /// Merges what a browser repeats, and tells visitors apart by their session cookies.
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

    /// Says how to find the client's address. By default it is the `IpAddr` or `SocketAddr` in the
    /// request's extensions. Requests with neither an address nor a visitor each run.
    ///
    /// ```
    /// use axum::extract::ConnectInfo;
    /// use std::net::SocketAddr;
    ///
    /// let repeats = rushline_gate::Repeats::new()
    ///     .address(|request| Some(request.extensions.get::<ConnectInfo<SocketAddr>>()?.ip()));
    /// ```
    #[must_use]
    pub fn address(
        self,
        locate: impl Fn(&Parts) -> Option<IpAddr> + Send + Sync + 'static,
    ) -> Self {
        self.with(|settings| settings.locate = Arc::new(locate))
    }

    /// Calls `report` with the name of a header each time that it alone keeps a request from being
    /// a repeat. If a load balancer stamps it, list it in [`ignore_headers`](Self::ignore_headers).
    #[must_use]
    pub fn on_near_miss(self, report: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.with(|settings| settings.on_near_miss = Some(Arc::new(report)))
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

    /// Sets how long the final answer to an `Idempotency-Key` is kept, and the answer to a write
    /// whose client was told 504. The default is ten minutes. The oldest go sooner once answers, or
    /// their requests, take 64 MiB.
    ///
    /// 202, 408, 409, 425, 429, 502 to 504 and anything with `Retry-After` are not final.
    #[must_use]
    pub fn remember(self, length: Duration) -> Self {
        self.with(|settings| settings.remember = length)
    }

    /// The one person that a request is from, if that is known.
    pub fn visitor_of(&self, request: &Parts) -> Option<Visitor> {
        self.0.visitor_of(request).filter(Visitor::is_person)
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
