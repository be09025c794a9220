//! Who sent a request.

mod cookies;
mod me;
mod origin;
mod rate_limit;
mod sessions;
mod signed_in_as;

pub use self::{
    cookies::SignedCookie,
    me::{Denied, Me},
    origin::same_origin,
    rate_limit::RateLimiter,
    sessions::Sessions,
    signed_in_as::SignedInAs,
};
