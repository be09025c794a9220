//! Refuses a request body that stops or trickles.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use rushline_gate::{BoxError, Refusal};
use tokio::time::{Instant, Sleep, sleep};

/// How many times its first allowance a client can save up, to outlast a gap in mobile coverage.
const MOST_SAVED: u32 = 6;
/// 500 bytes a second.
const EARNED_PER_BYTE: Duration = Duration::from_millis(2);

pub struct MinimumRate<B> {
    body: B,
    /// How much longer the client may be waited for. It earns more by sending.
    allowance: Duration,
    most: Duration,
    /// Runs only while the client is what is being waited for.
    waiting: Option<Pin<Box<Sleep>>>,
}

impl<B> MinimumRate<B> {
    pub fn new(body: B, allowance: Duration) -> Self {
        Self { body, allowance, most: allowance.saturating_mul(MOST_SAVED), waiting: None }
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>> + Unpin> Body for MinimumRate<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Self { body, allowance, most, waiting } = &mut *self;
        let Poll::Ready(frame) = Pin::new(body).poll_frame(cx) else {
            ready!(waiting.get_or_insert_with(|| Box::pin(sleep(*allowance))).as_mut().poll(cx));
            return Poll::Ready(Some(Err(Refusal::TooSlow.into())));
        };
        if let Some(timer) = waiting.take() {
            *allowance = timer.deadline().saturating_duration_since(Instant::now());
        }
        if let Some(Ok(frame)) = &frame {
            let bytes = frame.data_ref().map_or(0, Bytes::len).try_into().unwrap_or(u32::MAX);
            *allowance = (*most).min(*allowance + EARNED_PER_BYTE * bytes);
        }
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{StreamExt, stream};
    use http_body_util::{BodyExt, StreamBody};

    use super::*;

    async fn arrives(bytes_a_second: usize) -> bool {
        let frames = stream::iter(0..100).then(async |_| {
            sleep(Duration::from_secs(1)).await;
            Ok::<_, BoxError>(Frame::data(Bytes::from(vec![0; bytes_a_second])))
        });
        MinimumRate::new(StreamBody::new(Box::pin(frames)), Duration::from_secs(10))
            .collect()
            .await
            .is_ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_poor_connection_gets_through_and_a_trickle_does_not() {
        assert!(arrives(600).await);
        assert!(!arrives(10).await);
    }
}
