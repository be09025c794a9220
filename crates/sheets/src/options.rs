//! How to read a sheet. The command line takes these as they are.

use rushline_ledger::Code;

use super::DateOrder;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// Take a field from a column, or build it from several: 'id={code}-{section}'
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = pair)]
    pub map: Vec<(String, String)>,

    /// Use this where the field's cell is empty or its column is absent
    #[arg(long = "default", value_name = "FIELD=VALUE", value_parser = pair)]
    pub defaults: Vec<(String, String)>,

    /// Keep a column that decides nothing, to be shown and exported
    #[arg(long, value_name = "COLUMN")]
    pub keep: Vec<String>,

    /// Read only the rows with this value; name a column twice to accept either value
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = pair)]
    pub filters: Vec<(String, String)>,

    /// The encoding of a text file that is not UTF-8, such as windows-1252 or euc-kr
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,

    /// The sheet of a workbook, by name or number
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,

    /// The row that names the columns, counted from 1
    #[arg(long, value_name = "NUMBER")]
    pub header_row: Option<usize>,

    /// How to read a date such as 03/04/2027
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,

    /// The year of meetings whose dates have none
    #[arg(long, value_parser = clap::value_parser!(i16).range(1900..=9000))]
    pub year: Option<i16>,

    /// Import the good rows, and list the others
    #[arg(long)]
    pub skip_bad_rows: bool,

    /// Let an empty cell remove an item's capacity
    #[arg(long)]
    pub force: bool,

    /// For seats: rules to waive, such as full,clash. The journal records each use
    #[arg(long = "override", value_name = "RULES", value_delimiter = ',', value_parser = rule)]
    pub overrides: Vec<Code>,

    /// For seats: why, for the journal
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn rule(name: &str) -> Result<Code, String> {
    let rules = || Code::ALL.iter().copied().filter(|code| code.is_rule());
    rules().find(|code| code.name() == name).ok_or_else(|| {
        format!("the rules are {}", rules().map(Code::name).collect::<Vec<_>>().join(", "))
    })
}
