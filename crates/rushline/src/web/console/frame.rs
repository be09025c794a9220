//! What surrounds every page of the console.

use std::{any::Any, fmt};

use askama::Template;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use rushline_ledger::Role;
use rushline_words::Language;

use super::{Page, remedies::without_markup, staff::Staff};
use crate::{
    service::Caller,
    web::{self, Asset, Frame, Problem, Stamp},
};

pub static STYLE: Asset = Asset::style("console.css", include_str!("assets/console.css"));
pub static SCRIPT: Asset = Asset::script("console.js", include_str!("assets/console.js"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Overview,
    Room,
    Items,
    People,
    Rules,
    Upload,
    Download,
    Keys,
}

const SECTIONS: [(Section, &str, &str, Role); 8] = [
    (Section::Overview, "Overview", "/console", Role::Viewer),
    (Section::Room, "Waiting room", "/console/room", Role::Viewer),
    (Section::Items, "Items", "/console/items", Role::Viewer),
    (Section::People, "People", "/console/people", Role::Viewer),
    (Section::Rules, "Rules", "/console/rules", Role::Viewer),
    (Section::Upload, "Upload", "/console/upload", Role::Operator),
    (Section::Download, "Download", "/console/download", Role::Viewer),
    (Section::Keys, "Keys", "/console/keys", Role::Operator),
];

#[derive(Template)]
#[template(path = "web/console/html/frame.html")]
struct Framed<'a, T: Template> {
    frame: Frame,
    title: &'a str,
    who: Option<&'a Caller>,
    stamp: &'a Stamp,
    /// Each tab's label and path, and whether it is the current one.
    tabs: Vec<(&'static str, &'static str, bool)>,
    notice: Option<String>,
    content: Stamped<'a, T>,
}

/// A page's content, whose forms get the stamp from `parts::stamp()`.
struct Stamped<'a, T>(&'a T, &'a Stamp);

impl<T: Template> fmt::Display for Stamped<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = ("stamp", self.1 as &dyn Any);
        self.0.render_into_with_values(out, &values).map_err(|_| fmt::Error)
    }
}

#[derive(Template)]
#[template(path = "web/console/html/problem.html")]
struct Trouble<'a> {
    title: &'a str,
    detail: String,
}

fn framed(
    staff: Option<&Staff>,
    section: Option<Section>,
    status: StatusCode,
    title: &str,
    content: &impl Template,
) -> Response {
    let tabs = SECTIONS.into_iter().filter(|&(section, .., role)| {
        staff.is_some_and(|it| it.may(role) && (section != Section::Room || it.console.has_room()))
    });
    let stamp = &Stamp::new(&staff.map(Staff::name).unwrap_or_default());
    let page = Framed {
        frame: Frame { language: Language::English, here: String::new() },
        title,
        who: staff.map(Staff::caller),
        tabs: tabs.map(|(own, label, path, _)| (label, path, Some(own) == section)).collect(),
        notice: staff
            .filter(|_| status.is_success())
            .and_then(|it| it.session.notice.lock().take()),
        stamp,
        content: Stamped(content, stamp),
    };
    (status, web::Page(page)).into_response()
}

/// A page for someone who has not signed in.
pub fn outside(status: StatusCode, title: &str, content: &impl Template) -> Response {
    framed(None, None, status, title, content)
}

pub fn problem(staff: Option<&Staff>, problem: &Problem) -> Response {
    let title = match problem.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => "Not allowed",
        StatusCode::SERVICE_UNAVAILABLE => "Not just now",
        _ => "That did not work",
    };
    framed(
        staff,
        None,
        problem.status,
        title,
        &Trouble { title, detail: without_markup(&problem.detail) },
    )
}

impl Staff {
    pub fn page(&self, section: Section, title: &str, content: &impl Template) -> Page {
        Ok(framed(Some(self), Some(section), StatusCode::OK, title, content))
    }

    /// A form again, with what was wrong with it.
    pub fn refused(&self, section: Section, title: &str, content: &impl Template) -> Page {
        Ok(framed(Some(self), Some(section), StatusCode::UNPROCESSABLE_ENTITY, title, content))
    }
}
