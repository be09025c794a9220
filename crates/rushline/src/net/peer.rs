//! The other end of an accepted connection.

use std::{
    net::IpAddr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use http::HeaderMap;
use ipnet::IpNet;
use parking_lot::Mutex;
use rushline_gate::forwarded_address;

use super::origin::{Pinned, signs_in};

/// What the proxy knows of one connection, for as long as it is open.
pub struct Peer {
    pub address: IpAddr,
    pub tls: bool,
    /// `address`, written out once.
    pub(super) text: String,
    pub(super) pinned: Mutex<Option<Pinned>>,
    has_signed_in: AtomicBool,
}

impl Peer {
    pub fn new(address: IpAddr, tls: bool) -> Self {
        let address = address.to_canonical();
        let (pinned, has_signed_in) = Default::default();
        Self { address, tls, text: address.to_string(), pinned, has_signed_in }
    }

    /// Whether this request, or an earlier one on the connection, carried NTLM or Negotiate.
    pub fn is_authenticated_after(&self, headers: &HeaderMap) -> bool {
        if signs_in(headers) {
            self.has_signed_in.store(true, Relaxed);
        }
        self.has_signed_in.load(Relaxed)
    }

    pub fn is_in(&self, networks: &[IpNet]) -> bool {
        contains(networks, self.address)
    }

    /// Whether the client used HTTPS, to this process or to one of the `trusted` proxies.
    pub fn is_https(&self, headers: &HeaderMap, trusted: &[IpNet]) -> bool {
        self.tls || self.is_in(trusted) && says_https(headers)
    }

    /// The nearest sender of a request that is not one of the `trusted` proxies.
    pub fn client(&self, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
        if !self.is_in(trusted) {
            return self.address;
        }
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let mut hops = lines.flat_map(|line| line.to_str().unwrap_or_default().rsplit(','));
        let mut client = self.address;
        while contains(trusted, client)
            && let Some(hop) = hops.next().and_then(forwarded_address)
        {
            client = hop;
        }
        client
    }
}

/// What a proxy in front claims, which anyone else could claim too.
pub fn says_https(headers: &HeaderMap) -> bool {
    headers.get("x-forwarded-proto").is_some_and(|scheme| scheme.as_bytes().starts_with(b"https"))
}

fn contains(networks: &[IpNet], address: IpAddr) -> bool {
    networks.iter().any(|network| network.contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_client_is_the_nearest_untrusted_hop() {
        let client = |peer: &str, hops: &str| {
            let mut headers = HeaderMap::new();
            headers.insert("x-forwarded-for", hops.parse().unwrap());
            let peer = Peer::new(peer.parse().unwrap(), false);
            peer.client(&headers, &["10.0.0.0/8".parse().unwrap()]).to_string()
        };
        let hops = "192.0.2.1, 192.0.2.2, 10.0.0.2";
        assert_eq!(client("::ffff:10.0.0.1", hops), "192.0.2.2");
        assert_eq!(client("192.0.2.9", hops), "192.0.2.9");
        assert_eq!(client("10.0.0.1", "192.0.2.1:50123, 10.0.0.2:80"), "192.0.2.1");
        for hop in ["2001:db8::1", "[2001:db8::1]", "[2001:db8::1]:443", "2001:db8::1:50123"] {
            assert_eq!(client("10.0.0.1", hop), "2001:db8::1", "{hop}");
        }
    }
}
