//! Who is asking: the ways to sign in, and the sessions that they start.

mod config;
mod cookies;
mod links;
mod me;
mod origin;
mod pace;
mod routes;
mod sessions;
mod signer;

pub use config::SignIn;
pub use cookies::SignedCookie;
pub use links::{link_path, links_sheet, public_site};
pub use me::{Denied, Me};
pub use origin::{SameOrigin, same_origin};
pub use routes::{is_sign_in, routes};
pub use sessions::Sessions;
pub use signer::Signer;
