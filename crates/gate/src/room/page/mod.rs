//! The waiting page.

mod parts;

use std::{
    fmt::Write,
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use http::{
    HeaderValue, Response, StatusCode,
    header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS},
};

use self::parts::{Parts, escaped};
use super::{
    Arrival, Language,
    notice::{Notice, State},
};
use crate::{Body, refusal::answer};

/// How the waiting page looks.
#[derive(Clone, Debug, Default)]
pub struct Look {
    name: String,
    message: String,
    logo: Option<(&'static str, Bytes)>,
    template: Option<Arc<[Piece]>>,
}

/// Why a template cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTemplate {
    /// It has an unknown placeholder.
    #[error("`{{{{{0}}}}}` is not one of lang, title, head, style, nonce, name, logo and status")]
    Unknown(String),
    /// It lacks a placeholder that the page cannot work without.
    #[error("it needs `{{{{{0}}}}}`, once")]
    Needs(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Lang,
    Title,
    Head,
    Style,
    Nonce,
    Name,
    Logo,
    Status,
}

/// A notice, and what the page does about it.
pub(super) struct Content<'a> {
    notice: &'a Notice,
    then: Then<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Then<'a> {
    /// The page is shown at the address that was asked for, and reloads it when the turn comes.
    Reload(&'a str),
    /// The page is shown at another address, so it offers a link when the turn comes.
    Offer,
    /// As `Offer`, in answer to a write. Loading that again would send it again.
    Unsent,
    /// Nothing is waited for. The link leads here.
    Stay(&'a str),
}

impl<'a> Content<'a> {
    pub fn in_place(notice: &'a Notice, target: &'a str) -> Self {
        Self { notice, then: Then::Reload(target) }
    }

    pub fn unsent(notice: &'a Notice) -> Self {
        Self { notice, then: Then::Unsent }
    }

    pub fn detached(notice: &'a Notice, is_unsent: bool) -> Self {
        match notice.state {
            // A poll with no pass comes from a browser that did not keep its cookie.
            State::New => Self::ended(notice, "/"),
            _ => Self { notice, then: if is_unsent { Then::Unsent } else { Then::Offer } },
        }
    }

    pub fn ended(notice: &'a Notice, link: &'a str) -> Self {
        Self { notice, then: Then::Stay(link) }
    }

    fn is_waiting(&self) -> bool {
        self.notice.state != State::Inside && !matches!(self.then, Then::Stay(_))
    }
}

impl Look {
    /// The name of the site or the event.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Plain text, shown unless the operator has posted another message.
    #[must_use]
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }

    /// An image with this media type, which the room serves itself.
    #[must_use]
    pub fn logo(self, media_type: &'static str, image: impl Into<Bytes>) -> Self {
        let is_usable = HeaderValue::from_str(media_type).is_ok() && media_type.is_ascii();
        Self { logo: is_usable.then(|| (media_type, image.into())), ..self }
    }

    /// A whole page of your own.
    ///
    /// It needs `{{head}}` in its head and `{{status}}` in its body. It may use `{{lang}}`,
    /// `{{title}}`, `{{name}}`, `{{logo}}` and `{{style}}`, which is the usual style sheet. Its own
    /// styles and scripts need `nonce="{{nonce}}"`.
    pub fn template(self, html: &str) -> Result<Self, BadTemplate> {
        Ok(Self { template: Some(parse(html)?.into()), ..self })
    }

    pub(super) fn page(
        &self,
        status: StatusCode,
        content: &Content<'_>,
        language: Language,
        arrival: &Arrival,
    ) -> Response<Body> {
        static DEFAULT: LazyLock<Vec<Piece>> =
            LazyLock::new(|| parse(include_str!("page.html")).unwrap_or_default());
        let parts = Parts::of(self, content, language, arrival);
        let nonce = format!("{:032x}", rand::random::<u128>());
        let mut html = String::with_capacity(8192);
        for piece in self.template.as_deref().unwrap_or(&DEFAULT) {
            let _ = match piece {
                Piece::Text(text) => html.write_str(text),
                Piece::Lang => html.write_str(language.tag()),
                Piece::Title => html.write_str(&escaped(&parts.title)),
                Piece::Head => write_head(&mut html, content, &nonce),
                Piece::Style => {
                    write!(html, "<style nonce=\"{nonce}\">{}</style>", include_str!("page.css"))
                }
                Piece::Nonce => html.write_str(&nonce),
                Piece::Name => html.write_str(&escaped(&self.name)),
                Piece::Logo if self.logo.is_none() => Ok(()),
                Piece::Logo => html.write_str(r#"<img src="/.rushline/logo" alt="">"#),
                Piece::Status => parts.write(&mut html, content),
            };
        }
        let policy = format!(
            "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
             img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; \
             frame-ancestors 'self'"
        );
        let mut response = answer(status, "text/html; charset=utf-8", html);
        let policy = HeaderValue::try_from(policy).ok();
        response.headers_mut().extend(policy.map(|policy| (CONTENT_SECURITY_POLICY, policy)));
        response
    }

    /// What the page's script asks for.
    pub(super) fn parts(
        &self,
        content: &Content<'_>,
        language: Language,
        arrival: &Arrival,
    ) -> Vec<u8> {
        let parts = Parts::of(self, content, language, arrival);
        content.notice.to_json_with(&parts.title, &parts.by_id())
    }

    pub(super) fn logo_response(&self) -> Response<Body> {
        let Some((media_type, image)) = self.logo.clone() else {
            return answer(StatusCode::NOT_FOUND, "text/plain", "There is no logo.\n");
        };
        let mut response = answer(StatusCode::OK, media_type, image);
        let headers = [
            (CACHE_CONTROL, "max-age=600"),
            // An SVG file can hold a script.
            (CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; sandbox"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        response
            .headers_mut()
            .extend(headers.map(|(name, it)| (name, HeaderValue::from_static(it))));
        response
    }
}

fn write_head(html: &mut String, content: &Content<'_>, nonce: &str) -> std::fmt::Result {
    // A browser that fetched the site's icon would join the line again, even after leaving.
    html.push_str(r#"<link rel="icon" href="data:,">"#);
    if !content.is_waiting() {
        return Ok(());
    }
    let (seconds, script) = (content.notice.retry_after.max(1), include_str!("page.js"));
    let to = escaped(match content.then {
        // Without one, a browser at an address with a `#` would only scroll.
        Then::Reload(target) => target,
        Then::Unsent => "/.rushline/status?unsent",
        Then::Offer | Then::Stay(_) => "/.rushline/status",
    });
    write!(
        html,
        r#"<noscript><meta http-equiv="refresh" content="{seconds}; url={to}"></noscript>"#
    )?;
    write!(html, r#"<script type="module" nonce="{nonce}">{script}</script>"#)
}

fn parse(html: &str) -> Result<Vec<Piece>, BadTemplate> {
    let (mut pieces, mut rest) = (Vec::new(), html);
    while let Some((text, after)) = rest.split_once("{{")
        && let Some((name, after)) = after.split_once("}}")
    {
        let placeholder = match name.trim() {
            "lang" => Piece::Lang,
            "title" => Piece::Title,
            "head" => Piece::Head,
            "style" => Piece::Style,
            "nonce" => Piece::Nonce,
            "name" => Piece::Name,
            "logo" => Piece::Logo,
            "status" => Piece::Status,
            other => return Err(BadTemplate::Unknown(other.chars().take(40).collect())),
        };
        pieces.extend([Piece::Text(text.into()), placeholder]);
        rest = after;
    }
    pieces.push(Piece::Text(rest.into()));
    for (needed, name) in [(Piece::Head, "head"), (Piece::Status, "status")] {
        if pieces.iter().filter(|&piece| *piece == needed).count() != 1 {
            return Err(BadTemplate::Needs(name));
        }
    }
    Ok(pieces)
}
