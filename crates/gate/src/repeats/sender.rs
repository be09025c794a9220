//! Who may share a run, and whose writes outdate it.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::net::IpAddr;
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use http::HeaderValue;
use http::request::Parts;

use super::kind::Sharing;
use crate::address::{AuthenticatedConnection, forwarded_address};
use crate::names::Names;
use crate::visitor::{Visitor, cookies_in};

pub(super) static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Headers that name the client and are not compared as text, the most telling first.
const CLIENT_HEADERS: [&str; 7] = [
    "cf-connecting-ip",
    "cloudfront-viewer-address",
    "x-original-forwarded-for",
    "x-forwarded-for",
    "forwarded",
    "x-real-ip",
    "client-ip",
];

/// One browser, as nearly as can be told. Two that collide only outdate each other's runs.
pub(super) type SenderId = u64;

/// What equal requests must also have in common. It is compared whole.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    visitor: Option<Visitor>,
    address: Option<IpAddr>,
    /// The address that the headers give, true or not: the service may go by it.
    claimed: Option<IpAddr>,
}

impl Scope {
    pub(super) fn size(&self) -> usize {
        self.visitor.as_ref().map_or(0, Visitor::size)
    }
}

pub(super) struct Sender<'a> {
    request: &'a Parts,
    visitor: Option<&'a Visitor>,
    address: Option<IpAddr>,
    claimed: OnceCell<Option<IpAddr>>,
}

impl<'a> Sender<'a> {
    pub(super) fn new(
        request: &'a Parts,
        visitor: Option<&'a Visitor>,
        address: Option<IpAddr>,
    ) -> Self {
        Self { request, visitor, address, claimed: OnceCell::new() }
    }

    /// A person, or else an address, told from its neighbours by its browser and its cookies.
    pub(super) fn id(&self, ignored_cookies: &Names) -> Option<SenderId> {
        let hasher = &*HASHER;
        if let Some(person) = self.visitor.filter(|visitor| visitor.is_person()) {
            return Some(hasher.hash_one(person));
        } else if self.visitor.is_none() && self.address.is_none() {
            return None;
        }
        let mut id = hasher.hash_one((self.visitor, self.address, self.claimed_address()));
        for (name, value) in &self.request.headers {
            match name.as_str() {
                "user-agent" => id = id.wrapping_add(hasher.hash_one(value)),
                "cookie" => cookies_in(value.as_bytes())
                    .filter(|cookie| !ignored_cookies.contains(cookie.name))
                    .for_each(|cookie| id = id.wrapping_add(hasher.hash_one(cookie.pair))),
                _ => {}
            }
        }
        Some(id)
    }

    /// `None` if the request cannot be told from another person's.
    pub(super) fn scope(&self, sharing: Sharing) -> Option<Scope> {
        let visitor = self.visitor.cloned();
        if sharing != Sharing::TakeOver && visitor.is_some() {
            return Some(Scope { visitor, address: None, claimed: None });
        }
        let is_placed = self.address.is_some() || self.visitor.is_some_and(Visitor::is_person);
        (is_placed && self.request.extensions.get::<AuthenticatedConnection>().is_none())
            .then(|| Scope { visitor, address: self.address, claimed: self.claimed_address() })
    }

    fn claimed_address(&self) -> Option<IpAddr> {
        let claims = self.request.headers.iter().filter_map(|(name, value)| {
            let rank = CLIENT_HEADERS.iter().position(|known| name.as_str() == *known)?;
            Some((rank, first_address(value)?))
        });
        *self.claimed.get_or_init(|| claims.min_by_key(|&(rank, _)| rank).map(|claim| claim.1))
    }
}

/// The first entry is the client's. In `Forwarded` it is a parameter, `for`.
fn first_address(value: &HeaderValue) -> Option<IpAddr> {
    let entry = value.to_str().ok()?.split(',').next()?;
    entry.split(';').find_map(|part| match part.split_once('=') {
        Some((name, node)) if name.trim().eq_ignore_ascii_case("for") => forwarded_address(node),
        _ => forwarded_address(part),
    })
}
