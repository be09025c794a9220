//! Takes the place of `file.rs` on systems that are not Unix, where nothing is stored.

use std::io;
use std::path::Path;
use std::sync::Arc;

pub(super) enum BlockFile {}

pub(super) enum Block {}

impl BlockFile {
    pub(super) fn create(_: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn write(self: Arc<Self>, _: &[u8]) -> io::Result<Block> {
        match *self {}
    }
}

impl Block {
    pub(super) fn read(&self) -> io::Result<Vec<u8>> {
        match *self {}
    }
}
