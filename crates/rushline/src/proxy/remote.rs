//! The proxy's client, for the program's own small calls.

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::anyhow;
use bytes::Bytes;
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Limited};

use super::{
    Peer,
    origin::{Origin, Sending, Target},
};

const LARGEST_ANSWER: usize = 16 << 20;

/// One HTTP or HTTPS service, with its kept-alive connections. It sets no time limit of its own.
pub struct Remote {
    origin: Arc<Origin>,
    caller: Arc<Peer>,
}

impl Remote {
    /// Any path in `url` goes before the path of each request.
    pub fn new(url: &Uri) -> anyhow::Result<Self> {
        let caller = Arc::new(Peer::new(Ipv4Addr::LOCALHOST.into(), false));
        Ok(Self { origin: Origin::new(Target::new(url, None, false))?, caller })
    }

    pub async fn fetch(&self, request: Request<Bytes>) -> anyhow::Result<Response<Bytes>> {
        let (head, body) = request.into_parts();
        let sending = Sending::new(self.origin.clone(), &head, body.into(), None);
        let (head, body) = sending.send(self.caller.clone(), true).await?.into_parts();
        let body =
            Limited::new(body, LARGEST_ANSWER).collect().await.map_err(|error| anyhow!(error))?;
        Ok(Response::from_parts(head, body.to_bytes()))
    }
}
