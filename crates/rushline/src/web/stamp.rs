//! What every form that changes something carries.

use askama::Template;
use rushline_ledger::Id;

pub const MADE_FOR: &str = "made_for";

/// Hidden fields: whom a page was made for, and a key by which a form sent twice acts once.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<input type="hidden" name="made_for" value="{{ made_for }}"><input type="hidden" name="key" value="{{ key }}">"#
)]
pub struct Stamp {
    made_for: Id,
    key: String,
}

impl Stamp {
    pub fn new(made_for: &Id) -> Self {
        Self { made_for: made_for.clone(), key: new_key() }
    }
}

pub fn new_key() -> String {
    hex::encode(rand::random::<[u8; 12]>())
}
