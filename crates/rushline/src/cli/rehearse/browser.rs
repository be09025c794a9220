//! A made-up person's browser: it keeps cookies, sends requests and reads the answers.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode, header};
use rushline_ledger::Id;
use serde::Deserialize;

use super::Crowd;

const ROOM_COOKIE: &str = "rushline";

#[derive(Default)]
pub(super) struct Browser {
    cookies: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub(super) struct Reply {
    /// `None` for silence.
    pub status: Option<StatusCode>,
    pub body: Bytes,
    pub answer: Answer,
    /// How far into the rush it was sent and received.
    pub sent: Duration,
    pub received: Duration,
}

/// The fields of rushline's JSON answers that a person acts on.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Answer {
    #[serde(alias = "code")]
    pub outcome: Option<Id>,
    pub state: Id,
    pub retry_after: u16,
}

impl Browser {
    pub fn has_met_a_room(&self, crowd: &Crowd) -> bool {
        crowd.scenario.has_room() || self.cookies.iter().any(|(name, _)| name == ROOM_COOKIE)
    }

    pub async fn send(&mut self, crowd: &Crowd, request: &Request<Bytes>) -> Reply {
        self.click(crowd, request, false).await.pop().unwrap_or_default()
    }

    /// Sends a request once, or twice at the same moment.
    pub async fn click(
        &mut self,
        crowd: &Crowd,
        request: &Request<Bytes>,
        twice: bool,
    ) -> Vec<Reply> {
        let cookies: Vec<_> =
            self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let cookies = HeaderValue::try_from(cookies.join("; ")).ok().filter(|it| !it.is_empty());
        let sent = crowd.start.elapsed();
        let once = || async {
            let send = |mut request: Request<Bytes>| {
                request.headers_mut().extend(cookies.clone().map(|it| (header::COOKIE, it)));
                crowd.send(request)
            };
            let mut response = send(request.clone()).await;
            // A form is answered only once the page that it leads to has come.
            if let Some(next) =
                response.as_ref().filter(|_| !request.method().is_safe()).and_then(page_after)
            {
                response = Box::pin(send(next)).await;
            }
            (response, crowd.start.elapsed())
        };
        let responses = match twice {
            true => {
                Vec::from(<[_; 2]>::from(Box::pin(async { tokio::join!(once(), once()) }).await))
            }
            false => vec![once().await],
        };
        let read = |(response, received): (Option<Response<Bytes>>, _)| {
            response.iter().for_each(|response| self.keep_cookies(response));
            Reply::new(response, sent, received)
        };
        responses.into_iter().map(read).collect()
    }

    fn keep_cookies(&mut self, response: &Response<Bytes>) {
        let set = response.headers().get_all(header::SET_COOKIE).iter();
        let set = set.filter_map(|line| line.to_str().ok()?.split(';').next()?.split_once('='));
        // A held write gets the room's pass only as a header.
        let pass = response.headers().get("rushline-pass").and_then(|pass| pass.to_str().ok());
        for (name, value) in set.chain(pass.map(|pass| (ROOM_COOKIE, pass))) {
            self.cookies.retain(|(other, _)| other != name);
            self.cookies.push((name.into(), value.into()));
        }
    }
}

fn page_after(response: &Response<Bytes>) -> Option<Request<Bytes>> {
    let location = response.headers().get(header::LOCATION)?.to_str().ok()?;
    Request::get(location)
        .body(Bytes::new())
        .ok()
        .filter(|_| response.status() == StatusCode::SEE_OTHER)
}

impl Answer {
    /// From JSON, or from the notice on a page.
    fn read(body: &[u8]) -> Option<Self> {
        const MARK: &[u8] = b"data-answer=\"";
        if body.starts_with(b"{") {
            return serde_json::from_slice(body).ok();
        }
        let outcome = body[memchr::memmem::find(body, MARK)? + MARK.len()..]
            .split(|&it| it == b'"')
            .next()?;
        Some(Self { outcome: Id::from_utf8(outcome).ok(), ..Self::default() })
    }
}

impl Reply {
    pub fn new(response: Option<Response<Bytes>>, sent: Duration, received: Duration) -> Self {
        let status = response.as_ref().map(Response::status);
        let body = response.map(Response::into_body).unwrap_or_default();
        Self { status, answer: Answer::read(&body).unwrap_or_default(), body, sent, received }
    }

    /// What it is listed as: its outcome or code, or else its status.
    pub fn name(&self) -> Id {
        let status = || self.status.map_or("silence".into(), |it| it.as_str().into());
        self.answer.outcome.clone().unwrap_or_else(status)
    }

    /// Whether they now have a seat or a place, if they asked for one.
    pub fn is_success(&self) -> bool {
        matches!(self.answer.outcome.as_deref(), Some("granted" | "waitlisted" | "held"))
    }

    /// Whether the site said that it had too many requests.
    pub fn is_throttled(&self) -> bool {
        self.status == Some(StatusCode::TOO_MANY_REQUESTS)
    }

    pub fn is_held(&self) -> bool {
        self.is_throttled() && self.answer.outcome.as_deref() == Some("waiting")
    }
}
