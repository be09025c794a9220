//! Parses a response from the bytes that have arrived so far. No I/O.

use std::io;
use std::mem::MaybeUninit;

use bytes::{Buf, Bytes};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderName};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use http_body::Frame;
use httparse::Status;

use super::headers::{is_hop_by_hop, tokens};

const MOST_HEADERS: usize = 256;

pub struct Head {
    /// Without its hop-by-hop headers.
    pub response: Response<()>,
    pub framing: Framing,
    pub keeps_alive: bool,
}

/// Where a body ends, and how far it has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// With this many bytes to come. Every complete body ends as `Length(0)`.
    Length(u64),
    UntilClose,
    ChunkSize,
    Chunk(u64),
    Trailers,
}

/// Takes a head off `unread`, if a whole one is there. `bodiless` is for the answer to HEAD.
pub fn take_head(unread: &mut Bytes, bodiless: bool) -> io::Result<Option<Head>> {
    let mut fields = [const { MaybeUninit::uninit() }; MOST_HEADERS];
    let mut parsed = httparse::Response::new(&mut []);
    let progress = httparse::ParserConfig::default()
        .allow_spaces_after_header_name_in_responses(true)
        .parse_response_with_uninit_headers(&mut parsed, unread, &mut fields);
    let Status::Complete(size) = progress.map_err(malformed)? else { return Ok(None) };
    let status = StatusCode::from_u16(parsed.code.unwrap_or_default()).map_err(malformed)?;

    let switches = status == StatusCode::SWITCHING_PROTOCOLS;
    let mut headers = HeaderMap::with_capacity(parsed.headers.len() + 1);
    let (mut length, mut chunked, mut closes) = (None, false, false);
    let mut own_options = Vec::new();
    for field in &*parsed.headers {
        let (name, value) = header(unread, field)?;
        match name.as_str() {
            "content-length" => {
                let stated = decimal(field.value).ok_or_else(|| malformed("Content-Length"))?;
                match length.replace(stated) {
                    Some(earlier) if earlier == stated => continue,
                    Some(_) => return Err(malformed("two values of Content-Length")),
                    None => {}
                }
            }
            "transfer-encoding" if !chunked && field.value.eq_ignore_ascii_case(b"chunked") => {
                chunked = true;
            }
            "transfer-encoding" => return Err(malformed("Transfer-Encoding is not `chunked`")),
            "connection" if !switches => {
                for option in tokens(field.value) {
                    if option.eq_ignore_ascii_case(b"close") {
                        closes = true;
                    } else if !option.eq_ignore_ascii_case(b"keep-alive") {
                        own_options.extend(HeaderName::from_bytes(option));
                    }
                }
            }
            _ => {}
        }
        if !is_hop_by_hop(&name) || switches && matches!(name.as_str(), "connection" | "upgrade") {
            headers.append(name, value);
        }
    }
    for name in own_options.into_iter().chain(chunked.then_some(CONTENT_LENGTH)) {
        headers.remove(name);
    }
    let framing = match length {
        _ if bodiless || matches!(status.as_u16(), 100..200 | 204 | 304) => Framing::Length(0),
        _ if chunked => Framing::ChunkSize,
        Some(length) => Framing::Length(length),
        None => Framing::UntilClose,
    };
    // An origin that framed its body in two ways may have left anything on the connection.
    let keeps_alive = parsed.version == Some(1) && !closes && !(chunked && length.is_some());
    let mut response = Response::new(());
    if let Some(reason) =
        parsed.reason.filter(|r| !r.is_empty() && Some(*r) != status.canonical_reason())
        && let Ok(reason) = hyper::ext::ReasonPhrase::try_from(reason.as_bytes())
    {
        response.extensions_mut().insert(reason);
    }
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    unread.advance(size);
    Ok(Some(Head { response, framing, keeps_alive }))
}

fn header(source: &Bytes, field: &httparse::Header<'_>) -> io::Result<(HeaderName, HeaderValue)> {
    let name = HeaderName::from_bytes(field.name.as_bytes()).map_err(malformed)?;
    let value = HeaderValue::from_maybe_shared(source.slice_ref(field.value)).map_err(malformed)?;
    Ok((name, value))
}

fn decimal(digits: &[u8]) -> Option<u64> {
    let number: i64 = str::from_utf8(digits).ok()?.parse().ok()?;
    digits.first()?.is_ascii_digit().then_some(number.unsigned_abs())
}

impl Framing {
    pub const DONE: Self = Self::Length(0);

    /// Takes the next frame off `unread`. `None` is the end, or a need for more bytes.
    pub fn take_frame(&mut self, unread: &mut Bytes) -> io::Result<Option<Frame<Bytes>>> {
        loop {
            match self {
                _ if unread.is_empty() => return Ok(None),
                Self::Length(0) => return Ok(None),
                Self::UntilClose => return Ok(Some(Frame::data(std::mem::take(unread)))),
                Self::Chunk(0) => match unread.get(..2) {
                    Some(b"\r\n") => {
                        unread.advance(2);
                        *self = Self::ChunkSize;
                    }
                    Some(_) => return Err(malformed("a chunk is longer than its size")),
                    None => return Ok(None),
                },
                Self::Length(left) | Self::Chunk(left) => {
                    let size = usize::try_from(*left).unwrap_or(usize::MAX).min(unread.len());
                    *left -= size as u64;
                    return Ok(Some(Frame::data(unread.split_to(size))));
                }
                Self::ChunkSize => match httparse::parse_chunk_size(unread) {
                    Ok(Status::Partial) => return Ok(None),
                    Ok(Status::Complete((line, size))) if unread[0].is_ascii_hexdigit() => {
                        unread.advance(line);
                        *self = if size == 0 { Self::Trailers } else { Self::Chunk(size) };
                    }
                    _ => return Err(malformed("the size of a chunk")),
                },
                Self::Trailers => {
                    let Some(trailers) = take_trailers(unread)? else { return Ok(None) };
                    *self = Self::DONE;
                    return Ok((!trailers.is_empty()).then(|| Frame::trailers(trailers)));
                }
            }
        }
    }
}

fn take_trailers(unread: &mut Bytes) -> io::Result<Option<HeaderMap>> {
    let mut fields = [httparse::EMPTY_HEADER; 32];
    let progress = httparse::parse_headers(unread, &mut fields).map_err(malformed)?;
    let Status::Complete((size, fields)) = progress else { return Ok(None) };
    let trailers = fields.iter().map(|field| header(unread, field)).collect::<io::Result<_>>()?;
    unread.advance(size);
    Ok(Some(trailers))
}

pub fn is_event_stream(headers: &HeaderMap) -> bool {
    const EVENT_STREAM: &[u8] = b"text/event-stream";
    let media_type =
        headers.get(CONTENT_TYPE).and_then(|it| it.as_bytes().get(..EVENT_STREAM.len()));
    media_type.is_some_and(|it| it.eq_ignore_ascii_case(EVENT_STREAM))
}

pub fn malformed(what: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("malformed response: {}", what.to_string()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The body and what is left over, if `wire` holds a whole response. It arrives `step` bytes
    /// at a time.
    fn read(wire: &[u8], step: usize) -> io::Result<Option<(Vec<u8>, Bytes)>> {
        let (mut unread, mut framing, mut body) = (Bytes::new(), None, Vec::new());
        for piece in wire.chunks(step) {
            unread = [&unread, piece].concat().into();
            if framing.is_none() {
                framing = take_head(&mut unread, false)?.map(|head| head.framing);
            }
            while let Some(frame) =
                framing.as_mut().map_or(Ok(None), |f| f.take_frame(&mut unread))?
            {
                body.extend(frame.into_data().unwrap_or_default());
            }
        }
        Ok((framing == Some(Framing::DONE)).then_some((body, unread)))
    }

    const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

    #[test]
    fn doubtful_framing_is_refused() {
        let heads = [
            "Content-Length: 1\r\nContent-Length: 2",
            "Content-Length: +1",
            "Content-Length: -0",
            "Content-Length: 99999999999999999999",
            "Transfer-Encoding: gzip, chunked",
        ];
        let heads = heads.map(|head| format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\nxx"));
        let bodies = ["\r\n\r\n", "1\r\nxx\r\n", "x\r\n", "fffffffffffffffff\r\n"];
        for wire in heads.into_iter().chain(bodies.map(|body| format!("{CHUNKED}{body}"))) {
            assert!(read(wire.as_bytes(), 1).is_err(), "{wire}");
        }
    }

    #[test]
    fn hop_by_hop_headers_stop_here() {
        let wire = "HTTP/1.1 200 OK\r\nConnection: close, X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\n\
                    Content-Length: 9\r\nTransfer-Encoding: chunked\r\nETag: 1\r\n\r\n";
        let head = take_head(&mut wire.into(), false).unwrap().unwrap();
        assert_eq!(head.response.headers().keys().collect::<Vec<_>>(), ["etag"]);
        assert!(!head.keeps_alive);
    }

    proptest! {
        #[test]
        fn a_body_is_the_same_however_it_is_cut_and_ends_where_it_should(
            chunks in prop::collection::vec(prop::collection::vec(any::<u8>(), 1..40), 0..5),
            (chunked, trailer, step) in (any::<bool>(), any::<bool>(), 1..60_usize),
        ) {
            let body = chunks.concat();
            let mut wire = Vec::new();
            if chunked {
                wire.extend(CHUNKED.bytes());
                for chunk in &chunks {
                    wire.extend([format!("{:X};x=y\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
                }
                wire.extend(if trailer { "0\r\nSum: 1\r\n\r\n" } else { "0\r\n\r\n" }.bytes());
            } else {
                wire.extend(format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).bytes());
                wire.extend(&body);
            }
            prop_assert_eq!(read(&wire[..wire.len() - 1], step).unwrap(), None);
            wire.extend(b"next");
            prop_assert_eq!(read(&wire, step).unwrap(), Some((body, Bytes::from("next"))));
        }

        #[test]
        fn no_bytes_cause_a_panic(rest in "[0-9a-f;: x\r\n]{0,40}", step in 1..9_usize) {
            for start in [CHUNKED, "HTTP/1.1 200 OK\r\n", "HTTP/1.1 "] {
                let _ = read(format!("{start}{rest}").as_bytes(), step);
            }
        }
    }
}
