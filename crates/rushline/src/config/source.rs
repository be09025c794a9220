//! The configuration's text, and errors about it that repeat none of its secrets.

use anyhow::anyhow;
use rushline_sheets::diagnostic::{may_be_secret, point_at, point_without_showing, with_remedy};
use serde::de::{DeserializeOwned, Unexpected};
use toml::{Table, Value, de::DeTable};

pub(super) struct Source {
    pub file: String,
    pub text: String,
}

impl Source {
    /// Text that does not parse could be anything, so none of it is shown.
    pub fn table(&self) -> anyhow::Result<Table> {
        let Self { file, text } = self;
        let refuse = |error: &toml::de::Error, message: &str| match error.span() {
            Some(span) => point_without_showing(file, text, span.start, message),
            None => anyhow!("{file}: {message}"),
        };
        DeTable::parse(text).map_err(|error| refuse(&error, error.message()))?;
        // Only a number can fail now, and the parser's own message would quote it.
        toml::from_str(text)
            .map_err(|error| refuse(&error, "the number is too large; put text in quotes"))
    }

    /// The error for the setting `key`, which `T` refused. `shown` is `message` without secrets.
    pub fn refusal<T: DeserializeOwned>(
        &self,
        key: &str,
        message: &str,
        shown: &str,
    ) -> anyhow::Error {
        let (Self { file, text }, shown) = (self, with_remedy(shown));
        // Only parsing the text itself can give the line.
        let in_file = toml::from_str::<T>(text).err().filter(|it| it.message().contains(message));
        match in_file.and_then(|error| error.span()) {
            Some(span) if may_be_secret(key) => {
                point_without_showing(file, text, span.start, &format!("`{key}`: {shown}"))
            }
            Some(span) => point_at(file, text, span, &shown),
            None => anyhow!("{file}: `{key}`: {shown}"),
        }
    }
}

/// `message`, with `…` wherever it quotes a value of `table` that may be a secret.
pub(super) fn without_secrets(message: &str, table: &Table) -> String {
    let mut message = message.to_owned();
    let mut values: Vec<_> = table.iter().collect();
    while let Some((key, value)) = values.pop() {
        match value {
            Value::Table(inner) => values.extend(inner),
            Value::Array(items) => values.extend(items.iter().map(|item| (key, item))),
            _ if !may_be_secret(key) && !value.as_str().is_some_and(may_be_secret) => {}
            Value::String(text) => {
                message = message.replace(&format!("{text:?}"), "\"…\"");
                message = message.replace(&format!("`{text}`"), "`…`");
            }
            &Value::Integer(number) => message = without(Unexpected::Signed(number), &message),
            &Value::Float(number) => message = without(Unexpected::Float(number), &message),
            Value::Boolean(_) | Value::Datetime(_) => {}
        }
    }
    message
}

fn without(number: Unexpected, message: &str) -> String {
    message.replace(&number.to_string(), "a number")
}
