//! Calls a webhook, signed as the Standard Webhooks specification lays down.

use std::fmt;

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Request, Uri, header};
use ring::hmac;
use rushline_journal::clock;

use super::{channel::Undelivered, notice::Notice};
use crate::{config::notices::Webhook, net::Remote};

pub struct Hook {
    url: Uri,
    remote: Remote,
    key: hmac::Key,
}

impl Hook {
    pub fn new(webhook: &Webhook) -> anyhow::Result<Self> {
        let url = webhook.url.expose().parse().context("`url` is not an address")?;
        let secret = webhook.secret.expose();
        let key = match secret.strip_prefix("whsec_") {
            None => secret.into(),
            Some(encoded) => (BASE64_STANDARD.decode(encoded).ok())
                .context("in a `secret` that starts with whsec_, the rest is Base64")?,
        };
        ensure!(!key.is_empty(), "`secret` is empty\ntry:   openssl rand -hex 32");
        let (remote, key) = (remote_for(&url)?, hmac::Key::new(hmac::HMAC_SHA256, &key));
        Ok(Self { url, remote, key })
    }

    pub async fn call(&self, notice: &Notice) -> Result<(), Undelivered> {
        let request = self.request(notice).map_err(Undelivered::for_now)?;
        match self.remote.fetch(request).await.map_err(Undelivered::for_now)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(Undelivered::ForNow(format!("it answered {status}"))),
        }
    }

    fn request(&self, notice: &Notice) -> anyhow::Result<Request<bytes::Bytes>> {
        // After a restore, a number can come again for another entry, but not with the same time.
        let id = format!("{}-{}", notice.seq, notice.at.0);
        let (seconds, body) = (clock::now().0 / 1000, serde_json::to_string(notice)?);
        let request = Request::post(&self.url)
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::USER_AGENT, "rushline")
            .header("webhook-signature", signature(&self.key, &id, seconds, &body))
            .header("webhook-timestamp", seconds)
            .header("webhook-id", id);
        Ok(request.body(body.into())?)
    }
}

fn signature(key: &hmac::Key, id: &str, seconds: i64, body: &str) -> String {
    let tag = hmac::sign(key, format!("{id}.{seconds}.{body}").as_bytes());
    format!("v1,{}", BASE64_STANDARD.encode(tag))
}

/// A client for the server in `url`. Each request brings its whole path.
pub fn remote_for(url: &Uri) -> anyhow::Result<Remote> {
    let authority = url.authority().map_or("", |all| all.as_str());
    let server = format!("{}://{authority}", url.scheme_str().unwrap_or_default());
    let server = crate::config::gate::Url::try_from(server).ok();
    Remote::new(&server.context("`url` starts with https:// or http://, and has no password")?.0)
}

impl fmt::Display for Hook {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "signed, to {}", self.url.host().unwrap_or_default())
    }
}
