//! `postgres://` URLs, read as libpq reads them. Nothing here ever shows a password.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{SslMode, TargetSessionAttrs},
};

use super::tls::{Tls, Trust};
use crate::HeadFile;

/// What stands in for a parameter that the URL leaves out.
const VARIABLES: [(&str, &str); 9] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

const DEFAULTS: [(&str, &str); 6] = [
    ("host", "/var/run/postgresql"),
    ("schema", "rushline"),
    ("application_name", "rushline"),
    ("connect_timeout", "5"),
    // A standby would answer reads with stale data.
    ("target_session_attrs", "read-write"),
    // Firewalls drop idle connections.
    ("keepalives_idle", "30"),
];

const ENCODE: &str = "in a password, write ? as %3F, & as %26 and % as %25, or set PGPASSWORD";

#[derive(Clone, PartialEq, Eq)]
pub struct PostgresUrl {
    /// In the order to try them.
    pub(super) hosts: Vec<Host>,
    pub(super) tls: Tls,
    pub(super) schema: String,
    /// The configuration's folder.
    folder: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Host {
    /// With its port.
    pub name: String,
    pub config: Config,
}

#[derive(Default)]
struct Parameters(BTreeMap<String, String>);

impl PostgresUrl {
    /// `rest` is what follows `postgres://`.
    pub fn parse(rest: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        // What looks like a parameter may then be the end of a password, and must not be named.
        let may_split_password = rest.split_once('?').is_some_and(|(_, query)| query.contains('@'));
        Self::read(rest, variable).map_err(|mistake| match may_split_password {
            true => format!("the URL cannot be read; {ENCODE}, and elsewhere @ as %40"),
            false => mistake,
        })
    }

    fn read(rest: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let mut given = Parameters::split(rest)?;
        for (key, name) in VARIABLES {
            given.fill(key, &variable(name).unwrap_or_default());
        }
        DEFAULTS.iter().for_each(|(key, value)| given.fill(key, value));

        let schema = given.take("schema").unwrap_or_default();
        let is_plain = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_');
        if schema.len() > 63 || !schema.chars().all(is_plain) {
            return Err("`schema` is at most 63 small letters, digits and underscores".into());
        }
        let (mode, tls) = given.take_tls()?;
        let places = given.take_places()?;
        let mut common = given.into_config()?;
        let hosts = places.into_iter().map(|(host, port)| {
            let mode = if host.starts_with('/') { SslMode::Disable } else { mode };
            let mut config = common.ssl_mode(mode).clone();
            config.host(&host).port(port);
            let host = if host.contains(':') { format!("[{host}]") } else { host };
            Host { name: format!("{host}:{port}"), config }
        });
        Ok(Self { hosts: hosts.collect(), tls, schema, folder: None })
    }

    /// Takes the paths of certificates and keys as relative to `folder`.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        let identity = self.tls.identity.iter_mut().flatten();
        self.tls.roots.iter_mut().chain(identity).for_each(|path| *path = folder.join(&*path));
        Self { folder: Some(folder.into()), ..self }
    }

    /// Beside the configuration, named by a hash of the URL. A standby has none: it may lag.
    pub(crate) fn head_file(&self) -> Option<HeadFile> {
        let is_primary =
            |host: &Host| host.config.get_target_session_attrs() == TargetSessionAttrs::ReadWrite;
        let folder = self.folder.as_ref().filter(|_| self.hosts.iter().all(is_primary))?;
        let place = hex::encode(&blake3::hash(self.to_string().as_bytes()).as_bytes()[..4]);
        Some(HeadFile::at(folder.join(format!("rushline-{place}.head"))))
    }
}

impl Parameters {
    fn split(rest: &str) -> Result<Self, String> {
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (who, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = who.split_once(':').unwrap_or((who, ""));
        let (places, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = places.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));

        let mut given = Self::default();
        // A parameter in the query overrides the same part of the URL.
        for pair in query.rsplit('&').filter(|pair| !pair.is_empty()) {
            let pair = pair.split_once('=').filter(|(key, _)| is_name(key));
            let (key, value) = pair.ok_or(format!("each parameter is name=value; {ENCODE}"))?;
            given.fill(key, &decode(value)?);
        }
        let parts = [user, password, &hosts, &ports, dbname];
        for (key, value) in ["user", "password", "host", "port", "dbname"].into_iter().zip(parts) {
            given.fill(key, &decode(value)?);
        }
        Ok(given)
    }

    fn fill(&mut self, key: &str, value: &str) {
        if !value.is_empty() {
            self.0.entry(key.into()).or_insert_with(|| value.into());
        }
    }

    fn take(&mut self, key: &str) -> Option<String> {
        self.0.remove(key)
    }

    fn take_places(&mut self) -> Result<Vec<(String, u16)>, String> {
        let [hosts, ports] = ["host", "port"].map(|key| self.take(key).unwrap_or_default());
        let port = |text: &str| if text.is_empty() { Ok(5432) } else { text.parse() };
        let ports: Result<Vec<u16>, _> = ports.split(',').map(port).collect();
        let ports = ports.map_err(|_| format!("a port is a number up to 65535; {ENCODE}"))?;
        if ports.len() > 1 && ports.len() != hosts.split(',').count() {
            return Err("give one port, or one for each host".into());
        }
        Ok(hosts.split(',').map(String::from).zip(ports.into_iter().cycle()).collect())
    }

    fn take_tls(&mut self) -> Result<(SslMode, Tls), String> {
        let roots = self.take("sslrootcert");
        let is_system = roots.as_deref() == Some("system");
        let roots = roots.filter(|_| !is_system).map(PathBuf::from);
        let (mode, trust) = match (self.take("sslmode").as_deref(), &roots) {
            (Some("disable"), _) => (SslMode::Disable, Trust::Anyone),
            (Some("verify-full"), _) => (SslMode::Require, Trust::IssuerAndName),
            (None, _) if is_system => (SslMode::Require, Trust::IssuerAndName),
            // Anyone can get some certificate from a public authority.
            _ if is_system => return Err("sslrootcert=system needs sslmode=verify-full".into()),
            (Some("verify-ca"), None) => return Err("sslmode=verify-ca needs sslrootcert".into()),
            (Some("verify-ca" | "require"), Some(_)) => (SslMode::Require, Trust::Issuer),
            (Some("require"), None) => (SslMode::Require, Trust::Anyone),
            (None | Some("prefer" | "allow"), _) => (SslMode::Prefer, Trust::Anyone),
            _ => {
                return Err(
                    "`sslmode` is disable, prefer, require, verify-ca or verify-full".into()
                );
            }
        };
        let identity = match (self.take("sslcert"), self.take("sslkey")) {
            (Some(certificate), Some(key)) => Some([certificate.into(), key.into()]),
            (None, None) => None,
            _ => return Err("`sslcert` and `sslkey` go together".into()),
        };
        Ok((mode, Tls { trust, roots, identity }))
    }

    /// The client library knows the remaining parameters. Its errors name them, never their values.
    fn into_config(self) -> Result<Config, String> {
        let quoted = |(key, value): (String, String)| {
            format!("{key}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"))
        };
        let text: String = self.0.into_iter().map(quoted).collect();
        text.parse().map_err(|error| super::link::describe(&error))
    }
}

fn host_and_port(place: &str) -> (&str, &str) {
    match place.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => place.split_once(':').unwrap_or((place, "")),
    }
}

fn is_name(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_')
}

fn decode(text: &str) -> Result<String, String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| format!("the URL is not UTF-8 once decoded; {ENCODE}"))
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = self.hosts.first().map(|host| &host.config);
        let user = config.and_then(Config::get_user).map(|user| format!("{user}@"));
        let hosts: Vec<_> = self.hosts.iter().map(|host| host.name.replace('/', "%2F")).collect();
        let database = config.and_then(Config::get_dbname).unwrap_or_default();
        let (user, hosts) = (user.unwrap_or_default(), hosts.join(","));
        write!(out, "postgres://{user}{hosts}/{database}?schema={}", self.schema)
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(rest: &str) -> Result<PostgresUrl, String> {
        PostgresUrl::parse(rest, |_| None)
    }

    #[test]
    fn the_usual_forms_name_the_same_places_as_in_libpq() {
        for (rest, shown) in [
            ("db/reg", "db:5432/reg"),
            ("app:pw@db:6432/reg", "app@db:6432/reg"),
            ("app@a,b:5433,[::1]:5434/reg", "app@a:5432,b:5433,[::1]:5434/reg"),
            ("/reg?host=a,b&port=6432&user=app@tenant", "app@tenant@a:6432,b:6432/reg"),
            ("%2Frun%2Fpg/reg", "%2Frun%2Fpg:5432/reg"),
            ("/reg?host=/run/pg", "%2Frun%2Fpg:5432/reg"),
            ("db/one?dbname=two", "db:5432/two"),
        ] {
            let url = parse(rest).unwrap().to_string();
            assert_eq!(url, format!("postgres://{shown}?schema=rushline"));
        }
    }

    #[test]
    fn the_environment_fills_in_only_what_the_url_leaves_out() {
        let variable = |name: &str| (name == "PGPASSWORD").then(|| r"it's \ set".into());
        let password = |rest| {
            let url = PostgresUrl::parse(rest, variable).unwrap();
            String::from_utf8(url.hosts[0].config.get_password().unwrap().into()).unwrap()
        };
        assert_eq!(password("app@db/reg"), r"it's \ set");
        assert_eq!(password("app:a%3Fb@c/d@db/reg"), "a?b@c/d");
    }

    #[test]
    fn a_mistake_is_named() {
        for (query, named) in [
            ("sslmode=verify_full", "`sslmode` is"),
            ("sslmode=verify-ca", "needs sslrootcert"),
            ("sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
            ("sslcert=a.pem", "go together"),
            ("schema=a;b", "`schema` is"),
            ("port=1,2", "one for each host"),
            ("pool_size=5", "unknown option `pool_size`"),
        ] {
            let error = parse(&format!("db/reg?{query}")).unwrap_err();
            assert!(error.contains(named), "{query}: {error}");
        }
    }

    proptest! {
        #[test]
        fn a_password_is_never_shown_even_if_it_was_not_encoded(middle in "[?@/:,&=%#' \\[\\]]{0,3}") {
            let shown = format!("{:?}", parse(&format!("app:S3cr{middle}S3cr@db/reg")));
            prop_assert!(!shown.contains("S3cr"), "{shown}");
        }
    }
}
