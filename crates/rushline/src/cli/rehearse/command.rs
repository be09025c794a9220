use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, anyhow, ensure};
use clap::{Args, value_parser};
use http::uri::PathAndQuery;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rushline_journal::IfAbsent;
use rushline_ledger::Span;

use super::Plan;
use crate::{
    cli::{
        Context,
        context::say,
        output::{Output, Readers},
        rehearse,
    },
    config::gate::Url,
};

#[derive(Args)]
pub struct Command {
    /// Made-up people
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u32).range(1..=2_000_000))]
    people: u32,
    /// Requests from all of them together [default: 5 each]
    #[arg(long, value_parser = value_parser!(u64).range(1..=50_000_000))]
    requests: Option<u64>,
    /// The time over which the requests fall due
    #[arg(long, value_name = "DURATION", default_value = "5s")]
    over: Span,
    /// The most connections open at once. A request that waits for one is timed while it waits
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u32).range(1..=20_000))]
    connections: u32,
    /// How long anyone stands in a waiting room's line. One in ten gives up much sooner
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    patience: Span,
    /// Sign in and use the pages, rather than /v1. With a room, people always do
    #[arg(long, conflicts_with = "url")]
    pages: bool,
    /// Rush this gate with GET requests, rather than a copy of the store. Use a staging copy
    #[arg(long)]
    url: Option<String>,
    /// The paths to ask for, one on each line; a path written twice is twice as likely [default: /]
    #[arg(long, value_name = "FILE", requires = "url")]
    paths: Option<PathBuf>,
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
        let Self { people, connections, seed, .. } = self;
        // Not left to clap, whose error would repeat any password in it.
        let url = self.url.map(Url::try_from).transpose().map_err(|why| anyhow!("--url: {why}"))?;
        let store = context.config().ok().map(|config| config.store);
        let output = self.report.as_deref().map(|path| Output::new(path, store.as_ref()));
        let output = output.transpose()?;
        let requests = self.requests.unwrap_or(u64::from(people) * 5);
        let plan = Plan {
            people,
            requests,
            over: self.over.0,
            patience: self.patience.0,
            connections,
            seed,
        };
        let style = ProgressStyle::with_template("{msg:17} {wide_bar} {human_pos}/{human_len}")?;
        let progress =
            ProgressBar::new(requests).with_style(style).with_finish(ProgressFinish::AndClear);

        let report = match &url {
            Some(url) => {
                rehearse::on_a_site(&url.0, paths(self.paths.as_deref())?, plan, &progress)
            }
            None => rehearse::on_a_copy(
                &context.config()?,
                &*context.store(IfAbsent::Fail)?,
                plan,
                self.pages,
                &progress,
            ),
        }?;
        progress.finish_and_clear();
        if self.json {
            say!("{}", serde_json::to_string(&report.summary)?)?;
        } else {
            say!("{}", report.summary.to_string().trim_end())?;
        }
        if let Some(output) = output {
            output.write(Readers::Anyone, |file| Ok(file.write_all(report.html()?.as_bytes())?))?;
            eprintln!("The report is in {}.", output.name.display());
        }
        ensure!(report.summary.passed(), "requests failed, or a promise was broken");
        Ok(())
    }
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
