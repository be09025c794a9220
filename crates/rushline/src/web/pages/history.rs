//! `/history`: what a person asked for, when, and what they were told.

use askama::Template;
use rushline_ledger::{Decision, Outcome, Seq};

use super::{
    Shown, Visit,
    locale::Locale,
    paging::{Pager, Paging},
};
use crate::service::{
    Entry,
    history::{Description, Reader},
};

const PAGE: usize = 25;

#[derive(Template)]
#[template(path = "web/pages/html/history.html")]
struct HistoryPage<'a> {
    v: &'a Locale,
    lines: Vec<Line>,
    pager: Pager,
}

struct Line {
    seq: Seq,
    time: String,
    what: String,
    outcome: String,
    tone: &'static str,
    notes: Vec<String>,
}

pub async fn page(visit: Visit) -> Shown {
    let ((scene, ()), paging) = (visit.look(|_, _, _| ()).await?, Paging::of(&visit.fields, PAGE));
    let (me, v) = (&visit.me, &scene.locale);
    let history = visit.app.service.history(&me.caller, &me.id, (paging.skip(), PAGE)).await?;
    let lines = history.entries.iter().map(|entry| Line::of(entry, v)).collect();
    let page = HistoryPage { v, lines, pager: paging.pager(&visit.fields, history.total) };
    Ok(visit.show(&scene, "history", "", page))
}

impl Line {
    fn of(Entry { seq, at, event }: &Entry<Decision>, v: &Locale) -> Self {
        let Description { request, answer, notes } = Description::of(event, v, Reader::Themselves);
        let tone = match event.outcome {
            Outcome::Granted => "good",
            Outcome::Waitlisted => "info",
            Outcome::Held | Outcome::Offered => "warn",
            Outcome::Refused => "bad",
            Outcome::Cancelled | Outcome::Lapsed => "",
        };
        Self {
            seq: *seq,
            time: v.instant(*at, "%H:%M:%S%.3f"),
            what: request,
            outcome: v.say(&format!("outcome-{}", event.outcome.name())).into(),
            tone,
            notes: [answer, notes].concat(),
        }
    }
}
