//! Personal links. Whoever has one acts as its person, so only operators see them.

use askama::Template;
use http::StatusCode;
use rushline_ledger::Id;
use rushline_sheets::write_rows;

use super::{Console, Page, download, people::name_of, show::link, staff::Staff};
use crate::{
    service::{Change, link_path},
    web::{Fields, Problem},
};

/// Where people sign up.
pub struct Site {
    pub url: String,
    /// No `public_url` says how others reach it.
    pub is_guessed: bool,
}

#[derive(Template)]
#[template(path = "web/console/html/link.html")]
struct Personal {
    id: Id,
    name: String,
    path: String,
    site: Site,
}

impl Console {
    /// A gate has no pages of its own.
    pub(super) fn site(&self) -> Option<Site> {
        let (url, is_guessed) = (self.config.public_site(), self.config.public_url.is_none());
        self.config.origin.is_none().then_some(Site { url, is_guessed })
    }
}

fn site(staff: &Staff) -> Result<Site, Problem> {
    let detail = "This server stands in front of another site, so it has no personal links.";
    staff.console.site().ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "not_found", detail))
}

/// With names and addresses, for a mail merge.
pub async fn all(staff: Staff, fields: Fields) -> Page {
    let (site, signer) = (site(&staff)?.url, staff.service()?.link_signer(staff.caller())?);
    download::send(&staff, "links", &fields, move |ledger, format, out| {
        let mut rows = ledger.accounts().map(|(id, account)| {
            let (person, link) = (account.person(), site.clone() + &link_path(&signer, ledger, id));
            Ok([id.as_str(), &person.name, &person.email, &link].map(Into::into).into())
        });
        write_rows("links", &["person", "name", "email", "link"], &mut rows, format, out)
    })
    .await
}

pub async fn one(staff: Staff, fields: Fields) -> Page {
    let (id, site, signer) =
        (fields.id("id")?, site(&staff)?, staff.service()?.link_signer(staff.caller())?);
    let personal = staff.look(move |ledger, _| {
        let name = name_of(&id, ledger.known_account(&id)?);
        Ok(Personal { path: link_path(&signer, ledger, &id), id, name, site })
    });
    staff.page("Personal link", &personal.await?)
}

pub async fn renew(staff: Staff, fields: Fields) -> Page {
    let id = fields.id("id")?;
    let back = link("person/link", "id", &id);
    staff.change(Change::revoke_links(vec![id])).await??;
    staff.done(&back, "The old link no longer works. This is the new one.".into())
}
