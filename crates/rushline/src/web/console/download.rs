//! Exports, as files to download.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read, Seek},
};

use askama::Template;
use axum::{body::Body, response::IntoResponse};
use clap::ValueEnum;
use futures_util::stream;
use http::header;
use rushline_gate::Permit;
use rushline_ledger::{Id, Ledger, Role};
use rushline_sheets::{Format, History, Listing, export, export_history};

use super::{
    Page, remedies, show,
    staff::Staff,
    work::{self, failed},
};
use crate::web::{Fields, Problem};

const PIECE: u64 = 256 << 10;

#[derive(Clone, Copy)]
enum Export {
    Now(Listing),
    Past(History),
}

const EXPORTS: [(&str, &str, Export); 6] = [
    ("seats", "Who has which seat, with names and email addresses.", Export::Now(Listing::Seats)),
    ("waitlists", "Who waits for each item, from the front.", Export::Now(Listing::Waitlists)),
    ("items", "Every item. Edit the file and upload it again.", Export::Now(Listing::Items)),
    ("people", "Every person. Edit the file and upload it again.", Export::Now(Listing::People)),
    ("changes", "Each seat added or dropped: when, and by whom.", Export::Past(History::Changes)),
    ("journal", "Everything that happened, refusals included.", Export::Past(History::Journal)),
];

#[derive(Template)]
#[template(path = "web/console/html/download.html")]
struct Choices {
    terms: BTreeSet<Id>,
    /// Where personal links lead, for someone who may have them.
    links: Option<super::links::Site>,
}

pub async fn page(staff: Staff) -> Page {
    let terms = staff.look(|ledger, _| {
        let terms = ledger.catalogue().iter().map(|stock| &stock.item.term);
        Ok(terms.filter(|term| !term.is_empty()).cloned().collect())
    });
    let links = staff.console.site().filter(|_| staff.may(Role::Operator));
    staff.page("Download", &Choices { terms: terms.await?, links })
}

pub async fn file(staff: Staff, fields: Fields) -> Page {
    let chosen = EXPORTS.into_iter().find(|export| export.0 == fields.text("what"));
    let (name, _, what) = chosen.ok_or_else(|| Problem::bad_request("Choose what to download."))?;
    let term = fields.given("term").map(String::from);
    let reader = staff.service()?.reader(staff.caller()).await?;
    send(&staff, name, &fields, move |ledger, format, out| match what {
        Export::Now(listing) => export(listing, ledger, term.as_deref(), format, out),
        Export::Past(history) => {
            let term = term.as_deref().map(|term| (ledger, term));
            export_history(history, reader.events(), term, format, out)
        }
    })
    .await
}

/// Writes the whole file first, so that a failure is a message and not half a sheet.
pub async fn send(
    staff: &Staff,
    name: &str,
    fields: &Fields,
    write: impl FnOnce(&Ledger, Format, &mut File) -> anyhow::Result<()> + Send + 'static,
) -> Page {
    let format = Format::from_str(fields.given("format").unwrap_or("xlsx"), true);
    let format = format.map_err(|_| Problem::bad_request("The format is xlsx, csv or jsonl."))?;
    let permit = work::enter(&staff.console.long).await?;
    let (ledger, now) = staff.copy().await?;
    let day = show::zone(&ledger).local(now).date();
    let written = work::run(permit, move || {
        let mut file = tempfile::tempfile().map_err(failed)?;
        write(&ledger, format, &mut file).map_err(|error| {
            let why = error.downcast_ref().map_or_else(|| format!("{error:#}"), remedies::worded);
            Problem::bad_request(format!("No file was made: {why}."))
        })?;
        let length = file.stream_position().map_err(failed)?;
        file.rewind().map_err(failed).map(|()| (file, length))
    });
    let (written, permit) = written.await?;
    let (file, length) = written?;
    let (ending, media_type) = match format {
        Format::Csv => ("csv", "text/csv; charset=utf-8"),
        Format::Jsonl => ("jsonl", "application/jsonl"),
        Format::Xlsx => {
            ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
        }
    };
    let headers = [
        (header::CONTENT_TYPE, media_type.into()),
        (header::CONTENT_LENGTH, length.to_string()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}-{day}.{ending}\"")),
        (header::CACHE_CONTROL, "no-store".into()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    Ok((headers, body(file, permit)).into_response())
}

/// Keeps its permit until the last byte has gone, which bounds the files on disk.
fn body(file: File, permit: Permit) -> Body {
    Body::from_stream(stream::try_unfold((file, permit), async |(file, permit): (File, Permit)| {
        let read = work::run(permit, move || {
            let mut piece = Vec::new();
            (&file).take(PIECE).read_to_end(&mut piece).map(|_| (piece, file))
        });
        let (read, permit) = read.await.map_err(|problem| io::Error::other(problem.detail))?;
        let (piece, file) = read?;
        io::Result::Ok((!piece.is_empty()).then_some((piece, (file, permit))))
    }))
}
