//! `/item`, where one applies, swaps or waits, and the question before giving something up.

use askama::Template;
use rushline_ledger::{Action, Ask, CreditChoice, Id, Ledger, Millis, Refusal};

use super::{
    Shown, Trouble, Visit,
    card::{Card, Mine, Prospect, is_over},
    locale::Locale,
};
use crate::web::{Stamp, see_other};

#[derive(Template)]
#[template(path = "web/pages/html/item.html")]
struct ItemPage<'a> {
    v: &'a Locale,
    stamp: &'a Stamp,
    card: &'a Card,
    offer: Offer,
    most: u32,
    is_in_basket: bool,
}

/// What they can do about an item.
struct Offer {
    /// Once the seats that are in the way have been given up.
    prospect: Prospect,
    /// Their other seats in its term, and whether each is in the way.
    others: Vec<(Id, bool)>,
}

#[derive(Template)]
#[template(path = "web/pages/html/cancel.html")]
struct Question<'a> {
    v: &'a Locale,
    stamp: &'a Stamp,
    card: &'a Card,
    prospect: Prospect,
}

pub async fn page(visit: Visit) -> Shown {
    let id = Id::from(visit.fields.text("id"));
    let seen = visit.look(move |ledger, me, now| {
        let card = Card::of(ledger, me, &id)?;
        Some((Offer::of(ledger, me, &card, now), card))
    });
    let (scene, seen) = seen.await?;
    let (offer, card) = seen.ok_or(Trouble::NoSuchItem)?;
    let page = ItemPage {
        v: &scene.locale,
        stamp: &scene.stamp,
        card: &card,
        offer,
        most: scene.rules.max_quantity,
        is_in_basket: visit.basket.has(&card.item.id),
    };
    Ok(visit.show(&scene, "search", card.name(), page))
}

pub async fn ask_before_cancelling(visit: Visit) -> Shown {
    let id = Id::from(visit.fields.text("item"));
    let seen = visit.look(move |ledger, me, now| {
        let card = Card::of(ledger, me, &id).filter(Card::is_mine)?;
        let ask = Ask::new(Action::Cancel, "", me, [id]);
        Some((card, Prospect::of(ledger, &ask, now)))
    });
    let (scene, seen) = seen.await?;
    let Some((card, prospect)) = seen else { return Ok(see_other("/")) };
    let question = Question { v: &scene.locale, stamp: &scene.stamp, card: &card, prospect };
    Ok(visit.show(&scene, "home", &scene.locale.say(card.cancel_label()), question))
}

impl Offer {
    fn of(ledger: &Ledger, me: &str, card: &Card, now: Millis) -> Self {
        let mut ask = Ask { waitlist: true, ..Ask::apply("", me, [card.item.id.clone()]) };
        let mut prospect = Prospect::of(ledger, &ask, now);
        while let Some(Refusal::Clash { with, .. } | Refusal::SameCourse { with, .. }) =
            prospect.refusal()
        {
            ask.drop.push(with.clone());
            prospect = Prospect::of(ledger, &ask, now);
        }
        let held = ledger.seats_of(ledger.account(me)).map(|(item, ..)| item);
        let others = held.filter(|it| it.term == card.item.term && it.id != card.item.id);
        let others = others.filter(|it| ask.drop.contains(&it.id) || !is_over(it, now));
        Self {
            prospect,
            others: others.map(|it| (it.id.clone(), ask.drop.contains(&it.id))).collect(),
        }
    }

    fn is_swap(&self) -> bool {
        self.others.iter().any(|&(_, is_in_the_way)| is_in_the_way)
    }

    /// Whether giving up another seat would answer the refusal.
    fn needs_room(&self) -> bool {
        let refusal = self.prospect.refusal();
        matches!(refusal, Some(Refusal::CreditLimit { .. } | Refusal::Limit { tag: Some(_), .. }))
            && !self.others.is_empty()
    }

    fn can_try(&self) -> bool {
        self.prospect.result.is_ok() || self.needs_room()
    }

    /// The id of the words on the button.
    fn verb(&self) -> &'static str {
        match self.prospect.is_waitlist() {
            true => "join",
            false if self.is_swap() || self.needs_room() => "swap",
            false => "apply",
        }
    }
}

impl ItemPage<'_> {
    fn quantity(&self) -> u32 {
        if let Mine::Seat { quantity, .. } = self.card.mine { quantity } else { 1 }
    }

    fn has_choices(&self) -> bool {
        self.most > 1 || !matches!(self.card.item.credits, None | Some(CreditChoice::Fixed(_)))
    }
}
