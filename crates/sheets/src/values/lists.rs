//! Names, lists of names, and the small forms built from them.

use rushline_ledger::{Id, LONGEST_ID, Pool, Reserve, is_id, same_name};

use super::{Edge, Spelling, is_one_of, print_moment, read_count, read_moment};
use crate::Message;

const MOST_NAMES: usize = 1000;
const MOST_RESERVES: usize = 50;
const YES: &[&str] = &["yes", "y", "true", "t", "x", "1", "1.0", "예"];
const NO: &[&str] = &["", "no", "n", "false", "f", "0", "0.0", "-", "none", "n/a", "아니오"];

pub fn read_id(text: &str) -> Result<Id, String> {
    if text.is_empty() {
        Err("is empty; fill it in, or remove the row".into())
    } else if !is_id(text) {
        Err(format!("cannot be a name; use one line of at most {LONGEST_ID} bytes"))
    } else if text.contains(['+']) && text.contains(['E', 'e']) && text.parse::<f64>().is_ok() {
        Err("is a number that a spreadsheet shortened; format the column as text, and fill it in again"
            .into())
    } else {
        Ok(text.into())
    }
}

/// Names between semicolons or, in a cell that has none, between commas or bars.
pub fn read_list(text: &str) -> Result<Vec<Id>, String> {
    let separators: &[char] = if text.contains(';') { &[';', '\n'] } else { &[',', '|', '\n'] };
    let mut names = Vec::new();
    for name in text.split(separators).map(str::trim).filter(|name| !name.is_empty()) {
        let name = read_id(name)?;
        if !names.contains(&name) {
            names.push(name);
        }
        if names.len() > MOST_NAMES {
            return Err(format!("lists over {MOST_NAMES} names; shorten it"));
        }
    }
    Ok(names)
}

pub fn print_list(names: &[impl AsRef<str>]) -> String {
    match names {
        [only] if only.as_ref().contains([',', '|']) => format!("{};", only.as_ref()),
        _ => names.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("; "),
    }
}

pub fn read_email(text: &str) -> Result<String, String> {
    let is_odd = |it: char| it.is_whitespace() || it.is_control() || ",;<>".contains(it);
    match text.split_once('@') {
        _ if text.is_empty() => Ok(String::new()),
        Some((user, host)) if !user.is_empty() && !host.is_empty() && !text.contains(is_odd) => {
            Ok(text.into())
        }
        _ => Err("is not one email address; correct it, or leave it empty".into()),
    }
}

/// No, or yes with a reason that may be empty. Any other text is the reason.
pub fn read_flag(text: &str) -> Option<String> {
    match text {
        _ if is_one_of(text, NO) => None,
        _ if is_one_of(text, YES) => Some(String::new()),
        _ => Some(text.strip_prefix("yes: ").unwrap_or(text).into()),
    }
}

pub fn print_flag(reason: &str) -> String {
    match reason {
        "" => "yes".into(),
        _ if read_flag(reason).as_deref() == Some(reason) => reason.into(),
        _ => format!("yes: {reason}"),
    }
}

pub fn read_pool(text: &str) -> Result<Pool, String> {
    let form = || "is not a pool; write its name and capacity, like ml-shared=40".to_owned();
    let (name, capacity) = text.split_once('=').ok_or_else(form)?;
    let name = read_id(name.trim()).map_err(|_| form())?;
    Ok(Pool { name, capacity: read_count(capacity.trim()).map_err(|_| form())? })
}

pub fn print_pool(pool: &Pool) -> String {
    format!("{}={}", pool.name, pool.capacity)
}

pub fn read_reserved(text: &str, spelling: &Spelling) -> Result<Vec<Reserve>, Message> {
    let form =
        || "is not reserved seats; write biology=10 until 2027-04-01 09:00; senior=5".to_owned();
    let uses_commas = !text.contains([';', '\n']) && text.matches('=').count() > 1;
    let entries = text.split(if uses_commas { &[','][..] } else { &[';', '\n'] });
    let mut reserved: Vec<Reserve> = Vec::new();
    for entry in entries.filter(|entry| !entry.trim().is_empty()) {
        let (group, terms) = entry.split_once('=').ok_or_else(form)?;
        let (seats, until) = match terms.to_ascii_lowercase().find("until") {
            Some(at) => (&terms[..at], Some(terms[at + "until".len()..].trim())),
            None => (terms, None),
        };
        let group = read_id(group.trim()).map_err(|_| form())?;
        if reserved.iter().any(|earlier| same_name(&earlier.group, &group)) {
            return Err(format!("names {group} twice; give each group once").into());
        }
        if reserved.len() == MOST_RESERVES {
            return Err(format!("names over {MOST_RESERVES} groups; shorten it").into());
        }
        let until = until.map(|until| read_moment(until, Edge::End, spelling)).transpose()?;
        reserved.push(Reserve {
            group,
            seats: read_count(seats.trim()).map_err(|_| form())?,
            until,
        });
    }
    Ok(reserved)
}

pub fn print_reserved(reserved: &[Reserve]) -> String {
    let print = |Reserve { group, seats, until }: &Reserve| match until {
        Some(until) => format!("{group}={seats} until {}", print_moment(until)),
        None => format!("{group}={seats}"),
    };
    reserved.iter().map(print).collect::<Vec<_>>().join("; ")
}
