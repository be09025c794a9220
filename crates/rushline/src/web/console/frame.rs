//! What surrounds every page of the console.

use std::any::Any;

use askama::Template;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use rushline_ledger::Role;
use rushline_words::Language;

use super::{Page, remedies::without_markup, staff::Staff, work::failed};
use crate::{
    service::Caller,
    web::{self, Asset, Frame, Problem, Stamp},
};

pub static STYLE: Asset = Asset::style("console.css", include_str!("assets/console.css"));
pub static SCRIPT: Asset = Asset::script("console.js", include_str!("assets/console.js"));

/// Each tab's label, its path, the role that it takes, and the pages under `/console/` that it covers.
const TABS: [(&str, &str, Role, &[&str]); 8] = [
    ("Overview", "/console", Role::Viewer, &["", "checks"]),
    ("Waiting room", "/console/room", Role::Viewer, &["room"]),
    ("Items", "/console/items", Role::Viewer, &["items", "item"]),
    ("People", "/console/people", Role::Viewer, &["people", "person", "history", "seat"]),
    ("Rules", "/console/rules", Role::Viewer, &["rules"]),
    ("Upload", "/console/upload", Role::Operator, &["upload"]),
    ("Download", "/console/download", Role::Viewer, &["download"]),
    ("Keys", "/console/keys", Role::Operator, &["keys"]),
];

#[derive(Template)]
#[template(path = "web/console/html/frame.html")]
struct Framed<'a> {
    frame: Frame,
    title: &'a str,
    who: Option<&'a Caller>,
    stamp: &'a Stamp,
    /// Each tab's label and path, and whether it is the current one.
    tabs: Vec<(&'static str, &'static str, bool)>,
    notice: Option<String>,
    content: String,
}

#[derive(Template)]
#[template(path = "web/console/html/problem.html")]
struct Trouble<'a> {
    title: &'a str,
    detail: String,
}

/// `path` chooses the current tab. With no `staff` there are no tabs.
pub fn framed(
    staff: Option<&Staff>,
    path: Option<&str>,
    status: StatusCode,
    title: &str,
    content: &impl Template,
) -> Response {
    let current = path.map(|path| path.split('/').nth(2).unwrap_or_default());
    let tabs = TABS.into_iter().filter(|&(_, path, role, _)| {
        staff.is_some_and(|it| it.may(role) && (path != "/console/room" || it.console.has_room()))
    });
    let is_current = |pages: &[&str]| current.is_some_and(|page| pages.contains(&page));
    let stamp = &Stamp::new(&staff.map(Staff::name).unwrap_or_default());
    // The content's forms get the stamp from `parts::stamp()`.
    let content = match content.render_with_values(&("stamp", stamp as &dyn Any)) {
        Ok(content) => content,
        Err(error) => {
            tracing::error!(%error, "a page could not be written");
            return failed(error).into_response();
        }
    };
    let page = Framed {
        frame: Frame { language: Language::English, here: String::new() },
        title,
        who: staff.map(Staff::caller),
        tabs: tabs.map(|(label, path, _, pages)| (label, path, is_current(pages))).collect(),
        notice: staff
            .filter(|_| status.is_success())
            .and_then(|it| it.session.notice.lock().take()),
        stamp,
        content,
    };
    (status, web::Page(page)).into_response()
}

pub fn problem(staff: Option<&Staff>, problem: &Problem) -> Response {
    let title = match problem.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => "Not allowed",
        StatusCode::SERVICE_UNAVAILABLE => "Not just now",
        _ => "That did not work",
    };
    let detail = without_markup(&problem.detail);
    framed(staff, None, problem.status, title, &Trouble { title, detail })
}

impl Staff {
    pub fn page(&self, title: &str, content: &impl Template) -> Page {
        Ok(framed(Some(self), Some(&self.path), StatusCode::OK, title, content))
    }

    /// A form again, with what was wrong with it.
    pub fn refused(&self, title: &str, content: &impl Template) -> Page {
        Ok(framed(Some(self), Some(&self.path), StatusCode::UNPROCESSABLE_ENTITY, title, content))
    }
}
