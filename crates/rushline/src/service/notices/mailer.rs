//! Sends plain text by SMTP.

use std::fmt;

use anyhow::{Context, ensure};
use lettre::{
    Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{
        Mailbox,
        header::{ContentType, HeaderName, HeaderValue},
    },
};
use url::Url;

use super::channel::Undelivered;
use crate::{config::notices::Mail, net::is_loopback};

const LONGEST_SUBJECT: usize = 200;

/// Each mail has a connection of its own, so one that is cut off at a timeout harms no other.
pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
    server: String,
}

pub struct Email {
    pub to: Address,
    pub subject: String,
    pub text: String,
    /// The same for each try, so that a mailbox can drop a repeat.
    pub id: String,
}

impl Mailer {
    pub fn new(mail: &Mail) -> anyhow::Result<Self> {
        const FORM: &str = "`mail.url` is an address such as smtps://user:password@smtp.example.edu, \
                            with any of @ : / ? # in the password percent-encoded";
        let mut url = Url::parse(mail.url.expose()).ok().context(FORM)?;
        ensure!(!url.path().contains('@') && url.query().is_none_or(|it| !it.contains('@')), FORM);
        let is_plain = url.scheme() == "smtp" && url.query().is_none();
        if is_plain && url.password().is_some() && !is_loopback(&url) {
            url.set_query(Some("tls=required"));
        }
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str());
        let how = match (url.scheme(), url.query()) {
            ("smtp", None) => "without TLS",
            ("smtp", Some("tls=opportunistic")) => "with TLS if it is offered",
            _ => "with TLS",
        };
        Ok(Self {
            transport: transport.context(FORM)?.timeout(Some(mail.timeout.0)).build(),
            from: mail.from.parse().with_context(|| {
                format!("`mail.from`: {:?} is not like \"Registrar <desk@example.edu>\"", mail.from)
            })?,
            server: format!("{} {how}", url.host_str().unwrap_or_default()),
        })
    }

    pub async fn send(&self, email: Email) -> Result<(), Undelivered> {
        let subject = email.subject.chars().take(LONGEST_SUBJECT);
        let subject = subject.map(|letter| if letter.is_control() { ' ' } else { letter });
        // Keeps out-of-office replies away.
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        let message = Message::builder()
            .from(self.from.clone())
            .to(email.to.into())
            .subject(subject.collect::<String>())
            .message_id(Some(format!("<{}@{}>", email.id, self.from.email.domain())))
            .raw_header(HeaderValue::new(automatic, "auto-generated".into()))
            .header(ContentType::TEXT_PLAIN)
            .body(email.text)
            .map_err(|error| Undelivered::Permanent(error.to_string()))?;
        self.transport.send(message).await.map(drop).map_err(|error| {
            // Other lasting refusals, such as of our password, end when the operator mends them.
            let words = error.to_string();
            let is_no_mailbox =
                ["5.1.1 ", "5.1.2 ", "5.1.3 ", "5.1.10 "].iter().any(|it| words.contains(it));
            if error.is_permanent() && is_no_mailbox {
                Undelivered::Permanent(words)
            } else {
                Undelivered::Temporary(words)
            }
        })
    }
}

impl fmt::Display for Mailer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "from {} through {}", self.from.email, self.server)
    }
}
