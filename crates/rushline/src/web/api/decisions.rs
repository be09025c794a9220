//! Apply, check, cancel and confirm, singly or in a batch.

use axum::extract::{Request, State};
use http::HeaderMap;
use rushline_ledger::{Action, Answer, Ask, Code, Credits, Id, Ids, Outcome, Seq, Span};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Reply,
    extract::{About, Viewer, parse},
    openapi::{AnyId, BatchCommand, IdempotencyKey, Items, PersonId, Problems},
};
use crate::{
    service::{Caller, Command, Unavailable, check_id, check_key},
    web::{App, Problem},
};

const MOST_COMMANDS: usize = 1000;

/// What is asked for one person. It is met in full or not at all.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Application {
    // These three are for a batch only, and described with it.
    #[schema(ignore)]
    action: Option<Verb>,
    #[schema(ignore, value_type = Option<String>)]
    person: Option<Id>,
    #[schema(ignore, value_type = Option<String>)]
    key: Option<Id>,
    #[schema(value_type = Vec<AnyId>, min_items = 1, max_items = 100)]
    items: Ids,
    /// Seats to give up if `items` are granted.
    #[schema(value_type = Option<Vec<AnyId>>, max_items = 100)]
    drop: Option<Ids>,
    /// Join the waitlist if the one item asked for is full.
    waitlist: Option<bool>,
    /// Seats wanted in each item. The default is 1.
    #[schema(minimum = 1)]
    quantity: Option<u32>,
    /// For items that offer a choice. The default is the lowest.
    #[schema(value_type = Option<f64>, minimum = 0)]
    credits: Option<Credits>,
    /// Keep the seats only this long, unless they are confirmed.
    #[schema(value_type = Option<String>, example = "10m")]
    hold: Option<Span>,
    /// Refusal codes to waive. For operators only, with a `reason`.
    #[serde(rename = "override")]
    #[schema(value_type = Option<Vec<String>>)]
    overrides: Option<Vec<Code>>,
    #[schema(max_length = 1000)]
    reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verb {
    Apply,
    Check,
    Cancel,
    Confirm,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Decided {
    /// In a batch only.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    /// `granted`, `waitlisted`, `held` or `cancelled`.
    #[schema(value_type = String)]
    outcome: Outcome,
    /// False if it was so already.
    changed: bool,
    /// The journal entry that records this. For a check, the last entry so far.
    #[schema(value_type = u64)]
    seq: Seq,
    /// The place on the waitlist, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum BatchAnswer {
    Decided(Decided),
    #[schema(value_type = super::openapi::ProblemBody)]
    Problem(Problem),
}

macro_rules! single {
    ($name:ident, $verb:expr, $body:ident, $summary:literal) => {
        #[doc = $summary]
        #[utoipa::path(post, path = concat!("/v1/people/{id}/", stringify!($name)), tag = "seats",
                    params(PersonId, IdempotencyKey), request_body = $body,
                    responses((status = 200, description = "Decided", body = Decided), Problems))]
        pub async fn $name(
            State(app): State<App>,
            About(caller, person): About,
            request: Request,
        ) -> Reply<Decided> {
            decide(&app, &caller, $verb, person, request).await
        }
    };
}

single!(apply, Verb::Apply, Application, "Take seats, swap them, hold them or wait");
single!(check, Verb::Check, Application, "What applying would answer; changes nothing");
single!(cancel, Verb::Cancel, Items, "Give up seats, or leave waitlists");
single!(confirm, Verb::Confirm, Items, "Turn holds and offers into grants");

async fn decide(
    app: &App,
    caller: &Caller,
    verb: Verb,
    person: Id,
    request: Request,
) -> Reply<Decided> {
    let (parts, body) = request.into_parts();
    let application: Application = parse(&app.bytes(body).await?)?;
    if application.action.is_some() || application.person.is_some() || application.key.is_some() {
        return Err(Problem::bad_request("`action`, `person` and `key` belong in /v1/batch only."));
    }
    let command = application.command(caller, verb, person, idempotency_key(&parts.headers))?;
    Ok(axum::Json(decided(app.service.run(caller, command).await?, None)?))
}

/// Up to 1,000 commands, decided in order and stored with one commit
///
/// Each has an `action` and a `person`, and stands or falls by itself.
#[utoipa::path(post, path = "/v1/batch", tag = "seats", params(IdempotencyKey),
    request_body = Vec<BatchCommand>,
    responses((status = 200, description = "The answers, in order", body = Vec<BatchAnswer>), Problems))]
pub async fn batch(
    State(app): State<App>,
    Viewer(caller): Viewer,
    request: Request,
) -> Reply<Vec<BatchAnswer>> {
    let (parts, body) = request.into_parts();
    let body = app.bytes(body).await?;
    // Refused before parsing, which would take time from the requests already queued.
    if app.service.is_busy() {
        return Err(Unavailable::Busy.into());
    }
    let applications: Vec<Application> = parse(&body)?;
    if applications.len() > MOST_COMMANDS {
        let count = applications.len();
        let detail =
            format!("A batch holds at most {MOST_COMMANDS} commands, and this has {count}.");
        return Err(Problem::new(http::StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail));
    }
    let shared_key = idempotency_key(&parts.headers);
    check_key(shared_key)?;
    let mut commands = Vec::with_capacity(applications.len());
    for (index, application) in applications.into_iter().enumerate() {
        let command = application.in_batch(&caller, shared_key, index);
        commands.push(command.map_err(|mut it| {
            it.detail = format!("Command [{index}]: {} Nothing was done.", it.detail).into();
            it
        })?);
    }
    let answers = app.service.run_all(&caller, commands).await?.into_iter();
    let shown = answers.map(|answer| {
        decided(answer, Some(200)).map_or_else(BatchAnswer::Problem, BatchAnswer::Decided)
    });
    Ok(axum::Json(shown.collect()))
}

fn idempotency_key(headers: &HeaderMap) -> Option<&[u8]> {
    headers.get("idempotency-key").map(|key| key.as_bytes())
}

fn decided(answer: Answer, status: Option<u16>) -> Result<Decided, Problem> {
    let Answer { result, changed, seq, position } = answer;
    let outcome = result.map_err(|refusal| Problem::refused(refusal, Some(seq)))?;
    Ok(Decided { status, outcome, changed, seq, position })
}

impl Application {
    fn in_batch(
        mut self,
        caller: &Caller,
        shared_key: Option<&[u8]>,
        index: usize,
    ) -> Result<Command, Problem> {
        let verb = self.action.ok_or_else(|| Problem::bad_request("`action` is missing."))?;
        let person =
            self.person.take().ok_or_else(|| Problem::bad_request("`person` is missing."))?;
        check_id("person", &person)?;
        if let Some(own) = self.key.take() {
            return self.command(caller, verb, person, Some(own.as_bytes()));
        }
        // Each command's key is derived from the batch's key and its position.
        let derived = shared_key.map(|key| {
            *blake3::Hasher::new().update(&index.to_le_bytes()).update(key).finalize().as_bytes()
        });
        self.command(caller, verb, person, derived.as_ref().map(|key| &key[..]))
    }

    fn command(
        self,
        caller: &Caller,
        verb: Verb,
        person: Id,
        key: Option<&[u8]>,
    ) -> Result<Command, Problem> {
        let ask = Ask {
            by: caller.name.clone(),
            person,
            action: match verb {
                Verb::Apply | Verb::Check => Action::Apply,
                Verb::Cancel => Action::Cancel,
                Verb::Confirm => Action::Confirm,
            },
            items: self.items,
            drop: self.drop.unwrap_or_default(),
            waitlist: self.waitlist.unwrap_or_default(),
            quantity: self.quantity,
            credits: self.credits,
            hold_ms: self.hold.map(Span::millis),
            overrides: self.overrides.unwrap_or_default(),
            reason: self.reason,
            key: None,
        };
        let command = if verb == Verb::Check { Command::check } else { Command::decide };
        Ok(command(caller, ask, key)?)
    }
}
