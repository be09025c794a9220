//! Who is asking: the ways to sign in, and the sessions that they start.

mod by_mail;
mod by_provider;
mod config;
mod cookies;
mod door;
mod links;
mod me;
mod origin;
mod pace;
mod provider;
mod remotes;
mod routes;
mod sessions;
mod sign_out;
mod signer;
mod trouble;

pub use config::SignIn;
pub use cookies::SignedCookie;
pub use door::check;
pub use links::{link_path, public_site};
pub use me::{Denied, Me};
pub use origin::same_origin;
pub use routes::{is_sign_in, routes};
pub use sessions::Sessions;
pub use sign_out::SignedInAs;
pub use signer::Signer;
