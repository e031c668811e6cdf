//! The unit of a rate, wherever its column's heading has it.

use super::table::heading;

/// Fewer than a time may have, since `prod/us` is a region and not a microsecond.
const PERIODS: &[&str] = &[
    "s", "sec", "secs", "second", "seconds", "m", "min", "mins", "minute", "minutes", "h", "hr", "hrs", "hour",
    "hours", "d", "day", "days", "week", "weeks",
];
/// Requests, queries and transactions in a period.
const ACRONYMS: [(&[&str], &str); 3] =
    [(&["rps", "qps", "tps"], "/s"), (&["rpm", "qpm", "tpm"], "/min"), (&["rph", "qph", "tph"], "/h")];

fn is_among(word: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(word))
}

/// The unit that starts at the first of `words`.
fn leading_unit(words: &[&str]) -> Option<String> {
    let is_digit = |c: char| c.is_ascii_digit();
    let period = match words {
        [per, count, period, ..] if is_among(per, &["per"]) && count.chars().all(is_digit) => {
            format!("{count}{period}")
        }
        [per, period, ..] if is_among(per, &["per"]) => (*period).to_owned(),
        _ => return ACRONYMS.iter().find(|(names, _)| is_among(words[0], names)).map(|(_, unit)| (*unit).to_owned()),
    };
    is_among(period.trim_start_matches(is_digit), PERIODS).then(|| format!("/{period}"))
}

/// `/min` from `rate (jobs/min)`, `api req/min`, `requests_per_minute` or `rpm`. One in brackets comes first.
pub(crate) fn unit(title: &str) -> Option<String> {
    let search = |text: &str| {
        let is_path = |part: &&str| part.starts_with('/') && part.matches('/').count() > 1;
        let parts: Vec<_> = text.split([' ', '"', '=']).filter(|part| !is_path(part)).collect();
        let spelt = parts.join(" ").replace('/', " per ").replace("Per", " per ");
        let words: Vec<_> = spelt.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        (0..words.len()).rev().find_map(|start| leading_unit(&words[start..]))
    };
    let bracketed = heading(title).1.and_then(|unit| unit.find('/').map(|slash| unit[slash..].to_owned()));
    bracketed.or_else(|| search(title))
}
