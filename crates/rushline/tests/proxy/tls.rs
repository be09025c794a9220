//! TLS on both sides, and HTTP/2.

use std::{net::SocketAddr, sync::Arc};

use bytes::Bytes;
use http::{Request, Version};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{ClientConfig, RootCertStore, pki_types::CertificateDer};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::{
    mock::Mock,
    rig::{Rig, config},
    support::{Client, Site, eventually},
};

/// Writes a new self-signed `cert.pem` and `key.pem`.
pub fn certify(site: &Site) -> CertificateDer<'static> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    site.write("key.pem", made.signing_key.serialize_pem());
    site.write("cert.pem", made.cert.pem());
    made.cert.der().clone()
}

fn secure_rig() -> (Rig, CertificateDer<'static>) {
    let origin = Mock::new();
    let site =
        Site::configured(&config(origin.address, "[tls]\ncert = 'cert.pem'\nkey = 'key.pem'"));
    let certificate = certify(&site);
    (Rig { served: site.serve(), site, origin }, certificate)
}

pub async fn connect(
    address: SocketAddr,
    trusted: &CertificateDer<'static>,
    protocol: &[u8],
) -> anyhow::Result<TlsStream<TcpStream>> {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.clone())?;
    let mut config = ClientConfig::builder_with_provider(rushline_journal::cryptography())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![protocol.into()];
    let stream = TcpStream::connect(address).await?;
    let stream = TlsConnector::from(Arc::new(config)).connect(address.ip().into(), stream).await?;
    assert_eq!(stream.get_ref().1.alpn_protocol(), Some(protocol));
    Ok(stream)
}

#[tokio::main(flavor = "current_thread")]
async fn over_http2(
    address: SocketAddr,
    trusted: &CertificateDer<'static>,
    request: Request<Full<Bytes>>,
) -> anyhow::Result<Bytes> {
    let stream = connect(address, trusted, b"h2").await?;
    let (mut sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let response = sender.send_request(request).await?;
    assert_eq!(response.version(), Version::HTTP_2);
    Ok(response.collect().await?.to_bytes())
}

#[test]
fn an_http2_request_reaches_the_origin_with_one_cookie_line() {
    let (rig, certificate) = secure_rig();
    let request = ["a=1", "rushline=pass", "sid=7"]
        .into_iter()
        .fold(Request::post("https://site.test/x?y"), |request, pair| {
            request.header("cookie", pair)
        });
    let request = request.body("hello".into()).unwrap();
    assert_eq!(over_http2(rig.served.public, &certificate, request).unwrap(), "run 1");
    let seen = rig.origin.last();
    assert_eq!((seen.line.as_str(), seen.text().as_str()), ("POST /x?y HTTP/1.1", "hello"));
    assert_eq!(seen.all("cookie"), ["a=1; rushline=pass; sid=7"]);
    assert_eq!((seen.header("host"), seen.header("x-forwarded-proto")), ("site.test", "https"));
}

#[test]
fn a_renewed_certificate_is_used_and_a_broken_one_is_not() {
    let (rig, old) = secure_rig();
    let works = |certificate: &CertificateDer<'static>| {
        let request = Request::get("https://site.test/").body(Full::default()).unwrap();
        over_http2(rig.served.public, certificate, request).is_ok()
    };
    rig.site.write("cert.pem", "half written");
    eventually("it complains", || rig.served.log().contains("keeping the old certificate"));
    assert!(works(&old));
    let new = certify(&rig.site);
    eventually("it renews", || works(&new));
}

#[test]
fn an_https_origin_is_checked_against_its_certificate() {
    let (inner, _) = secure_rig();
    let site = Site::configured(&format!(
        "origin.url = 'https://{}'\norigin.ca = 'cert.pem'",
        inner.served.public
    ));
    certify(&site);
    assert_eq!(Client::new(site.serve().public).get("/").answer(), "origin_failed");
    assert_eq!(inner.origin.runs(), 0);

    std::fs::copy(inner.site.path("cert.pem"), site.path("cert.pem")).unwrap();
    let served = site.serve();
    let upload = "x".repeat(3_000_000);
    assert_eq!(Client::new(served.public).send("PUT", "/", &upload).unwrap().text, "run 1");
    assert!(inner.origin.last().text() == upload);
    assert_eq!(Client::new(served.public).get("/").text, "run 2");
}
