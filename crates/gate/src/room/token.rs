//! What the room signs: a visitor's pass, and links that skip the line.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use http::header::{COOKIE, HeaderName, SET_COOKIE};
use http::{HeaderMap, HeaderValue};

use super::{Line, Ticket, Time};
use crate::visitor::cookies_in;

const COOKIE_PREFIX: &str = "rushline=";
const HEADER: HeaderName = HeaderName::from_static("rushline-pass");
/// Cookies of one name can come from several domains and paths, but not from many.
const MOST_TRIED: usize = 8;
/// The parameters of a link's own that may be followed by added ones.
const MOST_PARAMETERS: usize = 16;
const SIGNATURE: usize = 16;
pub(super) const LINK_PATH: &str = "/.rushline/skip/";

/// The secret behind passes and links. Every node of one room needs the same.
#[derive(Clone)]
pub struct Secret {
    passes: [u8; 32],
    links: [u8; 32],
    people: [u8; 32],
}

/// What a client holds. It never changes, so that two tabs cannot disagree.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Token {
    pub ticket: Ticket,
    pub issued: Time,
    /// Whether it came with a page of the site.
    pub went_in: bool,
}

impl Secret {
    /// From 32 random bytes.
    pub fn new(random: [u8; 32]) -> Self {
        Self {
            passes: blake3::derive_key("rushline room passes", &random),
            links: blake3::derive_key("rushline room links", &random),
            people: blake3::derive_key("rushline room people", &random),
        }
    }

    /// The path of a link that skips `line` until `expires`, and leads to the path `target`.
    ///
    /// It lets in one browser at a time, on top of the capacity, unless everything is stopped.
    pub fn link(&self, line: &Line, expires: Time, target: &str) -> String {
        let claim = [rand::random(), expires.cast_unsigned()];
        let sealed = seal(&self.links, claim, &link_context(line, target));
        format!("{LINK_PATH}{sealed}{target}")
    }

    /// The id of a link that is in force. Mail and chat programs add parameters to its target.
    pub(super) fn open_link(
        &self,
        text: &str,
        target: &str,
        line: &Line,
        now: Time,
    ) -> Option<u64> {
        let shortened = target.match_indices(['?', '&']).map(|(end, _)| &target[..end]);
        let [id, expires] = (std::iter::once(target).chain(shortened.take(MOST_PARAMETERS + 1)))
            .find_map(|signed| unseal(&self.links, text.as_bytes(), &link_context(line, signed)))?;
        (now < expires.cast_signed()).then_some(id)
    }

    pub(super) fn ticket_of(&self, person: &str) -> Ticket {
        let hash = blake3::keyed_hash(&self.people, person.as_bytes());
        Ticket(u64::from_le_bytes(hash.as_bytes().first_chunk().copied().unwrap_or_default()))
    }

    /// The tokens in a request that this room signed.
    pub(super) fn tokens<'a>(&'a self, headers: &'a HeaderMap) -> impl Iterator<Item = Token> + 'a {
        let cookies = headers.get_all(COOKIE).iter().flat_map(|line| cookies_in(line.as_bytes()));
        let ours = cookies.filter_map(|cookie| cookie.pair.strip_prefix(COOKIE_PREFIX.as_bytes()));
        let offered = headers.get(HEADER).map(HeaderValue::as_bytes).into_iter().chain(ours);
        offered.take(MOST_TRIED).filter_map(|text| {
            let [ticket, stamp] = unseal(&self.passes, text, &[])?;
            let (issued, went_in) = ((stamp >> 1).cast_signed(), stamp & 1 == 1);
            Some(Token { ticket: Ticket(ticket), issued, went_in })
        })
    }

    /// Adds a token to a response. Only a read may set the cookie: a write from another site comes
    /// without the cookie that the browser holds, and would replace it.
    pub(super) fn hand_over(&self, token: Token, cookie: Option<Cookie>, headers: &mut HeaderMap) {
        let stamp = token.issued.cast_unsigned() << 1 | u64::from(token.went_in);
        let text = seal(&self.passes, [token.ticket.0, stamp], &[]);
        let line = cookie.map(|cookie| {
            let reach = if cookie == Cookie::Secure { "None; Secure" } else { "Lax" };
            format!("{COOKIE_PREFIX}{text}; Path=/; Max-Age=2592000; HttpOnly; SameSite={reach}")
        });
        if let Some(Ok(line)) = line.map(HeaderValue::try_from) {
            headers.append(SET_COOKIE, line);
        }
        if let Ok(text) = HeaderValue::try_from(text) {
            headers.insert(HEADER, text);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cookie {
    Plain,
    /// Sign-in and payment providers return by a cross-site POST, which must carry it.
    Secure,
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Secret").finish_non_exhaustive()
    }
}

fn link_context(line: &Line, target: &str) -> Vec<u8> {
    [&line.generation().to_be_bytes(), target.as_bytes()].concat()
}

fn signature(key: &[u8; 32], claim: &[u8], context: &[u8]) -> [u8; SIGNATURE] {
    let hash = match context {
        [] => blake3::keyed_hash(key, claim),
        _ => blake3::keyed_hash(key, &[claim, context].concat()),
    };
    hash.as_bytes().first_chunk().copied().unwrap_or_default()
}

fn seal(key: &[u8; 32], claim: [u64; 2], context: &[u8]) -> String {
    let claim = claim.map(u64::to_be_bytes);
    BASE64.encode([claim.as_flattened(), &signature(key, claim.as_flattened(), context)].concat())
}

fn unseal(key: &[u8; 32], text: &[u8], context: &[u8]) -> Option<[u64; 2]> {
    let mut bytes = [[0; 8]; 4];
    BASE64.decode_slice(text, bytes.as_flattened_mut()).ok().filter(|&read| read == 32)?;
    let [first, second, given @ ..] = bytes;
    let expected = signature(key, [first, second].as_flattened(), context);
    constant_time_eq::constant_time_eq(&expected, given.as_flattened())
        .then_some([first, second].map(u64::from_be_bytes))
}
