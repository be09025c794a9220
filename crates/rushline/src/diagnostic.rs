//! Errors that point at a line of a file.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::anyhow;
use serde::de::DeserializeOwned;

/// Parses TOML. An error names the file and shows the line.
pub fn parse_toml<T: DeserializeOwned>(file: &str, text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| match error.span() {
        Some(span) => point_at(file, text, span, &with_remedy(error.message())),
        None => anyhow!("{file}: {}", error.message()),
    })
}

fn with_remedy(message: &str) -> String {
    let remedies = [
        ("expected a string", "; put it in quotes, and give a time its unit, like \"2s\""),
        ("map, expected a sequence", "; this section can repeat, so give it two brackets"),
        ("invalid socket address syntax", "; write it like \"127.0.0.1:8080\""),
    ];
    let remedy = remedies.into_iter().find(|(ending, _)| message.ends_with(ending));
    format!("{message}{}", remedy.unwrap_or_default().1)
}

/// An error that underlines the bytes `span` of `text`.
pub fn point_at(file: &str, text: &str, span: Range<usize>, message: &str) -> anyhow::Error {
    let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    let line = text[..span.start].matches('\n').count() + 1;
    let snippet = Snippet::source(text).path(file).annotation(AnnotationKind::Primary.span(span));
    let shown = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
    anyhow!("{file}, line {line}: {message}\n{shown}")
}
