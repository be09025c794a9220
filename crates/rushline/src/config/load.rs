//! Lays `RUSHLINE_SECTION__KEY` variables over a TOML file.

use std::{io::ErrorKind, path::Path};

use anyhow::{Context, bail};
use figment::{
    Figment, Metadata, Profile, Provider,
    error::Kind,
    providers::Serialized,
    value::{Dict, Map},
};
use serde::de::DeserializeOwned;
use toml::Value;

use super::{
    DEFAULT_FILE,
    source::{Source, describe},
};

/// figment's own `Env` keeps no text, so it would read the secret `007` as 7.
struct Variable {
    name: String,
    /// Dotted, as in `origin.url`.
    key: String,
    text: String,
    value: Value,
}

pub(super) fn layered<T: DeserializeOwned>(
    file: Option<&Path>,
    variables: impl Iterator<Item = (String, String)>,
) -> anyhow::Result<T> {
    let path = file.unwrap_or(Path::new(DEFAULT_FILE));
    let text = match std::fs::read_to_string(path) {
        Err(error) if file.is_none() && error.kind() == ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let source = Source { file: path.display().to_string(), text };
    let from_file = Figment::from(Serialized::defaults(source.table()?));
    let mut variables: Vec<_> = variables.filter_map(Variable::new).collect();

    loop {
        let settings = variables.iter().fold(from_file.clone(), Figment::merge);
        let error = match settings.extract() {
            Ok(config) => return Ok(config),
            Err(error) => error,
        };
        let provider = error.metadata.as_ref().map(|provider| &*provider.name);
        let Some(index) = variables.iter().position(|it| provider == Some(&it.name)) else {
            return Err(source.refusal(&error, &describe(&error, &settings)));
        };
        let variable = &mut variables[index];
        match error.kind {
            // Kubernetes sets the likes of RUSHLINE_PORT by itself, and people keep RUSHLINE_KEY.
            Kind::UnknownField(..) if error.path.len() == 1 && !variable.key.contains('.') => {
                if let Some(meant) = variable.with_two_underscores() {
                    bail!("{} is no setting; write {meant}", variable.name);
                }
                variables.remove(index);
            }
            // A secret or a name can look like a number.
            Kind::InvalidType(..) if !variable.value.is_str() => {
                variable.value = variable.text.clone().into();
            }
            _ => bail!("{}: {}", variable.name, describe(&error, &settings)),
        }
    }
}

impl Variable {
    fn new((name, text): (String, String)) -> Option<Self> {
        let key = name.strip_prefix("RUSHLINE_")?.to_lowercase().replace("__", ".");
        let value = text.parse().unwrap_or_else(|_| Value::from(text.clone()));
        key.starts_with(char::is_alphanumeric).then_some(Self { name, key, text, value })
    }

    /// The name that was meant, if this has one underscore after a section's name.
    fn with_two_underscores(&self) -> Option<String> {
        let is_of_a_service = ["_PORT", "_SERVICE_"].iter().any(|it| self.name.contains(it));
        let sections = ["MAIL", "ORIGIN", "REPEATS", "ROOM", "SERVER", "SIGN_IN", "TLS"];
        sections.iter().filter(|_| !is_of_a_service).find_map(|section| {
            let key = self.name.strip_prefix(&format!("RUSHLINE_{section}_"))?;
            Some(format!("RUSHLINE_{section}__{key}"))
        })
    }
}

impl Provider for Variable {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.name.clone())
    }

    fn data(&self) -> figment::Result<Map<Profile, Dict>> {
        Serialized::default(&self.key, &self.value).data()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use crate::config::Config;
    use rushline_ledger::Span;

    fn load(text: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        super::layered(Some(file.path()), variables).map_err(|error| error.to_string())
    }

    #[test]
    fn a_variable_wins_over_the_file() {
        let text = "[server]\nidle_timeout = '1m'\nbody_timeout = '2s'";
        let variables = [("RUSHLINE_SERVER__IDLE_TIMEOUT", "5s"), ("RUSHLINE_STORE", "2027")];
        let config = load(text, &variables).unwrap();
        assert_eq!(config.server.idle_timeout, Span::seconds(5));
        assert_eq!(config.server.body_timeout, Span::seconds(2));
        assert_eq!(config.store.to_string(), "2027");
    }

    #[test]
    fn a_variable_is_text_only_where_text_is_wanted() {
        for secret in ["007", "0x10", "1.50", "true", "2027-01-04", "[1]"] {
            let variables = [
                ("RUSHLINE_SIGN_IN__CLIENT_SECRET", secret),
                ("RUSHLINE_SIGN_IN__EMAIL", "true"),
                ("RUSHLINE_ROOM__CAPACITY", "7"),
            ];
            let config = load("room.opens = 2027-03-29T16:00:00Z", &variables).unwrap();
            assert_eq!(config.sign_in.client_secret.unwrap().expose(), secret);
            assert!(config.sign_in.email);
            assert!(
                config.room.is_some_and(|room| room.capacity == Some(7) && room.opens.is_some())
            );
        }
    }

    #[test]
    fn a_mistake_in_the_file_is_not_blamed_on_a_variable_beside_it() {
        let variables = [("RUSHLINE_SERVER__IDLE_TIMEOUT", "5s")];
        let error = load("[server]\nbody_timeout = 'soon'", &variables).unwrap_err();
        assert!(error.contains("line 2:"), "{error}");
    }

    #[test]
    fn an_unknown_key_shows_its_line() {
        let error = load("\u{feff}store = 'a.db'\r\nlisen = '127.0.0.1:1'\r\n", &[]).unwrap_err();
        assert!(error.contains("line 2: unknown field `lisen`"), "{error}");
        assert!(error.contains("lisen = '127.0.0.1:1'"), "{error}");
    }

    #[test]
    fn a_bad_variable_is_named() {
        for name in ["RUSHLINE_SERVER__IDEL_TIMEOUT", "RUSHLINE_SERVRE__X", "RUSHLINE_LISTEN"] {
            let error = load("", &[(name, "5")]).unwrap_err();
            assert!(error.starts_with(name), "{error}");
        }
    }

    #[test]
    fn usual_slips_get_their_remedy() {
        let one_underscore = load("", &[("RUSHLINE_ORIGIN_URL", "http://a")]).unwrap_err();
        assert!(one_underscore.ends_with("RUSHLINE_ORIGIN__URL"), "{one_underscore}");
        for (text, remedy) in [
            ("server.idle_timeout = 2", "\"2s\""),
            ("[route]\nname = 'a'", "two brackets"),
            ("listen = '8080'", "127.0.0.1:8080"),
            ("[[route]]\nname = 'a'\nmethods = ['POTS']", "not an HTTP method"),
        ] {
            let error = load(text, &[]).unwrap_err();
            assert!(error.contains(remedy), "{error}");
        }
    }

    #[test]
    fn variables_that_others_set_are_passed_over() {
        assert!(load("", &[("RUSHLINE_PORT", "tcp://x:1"), ("RUSHLINE_KEY", "abc")]).is_ok());
    }
}
