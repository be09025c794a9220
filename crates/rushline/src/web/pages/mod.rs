//! The pages for the people who apply. They work without JavaScript, on the same commands as the API.

mod basket;
mod calendar;
mod card;
mod history;
mod home;
mod item;
mod locale;
mod order;
mod paging;
mod search;
mod timetable;
mod trouble;
mod visit;
mod waiting;

use axum::{
    Router,
    extract::{Request, State},
    response::Response,
    routing::{MethodFilter, MethodRouter, on},
};
use rushline_ledger::Action;
use rushline_words::Phrasebook;

use self::{trouble::Trouble, visit::Visit};
use crate::web::{self, App, Asset};
pub use trouble::guide_the_lost;
pub use waiting::{before_the_room, sign_in_first};

static PHRASES: Phrasebook = Phrasebook::new(include_str!("en.ftl"), include_str!("ko.ftl"));
static STYLE: Asset = Asset::style("pages.css", include_str!("assets/pages.css"));
static SCRIPT: Asset = Asset::script("pages.js", include_str!("assets/pages.js"));

type Shown = Result<Response, Trouble>;

pub fn routes() -> Router<App> {
    let send = |action| post(move |visit| order::send(visit, action));
    Router::new()
        .route("/", get(home::page))
        .route("/search", get(search::page))
        .route("/seats", get(search::counts))
        .route("/item", get(item::page))
        .route("/basket", get(basket::page).merge(post(basket::change)))
        .route("/apply", send(Action::Apply))
        .route("/cancel", get(item::ask_before_cancelling).merge(send(Action::Cancel)))
        .route("/confirm", send(Action::Confirm))
        .route("/timetable", get(timetable::page))
        .route("/timetable.ics", get(calendar::file))
        .route("/history", get(history::page))
        .merge(web::routes())
        .merge(STYLE.route())
        .merge(SCRIPT.route())
}

trait Handler: Fn(Visit) -> Self::Answer + Copy + Send + Sync + 'static {
    type Answer: Future<Output = Shown> + Send;
}

impl<H, A> Handler for H
where
    H: Fn(Visit) -> A + Copy + Send + Sync + 'static,
    A: Future<Output = Shown> + Send,
{
    type Answer = A;
}

fn get(handler: impl Handler) -> MethodRouter<App> {
    signed_in(MethodFilter::GET, handler)
}

fn post(handler: impl Handler) -> MethodRouter<App> {
    signed_in(MethodFilter::POST, handler)
}

/// Every page is for one signed-in person, and is never told whose record to use.
fn signed_in(method: MethodFilter, handler: impl Handler) -> MethodRouter<App> {
    on(method, move |State(app): State<App>, request: Request| Visit::serve(app, request, handler))
}

#[test]
fn every_message_is_in_every_language() {
    assert_eq!(PHRASES.gaps(), [].into());
}
