//! Errors that point at a line of a file. They end up in logs, so they never show a secret.

use std::{net::SocketAddr, ops::Range};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::anyhow;
use serde::de::DeserializeOwned;

/// The settings that hold secrets, and what marks one that was written elsewhere.
const SIGNS_OF_A_SECRET: [&str; 10] =
    ["store", "url", "mail", "webhook", "sign_in", "secret", "password", "token", "://", "@"];
/// Text of this length, such as `true` or `500`, is too short to be a secret.
const SHORT: usize = 4;

/// Parses TOML. An error names the file and the line.
pub fn parse_toml<T: DeserializeOwned>(file: &str, text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| match error.span() {
        Some(span) => point_at(file, text, span, &with_remedy(error.message())),
        None => anyhow!("{file}: {}", error.message()),
    })
}

pub fn with_remedy(message: &str) -> String {
    let remedies = [
        ("expected a string", "; put it in quotes, and give a time its unit, like \"2s\""),
        ("map, expected a sequence", "; this section can repeat, so give it two brackets"),
        ("invalid socket address syntax", "; write it like \"127.0.0.1:8080\""),
    ];
    let remedy = remedies.into_iter().find(|(ending, _)| message.ends_with(ending));
    format!("{message}{}", remedy.unwrap_or_default().1)
}

/// Whether a key, a value or a whole line must not be shown.
pub fn may_be_secret(text: &str) -> bool {
    let text = text.to_lowercase();
    SIGNS_OF_A_SECRET.iter().any(|sign| text.contains(sign))
}

/// An error that underlines the bytes `span` of `text`, as far as their first line goes.
pub fn point_at(file: &str, text: &str, span: Range<usize>, message: &str) -> anyhow::Error {
    let place = Place::of(text, span.start);
    let Place { number, line, offset } = place;
    let end = line.ceil_char_boundary(offset + span.len());
    // What follows may be a comment, or the value of a misspelt key.
    let shown = if is_plain(&line[end..]) { line.into() } else { format!("{} …", &line[..end]) };
    if may_be_secret(&shown) {
        return place.without_showing(file, message);
    }
    let snippet = Snippet::source(&shown).line_start(number).path(file);
    let snippet = snippet.annotation(AnnotationKind::Primary.span(offset..end));
    let shown = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
    anyhow!("{file}, line {number}: {message}\n{shown}")
}

/// An error that gives the line and column of the byte `at`, and none of `text`.
pub fn point_without_showing(file: &str, text: &str, at: usize, message: &str) -> anyhow::Error {
    Place::of(text, at).without_showing(file, message)
}

fn is_plain(rest_of_line: &str) -> bool {
    let value = rest_of_line.trim_matches([' ', '=', '"', '\'']);
    value.len() <= SHORT || value.parse::<SocketAddr>().is_ok()
}

#[derive(Clone, Copy)]
struct Place<'a> {
    number: usize,
    line: &'a str,
    /// In bytes, within the line.
    offset: usize,
}

impl<'a> Place<'a> {
    fn of(text: &'a str, at: usize) -> Self {
        let before = &text[..text.floor_char_boundary(at)];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let offset = line.len().min(before.len() - start);
        Self { number: before.matches('\n').count() + 1, line, offset }
    }

    fn without_showing(self, file: &str, message: &str) -> anyhow::Error {
        let (number, column) = (self.number, self.line[..self.offset].chars().count() + 1);
        anyhow!(
            "{file}, line {number}: {message}\n \
             --> {file}:{number}:{column} (not shown, since it could hold a secret)"
        )
    }
}
