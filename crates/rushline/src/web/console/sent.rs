//! The forms that a session has sent, so that a double click acts once and gets the first answer.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use axum::{
    body::{Body, Bytes, to_bytes},
    response::{IntoResponse, Response},
};
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;

use super::work::failed;

const MOST_FORMS: usize = 16;
/// An answer can hold a new key, which must not show at a reload hours later.
const KEPT_FOR: Duration = Duration::from_mins(10);

type Answer = http::Response<Bytes>;

#[derive(Default)]
pub struct SentForms(Mutex<VecDeque<Sent>>);

struct Sent {
    form: blake3::Hash,
    at: Instant,
    answer: Shared<BoxFuture<'static, Answer>>,
}

impl SentForms {
    /// Runs `handler`, to its end even if the browser leaves, unless an equal form came before.
    pub async fn once(
        &self,
        form: blake3::Hash,
        handler: impl Future<Output = Response> + Send + 'static,
    ) -> Response {
        let answer = {
            let (mut sent, at) = (self.0.lock(), Instant::now());
            sent.retain(|it| it.is_current(at));
            let first = sent.iter().find(|it| it.form == form).map(|it| it.answer.clone());
            first.unwrap_or_else(|| {
                let answer = start(handler);
                if sent.len() >= MOST_FORMS {
                    sent.pop_front();
                }
                sent.push_back(Sent { form, at, answer: answer.clone() });
                answer
            })
        };
        answer.await.map(Body::from)
    }
}

impl Sent {
    /// After a failure of the server's, sending the form again is another try.
    fn is_current(&self, now: Instant) -> bool {
        let has_failed = self.answer.peek().is_some_and(|it| it.status().is_server_error());
        !has_failed && now.saturating_duration_since(self.at) < KEPT_FOR
    }
}

fn start(
    handler: impl Future<Output = Response> + Send + 'static,
) -> Shared<BoxFuture<'static, Answer>> {
    let running = tokio::spawn(handler);
    let answer = async {
        let response = running.await.unwrap_or_else(|error| failed(error).into_response());
        let (head, body) = response.into_parts();
        Answer::from_parts(head, to_bytes(body, usize::MAX).await.unwrap_or_default())
    };
    answer.boxed().shared()
}
