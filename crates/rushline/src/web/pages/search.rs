//! `/search`, and the seat counts that keep a page fresh.

use std::collections::BTreeMap;

use askama::Template;
use axum::{Json, response::IntoResponse};
use http::{StatusCode, header};
use jiff::civil::Weekday;
use rushline_ledger::{DayNames, Id, Millis};
use serde::Serialize;

use super::{
    Shown, Visit,
    basket::Basket,
    card::{Badge, Card, Prospect, Seats, earliest_date},
    locale::Locale,
    paging::{Pager, rows_before},
};
use crate::{
    service::{
        clock,
        search::{Index, Search},
    },
    web::{Fields, Stamp},
};

const PAGE: usize = 20;
const MOST_COUNTS: usize = 100;
/// More than this would be no help in a menu. Typing one as a word still finds it.
const MOST_CHOICES: usize = 60;

#[derive(Template)]
#[template(path = "web/pages/html/search.html")]
struct Results<'a> {
    v: &'a Locale,
    stamp: &'a Stamp,
    here: &'a str,
    fields: &'a Fields,
    index: &'a Index,
    basket: &'a Basket,
    is_bad: bool,
    total: usize,
    rows: Vec<(Card, Prospect)>,
    pager: Pager,
}

pub async fn page(visit: Visit) -> Shown {
    let (fields, listing) = (&*visit.fields, visit.app.service.recent_listing().await?);
    let search = search_in(fields);
    let (mut total, mut ids) = (0, Vec::new());
    if let Some(search) = &search {
        let found = listing.find(search).await;
        let shown = found.best_first().skip(rows_before(fields, PAGE)).take(PAGE);
        ids.extend(shown.filter_map(|at| Some(listing.catalogue.nth(at)?.item.id.clone())));
        total = found.all.count_ones(..);
    }
    let seen = visit.look(move |ledger, me, now| {
        let row = |id: &Id| Some((Card::of(ledger, me, id)?, Prospect::plain(ledger, me, id, now)));
        ids.iter().filter_map(row).collect()
    });
    let (scene, rows) = seen.await?;
    let results = Results {
        v: &scene.locale,
        stamp: &scene.stamp,
        here: &visit.frame.here,
        fields,
        index: listing.index().await,
        basket: &visit.basket,
        is_bad: search.is_none(),
        total,
        rows,
        pager: Pager::new(fields, PAGE, total),
    };
    let status = if search.is_some() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    Ok((status, visit.show(&scene, "search", "", results)).into_response())
}

fn search_in(fields: &Fields) -> Option<Search> {
    let mut search = Search::default().with_words(fields.text("q")).ok()?;
    if let Some(day) = fields.given("day") {
        search = search.with_day(day).ok()?;
    }
    search.tag = fields.given("tag").map(String::from);
    search.term = fields.given("term").map(String::from);
    search.free = fields.is_on("free").then_some(true);
    search.not_over_on = (!fields.is_on("past")).then(|| earliest_date(clock::now()));
    Some(search)
}

impl Results<'_> {
    fn weekdays(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let week = Weekday::Monday.cycle_forward().take(7);
        week.map(|day| (DayNames::of(day).key, self.v.weekday(day)))
    }

    /// Each menu that has a choice to offer.
    fn menus(&self) -> impl Iterator<Item = (&'static str, Vec<&Id>)> {
        let tags: Vec<_> = self.index.tags().take(MOST_CHOICES + 1).collect();
        let terms: Vec<_> = self.index.terms().take(MOST_CHOICES + 1).collect();
        let menus = [("tag", 1, tags), ("term", 2, terms)].into_iter();
        let useful = menus.filter(|(_, least, all)| (*least..=MOST_CHOICES).contains(&all.len()));
        useful.map(|(name, _, choices)| (name, choices))
    }
}

#[derive(Serialize)]
struct Counts<'a> {
    now: i64,
    items: BTreeMap<&'a str, Badge>,
}

pub async fn counts(visit: Visit) -> Shown {
    let (scene, ()) = visit.look(|_, _, _| ()).await?;
    let (v, Millis(now)) = (&scene.locale, scene.locale.now);
    let catalogue = &v.listing.catalogue;
    let badge = |id| Some((id, Seats::of(catalogue, catalogue.get(id)?).badge(v)));
    let items = visit.fields.all("item").take(MOST_COUNTS).filter_map(badge).collect();
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(Counts { now, items })).into_response())
}
