//! Shell completions and man pages, made from the same definitions as `--help`.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Context;
use clap_complete::Shell;

use super::grammar;

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// Where to write them, such as /usr/local/share/man/man1
    folder: PathBuf,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<()> {
        // The generator panics if its output is closed.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar(), "rushline", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}

impl Man {
    pub fn run(self) -> anyhow::Result<()> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(grammar(), &self.folder))
            .with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}
