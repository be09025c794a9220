//! A request from taking its slot to its response head.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use http::{Request, Response};

use super::pool::{Lane, Slot};
use super::{Settings, relay};
use crate::body::Body;
use crate::call::{Call, Outlive, detach};
use crate::clock::Silence;
use crate::layer::{Answer, Next};
use crate::message::{header_starts_with, is_open_ended, is_outage};
use crate::refusal::{Format, Refusal};
use crate::timeout::{Late, TimeLimit};

pub(super) async fn guard<N: Next>(
    settings: Arc<Settings>,
    mut request: Request<Body>,
    next: N,
) -> Answer<N::Error> {
    let Settings { lane, queue_timeout, meter, .. } = &*settings;
    let format = Format::of(request.headers());
    let (call, _interest) = Call::of(&mut request);
    // A gRPC client may send no more until it has been answered.
    if request.body().as_bytes().is_none()
        && !header_starts_with(request.headers(), http::header::CONTENT_TYPE, "application/grpc")
        && let Err(error) = request.body_mut().fill().await
    {
        return Ok(meter.refuse(Refusal::of_request_body(&*error), format));
    }
    let slot = match Slot::acquire(Arc::clone(lane), Some(&call), *queue_timeout, meter).await {
        Ok(slot) => slot,
        Err(refusal) => return Ok(refusal.response(format)),
    };
    call.set_running_in(Some(Arc::clone(&meter.counters)));
    let silence = Silence::watching(request.body_mut());
    let work = Box::pin(next.run(request));
    let held = Held { slot, call, silence, format, settings };
    Outlive::new(Box::pin(held.run(work)), detach).await
}

/// A running call's hold on its slot.
pub(super) struct Held {
    slot: Slot<Arc<Lane>>,
    call: Arc<Call>,
    format: Format,
    pub silence: Silence,
    pub settings: Arc<Settings>,
}

impl Held {
    async fn run<E>(
        self,
        work: impl Future<Output = Answer<E>> + Send + Unpin + 'static,
    ) -> Answer<E> {
        let Settings { breaker, meter, .. } = &*self.settings;
        let began = self.silence.began.into_std();
        let attempt = match breaker.as_ref().map(|breaker| breaker.attempt(meter, began)) {
            Some(None) => return Ok(Refusal::OriginDown.response(self.format)),
            attempt => attempt.flatten(),
        };
        meter.counters.calls.up();
        let answer = self.head(work).await;
        meter.counters.took(self.silence.began.elapsed());
        if is_error(&answer) {
            meter.counters.errors.up();
        }
        if let Some(attempt) = { attempt } {
            attempt.answered(&answer, self.call.visitor.as_ref());
        }
        let mut response = answer?;
        match Late::take(&mut response) {
            Some(late) => self.outlast(late).attach(&mut response),
            None => response = self.finish(response).await,
        }
        Ok(response)
    }

    /// Waits for the response head, until the timeout or until the call is given up.
    async fn head<E>(
        &self,
        work: impl Future<Output = Answer<E>> + Send + Unpin + 'static,
    ) -> Answer<E> {
        let Settings { timeout, cancel_at_timeout, give_up, meter, .. } = &*self.settings;
        let limit = timeout.map(|length| TimeLimit { length, cancels: *cancel_at_timeout });
        let answer = async {
            match limit {
                Some(limit) => limit.wait(work, &self.silence, self.format, meter).await,
                None => work.await,
            }
        };
        // Where the timeout comes first, one timer is enough.
        let may_give_up = meter.observe || timeout.is_none_or(|length| length > *give_up);
        tokio::select! {
            biased;
            answer = answer => answer,
            () = self.given_up(), if may_give_up => {
                meter.counters.timeouts.up();
                Ok(Refusal::Timeout.response(self.format))
            }
        }
    }

    /// Ends when the service has been silent for so long that the slot is taken back.
    pub(super) async fn given_up(&self) {
        let Settings { give_up, meter, .. } = &*self.settings;
        self.silence.lasts(*give_up).await;
        while meter.observe && self.call.is_wanted() {
            tokio::time::sleep(*give_up).await;
        }
        Box::pin(self.slot.lane.take_back(*give_up)).await;
    }

    /// Keeps the slot for a call that has timed out, until it ends.
    fn outlast(self, Late { mut task, patience }: Late) -> Late {
        let task = tokio::spawn(async move {
            tokio::select! {
                biased;
                response = &mut task => Some(self.finish(response.ok()??).await),
                () = self.given_up() => {
                    task.abort();
                    None
                }
            }
        });
        Late { task, patience }
    }

    /// Frees the slot if the response is complete, and otherwise has it freed when it is.
    async fn finish(self, mut response: Response<Body>) -> Response<Body> {
        let lane = &self.slot.lane;
        if !is_outage(response.status()) && response.extensions().get::<Refusal>().is_none() {
            lane.note_answer();
        }
        if is_open_ended(&response) {
            let Some(stream) = lane.stream_slot(self.settings.meter.observe) else {
                return Refusal::Busy.response(self.format);
            };
            if response.status().is_informational() {
                response.extensions_mut().insert(stream);
            } else {
                response.body_mut().inspect(move || _ = &stream);
            }
            return response;
        }
        let body = response.body_mut();
        if let Poll::Ready(Err(error)) = poll_fn(|cx| Poll::Ready(body.poll_fill(cx))).await {
            body.end_with(Err(error));
        }
        if body.as_bytes().is_some() {
            return response;
        }
        let reader = self.call.interest();
        response.map(|body| relay::spawn(self, body, reader))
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
