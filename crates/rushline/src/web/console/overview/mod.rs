//! The first page: what to do next, what is wrong, and what is happening now.

mod charts;
mod seats;

use askama::Template;
use axum::response::IntoResponse;
use rushline_gate::Reason;
use rushline_ledger::{Ledger, Millis, Role};

pub use self::charts::line_chart;
use self::seats::Seats;
use super::{
    Page,
    links::Site,
    remedies,
    sampler::{KEPT_SECONDS, Sample},
    show,
    staff::Staff,
    work,
};
use crate::{
    config::{Findings, gate::Mode},
    proxy::{AdaptiveReport, RouteReport},
    service::{checks, room::Report},
    web::{self, Fields, Problem, chart::Chart},
};

const SPANS: [(usize, &str); 3] = [(120, "2 min"), (900, "15 min"), (KEPT_SECONDS, "1 hour")];

#[derive(Template)]
#[template(path = "web/console/html/overview.html")]
struct Overview {
    /// `None` once there is nothing left to set up.
    steps: Option<Steps>,
    findings: Findings,
    live: Live,
}

struct Steps {
    items: usize,
    people: usize,
    has_opening: bool,
    site: Site,
}

/// The part that the page's script asks for again each second.
#[derive(Template)]
#[template(path = "web/console/html/live.html")]
struct Live {
    seconds: usize,
    now: Sample,
    room: Option<Report>,
    seats: Seats,
    /// Why the seats are not shown.
    trouble: Option<String>,
    charts: Vec<Chart>,
    routes: Vec<RouteReport>,
    adaptive: Option<AdaptiveReport>,
}

#[derive(Template)]
#[template(path = "web/console/html/checks.html")]
struct Checks {
    findings: Findings,
}

impl Live {
    async fn new(staff: &Staff, fields: &Fields) -> Self {
        let asked = SPANS.into_iter().find(|span| fields.text("last").parse() == Ok(span.0));
        let (console, seconds) = (&staff.console, asked.unwrap_or(SPANS[0]).0);
        let seats = async {
            let read = staff.service()?.read(staff.caller(), |ledger, now| {
                (ledger.catalogue().clone(), ledger.rules().clone(), now)
            });
            let (catalogue, rules, now) = read.await?;
            let permit = work::enter(&console.brief).await?;
            work::run(permit, move || Seats::of(&catalogue, &rules, now)).await.map(|done| done.0)
        };
        let (seats, trouble) = match seats.await {
            Ok(seats) => (seats, None),
            Err(Problem { detail, .. }) => (Seats::default(), Some(detail.into())),
        };
        Self {
            seconds,
            now: console.sampler.latest(),
            room: console.proxy.rooms.glance(),
            charts: charts::charts(console, seconds, seats.items > 0),
            routes: console.proxy.report(),
            adaptive: console.proxy.adaptive(),
            seats,
            trouble,
        }
    }
}

fn why(reason: &Reason) -> &'static str {
    match reason {
        Reason::Start => "That has not had to move yet.",
        Reason::HasRoom => "It last rose because the site had room for more.",
        Reason::LatencyRose => "It last fell because the site slowed under its load.",
        Reason::Failures => "It last fell because requests failed or timed out.",
        Reason::TryingHigher => "A higher limit is on trial.",
        Reason::TryingLower => "A lower limit is on trial.",
        Reason::Full => "It last moved to where more requests at once get no more done.",
        Reason::CutDidNotHelp => "It went back up after a cut that did not help.",
        Reason::Calm => "It last rose because the crowd had gone.",
    }
}

fn data_findings(ledger: &Ledger, now: Millis) -> Findings {
    let mut findings = Findings::default();
    checks::data::check(ledger, now, &mut findings);
    findings
}

pub async fn page(staff: Staff, fields: Fields) -> Page {
    let site = staff.console.site().filter(|_| staff.may(Role::Operator));
    let data = staff.look(move |ledger, now| {
        let steps = site.filter(|_| ledger.catalogue().iter().all(|stock| stock.taken == 0));
        let steps = steps.map(|site| Steps {
            items: ledger.catalogue().len(),
            people: ledger.accounts().count(),
            has_opening: !ledger.rules().phases.is_empty(),
            site,
        });
        Ok((steps, data_findings(ledger, now)))
    });
    // Without its store a gate still has much to show, and the live part says what is wrong.
    let (steps, mut findings) = data.await.unwrap_or_default();
    findings.mistakes.extend(staff.console.config_findings.lock().mistakes.clone());
    let live = Live::new(&staff, &fields).await;
    staff.page("Overview", &Overview { steps, findings, live })
}

pub async fn live(staff: Staff, fields: Fields) -> Page {
    Ok(web::Page(Live::new(&staff, &fields).await).into_response())
}

pub async fn checks(staff: Staff) -> Page {
    let data = staff.look(|ledger, now| Ok(data_findings(ledger, now)));
    let (mut findings, config) = (data.await?, staff.console.config_findings.lock());
    findings.facts.extend_from_slice(&config.facts);
    findings.warnings.extend_from_slice(&config.warnings);
    findings.mistakes.extend_from_slice(&config.mistakes);
    staff.page("Checks", &Checks { findings })
}
