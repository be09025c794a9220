//! The last head of each journal, kept outside the database so that a shorter journal shows.
//!
//! It is written after each commit and never synced for one. A power cut can leave it behind the
//! journal, which weakens the check, but never ahead of it, which would be a false alarm.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::PathBuf,
    sync::{Once, OnceLock},
};

use rushline_ledger::Millis;

use super::{Head, JOURNALS};

/// Each journal has a slot: the entry's number, its time, its hash, and a checksum of those.
const SLOT: usize = 64;
const CHECKED: usize = 48;

pub struct HeadFile {
    path: PathBuf,
    /// Opened by the first write, so that a command that only reads creates nothing.
    file: OnceLock<File>,
    complaint: Once,
}

impl HeadFile {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { path, file: OnceLock::new(), complaint: Once::new() }
    }

    /// The start of the journal, if nothing else is known.
    pub(super) fn read(&self, journal: &str) -> Head {
        let read = || decode(fs::read(&self.path).ok()?.get(offset(journal)?..)?.first_chunk()?);
        read().unwrap_or_default()
    }

    /// A failure costs only the check, so it is logged once and stops nothing.
    pub(super) fn write(&self, journal: &str, head: Head) {
        let Some(offset) = offset(journal) else { return };
        let written = self.open().and_then(|file| file.write_all_at(&encode(head), offset as u64));
        // A container with a read-only configuration is set up to keep nothing.
        if let Err(error) = written
            && error.kind() != ErrorKind::ReadOnlyFilesystem
        {
            self.complaint.call_once(|| {
                let file = self.path.display();
                tracing::warn!(%file, %error, "a loss of entries will not be noticed after a restart");
            });
        }
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.get().map_or(Ok(()), File::sync_all)
    }

    /// Empties it in place, since other processes may have it open.
    pub(super) fn clear(&self) -> io::Result<()> {
        match OpenOptions::new().write(true).truncate(true).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            emptied => emptied?.sync_all(),
        }
    }

    fn open(&self) -> io::Result<&File> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let mut options = OpenOptions::new();
        let file = options.write(true).create(true).truncate(false).mode(0o600).open(&self.path)?;
        Ok(self.file.get_or_init(|| file))
    }
}

fn offset(journal: &str) -> Option<usize> {
    JOURNALS.iter().position(|&name| name == journal).map(|index| index * SLOT)
}

fn encode(head: Head) -> [u8; SLOT] {
    let mut slot = [0; SLOT];
    slot[..8].copy_from_slice(&head.seq.to_le_bytes());
    slot[8..16].copy_from_slice(&head.at.0.to_le_bytes());
    slot[16..CHECKED].copy_from_slice(&head.hash);
    let checksum = blake3::hash(&slot[..CHECKED]);
    slot[CHECKED..].copy_from_slice(&checksum.as_bytes()[..SLOT - CHECKED]);
    slot
}

fn decode(slot: &[u8; SLOT]) -> Option<Head> {
    let (seq, rest) = slot.split_first_chunk()?;
    let (at, rest) = rest.split_first_chunk()?;
    let (seq, at) = (u64::from_le_bytes(*seq), Millis(i64::from_le_bytes(*at)));
    Some(Head { seq, at, hash: *rest.first_chunk()? }).filter(|&head| encode(head) == *slot)
}
