//! Runs every `browser/*.test.ts`: Chromium, against the built binary.
#![cfg(test)]

use std::{fs, path::Path, process::Command};

#[track_caller]
fn npm(folder: &Path, arguments: &[&str]) {
    let mut command = Command::new("npm");
    command.args(arguments).current_dir(folder).env("RUSHLINE", env!("CARGO_BIN_EXE_rushline"));
    let status = command.status().expect("the browser tests need Node.js 20.19 or later, with npm");
    assert!(status.success(), "`npm {}` failed in browser/; see above", arguments.join(" "));
}

#[test]
fn every_walk_in_the_browser_succeeds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../browser");
    let wanted = fs::read(folder.join("package-lock.json")).unwrap();
    let installed = folder.join("node_modules/.installed-lock.json");
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        npm(&folder, &["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
        fs::write(installed, wanted).unwrap();
    }
    npm(&folder, &["test"]);
}
