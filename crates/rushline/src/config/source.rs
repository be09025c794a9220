//! The configuration's text, and errors about it that repeat none of its secrets.

use std::ops::Range;

use anyhow::anyhow;
use figment::{
    Error, Figment,
    error::{Actual, Kind},
    value::Value,
};
use rushline_sheets::diagnostic::{may_be_secret, point_at, point_without_showing, with_remedy};
use serde::de::{Error as _, value::Error as Plain};
use toml::{
    Spanned, Table,
    de::{DeTable, DeValue},
};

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

    /// Puts `message` on the line of the setting that `error` is about.
    pub fn refusal(&self, error: &Error, message: &str) -> anyhow::Error {
        let (Self { file, text }, message) = (self, with_remedy(message));
        let key = error.path.join(".");
        match self.span_of(error) {
            Some(span) if may_be_secret(&key) => {
                point_without_showing(file, text, span.start, &format!("`{key}`: {message}"))
            }
            Some(span) => point_at(file, text, span, &message),
            None => anyhow!("{file}: `{key}`: {message}"),
        }
    }

    /// figment knows a setting's path, but not its place in the text.
    fn span_of(&self, error: &Error) -> Option<Range<usize>> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut span) = (&root, None);
        for step in &error.path {
            let (key, inner) = match value {
                DeValue::Table(table) => {
                    table.get_key_value(step.as_str()).map(|(key, inner)| (Some(key), inner))?
                }
                array => (None, array.get(step.parse::<usize>().ok()?)?),
            };
            let unknown = key.filter(|_| matches!(error.kind, Kind::UnknownField(..)));
            (value, span) = (inner.get_ref(), Some(unknown.map_or(inner.span(), Spanned::span)));
        }
        span
    }
}

/// The cause of `error`, without the setting's value if that may be a secret.
pub(super) fn describe(error: &Error, settings: &Figment) -> String {
    let root = settings.find_value("").ok();
    let value = error.path.iter().fold(root.as_ref(), |outer, step| match outer? {
        Value::Array(_, items) => items.get(step.parse::<usize>().ok()?),
        table => table.as_dict()?.get(step),
    });
    let text = value.and_then(Value::as_str);
    let is_secret = error.path.iter().map(String::as_str).chain(text).any(may_be_secret);
    let unexpected = |actual: &Actual| match actual {
        Actual::Str(text) => format!("string {:?}", if is_secret { "…" } else { text }),
        Actual::Signed(_) | Actual::Unsigned(_) | Actual::Float(_) if is_secret => {
            "a number".into()
        }
        Actual::Signed(number) => format!("integer `{number}`"),
        other => other.to_string(),
    };
    match &error.kind {
        Kind::InvalidType(actual, expected) => {
            format!("invalid type: {}, expected {expected}", unexpected(actual))
        }
        Kind::InvalidValue(actual, expected) => {
            format!("invalid value: {}, expected {expected}", unexpected(actual))
        }
        Kind::UnknownField(field, known) => Plain::unknown_field(field, known).to_string(),
        Kind::UnknownVariant(variant, known) => {
            Plain::unknown_variant(if is_secret { "…" } else { variant }, known).to_string()
        }
        // A type's own parser may quote what it was given.
        other => match text.filter(|_| is_secret) {
            Some(text) => (other.to_string().replace(&format!("{text:?}"), "\"…\""))
                .replace(&format!("`{text}`"), "`…`"),
            None => other.to_string(),
        },
    }
}
