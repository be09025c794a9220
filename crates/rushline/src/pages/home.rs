//! `/`: what a person has, what they wait for, and what they were just told.

use askama::Template;
use rushline_ledger::{Ledger, Millis, Refusal};

use super::{
    Shown, Visit,
    card::{Card, Load},
    order::{self, Notice, Receipt},
    voice::Voice,
};

#[derive(Template)]
#[template(path = "pages/html/home.html")]
struct Home<'a> {
    v: &'a Voice,
    name: &'a str,
    key: &'a str,
    notices: Vec<Notice>,
    blocked: Option<String>,
    in_basket: usize,
    has_room: bool,
    record: Record,
}

struct Record {
    opens: Option<Millis>,
    to_confirm: Vec<Card>,
    seats: Vec<Card>,
    /// With the reason that they would be passed over, if any.
    waits: Vec<(Card, Option<Refusal>)>,
    loads: Vec<Load>,
}

pub async fn page(visit: Visit) -> Shown {
    let asks = order::recalled(&visit.me, &visit.fields);
    let seen = visit.look(move |ledger, me, now| {
        let receipts = asks.into_iter().filter_map(|ask| Receipt::find(ledger, ask, now));
        (Record::of(ledger, me, now), receipts.collect::<Vec<_>>())
    });
    let (scene, (record, receipts)) = seen.await?;
    let v = &scene.voice;
    let blocked = scene.person.as_ref().and_then(|person| person.blocked.clone());
    let home = Home {
        v,
        name: visit.name(&scene),
        key: &scene.key,
        notices: receipts.iter().map(|receipt| receipt.notice(v)).collect(),
        blocked: blocked
            .map(|reason| v.refusal(&Refusal::Blocked { person: visit.me.id.clone(), reason })),
        in_basket: visit.basket.wishes().len(),
        has_room: visit.api.rooms.door().is_some(),
        record,
    };
    Ok(visit.show(&scene, "home", "", home))
}

impl Record {
    fn of(ledger: &Ledger, me: &str, now: Millis) -> Self {
        let account = ledger.account(me);
        let (to_confirm, seats) =
            Card::held(ledger, me).into_iter().partition(|card| card.pending().is_some());
        let waits = ledger.waits_of(account).filter_map(|(item, _)| {
            let why = ledger.held_back(me, &item.id, now);
            let why = why.filter(|why| !matches!(why, Refusal::Full { .. }));
            Some((Card::of(ledger, me, &item.id)?, why))
        });
        let amounts = ledger.seats_of(account).map(|(item, _, credits)| (item, credits));
        Self {
            opens: opens_for(ledger, me, now),
            to_confirm,
            seats,
            waits: waits.collect(),
            loads: Load::by_term(amounts, ledger.rules().credit_cap(account.person(), now)),
        }
    }
}

/// When their phase or their own appointment starts, if that is still to come.
fn opens_for(ledger: &Ledger, me: &str, now: Millis) -> Option<Millis> {
    let person = ledger.account(me).person();
    let phases = ledger.rules().phases_of(person);
    let next = phases.clone().filter_map(|phase| phase.opens).filter(|&at| at > now).min();
    let next = next.filter(|_| !phases.clone().any(|phase| phase.is_open(now)));
    next.max(person.opens.map(|opens| opens.at)).filter(|&at| at > now)
}
