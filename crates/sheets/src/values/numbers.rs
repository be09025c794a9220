//! Counts of seats and amounts of credit.

use rushline_ledger::{CreditChoice, Credits};

use super::{atoms::plain, is_one_of};

const MOST_CREDITS: f64 = 10_000.0;
const MOST_CHOICES: usize = 100;
const UNITS: &[&str] =
    &["credits", "credit", "units", "unit", "hours", "hour", "hrs", "cr", "cr.", "ects", "학점"];

/// `None` for no limit.
pub fn read_capacity(text: &str) -> Result<Option<u32>, String> {
    if text.is_empty() || is_one_of(text, &["unlimited", "no limit"]) {
        return Ok(None);
    }
    read_count(text).map(Some)
}

pub fn read_count(text: &str) -> Result<u32, String> {
    if let Ok(count) = text.parse() {
        return Ok(count);
    }
    let text = plain(text);
    if let Some((1..=3, "000")) = text.split_once('.').map(|(whole, rest)| (whole.len(), rest)) {
        return Err("has a point that could mark decimals or thousands; write digits only".into());
    }
    let whole = match text.rsplit_once(['.', ',']) {
        Some((whole, "0" | "00")) => whole,
        _ => &text,
    };
    let mut groups = whole.split([',', '.', ' ', '\'', '’']);
    let is_grouped = groups.next().is_some_and(|first| matches!(first.parse(), Ok(1..=999u32)))
        && groups.all(|group| group.len() == 3 && group.bytes().all(|it| it.is_ascii_digit()));
    let count = if is_grouped {
        whole.replace(|it: char| !it.is_ascii_digit(), "").parse().ok()
    } else {
        decimal(whole).filter(|it| it.fract() == 0.0 && *it <= u32::MAX.into()).map(|it| it as u32)
    };
    count.ok_or_else(|| "is not a whole number of 0 or more; write digits, like 30".into())
}

/// One amount of credit. A comma can only be a decimal comma here.
pub fn read_amount(text: &str) -> Result<Credits, String> {
    let number = decimal(&plain(text).trim().replace(',', ".")).filter(|&it| it <= MOST_CREDITS);
    number.and_then(|number| Credits::try_from(number).ok()).ok_or_else(|| {
        "is not credits; write a number like 3 or 2.5, with at most 2 decimals".into()
    })
}

pub fn read_credits(text: &str) -> Result<CreditChoice, String> {
    if is_sequence(text) {
        return Err(
            "is neither a rising range nor a choice, and may list the courses of a sequence; \
            give this one's credits, like 4, 1-4 or 2 or 4"
                .into(),
        );
    }
    let text = without_unit(text);
    let unreadable = |_| "is not credits; write them like 3, 2.5, 1-4 or 2 or 4".to_owned();
    if decimal(&text).is_some() {
        return read_amount(&text).map(CreditChoice::Fixed);
    }
    if let Some((lowest, highest)) = text.split_once("to").or_else(|| text.split_once('-')) {
        let (lowest, highest) =
            (read_amount(lowest).map_err(unreadable)?, read_amount(highest).map_err(unreadable)?);
        return match lowest.cmp(&highest) {
            std::cmp::Ordering::Less => Ok(CreditChoice::Between(lowest, highest)),
            std::cmp::Ordering::Equal => Ok(CreditChoice::Fixed(lowest)),
            std::cmp::Ordering::Greater => Err("is a falling range; put the lowest first".into()),
        };
    }

    let mut amounts = Vec::new();
    for choice in text.replace(", or", ";").replace("or", ";").replace(", ", ";").split(';') {
        match choice.trim().split(',').collect::<Vec<_>>()[..] {
            [_] | [_, "0" | "00" | "5" | "50" | "25" | "75"] => {
                amounts.push(read_amount(choice).map_err(unreadable)?);
            }
            [one, other] if decimal(one).and(decimal(other)).is_some() => {
                return Err(format!(
                    "could be a decimal or a choice; write {one}.{other} or `{one} or {other}`"
                ));
            }
            ref several => {
                for amount in several {
                    amounts.push(read_amount(amount).map_err(unreadable)?);
                }
            }
        }
    }
    amounts.sort_unstable();
    amounts.dedup();
    match amounts[..] {
        [only] => Ok(CreditChoice::Fixed(only)),
        _ if amounts.len() <= MOST_CHOICES => Ok(CreditChoice::OneOf(amounts)),
        _ => Err(format!("has over {MOST_CHOICES} choices; write a range, like 1-4")),
    }
}

/// Whether this gives a value for each course of a sequence, as `4-4-4`, `4-2` and `0-4/0-4` do.
pub fn is_sequence(text: &str) -> bool {
    if text.bytes().all(|it| it.is_ascii_digit()) {
        return false;
    }
    let text = without_unit(text);
    let amounts = text.split(['-', '/', ',']).map(|it| decimal(it.trim()).filter(|&it| it < 100.0));
    match amounts.collect::<Option<Vec<_>>>().as_deref() {
        None => false,
        Some(_) if text.contains('/') || text.matches('-').count() > 1 => true,
        Some([first, second]) => text.contains('-') && second < first,
        Some(_) => false,
    }
}

fn without_unit(text: &str) -> String {
    let text = plain(text).to_lowercase();
    let text = text.trim_start_matches('(').trim_end_matches(')');
    UNITS.iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text).trim().to_owned()
}

/// Digits with a point or an exponent: no sign, and no word such as `inf`.
fn decimal(text: &str) -> Option<f64> {
    text.starts_with(|it: char| it.is_ascii_digit() || it == '.').then(|| text.parse().ok())?
}
