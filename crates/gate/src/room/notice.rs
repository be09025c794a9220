//! What the room tells a visitor, and its form for programs.

use http::{Response, StatusCode};
use serde::{Serialize, Serializer};

use super::{Hold, Line, Position, Time, time_of};
use crate::Body;
use crate::refusal::{Problem, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// No place until the pass comes back.
    New,
    Early,
    /// Cannot take a place now.
    OutOfTurn,
    Waiting,
    Paused,
    Stopped,
    OriginDown,
    StoreDown,
    LineFull,
    Inside,
    Left,
    BadLink,
    /// A form was made for someone who is no longer signed in.
    OtherPerson,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Notice {
    pub state: State,
    /// The seconds within which to ask again.
    pub retry_after: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ahead: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opens_in: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip)]
    pub has_place: bool,
    /// See [`Line::is_imminent`].
    #[serde(skip)]
    pub is_imminent: bool,
}

impl Notice {
    pub fn plain(state: State, retry_after: u8) -> Self {
        Self {
            state,
            retry_after,
            ahead: None,
            wait_seconds: None,
            progress: None,
            opens_in: None,
            message: None,
            has_place: false,
            is_imminent: false,
        }
    }

    /// With the operator's message.
    pub fn of(line: &Line, state: State, retry_after: u8) -> Self {
        Self { message: line.overrides().message.clone(), ..Self::plain(state, retry_after) }
    }

    /// For someone who may not line up before a time, or at all.
    pub fn out_of_turn(line: &Line, until: Option<Time>, now: Time) -> Self {
        let opens_in = until.map(|time| seconds_until(time, now));
        let retry_after = jittered(opens_in.map_or(60, |left| (left / 2).clamp(1, 60) as u8));
        Self { opens_in, ..Self::of(line, State::OutOfTurn, retry_after) }
    }

    pub fn in_line(line: &Line, position: Position, every: u8, now: Time) -> Self {
        let state = match line.hold() {
            None => State::Waiting,
            Some(Hold::Stopped) => State::Stopped,
            Some(Hold::Early) => State::Early,
            Some(Hold::Paused) => State::Paused,
            Some(Hold::OriginDown) => State::OriginDown,
        };
        let mut notice = Self { has_place: true, ..Self::of(line, state, jittered(every)) };
        match line.rules().opens.map(time_of).filter(|&opens| state == State::Early || opens > now)
        {
            // The order of arrival says nothing yet.
            Some(opens) => notice.opens_in = Some(seconds_until(opens, now)),
            None => {
                let wait = |rate: f64| ((f64::from(position.ahead) + 1.0) / rate).ceil() as u32;
                notice.wait_seconds = line.rate().map(wait);
                notice.is_imminent = line.is_imminent(position.ahead);
                (notice.ahead, notice.progress) = (Some(position.ahead), Some(position.progress));
            }
        }
        notice
    }

    /// The status and code of a response that has this in place of what was asked for.
    pub fn refusal(&self) -> (StatusCode, &'static str) {
        match self.state {
            State::LineFull => (StatusCode::SERVICE_UNAVAILABLE, "line_full"),
            State::BadLink | State::OtherPerson => (StatusCode::FORBIDDEN, "forbidden"),
            _ => (StatusCode::TOO_MANY_REQUESTS, "waiting"),
        }
    }

    /// With the pieces of the page, for its script.
    pub fn to_json_with(&self, title: &str, parts: &[(&str, &str)]) -> Vec<u8> {
        #[derive(Serialize)]
        struct Shown<'a> {
            #[serde(flatten)]
            notice: &'a Notice,
            title: &'a str,
            #[serde(serialize_with = "as_map")]
            parts: &'a [(&'a str, &'a str)],
        }
        fn as_map<S: Serializer>(parts: &&[(&str, &str)], to: S) -> Result<S::Ok, S::Error> {
            to.collect_map(parts.iter().copied())
        }
        json(&Shown { notice: self, title, parts })
    }

    pub fn to_problem(&self) -> Response<Body> {
        let detail = match self.state {
            State::New => {
                "Your request was not processed. To join the line, send it again with this answer's \
                 `Rushline-Pass` header or cookie."
            }
            State::LineFull => "Your request was not processed: the line is full. Try again later.",
            State::OutOfTurn => {
                "Your request was not processed: the line is for other people just now. Try again \
                 after `Retry-After` seconds."
            }
            State::BadLink => "This link has expired or is not whole. Ask for a new one.",
            State::OtherPerson => "This form was made for someone who is no longer signed in.",
            _ => {
                "Your request was not processed: it is not your turn yet. Send it again after \
                 `Retry-After` seconds, with the same pass."
            }
        };
        let (status, code) = self.refusal();
        Problem { processed: Some("no"), ..Problem::new(status, Some(code), detail, self) }
            .response()
    }
}

fn seconds_until(time: Time, now: Time) -> u64 {
    (time - now).max(0).unsigned_abs().div_ceil(1000)
}

/// Up to a quarter sooner, so that a crowd that came together does not poll together.
fn jittered(seconds: u8) -> u8 {
    if seconds < 4 { seconds } else { seconds - rand::random_range(0..=seconds / 4) }
}
