//! Signing up, and in, by a link that is mailed on request.
//!
//! Every address is treated alike until its link is followed, so asking reveals nothing.

use std::net::IpAddr;

use anyhow::Context;
use askama::Template;
use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use http::{StatusCode, request::Parts};
use lettre::Address;
use rushline_gate::Bulkhead;
use rushline_journal::clock;
use rushline_ledger::{BY_SELF, Edit, Id, Ledger, Millis, Person, Seq, is_id};
use rushline_words::Words;
use serde::{Deserialize, Serialize};

use super::{
    routes::{field, next, query, read_form},
    trouble::{PHRASES, Trouble, frame},
    ways::SignInState,
};
use crate::{
    config::Config,
    service::notices::{Letter, Mailer, Undelivered},
    web::{Frame, Message, Page, session::RateLimiter},
};

const PURPOSE: &str = "mailed link";
const LINK_LASTS_MS: i64 = 3600 * 1000;
const LONGEST_NAME: usize = 100;

pub struct Post {
    mailer: Mailer,
    site: String,
    bulkhead: Bulkhead,
    by_address: RateLimiter,
    /// Generous, since a whole campus can share one.
    by_network: RateLimiter,
    /// Following a link can mean looking at every person.
    follows: RateLimiter,
}

/// What a mailed link holds.
#[derive(Clone, Serialize, Deserialize)]
struct Claim {
    address: Id,
    name: String,
    next: String,
    /// The journal's end when it was sent. A revocation or a sign-out after that ends it.
    seq: Seq,
}

#[derive(Template)]
#[template(path = "web/sign_in/choose.html")]
struct Choose {
    frame: Frame,
    t: Words,
    people: Vec<(Id, String)>,
}

impl Post {
    pub fn new(config: &Config) -> anyhow::Result<Option<Self>> {
        if !config.sign_in.email {
            return Ok(None);
        }
        let mail = config.mail.as_ref().context("`sign_in.email` needs a `[mail]` section")?;
        let timeout = mail.timeout.0;
        Ok(Some(Self {
            mailer: Mailer::new(mail)?,
            site: config.public_site(),
            bulkhead: Bulkhead::new(4).queue(500).queue_timeout(timeout).timeout(timeout),
            by_address: RateLimiter::new(3, 5 * 60 * 1000),
            by_network: RateLimiter::new(100, 2000),
            follows: RateLimiter::new(20, 5000),
        }))
    }
}

pub async fn ask(state: &SignInState, request: &Parts, form: Body) -> Result<Response, Trouble> {
    let post = state.ways.post.as_ref().ok_or(Trouble::NotOffered)?;
    let sessions = &state.app.sessions;
    sessions.same_origin(request).map_err(|_| Trouble::OtherSite)?;
    let form = read_form(state, form).await.ok_or(Trouble::BadAddress)?;
    let address = field(&form, "email").unwrap_or_default().trim().to_ascii_lowercase();
    let to = mailbox(&address).ok_or(Trouble::BadAddress)?;
    let now = clock::now();
    // A tag after a plus sign leads to the same mailbox.
    let owner = (to.user().split('+').next(), to.domain());
    if !(post.by_network.allows(sessions.client(request).map(network), now)
        && post.by_address.allows(owner, now))
    {
        return Err(Trouble::TooManyMails);
    }

    let name = field(&form, "name").unwrap_or_default();
    let name = name.trim().chars().filter(|it| !it.is_control()).take(LONGEST_NAME).collect();
    let seq = state.app.service.journal().read(|ledger, _| ledger.seq()).await?;
    let claim = Claim { address: address.as_str().into(), name, next: next(&form), seq };
    let token = sessions.signer().sign(PURPOSE, &claim, now.plus(LINK_LASTS_MS));
    let frame = frame(request);
    let (t, link) = (PHRASES.open(frame.language), format!("{}/sign-in/mail/{token}", post.site));
    // Nothing that the asker wrote is shown in it, so it is of no use for spam.
    let letter = Letter {
        to,
        subject: t.say("mail-subject").into(),
        text: format!("{}\n\n{link}\n\n{}\n", t.say("mail-opening"), t.say("mail-closing")),
        id: hex::encode(rand::random::<[u8; 16]>()),
    };
    let sent = post.bulkhead.run(post.mailer.send(letter)).await;
    // That a mailbox does not exist is not the asker's to learn.
    if let Err(Undelivered::ForNow(error)) = sent.unwrap_or_else(|it| Err(Undelivered::for_now(it)))
    {
        tracing::warn!(error, "could not mail a sign-in link");
        return Err(Trouble::MailDown);
    }
    let text = t.fill("sent").with("address", address.as_str());
    let page = Message::new(frame, StatusCode::OK, t.say("sent-title"), text);
    Ok(page.link("/sign-in", t.say("back")).into_response())
}

pub async fn follow(
    state: &SignInState,
    token: &str,
    request: &Parts,
) -> Result<Response, Trouble> {
    let post = state.ways.post.as_ref().ok_or(Trouble::NotOffered)?;
    let (now, journal) = (clock::now(), state.app.service.journal());
    let claim = state.app.sessions.signer().verify::<Claim>(PURPOSE, token, now);
    let claim = claim.ok_or(Trouble::DeadLink)?;
    if !post.follows.allows(&claim.address, now) {
        return Err(Trouble::Busy);
    }
    let (ledger, claimed) = (journal.read(|ledger, _| ledger.clone()).await?, claim.clone());
    let people = tokio::task::spawn_blocking(move || people_of(&ledger, &claimed)).await;
    let mut people = people.map_err(|_| Trouble::Busy)??;
    let chosen = field(query(request), "person");
    if people.iter().any(|(id, _)| chosen.as_deref() == Some(id)) {
        people.retain(|(id, _)| chosen.as_deref() == Some(id));
    }
    let person = match &people[..] {
        [] => {
            let claim = claim.clone();
            journal.write(1, move |ledger, now| sign_up(ledger, &claim, now)).await??
        }
        [(only, _)] => only.clone(),
        // A parent, say, whose children all have the one address.
        _ => {
            let frame = Frame::of(request);
            let t = PHRASES.open(frame.language);
            return Ok(Page(Choose { frame, t, people }).into_response());
        }
    };
    state.let_in(person, move |revoked_at| revoked_at <= claim.seq, &claim.next, request).await
}

/// The id and name of everyone at a link's address. When any of them signs out, the link ends for
/// all, or the next person at that computer could choose another.
fn people_of(ledger: &Ledger, claim: &Claim) -> Result<Vec<(Id, String)>, Trouble> {
    let people = ledger.accounts().map(|(id, account)| (id, account.person()));
    let theirs = people.filter(|(_, it)| it.email.trim().eq_ignore_ascii_case(&claim.address));
    let theirs: Vec<_> = theirs.map(|(id, person)| (id.clone(), person.name.clone())).collect();
    let has_signed_out = |id: &Id| ledger.last_sign_out(id) > claim.seq;
    if has_signed_out(&claim.address) || theirs.iter().any(|(id, _)| has_signed_out(id)) {
        return Err(Trouble::DeadLink);
    }
    Ok(theirs)
}

/// Gives the address a record, with the address as its id.
fn sign_up(ledger: &mut Ledger, claim: &Claim, now: Millis) -> Result<Id, Trouble> {
    let id = claim.address.clone();
    if ledger.link_generation(&id) > claim.seq {
        return Err(Trouble::DeadLink);
    }
    let record = match ledger.account(&id).record.as_deref() {
        Some(known) if known.email.is_empty() || known.email == id => known.clone(),
        // A record would put them on the list. Without one, they get in only to seats that they have.
        None if ledger.admits_only_listed() => return Ok(id),
        None => Person { name: claim.name.clone(), ..Person::new(id.clone()) },
        // Staff have given this id another address.
        Some(_) => return Err(Trouble::NotListed(id)),
    };
    let people = vec![Person { email: id.to_string(), ..record }.into()];
    ledger.edit(BY_SELF, &Edit { people, ..Edit::default() }, now).map_err(|_| Trouble::Busy)?;
    Ok(id)
}

/// Only the everyday form: no quoted name, no routing and no bare host.
fn mailbox(address: &str) -> Option<Address> {
    let is_plain = is_id(address) && !address.contains(['"', '[', '%', '!', ' ']);
    address.parse().ok().filter(|to: &Address| is_plain && to.domain().contains('.'))
}

/// One subscriber has a whole /64 of IPv6 addresses.
fn network(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits() >> 64 << 64,
    }
}
