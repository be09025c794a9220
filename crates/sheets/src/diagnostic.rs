//! Errors that point at a line of a file. They end up in logs, so they never show a secret.

use std::{fmt::Display, net::SocketAddr, ops::Range};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::anyhow;

/// The settings that hold secrets, and what marks one that was written elsewhere.
const SIGNS_OF_A_SECRET: [&str; 10] =
    ["store", "url", "mail", "webhook", "sign_in", "secret", "password", "token", "://", "@"];
/// Text of this length, such as `true` or `500`, is too short to be a secret.
const SHORT: usize = 4;

/// Adds what to do to one of serde's messages. Serde gives only text, so this goes by its ending.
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
    anyhow!(Place::of(file, text, span, true).around(message))
}

/// An error that gives the line and column of the byte `at`, and none of `text`.
pub fn point_without_showing(file: &str, text: &str, at: usize, message: &str) -> anyhow::Error {
    anyhow!(Place::of(file, text, at..at, false).around(message))
}

fn is_plain(rest_of_line: &str) -> bool {
    let value = rest_of_line.trim_matches([' ', '=', '"', '\'']);
    value.len() <= SHORT || value.parse::<SocketAddr>().is_ok()
}

/// Where in a file a mistake is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    file: String,
    /// The line's number, and the line as it may be shown.
    line: Option<(usize, String)>,
}

impl Place {
    pub(crate) fn anywhere_in(file: &str) -> Self {
        Self { file: file.into(), line: None }
    }

    pub(crate) fn of(file: &str, text: &str, span: Range<usize>, may_show: bool) -> Self {
        let before = &text[..text.floor_char_boundary(span.start)];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let (number, offset) =
            (before.matches('\n').count() + 1, line.len().min(before.len() - start));
        let end = line.ceil_char_boundary(offset + span.len());
        // What follows may be a comment, or the value of a misspelt key.
        let shown =
            if is_plain(&line[end..]) { line.into() } else { format!("{} …", &line[..end]) };
        let excerpt = if may_show && !may_be_secret(&shown) {
            let snippet = Snippet::source(&shown).line_start(number).path(file);
            let snippet = snippet.annotation(AnnotationKind::Primary.span(offset..end));
            Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
        } else {
            let column = line[..offset].chars().count() + 1;
            format!(" --> {file}:{number}:{column} (not shown, since it could hold a secret)")
        };
        Self { file: file.into(), line: Some((number, excerpt)) }
    }

    pub(crate) fn around(&self, message: impl Display) -> String {
        match &self.line {
            Some((number, excerpt)) => {
                format!("{}, line {number}: {message}\n{excerpt}", self.file)
            }
            None => format!("{}: {message}", self.file),
        }
    }
}
