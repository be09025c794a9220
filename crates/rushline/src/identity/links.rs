//! Personal links. Using one changes nothing, so a mail scanner cannot use it up.

use rushline_ledger::{Id, Ledger, Millis, Seq};

use super::Signer;
use crate::{clock, config::Config, sheets::escape_formula};

const PURPOSE: &str = "personal link";
/// 2106: a link lasts until it is revoked.
const FOR_GOOD: Millis = Millis(1000 << 32);

/// The same each time, until the person's links are revoked.
pub fn link_path(signer: &Signer, ledger: &Ledger, person: &str) -> String {
    let token = signer.sign(PURPOSE, &(person, ledger.link_generation(person)), FOR_GOOD);
    format!("/sign-in/link/{token}")
}

/// CSV of `person,link`. `site` is from [`public_site`].
pub fn links_sheet<'a>(
    signer: &Signer,
    ledger: &Ledger,
    site: &str,
    people: impl IntoIterator<Item = &'a Id>,
) -> anyhow::Result<String> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    sheet.write_record(["person", "link"])?;
    for person in people {
        sheet.write_record([
            &*escape_formula(person),
            &*format!("{site}{}", link_path(signer, ledger, person)),
        ])?;
    }
    Ok(String::from_utf8(sheet.into_inner()?)?)
}

/// What goes before a path in a link. It never comes from a request, whose `Host` anyone can set.
pub fn public_site(config: &Config) -> String {
    let scheme = if config.tls.is_some() { "https" } else { "http" };
    let listener = || format!("{scheme}://{}", config.listen);
    config.public_url.as_ref().map_or_else(listener, ToString::to_string)
}

/// The person, and the generation of their links that this one belongs to.
pub(super) fn read(signer: &Signer, token: &str) -> Option<(Id, Seq)> {
    signer.verify(PURPOSE, token, clock::now())
}
