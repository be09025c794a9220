//! The sign-in methods that are configured, and the last step that they all share.

use std::sync::Arc;

use anyhow::ensure;
use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use http::{header, request::Parts};
use rushline_ledger::Id;

use super::{by_mail::MailSignIn, provider::Provider, trouble::Trouble};
use crate::{
    config::{Config, Findings, SignIn},
    service::Credential,
    web::{self, App, Fields, FormError},
};

const LARGEST_FORM: usize = 8 << 10;

pub struct Methods {
    pub provider: Option<Provider>,
    pub by_mail: Option<MailSignIn>,
}

/// The state of the sign-in routes.
#[derive(Clone)]
pub struct SignInState {
    pub app: App,
    pub methods: Arc<Methods>,
}

impl Methods {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        ensure!(
            config.sign_in.header.is_none() || !config.trusted_proxies.is_empty(),
            "`sign_in.header` is believed only from a proxy, and `trusted_proxies` lists none"
        );
        let is_everyone = config.trusted_proxies.iter().any(|network| network.0.prefix_len() == 0);
        ensure!(
            !(is_everyone && config.sign_in.header.is_some()),
            "`trusted_proxies` takes in every address, so anyone could send `sign_in.header`"
        );
        ensure!(
            config.sign_in.session.millis() > 0,
            "`sign_in.session` must be longer than nothing"
        );
        Ok(Self { provider: Provider::new(config)?, by_mail: MailSignIn::new(config)? })
    }
}

impl SignInState {
    pub async fn form(&self, request: &Parts, body: Body) -> Result<Fields, FormError> {
        Fields::read(request, body, LARGEST_FORM, self.app.body_timeout).await
    }

    /// Starts a session for someone who has shown who they are.
    pub async fn start_session(
        &self,
        person: Id,
        next: &str,
        credential: Credential,
        request: &Parts,
    ) -> Result<Response, Trouble> {
        let earlier = self.app.sessions.who(request).map(|me| me.caller);
        let (name, session) = self.app.service.sign_in(person.clone(), credential, earlier).await?;
        let cookie = self.app.sessions.start(&person, &name, session, request);
        Ok(([(header::SET_COOKIE, cookie)], web::see_other(next)).into_response())
    }
}

pub fn check(config: &Config, findings: &mut Findings) -> anyhow::Result<()> {
    let Methods { provider, by_mail } = Methods::new(config)?;
    if config.origin.is_some() {
        if config.sign_in != SignIn::default() {
            findings.warnings.push("with an `[origin]`, there are no pages to sign in to".into());
        }
        return Ok(());
    }
    let mut methods = vec!["personal links".to_owned()];
    methods.extend(provider.iter().map(ToString::to_string));
    methods.extend(
        config.sign_in.header.iter().map(|it| format!("the header {} of a trusted proxy", it.0)),
    );
    if by_mail.is_some() {
        methods.push("a mailed link, for whoever may apply".into());
    }
    findings.facts.extend(methods.into_iter().map(|method| format!("sign-in: {method}")));
    if (provider.is_some() || by_mail.is_some()) && config.public_url.is_none() {
        let site = config.public_site();
        findings.warnings.push(format!("without `public_url`, signing in leads back to {site}"));
    }
    Ok(())
}
