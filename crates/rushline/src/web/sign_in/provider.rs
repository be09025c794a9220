//! An OpenID Connect provider, asked by the authorization code flow with PKCE.

use std::{fmt, io, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::BoxFuture;
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthType, AuthorizationCode, ClaimsVerificationError,
    ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RequestTokenError, Scope, TokenResponse, UserInfoClaims,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreErrorResponseType,
        CoreGenderClaim, CoreProviderMetadata, CoreTokenResponse,
    },
};
use rushline_gate::Bulkhead;
use rushline_ledger::{Id, is_id};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::{sync::Mutex, time::Instant};
use url::Url;

use super::{by_provider::CALLBACK, trouble::Trouble};
use crate::{config::Config, net};

const TIMEOUT: Duration = Duration::from_secs(15);
/// How long the provider's description and keys are used before asking again.
const KEPT_FOR: Duration = Duration::from_hours(1);
/// The same, after a failure.
const RETRY: Duration = Duration::from_secs(2);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct Provider {
    issuer: IssuerUrl,
    client_id: ClientId,
    client_secret: Option<ClientSecret>,
    callback: RedirectUrl,
    id_claim: String,
    scopes: Vec<Scope>,
    http: net::Client,
    bulkhead: Bulkhead,
    /// Found on first use, so that a provider that is down does not keep the server from starting.
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    client: Option<Arc<Client>>,
    ask_again_at: Option<Instant>,
}

/// What the browser keeps in a cookie between the redirect and the callback.
#[derive(Serialize, Deserialize)]
pub struct PendingSignIn {
    pub state: String,
    nonce: String,
    verifier: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct AnyClaims(Map<String, Value>);

impl AdditionalClaims for AnyClaims {}

impl Provider {
    pub fn new(config: &Config) -> anyhow::Result<Option<Self>> {
        let sign_in = &config.sign_in;
        let (issuer, client_id) = match (&sign_in.issuer, &sign_in.client_id) {
            (Some(issuer), Some(client_id)) => (issuer, client_id),
            (None, None) if sign_in.client_secret.is_none() && sign_in.id_claim.is_none() => {
                return Ok(None);
            }
            _ => bail!("OpenID Connect needs both `sign_in.issuer` and `sign_in.client_id`"),
        };
        let issuer =
            IssuerUrl::new(issuer.clone()).context("`sign_in.issuer` is not an address")?;
        ensure!(
            !issuer.url().authority().contains('@') && issuer.url().query().is_none(),
            "`sign_in.issuer` has no credentials or query; a secret goes in `client_secret`"
        );
        ensure!(
            issuer.url().scheme() == "https" || net::is_loopback(issuer.url()),
            "`sign_in.issuer` must start with https://, unless it is on this machine"
        );
        let id_claim = sign_in.id_claim.clone().unwrap_or("sub".into());
        let usual_scopes = || match id_claim.as_str() {
            "sub" => Vec::new(),
            "email" => vec!["email".into()],
            _ => vec!["profile".into()],
        };
        let scopes = sign_in.scopes.clone().unwrap_or_else(usual_scopes);
        Ok(Some(Self {
            http: net::Client::new(issuer.url()).context("`sign_in.issuer`")?,
            issuer,
            client_id: ClientId::new(client_id.clone()),
            client_secret: (sign_in.client_secret.as_ref())
                .map(|secret| ClientSecret::new(secret.expose().into())),
            callback: RedirectUrl::new(config.public_site() + CALLBACK)?,
            scopes: scopes.into_iter().filter(|it| it != "openid").map(Scope::new).collect(),
            id_claim,
            bulkhead: Bulkhead::new(128).queue(10_000).queue_timeout(TIMEOUT).timeout(2 * TIMEOUT),
            known: Mutex::default(),
        }))
    }

    /// Where to send a browser.
    pub async fn start(&self) -> Result<(Url, PendingSignIn), Trouble> {
        let client = self.client(None).await.map_err(down)?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let (url, state, nonce) = client
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(self.scopes.iter().cloned())
            .set_pkce_challenge(challenge)
            .url();
        let (state, nonce) = (state.into_secret(), nonce.secret().clone());
        Ok((url, PendingSignIn { state, nonce, verifier: verifier.into_secret() }))
    }

    /// Who the provider says has come back.
    pub async fn finish(&self, code: String, pending: PendingSignIn) -> Result<Id, Trouble> {
        let asked = self.bulkhead.run(self.redeem(code, pending)).await;
        asked.map_err(|refusal| down(refusal.into()))?.map_err(down)?.ok_or(Trouble::Interrupted)
    }

    /// `None` for a code that is stale or was never given.
    async fn redeem(&self, code: String, pending: PendingSignIn) -> anyhow::Result<Option<Id>> {
        let client = self.client(None).await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code))?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(pending.verifier));
        let tokens = match exchange.request_async(&self.http).await {
            Err(RequestTokenError::ServerResponse(refusal))
                if *refusal.error() == CoreErrorResponseType::InvalidGrant =>
            {
                return Ok(None);
            }
            answer => answer?,
        };
        let claims = self.claims(client, &tokens, &Nonce::new(pending.nonce)).await?;
        let id = match &claims[&self.id_claim] {
            Value::String(id) => id.clone(),
            Value::Number(id) => id.to_string(),
            _ => bail!("it gave no claim {:?}; see `id_claim` and `scopes`", self.id_claim),
        };
        ensure!(is_id(&id), "its claim {:?} cannot be an id", self.id_claim);
        let is_unverified =
            claims["email_verified"] == false || claims["email_verified"] == "false";
        ensure!(!(self.id_claim == "email" && is_unverified), "it has not verified the address");
        Ok(Some(id.into()))
    }

    /// Those of the ID token if it has the one wanted, and otherwise those of the UserInfo endpoint.
    async fn claims(
        &self,
        mut client: Arc<Client>,
        tokens: &CoreTokenResponse,
        nonce: &Nonce,
    ) -> anyhow::Result<Value> {
        let token = tokens.id_token().context("it gave no ID token")?;
        let verify = |client: &Client| {
            token.claims(&client.id_token_verifier(), nonce).map(|it| it.subject().clone())
        };
        if let Err(ClaimsVerificationError::SignatureVerification(_)) = verify(&client) {
            // It may have changed its keys.
            client = self.client(Some(&client)).await?;
        }
        let subject = verify(&client)?;
        let token = token.to_string();
        let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap_or_default())?;
        let claims: Value = serde_json::from_slice(&payload)?;
        if claims.get(&self.id_claim).is_some() {
            return Ok(claims);
        }
        let request = client.user_info(tokens.access_token().clone(), Some(subject))?;
        let more: UserInfoClaims<AnyClaims, CoreGenderClaim> =
            request.request_async(&self.http).await?;
        Ok(serde_json::to_value(more)?)
    }

    /// Asks the provider to describe itself, if the last answer is old or is the `stale` one.
    async fn client(&self, stale: Option<&Arc<Client>>) -> anyhow::Result<Arc<Client>> {
        let mut known = self.known.lock().await;
        let is_stale = stale.zip(known.client.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
        if is_stale || known.ask_again_at.is_none_or(|at| at <= Instant::now()) {
            let found = tokio::time::timeout(TIMEOUT, self.discover()).await;
            let found = found.unwrap_or_else(|_| Err(anyhow!("it took too long")));
            known.ask_again_at =
                Some(Instant::now() + if found.is_ok() { KEPT_FOR } else { RETRY });
            known.client = Some(Arc::new(found?));
        }
        known.client.clone().context("it has just failed to describe itself")
    }

    async fn discover(&self) -> anyhow::Result<Client> {
        let about = CoreProviderMetadata::discover_async(self.issuer.clone(), &self.http).await?;
        let takes_basic = (about.token_endpoint_auth_methods_supported())
            .is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let (id, secret) = (self.client_id.clone(), self.client_secret.clone());
        Ok(CoreClient::from_provider_metadata(about, id, secret)
            .set_redirect_uri(self.callback.clone())
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody }))
    }
}

impl<'a> AsyncHttpClient<'a> for net::Client {
    type Error = io::Error;
    type Future = BoxFuture<'a, io::Result<HttpResponse>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(self.fetch(request))
    }
}

fn down(error: anyhow::Error) -> Trouble {
    tracing::warn!(error = format!("{error:#}"), "signing in with the provider failed");
    Trouble::ProviderDown
}

impl fmt::Display for Provider {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (issuer, claim, callback) =
            (self.issuer.as_str(), &self.id_claim, self.callback.as_str());
        write!(
            out,
            "OpenID Connect at {issuer}, with ids from `{claim}`; register {callback} there"
        )
    }
}
