//! Runs `smtp.py`, a real SMTP server, whose one package is installed on first use.
#![allow(dead_code, reason = "each test target uses a part of this")]

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde::Deserialize;
use tempfile::TempDir;

use crate::support::eventually;

const PACKAGE: &str = "aiosmtpd==1.4.6";

pub struct Smtp {
    child: Child,
    folder: TempDir,
    pub port: u16,
}

#[derive(Debug, Deserialize)]
pub struct Mail {
    pub to: Vec<String>,
    pub headers: BTreeMap<String, String>,
    pub text: String,
}

/// An interpreter that has the package.
fn python() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("smtp");
    // Tests start together, in threads or in processes.
    let lock = File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let (python, installed) = (folder.join("bin/python"), folder.join(PACKAGE));
    if !(installed.exists() && python.exists()) {
        let runs = |command: &mut Command| command.status().is_ok_and(|status| status.success());
        let made = runs(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder));
        assert!(made, "the mail tests need Python 3 with venv (Debian's python3-venv)");
        let pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", PACKAGE];
        assert!(runs(Command::new(&python).args(pip)), "could not install {PACKAGE} from PyPI");
        File::create(installed).unwrap();
    }
    python
}

impl Smtp {
    pub fn start() -> Self {
        Self::with_tls(&[])
    }

    pub fn with_tls(certificate_and_key: &[PathBuf]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(python());
        command
            .args(["-c", include_str!("smtp.py")])
            .args(certificate_and_key)
            .current_dir(&folder);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
        let port = port.expect("the mail server did not start").unwrap().parse().unwrap();
        Self { child, folder, port }
    }

    /// The `[mail]` section, to which more keys can be added.
    pub fn section(&self) -> String {
        format!(
            "[mail]\nurl = 'smtp://127.0.0.1:{}'\nfrom = 'Desk <desk@example.org>'\n",
            self.port
        )
    }

    pub fn hang(&self) {
        std::fs::write(self.folder.path().join("hang"), "").unwrap();
    }

    pub fn recover(&self) {
        std::fs::remove_file(self.folder.path().join("hang")).unwrap();
    }

    pub fn mails(&self) -> Vec<Mail> {
        let text =
            std::fs::read_to_string(self.folder.path().join("mail.jsonl")).unwrap_or_default();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Waits for a mail to `address`, and gives the newest.
    #[track_caller]
    pub fn mail_to(&self, address: &str) -> Mail {
        let find = || self.mails().into_iter().rfind(|mail| mail.to == [address]);
        eventually(&format!("a mail to {address}"), || find().is_some());
        find().unwrap()
    }
}

impl Drop for Smtp {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}
