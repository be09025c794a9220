//! Where a request comes from.

use std::net::{IpAddr, SocketAddr};

/// In a request's extensions, says that its connection has carried NTLM or Negotiate.
///
/// Later requests on such a connection look anonymous and are not. So that nobody else gets their
/// answers, [`Repeats`](crate::Repeats) merges them only by their [`Visitor`](crate::Visitor).
#[derive(Clone, Copy, Debug)]
pub struct AuthenticatedConnection;

/// The address in one entry of a header such as `X-Forwarded-For`, which may have a port.
///
/// ```
/// use rushline_gate::forwarded_address;
///
/// assert_eq!(forwarded_address(" 192.0.2.1:50123"), "192.0.2.1".parse().ok());
/// assert_eq!(forwarded_address("[2001:db8::1]:443"), "2001:db8::1".parse().ok());
/// assert_eq!(forwarded_address("unknown"), None);
/// ```
pub fn forwarded_address(entry: &str) -> Option<IpAddr> {
    let entry = entry.trim().trim_matches('"');
    let bare = entry.trim_matches(['[', ']']).parse::<IpAddr>();
    let address = bare.or_else(|_| entry.parse().map(|socket: SocketAddr| socket.ip()));
    // Some proxies put a port after an IPv6 address without brackets.
    let address = address.ok().or_else(|| entry.rsplit_once(':')?.0.parse().ok())?;
    Some(address.to_canonical())
}
