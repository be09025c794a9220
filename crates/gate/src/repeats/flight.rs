//! One run of a request, and the delivery of its answer to everyone who asked.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use http::Response;
use http::header::RETRY_AFTER;
use parking_lot::Mutex;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::{Instant, timeout, timeout_at};

use super::Settings;
use super::kind::{Effect, Sharing};
use super::recording::Recording;
use super::sender::SenderId;
use super::table::{Kept, Run, Table};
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

/// A request that is running, as those who join it see it.
pub(super) struct Flight {
    call: Arc<Call>,
    /// `None` if no repeat can have it.
    run: Option<Run>,
    clients: Mutex<Clients>,
}

/// `None` says that the answer went to someone else.
type Follower = oneshot::Sender<Option<Response<Body>>>;

struct Clients {
    /// Whether the client who sent the request first is still waiting.
    first: bool,
    /// Oldest first.
    joined: Vec<Follower>,
    /// Set once the request has timed out: how long each later repeat waits for it.
    patience: Option<Duration>,
    has_ended: bool,
}

impl Clients {
    fn count(&mut self) -> usize {
        self.joined.retain(|follower| !follower.is_closed());
        usize::from(self.first) + self.joined.len()
    }
}

/// A repeat's wait for the answer.
pub(super) struct Joined {
    settings: Arc<Settings>,
    flight: Arc<Flight>,
    answer: oneshot::Receiver<Option<Response<Body>>>,
    patience: Duration,
    _interest: Interest,
}

impl Joined {
    /// `None` if the answer could not be shared.
    pub(super) async fn answer(mut self, format: Format) -> Option<Response<Body>> {
        match timeout(self.patience, &mut self.answer).await {
            Ok(Ok(answer)) => answer,
            // It joined just as the request was dropped from its queue, unsent.
            Ok(Err(_)) if self.flight.call.is_queued() => Some(Refusal::Busy.response(format)),
            Ok(Err(_)) => Some(Refusal::OriginFailed.response(format)),
            Err(_) => Some(Refusal::Timeout.response(format)),
        }
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        self.flight.leave(&self.settings, |_| {
            let was_waiting = matches!(self.answer.try_recv(), Err(TryRecvError::Empty));
            self.answer.close();
            was_waiting
        });
    }
}

impl Flight {
    pub(super) fn new(call: Arc<Call>, run: Option<Run>) -> Arc<Self> {
        let clients = Clients { first: true, joined: Vec::new(), patience: None, has_ended: false };
        Arc::new(Self { call, run, clients: Mutex::new(clients) })
    }

    /// To be called under the table's lock, so that the flight cannot end in between.
    pub(super) fn join(self: Arc<Self>, settings: Arc<Settings>) -> Joined {
        let (follower, answer) = oneshot::channel();
        let mut clients = self.clients.lock();
        if clients.joined.len() == clients.joined.capacity() {
            clients.joined.retain(|follower| !follower.is_closed());
        }
        clients.joined.push(follower);
        let patience = clients.patience.unwrap_or(Duration::MAX);
        drop(clients);
        Joined { settings, answer, patience, _interest: self.call.interest(), flight: self }
    }

    /// `go` removes a client, and says whether it was still waiting. A run that can be taken
    /// over has one client at most, so it is then free for the next.
    #[expect(clippy::disallowed_methods, reason = "times a running request")]
    fn leave(self: &Arc<Self>, settings: &Settings, go: impl FnOnce(&mut Clients) -> bool) {
        let mut table = settings.table.lock();
        let mut clients = self.clients.lock();
        if go(&mut clients) && !clients.has_ended && self.sharing() == Some(Sharing::TakeOver) {
            self.offer(&mut table, now());
        }
    }

    pub(super) fn offer(self: &Arc<Self>, table: &mut Flights, now: std::time::Instant) {
        self.run.as_ref().inspect(|run| table.offer(run, Arc::clone(self), now));
    }

    fn sharing(&self) -> Option<Sharing> {
        self.run.as_ref().map(|run| run.fingerprint.sharing)
    }
}

/// Owns a flight. However it ends, its entry in the table is ended and nobody is left waiting.
pub(super) struct Leader {
    pub settings: Arc<Settings>,
    pub flight: Arc<Flight>,
    pub effect: Effect,
    pub format: Format,
    /// The sender of a write.
    pub writer: Option<SenderId>,
    /// Under [`Merge::One`](super::Merge::One), what keeps the visitor's other requests out.
    pub exclusive: Option<monitor::Entry>,
}

impl Leader {
    /// Runs `work` to its end, whether or not its first client stays.
    pub(super) fn run<E: Send + 'static>(
        self,
        work: Pin<Box<impl Future<Output = Answer<E>> + Send + 'static>>,
        interest: Interest,
    ) -> impl Future<Output = Answer<E>> + Send {
        let (flight, settings) = (Arc::clone(&self.flight), Arc::clone(&self.settings));
        let whole = Box::pin(async move {
            let mut response = work.await?;
            Ok(match Late::take(&mut response) {
                Some(late) => self.overrun(response, late),
                None => self.finish(response).await,
            })
        });
        Outlive::new(whole, move |whole| {
            flight.leave(&settings, |clients| mem::take(&mut clients.first));
            drop(interest);
            let window = if flight.run.is_some() { settings.window } else { Duration::ZERO };
            detach(carry_on(whole, flight, window));
        })
    }

    /// Passes on a 504, and stays in the table for as long as the call behind it runs.
    fn overrun(self, timed_out: Response<Body>, late: Late) -> Response<Body> {
        self.flight.leave(&self.settings, |clients| {
            let was_awaited = clients.count() > 0;
            (clients.first, clients.patience) = (false, Some(late.patience));
            for follower in clients.joined.drain(..) {
                let _ = follower.send(Some(Refusal::Timeout.response(self.format)));
            }
            was_awaited
        });
        detach(async move {
            if let Ok(Some(response)) = late.task.await {
                self.finish(response).await;
            }
        });
        timed_out
    }

    /// Delivers the answer to those who joined, and returns the first client's.
    async fn finish(mut self, mut response: Response<Body>) -> Response<Body> {
        let Some(sharing) = self.flight.sharing() else {
            if !is_open_ended(&response)
                && let Some(exclusive) = self.exclusive.take()
            {
                response.body_mut().hold(exclusive);
            }
            return response;
        };
        {
            let mut table = self.settings.table.lock();
            let alone = sharing != Sharing::ByKey && self.flight.clients.lock().count() == 1;
            if alone || !self.may_record(&response) {
                return self.deliver(&mut table, response, None);
            }
        }
        let patience = if self.effect == Effect::Read { READ_PATIENCE } else { WRITE_PATIENCE };
        if let Ok(Err(_)) = Box::pin(timeout(patience, response.body_mut().fill())).await {
            response = Refusal::OriginFailed.response(self.format);
        }
        let recording = Recording::of(&response).map(Arc::new);
        self.deliver(&mut self.settings.table.lock(), response, recording)
    }

    fn may_record(&self, response: &Response<Body>) -> bool {
        !self.settings.meter.observe && !is_open_ended(response) && response.body().may_fit()
    }

    #[expect(clippy::disallowed_methods, reason = "times a running request")]
    fn deliver(
        &self,
        table: &mut Flights,
        response: Response<Body>,
        recording: Option<Arc<Recording>>,
    ) -> Response<Body> {
        let mut clients = self.flight.clients.lock();
        let is_late = clients.patience.is_some() && self.effect != Effect::Read;
        let kept = self.keep_for(&response, clients.count(), is_late).map(|time| {
            let answer = recording.as_ref().map(|answer| (Arc::clone(answer), answer.size()));
            Kept { until: after(now(), time), answer, is_late }
        });
        let (first, mut joined) = (clients.first, self.end(table, &mut clients, kept));
        drop(clients);

        // An answer that cannot be copied goes to the newest client, as the likeliest to be still
        // looking. The first client of a read keeps it, since only the others can ask again.
        let first_keeps_it = recording.is_some() || (first && self.effect == Effect::Read);
        let newest = if first_keeps_it { None } else { joined.pop() };
        for follower in joined {
            let _ = follower.send(recording.as_ref().map(|recording| recording.replay()));
        }
        let Some(newest) = newest else { return response };
        let _ = newest.send(Some(response));
        Refusal::AlreadyDone.response(self.format)
    }

    /// For how long an answer waits for a repeat, if it does.
    fn keep_for(&self, answer: &Response<Body>, clients: usize, is_late: bool) -> Option<Duration> {
        let Settings { window, remember, .. } = *self.settings;
        let refusal = answer.extensions().get::<Refusal>();
        if self.flight.sharing() == Some(Sharing::ByKey) {
            return (refusal.is_none() && is_final(answer)).then_some(remember);
        }
        let is_worth_keeping = match refusal {
            // Whoever repeats a write that broke off must hear that it may have been processed.
            Some(refusal) => *refusal == Refusal::OriginFailed && self.effect != Effect::Read,
            None => !is_outage(answer.status()),
        };
        (clients == 0 && is_worth_keeping)
            .then(|| if is_late { remember.max(window) } else { window })
    }

    /// Takes the flight out of the table, and returns those who wait for it.
    fn end(
        &self,
        table: &mut Flights,
        clients: &mut Clients,
        kept: Option<Kept<Arc<Recording>>>,
    ) -> Vec<Follower> {
        clients.has_ended = true;
        self.writer.inspect(|&sender| table.write_ended(sender));
        self.flight.run.as_ref().inspect(|run| table.end(run, kept));
        mem::take(&mut clients.joined)
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        let is_in_table = self.flight.run.is_some() || self.writer.is_some();
        if is_in_table && !self.flight.clients.lock().has_ended {
            let mut table = self.settings.table.lock();
            self.end(&mut table, &mut self.flight.clients.lock(), None);
        }
    }
}

/// Whether asking again could bring no other answer. The rest say "not yet" or "try again".
fn is_final(answer: &Response<Body>) -> bool {
    !matches!(answer.status().as_u16(), 202 | 408 | 409 | 425 | 429)
        && !is_outage(answer.status())
        && !answer.headers().contains_key(RETRY_AFTER)
}

/// Runs a request whose first client has left. One that is still queued keeps its place for
/// `window`, and is dropped unsent if no repeat comes for it.
#[expect(clippy::disallowed_methods, reason = "times a running request")]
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
