//! The console's words for remedies, which name its controls.

use rushline_sheets::{Fault, Message, Remedy};

pub fn worded(message: &Message) -> String {
    without_markup(&message.worded(control))
}

pub fn faults(faults: &[Fault]) -> Vec<String> {
    let fault = |it: &Fault| Fault { problem: worded(&it.problem).into(), ..it.clone() };
    faults.iter().map(|it| fault(it).to_string()).collect()
}

/// Messages put backticks around names for a terminal. A page leaves them out.
pub fn without_markup(text: &str) -> String {
    text.replace('`', "")
}

fn control(remedy: Remedy) -> String {
    String::from(match remedy {
        Remedy::DateOrder => "“Order of dates”",
        Remedy::Encoding => "“Encoding”",
        Remedy::Filter => "“Only rows where”",
        Remedy::HeaderRow => "“Row of column names”",
        Remedy::Sheet => "“Sheet”",
        Remedy::Year => "“Year”",
        Remedy::AllowEmptyCapacity => "tick “An empty capacity removes the limit”",
        Remedy::CancelItem => "cancel it from its own page",
        Remedy::ChooseDateOrder => "say which under “Order of dates”",
        Remedy::ChooseDayFirst => "choose day first under “Order of dates”",
        Remedy::ChooseEncoding => " under “Encoding”",
        Remedy::ChooseSheet => "under “Sheet” choose",
        Remedy::ExportAsCsv => "download it as CSV",
        Remedy::GiveCredits => "upload them with credits",
        // The page's own menu lists them.
        Remedy::ListTerms => "",
        Remedy::Override(rule) => return format!("under “Rules to override” tick {}", rule.name()),
    })
}
