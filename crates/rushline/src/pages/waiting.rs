//! What the pages tell the waiting room: what needs no turn, and what to show someone who waits.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{StatusCode, header, request::Parts};
use rushline_gate::room::{Arrival, Aside};

use super::{
    Trouble,
    basket::Basket,
    card::{Badge, Seats},
    home::opens_for,
    voice::Voice,
};
use crate::{
    api::Api,
    clock,
    identity::Me,
    problem::Problem,
    web::{Frame, Language},
};

/// The line goes on without the ledger, so a poll waits only so long for it.
const PATIENCE: Duration = Duration::from_millis(250);

/// Marks a request that passed the room only because there is nothing to apply for yet.
#[derive(Clone, Copy)]
struct Outside;

#[derive(Template)]
#[template(path = "pages/html/aside.html")]
struct BasketAside<'a> {
    v: &'a Voice,
    rows: Vec<(String, Badge)>,
    is_early: bool,
}

/// Middleware for the public listener, outside the room.
pub async fn before_the_room(State(api): State<Api>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    if api.rooms.door().is_some() {
        let arrival = arrival_of(&api, &mut head).await;
        head.extensions.insert(arrival);
    }
    let accept = head.headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let is_browsing = accept.is_some_and(|it| it.contains("text/html"));
    let headers = is_browsing.then(|| Language::of(&head.headers));
    let is_api = head.uri.path().starts_with("/v1/");
    let response = next.run(Request::from_parts(head, body)).await;
    let is_lost = response.extensions().get::<Problem>().is_some_and(|problem| {
        [StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED].contains(&problem.status)
    });
    match headers.filter(|_| is_lost && !is_api) {
        Some(language) => {
            let mut page = Trouble::NoSuchPage.page(Frame { language, here: "/".into() }, None);
            let cookies = response.headers().get_all(header::SET_COOKIE).into_iter().cloned();
            page.headers_mut().extend(cookies.map(|cookie| (header::SET_COOKIE, cookie)));
            page
        }
        None => response,
    }
}

pub(super) fn is_outside(request: &Parts) -> bool {
    request.extensions.get::<Outside>().is_some()
}

async fn arrival_of(api: &Api, request: &mut Parts) -> Arrival {
    let path = request.uri.path();
    if path.starts_with("/assets/") || path == "/language" {
        return Arrival { skips: true, ..Arrival::default() };
    }
    let Some(me) = api.sessions.who(request) else { return Arrival::default() };
    let is_for_basket = ["/search", "/item", "/basket", "/seats"].contains(&path)
        && request.uri.query() != Some("in-line");
    let is_early = is_early(api, &me).await;
    if is_for_basket && is_early {
        request.extensions.insert(Outside);
        return Arrival { skips: true, ..Arrival::default() };
    }
    let (basket, language) =
        (Basket::of(&api.sessions, &me, request), Language::of(&request.headers));
    Arrival { aside: aside(api, basket, language, is_early).await, ..Arrival::default() }
}

async fn is_early(api: &Api, me: &Me) -> bool {
    let id = me.id.clone();
    let opens = api.desk.read(&me.caller, move |ledger, now| opens_for(ledger, &id, now));
    matches!(tokio::time::timeout(PATIENCE, opens).await, Ok(Ok(Some(_))))
}

async fn aside(api: &Api, basket: Basket, language: Language, is_early: bool) -> Option<Aside> {
    if basket.wishes().is_empty() && !is_early {
        return None;
    }
    let listing = tokio::time::timeout(PATIENCE, api.desk.recent_listing()).await.ok()?.ok()?;
    Some(Arc::new(move |_| {
        let (v, catalogue) =
            (Voice::new(language, listing.clone(), clock::now()), &listing.catalogue);
        let stocks = basket.wishes().iter().filter_map(|wish| catalogue.get(&wish.item));
        let rows = stocks.map(|it| (v.label(&it.item.id), Seats::of(catalogue, it).badge(&v)));
        BasketAside { v: &v, rows: rows.collect(), is_early }.render().unwrap_or_default()
    }))
}
