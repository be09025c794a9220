//! Large answers to clients that read slowly.

use std::process::Command;

use crate::{
    mock::Mock,
    rig::{Rig, config},
    support::{Site, eventually},
    wire::Wire,
};

/// Far more than the sockets on the way can hold.
const SIZE: usize = 32 << 20;
const START: usize = 100_000;

/// Other bytes for each path.
fn file(path: &str) -> Vec<u8> {
    let mut bytes = vec![0; SIZE];
    blake3::Hasher::new().update(path.as_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

fn origin() -> Mock {
    Mock::with(|visit| match visit.request.subject() {
        "/" => visit.answer(),
        path => {
            visit.wire.respond("", file(path));
            true
        }
    })
}

/// A client that has read the start of a file, and pauses.
struct Download {
    wire: Wire,
    path: String,
    start: Vec<u8>,
}

impl Download {
    fn begin(rig: &Rig, number: usize) -> Self {
        let path = format!("/files/{number}");
        let mut wire = rig.send(&format!("GET {path}"), "");
        assert_eq!(wire.head().unwrap().subject(), "200");
        Self { start: wire.bytes(START).unwrap(), wire, path }
    }

    fn finish(mut self) {
        let whole = [self.start, self.wire.bytes(SIZE - START).unwrap()].concat();
        assert!(whole == file(&self.path), "{} has other bytes", self.path);
    }
}

#[test]
fn eight_slow_downloads_leave_eight_threads_free_for_pages() {
    let rig = Rig::before(origin(), "origin.threads = 8\norigin.queue_timeout = '20s'");
    let downloads: Vec<_> = (0..8).map(|number| Download::begin(&rig, number)).collect();
    assert_eq!(rig.ask("GET /", "").summary(), "200 run 9");
    rig.until("default", "running", 0);
    downloads.into_iter().for_each(Download::finish);
}

#[test]
fn a_download_that_may_not_be_stored_keeps_its_slot() {
    const ONE_SLOT: &str = "origin.threads = 1\norigin.queue_timeout = '1s'\n";
    let rig = Rig::before(origin(), ONE_SLOT);
    for limit in ["origin.spool.total_mib = 0", "origin.spool.response_mib = 2"] {
        rig.reload(&format!("{ONE_SLOT}{limit}"));
        let download = Download::begin(&rig, 0);
        assert_eq!(rig.ask("GET /", "").summary(), "503 busy");
        download.finish();
    }
}

#[test]
fn a_disk_that_takes_nothing_or_too_little_is_logged_once_and_loses_no_byte() {
    const WARNING: &str = "a slow download could not use the disk";
    for obstacle in ["export TMPDIR=missing", "ulimit -f 4096"] {
        let origin = origin();
        let site = Site::configured(&config(origin.address, "origin.threads = 1"));
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("{obstacle}; exec \"$0\" serve")])
            .arg(env!("CARGO_BIN_EXE_rushline"));
        shell.current_dir(site.path(""));
        let rig = Rig { served: site.serve_by(shell), site, origin };
        let download = Download::begin(&rig, 0);
        eventually("it is logged", || rig.served.log().contains(WARNING));
        assert_eq!(rig.count("default", "running"), 1);
        download.finish();
        assert_eq!(rig.served.log().matches(WARNING).count(), 1);
    }
}
