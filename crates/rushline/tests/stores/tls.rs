//! Each `sslmode` against a server that takes nothing but TLS.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::{
    nodes::rush_for_a_hundred_seats,
    place::{open, refusal},
    postgres::Postgres,
};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.into()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

fn authority(name: &str) -> Authority {
    let mut params = named(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key.
fn issue(name: &str, by: &Authority) -> [String; 2] {
    let key = KeyPair::generate().unwrap();
    [named(name).signed_by(&key, by).unwrap().pem(), key.serialize_pem()]
}

/// Gives the path of the root's certificate.
fn secure(postgres: &Postgres, [certificate, key]: [String; 2], root: &Authority) -> String {
    postgres.write("data/server.crt", &certificate);
    postgres.write("data/server.key", &key);
    postgres.write("data/pg_hba.conf", "local all all trust\nhostssl all all all scram-sha-256\n");
    let root = postgres.write("data/root.crt", &root.pem());
    postgres.configure("ssl = on\nssl_ca_file = 'root.crt'");
    postgres.restart_immediately();
    root.display().to_string()
}

#[test]
fn three_nodes_sell_each_seat_once_over_verified_tls() {
    let (postgres, ours) = (Postgres::start(), authority("ours"));
    let root = secure(&postgres, issue("127.0.0.1", &ours), &ours);

    let checks = format!("sslmode=verify-full&sslrootcert={root}&channel_binding=require");
    rush_for_a_hundred_seats(&format!("{}?{checks}", postgres.url()));
}

#[test]
fn each_mode_checks_as_much_as_it_says() {
    let (postgres, ours) = (Postgres::start(), authority("ours"));
    let url = |query: &str| format!("{}?{query}", postgres.url());
    assert!(refusal(&url("sslmode=require")).contains("does not support TLS"));
    let root = secure(&postgres, issue("db.example", &ours), &ours);
    let other = postgres.write("other.crt", &authority("other").pem()).display().to_string();

    for query in ["", "sslmode=require", &format!("sslmode=verify-ca&sslrootcert={root}")] {
        open(&url(query)).unwrap();
    }
    for (query, why) in [
        ("sslmode=disable".into(), "no encryption"),
        ("sslmode=verify-full".into(), "UnknownIssuer"),
        (format!("sslmode=verify-full&sslrootcert={root}"), "not valid for name"),
        (format!("sslmode=verify-ca&sslrootcert={other}"), "UnknownIssuer"),
        (format!("sslmode=require&sslrootcert={other}"), "UnknownIssuer"),
        (format!("sslmode=verify-ca&sslrootcert={other}.absent"), "cannot read"),
    ] {
        let said = refusal(&url(&query));
        assert!(said.contains(why), "{query}: {said}");
    }
}

#[test]
fn a_self_signed_certificate_is_trusted_only_if_it_is_the_root_and_in_date() {
    let (postgres, own) = (Postgres::start(), authority("127.0.0.1"));
    let url = |root: &str| format!("{}?sslmode=verify-full&sslrootcert={root}", postgres.url());
    let root = secure(&postgres, [own.pem(), own.key().serialize_pem()], &own);
    let namesake = postgres.write("other.crt", &authority("127.0.0.1").pem());

    open(&url(&root)).unwrap();
    assert!(refusal(&url(namesake.to_str().unwrap())).contains("invalid peer certificate"));

    let mut params = named("127.0.0.1");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let old = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let root = secure(&postgres, [old.pem(), old.key().serialize_pem()], &old);
    assert!(refusal(&url(&root)).contains("expired"));
}

#[test]
fn a_client_certificate_signs_in() {
    let (postgres, ours) = (Postgres::start(), authority("ours"));
    secure(&postgres, issue("127.0.0.1", &ours), &ours);
    postgres.write("data/pg_hba.conf", "hostssl all all all cert\n");
    postgres.restart_immediately();
    let [certificate, key] = issue("app", &ours);
    let paths = [postgres.write("app.crt", &certificate), postgres.write("app.key", &key)];
    let url = format!("postgres://app@127.0.0.1:{}/app", postgres.port);

    assert!(refusal(&url).contains("client certificate"));
    open(&format!("{url}?sslcert={}&sslkey={}", paths[0].display(), paths[1].display())).unwrap();
}
