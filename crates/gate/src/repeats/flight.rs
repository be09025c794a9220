//! One run of a request, and the delivery of its answer to everyone who asked.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::response::Parts;
use http::{HeaderValue, Response};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};

use super::print::{Kind, Print};
use super::table::{EntryId, Kept, Table};
use super::{Effect, Settings};
use crate::body::Body;
use crate::call::{Call, Interest, Outlive, detach};
use crate::clock::{after, now};
use crate::layer::Answer;
use crate::message::{is_open_ended, is_outage};
use crate::monitor;
use crate::refusal::{Format, Refusal};
use crate::timeout::Late;

/// How long a body that is to be shared may take. A read can be run again for the others, so it
/// is held back only briefly.
const READ_PATIENCE: Duration = Duration::from_secs(2);
const WRITE_PATIENCE: Duration = Duration::from_secs(30);

pub(super) type Flights = Table<Arc<Flight>, Arc<Recording>>;

/// A whole answer, to be sent any number of times.
pub(super) struct Recording {
    head: Parts,
    body: Bytes,
}

impl Recording {
    /// Copies the bytes, which would otherwise pin the larger buffers that they arrived in.
    fn of(response: &Response<Body>) -> Option<Self> {
        let body = Bytes::copy_from_slice(response.body().as_bytes()?);
        let (mut head, ()) = Response::new(()).into_parts();
        (head.status, head.version) = (response.status(), response.version());
        head.extensions = response.extensions().clone();
        head.headers = response.headers().clone();
        for value in head.headers.values_mut() {
            if let Ok(copy) = HeaderValue::from_bytes(value.as_bytes()) {
                *value = copy;
            }
        }
        Some(Self { head, body })
    }

    fn size(&self) -> usize {
        self.body.len() + self.head.headers.values().map(|value| value.len() + 128).sum::<usize>()
    }

    pub(super) fn replay(&self) -> Response<Body> {
        Response::from_parts(self.head.clone(), Body::from(self.body.clone()))
    }
}

/// A request that is running, as those who join it see it.
pub(super) struct Flight {
    call: Arc<Call>,
    audience: Mutex<Audience>,
}

/// `None` says that the answer went to someone else.
type Seat = oneshot::Sender<Option<Response<Body>>>;

struct Audience {
    /// Whether the client who sent the request first is still waiting.
    first: bool,
    /// Oldest first.
    joined: Vec<Seat>,
    /// Set once the request has timed out: how long each later repeat waits for it.
    patience: Option<Duration>,
}

impl Audience {
    fn count(&mut self) -> usize {
        self.joined.retain(|seat| !seat.is_closed());
        usize::from(self.first) + self.joined.len()
    }
}

/// A repeat's wait for the answer.
pub(super) struct Joined {
    answer: oneshot::Receiver<Option<Response<Body>>>,
    patience: Duration,
    interest: Interest,
}

impl Joined {
    /// `None` if the answer could not be shared.
    pub(super) async fn answer(self, format: Format) -> Option<Response<Body>> {
        match timeout(self.patience, self.answer).await {
            Ok(Ok(answer)) => answer,
            // It joined just as the request was dropped from its queue, unsent.
            Ok(Err(_)) if self.interest.call().is_queued() => Some(Refusal::Busy.response(format)),
            Ok(Err(_)) => Some(Refusal::OriginFailed.response(format)),
            Err(_) => Some(Refusal::Timeout.response(format)),
        }
    }
}

impl Flight {
    pub(super) fn new(call: Arc<Call>) -> Arc<Self> {
        let audience = Mutex::new(Audience { first: true, joined: Vec::new(), patience: None });
        Arc::new(Self { call, audience })
    }

    /// To be called under the table's lock, so that the flight cannot end in between.
    pub(super) fn join(&self) -> Joined {
        let (seat, answer) = oneshot::channel();
        let mut audience = self.audience.lock();
        if audience.joined.len() == audience.joined.capacity() {
            audience.joined.retain(|seat| !seat.is_closed());
        }
        audience.joined.push(seat);
        let patience = audience.patience.unwrap_or(Duration::MAX);
        Joined { answer, patience, interest: self.call.interest() }
    }
}

/// Owns a flight. However it ends, the table is put right and nobody is left waiting.
pub(super) struct Pilot {
    pub settings: Arc<Settings>,
    pub flight: Arc<Flight>,
    pub kind: Kind,
    pub format: Format,
    /// The flight's entry in the table, until it ends.
    pub entry: Option<(Arc<Print>, EntryId)>,
    /// Under [`Merge::One`](super::Merge::One), what keeps the visitor's other requests out.
    pub exclusive: Option<monitor::Entry>,
}

impl Pilot {
    /// Runs `work` to its end, whether or not its first client stays.
    pub(super) fn fly<E: Send + 'static>(
        self,
        work: Pin<Box<impl Future<Output = Answer<E>> + Send + 'static>>,
        interest: Interest,
    ) -> impl Future<Output = Answer<E>> + Send {
        let flight = Arc::clone(&self.flight);
        let window = if self.entry.is_some() { self.settings.window } else { Duration::ZERO };
        let whole = Box::pin(async move {
            let mut response = work.await?;
            Ok(match Late::take(&mut response) {
                Some(late) => self.overrun(response, late),
                None => self.land(response).await,
            })
        });
        Outlive::new(whole, move |whole| {
            flight.audience.lock().first = false;
            drop(interest);
            detach(carry_on(whole, flight, window));
        })
    }

    /// Passes on a 504, and stays in the table for as long as the call behind it runs.
    fn overrun(self, timed_out: Response<Body>, late: Late) -> Response<Body> {
        let mut audience = self.flight.audience.lock();
        (audience.first, audience.patience) = (false, Some(late.patience));
        for seat in audience.joined.drain(..) {
            let _ = seat.send(Some(Refusal::Timeout.response(self.format)));
        }
        drop(audience);
        detach(async move {
            if let Ok(Some(response)) = late.task.await {
                self.land(response).await;
            }
        });
        timed_out
    }

    /// Delivers the answer to those who joined, and returns the first client's.
    async fn land(mut self, mut response: Response<Body>) -> Response<Body> {
        if self.entry.is_none() {
            if !is_open_ended(&response)
                && let Some(exclusive) = self.exclusive.take()
            {
                response.body_mut().inspect(move || _ = &exclusive);
            }
            return response;
        }
        let settings = Arc::clone(&self.settings);
        let shares = !settings.meter.observe && !is_open_ended(&response);
        {
            let mut table = settings.table.lock();
            let alone = !self.kind.keyed && self.flight.audience.lock().count() == 1;
            if alone || !shares {
                return self.deliver(&mut table, response, None);
            }
        }
        let reads = self.kind.effect == Effect::Read;
        let patience = if reads { READ_PATIENCE } else { WRITE_PATIENCE };
        if let Ok(Err(error)) = Box::pin(timeout(patience, response.body_mut().fill())).await {
            response.body_mut().end_with(Err(error));
        }
        let recording = Recording::of(&response).map(Arc::new);
        self.deliver(&mut settings.table.lock(), response, recording)
    }

    fn deliver(
        &mut self,
        table: &mut Flights,
        response: Response<Body>,
        recording: Option<Arc<Recording>>,
    ) -> Response<Body> {
        let (listeners, first, mut joined) = {
            let mut audience = self.flight.audience.lock();
            (audience.count(), audience.first, std::mem::take(&mut audience.joined))
        };
        let keep = (self.kind.keyed || listeners == 0)
            && !is_outage(response.status())
            && response.extensions().get::<Refusal>().is_none();
        let kept = keep.then(|| {
            let time = if self.kind.keyed { self.settings.remember } else { self.settings.window };
            let answer = recording.as_ref().map(|answer| (Arc::clone(answer), answer.size()));
            Kept { until: after(now(), time), answer }
        });
        self.end(table, kept);

        // An answer that cannot be copied goes to the newest client, as the likeliest to be still
        // looking. The first client of a read keeps it, since only the others can ask again.
        let first_keeps_it = recording.is_some() || (first && self.kind.effect == Effect::Read);
        let newest = if first_keeps_it { None } else { joined.pop() };
        for seat in joined {
            let _ = seat.send(recording.as_ref().map(|recording| recording.replay()));
        }
        let Some(newest) = newest else { return response };
        let _ = newest.send(Some(response));
        Refusal::AlreadyDone.response(self.format)
    }

    fn end(&mut self, table: &mut Flights, kept: Option<Kept<Arc<Recording>>>) {
        if let Some(visitor) = self.writer() {
            table.write_ended(visitor);
        }
        if let Some((print, id)) = self.entry.take() {
            table.end(&print, id, kept);
        }
    }

    fn writer(&self) -> Option<&crate::Visitor> {
        self.flight.call.visitor.as_ref().filter(|_| self.kind.effect != Effect::Read)
    }
}

impl Drop for Pilot {
    fn drop(&mut self) {
        if self.entry.is_some() || self.writer().is_some() {
            let settings = Arc::clone(&self.settings);
            self.end(&mut settings.table.lock(), None);
            self.flight.audience.lock().joined.clear();
        }
    }
}

/// Runs a request whose first client has left. One that is still queued keeps its place for
/// `window`, and is dropped unsent if no repeat comes for it.
async fn carry_on(mut whole: impl Future + Unpin, flight: Arc<Flight>, window: Duration) {
    const RECHECK: Duration = Duration::from_secs(1);
    loop {
        let now = Instant::now();
        let deadline = match flight.call.deserted_in_queue().map(|since| after(since, window)) {
            Some(deadline) if deadline <= now => return,
            deadline => deadline.unwrap_or(now + RECHECK),
        };
        if timeout_at(deadline, &mut whole).await.is_ok() {
            return;
        }
    }
}
