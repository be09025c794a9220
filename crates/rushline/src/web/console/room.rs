//! The waiting room: how the line stands, and its controls.

use askama::Template;
use axum::response::IntoResponse;
use rushline_gate::room::{Admission, Amendment};
use rushline_ledger::{Role, Span};

use super::{Console, Page, overview, show, staff::Staff};
use crate::{
    service::room::{Control, LinkOrder, Report},
    web::{self, Fields, Problem, chart::Chart},
};

/// Each state's button, with what it does and what is said once it is done.
const ADMISSIONS: [(Admission, &str, &str); 3] = [
    (Admission::Open, "Resume", "People go in as there is space for them."),
    (Admission::Paused, "Pause", "Nobody else goes in. Those inside carry on."),
    (Admission::Stopped, "Stop", "Everyone waits, even those inside. Nobody loses their place."),
];

#[derive(Template)]
#[template(path = "web/console/html/room.html")]
struct Controls {
    live: Live,
    /// Those that were just made.
    links: Vec<String>,
}

/// The part that the page's script asks for again each second.
#[derive(Template)]
#[template(path = "web/console/html/room_live.html")]
struct Live {
    room: Report,
    chart: Chart,
    may_order: bool,
}

impl Console {
    pub(super) fn has_room(&self) -> bool {
        self.proxy.rooms.active().is_some()
    }
}

/// The state in a word, and its tone.
pub fn state(room: &Report) -> (&'static str, &'static str) {
    match room.state {
        "open" => ("Open", "good"),
        "early" => ("Not open yet", "info"),
        "paused" => ("Paused", "warn"),
        "stopped" => ("Stopped", "bad"),
        _ => ("Site down", "bad"),
    }
}

impl Live {
    async fn new(staff: &Staff) -> Result<Self, Problem> {
        let rooms = &staff.console.proxy.rooms;
        let room = match rooms.glance() {
            Some(room) => room,
            None => rooms.report().await?,
        };
        let chart = overview::line_chart(&staff.console);
        Ok(Self { room, chart, may_order: staff.may(Role::Operator) })
    }

    /// Why the room is in its state.
    fn explanation(&self) -> String {
        match (self.room.state, self.room.opens) {
            ("early", Some(opens)) => {
                let opens = opens.strftime("%a %-d %b %Y, %H:%M UTC");
                format!("It opens {opens}. Those who have come by then are shuffled.")
            }
            ("origin_down", _) => "Nobody goes in until the site answers again.".into(),
            _ => {
                let own = ADMISSIONS.iter().find(|it| it.0 == self.room.admission);
                own.map_or("", |it| it.2).into()
            }
        }
    }
}

pub async fn page(staff: Staff) -> Page {
    with_links(&staff, Vec::new()).await
}

async fn with_links(staff: &Staff, links: Vec<String>) -> Page {
    staff.page("Waiting room", &Controls { live: Live::new(staff).await?, links })
}

pub async fn live(staff: Staff) -> Page {
    Ok(web::Page(Live::new(&staff).await?).into_response())
}

pub async fn order(staff: Staff, fields: Fields) -> Page {
    let (control, order) =
        (staff.console.proxy.rooms.control(staff.caller())?, fields.text("order"));
    let notice = match order {
        "links" => return with_links(&staff, control.links(&link_order(&fields)?).await?).await,
        "reset" => {
            control.reset(fields.given("everyone").is_some()).await?;
            "The line was emptied.".into()
        }
        _ => amend(&control, order, &fields).await?,
    };
    // The room's journal keeps no history.
    tracing::info!(by = %staff.name(), order, "changed the waiting room");
    staff.done("/console/room", notice)
}

/// Gives what to say of the change.
async fn amend(control: &Control, order: &str, fields: &Fields) -> Result<String, Problem> {
    let unchanged = Amendment::default();
    match order {
        "capacity" => {
            let capacity = Some(fields.number("capacity", "The capacity")?);
            let room = control.amend(Amendment { capacity, ..unchanged }).await?;
            Ok(room.capacity.map_or("The room now follows the site's headroom.".into(), |people| {
                format!("The capacity is now {}.", show::count(people))
            }))
        }
        "message" => {
            let message = Some(fields.given("message").map(String::from));
            let room = control.amend(Amendment { message, ..unchanged }).await?;
            Ok(room.message.map_or("The message is taken down.", |_| "The message is up.").into())
        }
        _ => {
            let chosen = ADMISSIONS.iter().find(|it| it.1.eq_ignore_ascii_case(order));
            let &(admission, _, effect) =
                chosen.ok_or_else(|| Problem::bad_request("Choose what to do with the room."))?;
            control.amend(Amendment { admission: Some(admission), ..unchanged }).await?;
            Ok(effect.into())
        }
    }
}

fn link_order(fields: &Fields) -> Result<LinkOrder, Problem> {
    let usual = LinkOrder::default();
    let hours = fields.number::<u16>("hours", "The number of hours")?;
    Ok(LinkOrder {
        count: fields.number("count", "The number of links")?.unwrap_or(usual.count),
        lasts: hours.map_or(usual.lasts, |hours| Span::seconds(u64::from(hours) * 3600)),
        to: fields.given("to").map_or(usual.to, String::from),
    })
}
