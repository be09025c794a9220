use anyhow::{Context as _, bail};
use clap::{Subcommand, ValueEnum};
use rushline_gate::room::{self, Admission, Amendment};
use rushline_journal::{Driver, IfAbsent};

use super::{Context, context::say};
use crate::{
    config::gate::Mode,
    service::room::{LinkOrder, Report, StoredLine, secret_of, vetted},
};

#[derive(Subcommand)]
pub enum Command {
    /// Show who is inside and in line, and what overrides the file
    Status {
        #[arg(long)]
        json: bool,
    },
    /// Set how many people may be inside, in place of the file's number or the site's headroom.
    /// Lowering it puts nobody out
    Capacity { people: u32 },
    /// Let nobody else in. Those inside carry on
    Pause,
    /// Hold everyone, even those inside. Passes and places are kept
    Stop,
    /// End a pause or a stop
    Resume,
    /// Show a message to everyone who waits
    Message { text: String },
    /// Go back to what the file says
    Clear {
        /// [default: capacity and message]
        what: Option<Override>,
    },
    /// Empty the line. Those who are still polling line up again, in no set order
    Reset {
        /// Also end every pass, and every link made so far
        #[arg(long)]
        everyone: bool,
        /// Only say who would be affected
        #[arg(long)]
        dry_run: bool,
    },
    /// Print links that skip the line. Each lets in one browser at a time
    Link(LinkOrder),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Override {
    Capacity,
    Message,
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let config = context.config()?;
        let Some(settings) = &config.room else {
            bail!("there is no waiting room\ntry:   adding `[room]` to the configuration");
        };
        if config.mode == Mode::Observe {
            eprintln!("warning: in observe mode the room only counts, even if paused or stopped");
        }
        let store = context.store(IfAbsent::Create)?;
        let mut driver =
            Driver::<StoredLine>::open(store.clone()).with_context(|| config.store.unusable())?;
        let mut amendment = Amendment::default();
        let mut as_json = false;
        match self {
            Self::Status { json } => as_json = json,
            Self::Capacity { people } => amendment.capacity = Some(Some(people)),
            Self::Pause => amendment.admission = Some(Admission::Paused),
            Self::Stop => amendment.admission = Some(Admission::Stopped),
            Self::Resume => amendment.admission = Some(Admission::Open),
            Self::Message { text } => amendment.message = Some(Some(text)),
            Self::Clear { what } => {
                amendment.capacity = (what != Some(Override::Message)).then_some(None);
                amendment.message = (what != Some(Override::Capacity)).then_some(None);
            }
            Self::Reset { everyone, dry_run } => return reset(&mut driver, everyone, dry_run),
            Self::Link(order) => {
                let (secret, now) = (secret_of(&*store)?, driver.now().0);
                let links =
                    order.make(&config.public_site(), &secret, &driver.machine().line, now)?;
                return Ok(say!("{}", links.join("\n"))?);
            }
        }
        let (command, now) = (room::Command::Amend(vetted(amendment)?), driver.now().0);
        if driver.machine().line.is_changed_by(&command, now) {
            driver.write(|stored, now| stored.line.decide(&command, now.0)).context(UNWRITABLE)?;
        }
        let mut line = driver.machine().line.clone();
        // Until a server has run, the journal knows nothing of the file.
        if *line.rules() == room::Rules::default() {
            line.decide(&room::Command::Configure(settings.rules()?), now);
        }
        let report = Report::of(&line);
        Ok(if as_json { say!("{}", serde_json::to_string(&report)?) } else { show(&report) }?)
    }
}

const UNWRITABLE: &str = "cannot write to the store";

fn reset(driver: &mut Driver<StoredLine>, everyone: bool, dry_run: bool) -> anyhow::Result<()> {
    let reset = |StoredLine { line, .. }: &mut StoredLine, now: rushline_ledger::Millis| {
        let before = line.census();
        line.decide(&room::Command::Reset { everyone }, now.0);
        before
    };
    let before = if dry_run {
        driver.machine().line.census()
    } else {
        driver.write(reset).context(UNWRITABLE)?
    };
    let places = before.waiting + before.asleep + before.called;
    let passes = if everyone { before.inside - before.called + before.guests } else { 0 };
    let verb = if dry_run { "Would end" } else { "Ended" };
    Ok(say!("{verb} places: {places}, passes: {passes}.")?)
}

fn show(report: &Report) -> std::io::Result<()> {
    let Report { capacity, inside, waiting, called, asleep, guests, state, .. } = report;
    say!("state     {state}")?;
    match (capacity, report.configured_capacity) {
        (None, _) => say!("capacity  follows the site's headroom"),
        (Some(people), None) => say!("capacity  {people}, in place of the site's headroom"),
        (Some(people), Some(file)) if report.overrides.contains(&"capacity") => {
            say!("capacity  {people}, overriding the file's {file}")
        }
        (Some(people), Some(_)) => say!("capacity  {people}"),
    }?;
    say!("inside    {inside}, of whom {called} called; and {guests} by link")?;
    say!("waiting   {waiting}; and {asleep} asleep")?;
    let lines = [
        report.per_minute.map(|rate| format!("moving    {rate} people a minute")),
        report.message.as_ref().map(|text| format!("message   {text:?}, overriding the file")),
        report.opens.map(|opens| format!("opens     {opens}")),
        report.draw.as_ref().map(|draw| {
            format!("shuffled  {} people at {}, with the seed {}", draw.people, draw.at, draw.seed)
        }),
    ];
    lines.into_iter().flatten().try_for_each(|line| say!("{line}"))
}
