//! Calls a webhook, signed as the Standard Webhooks specification lays down.

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Request, header};
use ring::hmac;
use rushline_journal::clock;
use url::Url;

use super::{channel::Undelivered, notice::Notice};
use crate::{config::notices::Webhook, net::Client};

pub struct Hook {
    pub url: Url,
    client: Client,
    key: hmac::Key,
}

impl Hook {
    pub fn new(webhook: &Webhook) -> anyhow::Result<Self> {
        let url = webhook
            .url
            .expose()
            .parse()
            .context("`url` is not an address that starts with https:// or http://")?;
        let secret = webhook.secret.expose();
        let key = match secret.strip_prefix("whsec_") {
            None => secret.into(),
            Some(encoded) => (BASE64_STANDARD.decode(encoded).ok())
                .context("in a `secret` that starts with whsec_, the rest is Base64")?,
        };
        ensure!(!key.is_empty(), "`secret` is empty\ntry:   openssl rand -hex 32");
        let (client, key) = (Client::new(&url)?, hmac::Key::new(hmac::HMAC_SHA256, &key));
        Ok(Self { url, client, key })
    }

    pub async fn call(&self, notice: &Notice) -> Result<(), Undelivered> {
        let request = self.request(notice).map_err(Undelivered::temporary)?;
        let answer = self.client.fetch(request).await.map_err(anyhow::Error::from);
        match answer.map_err(Undelivered::temporary)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(Undelivered::Temporary(format!("it answered {status}"))),
        }
    }

    fn request(&self, notice: &Notice) -> anyhow::Result<Request<Vec<u8>>> {
        // After a restore, a number can come again for another entry, but not with the same time.
        let id = format!("{}-{}", notice.seq, notice.at.0);
        let (seconds, body) = (clock::now().0 / 1000, serde_json::to_string(notice)?);
        let request = Request::post(self.url.as_str())
            .header(header::CONTENT_TYPE, "application/json")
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
