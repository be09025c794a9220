//! The part of one response that is in a spool.

use std::collections::VecDeque;
use std::mem::take;

use bytes::{Bytes, BytesMut};
use tokio::task::spawn_blocking;

use super::{BLOCK, Block, Claim, Spool};
use crate::call::detach;

/// A queue of bytes. Its futures must be run to their end, or bytes are lost.
pub(crate) struct Backlog {
    /// With none, it stays empty.
    spool: Option<Spool>,
    stored: VecDeque<(Block, Claim)>,
    /// What follows `stored`, until it is a whole block and has been written.
    tail: BytesMut,
    /// For the blocks that are still to be written.
    claim: Option<Claim>,
    written: u64,
}

impl Backlog {
    pub(crate) fn new(spool: Option<Spool>) -> Self {
        Self { spool, stored: VecDeque::new(), tail: BytesMut::new(), claim: None, written: 0 }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stored.is_empty() && self.tail.is_empty()
    }

    /// Takes the start of `data`, after which `to_come` more bytes are expected. `None` if there is
    /// no room.
    pub(crate) async fn push(&mut self, data: &mut Bytes, to_come: Option<u64>) -> Option<()> {
        let spool = self.spool.as_ref()?;
        let unwritten = (self.tail.len() + data.len()) as u64;
        let to_come = to_come.map(|bytes| bytes.saturating_add(unwritten));
        let claim = self.claim.take().or_else(|| spool.claim(self.written, to_come))?;
        if self.tail.len() < BLOCK {
            let room = BLOCK - self.tail.len();
            self.tail.reserve(room);
            self.tail.extend_from_slice(&data.split_to(room.min(data.len())));
            self.claim = Some(claim);
            return Some(());
        }
        let whole = take(&mut self.tail).freeze();
        let shared = whole.clone();
        let block = spool.transfer(move |disk| disk.write(&shared)).await;
        self.tail = whole.into();
        let (block, (one, rest)) = (block?, claim.split());
        self.stored.push_back((block, one));
        self.tail.clear();
        (self.claim, self.written) = (rest, self.written + 1);
        Some(())
    }

    /// Gives up to a block from its start. `None` if the disk has lost it.
    pub(crate) async fn pop(&mut self) -> Option<Bytes> {
        let Some((block, _claim)) = self.stored.pop_front() else {
            // The client has caught up.
            self.claim = None;
            return Some(take(&mut self.tail).freeze());
        };
        self.spool.as_ref()?.transfer(move |_| block.read()).await.map(Bytes::from)
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        let stored = take(&mut self.stored);
        if let Some(spool) = self.spool.take().filter(|_| !stored.is_empty()) {
            detach(async move {
                let _turn = spool.0.cleanups.acquire().await;
                let _ = spawn_blocking(move || drop(stored)).await;
            });
        }
    }
}
