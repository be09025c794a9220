//! TLS to the database, with as much checking of its certificate as `sslmode` asks for.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Tls {
    pub trust: Trust,
    /// `None` for the system's.
    pub roots: Option<PathBuf>,
    /// This client's certificate and key.
    pub identity: Option<[PathBuf; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trust {
    Anyone,
    Issuer,
    IssuerAndName,
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    listed: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    /// Reads the files afresh, so that each new connection sees renewed certificates.
    pub fn connector(&self) -> anyhow::Result<MakeRustlsConnect> {
        let listed = match (self.trust, &self.roots) {
            (Trust::Anyone, _) => Vec::new(),
            (_, Some(file)) => certificates(file)?,
            (_, None) => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        let provider = cryptography();
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { trust: self.trust, listed, roots, algorithms };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some([certificate, key]) => {
                let key = PrivateKeyDer::from_pem_file(key).with_context(|| cannot_read(key))?;
                builder.with_client_auth_cert(certificates(certificate)?, key)?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    let found: Vec<_> = found.with_context(|| cannot_read(file))?;
    ensure!(!found.is_empty(), "{} holds no PEM certificate", file.display());
    Ok(found)
}

fn cannot_read(file: &Path) -> String {
    format!("cannot read {}", file.display())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.trust != Trust::Anyone {
            let (parsed, all) = (ParsedCertificate::try_from(presented)?, self.algorithms.all);
            match verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, all) {
                // `openssl req -x509` marks a self-signed certificate as an authority's, which
                // libpq takes from a server if it is itself the root. Its dates were checked first.
                Err(Error::InvalidCertificate(CertificateError::Other(_)))
                    if self.listed.contains(presented) => {}
                verdict => verdict?,
            }
            if self.trust == Trust::IssuerAndName {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The provider for all TLS in the program.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
pub fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
