//! Import and export: through the built binary, and the readers of single cells directly.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

mod catalogue;
mod cells;
mod exports;
mod files;
mod items;
#[cfg(target_os = "linux")]
mod limits;
mod meetings;
#[cfg(target_os = "linux")]
mod memory;
mod outputs;
mod patch;
mod round_trip;
mod rules;
mod seats;
mod slots;
mod workbooks;

use serde_json::Value;
use support::Site;

impl Site {
    #[track_caller]
    fn import(&self, kind: &str, content: impl AsRef<[u8]>, options: &[&str]) -> String {
        self.write("input", content);
        self.ok(&[&["import", kind, "input"], options].concat())
    }

    /// The message of an import that must fail and record nothing.
    #[track_caller]
    fn refuses(&self, kind: &str, content: impl AsRef<[u8]>, options: &[&str]) -> String {
        let before = self.seq();
        self.write("input", content);
        let message = self.fails(&[&["import", kind, "input"], options].concat());
        assert_eq!(self.seq(), before, "{message}");
        message
    }

    /// `None` while there is no store.
    fn seq(&self) -> Option<u64> {
        self.path("rushline.db").exists().then(|| self.driver().machine().seq())
    }

    #[track_caller]
    fn rows(&self, what: &str, options: &[&str]) -> Vec<Value> {
        let lines = self.ok(&[&["export", what, "--format", "jsonl"], options].concat());
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One column of an export, as a JSON array.
    #[track_caller]
    fn column(&self, what: &str, name: &str) -> Value {
        self.rows(what, &[]).iter().map(|row| row[name].clone()).collect()
    }
}

#[track_caller]
fn mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}
