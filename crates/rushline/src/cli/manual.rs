//! Shell completions and man pages, made from the same definitions as `--help`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap_complete::Shell;

use super::{
    grammar,
    output::{Output, Readers},
};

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
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        let mut program = grammar().disable_help_subcommand(true);
        program.build();
        write_pages(&program, &self.folder)
    }
}

fn write_pages(command: &clap::Command, folder: &Path) -> anyhow::Result<()> {
    let page = clap_mangen::Man::new(command.clone());
    let path = folder.join(page.get_filename());
    Output::new(&path, None)?.write(Readers::Anyone, |file| Ok(page.render(file)?))?;
    let mut listed = command.get_subcommands().filter(|command| !command.is_hide_set());
    listed.try_for_each(|command| write_pages(command, folder))
}
