use std::{
    fmt::Display,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, anyhow, ensure};
use clap::{Args, value_parser};
use http::{Uri, uri::PathAndQuery};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rushline_journal::IfAbsent;
use rushline_ledger::Span;
use serde::Serialize;

use super::{
    Plan,
    capacity::{self, Search},
};
use crate::{
    cli::{
        Context,
        context::say,
        output::{Output, Readers},
        rehearse,
    },
    config::gate::Url,
    net::connection_limits,
};

/// Open files that are not for connections.
const SPARE_FILES: u64 = 32;

#[derive(Args)]
pub struct Command {
    /// Made-up people
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u32).range(1..=2_000_000))]
    people: u32,
    /// Requests from all of them together [default: 5 each]
    #[arg(long, value_parser = value_parser!(u64).range(1..=50_000_000))]
    requests: Option<u64>,
    /// The time over which the requests fall due [default: 5s], or the length of each step of --find-capacity [default: three times --within]
    #[arg(long, value_name = "DURATION")]
    over: Option<Span>,
    /// The most connections open at once. A request that waits for one is timed while it waits [default: 256, or 2000 with --find-capacity]
    #[arg(long, value_parser = value_parser!(u32).range(1..=20_000))]
    connections: Option<u32>,
    /// How long anyone stands in a waiting room's line. One in ten gives up much sooner
    #[arg(long, value_name = "DURATION", default_value = "10m", conflicts_with = "find_capacity")]
    patience: Span,
    /// Sign in and use the pages, rather than /v1. With a room, people always do
    #[arg(long, conflicts_with = "url")]
    pages: bool,
    /// Rush this site or gate with GET requests, rather than a copy of the store. Use a staging copy
    #[arg(long)]
    url: Option<String>,
    /// The paths to ask for, one on each line; a path written twice is twice as likely [default: /]
    #[arg(long, value_name = "FILE", requires = "url")]
    paths: Option<PathBuf>,
    /// Raise the load on --url in steps, and report the most requests a second that it served well
    #[arg(long, requires = "url")]
    find_capacity: bool,
    /// A step is served well if 99% of its requests are served within this time
    #[arg(long, value_name = "DURATION", default_value = "2s", requires = "find_capacity")]
    within: Span,
    /// The highest step, in requests a second
    #[arg(long, default_value_t = 5000, requires = "find_capacity", value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_rate: u32,
    /// The longest that the steps may take together
    #[arg(long, value_name = "DURATION", default_value = "5m", requires = "find_capacity")]
    max_time: Span,
    /// Picks the popular items and what each person does
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Write a page with charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        // Not left to clap, whose error would repeat any password in it.
        let url = self.url.clone().map(Url::try_from).transpose();
        let url = url.map_err(|why| anyhow!("--url: {why}"))?.map(|url| url.0);
        let store = context.config().ok().map(|config| config.store);
        let output = self.report.as_deref().map(|path| Output::new(path, store.as_ref()));
        let output = output.transpose()?;
        match url {
            Some(url) if self.find_capacity => self.search(&url, output),
            url => self.rush(context, url, output),
        }
    }

    fn rush(
        &self,
        context: &Context,
        url: Option<Uri>,
        output: Option<Output>,
    ) -> anyhow::Result<()> {
        let plan = Plan {
            people: self.people,
            requests: self.requests(),
            over: self.over.map_or(Duration::from_secs(5), |over| over.0),
            patience: self.patience.0,
            connections: self.connections(256)?,
            seed: self.seed,
        };
        let progress = progress(plan.requests)?;
        let report = match &url {
            Some(url) => rehearse::on_a_site(url, paths(self.paths.as_deref())?, plan, &progress),
            None => rehearse::on_a_copy(
                &context.config()?,
                &*context.store(IfAbsent::Fail)?,
                plan,
                self.pages,
                &progress,
            ),
        }?;
        progress.finish_and_clear();
        self.show(&report.summary, output, || report.html())?;
        ensure!(report.summary.passed, "the rehearsal did not pass");
        Ok(())
    }

    fn search(&self, url: &Uri, output: Option<Output>) -> anyhow::Result<()> {
        let search = Search {
            within: self.within.0,
            step: self.over.map_or(self.within.0 * 3, |over| over.0),
            max_rate: self.max_rate,
            max_time: self.max_time.0,
            connections: self.connections(2000)?,
            seed: self.seed,
            people: self.people,
            requests: self.requests(),
        };
        ensure!(
            !search.within.is_zero() && !search.step.is_zero(),
            "--within and --over must be longer than 0s"
        );
        ensure!(
            search.longest_step() < search.max_time,
            "a step can take {}, which --max-time does not allow: raise it, or lower --over or --within",
            Span(search.longest_step())
        );
        let progress = progress(0)?;
        let capacity = capacity::find(url, paths(self.paths.as_deref())?, search, &progress)?;
        progress.finish_and_clear();
        self.show(&capacity, output, || capacity.html())?;
        ensure!(capacity.per_second.is_some(), "no step was served well");
        Ok(())
    }

    fn requests(&self) -> u64 {
        self.requests.unwrap_or(u64::from(self.people) * 5)
    }

    /// No more than can be opened, or the crowd's own errors would count against the site.
    fn connections(&self, default: u32) -> anyhow::Result<u32> {
        let most = connection_limits()?.open_files.saturating_sub(SPARE_FILES).max(1);
        let connections = self.connections.unwrap_or(most.min(default.into()) as u32);
        ensure!(
            u64::from(connections) <= most,
            "the limit on open files allows {most} connections: lower --connections, or raise `ulimit -Hn`"
        );
        Ok(connections)
    }

    fn show(
        &self,
        result: &(impl Display + Serialize),
        output: Option<Output>,
        html: impl Fn() -> askama::Result<String>,
    ) -> anyhow::Result<()> {
        if self.json {
            say!("{}", serde_json::to_string(result)?)?;
        } else {
            say!("{}", result.to_string().trim_end())?;
        }
        if let Some(output) = output {
            output.write(Readers::Anyone, |file| Ok(file.write_all(html()?.as_bytes())?))?;
            eprintln!("The report is in {}.", output.name.display());
        }
        Ok(())
    }
}

fn progress(requests: u64) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg:17} {wide_bar} {human_pos}/{human_len}")?;
    Ok(ProgressBar::new(requests).with_style(style).with_finish(ProgressFinish::AndClear))
}

fn paths(file: Option<&Path>) -> anyhow::Result<Vec<PathAndQuery>> {
    let Some(file) = file else { return Ok(vec![PathAndQuery::from_static("/")]) };
    let name = file.display();
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {name}"))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let lines = (1..).zip(text.lines().map(str::trim));
    let path = |(number, line): (u32, &str)| {
        let path =
            line.parse().ok().filter(|_| line.starts_with('/') && !line.contains('\u{fffd}'));
        path.with_context(|| {
            format!("{name}, line {number}: {line:?} is not a path, such as /search?q=art")
        })
    };
    let paths = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(path);
    let paths = paths.collect::<anyhow::Result<Vec<_>>>()?;
    ensure!(!paths.is_empty(), "{name} holds no paths");
    Ok(paths)
}
