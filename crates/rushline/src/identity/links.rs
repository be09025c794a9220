//! Personal links. Using one changes nothing, so a mail scanner cannot use it up.

use rushline_ledger::{Id, Ledger, Millis, Seq};

use super::Signer;
use crate::{clock, config::Config};

const PURPOSE: &str = "personal link";
/// 2106: a link lasts until it is revoked.
const FOR_GOOD: Millis = Millis(1000 << 32);

/// The same each time, until the person's links are revoked.
pub fn link_path(signer: &Signer, ledger: &Ledger, person: &str) -> String {
    let token = signer.sign(PURPOSE, &(person, ledger.link_generation(person)), FOR_GOOD);
    format!("/sign-in/link/{token}")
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
