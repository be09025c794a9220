//! What an operator can ask of the room, and be told. The API, console and command line share it.

use jiff::Timestamp;
use rushline_gate::room::{Admission, Amendment, Census, Hold, Line, Secret, Time};
use rushline_ledger::{Millis, Span};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::room::vetted_message;

const MOST_LINKS: u32 = 10_000;
const LONGEST_TARGET: usize = 2000;

/// An order that cannot be carried out as it stands.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadOrder(String);

/// The room, which all nodes share.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Room)]
pub struct Report {
    /// The capacity in effect. Null while the room follows the site's headroom.
    pub capacity: Option<u32>,
    /// The slots that are taken or reserved.
    pub inside: u32,
    /// People in line, apart from those asleep.
    pub waiting: u32,
    /// Of those inside, the ones who were called and have not come yet.
    pub called: u32,
    /// People who have gone silent, and still have a place.
    pub asleep: u32,
    /// People who came by a link, on top of the capacity.
    pub guests: u32,
    /// `open`, `early`, `paused`, `stopped` or `origin_down`.
    pub state: &'static str,
    /// What the operator has ordered: `open`, `paused` or `stopped`.
    #[schema(value_type = String)]
    pub admission: Admission,
    /// The message that the operator has posted.
    pub message: Option<String>,
    /// The capacity in the configuration file, if it has one.
    pub configured_capacity: Option<u32>,
    /// Which of `capacity`, `admission` and `message` override the file.
    pub overrides: Vec<&'static str>,
    /// How many people a minute have lately gone in from the line.
    pub per_minute: Option<f64>,
    #[schema(value_type = Option<String>)]
    pub opens: Option<Timestamp>,
    pub draw: Option<DrawReport>,
}

/// The shuffle at opening time.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DrawReport {
    #[schema(value_type = String)]
    pub at: Millis,
    /// In hexadecimal.
    pub seed: String,
    pub people: u32,
}

impl Report {
    pub fn of(line: &Line) -> Self {
        let Census { capacity, is_paced, inside, waiting, called, asleep, guests, .. } =
            line.census();
        let (rules, overrides) = (line.rules(), line.overrides());
        let changed = [
            overrides.capacity.map(|_| "capacity"),
            (overrides.admission != Admission::Open).then_some("admission"),
            overrides.message.as_ref().map(|_| "message"),
        ];
        Self {
            capacity: (!is_paced).then_some(capacity),
            inside,
            waiting,
            called,
            asleep,
            guests,
            state: match line.hold() {
                None => "open",
                Some(Hold::Early) => "early",
                Some(Hold::Paused) => "paused",
                Some(Hold::Stopped) => "stopped",
                Some(Hold::OriginDown) => "origin_down",
            },
            admission: overrides.admission,
            message: overrides.message.clone(),
            configured_capacity: (!rules.is_paced).then_some(rules.capacity),
            overrides: changed.into_iter().flatten().collect(),
            per_minute: line.rate().map(|rate| (rate * 600.0).round() / 10.0),
            opens: rules.opens.and_then(|opens| opens.try_into().ok()),
            draw: line.draw().map(|draw| DrawReport {
                at: Millis(draw.at),
                seed: format!("{:016x}", draw.seed),
                people: draw.people,
            }),
        }
    }
}

pub fn vetted(amendment: Amendment) -> Result<Amendment, BadOrder> {
    let message = amendment.message.map(|message| vetted_message(&message.unwrap_or_default()));
    Ok(Amendment {
        message: message.transpose().map_err(|error| BadOrder(error.to_string()))?,
        ..amendment
    })
}

/// Links that skip the line. Each lets in one browser at a time, on top of the capacity.
#[derive(Clone, Debug, Deserialize, ToSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct LinkOrder {
    /// How many, up to 10,000
    #[arg(long, default_value_t = Self::default().count)]
    pub count: u32,
    /// How long they can be opened for
    #[arg(long, value_name = "DURATION", default_value_t = Self::default().lasts)]
    #[schema(value_type = String, example = "24h")]
    pub lasts: Span,
    /// The page that they lead to
    #[arg(long, value_name = "PATH", default_value_t = Self::default().to)]
    pub to: String,
}

impl Default for LinkOrder {
    fn default() -> Self {
        Self { count: 1, lasts: Span::seconds(24 * 3600), to: "/".into() }
    }
}

impl LinkOrder {
    /// `base` is the site's address, without a path.
    pub fn make(
        &self,
        base: &str,
        secret: &Secret,
        line: &Line,
        now: Time,
    ) -> Result<Vec<String>, BadOrder> {
        if !(1..=MOST_LINKS).contains(&self.count) {
            return Err(BadOrder(format!("`count` is 1 to {MOST_LINKS}")));
        }
        // A browser would rewrite anything else, and the signature would no longer fit.
        let is_kept =
            |byte: u8| byte.is_ascii_alphanumeric() || b"-._~!$&()*+,;=:@/?%".contains(&byte);
        let path = self.to.split('?').next().unwrap_or_default();
        if !(path.starts_with('/')
            && self.to.bytes().all(is_kept)
            && self.to.len() <= LONGEST_TARGET)
            || path.split('/').any(|segment| segment == "." || segment == "..")
        {
            let advice = "`to` is a path on the site such as /tickets?day=2, percent-encoded";
            return Err(BadOrder(advice.into()));
        }
        let link = |_| format!("{base}{}", secret.link(line, now + self.lasts.millis(), &self.to));
        Ok((0..self.count).map(link).collect())
    }
}
