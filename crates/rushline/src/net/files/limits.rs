//! How the limit on open files is divided.

use std::thread;

use anyhow::Context;

/// For the store, the listening sockets, the log, and files that are open for a moment.
const SPARE_FILES: usize = 48;
/// What each thread's runtime keeps open.
const FILES_A_CORE: usize = 4;
const LARGEST_RESERVE: usize = 256;
const MOST_PRIVATE: usize = 4096;
/// However low the limit is, some connections must be possible.
const FEWEST_CONNECTIONS: usize = 16;

#[derive(Clone, Copy)]
pub struct ConnectionLimits {
    pub open_files: u64,
    /// For connections of every kind, in and out.
    pub shared: usize,
    /// For the private listener alone, so that no flood can fail a health check.
    pub reserve: usize,
}

impl ConnectionLimits {
    pub(super) fn of(open_files: u64) -> Self {
        let files = usize::try_from(open_files).unwrap_or(usize::MAX);
        let spare =
            SPARE_FILES + FILES_A_CORE * thread::available_parallelism().map_or(1, Into::into);
        let connections = files.saturating_sub(spare).max(FEWEST_CONNECTIONS);
        let reserve = (connections / 16).min(LARGEST_RESERVE);
        Self { open_files, shared: connections - reserve, reserve }
    }

    /// The most clients of one listener. The rest is left for the calls that their requests make.
    pub fn public(&self, has_origin: bool) -> usize {
        self.shared - self.shared / if has_origin { 4 } else { 8 }
    }

    pub fn private(&self) -> usize {
        (self.reserve + self.shared / 4).min(MOST_PRIVATE)
    }
}

/// Raises the limit on open files as far as it goes, and divides it.
pub fn connection_limits() -> anyhow::Result<ConnectionLimits> {
    let open_files = rlimit::increase_nofile_limit(1 << 20);
    open_files.map(ConnectionLimits::of).context("cannot raise the limit on open files")
}
