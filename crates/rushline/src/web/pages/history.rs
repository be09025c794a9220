//! `/history`: what a person asked for, when, and what they were told.

use askama::Template;
use rushline_ledger::{Decision, Outcome};

use super::{
    Shown, Visit,
    card::Badge,
    locale::Locale,
    paging::{Pager, rows_before},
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
    entries: &'a [Entry<Decision>],
    pager: Pager,
}

pub async fn page(visit: Visit) -> Shown {
    let ((scene, ()), me) = (visit.look(|_, _, _| ()).await?, &visit.me);
    let rows = (rows_before(&visit.fields, PAGE), PAGE);
    let history = visit.app.service.history(&me.caller, &me.id, rows).await?;
    let pager = Pager::new(&visit.fields, PAGE, history.total);
    let page = HistoryPage { v: &scene.locale, entries: &history.entries, pager };
    Ok(visit.show(&scene, "history", "", page))
}

impl HistoryPage<'_> {
    fn describe(&self, entry: &Entry<Decision>) -> Description {
        Description::of(&entry.event, self.v, Reader::Themselves)
    }

    fn badge(&self, entry: &Entry<Decision>) -> Badge {
        let tone = match entry.event.outcome {
            Outcome::Granted => "good",
            Outcome::Waitlisted => "info",
            Outcome::Held | Outcome::Offered => "warn",
            Outcome::Refused => "bad",
            Outcome::Cancelled | Outcome::Lapsed => "",
        };
        Badge { text: self.v.say(&format!("outcome-{}", entry.event.outcome.name())).into(), tone }
    }
}
