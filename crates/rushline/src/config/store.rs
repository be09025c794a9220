//! The `store` setting, which `check`, the log and many errors show.

use rushline_journal::Location;
use serde::{Deserialize, Deserializer, de::Error};

/// Refuses a mistyped URL whose password would be taken for part of a file's or database's name.
pub(super) fn location<'de, D: Deserializer<'de>>(from: D) -> Result<Location, D::Error> {
    let location = Location::deserialize(from)?;
    let shown = location.to_string().to_lowercase();
    let shown = shown.strip_prefix("postgres://").unwrap_or(&shown);
    let names_a_password = shown.replace(' ', "").contains("password=");
    if names_a_password || shown.rsplit_once('@').is_some_and(|(user, _)| user.contains(':')) {
        return Err(D::Error::custom(
            "the password is out of place; write the URL like \
             postgres://user:password@host:5432/database?sslmode=verify-full",
        ));
    }
    Ok(location)
}
