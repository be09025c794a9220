//! The most memory that a command or a server has used, as Linux reports it.

use std::{fs, thread::sleep, time::Duration};

use crate::support::{Ran, Served, Site};

/// In megabytes. `None` once the process has ended.
fn peak_of(pid: impl std::fmt::Display) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(peak.trim().parse::<u64>().unwrap() >> 10)
}

impl Served {
    pub fn peak(&self) -> u64 {
        peak_of(self.pid().as_raw_nonzero()).unwrap()
    }
}

impl Site {
    /// Runs a command, and gives its peak too.
    pub fn measure(&self, arguments: &[&str]) -> (Ran, u64) {
        let paths = ["stdout", "stderr"].map(|name| self.path(name));
        let [out, err] = paths.each_ref().map(|path| fs::File::create(path).unwrap());
        let mut child = self.command(arguments).stdout(out).stderr(err).spawn().unwrap();
        let mut peak = 0;
        while let Some(so_far) = peak_of(child.id()) {
            peak = so_far;
            sleep(Duration::from_millis(2));
        }
        let code = child.wait().unwrap().code();
        let [out, err] = paths.map(|path| fs::read_to_string(path).unwrap());
        (Ran { code, out, err }, peak)
    }
}
