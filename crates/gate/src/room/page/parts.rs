//! The pieces of the page that change. The page and its script's polls get the same ones.

use std::borrow::Cow;
use std::fmt::{self, Write};

use rushline_words::{Phrasebook, Words, grouped};

use super::{Arrival, Content, Language, Look, State, Then};
use crate::room::Room;

static PHRASES: Phrasebook = Phrasebook::new(include_str!("en.ftl"), include_str!("ko.ftl"));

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
    offline: Cow<'static, str>,
}

impl Parts {
    pub fn of(look: &Look, content: &Content<'_>, language: Language, arrival: &Arrival) -> Self {
        let (notice, words) = (content.notice, PHRASES.open(language));
        let is_unsent = content.then == Then::Unsent;
        let id = match notice.state {
            State::New if is_unsent => "busy",
            State::New => "cookies",
            State::Early => "early",
            State::OutOfTurn if notice.opens_in.is_some() => "not-yet",
            State::OutOfTurn => "for-others",
            State::Waiting if notice.has_place => "waiting",
            State::Waiting => "busy",
            State::Paused => "paused",
            State::Stopped => "stopped",
            State::OriginDown => "origin-down",
            State::StoreDown if content.is_waiting() => "busy",
            State::StoreDown => "failed",
            State::LineFull => "line-full",
            State::Inside if is_unsent => "inside-unsent",
            State::Inside => "inside",
            State::Left => "left",
            State::BadLink => "bad-link",
            State::OtherPerson => "other-person",
        };
        let (heading, advice) = (words.say(id), words.fill(id).attribute("advice"));
        let mut position = String::new();
        if let Some(ahead) = notice.ahead {
            position = paragraph(&people_ahead(words, ahead, "<strong>", "</strong>"));
        }
        let is_next = notice.ahead == Some(0);
        if let Some(progress) = notice.progress.filter(|&progress| progress > 0 || !is_next) {
            let label = words.say("progress");
            position += &format!(
                r#"<progress max="100" value="{progress}" aria-label="{label}"></progress>"#
            );
        }
        if let Some(seconds) = notice.opens_in {
            let label = words.say(if notice.has_place { "opens-in" } else { "your-time-in" });
            let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
            let clock = format!("{hours}:{minutes:02}:{:02}", seconds % 60);
            position = format!(
                r#"<p>{label} <strong role="timer" data-seconds="{seconds}">{clock}</strong></p>"#
            );
        }
        let estimate = match (notice.wait_seconds, notice.state) {
            (Some(seconds), _) => estimated_wait(words, seconds),
            (None, State::Waiting) if notice.has_place && !is_next => {
                words.say("no-estimate").into()
            }
            (None, _) => String::new(),
        };
        let link = |to: &str, label| format!(r#"<a href="{}">{label}</a>"#, escaped(to));
        let action = match (content.then, notice.state) {
            (Then::Stay(to), State::New) => link(to, words.say("try-again")),
            (Then::Stay(to), _) => link(to, words.say("to-site")),
            (_, State::Inside) => link("/", words.say("to-site")),
            _ if notice.has_place => {
                let (path, label) =
                    (Room::leave_path(arrival.person.as_deref()), words.say("leave"));
                format!(r#"<form method="post" action="{path}"><button>{label}</button></form>"#)
            }
            _ => String::new(),
        };
        let mut title = match (notice.ahead, notice.state) {
            (Some(ahead), State::Waiting) => people_ahead(words, ahead, "", ""),
            _ => heading.to_string(),
        };
        if !look.name.is_empty() {
            title = [&*title, &look.name].join(" · ");
        }
        let warning = if is_unsent { words.say("unsent") } else { "".into() };
        let aside = arrival.aside.as_ref().filter(|_| content.is_waiting());
        Self {
            title,
            heading: ["<h1>", &heading, "</h1>", &paragraph(&warning)].concat(),
            position,
            estimate: paragraph(&estimate),
            message: paragraph(&escaped(notice.message.as_ref().unwrap_or(&look.message))),
            aside: aside.map(|write| write(language)).unwrap_or_default(),
            advice: format!("<p>{advice}</p>"),
            account: arrival.account.as_ref().map(|write| write(language)).unwrap_or_default(),
            action,
            offline: words.say("offline"),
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

    pub fn write(&self, html: &mut String, content: &Content<'_>) -> fmt::Result {
        let then = match content.then {
            Then::Reload(_) => "reload",
            Then::Unsent => "unsent",
            Then::Offer | Then::Stay(_) => "stay",
        };
        // Someone who has finished is offered signing out first.
        let class = if content.notice.state == State::Left { r#" class="left""# } else { "" };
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

fn people_ahead(words: Words, count: u32, open: &str, close: &str) -> String {
    let phrase = words.fill("ahead").with("count", count).with("people", grouped(count));
    phrase.with("open", open).with("close", close).to_string()
}

/// A longer wait is rounded more, since its estimate is less exact.
fn estimated_wait(words: Words, seconds: u32) -> String {
    let minutes = match seconds.div_ceil(60) {
        few @ ..=10 => few,
        many => many.next_multiple_of(5),
    };
    let (id, amount) = match minutes {
        ..=1 => ("wait-short", minutes),
        2..=90 => ("wait-minutes", minutes),
        _ => ("wait-hours", (minutes + 30) / 60),
    };
    words.fill(id).with("amount", grouped(amount)).to_string()
}

fn paragraph(html: &str) -> String {
    if html.is_empty() { String::new() } else { ["<p>", html, "</p>"].concat() }
}

pub(super) fn escaped(text: &str) -> Cow<'_, str> {
    html_escape::encode_quoted_attribute(text)
}

#[test]
fn every_message_is_in_every_language() {
    assert_eq!(PHRASES.gaps(), [].into());
}
