//! The client for the program's own calls: identity providers and webhooks.

use std::{io, net::IpAddr, time::Duration};

use anyhow::ensure;
use http::{Request, Response};
use reqwest::redirect::Policy;
use url::Url;

use super::{Files, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The budget of open files counts calls under way, and leaves only a few spare for idle ones.
const MOST_IDLE: usize = 4;
const LARGEST_ANSWER: usize = 16 << 20;

/// It follows no redirect, and leaves the time limit for a whole call to its caller.
pub struct Client {
    /// Through the egress proxy that the environment names, if any.
    outside: reqwest::Client,
    /// Never through it: a proxy's loopback is not ours, and the call may be unencrypted.
    loopback: reqwest::Client,
}

impl Client {
    /// A client for the service at `url`, and for any other server that the service names.
    pub fn new(url: &Url) -> anyhow::Result<Self> {
        ensure!(
            matches!(url.scheme(), "http" | "https") && !url.authority().contains('@'),
            "`url` starts with https:// or http://, and has no password"
        );
        let roots = tls::roots(None)?;
        ensure!(
            url.scheme() != "https" || !roots.is_empty(),
            "no certificate to check {} against: install the system's, or set SSL_CERT_FILE",
            url.host_str().unwrap_or_default()
        );
        let tls = tls::client_config(roots)?;
        let builder = || {
            reqwest::Client::builder()
                .tls_backend_preconfigured(tls.clone())
                .redirect(Policy::none())
                .connect_timeout(CONNECT_TIMEOUT)
                .pool_max_idle_per_host(MOST_IDLE)
                .user_agent("rushline")
        };
        Ok(Self { outside: builder().build()?, loopback: builder().no_proxy().build()? })
    }

    /// No error shows the URL, whose path or query may hold a token.
    pub async fn fetch(&self, request: Request<Vec<u8>>) -> io::Result<Response<Vec<u8>>> {
        let failed = |error: reqwest::Error| io::Error::other(error.without_url());
        let request = reqwest::Request::try_from(request).map_err(failed)?;
        let client = if is_loopback(request.url()) { &self.loopback } else { &self.outside };
        let file = Files::of_process().outgoing().await;
        let _file = file.map_err(|_| io::Error::other("rushline is out of open files"))?;
        let mut answer = client.execute(request).await.map_err(failed)?;
        let mut body = Vec::new();
        while let Some(chunk) = answer.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > LARGEST_ANSWER {
                return Err(io::Error::other("its answer is over 16 MiB"));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response::from(answer).map(|_| body))
    }
}

/// Whether a secret sent there unencrypted stays on this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
}
