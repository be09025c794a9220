//! Signing in, by each of its methods, and signing out.

mod by_mail;
mod by_provider;
mod methods;
mod provider;
mod routes;
mod sign_out;
mod trouble;

pub use self::methods::check;
pub use routes::{is_sign_in, routes};
