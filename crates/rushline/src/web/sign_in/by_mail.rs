//! Signing up, and in, by a link that is mailed on request.
//!
//! Every address is treated alike until its link is followed, so asking reveals nothing.

use std::net::IpAddr;

use anyhow::Context;
use askama::Template;
use axum::{
    body::Body,
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use http::request::Parts;
use lettre::Address;
use rushline_gate::Bulkhead;
use rushline_ledger::{Id, is_id};
use rushline_words::Words;

use super::{
    methods::SignInState,
    routes::next,
    trouble::{Message, PHRASES, Trouble},
};
use crate::{
    config::Config,
    service::{
        Credential, MailedLink, SignInError, clock,
        notices::{Email, Mailer, Undelivered},
    },
    web::{Fields, Frame, Page, language_of, session::RateLimiter},
};

const PURPOSE: &str = "mailed link";
const LINK_LASTS_MS: i64 = 3600 * 1000;
const LONGEST_NAME: usize = 100;

pub struct MailSignIn {
    mailer: Mailer,
    site: String,
    bulkhead: Bulkhead,
    by_address: RateLimiter,
    /// Generous, since a whole campus can share one IP address.
    by_network: RateLimiter,
    /// Following a link can mean looking at every person.
    follows: RateLimiter,
}

#[derive(Template)]
#[template(path = "web/sign_in/choose.html")]
struct Choose {
    frame: Frame,
    t: Words,
    title: String,
    people: Vec<(Id, String)>,
}

impl MailSignIn {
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

pub async fn ask(
    State(state): State<SignInState>,
    request: Parts,
    form: Body,
) -> Result<Response, Trouble> {
    let by_mail = state.methods.by_mail.as_ref().ok_or(Trouble::NotOffered)?;
    let sessions = &state.app.sessions;
    sessions.same_origin(&request).map_err(|_| Trouble::OtherSite)?;
    let form = state.form(&request, form).await.map_err(|_| Trouble::BadAddress)?;
    let address = form.text("email").to_ascii_lowercase();
    let to = mailbox(&address).ok_or(Trouble::BadAddress)?;
    let now = clock::now();
    // A tag after a plus sign leads to the same mailbox.
    let owner = (to.user().split('+').next(), to.domain());
    if !(by_mail.by_network.allows(sessions.client(&request).map(network))
        && by_mail.by_address.allows(owner))
    {
        return Err(Trouble::TooManyMails);
    }

    let name = form.text("name").chars().filter(|it| !it.is_control()).take(LONGEST_NAME).collect();
    let link = state.app.service.mailed_link(address.as_str().into(), name, next(&form)).await?;
    let token = sessions.signer.sign(PURPOSE, &link, now.plus(LINK_LASTS_MS));
    let language = language_of(&request.headers);
    let (t, link) = (PHRASES.open(language), format!("{}/sign-in/mail/{token}", by_mail.site));
    // Nothing that the asker wrote is shown in it, so it is of no use for spam.
    let email = Email {
        to,
        subject: t.say("mail-subject").into(),
        text: format!("{}\n\n{link}\n\n{}\n", t.say("mail-opening"), t.say("mail-closing")),
        id: hex::encode(rand::random::<[u8; 16]>()),
    };
    let sent = by_mail.bulkhead.run(by_mail.mailer.send(email)).await;
    // A permanent failure looks like success, so nobody learns which mailboxes exist.
    if let Err(Undelivered::Temporary(error)) =
        sent.unwrap_or_else(|it| Err(Undelivered::temporary(it)))
    {
        tracing::warn!(error, "could not mail a sign-in link");
        return Err(Trouble::MailDown);
    }
    Ok(Page(Message::new(language, "sent", ("address", &address))).into_response())
}

pub async fn follow(
    State(state): State<SignInState>,
    Path(token): Path<String>,
    request: Parts,
) -> Result<Response, Trouble> {
    let by_mail = state.methods.by_mail.as_ref().ok_or(Trouble::NotOffered)?;
    let now = clock::now();
    let link = state.app.sessions.signer.verify::<MailedLink>(PURPOSE, &token, now);
    let link = link.ok_or(SignInError::DeadLink)?;
    if !by_mail.follows.allows(&link.address) {
        return Err(SignInError::Busy.into());
    }
    let mut people = state.app.service.people_of(&link).await?;
    let query = Fields::of_query(&request);
    if let Some(chosen) = people.iter().position(|(id, _)| query.exact("person") == Some(id)) {
        people = vec![people.swap_remove(chosen)];
    }
    let person = match &people[..] {
        [(only, _)] => only.clone(),
        // A parent, say, whose children all have the one address.
        _ => {
            let frame = Frame::of(&request);
            let t = PHRASES.open(frame.language);
            let title = t.say("choose-title").into();
            return Ok(Page(Choose { frame, t, title, people }).into_response());
        }
    };
    state.start_session(person, &link.next.clone(), Credential::Mailed(link), &request).await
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
