use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::ensure;
use clap::{Args, ValueEnum};
use rushline_journal::{IfAbsent, Machine, Scan};
use rushline_ledger::{Event, Ledger, Seq};
use rushline_sheets::{Format, History, Listing, Out, export, export_history};

use super::{
    Context,
    output::{Output, Readers},
};

#[derive(Args)]
pub struct Export {
    what: What,
    /// [default: by the ending of --output, or else csv]
    #[arg(long)]
    format: Option<Format>,
    /// Write this file, readable by its owner only, in place of standard output. It replaces an
    /// earlier export, and never a store or a backup
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only what concerns the items of this term
    #[arg(long)]
    term: Option<String>,
    /// For changes and journal: only the entries after this one
    #[arg(long, value_name = "SEQ")]
    after: Option<Seq>,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    Items,
    People,
    Seats,
    Waitlists,
    /// One row for each seat added or dropped
    Changes,
    Journal,
}

impl Export {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let ending = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let misleads =
            |it: &&str| ["xls", "ods", "tsv", "json", "pdf"].contains(&&*it.to_lowercase());
        if let (None, Some(ending)) = (self.format, ending.filter(misleads)) {
            anyhow::bail!("cannot write a .{ending} file; end its name in .csv, .xlsx or .jsonl");
        }
        let format =
            self.format.or_else(|| Format::from_str(ending?, true).ok()).unwrap_or_default();
        let Some(path) = &self.output else {
            let is_shown = format == Format::Xlsx && io::stdout().is_terminal();
            ensure!(!is_shown, "a workbook cannot be shown here; add --output FILE.xlsx");
            return self.write(context, format, &mut io::stdout());
        };
        let output = Output::new(path, Some(&context.config()?.store))?;
        output.write(Readers::Owner, |file| self.write(context, format, file))
    }

    fn write(&self, context: &Context, format: Format, out: Out) -> anyhow::Result<()> {
        let listing = match self.what {
            What::Items => Listing::Items,
            What::People => Listing::People,
            What::Seats => Listing::Seats,
            What::Waitlists => Listing::Waitlists,
            What::Changes => return self.write_history(History::Changes, context, format, out),
            What::Journal => return self.write_history(History::Journal, context, format, out),
        };
        ensure!(self.after.is_none(), "--after is for `export changes` and `export journal`");
        export(
            listing,
            context.ledger(IfAbsent::Fail)?.machine(),
            self.term.as_deref(),
            format,
            out,
        )
    }

    fn write_history(
        &self,
        history: History,
        context: &Context,
        format: Format,
        out: Out,
    ) -> anyhow::Result<()> {
        let store = context.store(IfAbsent::Fail)?;
        let mut entries = Scan::new(&*store, Ledger::JOURNAL, self.after.unwrap_or(0))
            .entries::<Event>()
            .map(|entry| Ok(entry.map(|entry| (entry.seq, entry.at, entry.event))?))
            .peekable();
        // The first read fixes where the scan ends, so a ledger loaded now knows all of its items.
        entries.peek();
        let driver = self.term.as_ref().map(|_| context.load(store.clone())).transpose()?;
        let term = driver.as_ref().map(|driver| driver.machine()).zip(self.term.as_deref());
        export_history(history, entries, term, format, out)
    }
}
