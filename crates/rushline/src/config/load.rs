//! Lays `RUSHLINE_SECTION__KEY` variables over a TOML file.

use std::{io::ErrorKind, path::Path};

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::{
    DEFAULT_FILE,
    source::{Source, without_secrets},
};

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
    let from_file = source.table()?;
    let mut variables: Vec<_> = variables.filter_map(Variable::new).collect();

    loop {
        let mut table = from_file.clone();
        variables
            .iter()
            .for_each(|variable| put(&mut table, &variable.key, variable.value.clone()));
        let error = match serde_path_to_error::deserialize(table.clone()) {
            Ok(config) => return Ok(config),
            Err(error) => error,
        };
        let (key, message) = (error.path().to_string(), error.inner().message());
        let shown = without_secrets(message, &table);
        let Some(index) = variables.iter().position(|variable| variable.is_behind(&key)) else {
            return Err(source.refusal::<T>(&key, message, &shown));
        };
        let variable = &mut variables[index];
        if message.starts_with("unknown field") && variable.key == key && !key.contains('.') {
            // Kubernetes sets the likes of RUSHLINE_PORT by itself, and people keep RUSHLINE_KEY.
            if let Some(meant) = variable.with_two_underscores() {
                bail!("{} is no setting; write {meant}", variable.name);
            }
            variables.remove(index);
        } else if message.starts_with("invalid type") && !variable.value.is_str() {
            // A secret or a name can look like a number.
            variable.value = variable.text.clone().into();
        } else {
            bail!("{}: {shown}", variable.name);
        }
    }
}

impl Variable {
    fn new((name, text): (String, String)) -> Option<Self> {
        let key = name.strip_prefix("RUSHLINE_")?.to_lowercase().replace("__", ".");
        let value = text.parse().unwrap_or_else(|_| Value::from(text.clone()));
        Some(Self { name, key, text, value })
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

    /// Whether this variable set `key`, or something in it, or something that it is in.
    fn is_behind(&self, key: &str) -> bool {
        let leads_to = |outer: &str, inner: &str| {
            inner
                .strip_prefix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        leads_to(&self.key, key) || leads_to(key, &self.key)
    }
}

fn put(table: &mut Table, key: &str, value: Value) {
    let Some((section, rest)) = key.split_once('.') else {
        table.insert(key.into(), value);
        return;
    };
    let mut inner = match table.remove(section) {
        Some(Value::Table(inner)) => inner,
        _ => Table::new(),
    };
    put(&mut inner, rest, value);
    table.insert(section.into(), inner.into());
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
