//! A wall clock that a test can set, for the programs that it starts, through libfaketime.
//!
//! Stands alone: include it with `#[path = "../support/clock.rs"] mod clock;`.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use tempfile::TempDir;

pub struct Clock(TempDir);

impl Clock {
    pub fn ahead_by(seconds: i64) -> Self {
        let clock = Self(tempfile::tempdir().unwrap());
        // PostgreSQL may run as another user.
        fs::set_permissions(&clock.0, fs::Permissions::from_mode(0o755)).unwrap();
        clock.set_ahead_by(seconds);
        clock
    }

    /// Takes effect at once, in programs that are running too.
    pub fn set_ahead_by(&self, seconds: i64) {
        fs::write(self.0.path().join("next"), format!("{seconds:+}\n")).unwrap();
        fs::rename(self.0.path().join("next"), self.0.path().join("offset")).unwrap();
    }

    pub fn over(&self, mut command: Command) -> Command {
        command.env("LD_PRELOAD", library());
        command.env("FAKETIME_TIMESTAMP_FILE", self.0.path().join("offset"));
        command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        command
    }
}

fn library() -> PathBuf {
    let folders = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    let mut paths = folders.map(|folder| folder.path().join("faketime/libfaketimeMT.so.1"));
    paths
        .find(|path| path.is_file())
        .expect("these tests need libfaketime: apt-get install faketime")
}
