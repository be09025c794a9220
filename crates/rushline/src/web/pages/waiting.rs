//! What the pages tell the waiting room: which requests skip the line, and what to show someone who waits.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::request::Parts;
use rushline_gate::room::{Admission, Arrival, Aside};
use rushline_words::Language;

use super::{
    PHRASES,
    basket::Basket,
    card::{Badge, Seats},
    locale::Locale,
};
use crate::{service::clock, web::App};

/// The line goes on without the ledger, so a poll waits only so long for it.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// Marks a request that passed the room only because there is nothing to apply for yet.
#[derive(Clone, Copy)]
struct Outside;

#[derive(Template)]
#[template(path = "web/pages/html/aside.html")]
struct BasketAside<'a> {
    v: &'a Locale,
    rows: Vec<(String, Badge)>,
    is_early: bool,
}

/// A place taken before signing in cannot be kept, or one person could hold any number.
pub fn sign_in_first() -> Aside {
    Arc::new(|language| {
        let phrase = PHRASES.open(language).fill("sign-in-first");
        format!("<p>{}</p>", phrase.with("open", r#"<a href="/sign-in">"#).with("close", "</a>"))
    })
}

/// Middleware for the public listener, outside the room.
pub async fn before_the_room(State(app): State<App>, request: Request, next: Next) -> Response {
    let Some(active) = app.rooms.active() else { return next.run(request).await };
    let (mut head, body) = request.into_parts();
    if let Some(me) = app.sessions.who(&head) {
        let is_early = active.opens().is_some_and(|opens| clock::now() < opens);
        let arrival = if is_early && is_for_basket(&head) && !is_stopped(&app) {
            head.extensions.insert(Outside);
            Arrival { skips: true, ..Arrival::default() }
        } else {
            let basket = Basket::of(&app.sessions, &me, &head);
            let language = crate::web::language_of(&head.headers);
            let (aside, who) = (
                aside(&app, basket, language, is_early).await,
                app.sessions.signed_in_as(&me, language),
            );
            let account: Aside = Arc::new(move |_| who.render().unwrap_or_default());
            Arrival { aside, account: Some(account), ..Arrival::default() }
        };
        head.extensions.insert(arrival);
    }
    next.run(Request::from_parts(head, body)).await
}

pub(super) fn is_outside(request: &Parts) -> bool {
    request.extensions.get::<Outside>().is_some()
}

/// `/basket?in-line` is the way into the line, and the basket is where it leads.
fn is_for_basket(request: &Parts) -> bool {
    ["/search", "/item", "/basket", "/seats"].contains(&request.uri.path())
        && request.uri.query() != Some("in-line")
}

fn is_stopped(app: &App) -> bool {
    app.rooms.glance().is_some_and(|room| room.admission == Admission::Stopped)
}

async fn aside(app: &App, basket: Basket, language: Language, is_early: bool) -> Option<Aside> {
    if basket.wishes().is_empty() && !is_early {
        return None;
    }
    let listing =
        tokio::time::timeout(LONGEST_WAIT, app.service.recent_listing()).await.ok()?.ok()?;
    Some(Arc::new(move |_| {
        let (v, catalogue) =
            (Locale::new(language, listing.clone(), clock::now()), &listing.catalogue);
        let stocks = basket.wishes().iter().filter_map(|wish| catalogue.get(&wish.item));
        let rows = stocks.map(|it| (v.label(&it.item.id), Seats::of(catalogue, it).badge(&v)));
        BasketAside { v: &v, rows: rows.collect(), is_early }.render().unwrap_or_default()
    }))
}
