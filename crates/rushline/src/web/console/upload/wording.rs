//! The importer's advice names the options of the command line. Here they are controls.

use rushline_sheets::Fault;

const PHRASES: &[(&str, &str)] = &[
    (", like --encoding windows-1252 or --encoding euc-kr", " under “Encoding”"),
    ("give a sheet --date-order dmy or mdy", "say which under “Order of dates”"),
    ("add --date-order dmy", "choose day first under “Order of dates”"),
    ("use --format csv", "download it as CSV"),
    ("add --force", "tick “An empty capacity removes the limit”"),
    ("add --override ", "under “Rules to override” tick "),
    ("give --sheet one of", "under “Sheet” choose one of"),
    (" with --map ", " under “Columns”: "),
    ("--map has", "a column’s name has"),
    ("--date-order", "“Order of dates”"),
    ("--encoding", "“Encoding”"),
    ("--header-row", "“Row of column names”"),
    ("--sheet", "“Sheet”"),
    ("--where", "“Only rows where”"),
    ("--year", "“Year”"),
    ("import them with a `credits` column or `--default credits=N`", "upload them with credits"),
    ("use `rushline item cancel`", "cancel it from its own page"),
    ("; `rushline export items` shows each item's term", ""),
    ("`", ""),
];

pub fn advice(text: &str) -> String {
    PHRASES
        .iter()
        .fold(text.into(), |text: String, (option, control)| text.replace(option, control))
}

pub fn worded(faults: &[Fault]) -> Vec<String> {
    faults
        .iter()
        .map(|it| Fault { problem: advice(&it.problem), ..it.clone() }.to_string())
        .collect()
}
