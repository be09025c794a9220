//! The origin client, as the source of a rehearsal's load. Other calls use [`Client`](super::Client).

use std::sync::Arc;

use anyhow::anyhow;
use bytes::Bytes;
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Limited};

use super::origin::{Origin, Sending, Target};

const LARGEST_ANSWER: usize = 16 << 20;

/// One HTTP or HTTPS service, with its kept-alive connections. It sets no time limit of its own.
pub struct Remote {
    origin: Arc<Origin>,
}

impl Remote {
    /// Any path in `url` goes before the path of each request.
    pub fn new(url: &Uri) -> anyhow::Result<Self> {
        Ok(Self { origin: Origin::outside_budget(Target::new(url, None, false))? })
    }

    pub async fn fetch(&self, request: Request<Bytes>) -> anyhow::Result<Response<Bytes>> {
        let (head, body) = request.into_parts();
        let sending = Sending::new(self.origin.clone(), &head, body.into(), None);
        let (head, body) = sending.send(None, true).await?.into_parts();
        let body =
            Limited::new(body, LARGEST_ANSWER).collect().await.map_err(|error| anyhow!(error))?;
        Ok(Response::from_parts(head, body.to_bytes()))
    }
}
