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
use rushline_journal::{IfAbsent, Unavailable};
use tower::ServiceExt;

use super::{health::Health, public::Public};
use crate::{
    config::Config,
    proxy::Proxy,
    service::{LedgerService, Signer, notices::Notifier, room},
    web::{App, AppState, Problem, api, console::Console, pages, session::Sessions, sign_in},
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
    pub service: LedgerService,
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
        sign_in::check(config, &mut Default::default())?;
        Ok(Self {
            config: Arc::new(config.clone()),
            proxy,
            health,
            console,
            opened: Arc::default(),
            notifier,
        })
    }

    pub fn service(&self) -> Option<&LedgerService> {
        self.opened.get().map(|opened| &opened.service)
    }

    /// Opens the store. Requests then wait while it loads.
    pub async fn open(&self) -> anyhow::Result<&Opened> {
        self.offer(self.new_app().await?).await
    }

    pub async fn loaded(&self, service: &LedgerService) -> anyhow::Result<()> {
        service.loaded().await.with_context(|| self.config.store.unusable())
    }

    /// Tries until the store has loaded, and calls `failed` the first time that it cannot.
    pub async fn open_when_possible(self, failed: impl FnOnce()) {
        let mut failed = Some(failed);
        loop {
            let attempt = async {
                let app = self.new_app().await?;
                self.loaded(&app.service).await?;
                self.offer(app).await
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

    async fn new_app(&self) -> anyhow::Result<App> {
        let (location, notifier) = (self.config.store.clone(), self.notifier.clone());
        let opened = tokio::task::spawn_blocking(move || {
            let store = location.open(IfAbsent::Create)?;
            if let Err(error) = notifier.add_channels(store.clone()) {
                tracing::warn!(%error, "notices wait for the store");
            }
            Signer::of(&*store).map(|signer| (store, signer))
        });
        let (store, signer) = opened.await?.with_context(|| self.config.store.unusable())?;
        Ok(Arc::new(AppState {
            service: LedgerService::open(store, signer.clone())?,
            sessions: Sessions::new(&self.config, signer),
            rooms: self.proxy.rooms.clone(),
            body_timeout: self.config.server.body_timeout.0,
        }))
    }

    async fn offer(&self, app: App) -> anyhow::Result<&Opened> {
        let health = self.health.clone();
        let origin = self.proxy.site().as_ref().map(Arc::downgrade).unwrap_or_default();
        let dependencies = room::Dependencies {
            service: app.service.clone(),
            origin_is_down: Arc::new(move || {
                origin.upgrade().is_some_and(|it| it.origin_is_down())
            }),
            pool: self.proxy.pool().clone(),
            register: Box::new(move |add| health.register(add)),
        };
        app.rooms.start(dependencies).await?;
        let (service, sign_in) = (app.service.clone(), sign_in::routes(&self.config, app.clone())?);
        self.notifier.start(&service);
        self.health.register(|registry| service.register_metrics(registry));
        if self.proxy.site().is_none() {
            self.health.depend_on(&service);
        }
        self.console.open(app.clone());
        let keyed = api::routes().with_state(app.clone());
        let whole = (keyed.clone().merge(sign_in))
            .merge(pages::routes().with_state(app.clone()))
            .layer(from_fn(pages::guide_the_lost))
            .layer(from_fn_with_state(app.clone(), super::room::before_own_routes))
            .layer(from_fn_with_state(app.clone(), pages::before_the_room));
        let public = Public { whole, keyed, rooms: app.rooms.clone() };
        let private = api::routes().merge(api::gate::routes(self.proxy.clone())).with_state(app);
        Ok(self.opened.get_or_init(|| Opened { service, public, private }))
    }
}
