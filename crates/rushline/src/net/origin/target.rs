//! Where an origin is, and how to connect to it.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use http::Uri;
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::link::{Io, Link};
use crate::net::tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub authority: String,
    /// Put before each request's path.
    pub base: String,
    /// Whether the origin is sent the client's `Host` rather than its own name.
    pub keeps_host: bool,
    host: String,
    port: u16,
    tls: bool,
    ca: Option<PathBuf>,
}

impl Target {
    pub fn new(url: &Uri, ca: Option<&Path>, keeps_host: bool) -> Self {
        let tls = url.scheme_str() == Some("https");
        Self {
            authority: url.authority().map(ToString::to_string).unwrap_or_default(),
            base: url.path().trim_end_matches('/').to_owned(),
            keeps_host,
            host: url.host().unwrap_or_default().trim_matches(['[', ']']).to_owned(),
            port: url.port_u16().unwrap_or(if tls { 443 } else { 80 }),
            tls,
            ca: ca.map(Path::to_owned),
        }
    }

    /// Whether calling it would plainly reach a listener on `address`.
    pub fn is_at(&self, address: SocketAddr) -> bool {
        let ip = if self.host == "localhost" { "127.0.0.1" } else { &self.host }.parse::<IpAddr>();
        let reaches =
            |ip: IpAddr| ip == address.ip() || ip.is_loopback() && address.ip().is_unspecified();
        self.port == address.port() && ip.is_ok_and(reaches)
    }

    /// Trusts the certificates in `ca` if there is one, and otherwise the system's.
    pub(super) fn connector(&self) -> anyhow::Result<Option<TlsConnector>> {
        if !self.tls {
            return Ok(None);
        }
        let roots = tls::roots(self.ca.as_deref())?;
        anyhow::ensure!(
            !roots.is_empty(),
            "no certificate to check {} against: set `ca` to a PEM file that holds one",
            self.authority
        );
        Ok(Some(Arc::new(tls::client_config(roots)?).into()))
    }

    pub(super) async fn connect(&self, tls: Option<&TlsConnector>) -> io::Result<Box<Link>> {
        let connect = async {
            let stream = TcpStream::connect((self.host.as_str(), self.port)).await?;
            stream.set_nodelay(true)?;
            // So that a machine that vanished does not hold its slots until they are given up.
            let probes = TcpKeepalive::new().with_time(Duration::from_secs(30));
            SockRef::from(&stream)
                .set_tcp_keepalive(&probes.with_interval(Duration::from_secs(5)))?;
            let Some(tls) = tls else { return Ok(Link::new(Io::Left(stream))) };
            let name = ServerName::try_from(self.host.clone()).map_err(io::Error::other)?;
            Ok(Link::new(Io::Right(Box::new(tls.connect(name, stream).await?))))
        };
        tokio::time::timeout(CONNECT_TIMEOUT, connect).await?
    }
}
