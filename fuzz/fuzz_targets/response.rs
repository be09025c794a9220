//! Any bytes from an origin are read the same however they are cut, and no header that is passed
//! on disagrees with where the body ends.
#![no_main]

use std::io;

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header::CONTENT_LENGTH};
use rushline_fuzz::origin::{
    headers::is_hop_by_hop,
    response::{Framing, Head, take_head},
};

#[derive(Debug, Default, PartialEq)]
struct Parsed {
    head: Option<(StatusCode, HeaderMap, Framing, bool)>,
    body: Vec<u8>,
    trailers: Option<HeaderMap>,
    framing: Option<Framing>,
    unread: Bytes,
}

fn parse<'a>(pieces: impl IntoIterator<Item = &'a [u8]>, bodiless: bool) -> io::Result<Parsed> {
    let mut parsed = Parsed::default();
    for piece in pieces {
        parsed.unread = [&parsed.unread, piece].concat().into();
        if parsed.head.is_none()
            && let Some(Head { response, framing, keeps_alive }) =
                take_head(&mut parsed.unread, bodiless)?
        {
            let (head, ()) = response.into_parts();
            parsed.head = Some((head.status, head.headers, framing, keeps_alive));
            parsed.framing = Some(framing);
        }
        while let Some(framing) = &mut parsed.framing
            && let Some(frame) = framing.take_frame(&mut parsed.unread)?
        {
            match frame.into_data() {
                Ok(data) => parsed.body.extend(data),
                Err(frame) => parsed.trailers = frame.into_trailers().ok(),
            }
        }
    }
    Ok(parsed)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, wire)) = input.split_first() else { return };
    let (bodiless, step) = (choice >= 224, usize::from(choice % 32) + 1);
    let whole = parse([wire], bodiless).ok();
    assert_eq!(whole, parse(wire.chunks(step), bodiless).ok());

    let Some(Parsed { head: Some((status, headers, framing, _)), body, framing: end, .. }) = whole
    else {
        return;
    };
    assert!(status == StatusCode::SWITCHING_PROTOCOLS || !headers.keys().any(is_hop_by_hop));
    let stated: Vec<u64> = (headers.get_all(CONTENT_LENGTH).iter())
        .map(|length| length.to_str().unwrap().parse().unwrap())
        .collect();
    if bodiless || status.is_informational() || matches!(status.as_u16(), 204 | 304) {
        assert!(body.is_empty() && end == Some(Framing::DONE));
    } else if let Framing::Length(length) = framing {
        assert!(stated.is_empty() || stated == [length]);
        assert_eq!(end, Some(Framing::Length(length - body.len() as u64)));
    } else {
        assert!(stated.is_empty());
    }
});
