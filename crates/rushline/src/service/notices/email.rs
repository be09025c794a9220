//! Puts a notice into words.

use anyhow::Context;
use jiff::tz::TimeZone;
use rushline_ledger::{Id, Ledger, Outcome};
use rushline_words::{Language, Phrasebook};

use super::{
    Email, Undelivered,
    notice::{Kind, Notice},
};
use crate::config::{Config, notices::Mail};

static PHRASES: Phrasebook = Phrasebook::new(include_str!("en.ftl"), include_str!("ko.ftl"));

/// Writes mail in the site's language.
#[derive(Clone)]
pub struct EmailWriter {
    language: Language,
    /// Never a personal link, since people forward mail.
    site: Option<String>,
}

impl EmailWriter {
    pub fn new(config: &Config, mail: &Mail) -> anyhow::Result<Self> {
        let tag = mail.language.as_deref().unwrap_or("en");
        let language = Language::ALL.into_iter().find(|it| it.tag().eq_ignore_ascii_case(tag));
        let language = language.context("`mail.language` is \"en\" or \"ko\"")?;
        Ok(Self { language, site: config.public_url.as_ref().map(ToString::to_string) })
    }

    /// Takes the address and the titles from the ledger as it is now, so a correction counts.
    pub fn write(&self, notice: &Notice, ledger: &Ledger) -> Result<Email, Undelivered> {
        let address = ledger.account(&notice.person).person().email.trim();
        if address.is_empty() || !is_current(notice, ledger) {
            return Err(Undelivered::Needless);
        }
        let to = address
            .parse()
            .map_err(|_| Undelivered::Permanent("the address is malformed".into()))?;
        let words = PHRASES.open(self.language);
        let item = named(ledger, &notice.item);
        let about = |id| words.fill(id).with("item", item.as_str()).to_string();
        let naming = |id, other: &Id| words.fill(id).with("item", named(ledger, other)).to_string();
        let (subject, opening, swap) = match notice.kind {
            Kind::Granted => ("granted-subject", "granted", "granted-instead-of"),
            Kind::Offered => ("offered-subject", "offered", "offered-instead-of"),
            Kind::ItemCancelled if notice.was_waiting => {
                ("cancelled-subject", "cancelled-wait", "")
            }
            Kind::ItemCancelled => ("cancelled-subject", "cancelled-seat", ""),
        };
        let mut paragraphs = vec![about(opening)];
        paragraphs.extend(notice.until.map(|until| {
            let zone = ledger.rules().time_zone.as_ref().and_then(|name| TimeZone::get(name).ok());
            let until = until.timestamp().to_zoned_datetime(zone.unwrap_or(TimeZone::UTC));
            let until = until.strftime("%Y-%m-%d %H:%M %Z").to_string();
            words.fill("accept-by").with("until", until).to_string()
        }));
        paragraphs.extend(notice.instead_of.iter().map(|other| naming(swap, other)));
        paragraphs.extend(notice.moved_to.iter().map(|other| naming("moved", other)));
        let reason = notice.reason.as_deref().filter(|reason| !reason.is_empty());
        paragraphs.extend(reason.map(|it| words.fill("reason").with("reason", it).to_string()));
        paragraphs.extend(self.site.iter().map(|site| format!("{}\n{site}/", words.say("see"))));
        let id = format!("{}.{}", notice.seq, notice.at.0);
        Ok(Email { to, subject: about(subject), text: paragraphs.join("\n\n") + "\n", id })
    }
}

/// Mail that was held up must not tell of a seat or an offer that has since gone.
fn is_current(notice: &Notice, ledger: &Ledger) -> bool {
    let mut seats = ledger.seats_of(ledger.account(&notice.person));
    let state = seats.find(|(item, ..)| item.id == notice.item).map(|(_, seat, _)| seat.state());
    match notice.kind {
        Kind::Granted => state == Some(Outcome::Granted),
        Kind::Offered => state == Some(Outcome::Offered),
        Kind::ItemCancelled => true,
    }
}

fn named(ledger: &Ledger, item: &Id) -> String {
    ledger.catalogue().get(item).map_or_else(|| item.to_string(), |stock| stock.item.label())
}

#[test]
fn every_message_is_in_every_language() {
    assert_eq!(PHRASES.gaps(), [].into());
}
