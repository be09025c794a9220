//! A client's socket, which tells its connection's activity of each read and write.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Activity;

const SMALL_WRITE: usize = 1024;

/// It keeps `P` for as long as the socket is open.
pub struct Watched<S, P> {
    pub io: S,
    pub activity: Activity,
    pub _place: P,
}

impl Activity {
    fn wrote(&self, poll: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        let mut state = self.state();
        state.write_blocked = poll.is_pending();
        state.writes += u64::from(poll.is_ready() && !state.is_http2);
        poll
    }
}

impl<S: AsyncRead + Unpin, P: Unpin> AsyncRead for Watched<S, P> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.io).poll_read(context, buffer);
        if poll.is_ready() {
            let mut state = self.activity.state();
            state.head_begun = !state.is_http2;
        }
        poll
    }
}

impl<S: AsyncWrite + Unpin, P: Unpin> AsyncWrite for Watched<S, P> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.io).poll_write(context, bytes);
        self.activity.wrote(poll)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        // The kernel takes one small buffer faster than it takes a list of them.
        let (mut joined, size) = ([0; SMALL_WRITE], slices.iter().map(|slice| slice.len()).sum());
        if let Some(joined) = joined.get_mut(..size) {
            io::Write::write_vectored(&mut &mut *joined, slices).map(drop)?;
            return self.poll_write(context, joined);
        }
        let poll = Pin::new(&mut self.io).poll_write_vectored(context, slices);
        self.activity.wrote(poll)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.io).poll_flush(context);
        self.activity.state().write_blocked = poll.is_pending();
        poll
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.activity.state().keeps_open {
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
