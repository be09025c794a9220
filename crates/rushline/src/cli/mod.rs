//! The command line. Results go to standard output; progress and logs to standard error.

mod accept;
mod audit;
mod backup;
mod check;
mod context;
mod demo;
mod explain;
mod export;
mod import;
mod init;
mod item;
mod key;
mod links;
mod manual;
mod output;
mod rehearse;
mod room;
mod serve;
mod slots;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use context::Context;

/// Gets a service through its opening minute: a gate and a seat ledger.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The configuration [default: rushline.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a made-up term from a temporary store, and print what to try
    Demo,
    /// Write a commented rushline.toml and rules.toml, and sample sheets
    Init,
    /// Print the limits in effect, and fail on mistakes in the configuration or the data
    Check,
    /// Serve until SIGTERM, then finish what was accepted
    Serve,
    /// Read a sheet (CSV, TSV, xlsx or JSON lines) or the rules: all of it, or none
    #[command(subcommand)]
    Import(import::Command),
    /// Write a sheet
    Export(export::Export),
    /// Make dated items from a pattern
    #[command(subcommand)]
    Slots(slots::Command),
    /// Cancel an item
    #[command(subcommand)]
    Item(item::Command),
    /// See and steer the waiting room, on every node
    #[command(subcommand)]
    Room(room::Command),
    /// Create, list and revoke keys for the API
    #[command(subcommand)]
    Key(key::Command),
    /// Show what a person asked, when, the answer, and who was ahead
    Explain(explain::Explain),
    /// Replay the journal and check every promise
    Audit(audit::Audit),
    /// Print a personal link for each person, as CSV, or revoke links
    Links(links::Links),
    /// Try a made-up rush over HTTP, on a scratch copy of the store
    Rehearse(rehearse::command::Command),
    /// Copy the store to a new file, even while serving
    Backup(backup::Backup),
    /// Copy a backup into an empty store
    Restore(backup::Restore),
    /// Go on after the store has lost entries, or after a clock was wrong
    #[command(subcommand)]
    Accept(accept::Command),
    /// Print completions for a shell
    Completions(manual::Completions),
    /// Write a man page for each command
    Man(manual::Man),
}

/// Every command and option.
pub fn grammar() -> clap::Command {
    Cli::command()
}

pub fn run() -> ExitCode {
    let Cli { config, command } = Cli::parse();
    start_logging(if matches!(command, Command::Serve) { "info" } else { "warn" });
    let context = Context { config_file: config };
    let result = match command {
        Command::Demo => demo::run(&context),
        Command::Init => init::run(&context),
        Command::Check => check::run(&context),
        Command::Serve => serve::run(&context),
        Command::Import(command) => command.run(&context),
        Command::Export(command) => command.run(&context),
        Command::Slots(command) => command.run(&context),
        Command::Item(command) => command.run(&context),
        Command::Room(command) => command.run(&context),
        Command::Key(command) => command.run(&context),
        Command::Explain(command) => command.run(&context),
        Command::Audit(command) => command.run(&context),
        Command::Links(command) => command.run(&context),
        Command::Rehearse(command) => command.run(&context),
        Command::Backup(command) => command.run(&context),
        Command::Restore(command) => command.run(&context),
        Command::Accept(command) => command.run(&context),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads our output, such as `head`, has seen enough.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Logs are JSON lines, unless a person is watching. `RUST_LOG` chooses how much is logged.
fn start_logging(level: &str) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(level));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    // A full disk under the log must not take the server down with it.
    let logs = logs.log_internal_errors(false).with_target(false);
    if io::stderr().is_terminal() { logs.init() } else { logs.json().flatten_event(true).init() }
}
