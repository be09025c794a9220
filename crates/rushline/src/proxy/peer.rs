//! The other end of an accepted connection.

use std::net::IpAddr;

use http::HeaderMap;
use ipnet::IpNet;
use parking_lot::Mutex;

use super::origin::Pinned;

/// What the proxy knows of one connection, for as long as it is open.
pub struct Peer {
    pub address: IpAddr,
    pub tls: bool,
    /// `address`, written out once.
    pub(super) text: String,
    pub(super) pinned: Mutex<Option<Pinned>>,
}

impl Peer {
    pub fn new(address: IpAddr, tls: bool) -> Self {
        let address = address.to_canonical();
        Self { address, tls, text: address.to_string(), pinned: Mutex::new(None) }
    }

    pub fn is_in(&self, networks: &[IpNet]) -> bool {
        contains(networks, self.address)
    }

    /// The nearest sender of a request that is not one of the `trusted` proxies.
    pub fn client(&self, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let mut hops = lines.flat_map(|line| line.to_str().unwrap_or_default().rsplit(','));
        let mut client = self.address;
        while contains(trusted, client)
            && let Some(hop) = hops.next().and_then(|hop| hop.trim().parse::<IpAddr>().ok())
        {
            client = hop.to_canonical();
        }
        client
    }
}

fn contains(networks: &[IpNet], address: IpAddr) -> bool {
    networks.iter().any(|network| network.contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_client_is_the_nearest_untrusted_hop() {
        let mut headers = HeaderMap::new();
        headers.insert("x-forwarded-for", "192.0.2.1, 192.0.2.2, 10.0.0.2".parse().unwrap());
        let client = |peer: &str| {
            let peer = Peer::new(peer.parse().unwrap(), false);
            peer.client(&headers, &["10.0.0.0/8".parse().unwrap()]).to_string()
        };
        assert_eq!(client("::ffff:10.0.0.1"), "192.0.2.2");
        assert_eq!(client("192.0.2.9"), "192.0.2.9");
    }
}
