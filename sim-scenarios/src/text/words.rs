//! Metrics, targets and promises in the user's words.

use sim_mapreduce::Metric;
use sim_mapreduce::model::Slo;

use crate::document::{Provenance, Value};
use crate::output::format::{number, tidy, with_unit};
use crate::study::Target;

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn joined(items: impl IntoIterator<Item = String>) -> String {
    match &items.into_iter().collect::<Vec<_>>()[..] {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        few => few.concat(),
    }
}

/// `1st`, `12th`, `99.9th`.
fn ordinal(number: f64) -> String {
    let ending = match number % 10.0 {
        _ if (11.0..=13.0).contains(&number) => "th",
        1.0 => "st",
        2.0 => "nd",
        3.0 => "rd",
        _ => "th",
    };
    format!("{number}{ending}")
}

/// As a paper names it.
pub(crate) fn name(metric: Metric) -> String {
    match (metric, metric.quantile()) {
        (_, Some(share)) => format!("{} percentile of response time", ordinal(tidy(100.0 * share))),
        (Metric::DeadlineMisses, _) => "jobs past the deadline".to_owned(),
        (Metric::NodeHours, _) => "node-hours".to_owned(),
        (Metric::SloViolationTime, _) => "time over the SLO".to_owned(),
        _ => metric.name().replace('_', " "),
    }
}

/// As in `the mean response time`.
pub(crate) fn the(metric: Metric) -> String {
    let kind = match metric {
        Metric::ResponseTime | Metric::WaitingTime | Metric::ClientResponseTime => "mean ",
        Metric::JobsInSystem | Metric::NodesUp => "mean number of ",
        Metric::NodeHours | Metric::Reconfigurations => "number of ",
        Metric::JobFailures | Metric::DeadlineMisses => "share of ",
        _ => "",
    };
    format!("the {kind}{}", name(metric))
}

/// A `value` of `metric` as it is spoken of after [`the`]: a share in percent, and node-hours as a number.
pub(crate) fn spoken(metric: Metric, value: Value) -> Value {
    match metric {
        Metric::NodeHours => Value { unit: "", ..value },
        _ if metric.is_share() => value.in_percent(),
        _ => value,
    }
}

/// What a target bounds, as in `the mean response time of etl`.
pub(crate) fn subject(target: &Target) -> String {
    the(target.metric) + &target.class.map(|class| format!(" of {class}")).unwrap_or_default()
}

/// As in `at least 99.9%`.
pub(crate) fn limit(target: &Target) -> String {
    let bound = Value::plain(target.bound, target.metric.unit(), Provenance::Exact);
    let bound = if target.is_share_of_time { bound.in_percent() } else { spoken(target.metric, bound) };
    // All its digits, since the user chose them.
    let amount = bound.amount.map_or(f64::NAN, |amount| tidy(amount.mean));
    format!("at {} {}", if target.at_most { "most" } else { "least" }, with_unit(&amount.to_string(), bound.unit))
}

/// As in `60 s and 99% availability`.
pub(crate) fn promise(slo: Slo) -> String {
    let time = slo.response_time.map(|time| format!("{} s", number(time)));
    joined(time.into_iter().chain(slo.availability.map(|share| format!("{}% availability", tidy(100.0 * share)))))
}

/// The `time` over the SLO, out of so many `seconds`, judged against the budget.
pub(crate) fn against_budget(slo: Slo, time: Value, seconds: f64) -> String {
    let share = time.in_unit("", seconds);
    let (low, high) = match share.amount {
        Ok(share) if share.low.or(share.high).is_some() => (share.low, share.high),
        Ok(share) => (Some(share.mean), Some(share.mean)),
        Err(_) => (None, None),
    };
    let verdict = match (low.is_some_and(|low| low > slo.budget), high.is_some_and(|high| high <= slo.budget)) {
        (true, _) => "which is beyond",
        (_, true) => "which is within",
        _ => "and the run cannot tell whether that is within",
    };
    let promise = Some(promise(slo)).filter(|promise| !promise.is_empty()).map(|promise| format!(" of {promise}"));
    format!(
        "The share of the time over the SLO{} is {}, {verdict} the budget of {}%.",
        promise.unwrap_or_default(),
        share.in_percent(),
        tidy(100.0 * slo.budget)
    )
}

#[cfg(test)]
mod tests {
    use sim_core::stats::Estimate;
    use sim_mapreduce::experiment::Marked;

    use super::*;

    #[test]
    fn the_budget_is_judged_by_the_whole_interval() {
        for (low, high, verdict) in [
            (Some(11.0), Some(13.0), "which is beyond"),
            (Some(7.0), Some(9.0), "which is within"),
            (Some(8.0), Some(11.0), "cannot tell"),
            (None, Some(9.0), "at most 0.9%, which is within"),
            (Some(9.0), None, "cannot tell"),
        ] {
            let time = Estimate { mean: low.or(high).unwrap(), low, high };
            let sentence = against_budget(
                Slo::default(),
                Value::estimate(Some(Marked::new(time, low.and(high).is_none())), "s"),
                1000.0,
            );
            assert!(sentence.contains(verdict) && sentence.ends_with("the budget of 1%."), "{sentence}");
        }
    }
}
