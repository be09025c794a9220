//! One connection to an origin.

use std::io;
use std::pin::pin;
use std::task::{Context, Poll, Waker, ready};
use std::thread::{self, ThreadId};

use bytes::{Bytes, BytesMut};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

use super::response::malformed;
use crate::net::files::Outgoing;

pub type Io = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// The longest response head, chunk header or list of trailers.
const MOST_UNPARSED: usize = 256 << 10;
const SMALL_READ: usize = 8 << 10;
const LARGE_READ: usize = 128 << 10;

pub struct Link {
    pub io: Io,
    /// The thread whose runtime polls its socket. Any other has to be woken by that one.
    pub thread: ThreadId,
    /// Received, and not yet taken by the parser.
    pub unread: Bytes,
    buffer: BytesMut,
    /// Whether the last read filled the buffer, so that more is probably waiting.
    flowing: bool,
    /// Its part of the budget of open files.
    pub file: Option<Outgoing>,
}

impl Link {
    pub fn new(io: Io) -> Box<Self> {
        Box::new(Self {
            io,
            thread: this_thread(),
            unread: Bytes::new(),
            buffer: BytesMut::new(),
            flowing: false,
            file: None,
        })
    }

    /// Adds to `unread`. The end of the connection is `UnexpectedEof`.
    pub fn poll_more(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.buffer.extend_from_slice(&std::mem::take(&mut self.unread));
        if self.buffer.len() > MOST_UNPARSED {
            return Poll::Ready(Err(malformed("headers are longer than 256 KiB")));
        }
        // Starting over, where that is possible, keeps to memory that is still in the cache.
        if !self.buffer.try_reclaim(SMALL_READ)
            && self.buffer.capacity() - self.buffer.len() < SMALL_READ / 2
        {
            self.buffer.reserve(if self.flowing { LARGE_READ } else { SMALL_READ });
        }
        if ready!(pin!(self.io.read_buf(&mut self.buffer)).poll(cx))? == 0 {
            return Poll::Ready(Err(io::ErrorKind::UnexpectedEof.into()));
        }
        self.flowing = self.buffer.len() == self.buffer.capacity();
        self.unread = self.buffer.split().freeze();
        Poll::Ready(Ok(()))
    }

    /// Whether part of a response has arrived.
    pub fn has_received(&self) -> bool {
        !self.unread.is_empty() || !self.buffer.is_empty()
    }

    /// Whether the origin has neither closed an idle connection nor sent on it. This asks the
    /// runtime, not the kernel.
    pub fn is_reusable(&mut self) -> bool {
        self.poll_more(&mut Context::from_waker(Waker::noop())).is_pending()
    }
}

pub fn this_thread() -> ThreadId {
    thread_local!(static ID: ThreadId = thread::current().id());
    ID.with(|id| *id)
}
