//! Quantities written with a unit.

use bytesize::ByteSize;
use jiff::{Span, SpanRelativeTo};

use crate::{Error, Result};

/// The most seconds in a time with a unit, which is far past any run.
const LONGEST: f64 = 1e19;
/// The units that `humantime` knows only in short.
const SPELT_OUT: [(&str, &str); 5] =
    [("millisecond", "ms"), ("milli", "ms"), ("microsecond", "us"), ("micro", "us"), ("nanosecond", "ns")];

fn plain_number(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

/// Seconds from numbers with units. `humantime` knows the units, but takes only fractions that come out whole.
fn sum_of_terms(mut text: &str) -> Option<f64> {
    let mut nanoseconds = None;
    while !text.is_empty() {
        let is_exponent = |at: usize| text[at..].starts_with('e') && !text[at + 1..].starts_with(char::is_alphabetic);
        let start = text.char_indices().find(|&(at, c)| c.is_alphabetic() && !is_exponent(at))?.0;
        let (number, rest) = text.split_at(start);
        let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let unit = SPELT_OUT.iter().find(|names| names.0 == unit.trim_end_matches('s')).map_or(unit, |names| names.1);
        let unit = humantime::parse_duration(&format!("1{unit}")).ok()?.as_nanos() as f64;
        let term = plain_number(number).filter(|number| number.is_sign_positive())? * unit;
        // Otherwise 1.1 h would miss 3,960 s by its last digit.
        let term = if (term - term.round()).abs() < 1e-15 * term { term.round() } else { term };
        (nanoseconds, text) = (Some(nanoseconds.unwrap_or(0.0) + term), rest);
    }
    nanoseconds.map(|total| total / 1e9).filter(|&seconds| seconds < LONGEST)
}

/// Seconds from `"90"`, `"15min"`, `"1.5h"`, `"1h 30min"` or ISO 8601's `"PT1H30M"`.
pub fn parse_time(text: &str) -> Result<f64> {
    if let Some(seconds) = plain_number(text) {
        return Ok(seconds);
    }
    if let Some(span) = text.trim().parse::<Span>().ok().filter(|_| text.trim().starts_with(['P', 'p'])) {
        let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(|_| {
            Error::input(format_args!("{text:?} has months or years, which have no fixed length"))
                .help("give it in days, as in \"P30D\"; minutes come after a T, as in \"PT5M\"")
        })?;
        return Ok(length.as_secs_f64());
    }
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err(Error::input(format_args!("{text:?} is ambiguous: M can mean minutes or months"))
            .help(format_args!("write {:?} or {:?}", text.replace('M', "min"), text.replace('M', "months"))));
    }
    sum_of_terms(&text.trim().to_lowercase()).ok_or_else(|| {
        Error::input(format_args!("{text:?} is not a time")).help(
            "write seconds, or a number of at least 0 and a unit: ns, us, ms, s, min, h, days, weeks, months or years",
        )
    })
}

/// A quantity a second from `"3/min"` or `"3/15min"`; `amount` reads the part before the slash.
fn per_second(text: &str, amount: impl Fn(&str) -> Option<f64>) -> Option<Result<f64>> {
    let (top, per) = text.split_once('/').unwrap_or((text, "s"));
    let (top, per) = (amount(top)?, per.trim());
    let seconds = parse_time(&if per.starts_with(char::is_alphabetic) { format!("1{per}") } else { per.to_owned() });
    seconds.map(|seconds| (seconds > 0.0).then_some(top / seconds)).transpose()
}

pub(crate) fn parse_rate(text: &str) -> Result<f64> {
    let refusal =
        || Error::input(format_args!("{text:?} is not a rate")).help("write a number per second, or as in \"3/min\"");
    per_second(text, plain_number).ok_or_else(refusal)?
}

fn bytes(text: &str) -> Option<f64> {
    plain_number(text).or_else(|| text.trim().parse::<ByteSize>().ok().map(|size| size.as_u64() as f64))
}

pub(crate) fn parse_bytes(text: &str) -> Result<f64> {
    bytes(text).ok_or_else(|| {
        Error::input(format_args!("{text:?} is not a size")).help("write bytes, or as in \"64MiB\" or \"1GB\"")
    })
}

pub(crate) fn parse_byte_rate(text: &str) -> Result<f64> {
    let refusal =
        || Error::input(format_args!("{text:?} is not a speed")).help("write bytes a second, or as in \"50MB/s\"");
    per_second(text, bytes).ok_or_else(refusal)?
}

/// A share strictly between 0 and 1, from `"1%"` or `"0.01"`.
pub fn parse_share(text: &str) -> Result<f64> {
    let share =
        text.trim().strip_suffix('%').map_or(plain_number(text), |percent| Some(plain_number(percent)? / 100.0));
    share.filter(|&share| share > 0.0 && share < 1.0).ok_or_else(|| {
        Error::input(format_args!("{text:?} is not a share between 0 and 100%")).help("write it as in 1% or 0.01")
    })
}

/// A plain number, a time in seconds, or a rate per second.
pub(crate) fn parse_amount(text: &str) -> Result<f64> {
    if text.contains('/') { parse_rate(text) } else { parse_time(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        let day = 86_400.0;
        for (text, seconds) in [
            ("90", 90.0),
            ("15min", 900.0),
            ("15 MIN", 900.0),
            ("1.5h", 5400.0),
            ("1h 30m", 5400.0),
            ("30days", 30.0 * day),
            ("0.5d", day / 2.0),
            ("250ms", 0.25),
            ("2µs", 2e-6),
            ("2 microseconds", 2e-6),
            ("0.333h", 1198.8),
            ("0.042days", 3628.8),
            ("1.1h", 3960.0),
            (".5min 1e-3s", 30.001),
            ("0.5ns", 5e-10),
            ("PT1H30M", 5400.0),
            ("P1DT0.5S", day + 0.5),
            ("p2w", 14.0 * day),
        ] {
            assert_eq!(parse_time(text).unwrap(), seconds, "{text}");
        }
        assert!(parse_time("15M").unwrap_err().cause().contains("ambiguous"));
        assert!(parse_time("P5M").unwrap_err().cause().contains("no fixed length"));
        assert!(["", "NaN", "-PT1H", "PT", "-1h", "1,5h", "5 parsecs"].iter().all(|text| parse_time(text).is_err()));
    }

    #[test]
    fn rates_sizes_and_shares_are_read() {
        assert_eq!(["3/min", "45 / 15min", "0.05"].map(|text| parse_rate(text).unwrap()), [0.05; 3]);
        assert!(["3/M", "3/0s", "3min", "/s"].iter().all(|text| parse_rate(text).is_err()));
        assert_eq!((parse_bytes("64MiB").unwrap(), parse_byte_rate("60MB/min").unwrap()), (67_108_864.0, 1e6));
        assert_eq!((parse_share("1%").unwrap(), parse_share("0.01").unwrap()), (0.01, 0.01));
        assert!(parse_share("1").is_err());
    }
}
