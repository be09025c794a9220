//! One request of a signed-in person, and the frame around what they are shown.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use http::request::Parts;
use rushline_ledger::{Ledger, Millis, Person, Rules};

use super::{Handler, Trouble, basket::Basket, locale::Locale};
use crate::web::{App, Fields, Frame, MADE_FOR, Page, Stamp, session::Me};

/// Several times the largest basket, and short enough to come back in an address.
const LARGEST_FORM: usize = 24 << 10;

pub struct Visit {
    pub app: App,
    pub me: Me,
    pub request: Parts,
    pub frame: Frame,
    pub fields: Arc<Fields>,
    pub basket: Basket,
}

/// What every page knows, as of one look at the ledger.
pub struct Scene {
    pub locale: Locale,
    pub rules: Rules,
    pub person: Option<Arc<Person>>,
    pub stamp: Stamp,
}

#[derive(Template)]
#[template(path = "web/pages/html/shell.html")]
struct Shell<'a, T: Template> {
    frame: &'a Frame,
    v: &'a Locale,
    section: &'a str,
    title: &'a str,
    visit: &'a Visit,
    scene: &'a Scene,
    body: T,
}

/// The id of each section's name, and its path.
const SECTIONS: [(&str, &str); 5] = [
    ("home", "/"),
    ("search", "/search"),
    ("basket", "/basket"),
    ("timetable", "/timetable"),
    ("history", "/history"),
];

impl Visit {
    pub async fn serve(app: App, request: Request, handler: impl Handler) -> Response {
        let (request, body) = request.into_parts();
        let frame = Frame::of(&request);
        let mut unsent = (!request.method.is_safe()).then(|| (request.uri.clone(), Arc::default()));
        let me = app.sessions.admit(&request);
        let who =
            me.iter().flatten().next().map(|me| app.sessions.signed_in_as(me, frame.language));
        let shown = async {
            // Read before refusing, so that the form can be offered again.
            let fields = Fields::read(&request, body, LARGEST_FORM, app.body_timeout).await;
            let fields = Arc::new(fields.map_err(|_| Trouble::BadForm)?);
            unsent.iter_mut().for_each(|form| form.1 = fields.clone());
            let me = me?.ok_or(Trouble::SignedOut)?;
            let made_for = fields.exact(MADE_FOR);
            if let Some(refusal) = app.sessions.if_made_for_another(made_for, &me, &frame) {
                return Ok(refusal);
            }
            let basket = Basket::of(&app.sessions, &me, &request);
            handler(Self { app, me, request, frame: frame.clone(), fields, basket }).await
        };
        shown.await.unwrap_or_else(|trouble| trouble.page(frame, who, unsent))
    }

    /// Decisions wait while `look` runs, so it should only copy data out, and format nothing.
    pub async fn look<R: Send + 'static>(
        &self,
        look: impl FnOnce(&Ledger, &str, Millis) -> R + Send + 'static,
    ) -> Result<(Scene, R), Trouble> {
        let (service, me) = (&self.app.service, self.me.id.clone());
        let seen = service.read(&self.me.caller, move |ledger, now| {
            let person = ledger.known_account(&me).ok()?.record.clone();
            Some((ledger.rules().clone(), person, now, look(ledger, &me, now)))
        });
        let (rules, person, now, seen) = seen.await?.ok_or(Trouble::NotListed)?;
        let locale = Locale::new(self.frame.language, service.recent_listing().await?, now);
        let locale = locale.in_zone(rules.time_zone.as_deref());
        Ok((Scene { locale, rules, person, stamp: Stamp::new(&self.me.id) }, seen))
    }

    pub fn name<'a>(&'a self, scene: &'a Scene) -> &'a str {
        let name = scene.person.as_ref().map(|person| person.name.as_str());
        name.filter(|name| !name.is_empty()).unwrap_or(&self.me.id)
    }

    /// `title` is the section's own name if empty.
    pub fn show(&self, scene: &Scene, section: &str, title: &str, body: impl Template) -> Response {
        let usual = scene.locale.say(section);
        let title = if title.is_empty() { &usual } else { title };
        let (frame, v) = (&self.frame, &scene.locale);
        Page(Shell { frame, v, section, title, visit: self, scene, body }).into_response()
    }
}
