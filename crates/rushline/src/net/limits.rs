//! How many connections each listener takes.

use anyhow::Context;

/// Open files kept back from clients, for the store and the logs.
const SPARE_FILES: u64 = 32;
const MOST_PRIVATE: u64 = 4096;

pub struct ConnectionLimits {
    pub open_files: u64,
    pub public: u64,
    pub private: u64,
}

impl ConnectionLimits {
    /// The public share where each request needs a second connection, to an origin.
    pub fn proxied(&self) -> u64 {
        self.public / 2
    }
}

/// Raises the limit on open files as far as it goes, and shares it between the listeners, so that
/// a flood on the public one cannot fail health checks.
pub fn connection_limits() -> anyhow::Result<ConnectionLimits> {
    let open_files =
        rlimit::increase_nofile_limit(1 << 20).context("cannot raise the limit on open files")?;
    let connections = open_files.saturating_sub(SPARE_FILES);
    let private = (connections / 4).min(MOST_PRIVATE);
    Ok(ConnectionLimits { open_files, public: connections - private, private })
}
