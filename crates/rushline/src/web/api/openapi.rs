//! The API's description, and the pieces of it that many operations share.
#![expect(dead_code, reason = "these types only describe")]

use std::collections::BTreeMap;

use axum::Json;
use utoipa::{
    IntoParams, IntoResponses, OpenApi, ToSchema,
    openapi::{
        self, Content, Ref, RefOr, Response, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{decisions, edits, feed, gate::StatsSchema, items, people, room};

#[derive(OpenApi)]
#[openapi(
    info(title = "rushline", description = "First come, first served seats."),
    paths(
        items::list,
        items::show,
        edits::item,
        people::show,
        edits::person,
        decisions::apply,
        decisions::check,
        decisions::cancel,
        decisions::confirm,
        decisions::batch,
        feed::page,
        room::show,
        room::amend,
        room::reset,
        room::links,
        crate::web::api::gate::report,
    ),
    components(schemas(ProblemBody)),
    modifiers(&StatsSchema),
    security(("key" = [])),
)]
struct Description;

pub async fn document() -> Json<openapi::OpenApi> {
    let mut document = Description::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", bearer);
    Json(document)
}

/// A refusal by the ledger also has fields that name the item, rule and value behind it.
#[derive(ToSchema)]
#[schema(as = Problem)]
pub struct ProblemBody {
    status: u16,
    title: String,
    /// Stable, for programs.
    #[schema(example = "full")]
    code: String,
    /// A sentence for people.
    detail: String,
}

/// 1 to 200 bytes of text, without control characters.
#[derive(ToSchema)]
#[schema(as = Id, min_length = 1, max_length = 200)]
pub struct AnyId(String);

#[derive(ToSchema)]
pub struct Items {
    #[schema(min_items = 1, max_items = 100)]
    items: Vec<AnyId>,
    /// Refusal codes to waive. For operators only, with a `reason`.
    r#override: Option<Vec<String>>,
    #[schema(max_length = 1000)]
    reason: Option<String>,
}

/// One command of a batch. `apply` and `check` also take the other fields of an `Application`.
#[derive(ToSchema)]
pub struct BatchCommand {
    action: decisions::Verb,
    person: AnyId,
    #[schema(min_items = 1, max_items = 100)]
    items: Vec<AnyId>,
    /// This command's own idempotency key.
    #[schema(min_length = 1, max_length = 255)]
    key: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub struct ItemId {
    #[param(min_length = 1, max_length = 200)]
    id: String,
}

pub type PersonId = ItemId;

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct IdempotencyKey {
    /// A repeat within 24 hours, by the same caller for the same person, gets the first answer.
    #[param(rename = "Idempotency-Key", min_length = 1, max_length = 255, nullable = false)]
    key: Option<String>,
}

pub struct Problems;

impl IntoResponses for Problems {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        let kinds = [
            ("400", "`bad_request`"),
            ("401", "`unauthenticated`"),
            ("403", "`forbidden`"),
            ("404", "`unknown_item`, `unknown_person`, `no_room`"),
            ("408", "`timeout`"),
            ("409", "A rule refuses it: `full`, `clash`, `credit_limit` and others"),
            ("413", "`too_large`"),
            ("422", "`key_reused`, `invalid_credits`"),
            ("429", "`waiting` and `too_fast`, never for a key; see `Retry-After`"),
            ("503", "`busy`, `store_down`, `outcome_unknown`; see `Retry-After`"),
        ];
        let response = |description: &str| {
            let body = Content::new(Some(Ref::from_schema_name(ProblemBody::name())));
            ResponseBuilder::new()
                .description(description)
                .content("application/problem+json", body)
        };
        kinds.into_iter().map(|(status, codes)| (status.into(), response(codes).into())).collect()
    }
}
