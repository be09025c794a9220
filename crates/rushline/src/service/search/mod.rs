//! Finding items, on a copy of the catalogue.

mod index;
mod listing;
mod query;

pub use self::{
    index::{Index, last_day},
    listing::{Found, Listing, Listings},
    query::Search,
};
