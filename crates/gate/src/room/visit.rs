//! Decides from the line whether one request goes through or waits.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, Request};

use super::line::{FORMS_IN_GRACE, GRACE, PROVISIONAL};
use super::notice::{Notice, State};
use super::token::Token;
use super::{
    Arrival, Command, Hold, Joining, Line, Room, Sighting, Standing, Ticket, Time, Undecided,
    time_of,
};
use crate::message::header_starts_with;
use crate::{Body, Format};

/// After this, a token is worth only the pass or place that it still has.
const TOKEN_LIFE: Time = 24 * 3_600_000;
/// Nobody gets to a tab in the background within a turn of this length.
const TIME_TO_NOTICE: Time = 5000;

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

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// A request for the site itself.
    Request,
    /// A poll. It accepts a turn that has come, but does not extend a pass.
    Poll,
    /// From a tab that nobody is looking at. If they miss their turn, they still have their place.
    BackgroundPoll,
}

pub(super) enum Verdict {
    Pass,
    /// Holds a slot for as long as the answer takes.
    Provisional(Ticket),
    /// A newcomer to a paced room, who joins the line after all if the site is busy.
    Tentative,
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
        if self.is_form && self.may_finish_form(ticket).await {
            return Verdict::Pass;
        }
        if self.is_tentative(ticket) {
            return Verdict::Tentative;
        }
        self.arrive(ticket, Purpose::Request).await.map_or(Verdict::Pass, Verdict::Wait)
    }

    /// Ends a [`Verdict::Tentative`] with a pass, or else with what to tell them.
    pub async fn conclude(&mut self, was_busy: bool) -> Option<Notice> {
        let Some(ticket) = self.ticket() else { return was_busy.then(|| self.newcomer()) };
        if !was_busy {
            self.room.keeper().note(ticket, Sighting::Entry, true);
            return None;
        }
        self.room.keeper().decide(Command::Join(ticket)).await.ok()?;
        let notice = self.look(ticket, Purpose::Poll).ok()?;
        // They were called at once, but this request is spent.
        notice.or_else(|| Some(Notice::of(&self.room.keeper().view().0, State::Waiting, 1)))
    }

    fn is_tentative(&self, ticket: Ticket) -> bool {
        let (line, now) = self.room.keeper().view();
        line.is_paced()
            && self.arrival.joining == Joining::Now
            && line.standing(ticket, now) == Standing::Outside
            && !self.is_owed_a_pass(&line, ticket, now)
            && self.is_free(&line)
    }

    /// Whether a newcomer goes straight in.
    fn is_free(&self, line: &Line) -> bool {
        line.is_free() && (!line.is_paced() || self.room.0.pacing.has_headroom())
    }

    /// The token that came with their first page of the site.
    fn first_page(&self, ticket: Ticket) -> Option<Token> {
        self.token.filter(|token| token.went_in && token.ticket == ticket)
    }

    fn is_owed_a_pass(&self, line: &Line, ticket: Ticket, now: Time) -> bool {
        self.first_page(ticket).is_some_and(|token| line.owes_pass(ticket, token.issued, now))
    }

    /// Where they stand. Someone without a place is given one.
    pub async fn poll(&mut self, purpose: Purpose) -> Notice {
        let Some(ticket) = self.ticket() else { return self.newcomer() };
        self.arrive(ticket, purpose).await.unwrap_or_else(|| Notice::plain(State::Inside, 0))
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
        let (is_clear, is_free, is_paced) = {
            let (line, _) = self.room.keeper().view();
            let is_open = matches!(line.hold(), None | Some(Hold::OriginDown));
            (is_open && line.waiting() == 0, self.is_free(&line), line.is_paced())
        };
        if !self.is_read && is_clear {
            return Verdict::Pass;
        }
        if !is_free {
            return Verdict::Wait(self.newcomer());
        }
        let ticket = self.issue();
        let went_in = self.issued.map(|token| Token { went_in: true, ..token });
        if is_paced {
            self.issued = went_in;
            return Verdict::Tentative;
        }
        let decided = self.room.keeper().decide(Command::Try(ticket)).await;
        let (line, now) = self.room.keeper().view();
        if decided == Err(Undecided::Away) || line.standing(ticket, now) != Standing::Outside {
            self.issued = went_in;
            return Verdict::Provisional(ticket);
        }
        Verdict::Wait(Notice::of(&line, State::New, 1))
    }

    fn newcomer(&mut self) -> Notice {
        self.issue();
        Notice::of(&self.room.keeper().view().0, State::New, 1)
    }

    /// Whether the form is one of the first few from a page that they were given before their
    /// pass ended. The line counts them, so that neither a copied cookie nor another node adds any.
    async fn may_finish_form(&self, ticket: Ticket) -> bool {
        let keeper = self.room.keeper();
        let Some(millis) = self.grace(ticket) else { return false };
        keeper.decide(Command::LateForm { ticket, millis }).await.is_ok()
            && keeper.view().0.late_forms(ticket) <= FORMS_IN_GRACE
    }

    /// `None` if they have no grace, or need none. Otherwise, how long their token still earns it:
    /// the line keeps nothing of a first request whose cookie has not come back.
    fn grace(&self, ticket: Ticket) -> Option<Time> {
        let (line, now) = self.room.keeper().view();
        let first_page = self.first_page(ticket);
        let earned = first_page.map_or(0, |it| it.issued + line.rules().unused() + GRACE - now);
        let is_inside = matches!(line.standing(ticket, now), Standing::Inside { .. })
            || self.is_owed_a_pass(&line, ticket, now);
        let has_grace =
            (line.is_in_grace(ticket) || earned > 0) && line.late_forms(ticket) < FORMS_IN_GRACE;
        (has_grace && !(is_inside || self.is_free(&line) || line.hold() == Some(Hold::Stopped)))
            .then_some(earned.max(0))
    }

    /// `None` if they are inside, or are let in a moment from now.
    async fn arrive(&self, ticket: Ticket, purpose: Purpose) -> Option<Notice> {
        if let Some(command) = self.after_signing_in(ticket) {
            let _ = self.room.keeper().decide(command).await;
        }
        let notice = self.place(ticket, purpose).await;
        let imminent = notice.as_ref().filter(|it| it.is_imminent).and_then(|it| it.ahead);
        // Boxed, so that the future of every other poll stays small.
        match (purpose, imminent) {
            (Purpose::BackgroundPoll, _) if notice.is_none() || imminent.is_some() => {
                let has_yielded = Box::pin(self.yield_short_turn(ticket)).await;
                notice.filter(|_| !has_yielded)
            }
            (_, Some(ahead)) if !self.arrival.is_observed => {
                Box::pin(self.room.until_called(ticket, ahead)).await;
                Box::pin(self.place(ticket, purpose)).await
            }
            _ => notice,
        }
    }

    /// Gives up a turn that would run out unnoticed. The next slot is theirs whenever they look.
    async fn yield_short_turn(&self, ticket: Ticket) -> bool {
        let (line, now) = self.room.keeper().view();
        let has_pass = matches!(line.standing(ticket, now), Standing::Inside { .. })
            && !line.is_unclaimed(ticket);
        let yields = !has_pass && line.turn() <= TIME_TO_NOTICE;
        drop(line);
        yields && self.room.keeper().decide(Command::StepAway(ticket)).await.is_ok()
    }

    /// `None` if they are inside. Only someone without a place, or asleep, waits for the keeper.
    async fn place(&self, ticket: Ticket, purpose: Purpose) -> Option<Notice> {
        let decided = match self.look(ticket, purpose) {
            Ok(known) => return known,
            Err(Unplaced(command)) => self.room.keeper().decide(command).await,
        };
        self.look(ticket, purpose).unwrap_or_else(|_| {
            let (line, _) = self.room.keeper().view();
            match decided {
                Err(Undecided::Away) if line.is_free() => None,
                Err(Undecided::Away) => Some(Notice::of(&line, State::StoreDown, 3)),
                Ok(()) if line.is_full() => Some(Notice::of(&line, State::LineFull, 30)),
                Ok(()) | Err(Undecided::Busy) => Some(Notice::of(&line, State::Waiting, 2)),
            }
        })
    }

    /// On signing in, a person inherits their browser's skip link. The browser's place in line is
    /// given up, or one person could hold many.
    fn after_signing_in(&self, person: Ticket) -> Option<Command> {
        let browser = self.token.map(|token| token.ticket).filter(|&it| it != person)?;
        let (line, now) = self.room.keeper().view();
        let is_inside = matches!(line.standing(person, now), Standing::Inside { .. });
        match line.link_of(browser) {
            Some(link) if !is_inside => Some(Command::Invite { link, ticket: person }),
            _ if line.standing(browser, now) == Standing::Outside => None,
            _ => Some(Command::Leave(browser)),
        }
    }

    fn look(&self, ticket: Ticket, purpose: Purpose) -> Result<Option<Notice>, Unplaced> {
        let (line, now) = self.room.keeper().view();
        let (notice, sighting) = self.judge(&line, ticket, purpose, now)?;
        // A line in memory is changed in place only while nobody else holds it.
        drop(line);
        if let Some((sighting, is_urgent)) = sighting {
            self.room.keeper().note(ticket, sighting, is_urgent);
        }
        Ok(notice)
    }

    fn judge(&self, line: &Line, ticket: Ticket, purpose: Purpose, now: Time) -> Judgement {
        match line.standing(ticket, now) {
            Standing::Inside { .. } if line.hold() == Some(Hold::Stopped) => {
                Ok((Some(Notice { has_place: true, ..Notice::of(line, State::Stopped, 5) }), None))
            }
            Standing::Inside { is_urgent } => {
                let counts = match purpose {
                    Purpose::Request => true,
                    Purpose::Poll => line.is_unclaimed(ticket),
                    Purpose::BackgroundPoll => false,
                };
                Ok((None, counts.then_some((Sighting::Request, is_urgent))))
            }
            Standing::Waiting(position) => {
                let every = match self.format {
                    Format::Page => line.reload_every(position.ahead, now),
                    Format::Problem => line.poll_every(position.ahead, now),
                };
                let sighting = (Sighting::Poll(every), position.is_urgent);
                let notice = Notice::in_line(line, position, every, now);
                Ok((Some(notice), position.is_news(every).then_some(sighting)))
            }
            Standing::Asleep => Err(Unplaced(Command::Arrive(ticket))),
            Standing::Outside if self.is_owed_a_pass(line, ticket, now) => {
                Ok((None, Some((Sighting::Entry, false))))
            }
            Standing::Outside => {
                let is_free = self.is_free(line);
                let line_moves = line.rules().opens.map_or(now, time_of).max(now);
                let until = match self.arrival.joining {
                    Joining::From(time) if time_of(time) > line_moves => Some(time_of(time)),
                    Joining::Now | Joining::From(_) => {
                        let lacks_headroom = line.is_free() && !is_free;
                        let command = if lacks_headroom { Command::Join } else { Command::Arrive };
                        return Err(Unplaced(command(ticket)));
                    }
                    Joining::Never => None,
                };
                if is_free {
                    return Err(Unplaced(Command::Try(ticket)));
                }
                Ok((Some(Notice::out_of_turn(line, until, now)), None))
            }
        }
    }
}

/// They have no place in this view, or are asleep in it, and this would change that.
struct Unplaced(Command);

/// What to tell them unless they are inside, and what to tell the keeper and how urgently.
type Judgement = Result<(Option<Notice>, Option<(Sighting, bool)>), Unplaced>;

fn is_form(headers: &HeaderMap) -> bool {
    ["application/x-www-form-urlencoded", "multipart/form-data"]
        .iter()
        .any(|kind| header_starts_with(headers, CONTENT_TYPE, kind))
}
