//! A request from taking its slot to its response head.

use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response, StatusCode};
use http_body::Body as _;
use tokio::time::{Instant, timeout_at};

use super::kind::Kind;
use super::pool::{Partition, StreamSlot};
use super::slot::Slot;
use super::slots::Outcome;
use super::{Bulkhead, Settings, relay};
use crate::body::Body;
use crate::call::Call;
use crate::clock::{Silence, after};
use crate::layer::Answer;
use crate::message::{is_grpc, is_open_ended, is_outage};
use crate::refusal::{Format, Refusal};
use crate::timeout::Late;

/// How long a response head waits for its body, so that one which breaks off can still be refused.
const HOLD_BACK: Duration = Duration::from_secs(1);
/// The same for what may be a stream, whose reader wants each part as it comes.
const HOLD_BACK_STREAM: Duration = Duration::from_millis(10);

impl Bulkhead {
    /// Reads the start of the request's body, and then waits for a slot.
    pub(crate) async fn admit(
        self,
        request: &mut Request<Body>,
        call: Arc<Call>,
        format: Format,
    ) -> Result<Held, Refusal> {
        let Settings { partition, queue_timeout, holds_slot, meter, .. } = &*self.0;
        // A gRPC client may send no more until it has been answered.
        if request.body().as_bytes().is_none() && !is_grpc(request) {
            request.body_mut().receive().await.inspect_err(|_| meter.counters.refused.up())?;
        }
        let stream = match holds_slot {
            true => None,
            false => Some(partition.stream_slot(meter.observe).ok_or(Refusal::Busy)?),
        };
        let claim = (Some(&*call), Kind::of(request, partition.id));
        let slot = Slot::acquire(Arc::clone(partition), claim, *queue_timeout, meter).await?;
        call.set_running_in(Some(Arc::clone(&meter.counters)));
        let silence = Silence::watching(request.body_mut());
        if silence.upload.is_some() && !is_grpc(request) {
            slot.follow_client();
        }
        let is_form = format == Format::Page && !request.method().is_safe();
        Ok(Held { slot, stream, call, silence, format, is_form, settings: self.0 })
    }
}

/// A running call's hold on its slot.
pub(crate) struct Held {
    slot: Slot<Arc<Partition>>,
    /// Taken at the start, where calls hold no slot of the pool.
    stream: Option<StreamSlot>,
    format: Format,
    is_form: bool,
    pub call: Arc<Call>,
    pub silence: Silence,
    pub settings: Arc<Settings>,
}

#[expect(clippy::disallowed_methods, reason = "times a running call")]
impl Held {
    /// Counts the call, and waits for its response head unless the call is given up first.
    pub(crate) async fn watch<E>(&self, work: impl Future<Output = Answer<E>>) -> Answer<E> {
        let Settings { timeout, give_up, meter, .. } = &*self.settings;
        meter.counters.calls.up();
        // Where the timeout comes first, one timer is enough.
        let may_give_up = meter.observe || timeout.is_none_or(|length| length > *give_up);
        let mut answer = tokio::select! {
            biased;
            answer = work => answer,
            () = self.given_up(), if may_give_up => {
                meter.counters.timeouts.up();
                Ok(Refusal::Timeout.response(self.format))
            }
        };
        meter.counters.took(self.silence.began.elapsed());
        if let Ok(response) = &mut answer
            && response.body().as_bytes().is_none()
        {
            Box::pin(self.read_ahead(response)).await;
        }
        if is_error(&answer) {
            meter.counters.errors.up();
        }
        answer
    }

    /// Takes note of what an answer says about the service.
    pub(crate) fn judge<E>(&mut self, answer: &Answer<E>) {
        match outcome_of(answer) {
            Outcome::Failed => self.slot.fail(),
            outcome => self.slot.outcome = outcome,
        }
    }

    /// Says that the service is kept waiting by the client from now on.
    pub(super) fn follow_client(&self) {
        self.slot.follow_client();
    }

    /// Frees the slot once the service has finished the work behind `response`.
    pub(crate) fn release_after(self, mut response: Response<Body>) -> Response<Body> {
        let Some(late) = Late::take(&mut response) else { return self.finish(response) };
        self.outlast(late).attach(&mut response);
        response
    }

    /// Gives a body a moment to arrive. If it breaks off, the response becomes a refusal.
    async fn read_ahead(&self, response: &mut Response<Body>) {
        if is_open_ended(response) || !response.body().may_fit() {
            return;
        }
        let body = response.body_mut();
        let is_whole_or_nothing = self.is_form || body.size_hint().exact().is_some();
        let hold = if is_whole_or_nothing { HOLD_BACK } else { HOLD_BACK_STREAM };
        let mut deadline = Instant::now() + hold;
        if let Settings { timeout: Some(length), cancel_at_timeout: true, .. } = *self.settings {
            deadline = deadline.min(after(self.silence.began, length));
        }
        if let Ok(Err(_)) = timeout_at(deadline, body.fill()).await {
            *response = Refusal::OriginFailed.response(self.format);
        }
    }

    /// Ends when the service has been silent for so long that the slot is taken back.
    pub(super) async fn given_up(&self) {
        let Settings { give_up, meter, .. } = &*self.settings;
        self.silence.lasts(*give_up).await;
        while meter.observe && self.call.is_wanted() {
            tokio::time::sleep(*give_up).await;
        }
        Box::pin(self.slot.partition.take_back(*give_up)).await;
    }

    /// Keeps the slot for a call that has timed out, until it ends.
    fn outlast(self, Late { mut task, patience }: Late) -> Late {
        let task = tokio::spawn(async move {
            tokio::select! {
                biased;
                response = &mut task => {
                    let mut response = response.ok()??;
                    self.read_ahead(&mut response).await;
                    Some(self.finish(response))
                }
                () = self.given_up() => {
                    task.abort();
                    None
                }
            }
        });
        Late { task, patience }
    }

    /// Frees the slot if the response is complete, and otherwise has it freed when it is.
    fn finish(mut self, mut response: Response<Body>) -> Response<Body> {
        let partition = &self.slot.partition;
        if !is_outage(response.status()) && response.extensions().get::<Refusal>().is_none() {
            partition.note_answer();
        }
        if is_open_ended(&response) {
            let stream = self.stream.take();
            let Some(stream) =
                stream.or_else(|| partition.stream_slot(self.settings.meter.observe))
            else {
                return Refusal::Busy.response(self.format);
            };
            if response.status().is_informational() {
                response.extensions_mut().insert(stream);
            } else {
                response.body_mut().hold(stream);
            }
            return response;
        }
        if response.body().as_bytes().is_some() {
            return response;
        }
        let reader = self.call.interest();
        relay::spawn(self, response, reader)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.call.set_running_in(None);
    }
}

/// A timeout has a counter of its own, and a full bulkhead further in is no error.
fn is_error<E>(answer: &Answer<E>) -> bool {
    let Ok(response) = answer else { return true };
    response.status().is_server_error()
        && !matches!(response.extensions().get(), Some(Refusal::Timeout | Refusal::Busy))
}

/// What the client or another guard caused says nothing of the service.
fn outcome_of<E>(answer: &Answer<E>) -> Outcome {
    let Ok(response) = answer else { return Outcome::Failed };
    let status = response.status();
    match response.extensions().get() {
        Some(Refusal::Timeout | Refusal::OriginFailed | Refusal::Unreachable) => Outcome::Failed,
        Some(_) => Outcome::Unknown,
        None if is_outage(status) => Outcome::Failed,
        // Such an answer is no measure of the service's work, and one client can cause many.
        None if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            Outcome::Unknown
        }
        None => Outcome::Answered,
    }
}
