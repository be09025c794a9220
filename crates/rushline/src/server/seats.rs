//! The ledger and the routes that need it. A gate serves without them until its store can be used.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::Context;
use axum::{
    Router,
    extract::Request,
    middleware::{from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
};
use futures_util::FutureExt;
use tower::ServiceExt;

use super::{face::Public, health::Health};
use crate::{
    api::{self, Api, Services},
    config::Config,
    console::Console,
    desk::Desk,
    identity::{self, Sessions, Signer},
    journal::{IfAbsent, Unavailable},
    notify::Notifier,
    pages,
    problem::Problem,
    proxy::Proxy,
    room,
};

const RETRY: Duration = Duration::from_secs(2);

/// Clones share one ledger.
#[derive(Clone)]
pub(super) struct Seats {
    config: Arc<Config>,
    proxy: Proxy,
    health: Arc<Health>,
    console: Arc<Console>,
    opened: Arc<OnceLock<Opened>>,
    pub notifier: Arc<Notifier>,
}

pub(super) struct Opened {
    pub desk: Desk,
    /// For the public listener, when there is no origin.
    pub public: Public,
    private: Router,
}

impl Seats {
    pub fn new(
        config: &Config,
        proxy: Proxy,
        health: Arc<Health>,
        console: Arc<Console>,
    ) -> anyhow::Result<Self> {
        let notifier = Arc::new(Notifier::new(config)?);
        health.register(|registry| notifier.register_metrics(registry));
        identity::check(config, &mut Default::default())?;
        Ok(Self {
            config: Arc::new(config.clone()),
            proxy,
            health,
            console,
            opened: Arc::default(),
            notifier,
        })
    }

    pub fn desk(&self) -> Option<&Desk> {
        self.opened.get().map(|opened| &opened.desk)
    }

    /// Opens the store. Requests then wait while it loads.
    pub async fn open(&self) -> anyhow::Result<&Opened> {
        self.offer(self.new_api().await?).await
    }

    pub async fn loaded(&self, desk: &Desk) -> anyhow::Result<()> {
        desk.journal().loaded().await.with_context(|| self.config.store.unusable())
    }

    /// Tries until the store has loaded, and calls `failed` the first time that it cannot.
    pub async fn open_when_possible(self, failed: impl FnOnce()) {
        let mut failed = Some(failed);
        loop {
            let attempt = async {
                let api = self.new_api().await?;
                self.loaded(&api.desk).await?;
                self.offer(api).await
            };
            match (attempt.await, failed.take()) {
                (Ok(_), _not_failed) => return,
                (Err(error), Some(failed)) => {
                    let error = format!("{error:#}");
                    tracing::warn!(error, "serving without the store; /v1 waits for it");
                    failed();
                }
                (Err(_), None) => {}
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    pub async fn answer_privately(self, request: Request) -> Response {
        let Some(opened) = self.opened.get() else {
            return Problem::from(Unavailable::StoreDown).into_response();
        };
        let answer = opened.private.clone().oneshot(request).map(|Ok(response)| response);
        self.console.traffic().time(answer).await
    }

    async fn new_api(&self) -> anyhow::Result<Api> {
        let (location, notifier) = (self.config.store.clone(), self.notifier.clone());
        let opened = tokio::task::spawn_blocking(move || {
            let store = location.open(IfAbsent::Create)?;
            if let Err(error) = notifier.add_channels(store.clone()) {
                tracing::warn!(%error, "notices wait for the store");
            }
            Signer::of(&*store).map(|signer| (store, signer))
        });
        let (store, signer) = opened.await?.with_context(|| self.config.store.unusable())?;
        Ok(Api(Arc::new(Services {
            desk: Desk::open(store)?,
            sessions: Sessions::new(&self.config, signer),
            rooms: self.proxy.rooms.clone(),
            body_timeout: self.config.server.body_timeout.0,
        })))
    }

    async fn offer(&self, api: Api) -> anyhow::Result<&Opened> {
        let health = self.health.clone();
        let ground = room::Ground {
            store: api.desk.journal().store().clone(),
            origin: self.proxy.site().as_ref().map(Arc::downgrade).unwrap_or_default(),
            register: Box::new(move |add| health.register(add)),
        };
        api.rooms.start(ground).await?;
        let (desk, sign_in) = (api.desk.clone(), identity::routes(&self.config, api.clone())?);
        self.notifier.start(&desk);
        self.health.register(|registry| desk.register_metrics(registry));
        if self.proxy.site().is_none() {
            self.health.depend_on(&desk);
        }
        self.console.open(api.clone());
        let keyed = api::routes().with_state(api.clone());
        let whole = (keyed.clone().merge(sign_in))
            .merge(pages::routes().with_state(api.clone()))
            .layer(from_fn(pages::guide_the_lost))
            .layer(from_fn_with_state(api.clone(), room::before_own_routes))
            .layer(from_fn_with_state(api.clone(), pages::before_the_room));
        let public = Public { whole, keyed, rooms: api.rooms.clone() };
        let private =
            api::routes().merge(super::gate_api::routes(self.proxy.clone())).with_state(api);
        Ok(self.opened.get_or_init(|| Opened { desk, public, private }))
    }
}
