//! Who is asking: the ways to sign in, and the sessions that they start.

mod by_mail;
mod by_provider;
mod provider;
mod routes;
mod sign_out;
mod trouble;
mod ways;

pub use self::ways::check;
pub use routes::{is_sign_in, routes};
