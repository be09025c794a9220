//! Decides whether a request runs, or gets the answer of an earlier one.

use std::{mem, sync::Arc, time::Duration};

use http::{Request, request::Parts};
use tokio::time::sleep;

use super::{
    Merge, Repeats, Settings,
    fingerprint::Fingerprint,
    flight::{Flight, Flights, Joined, Leader},
    kind::{Effect, Kind, Sharing},
    recording::Recording,
    sender::Sender,
    table::Earlier,
};
use crate::{
    body::Body,
    call::Call,
    clock::now,
    layer::{Answer, Next},
    monitor::Entry,
    refusal::{Format, Refusal},
    stats::Meter,
    visitor::Visitor,
};

impl Repeats {
    /// The guard without its count of calls, which in a gate is the bulkhead's.
    #[expect(clippy::disallowed_methods, reason = "gives the table its time")]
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
        let (format, visitor) = (Format::of(&head.headers), settings.visitor_of(&head));
        let is_person = visitor.as_ref().is_some_and(Visitor::is_person);
        let Kind { effect, sharing } = Kind::of(&head, settings.merge, is_person);
        let Settings { ignored_headers: headers, ignored_cookies: cookies, meter, .. } = &*settings;
        let (mut id, mut scope) = (None, None);
        if sharing.is_some() || effect != Effect::Read {
            let sender = Sender::new(&head, visitor.as_ref(), (settings.locate)(&head));
            (id, scope) = (sender.id(cookies), sharing.and_then(|sharing| sender.scope(sharing)));
        }
        let mut fingerprint = None;
        if let Some((from, sharing)) = id.zip(scope).zip(sharing) {
            if let Err(refusal) = body.receive().await {
                return Ok(meter.refuse(refusal, format));
            }
            fingerprint = (body.as_bytes()).map(|body| {
                Arc::new(Fingerprint::new(from, sharing, &head, body, headers, cookies))
            });
        }
        let exclusive = match settings.exclude_others(visitor.as_ref()) {
            Ok(exclusive) => exclusive,
            Err(refusal) => return Ok(refusal.response(format)),
        };
        let interest = Call::begin(visitor, fingerprint.is_some());
        let (call, writer) = (interest.call(), id.filter(|_| effect != Effect::Read));
        let mut may_wait = !meter.observe;
        let flight = loop {
            let Some(fingerprint) = &fingerprint else {
                writer.inspect(|&id| settings.table.lock().write_began(id, effect, now()));
                break Flight::new(Arc::clone(&call), None);
            };
            match settings.admit(fingerprint, effect, &call, mem::take(&mut may_wait)) {
                Admission::Run(flight) => break flight,
                Admission::Wait(lead) => Box::pin(sleep(lead)).await,
                Admission::Refuse(refusal) => return Ok(refusal.response(format)),
                Admission::Replay(recording) => return Ok(recording.replay()),
                Admission::Join(joined) => match Box::pin(joined.answer(format)).await {
                    Some(response) => return Ok(response),
                    None if effect == Effect::Read => break Flight::new(Arc::clone(&call), None),
                    None => return Ok(Refusal::AlreadyDone.response(format)),
                },
            }
        };
        head.extensions.insert(call);
        let work = Box::pin(next.run(Request::from_parts(head, body)));
        Leader { settings, flight, effect, format, writer, exclusive }.run(work, interest).await
    }
}

/// What happens to a request that may be a repeat.
enum Admission {
    Run(Arc<Flight>),
    /// It is to ask again after this long.
    Wait(Duration),
    Join(Joined),
    Replay(Arc<Recording>),
    Refuse(Refusal),
}

impl Settings {
    pub(super) fn visitor_of(&self, request: &Parts) -> Option<Visitor> {
        match &self.identify {
            Some(identify) => identify(request),
            None => Visitor::find(&request.headers, &request.extensions, &self.session_cookies),
        }
    }

    /// Under [`Merge::One`], what keeps the visitor's other requests out.
    fn exclude_others(&self, visitor: Option<&Visitor>) -> Result<Option<Entry>, Refusal> {
        let Some(visitor) = visitor.filter(|_| self.merge == Merge::One) else { return Ok(None) };
        let entry = self.monitor.enter(visitor, &self.scope);
        if entry.is_none() {
            self.meter.counters.refused.up();
        }
        if entry.is_some() || self.meter.observe { Ok(entry) } else { Err(Refusal::InProgress) }
    }

    #[expect(clippy::disallowed_methods, reason = "gives the table its time")]
    fn admit(
        self: &Arc<Self>,
        fingerprint: &Arc<Fingerprint>,
        effect: Effect,
        call: &Arc<Call>,
        may_wait: bool,
    ) -> Admission {
        let (now, mut table) = (now(), self.table.lock());
        if let Some(earlier) = table.find(fingerprint, now) {
            return self.repeat(earlier, call, &mut table);
        } else if may_wait && let Some(lead) = table.lead(fingerprint, effect, now) {
            return Admission::Wait(lead);
        }
        let near_miss =
            self.on_near_miss.as_ref().and_then(|it| Some((it, table.near_miss(fingerprint)?)));
        let run = table.begin(Arc::clone(fingerprint), effect, now);
        let flight = Flight::new(Arc::clone(call), Some(run));
        if fingerprint.sharing != Sharing::TakeOver {
            flight.offer(&mut table, now);
        }
        drop(table);
        if let Some((report, earlier)) = near_miss {
            fingerprint.stamp_against(&earlier).inspect(|header| report(header));
        }
        Admission::Run(flight)
    }

    #[expect(clippy::disallowed_methods, reason = "gives the table its time")]
    fn repeat(
        self: &Arc<Self>,
        earlier: Earlier<Arc<Flight>, Arc<Recording>>,
        call: &Arc<Call>,
        table: &mut Flights,
    ) -> Admission {
        let Meter { counters, observe } = &self.meter;
        let reused = matches!(earlier, Earlier::Different);
        (if reused { &counters.refused } else { &counters.repeats }).up();
        if *observe {
            // Outside observe mode this would not have run, so it outdates no earlier run.
            if let Earlier::InFlight(flight) = earlier {
                flight.offer(table, now());
            }
            return Admission::Run(Flight::new(Arc::clone(call), None));
        }
        match earlier {
            Earlier::InFlight(flight) => Admission::Join(flight.join(Arc::clone(self))),
            Earlier::Answered(recording) => Admission::Replay(recording),
            Earlier::Spent => Admission::Refuse(Refusal::AlreadyDone),
            Earlier::Different => Admission::Refuse(Refusal::KeyReused),
        }
    }
}
