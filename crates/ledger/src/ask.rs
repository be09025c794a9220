//! What a person asks for, and what they are told.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Code, Credits, Id, Ids, Refusal, Seq};

/// One request for one person, met in full or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ask {
    /// The caller, as the journal names it.
    pub by: Id,
    pub person: Id,
    pub action: Action,
    pub items: Ids,
    /// Seats to give up if `items` are granted. Naming an item in both changes its quantity or credits.
    pub drop: Ids,
    /// Join the waitlist if the one item asked for is full.
    pub waitlist: bool,
    /// Seats wanted in each item; `None` is 1.
    pub quantity: Option<u32>,
    pub credits: Option<Credits>,
    /// Keep the seats only for this many milliseconds, unless confirmed.
    pub hold_ms: Option<i64>,
    /// Rules to waive, for `reason`.
    pub overrides: Vec<Code>,
    pub reason: Option<String>,
    pub key: Option<RequestKey>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Apply,
    Cancel,
    Confirm,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Granted,
    Waitlisted,
    Held,
    /// A waitlist set a seat aside, to be confirmed in time.
    Offered,
    Cancelled,
    /// A hold or an offer ran out.
    Lapsed,
    #[default]
    Refused,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub result: Result<Outcome, Arc<Refusal>>,
    pub changed: bool,
    /// The entry that records the answer. For one that is not recorded, the last entry before it.
    pub seq: Seq,
    /// The place on a waitlist, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<u32>,
}

/// An idempotency key and the request that it came with, both hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequestKey {
    #[serde(with = "hex::serde")]
    pub id: [u8; 16],
    #[serde(with = "hex::serde")]
    pub request: [u8; 8],
}

impl Ask {
    pub fn new<I: Into<Id>>(
        action: Action,
        by: &str,
        person: &str,
        items: impl IntoIterator<Item = I>,
    ) -> Self {
        let items = items.into_iter().map(Into::into).collect();
        Self { action, by: by.into(), person: person.into(), items, ..Self::default() }
    }

    pub fn apply<I: Into<Id>>(by: &str, person: &str, items: impl IntoIterator<Item = I>) -> Self {
        Self::new(Action::Apply, by, person, items)
    }

    /// Makes a repeat of this request get the first answer. A key belongs to one caller and person.
    pub fn keyed(mut self, key: &[u8]) -> Self {
        let mut id = Digest::default();
        id.text(self.by.as_bytes()).text(self.person.as_bytes()).text(key);

        let mut request = Digest::default();
        request.number(self.action as i64).number(self.waitlist.into());
        request.number(self.quantity.unwrap_or(1).into()).number(self.hold_ms.unwrap_or(-1));
        request.number(self.credits.map_or(-1, |credits| credits.hundredths().into()));
        request.list(self.items.iter().map(Id::as_str)).list(self.drop.iter().map(Id::as_str));
        request.list(self.overrides.iter().map(|code| code.name()));
        request.list(self.reason.as_deref().into_iter());

        self.key = Some(RequestKey { id: id.finish(), request: request.finish() });
        self
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Granted => "granted",
            Self::Waitlisted => "waitlisted",
            Self::Held => "held",
            Self::Offered => "offered",
            Self::Cancelled => "cancelled",
            Self::Lapsed => "lapsed",
            Self::Refused => "refused",
        }
    }
}

impl Answer {
    pub fn code(&self) -> Option<Code> {
        self.result.as_ref().err().map(|refusal| refusal.code())
    }

    pub(crate) fn unrecorded(refusal: Refusal, seq: Seq) -> Self {
        Self { result: Err(Arc::new(refusal)), changed: false, seq, position: None }
    }
}

/// Hashes values so that no two sequences of them give the same bytes. Part of the journal's format.
#[derive(Default)]
struct Digest(smallvec::SmallVec<[u8; 192]>);

impl Digest {
    fn number(&mut self, number: i64) -> &mut Self {
        // Zigzag and base 128 keep a usual request within one block of the hash.
        let mut rest = ((number << 1) ^ (number >> 63)) as u64;
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
        self
    }

    fn text(&mut self, text: &[u8]) -> &mut Self {
        self.number(text.len() as i64).0.extend_from_slice(text);
        self
    }

    fn list<'a>(&mut self, texts: impl ExactSizeIterator<Item = &'a str>) -> &mut Self {
        self.number(texts.len() as i64);
        texts.fold(self, |digest, text| digest.text(text.as_bytes()))
    }

    fn finish<const BYTES: usize>(&self) -> [u8; BYTES] {
        let hash = blake3::hash(&self.0);
        std::array::from_fn(|index| hash.as_bytes()[index])
    }
}
