use std::collections::BTreeMap;

use axum::{Json, extract::State};
use rushline_ledger::{
    Catalogue, CreditChoice, Credits, DayNames, Id, Meeting, Millis, Refusal, Stock,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Reply,
    extract::{PathId, Query, given, page_size},
    openapi::{ItemId, Problems},
};
use crate::{
    service::{Caller, search::Search},
    web::{App, Problem},
};

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Item)]
pub struct ItemView {
    id: String,
    title: String,
    course: String,
    term: String,
    /// The lowest, if there is a choice.
    #[schema(value_type = Option<f64>)]
    credits: Option<Credits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(example = "2 or 4")]
    credit_choice: Option<String>,
    /// Null for no limit.
    capacity: Option<u32>,
    /// Includes holds and offers.
    taken: u64,
    /// Includes reserved seats, and allows for the pool. Null for no limit.
    free: Option<u64>,
    waiting: usize,
    meetings: Vec<MeetingView>,
    #[schema(value_type = Vec<String>)]
    tags: Vec<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    opens: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    closes: Option<Millis>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>, required = false)]
    open_to: Vec<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requires: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    reserved: Vec<ReserveView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pool: Option<PoolView>,
    /// Why staff cancelled it.
    #[serde(skip_serializing_if = "Option::is_none")]
    cancelled: Option<String>,
    /// The columns imported with `--keep`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false)]
    kept: BTreeMap<String, String>,
}

/// Weekly, with `days` and times of day, or on one date, with local dates and times.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Meeting)]
struct MeetingView {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(example = json!(["mon", "wed"]))]
    days: Option<Vec<&'static str>>,
    #[schema(example = "10:00")]
    start: String,
    end: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Reserve)]
struct ReserveView {
    group: String,
    seats: u32,
    #[schema(value_type = Option<String>, format = DateTime)]
    until: Option<Millis>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Pool)]
struct PoolView {
    name: String,
    capacity: u32,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ItemPage {
    items: Vec<ItemView>,
    /// Pass as `after` for the next page. Null on the last.
    next: Option<String>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filters {
    /// Words that must all be in the id, course, title, tags or kept columns.
    q: Option<String>,
    /// A weekday, such as `mon`, or a date.
    day: Option<String>,
    tag: Option<String>,
    term: Option<String>,
    /// Whether it has a seat free.
    #[param(value_type = Option<bool>)]
    free: Option<String>,
    after: Option<String>,
    /// The default is 100, and the most 1,000.
    #[param(value_type = Option<u64>, minimum = 1)]
    limit: Option<String>,
}

/// One item, with its seat counts
#[utoipa::path(get, path = "/v1/items/{id}", operation_id = "get_item", tag = "items", params(ItemId),
    responses((status = 200, description = "The item", body = ItemView), Problems))]
pub async fn show(State(app): State<App>, caller: Caller, PathId(id): PathId) -> Reply<ItemView> {
    let view = app.service.read(&caller, move |ledger, _| ItemView::of(ledger.catalogue(), id));
    Ok(Json(view.await??))
}

/// Items, in the order that they were imported
#[utoipa::path(get, path = "/v1/items", operation_id = "list_items", tag = "items", params(Filters),
    responses((status = 200, description = "A page of items", body = ItemPage), Problems))]
pub async fn list(
    State(app): State<App>,
    caller: Caller,
    Query(filters): Query<Filters>,
) -> Reply<ItemPage> {
    let (search, limit) = (filters.search()?, page_size(filters.limit.as_deref(), 100, 1000)?);
    let listing = app.service.listing(&caller).await?;
    let catalogue = &listing.catalogue;
    let start = match filters.after.filter(|id| !id.is_empty()) {
        None => 0,
        Some(id) => {
            let later = catalogue.after(&id).ok_or(Refusal::UnknownItem { item: id.into() })?;
            catalogue.len() - later.size_hint().0
        }
    };
    let mut found = listing.matching(&search, start).await;
    let items: Vec<_> = found.by_ref().take(limit).map(|it| ItemView::new(catalogue, it)).collect();
    let next = found.next().and(items.last()).map(|last| last.id.clone());
    Ok(Json(ItemPage { items, next }))
}

impl Filters {
    fn search(&self) -> Result<Search, Problem> {
        let bad =
            |field: &'static str| move |why| Problem::bad_request(format!("`{field}`: {why}."));
        let text = |value: &Option<String>| value.clone().filter(|text| !text.is_empty());
        let mut search =
            Search::default().with_words(self.q.as_deref().unwrap_or("")).map_err(bad("q"))?;
        if let Some(day) = text(&self.day) {
            search = search.with_day(&day).map_err(bad("day"))?;
        }
        let free = self.free.as_deref().map(|free| match free {
            "1" => "true",
            "0" => "false",
            other => other,
        });
        search.free = given("free", free, "true or false")?;
        (search.tag, search.term) = (text(&self.tag), text(&self.term));
        Ok(search)
    }
}

impl ItemView {
    pub(super) fn of(catalogue: &Catalogue, id: Id) -> Result<Self, Refusal> {
        let stock = catalogue.get(&id).ok_or(Refusal::UnknownItem { item: id })?;
        Ok(Self::new(catalogue, stock))
    }

    fn new(catalogue: &Catalogue, stock: &Stock) -> Self {
        let item = &stock.item;
        let choice = item.credits.as_ref().filter(|it| !matches!(it, CreditChoice::Fixed(_)));
        let reserved = item.reserved.iter().map(|reserve| ReserveView {
            group: reserve.group.to_string(),
            seats: reserve.seats,
            until: reserve.until.map(|until| until.at),
        });
        Self {
            id: item.id.to_string(),
            title: item.title.clone(),
            course: item.course.to_string(),
            term: item.term.to_string(),
            credits: item.credits.as_ref().map(CreditChoice::lowest),
            credit_choice: choice.map(CreditChoice::to_string),
            capacity: item.capacity,
            taken: stock.taken,
            free: catalogue.free(stock),
            waiting: stock.waitlist().len(),
            meetings: item.meetings.iter().map(MeetingView::new).collect(),
            tags: item.tags.clone(),
            opens: item.opens.map(|opens| opens.at),
            closes: item.closes.map(|closes| closes.at),
            open_to: item.open_to.clone(),
            requires: item.requires.as_ref().map(ToString::to_string),
            reserved: reserved.collect(),
            pool: item
                .pool
                .as_ref()
                .map(|it| PoolView { name: it.name.to_string(), capacity: it.capacity }),
            cancelled: item.cancelled.clone(),
            kept: item.kept.clone(),
        }
    }
}

impl MeetingView {
    fn new(meeting: &Meeting) -> Self {
        let clock = |minutes: u16| format!("{:02}:{:02}", minutes / 60 % 24, minutes % 60);
        match meeting {
            Meeting::Weekly(weekly) => Self {
                days: Some(weekly.days.iter().map(|day| DayNames::of(day).key).collect()),
                start: clock(weekly.start),
                end: clock(weekly.end),
                from: weekly.from.map(|date| date.to_string()),
                until: weekly.until.map(|date| date.to_string()),
            },
            Meeting::Dated(dated) => {
                let (start, end) = (dated.start.to_string(), dated.end.to_string());
                Self { days: None, start, end, from: None, until: None }
            }
        }
    }
}
