//! Sends a request, while its response may already be arriving.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use http_body::Body as _;
use rushline_gate::{Body, Refusal};
use tokio::io::AsyncWrite;

use super::headers::{is_forwarding, is_hop_by_hop};
use super::link::Io;
use super::request::Lines;

pub struct Upload {
    /// A head or chunk header, then data, that the connection has yet to take.
    unsent: [Bytes; 2],
    body: Option<Body>,
    framing: Framing,
    state: State,
}

enum Framing {
    /// How much of the declared length is still to come.
    Length(u64),
    /// The line break that the last chunk still needs, if there was one.
    Chunks(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Sending,
    Sent,
    /// The origin stopped reading. It may have said why.
    Refused,
    /// The client's body broke off, and the origin is being, or has been, told so.
    Abandoning(Refusal),
    Abandoned(Refusal),
}

impl Upload {
    pub fn new(head: Bytes, body: Body, length: Option<u64>) -> Self {
        let framing = length.map_or(Framing::Chunks(""), Framing::Length);
        let (data, body) = match body.as_bytes() {
            Some(whole) => (whole.clone(), None),
            None => (Bytes::new(), Some(body)),
        };
        Self { unsent: [head, data], body, framing, state: State::Sending }
    }

    pub fn is_sent(&self) -> bool {
        self.state == State::Sent
    }

    pub fn client_fault(&self) -> Option<Refusal> {
        match self.state {
            State::Abandoning(refusal) | State::Abandoned(refusal) => Some(refusal),
            State::Sending | State::Sent | State::Refused => None,
        }
    }

    /// Sends what it can, and arranges to be woken when it can send more.
    pub fn advance(&mut self, io: &mut Io, cx: &mut Context<'_>) {
        if self.state == State::Sending
            && let Poll::Ready(result) = self.poll_send(io, cx)
        {
            self.state = result.unwrap_or(State::Refused);
            self.body = None;
        }
        // Only the sending half is closed, so that the origin's answer shows when it has finished.
        if let State::Abandoning(refusal) = self.state
            && Pin::new(io).poll_shutdown(cx).is_ready()
        {
            self.state = State::Abandoned(refusal);
        }
    }

    fn poll_send(&mut self, io: &mut Io, cx: &mut Context<'_>) -> Poll<io::Result<State>> {
        loop {
            ready!(self.poll_write(io, cx))?;
            let Some(body) = &mut self.body else { return Poll::Ready(Ok(State::Sent)) };
            let frame = match ready!(Pin::new(body).poll_frame(cx)).transpose() {
                Ok(frame) => frame,
                Err(error) => {
                    let refusal = Refusal::behind(&*error).unwrap_or(Refusal::Malformed);
                    return Poll::Ready(Ok(State::Abandoning(refusal)));
                }
            };
            let fits = match frame.map(http_body::Frame::into_data) {
                Some(Ok(data)) => self.queue_data(data),
                end => self.queue_end(end.and_then(|frame| frame.err()?.into_trailers().ok())),
            };
            if !fits {
                return Poll::Ready(Ok(State::Abandoning(Refusal::Malformed)));
            }
        }
    }

    fn poll_write(&mut self, io: &mut Io, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let [first, second] = &mut self.unsent;
        while !first.is_empty() || !second.is_empty() {
            let both = [io::IoSlice::new(first), io::IoSlice::new(second)];
            let written = ready!(if second.is_empty() {
                Pin::new(&mut *io).poll_write(cx, first)
            } else {
                Pin::new(&mut *io).poll_write_vectored(cx, &both)
            })?;
            if written == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
            (&mut *first).chain(&mut *second).advance(written);
        }
        Pin::new(io).poll_flush(cx)
    }

    /// False if the body is longer than declared: the origin would read the rest as a request.
    fn queue_data(&mut self, data: Bytes) -> bool {
        match &mut self.framing {
            Framing::Length(left) => match left.checked_sub(data.len() as u64) {
                Some(less) => *left = less,
                None => return false,
            },
            Framing::Chunks(_) if data.is_empty() => {}
            Framing::Chunks(line_break) => {
                self.unsent[0] = format!("{line_break}{:x}\r\n", data.len()).into();
                *line_break = "\r\n";
            }
        }
        self.unsent[1] = data;
        true
    }

    fn queue_end(&mut self, trailers: Option<http::HeaderMap>) -> bool {
        self.body = None;
        let line_break = match self.framing {
            Framing::Length(left) => return left == 0,
            Framing::Chunks(line_break) => line_break,
        };
        let mut out = Lines(Vec::new());
        out.add(&[line_break, "0\r\n"]);
        for (name, value) in trailers.iter().flatten() {
            if !is_hop_by_hop(name) && !is_forwarding(name.as_str()) {
                out.header(name.as_str(), [value.as_bytes()], b"");
            }
        }
        out.add(&["\r\n"]);
        self.unsent[0] = out.0.into();
        true
    }
}
