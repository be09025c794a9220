use std::collections::BTreeMap;

use axum::{Json, extract::State, response::IntoResponse};
use http::header;
use rushline_ledger::{Credits, Id, Ledger, Millis, Outcome, Refusal, Seq};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    extract::About,
    openapi::{PersonId, Problems},
};
use crate::web::{App, Problem};

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Person)]
pub struct PersonView {
    #[schema(value_type = String)]
    id: Id,
    name: String,
    email: String,
    #[schema(value_type = Vec<String>)]
    groups: Vec<Id>,
    #[schema(value_type = Vec<String>)]
    completed: Vec<Id>,
    /// Over all terms.
    #[schema(value_type = f64)]
    credits: Credits,
    /// The cap that holds for them now, in each term. Null for none.
    #[schema(value_type = Option<f64>)]
    max_credits: Option<Credits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    opens: Option<Millis>,
    /// Present, with any reason, if they may not apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked: Option<String>,
    seats: Vec<SeatView>,
    waiting: Vec<WaitView>,
    /// The columns imported with `--keep`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false)]
    kept: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Seat)]
struct SeatView {
    #[schema(value_type = String)]
    item: Id,
    #[schema(value_type = String)]
    term: Id,
    quantity: u32,
    #[schema(value_type = f64)]
    credits: Credits,
    /// `granted`, or until it is confirmed, `held` or `offered`.
    #[schema(value_type = String)]
    state: Outcome,
    /// When a hold or an offer lapses.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    until: Option<Millis>,
    /// The journal entry that gave the seat.
    #[schema(value_type = u64)]
    seq: Seq,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Wait)]
struct WaitView {
    #[schema(value_type = String)]
    item: Id,
    /// Counted from 1.
    position: usize,
}

/// What one person holds and waits for
#[utoipa::path(get, path = "/v1/people/{id}", operation_id = "get_person", tag = "people",
    params(PersonId), responses((status = 200, description = "The person", body = PersonView), Problems))]
pub async fn show(
    State(app): State<App>,
    About(caller, id): About,
) -> Result<impl IntoResponse, Problem> {
    let view =
        app.service.read(&caller, move |ledger, now| PersonView::of(ledger, id, now)).await??;
    // Unlike a key, a cookie does not keep a shared cache from handing `me` to the next person.
    let no_store = caller.person().map(|_| [(header::CACHE_CONTROL, "no-store")]);
    Ok((no_store, Json(view)))
}

impl PersonView {
    pub(super) fn of(ledger: &Ledger, id: Id, now: Millis) -> Result<Self, Refusal> {
        let account = ledger.known_account(&id)?;
        let person = account.person();
        let seats = ledger.seats_of(account).map(|(item, seat, credits)| SeatView {
            item: item.id.clone(),
            term: item.term.clone(),
            quantity: seat.quantity,
            credits,
            state: seat.state(),
            until: seat.pending().map(|pending| pending.until),
            seq: seat.seq,
        });
        let seats: Vec<_> = seats.collect();
        let waits = ledger.waits_of(account);
        Ok(Self {
            id,
            name: person.name.clone(),
            email: person.email.clone(),
            groups: person.groups.clone(),
            completed: person.completed.clone(),
            credits: seats.iter().map(|seat| seat.credits).sum(),
            max_credits: ledger.rules().credit_cap(person, now),
            opens: person.opens.map(|opens| opens.at),
            blocked: person.blocked.clone(),
            seats,
            waiting: waits
                .map(|(item, position)| WaitView { item: item.id.clone(), position })
                .collect(),
            kept: person.kept.clone(),
        })
    }
}
