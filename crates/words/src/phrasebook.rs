//! Sentences in each language, from Fluent files. Each module keeps its own beside its code.

use std::{borrow::Cow, collections::BTreeSet, fmt, sync::OnceLock};

use fluent_bundle::{FluentArgs, FluentResource, FluentValue, concurrent::FluentBundle};

use crate::Language;

/// One module's messages.
pub struct Phrasebook {
    sources: [&'static str; 2],
    bundles: [OnceLock<FluentBundle<FluentResource>>; 2],
}

/// A phrasebook opened at one language. What it gives is plain text, which templates escape.
#[derive(Clone, Copy)]
pub struct Words(&'static FluentBundle<FluentResource>);

/// A message and the values of its variables.
pub struct Phrase<'a> {
    words: Words,
    id: &'a str,
    attribute: Option<&'static str>,
    values: FluentArgs<'a>,
}

impl Phrasebook {
    pub const fn new(english: &'static str, korean: &'static str) -> Self {
        Self { sources: [english, korean], bundles: [OnceLock::new(), OnceLock::new()] }
    }

    pub fn open(&'static self, language: Language) -> Words {
        Words(self.bundles[language as usize].get_or_init(|| {
            let source = self.sources[language as usize].to_owned();
            let locale = language.tag().parse().unwrap_or_default();
            let mut bundle = FluentBundle::new_concurrent(vec![locale]);
            bundle.set_use_isolating(false);
            bundle.add_resource_overriding(FluentResource::try_new(source).unwrap_or_else(|e| e.0));
            bundle
        }))
    }

    /// A message about an applicant. If they are the reader, it is in their language and, where the
    /// message has a `.you` attribute, addressed to them. Staff and programs read English.
    pub fn about<'a>(&'static self, applicant: Option<Language>, id: &'a str) -> Phrase<'a> {
        let phrase = self.open(applicant.unwrap_or_default()).fill(id);
        if applicant.is_some() { phrase.attribute("you") } else { phrase }
    }

    /// The messages that some language lacks or cannot parse. Each phrasebook's test wants none.
    pub fn gaps(&'static self) -> BTreeSet<&'static str> {
        let lines = self.sources.iter().flat_map(|source| source.lines());
        let starts = lines.filter(|line| line.starts_with(char::is_alphabetic));
        let ids = starts.filter_map(|line| line.split([' ', '=']).next());
        ids.filter(|id| Language::ALL.iter().any(|&it| !self.open(it).0.has_message(id))).collect()
    }
}

impl Words {
    /// A message with no variables.
    pub fn say(self, id: &str) -> Cow<'static, str> {
        match self.0.get_message(id).and_then(|message| message.value()) {
            Some(pattern) => self.0.format_pattern(pattern, None, &mut Vec::new()),
            None => missing(id).to_owned().into(),
        }
    }

    /// A message whose variables are still to be given.
    pub fn fill(self, id: &str) -> Phrase<'_> {
        Phrase { words: self, id, attribute: None, values: FluentArgs::new() }
    }
}

impl<'a> Phrase<'a> {
    /// Pass a count as a number, so that plurals follow it.
    pub fn with(mut self, name: &'a str, value: impl Into<FluentValue<'a>>) -> Self {
        self.values.set(name, value);
        self
    }

    /// Says this attribute in place of the message, if it has one.
    pub fn attribute(self, name: &'static str) -> Self {
        Self { attribute: Some(name), ..self }
    }
}

impl fmt::Display for Phrase<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Words(bundle) = self.words;
        let message = bundle.get_message(self.id);
        let attribute = self.attribute.and_then(|name| message.as_ref()?.get_attribute(name));
        let Some(pattern) = attribute.map(|it| it.value()).or_else(|| message?.value()) else {
            return out.write_str(missing(self.id));
        };
        let mut faults = Vec::new();
        bundle.write_pattern(out, pattern, Some(&self.values), &mut faults)?;
        debug_assert!(faults.is_empty(), "message {}: {faults:?}", self.id);
        Ok(())
    }
}

/// Fails a test; a release shows the id.
fn missing(id: &str) -> &str {
    debug_assert!(false, "there is no message {id}");
    id
}
