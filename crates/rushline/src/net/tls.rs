//! TLS for clients, and for the public listener, whose certificate can be renewed while serving.

use std::{
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use anyhow::Context;
use arc_swap::ArcSwap;
use rushline_journal::cryptography;
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

use crate::config::gate::Tls;

const RECHECK: Duration = Duration::from_secs(1);

/// The certificates in `ca` if there is one, and otherwise the system's.
pub(super) fn roots(ca: Option<&Path>) -> anyhow::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match ca {
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read the certificates in {}", file.display()))?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    Ok(roots)
}

pub(super) fn client_config(roots: RootCertStore) -> anyhow::Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(cryptography());
    let builder = builder.with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// A certificate and its key, as they were last read.
pub struct Identity {
    files: Tls,
    contents: [Vec<u8>; 2],
    acceptor: TlsAcceptor,
}

impl Identity {
    pub fn load(files: &Tls) -> anyhow::Result<Self> {
        Self::parse(files, read(files)?)
    }

    fn parse(files: &Tls, contents: [Vec<u8>; 2]) -> anyhow::Result<Self> {
        let (cert, key) = (files.cert.display(), files.key.display());
        let chain = CertificateDer::pem_slice_iter(&contents[0]).collect::<Result<Vec<_>, _>>();
        let chain = (chain.ok().filter(|chain| !chain.is_empty()))
            .with_context(|| format!("{cert} holds no certificate in PEM form"))?;
        let secret = PrivateKeyDer::from_pem_slice(&contents[1])
            .with_context(|| format!("{key} holds no unencrypted private key in PEM form"))?;
        let mut config = ServerConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, secret)
            .with_context(|| format!("{key} cannot be used with {cert}"))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Self { files: files.clone(), contents, acceptor: Arc::new(config).into() })
    }
}

fn read(files: &Tls) -> anyhow::Result<[Vec<u8>; 2]> {
    let [cert, key] = [&files.cert, &files.key].map(|file| {
        std::fs::read(file).with_context(|| format!("cannot read {} (`tls`)", file.display()))
    });
    Ok([cert?, key?])
}

/// The identity in use. Clones share it.
#[derive(Clone)]
pub struct Certificate(Arc<ArcSwap<Identity>>);

impl Certificate {
    /// Uses `identity`, and whatever later replaces it in its files.
    pub fn watch(identity: Identity) -> Self {
        let current = Arc::new(ArcSwap::from_pointee(identity));
        tokio::spawn(follow_files(Arc::downgrade(&current)));
        Self(current)
    }

    pub fn replace(&self, identity: Identity) {
        self.0.store(Arc::new(identity));
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.0.load().acceptor.clone()
    }
}

/// Compares contents, not times: renewal tools swap links and keep timestamps.
async fn follow_files(current: Weak<ArcSwap<Identity>>) {
    let mut last_complaint = String::new();
    loop {
        tokio::time::sleep(RECHECK).await;
        let Some(current) = current.upgrade() else { return };
        let renew = move || {
            let old = current.load_full();
            let contents = read(&old.files)?;
            if contents != old.contents {
                current.compare_and_swap(&old, Arc::new(Identity::parse(&old.files, contents)?));
                tracing::info!("reloaded the certificate");
            }
            anyhow::Ok(())
        };
        let complaint = match tokio::task::spawn_blocking(renew).await {
            Ok(Err(error)) => format!("{error:#}"),
            _ => String::new(),
        };
        if !complaint.is_empty() && complaint != last_complaint {
            tracing::warn!(error = complaint, "keeping the old certificate");
        }
        last_complaint = complaint;
    }
}
