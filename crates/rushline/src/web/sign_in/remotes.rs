//! The proxy's client, in the shape that `openidconnect` calls.

use std::{collections::HashMap, io, sync::Arc};

use futures_util::future::BoxFuture;
use http::Uri;
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use parking_lot::Mutex;

use crate::{net::Remote, service::notices::remote_for};

/// A provider's endpoints are on two or three servers.
const MOST_SERVERS: usize = 16;

/// It follows no redirect.
#[derive(Default)]
pub struct Remotes(Mutex<HashMap<String, Arc<Remote>>>);

impl Remotes {
    fn remote(&self, url: &Uri) -> anyhow::Result<Arc<Remote>> {
        let server = format!("{:?} {:?}", url.scheme(), url.authority());
        let mut remotes = self.0.lock();
        if let Some(remote) = remotes.get(&server) {
            return Ok(remote.clone());
        }
        if remotes.len() >= MOST_SERVERS {
            remotes.clear();
        }
        Ok(remotes.entry(server).or_insert(remote_for(url)?.into()).clone())
    }
}

impl<'a> AsyncHttpClient<'a> for Remotes {
    type Error = io::Error;
    type Future = BoxFuture<'a, io::Result<HttpResponse>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let remote = self.remote(request.uri()).map_err(io::Error::other)?;
            let response = remote.fetch(request.map(Into::into)).await.map_err(io::Error::other)?;
            Ok(response.map(Into::into))
        })
    }
}
