//! `/`: what a person has, what they wait for, and what they were just told.

use askama::Template;
use rushline_gate::room::Room;
use rushline_ledger::{Ledger, Millis, Refusal};

use super::{
    Shown, Visit,
    card::{Card, Load, is_over},
    locale::Locale,
    order::{self, Notice, Receipt},
};
use crate::{service::Opening, web::Stamp};

#[derive(Template)]
#[template(path = "web/pages/html/home.html")]
struct Home<'a> {
    v: &'a Locale,
    name: &'a str,
    stamp: &'a Stamp,
    notices: Vec<Notice>,
    /// Why they cannot apply at all.
    barred: Option<String>,
    in_basket: usize,
    /// Where to give up their slot, if there is a waiting room.
    finish_at: Option<String>,
    record: Record,
}

struct Record {
    opening: Opening,
    to_confirm: Vec<Card>,
    seats: Vec<Card>,
    past: Vec<Card>,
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
    let v = &scene.locale;
    let blocked = scene.person.as_ref().and_then(|person| person.blocked.clone());
    let blocked = blocked.map(|reason| Refusal::Blocked { person: visit.me.id.clone(), reason });
    let rule = rushline_ledger::Opening::Phase;
    let no_phase = Refusal::NotOpen { item: Default::default(), rule, opens: None };
    let barred = blocked.or((record.opening == Opening::Never).then_some(no_phase));
    let home = Home {
        v,
        name: visit.name(&scene),
        stamp: &scene.stamp,
        notices: receipts.iter().map(|receipt| receipt.notice(v)).collect(),
        barred: barred.map(|refusal| v.refusal(&refusal)),
        in_basket: visit.basket.wishes().len(),
        finish_at: visit.app.rooms.active().map(|_| Room::leave_path(Some(&visit.me.id))),
        record,
    };
    Ok(visit.show(&scene, "home", "", home))
}

impl Record {
    fn of(ledger: &Ledger, me: &str, now: Millis) -> Self {
        let account = ledger.account(me);
        let mut held = Card::held(ledger, me);
        // Bookings by their day; courses as they were taken.
        held.sort_by_key(|card| card.item.date().filter(|_| card.item.course.is_empty()));
        let (to_confirm, held): (Vec<_>, Vec<_>) =
            held.into_iter().partition(|card| card.pending().is_some());
        let (past, seats): (Vec<_>, Vec<_>) =
            held.into_iter().partition(|card| is_over(&card.item, now));
        let waits = ledger.waits_of(account).filter_map(|(item, _)| {
            let why = ledger.held_back(me, &item.id, now);
            let why = why.filter(|why| !matches!(why, Refusal::Full { .. }));
            Some((Card::of(ledger, me, &item.id)?, why))
        });
        let amounts = ledger.seats_of(account).map(|(item, _, credits)| (item, credits));
        let mut loads = Load::by_term(amounts, ledger.rules().credit_cap(account.person(), now));
        loads.retain(|load| seats.iter().chain(&to_confirm).any(|it| it.item.term == load.term));
        Self {
            opening: Opening::of(ledger, me, now),
            to_confirm,
            seats,
            waits: waits.collect(),
            past,
            loads,
        }
    }

    fn opens(&self) -> Option<Millis> {
        if let Opening::At(opens) = self.opening { Some(opens) } else { None }
    }
}
