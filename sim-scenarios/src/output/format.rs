//! Numbers for people.

use sim_mapreduce::experiment::{Claim, Marked};

/// What stands in place of an estimate of which the run supports not even a bound.
pub(crate) const UNKNOWN: &str = "unknown";

/// `1234567` as `1,234,567`.
pub(crate) fn count(count: u64) -> String {
    let digits: Vec<_> = count.to_string().chars().collect();
    digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(",")
}

/// `3 jobs`, `1 job`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `value` down to the decimal place that gives `scale` two significant figures.
fn to_scale(value: f64, scale: f64) -> String {
    let place = scale.max(f64::MIN_POSITIVE).log10().floor() as i32 - 1;
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-4..1e12).contains(&size) => {
            format!("{value:.*e}", (size.log10().floor() as i32 - place).clamp(1, 15) as usize)
        }
        _ => format!("{value:.*}", (-place).clamp(0, 15) as usize),
    }
}

/// `value` to about five significant figures, and more where it is just below 1, or 100 as a percentage may be.
pub(crate) fn number(value: f64) -> String {
    let tops = [1.0, 100.0].into_iter().filter(|&top| value > 0.999 * top && value < (1.0 - 1e-14) * top);
    trimmed(to_scale(value, tops.map(|top| (top - value) / 10.0).fold(value.abs() * 1e-3, f64::min)))
}

/// Without zeros at the end of its decimals.
fn trimmed(text: String) -> String {
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}

/// `value` to so many significant `figures`.
pub(crate) fn brief(value: f64, figures: usize) -> String {
    let rounded = format!("{value:.*e}", figures - 1);
    Some(number(rounded.parse().unwrap_or(value))).filter(|plain| !plain.contains('e')).unwrap_or(rounded)
}

/// The value that [`number`] shows.
pub(crate) fn rounded(value: f64) -> f64 {
    number(value).parse().unwrap_or(value)
}

/// `value` to twelve figures, so that 0.1 + 0.2 is written 0.3.
pub(crate) fn tidy(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value)
}

/// A relative change with its sign, as in `+1.3%`.
pub(crate) fn percent(share: f64) -> String {
    match share.abs() {
        ..0.00005 => "0.00%".to_owned(),
        ..0.1 => format!("{:+.2}%", 100.0 * share),
        ..100.0 => format!("{:+.0}%", 100.0 * share),
        _ => format!("{:+.1e}%", 100.0 * share),
    }
}

/// `value` to three figures, or to three of its distance from 1 or 100 if it is just below.
pub(crate) fn rough(value: f64, round: fn(f64) -> f64) -> String {
    let gaps = [1.0, 100.0].into_iter().filter(|&top| value > 0.9 * top && value < top).map(|top| top - value);
    let scale = gaps.fold(value.abs(), f64::min).max(f64::MIN_POSITIVE) / 10.0;
    let step = 10_f64.powi((scale.log10().floor() as i32 - 1).max(-300));
    trimmed(to_scale(round(tidy(value / step)) * step, scale))
}

/// The estimate and its interval, each to the digits that the interval supports. What the run does not support is
/// left out: a bound stands in its place, if there is one.
pub(crate) fn estimate(estimate: Option<impl Into<Marked>>) -> [String; 2] {
    let Some(estimate) = estimate.map(Into::<Marked>::into) else { return ["undefined".to_owned(), String::new()] };
    match (estimate.claim(), estimate.interval()) {
        (Claim::AtLeast(low), _) => [format!("at least {}", rough(low, f64::floor)), String::new()],
        (Claim::AtMost(high), _) => [format!("at most {}", rough(high, f64::ceil)), String::new()],
        (Claim::Exact, _) => [number(estimate.mean), "exact".to_owned()],
        (Claim::Estimate, Some((low, high))) => {
            let show = |value| to_scale(value, (high - low) / 2.0);
            [show(estimate.mean), format!("{} to {}", show(low), show(high))]
        }
        (Claim::Estimate, None) => [number(estimate.mean), String::new()],
        _ => [UNKNOWN.to_owned(), String::new()],
    }
}

/// The name of what tells most about a metric: for an availability, its distance from 1.
pub(crate) fn loss(metric: sim_mapreduce::Metric) -> String {
    if metric.is_availability() { format!("1 - {metric}") } else { metric.to_string() }
}

/// `3 s`, `3%`, `3`.
pub(crate) fn with_unit(number: &str, unit: &str) -> String {
    format!("{number}{}{unit}", if matches!(unit, "" | "%") { "" } else { " " })
}

/// `1.69 s (1.66 to 1.73)`.
pub(crate) fn quote(estimate: Option<impl Into<Marked>>, unit: &str) -> String {
    let estimate = estimate.map(Into::<Marked>::into);
    let [mean, interval] = self::estimate(estimate);
    let mean = with_unit(&mean, if estimate.is_some_and(|it| it.claim() != Claim::Unknown) { unit } else { "" });
    if matches!(&*interval, "" | "exact") { mean } else { format!("{mean} ({interval})") }
}

#[cfg(test)]
mod tests {
    use sim_core::stats::Estimate;

    use super::*;

    #[test]
    fn digits_follow_the_interval() {
        let around =
            |mean: f64, half: f64| estimate(Some(Estimate { mean, low: Some(mean - half), high: Some(mean + half) }));
        assert_eq!(around(10.01234, 0.25), ["10.01", "9.76 to 10.26"]);
        assert_eq!(around(0.999_991_23, 2e-6), ["0.9999912", "0.9999892 to 0.9999932"]);
        assert_eq!(around(2.5, 0.0), ["2.5", "exact"]);
    }

    #[test]
    fn counts_have_a_comma_between_thousands() {
        assert_eq!([0, 999, 1000, 12_345_678].map(count), ["0", "999", "1,000", "12,345,678"]);
    }

    #[test]
    fn plain_numbers_keep_what_matters() {
        let shown = [1.694_777_8, 120.0, 0.999_999_979_7, 3.2e-9, 0.0].map(number);
        assert_eq!(shown, ["1.6948", "120", "0.9999999797", "3.2000e-9", "0"]);
    }
}
