//! The pieces of the page that change. The page and its script's polls get the same ones.

use std::borrow::Cow;
use std::fmt::{self, Write};

use super::{Arrival, Language, Look, Scene, State, Then};
use crate::room::Room;

pub(super) struct Parts {
    /// Plain text. The others are HTML.
    pub title: String,
    heading: String,
    position: String,
    estimate: String,
    message: String,
    aside: String,
    advice: String,
    account: String,
    action: String,
    offline: &'static str,
}

impl Parts {
    pub fn of(look: &Look, scene: &Scene<'_>, language: Language, arrival: &Arrival) -> Self {
        let (notice, words) = (scene.notice, language.words());
        let is_unsent = scene.then == Then::Unsent;
        let (heading, advice) = match notice.state {
            State::New if is_unsent => words.busy,
            State::New => words.cookies,
            State::Early => words.early,
            State::OutOfTurn if notice.opens_in.is_some() => words.not_yet,
            State::OutOfTurn => words.for_others,
            State::Waiting if notice.has_place => words.waiting,
            State::Waiting => words.busy,
            State::Paused => words.paused,
            State::Stopped => words.stopped,
            State::OriginDown => words.origin_down,
            State::StoreDown if scene.goes_on() => words.busy,
            State::StoreDown => words.failed,
            State::LineFull => words.line_full,
            State::Inside if is_unsent => (words.inside.0, words.send_again),
            State::Inside => words.inside,
            State::Left => words.left,
            State::BadLink => words.bad_link,
            State::OtherPerson => words.other_person,
        };
        let mut position = String::new();
        if let Some(ahead) = notice.ahead {
            position = paragraph(&language.ahead(ahead, "<strong>", "</strong>"));
        }
        let is_next = notice.ahead == Some(0);
        if let Some(progress) = notice.progress.filter(|&progress| progress > 0 || !is_next) {
            let label = words.progress;
            position += &format!(
                r#"<progress max="100" value="{progress}" aria-label="{label}"></progress>"#
            );
        }
        if let Some(seconds) = notice.opens_in {
            let label = if notice.has_place { words.opens_in } else { words.your_time_in };
            let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
            let clock = format!("{hours}:{minutes:02}:{:02}", seconds % 60);
            position = format!(
                r#"<p>{label} <strong role="timer" data-seconds="{seconds}">{clock}</strong></p>"#
            );
        }
        let estimate = match (notice.wait_seconds, notice.state) {
            (Some(seconds), _) => language.estimate(seconds),
            (None, State::Waiting) if notice.has_place && !is_next => words.no_estimate.into(),
            (None, _) => String::new(),
        };
        let link = |to: &str, label| format!(r#"<a href="{}">{label}</a>"#, escaped(to));
        let action = match (scene.then, notice.state) {
            (Then::Stay(to), State::New) => link(to, words.try_again),
            (Then::Stay(to), _) => link(to, words.to_site),
            (_, State::Inside) => link("/", words.to_site),
            _ if notice.has_place => {
                let (path, label) = (Room::leave_path(arrival.person.as_deref()), words.leave);
                format!(r#"<form method="post" action="{path}"><button>{label}</button></form>"#)
            }
            _ => String::new(),
        };
        let mut title = match (notice.ahead, notice.state) {
            (Some(ahead), State::Waiting) => language.ahead(ahead, "", ""),
            _ => heading.into(),
        };
        if !look.name.is_empty() {
            title = [&*title, &look.name].join(" · ");
        }
        let warning = if is_unsent { words.unsent } else { "" };
        let aside = arrival.aside.as_ref().filter(|_| scene.goes_on());
        Self {
            title,
            heading: ["<h1>", heading, "</h1>", &paragraph(warning)].concat(),
            position,
            estimate: paragraph(&estimate),
            message: paragraph(&escaped(notice.message.as_ref().unwrap_or(&look.message))),
            aside: aside.map(|write| write(language)).unwrap_or_default(),
            advice: paragraph(advice),
            account: arrival.account.as_ref().map(|write| write(language)).unwrap_or_default(),
            action,
            offline: words.offline,
        }
    }

    pub fn by_id(&self) -> [(&'static str, &str); 8] {
        [
            ("rushline-heading", &self.heading),
            ("rushline-position", &self.position),
            ("rushline-estimate", &self.estimate),
            ("rushline-message", &self.message),
            ("rushline-advice", &self.advice),
            ("rushline-aside", &self.aside),
            ("rushline-account", &self.account),
            ("rushline-action", &self.action),
        ]
    }

    pub fn write(&self, html: &mut String, scene: &Scene<'_>) -> fmt::Result {
        let then = match scene.then {
            Then::Reload(_) => "reload",
            Then::Unsent => "unsent",
            Then::Offer | Then::Stay(_) => "stay",
        };
        // Someone who has finished is offered signing out first.
        let class = if scene.notice.state == State::Left { r#" class="left""# } else { "" };
        write!(html, r#"<div id="rushline" data-then="{then}"{class}>"#)?;
        for (id, part) in self.by_id() {
            // A screen reader that announced each step of the line would never fall silent.
            let is_live =
                ["rushline-heading", "rushline-estimate", "rushline-message"].contains(&id);
            let live = if is_live { r#" aria-live="polite""# } else { "" };
            write!(html, r#"<div id="{id}"{live}>{part}</div>"#)?;
        }
        write!(html, r#"<p id="rushline-offline" role="alert" hidden>{}</p></div>"#, self.offline)
    }
}

fn paragraph(html: &str) -> String {
    if html.is_empty() { String::new() } else { ["<p>", html, "</p>"].concat() }
}

pub(super) fn escaped(text: &str) -> Cow<'_, str> {
    html_escape::encode_quoted_attribute(text)
}
