//! Personal links. Using one changes nothing, so a mail scanner cannot use it up.

use rushline_journal::clock;
use rushline_ledger::{Id, Ledger, Millis, Seq};

use super::Signer;

const PURPOSE: &str = "personal link";
/// 2106: a link lasts until it is revoked.
const FOR_GOOD: Millis = Millis(1000 << 32);

/// The same each time, until the person's links are revoked.
pub fn link_path(signer: &Signer, ledger: &Ledger, person: &str) -> String {
    let token = signer.sign(PURPOSE, &(person, ledger.link_generation(person)), FOR_GOOD);
    format!("/sign-in/link/{token}")
}

/// The person, and the generation of their links that this one belongs to.
pub fn read_link(signer: &Signer, token: &str) -> Option<(Id, Seq)> {
    signer.verify(PURPOSE, token, clock::now())
}
