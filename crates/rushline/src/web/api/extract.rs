//! The parts of a request, each with a refusal that names what is wrong.

use axum::{
    body::{Body, Bytes},
    extract::{FromRequest, FromRequestParts, Path, Request},
};
use http::{HeaderMap, StatusCode, header, request::Parts};
use http_body::Body as _;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use rushline_ledger::{Id, Role};
use serde::de::DeserializeOwned;

use crate::{
    service::{Caller, ServiceError, check_id},
    web::{App, AppState, Problem},
};

pub const LARGEST_BODY: usize = 1 << 20;

/// A caller, and the person that the path names, whom they may see. For a person, `me` is their own id.
pub struct About(pub Caller, pub Id);

/// A key with any role.
pub struct Viewer(pub Caller);

/// A caller who may edit and override.
pub struct Operator(pub Caller);

/// The `{id}` in the path.
pub struct PathId(pub Id);

pub struct Query<T>(pub T);

/// A JSON object, whatever its content type says: `curl -d` should just work.
pub struct Json<T>(pub T);

impl AppState {
    /// Whether a request has a key that the API would take.
    pub async fn has_key(&self, headers: &HeaderMap) -> bool {
        let Some(secret) = bearer(headers) else { return false };
        let Ok(caller) = self.service.recognise(secret).await else { return false };
        !self.service.is_revoked(&caller).await
    }

    pub(super) async fn bytes(&self, body: Body) -> Result<Bytes, Problem> {
        let too_large = || {
            let detail = format!("The body is larger than the limit of {LARGEST_BODY} bytes.");
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
        };
        if body.size_hint().lower() > LARGEST_BODY as u64 {
            return Err(too_large());
        }
        match tokio::time::timeout(self.body_timeout, Limited::new(body, LARGEST_BODY).collect())
            .await
        {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(error)) => Err(Problem::bad_request(format!("The body broke off: {error}."))),
            Err(_) => Err(Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                "timeout",
                "The body took too long to arrive. Nothing was changed.",
            )),
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let value = headers.get(header::AUTHORIZATION)?.as_bytes();
    let (scheme, secret) = value.split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| secret.trim_ascii())
}

pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    serde_json::from_slice(bytes).map_err(|error| {
        // Tracking the field costs time, so only a bad body is read again for it.
        let mut again = serde_json::Deserializer::from_slice(bytes);
        let field = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        match field.filter(|field| error.is_data() && field.path().iter().len() > 0) {
            Some(field) => Problem::bad_request(format!("`{}`: {error}.", field.path())),
            None => Problem::bad_request(format!("The body is not the JSON expected: {error}.")),
        }
    })
}

/// A key with any role, or a signed-in person.
impl FromRequestParts<App> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        match bearer(&parts.headers) {
            Some(secret) => Ok(app.service.recognise(secret).await?),
            None => Ok(app.sessions.admit(parts)?.ok_or(ServiceError::Unauthenticated)?.caller),
        }
    }
}

impl FromRequestParts<App> for About {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let PathId(id) = PathId::from_request_parts(parts, app).await?;
        let id = caller.person().filter(|_| id == "me").cloned().unwrap_or(id);
        caller.may_see(&id)?;
        Ok(Self(caller, id))
    }
}

impl FromRequestParts<App> for Viewer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let caller = Caller::from_request_parts(parts, app).await?;
        caller.require(Role::Viewer)?;
        Ok(Self(caller))
    }
}

impl FromRequestParts<App> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let caller = Caller::from_request_parts(parts, app).await?;
        caller.require(Role::Operator)?;
        Ok(Self(caller))
    }
}

impl FromRequestParts<App> for PathId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let path = Path::<Id>::from_request_parts(parts, app).await;
        let Path(id) = path.map_err(|error| Problem::bad_request(error.body_text()))?;
        check_id("id", &id)?;
        Ok(Self(id))
    }
}

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        Ok(Self(query.map_err(|error| Problem::bad_request(error.body_text()))?.0))
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let body = app.bytes(request.into_body()).await?;
        // serde would take an array's items as the fields, in order.
        if body.trim_ascii_start().starts_with(b"[") {
            return Err(Problem::bad_request("The body must be a JSON object, not an array."));
        }
        parse(&body).map(Self)
    }
}

/// A query value, where an empty one, as a blank form field sends, counts as none.
pub(super) fn given<T: std::str::FromStr>(
    field: &str,
    value: Option<&str>,
    expected: &str,
) -> Result<Option<T>, Problem> {
    let parsed = value.filter(|value| !value.is_empty()).map(str::parse).transpose();
    parsed.map_err(|_| Problem::bad_request(format!("`{field}` must be {expected}.")))
}

/// The size of a page: `usual` if none is given, and never more than `most`.
pub(super) fn page_size(limit: Option<&str>, usual: usize, most: usize) -> Result<usize, Problem> {
    let limit = given::<std::num::NonZeroUsize>("limit", limit, "a whole number above 0")?;
    Ok(limit.map_or(usual, |limit| limit.get().min(most)))
}
