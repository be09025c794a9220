//! `/history`: what a person asked for, when, and what they were told.

use askama::Template;
use rushline_ledger::{BY_SELF, Cause, Decision, Grant, Outcome, Seq};

use super::{
    Shown, Visit,
    locale::Locale,
    paging::{Pager, Paging},
};
use crate::service::Entry;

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
        let what = match event.action {
            Cause::Apply => "was-apply",
            Cause::Cancel => "was-cancel",
            Cause::Confirm => "was-confirm",
            Cause::Promote => "was-promote",
            Cause::Lapse => "was-lapse",
            Cause::Withdraw => "was-withdraw",
        };
        let tone = match event.outcome {
            Outcome::Granted => "good",
            Outcome::Waitlisted => "info",
            Outcome::Held | Outcome::Offered => "warn",
            Outcome::Refused => "bad",
            Outcome::Cancelled | Outcome::Lapsed => "",
        };
        let count = event.asked.quantity.unwrap_or(1);
        Self {
            seq: *seq,
            time: v.instant(*at, "%H:%M:%S%.3f"),
            what: v.count(what, count).with("item", v.labels(&event.items)).to_string(),
            outcome: v.say(&format!("outcome-{}", event.outcome.name())).into(),
            tone,
            notes: notes(event, v),
        }
    }
}

/// The reason for an override is a note among staff, and is left out.
fn notes(decision: &Decision, v: &Locale) -> Vec<String> {
    let others = |id, grants: &[Grant]| {
        let items =
            grants.iter().map(|grant| &grant.item).filter(|it| !decision.items.contains(it));
        let items = Some(v.labels(items)).filter(|items| !items.is_empty())?;
        Some(v.fill(id).with("item", items).to_string())
    };
    let is_asked = matches!(decision.action, Cause::Apply | Cause::Cancel | Cause::Confirm);
    let is_idle = decision.refusal.is_none() && !decision.changed();
    let reason = decision.reason.as_deref().filter(|_| decision.action == Cause::Withdraw);
    let notes = [
        decision.refusal.as_ref().map(|refusal| v.refusal(refusal)),
        decision.position.map(|position| v.count("note-place", position).to_string()),
        decision.until.map(|until| v.at("note-until", &until).to_string()),
        others("note-moved", &decision.added),
        others("note-gave-up", &decision.dropped),
        reason.map(|reason| v.fill("note-reason").with("reason", reason).to_string()),
        is_idle.then(|| v.say("did-nothing").into()),
        (is_asked && decision.by != BY_SELF).then(|| v.say("note-for-you").into()),
        (is_asked && !decision.overrode.is_empty()).then(|| v.say("note-override").into()),
    ];
    notes.into_iter().flatten().collect()
}
