//! Connections that NTLM or Negotiate has signed in, which only their own client may use.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, StatusCode, header::AUTHORIZATION, request::Parts};
use rushline_gate::Visitor;

use super::{
    Origin,
    headers::{is_forwarding, signs_in_connection},
    link::Link,
};
use crate::net::Peer;

pub struct Pinned {
    link: Box<Link>,
    owner: Owner,
    /// Whether its last answer was 401, so that it awaits the next step of a handshake.
    is_challenged: bool,
}

/// As much as is known of who sent a request on a peer's connection.
struct Owner {
    origin: Arc<Origin>,
    /// Set if the peer is a proxy, which may carry many people who have the same address.
    forwarded_for: Option<Vec<HeaderValue>>,
    visitor: Option<Visitor>,
}

/// A request's right to the connection that is pinned to its peer.
pub struct Claim {
    peer: Arc<Peer>,
    owner: Owner,
    pub(super) signs_in: bool,
}

/// Whether a request is a step of NTLM or Negotiate.
pub fn signs_in(headers: &HeaderMap) -> bool {
    headers.get_all(AUTHORIZATION).iter().any(signs_in_connection)
}

impl Claim {
    pub fn new(
        peer: Arc<Peer>,
        origin: Arc<Origin>,
        request: &Parts,
        visitor: Option<Visitor>,
    ) -> Box<Self> {
        let headers = &request.headers;
        let is_forwarded = headers.keys().any(|name| name == "via" || is_forwarding(name.as_str()));
        let forwarded_for =
            is_forwarded.then(|| headers.get_all("x-forwarded-for").iter().cloned().collect());
        let owner = Owner { origin, forwarded_for, visitor };
        Box::new(Self { peer, owner, signs_in: signs_in(headers) })
    }

    pub(super) fn take_link(&self) -> Option<Box<Link>> {
        let Pinned { mut link, .. } = self.peer.pinned.lock().take_if(|it| self.may_use(it))?;
        link.is_reusable().then_some(link)
    }

    /// Through a proxy, a request that names no visitor may be anybody's. It signs in for itself.
    fn may_use(&self, Pinned { owner, is_challenged, .. }: &Pinned) -> bool {
        let Owner { origin, forwarded_for, visitor } = &self.owner;
        Arc::ptr_eq(origin, &owner.origin)
            && *forwarded_for == owner.forwarded_for
            && (forwarded_for.is_none()
                || visitor.is_some() && *visitor == owner.visitor
                || self.signs_in && *is_challenged)
    }

    pub(super) fn pin(self, link: Box<Link>, status: StatusCode) {
        let is_challenged = status == StatusCode::UNAUTHORIZED;
        *self.peer.pinned.lock() = Some(Pinned { link, owner: self.owner, is_challenged });
    }
}
