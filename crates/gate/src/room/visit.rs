//! One request's dealings with the line.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, Request};

use super::line::{PROVISIONAL, millis};
use super::notice::{Notice, State};
use super::token::Token;
use super::{
    Arrival, Command, Hold, Line, Room, Sighting, Standing, Ticket, Time, Undecided, time_of,
};
use crate::message::header_starts_with;
use crate::{Body, Format};

/// After this, a token is worth only the pass or place that it still has.
const TOKEN_LIFE: Time = 24 * 3_600_000;
/// A page that reloads itself, for want of JavaScript, must stand long enough to be read.
const QUICKEST_RELOAD: u8 = 8;

pub(super) struct Visit<'a> {
    pub room: &'a Room,
    pub arrival: Arrival,
    pub format: Format,
    pub is_read: bool,
    is_form: bool,
    /// The token that came with the request.
    pub token: Option<Token>,
    /// The token to send back.
    pub issued: Option<Token>,
}

pub(super) enum Verdict {
    Pass,
    /// Holds a slot for as long as the answer takes.
    Provisional(Ticket),
    Wait(Notice),
}

impl<'a> Visit<'a> {
    pub fn new(room: &'a Room, arrival: Arrival, request: &Request<Body>) -> Self {
        let (headers, is_read) = (request.headers(), request.method().is_safe());
        let (format, (line, now)) = (Format::of(headers), room.keeper().view());
        let token = room.secret().tokens(headers).find(|token| {
            now - token.issued < TOKEN_LIFE || line.standing(token.ticket, now) != Standing::Outside
        });
        let is_form = !is_read && format == Format::Page && is_form(headers);
        Self { room, arrival, format, is_read, is_form, token, issued: None }
    }

    pub fn ticket(&self) -> Option<Ticket> {
        let person = self.arrival.person.as_ref().map(|id| self.room.secret().ticket_of(id));
        person.or(self.token.map(|token| token.ticket))
    }

    pub fn issue(&mut self) -> Ticket {
        let (ticket, issued) = (Ticket(rand::random()), self.room.keeper().view().1);
        self.issued = Some(Token { ticket, issued, went_in: false });
        ticket
    }

    /// Whether a request for the site goes through.
    pub async fn ask(&mut self) -> Verdict {
        let Some(ticket) = self.ticket() else { return self.first_request().await };
        if self.is_form && self.may_finish_form(ticket) {
            return Verdict::Pass;
        }
        self.arrive(ticket, true).await.map_or(Verdict::Pass, Verdict::Wait)
    }

    /// Where they stand. Asking takes a place, but does not keep a pass alive.
    pub async fn poll(&mut self) -> Notice {
        let Some(ticket) = self.ticket() else { return self.newcomer() };
        self.arrive(ticket, false).await.unwrap_or_else(|| Notice::plain(State::Inside, 0))
    }

    /// Keeps a first request's slot from lapsing under a slow answer.
    pub async fn holding<T>(&self, ticket: Ticket, answer: impl Future<Output = T>) -> T {
        let mut answer = std::pin::pin!(answer);
        let often = Duration::from_millis(PROVISIONAL.unsigned_abs() / 5);
        loop {
            match tokio::time::timeout(often, &mut answer).await {
                Ok(answer) => return answer,
                Err(_) => self.room.keeper().note(ticket, Sighting::Answering, false),
            }
        }
    }

    async fn first_request(&mut self) -> Verdict {
        let (is_clear, is_free) = {
            let (line, _) = self.room.keeper().view();
            let is_open = matches!(line.hold(), None | Some(Hold::OriginDown));
            (is_open && line.waiting() == 0, line.is_free())
        };
        if !self.is_read && is_clear {
            return Verdict::Pass;
        }
        if !is_free {
            return Verdict::Wait(self.newcomer());
        }
        let ticket = self.issue();
        let decided = self.room.keeper().decide(Command::Try(ticket)).await;
        let (line, now) = self.room.keeper().view();
        if decided == Err(Undecided::Away) || line.standing(ticket, now) != Standing::Outside {
            self.issued = self.issued.map(|token| Token { went_in: true, ..token });
            return Verdict::Provisional(ticket);
        }
        Verdict::Wait(Notice::of(&line, State::New, 0))
    }

    fn newcomer(&mut self) -> Notice {
        self.issue();
        Notice::of(&self.room.keeper().view().0, State::New, 0)
    }

    /// Whether the form is from a page that they were given, before their pass ended.
    fn may_finish_form(&self, ticket: Ticket) -> bool {
        let (line, now) = self.room.keeper().view();
        let is_from_first_page = self.token.is_some_and(|token| {
            token.went_in
                && now - token.issued < millis(line.rules().idle.min(line.rules().longest))
        });
        let is_inside = matches!(line.standing(ticket, now), Standing::Inside { .. });
        (line.is_in_grace(ticket) || is_from_first_page)
            && !(is_inside || line.is_free() || line.hold() == Some(Hold::Stopped))
    }

    /// `None` if they are inside. Only someone without a place, or asleep, waits for the keeper.
    async fn arrive(&self, ticket: Ticket, is_request: bool) -> Option<Notice> {
        if let Ok(known) = self.look(ticket, is_request) {
            return known;
        }
        // Someone who has signed in has no more use for the slot that their browser had.
        if let Some(browser) = self.token.map(|token| token.ticket).filter(|&it| it != ticket) {
            let _ = self.room.keeper().decide(Command::Leave(browser)).await;
        }
        let decided = self.room.keeper().decide(Command::Arrive(ticket)).await;
        self.look(ticket, is_request).unwrap_or_else(|Unplaced| {
            let (line, _) = self.room.keeper().view();
            match decided {
                Err(Undecided::Away) if line.is_free() => None,
                Err(Undecided::Away) => Some(Notice::of(&line, State::StoreDown, 3)),
                Ok(()) if line.is_full() => Some(Notice::of(&line, State::LineFull, 30)),
                Ok(()) | Err(Undecided::Busy) => Some(Notice::of(&line, State::Waiting, 2)),
            }
        })
    }

    fn look(&self, ticket: Ticket, is_request: bool) -> Result<Option<Notice>, Unplaced> {
        let (line, now) = self.room.keeper().view();
        let (notice, sighting) = self.judge(&line, ticket, is_request, now)?;
        // A line in memory is changed in place only while nobody else holds it.
        drop(line);
        if let Some((sighting, is_urgent)) = sighting {
            self.room.keeper().note(ticket, sighting, is_urgent);
        }
        Ok(notice)
    }

    fn judge(&self, line: &Line, ticket: Ticket, is_request: bool, now: Time) -> Judgement {
        let not_before = self.arrival.not_before.map(time_of).filter(|&time| time > now);
        match (line.standing(ticket, now), not_before) {
            (Standing::Inside { .. }, _) if line.hold() == Some(Hold::Stopped) => {
                Ok((Some(Notice { has_place: true, ..Notice::of(line, State::Stopped, 5) }), None))
            }
            (Standing::Inside { is_urgent }, _) => {
                let counts = is_request || line.is_unclaimed(ticket);
                Ok((None, counts.then_some((Sighting::Request, is_urgent))))
            }
            (_, Some(time)) => Ok((Some(Notice::until(line, time, now)), None)),
            (Standing::Waiting(position), None) => {
                let least = if self.format == Format::Page { QUICKEST_RELOAD } else { 0 };
                let every = line.poll_every(position.ahead, now).max(least);
                let sighting = (Sighting::Poll(every), position.is_urgent);
                let notice = Notice::in_line(line, position, every, now);
                Ok((Some(notice), position.is_news(every).then_some(sighting)))
            }
            (Standing::Outside | Standing::Asleep, None) => Err(Unplaced),
        }
    }
}

/// They have no place in this view, or are asleep in it.
struct Unplaced;

/// What to tell them unless they are inside, and what to tell the keeper and how urgently.
type Judgement = Result<(Option<Notice>, Option<(Sighting, bool)>), Unplaced>;

fn is_form(headers: &HeaderMap) -> bool {
    ["application/x-www-form-urlencoded", "multipart/form-data"]
        .iter()
        .any(|kind| header_starts_with(headers, CONTENT_TYPE, kind))
}
