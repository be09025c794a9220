//! What a person means to apply for. It is kept in their browser, and promises them nothing.

use std::{num::NonZeroU32, time::Duration};

use askama::Template;
use axum::response::IntoResponse;
use http::{HeaderName, HeaderValue, header, request::Parts};
use rushline_ledger::{Ask, Code, Credits, Id, Ledger, Millis, WaitlistMode, is_id};

use super::{
    Shown, Trouble, Visit,
    card::{Card, Load, Prospect},
    locale::Locale,
    waiting,
};
use crate::web::{
    Fields, Stamp, see_other,
    session::{Me, Sessions, SignedCookie},
};

pub const MOST_WISHES: usize = 20;
/// The bytes of ids that fit in a cookie.
const MOST_BYTES: usize = 2000;
const COOKIE: SignedCookie = SignedCookie("rushline_basket");
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// In the order that they are applied for.
#[derive(Clone, Default)]
pub struct Basket(Vec<Wish>);

#[derive(Clone)]
pub struct Wish {
    pub item: Id,
    pub quantity: Option<u32>,
    pub credits: Option<Credits>,
}

type Stored = (Id, Vec<(Id, Option<u32>, Option<u32>)>);

impl Wish {
    /// Each `item`, with its own `quantity.ID` and `credits.ID`, or else `quantity` and `credits`.
    pub fn all_in(fields: &Fields) -> Result<Vec<Self>, Trouble> {
        let wish = |item: &str| {
            let name = |all: &str| {
                let own = format!("{all}.{item}");
                if fields.given(&own).is_some() { own } else { all.to_owned() }
            };
            let quantity =
                fields.parsed::<NonZeroU32>(&name("quantity")).or(Err(Trouble::BadNumber))?;
            let credits = fields
                .parsed::<f64>(&name("credits"))
                .or(Err(Trouble::BadNumber))?
                .map(Credits::try_from);
            Ok(Self {
                item: Some(item).filter(|it| is_id(it)).ok_or(Trouble::BadForm)?.into(),
                quantity: quantity.map(u32::from).filter(|&quantity| quantity > 1),
                credits: credits.transpose().map_err(|_| Trouble::BadNumber)?,
            })
        };
        fields.all("item").take(MOST_WISHES + 1).map(wish).collect()
    }

    pub fn terms(&self) -> (Option<u32>, Option<Credits>) {
        (self.quantity, self.credits)
    }

    fn fields(&self) -> impl Iterator<Item = (String, String)> {
        let item = &self.item;
        let quantity = self.quantity.map(|it| (format!("quantity.{item}"), it.to_string()));
        let credits = self.credits.map(|it| (format!("credits.{item}"), it.to_string()));
        [("item".into(), item.to_string())].into_iter().chain(quantity).chain(credits)
    }
}

impl Basket {
    /// The next person at a shared computer does not get the last one's.
    pub fn of(sessions: &Sessions, me: &Me, request: &Parts) -> Self {
        let stored = sessions.cookie::<Stored>(&COOKIE, request).filter(|it| it.0 == me.id);
        let wishes = stored.into_iter().flat_map(|it| it.1).map(|(item, quantity, hundredths)| {
            Wish { item, quantity, credits: hundredths.map(Credits::from_hundredths) }
        });
        Self(wishes.collect())
    }

    pub fn wishes(&self) -> &[Wish] {
        &self.0
    }

    pub fn has(&self, item: &str) -> bool {
        self.position(item).is_some()
    }

    /// Whether it was there.
    pub fn remove(&mut self, item: &str) -> bool {
        self.position(item).map(|at| self.0.remove(at)).is_some()
    }

    fn position(&self, item: &str) -> Option<usize> {
        self.0.iter().position(|wish| wish.item == item)
    }

    fn put(&mut self, wish: Wish) -> Result<(), Trouble> {
        match self.position(&wish.item) {
            Some(at) => self.0[at] = wish,
            None => self.0.push(wish),
        }
        let bytes: usize = self.0.iter().map(|wish| wish.item.len()).sum();
        if self.0.len() > MOST_WISHES || bytes > MOST_BYTES {
            Err(Trouble::BasketFull)
        } else {
            Ok(())
        }
    }

    fn fields(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().flat_map(Wish::fields)
    }

    fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(self.fields()).finish()
    }
}

impl Visit {
    /// Unlike a session, it outlasts the browser's being closed.
    pub fn basket_cookie(&self) -> [(HeaderName, HeaderValue); 1] {
        let row = |it: &Wish| (it.item.clone(), it.quantity, it.credits.map(Credits::hundredths));
        let stored: Stored = (self.me.id.clone(), self.basket.0.iter().map(row).collect());
        let line = self.app.sessions.set_cookie(&COOKIE, &stored, KEPT_FOR, &self.request);
        let age = format!("; Max-Age={}", KEPT_FOR.as_secs());
        let lasting = HeaderValue::from_bytes(&[line.as_bytes(), age.as_bytes()].concat());
        [(header::SET_COOKIE, lasting.unwrap_or(line))]
    }
}

/// Adds each `item`, takes out `remove`, or moves `up` one place.
pub async fn change(mut visit: Visit) -> Shown {
    let (fields, wishes) = (visit.fields.clone(), Wish::all_in(&visit.fields)?);
    let are_known = visit.look(move |ledger, _, _| {
        wishes.iter().all(|wish| ledger.catalogue().get(&wish.item).is_some()).then_some(wishes)
    });
    for wish in are_known.await?.1.ok_or(Trouble::NoSuchItem)? {
        visit.basket.put(wish)?;
    }
    visit.basket.remove(fields.text("remove"));
    if let Some(at @ 1..) = visit.basket.position(fields.text("up")) {
        visit.basket.0.swap(at - 1, at);
    }
    let back = see_other(fields.given("back").unwrap_or("/basket"));
    Ok((visit.basket_cookie(), back).into_response())
}

#[derive(Template)]
#[template(path = "web/pages/html/basket.html")]
struct BasketPage<'a> {
    v: &'a Locale,
    stamp: &'a Stamp,
    basket: &'a Basket,
    plan: Plan,
    /// What a link from another device brings.
    brought: Basket,
    has_waitlists: bool,
    /// The way to applying leads through the waiting room.
    must_line_up: bool,
}

/// What applying for a basket would bring.
struct Plan {
    rows: Vec<(Wish, Card, Prospect)>,
    loads: Vec<Load>,
}

pub async fn page(visit: Visit) -> Shown {
    let basket = visit.basket.clone();
    let (scene, plan) =
        visit.look(move |ledger, me, now| Plan::of(ledger, me, basket, now)).await?;
    let mut brought = Wish::all_in(&visit.fields)?;
    let catalogue = &scene.locale.listing.catalogue;
    brought.retain(|wish| !visit.basket.has(&wish.item) && catalogue.get(&wish.item).is_some());
    let page = BasketPage {
        v: &scene.locale,
        stamp: &scene.stamp,
        basket: &visit.basket,
        plan,
        brought: Basket(brought),
        has_waitlists: scene.rules.waitlist != WaitlistMode::Off,
        must_line_up: waiting::is_outside(&visit.request),
    };
    Ok(visit.show(&scene, "basket", "", page))
}

impl Plan {
    fn of(ledger: &Ledger, me: &str, basket: Basket, now: Millis) -> Self {
        let mut rows = Vec::new();
        // Whatever has passed so far, to try each later item against.
        let mut together = Ask { overrides: vec![Code::Full], ..Ask::apply("", me, [""; 0]) };
        for wish in basket.0 {
            let Some(card) = Card::of(ledger, me, &wish.item) else { continue };
            let (quantity, credits) = wish.terms();
            let alone = Ask::apply("", me, [wish.item.clone()]);
            let mut prospect =
                Prospect::of(ledger, &Ask { waitlist: true, quantity, credits, ..alone }, now);
            if prospect.result.is_ok() {
                together.items.push(wish.item.clone());
                prospect.result = Prospect::of(ledger, &together, now).result.and(prospect.result);
                // A waitlist place conflicts with nothing, so later items are tried without it.
                if prospect.result.is_err() || prospect.is_waitlist() {
                    together.items.pop();
                }
            }
            rows.push((wish, card, prospect));
        }
        let account = ledger.account(me);
        let held = ledger.seats_of(account).map(|(item, _, credits)| (item, credits));
        let wanted = rows.iter().filter(|(_, card, _)| !card.is_held());
        let wanted =
            wanted.map(|(wish, card, _)| (&*card.item, card.item.credits_for(wish.credits)));
        let then = rows.iter().filter_map(|row| row.2.opens).min().unwrap_or(now);
        let cap = ledger.rules().credit_cap(account.person(), then);
        Self { loads: Load::by_term(held.chain(wanted), cap), rows }
    }

    fn next_opening(&self) -> Option<Millis> {
        self.rows.iter().filter_map(|row| row.2.opens).min()
    }

    fn is_all_to_come(&self) -> bool {
        self.rows.iter().all(|row| row.2.opens.is_some() || row.2.result.is_err())
    }

    /// One decision has one quantity and one choice of credits.
    fn can_go_together(&self) -> bool {
        self.rows.len() > 1 && self.rows.windows(2).all(|two| two[0].0.terms() == two[1].0.terms())
    }
}
