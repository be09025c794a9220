//! Made-up students who come in waves, over HTTP, as real ones would.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use bytes::Bytes;
use http::{HeaderValue, Method, Request, StatusCode, header};
use rand::{random_bool, random_range};
use rushline_ledger::Id;
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::sleep};

use crate::net::Remote;

/// After this the demo is quiet, so that one left running does not fill a disk.
pub const HOURS: u32 = 2;
const TICKS_A_SECOND: u32 = 10;
const WAVE_EVERY_SECONDS: u32 = 45;
/// How many come in each second of a wave. Between waves, it is the last.
const ARRIVALS: [u32; 12] = [3, 3, 3, 30, 90, 80, 50, 30, 20, 10, 6, 3];
/// The line stops growing here while the room is paused.
const MOST_AT_ONCE: usize = 1000;
/// With this, most sections keep free seats.
const MOST_ITEMS_EACH: usize = 2;

pub struct Rush {
    pub site: Remote,
    /// The path of each student's personal link.
    pub links: Vec<String>,
    /// The most wanted first.
    pub items: Vec<Id>,
}

/// A signed-in browser.
pub struct Student<'a> {
    site: &'a Remote,
    cookie: HeaderValue,
}

impl Rush {
    pub async fn run(self) {
        let (rush, mut visits) = (Arc::new(self), JoinSet::new());
        let mut students = (0..rush.links.len()).cycle();
        for tick in 0..HOURS * 3600 * TICKS_A_SECOND {
            let second = (tick / TICKS_A_SECOND % WAVE_EVERY_SECONDS) as usize;
            let rate = ARRIVALS[second.min(ARRIVALS.len() - 1)];
            let coming = (rate + random_range(0..TICKS_A_SECOND)) / TICKS_A_SECOND;
            while visits.try_join_next().is_some() {}
            let room = MOST_AT_ONCE.saturating_sub(visits.len());
            for student in students.by_ref().take(room.min(coming as usize)) {
                let rush = rush.clone();
                // One whose link was revoked in the console just stays away.
                visits.spawn(async move { drop(rush.visit(&rush.links[student]).await) });
            }
            sleep(Duration::from_secs(1) / TICKS_A_SECOND).await;
        }
        visits.join_all().await;
    }

    /// Gives up what they have from an earlier visit, so that seats keep coming free.
    async fn visit(&self, link: &str) -> anyhow::Result<()> {
        let student = Student::sign_in(&self.site, link).await?;
        let record = student.enter().await?;
        let had = ["seats", "waiting"].into_iter().filter_map(|list| record[list].as_array());
        let had: Vec<_> = had.flatten().map(|entry| &entry["item"]).collect();
        if !had.is_empty() {
            student.post("/v1/people/me/cancel", json!({"items": had})).await?;
        }
        for _ in 0..MOST_ITEMS_EACH {
            sleep(Duration::from_millis(random_range(500..2500))).await;
            let item = choose(&self.items, rand::random());
            let ask = json!({"items": [item], "waitlist": random_bool(0.4)});
            student.post("/v1/people/me/apply", ask).await?;
        }
        student.post("/.rushline/leave", json!({})).await
    }
}

/// An item for a number from 0 to 1, with most numbers giving one of the first few.
pub fn choose(items: &[Id], chance: f64) -> Option<&Id> {
    items.get((chance.powf(2.5) * items.len() as f64) as usize)
}

impl<'a> Student<'a> {
    pub async fn sign_in(site: &'a Remote, link: &str) -> anyhow::Result<Self> {
        let answer = site.fetch(Request::get(link).body(Bytes::new())?).await?;
        let line = answer.headers().get(header::SET_COOKIE).context("the link did not sign in")?;
        let cookie = line.to_str()?.split(';').next().unwrap_or_default().try_into()?;
        Ok(Self { site, cookie })
    }

    /// Waits in line if there is one, and gives their record.
    pub async fn enter(&self) -> anyhow::Result<Value> {
        loop {
            let answer = self.send(Method::GET, "/v1/people/me", String::new()).await?;
            if answer.status() != StatusCode::TOO_MANY_REQUESTS {
                return Ok(serde_json::from_slice(answer.body())?);
            }
            let wait = answer.headers().get(header::RETRY_AFTER);
            let wait = wait.and_then(|seconds| seconds.to_str().ok()?.parse().ok()).unwrap_or(1);
            sleep(Duration::from_secs(u64::max(wait, 1))).await;
        }
    }

    async fn post(&self, path: &str, body: Value) -> anyhow::Result<()> {
        self.send(Method::POST, path, body.to_string()).await.map(drop)
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        body: String,
    ) -> anyhow::Result<http::Response<Bytes>> {
        let request = Request::builder().method(method).uri(path);
        self.site.fetch(request.header(header::COOKIE, &self.cookie).body(body.into())?).await
    }
}
