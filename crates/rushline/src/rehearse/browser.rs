//! A person's cookies, and what they make of an answer.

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
    pub said: Said,
    /// How far into the rush it was sent and received.
    pub sent: Duration,
    pub received: Duration,
}

/// The fields of rushline's JSON answers that a person acts on.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Said {
    #[serde(alias = "code")]
    pub outcome: Option<Id>,
    pub state: Id,
    pub retry_after: u16,
}

impl Browser {
    pub fn has_met_a_room(&self) -> bool {
        self.cookies.iter().any(|(name, _)| name == ROOM_COOKIE)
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
            let mut request = request.clone();
            request.headers_mut().extend(cookies.clone().map(|cookies| (header::COOKIE, cookies)));
            (crowd.send(request).await, crowd.start.elapsed())
        };
        let responses = match twice {
            true => {
                Vec::from(<[_; 2]>::from(Box::pin(async { tokio::join!(once(), once()) }).await))
            }
            false => vec![once().await],
        };
        let read = |(response, received): (Option<Response<Bytes>>, _)| {
            response.iter().for_each(|response| self.keep_cookies(response));
            let said = response.as_ref().and_then(|it| serde_json::from_slice(it.body()).ok());
            Reply {
                status: response.map(|it| it.status()),
                said: said.unwrap_or_default(),
                sent,
                received,
            }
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

impl Reply {
    pub fn is_held(&self) -> bool {
        self.status == Some(StatusCode::TOO_MANY_REQUESTS)
            && self.said.outcome.as_deref() == Some("waiting")
    }
}
