//! Every path of the console, and who may use it.

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::DefaultBodyLimit,
    handler::Handler,
    middleware::from_fn_with_state,
    routing::{MethodRouter, any, get, post},
};
use http::{Method, StatusCode};
use rushline_ledger::Role;

use super::{
    Console, download,
    frame::{SCRIPT, STYLE},
    history, items, keys, links, overview, people,
    record::{self, Record},
    room, rules, seat, sign_in, staff, upload, withdraw,
};
use crate::web::{self, Problem};

/// The least role that a route takes. `None` is for the routes that sign in.
pub type Access = Option<Role>;

type State = Arc<Console>;

struct Route {
    method: Method,
    path: &'static str,
    access: Access,
    handler: MethodRouter<State>,
}

fn table() -> Vec<Route> {
    let (anyone, viewer) = (None, Some(Role::Viewer));
    let (backend, operator) = (Some(Role::Backend), Some(Role::Operator));
    let (item, person) = (Extension(Record::Item), Extension(Record::Person));
    let large = DefaultBodyLimit::max(upload::LARGEST_BODY);
    vec![
        read(anyone, "/console/enter", sign_in::by_link),
        write(anyone, "/console/sign-in", sign_in::by_key),
        write(viewer, "/console/sign-out", sign_in::out),
        read(viewer, "/console", overview::page),
        read(viewer, "/console/live", overview::live),
        read(viewer, "/console/checks", overview::checks),
        read(viewer, "/console/items", items::list),
        read(viewer, "/console/item", items::detail),
        read(viewer, "/console/people", people::list),
        read(viewer, "/console/person", people::detail),
        read(viewer, "/console/history", history::page),
        read(viewer, "/console/rules", rules::form),
        read(viewer, "/console/rules/text", rules::as_text),
        read(viewer, "/console/room", room::page),
        read(viewer, "/console/room/live", room::live),
        read(viewer, "/console/download", download::page),
        read(viewer, "/console/export", download::file),
        read(backend, "/console/seat", seat::form),
        write(backend, "/console/seat", seat::decide),
        read(operator, "/console/item/edit", record::form.layer(item)),
        write(operator, "/console/item/edit", record::save.layer(item)),
        read(operator, "/console/item/cancel", withdraw::preview),
        write(operator, "/console/item/cancel", withdraw::carry_out),
        read(operator, "/console/person/edit", record::form.layer(person)),
        write(operator, "/console/person/edit", record::save.layer(person)),
        read(operator, "/console/person/link", links::one),
        write(operator, "/console/person/link", links::renew),
        read(operator, "/console/links", links::all),
        write(operator, "/console/rules", rules::save_form),
        write(operator, "/console/rules/text", rules::save_text),
        write(operator, "/console/room", room::order),
        read(operator, "/console/upload", upload::start),
        write(operator, "/console/upload", upload::receive.layer(large)),
        read(operator, "/console/upload/review", upload::review),
        write(operator, "/console/upload/review", upload::import),
        read(operator, "/console/keys", keys::list),
        write(operator, "/console/keys", keys::create),
        write(operator, "/console/keys/revoke", keys::revoke),
    ]
}

fn read<T: 'static>(access: Access, path: &'static str, to: impl Handler<T, State>) -> Route {
    Route { method: Method::GET, path, access, handler: get(to) }
}

fn write<T: 'static>(access: Access, path: &'static str, to: impl Handler<T, State>) -> Route {
    Route { method: Method::POST, path, access, handler: post(to) }
}

/// Lets a test see that it has tried every route.
pub fn catalogue() -> impl Iterator<Item = (Method, &'static str)> {
    table().into_iter().map(|route| (route.method, route.path))
}

impl Console {
    pub fn routes(self: &Arc<Self>) -> Router {
        let guard = |access| from_fn_with_state((self.clone(), access), staff::admit);
        let guarded = table().into_iter().fold(Router::new(), |router, route| {
            router.route(route.path, route.handler.route_layer(guard(route.access)))
        });
        let lost =
            async || Problem::new(StatusCode::NOT_FOUND, "not_found", "There is no such page.");
        let home = get(async || web::see_other("/console"));
        guarded
            .route("/console/{*rest}", any(lost).layer(guard(Some(Role::Viewer))))
            .route("/console/", home.clone())
            .route("/", home)
            .merge(web::routes())
            .merge(STYLE.route())
            .merge(SCRIPT.route())
            .with_state(self.clone())
    }
}
