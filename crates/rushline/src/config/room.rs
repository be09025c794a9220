//! `[room]`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use jiff::{
    Timestamp,
    fmt::temporal::{DateTimeParser, Pieces},
    tz::Disambiguation,
};
use rushline_gate::room::{Look, Rules};
use rushline_ledger::Span;
use serde::Deserialize;

const DEFAULTS: Rules = Rules::new(0);
/// The line is shuffled in one turn, and PostgreSQL takes the lock from a node that seems stuck.
const MOST_PLACES: u32 = 3_000_000;
const LONGEST_MESSAGE: usize = 1000;
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Room {
    /// Without one, the room follows the site's headroom.
    pub capacity: Option<u32>,
    pub opens: Option<Opening>,
    pub idle: Option<Span>,
    pub longest: Option<Span>,
    pub turn: Option<Span>,
    pub places: Option<u32>,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub message: String,
    pub logo: Option<PathBuf>,
    pub template: Option<PathBuf>,
}

/// A time with its zone or offset, written as a string or as a TOML date-time.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Opening(pub Timestamp);

impl TryFrom<toml::Value> for Opening {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = match value {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        if Pieces::parse(&text).is_ok_and(|pieces| pieces.time_zone_annotation().is_some()) {
            let parser = DateTimeParser::new().disambiguation(Disambiguation::Reject);
            let zoned = parser.parse_zoned_datetime(&text).map_err(|error| error.to_string())?;
            return Ok(Self(zoned.timestamp()));
        }
        text.parse().map(Self).map_err(|_| {
            "expected a time with its zone or offset, such as \
             \"2027-03-29T09:00[America/Los_Angeles]\" or \"2027-03-29T16:00Z\""
                .into()
        })
    }
}

impl Room {
    pub fn files(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.logo.iter_mut().chain(&mut self.template)
    }

    pub fn rules(&self) -> anyhow::Result<Rules> {
        for (key, length) in [("idle", self.idle), ("longest", self.longest), ("turn", self.turn)] {
            ensure!(
                length != Some(Span::seconds(0)),
                "with a `room.{key}` of 0, nobody could stay inside"
            );
        }
        let places = self.places.unwrap_or(DEFAULTS.places);
        ensure!((1..=MOST_PLACES).contains(&places), "`room.places` is 1 to {MOST_PLACES}");
        let since_1970 = |opens: Opening| Duration::try_from(opens.0.as_duration()).ok();
        Ok(Rules {
            opens: self.opens.and_then(since_1970).map(|since| std::time::UNIX_EPOCH + since),
            idle: self.idle.map_or(DEFAULTS.idle, |span| span.0),
            longest: self.longest.map_or(DEFAULTS.longest, |span| span.0),
            turn: self.turn.map_or(DEFAULTS.turn, |span| span.0),
            places,
            ..self.capacity.map_or(Rules::paced(), Rules::new)
        })
    }

    /// Reads the files that it names.
    pub fn look(&self) -> anyhow::Result<Look> {
        let message = vetted_message(&self.message).context("`room.message`")?;
        let mut look = Look::default().name(&self.name).message(message.unwrap_or_default());
        if let Some(file) = &self.logo {
            let (media_type, image) = (image_type(file), read(file));
            let unusable = || format!("cannot use the room's logo {}", file.display());
            look = look.logo(media_type.with_context(unusable)?, image.with_context(unusable)?);
        }
        if let Some(file) = &self.template {
            let own = || anyhow::Ok(look.clone().template(&String::from_utf8(read(file)?)?)?);
            return own()
                .with_context(|| format!("cannot use the room's template {}", file.display()));
        }
        Ok(look)
    }
}

/// Trims a message and checks its length. A blank one gives `None`.
pub fn vetted_message(message: &str) -> anyhow::Result<Option<String>> {
    let (message, most) = (message.trim(), LONGEST_MESSAGE);
    ensure!(message.chars().count() <= most, "a message is at most {most} characters long");
    Ok((!message.is_empty()).then(|| message.into()))
}

fn read(file: &Path) -> anyhow::Result<Vec<u8>> {
    ensure!(file.metadata()?.len() <= LARGEST_FILE, "it is over 1 MiB, and a crowd will load it");
    Ok(std::fs::read(file)?)
}

fn image_type(file: &Path) -> anyhow::Result<&'static str> {
    Ok(match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("jpg" | "jpeg") => "image/jpeg",
        Some("webp") => "image/webp",
        Some("gif") => "image/gif",
        _ => bail!("its name does not end in .svg, .png, .jpg, .webp or .gif"),
    })
}
