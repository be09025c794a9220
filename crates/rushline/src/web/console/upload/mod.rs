//! Uploading a sheet: receive it, match its columns, try it on a copy, and import it.

mod cache;
mod matching;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use askama::Template;
use axum::extract::{FromRequest, Multipart, Request, multipart::MultipartError};
use bytes::Bytes;
use http::StatusCode;
use rushline_ledger::{Code, Id, Ledger, Millis};
use rushline_sheets::{Errors, Field, Import, Kind, LARGEST_FILE, Preview, Report, preview};

pub use self::cache::UploadCache;
use self::{
    cache::Upload,
    matching::{KEEP, Matching, fillable, optional},
};
use super::{
    Page,
    form::fingerprint,
    remedies,
    session::new_secret,
    show::{self, link},
    staff::Staff,
};
use crate::{
    service::Change,
    web::{Fields, FormError, Problem},
};

/// The file, and the rest of its form.
pub const LARGEST_BODY: usize = LARGEST_FILE + (64 << 10);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// The most lines shown of each list in a dry run.
const MOST_LINES: usize = 100;

const KINDS: [(Kind, &str, &str); 4] = [
    (Kind::Items, "Items", "What people sign up for: sections, workshops, shifts or slots."),
    (Kind::People, "People", "Who may sign up. Each of them gets a personal link."),
    (Kind::Seats, "Seats", "Seats that people have already, checked against the rules."),
    (Kind::Courses, "Courses", "Titles, credits and prerequisites for the items of each course."),
];

const ENCODINGS: [(&str, &str); 8] = [
    ("", "Unicode"),
    ("windows-1252", "Western European"),
    ("windows-1250", "Central European"),
    ("windows-1251", "Cyrillic"),
    ("euc-kr", "Korean"),
    ("shift_jis", "Japanese"),
    ("gbk", "Simplified Chinese"),
    ("big5", "Traditional Chinese"),
];

#[derive(Template)]
#[template(path = "web/console/html/upload.html")]
struct Start<'a> {
    chosen: &'a str,
}

#[derive(Template)]
#[template(path = "web/console/html/review.html")]
struct Review {
    upload: Arc<Upload>,
    /// As they were sent, to fill the controls again.
    fields: Fields,
    preview: Preview,
    /// `None` if the file could not be read as a table.
    matching: Option<Matching>,
    /// The dry run, and the fingerprint of the options that it was made with.
    trial: Option<(Report, String)>,
    faults: Vec<String>,
    /// An import was asked for with options that had not been tried.
    was_changed: bool,
}

pub async fn start(staff: Staff, fields: Fields) -> Page {
    staff.page("Upload a sheet", &Start { chosen: fields.given("kind").unwrap_or("items") })
}

pub async fn receive(staff: Staff, request: Request) -> Page {
    let _permit = super::work::enter(&staff.console.long).await?;
    let (kind, name, bytes) = tokio::time::timeout(UPLOAD_TIMEOUT, read_form(request))
        .await
        .map_err(|_| FormError::TooSlow)??;
    let (id, arrived) = (new_secret(), Instant::now());
    let next = link("upload/review", "file", &id);
    staff.console.uploads.put(Upload { id, owner: staff.name(), kind, name, bytes, arrived });
    Ok(crate::web::see_other(&next))
}

async fn read_form(request: Request) -> Result<(Kind, String, Bytes), Problem> {
    let broken = |error: MultipartError| match error.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            let most = LARGEST_FILE >> 20;
            Problem::new(status, "too_large", format!("The file is over {most} MB. Split it."))
        }
        _ => Problem::bad_request(format!("The upload broke off: {}.", error.body_text())),
    };
    let form = Multipart::from_request(request, &()).await;
    let mut form = form.map_err(|error| Problem::bad_request(error.body_text()))?;
    let (mut kind, mut file) = (None, None);
    while let Some(field) = form.next_field().await.map_err(broken)? {
        let name: String = field.file_name().unwrap_or_default().chars().take(200).collect();
        let (is_file, bytes) = (field.name() == Some("file"), field.bytes().await.map_err(broken)?);
        if is_file {
            file = Some((name, bytes)).filter(|it| !it.0.is_empty());
        } else {
            kind = kind.or(KINDS.iter().map(|it| it.0).find(|kind| bytes == kind.name()));
        }
    }
    let missing = || Problem::bad_request("Choose a file, and say what it holds.");
    kind.zip(file).map(|(kind, (name, bytes))| (kind, name, bytes)).ok_or_else(missing)
}

impl Review {
    /// Reads the file as the form says, and gives the import too if it would succeed.
    fn try_on(&mut self, ledger: &Ledger, by: &Id, now: Millis) -> Result<Option<Import>, Problem> {
        let (upload, table_options) = (self.upload.clone(), matching::table_options(&self.fields)?);
        self.preview = match preview(upload.kind, &upload.bytes, &table_options) {
            Ok(preview) => preview,
            Err(errors) => return Ok(self.fail(&errors)),
        };
        let matching =
            self.matching.insert(Matching::new(upload.kind, &self.preview, &self.fields));
        if let Some(lacking) = matching.lacking() {
            self.faults.push(lacking);
            return Ok(None);
        }
        let options = matching.options(upload.kind, &self.fields)?;
        let read = Import::read(upload.kind, &upload.bytes, &options);
        match read.and_then(|import| Ok((import.dry_run(ledger, by, now)?, import))) {
            Ok((report, import)) => {
                self.trial = Some((report, fingerprint(&options)));
                Ok(Some(import))
            }
            Err(errors) => Ok(self.fail(&errors)),
        }
    }

    fn fail(&mut self, errors: &Errors) -> Option<Import> {
        self.trial = None;
        self.faults = remedies::faults(&errors.0[..errors.0.len().min(MOST_LINES)]);
        if let more @ 1.. = errors.0.len() - self.faults.len() {
            self.faults.push(format!("… and {} more", show::count(more)));
        }
        None
    }

    /// What a column can be used as, with each use's label.
    fn meanings(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let can_keep = matches!(self.upload.kind, Kind::Items | Kind::People);
        let fields = optional(self.upload.kind).map(|field| (field.name(), show::field(field).0));
        fields.chain(can_keep.then_some((KEEP, "Extra detail")))
    }

    /// The name and label of each control that fills a field's empty cells.
    fn defaults(&self) -> impl Iterator<Item = (String, String)> {
        fillable(self.upload.kind).iter().map(|&field| {
            (format!("default.{}", field.name()), format!("{} where empty", show::field(field).0))
        })
    }

    /// Whether the other options are in use, or may be needed.
    fn has_options(&self) -> bool {
        let is_unmatched = self.matching.as_ref().is_some_and(|it| it.lacking().is_some());
        let names = [
            "header_row",
            "encoding",
            "date_order",
            "year",
            "where",
            "skip_bad_rows",
            "force",
            "override",
        ];
        let defaults = self.defaults().map(|(name, _)| name);
        let mut names = names.map(String::from).into_iter().chain(defaults);
        (self.trial.is_none() && !is_unmatched)
            || self.preview.sheets.len() > 1
            || names.any(|name| self.fields.given(&name).is_some())
    }

    fn has_no_capacity(&self) -> bool {
        let limits = [Field::Capacity, Field::Pool].map(Field::name);
        let mut columns = self.matching.iter().flat_map(|it| &it.columns);
        self.upload.kind == Kind::Items
            && self.fields.given("default.capacity").is_none()
            && !columns.any(|column| limits.contains(&&*column.meaning))
    }

    fn is_waived(&self, code: &Code) -> bool {
        matching::overrides(&self.fields).any(|it| it == *code)
    }
}

async fn reviewed(staff: &Staff, fields: Fields) -> Result<(Review, Option<Import>), Problem> {
    let gone = || {
        let detail = "That file is no longer here: uploads are kept for an hour. Upload it again.";
        Problem::new(StatusCode::NOT_FOUND, "not_found", detail)
    };
    let by = staff.name();
    let mut review = Review {
        upload: staff.console.uploads.get(fields.text("file"), &by).ok_or_else(gone)?,
        fields,
        preview: Preview::default(),
        matching: None,
        trial: None,
        faults: Vec::new(),
        was_changed: false,
    };
    let trial = move |ledger: &Ledger, now| review.try_on(ledger, &by, now).map(|it| (review, it));
    staff.look_in(&staff.console.long, trial).await
}

pub async fn review(staff: Staff, fields: Fields) -> Page {
    staff.page("Check the upload", &reviewed(&staff, fields).await?.0)
}

/// Imports only what the person has seen the dry run of.
pub async fn import(staff: Staff, fields: Fields) -> Page {
    let (mut review, import) = reviewed(&staff, fields).await?;
    let approved = review.fields.given("import");
    let is_approved = review.trial.as_ref().is_some_and(|it| Some(&*it.1) == approved);
    review.was_changed = approved.is_some() && !is_approved;
    let Some(import) = import.filter(|_| is_approved) else {
        return staff.page("Check the upload", &review);
    };
    match staff.change(Change::import(import)).await? {
        Ok(Report { counted, added, changed, unchanged, skipped, .. }) => {
            let [added, changed, unchanged] = [added, changed, unchanged].map(show::count);
            let left_out = match skipped.len() {
                0 => String::new(),
                faults => format!(" Rows with faults were left out ({faults})."),
            };
            let counts = format!("{added} added, {changed} changed, {unchanged} unchanged");
            staff.done("/console", format!("Imported {counted}: {counts}.{left_out}"))
        }
        Err(errors) => {
            review.fail(&errors);
            staff.refused("Check the upload", &review)
        }
    }
}
